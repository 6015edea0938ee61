"""A model that either language has fitted predicts the same in the other."""

import json
import subprocess

import fastntk
import numpy as np
import pandas as pd
import pytest
from fastntk import Network, NTKClassifier, NTKRegressor, TabularClassifier, TabularRegressor
from numpy.testing import assert_allclose
from offers import classes_of, offers
from paths import ROOT, needs_go
from smooth_problem import A, B, y

pytestmark = needs_go

FRAME, PRICES = offers(120, 0)
LABELS = np.array(["low", "middle", "high"])[np.digitize(y, [-0.5, 0.5])]


@pytest.fixture(scope="module")
def go(tmp_path_factory):
    """Send a request to the Go program in gopeer, and return its predictions."""
    program = tmp_path_factory.mktemp("go") / "gopeer.exe"  # Windows needs the suffix
    subprocess.run(["go", "build", "-o", program, "./tests/files/gopeer"], cwd=ROOT, check=True)

    def run(path, rows, **request):
        request["table" if isinstance(rows, pd.DataFrame) else "x"] = described(rows)
        text = json.dumps({"path": str(path), **request})
        return json.loads(subprocess.check_output([program], input=text, encoding="utf-8"))

    return run


def described(rows):
    if not isinstance(rows, pd.DataFrame):
        return rows.tolist()
    columns = []
    for name, cells in rows.items():
        if cells.dtype.kind == "M":
            aware = cells if cells.dt.tz else cells.dt.tz_localize("UTC")
            kind, cells = "times", aware.map(pd.Timestamp.isoformat, na_action="ignore")
        elif name == "note":
            kind = "texts"
        else:
            kind = "numbers" if cells.dtype.kind == "f" else "levels"
        columns.append({"name": name, kind: [None if pd.isna(cell) else cell for cell in cells]})
    return columns


def assert_predicts(model, rows, want):
    if hasattr(model, "classes_"):
        got = [model.predict_proba(rows)]
    else:
        got = list(model.predict(rows, return_std=True))
        got += [model.predict_interval(rows)] if isinstance(model, TabularRegressor) else []
    size = np.abs(want[0]).max()
    for k, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        power = 2 if k == 1 else 1  # the root of a variance near 0 magnifies its rounding
        assert_allclose(ours.ravel() ** power, np.power(theirs, power), 0, 1e-12 * size**power)


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (NTKRegressor(), y),
        (NTKRegressor(solver="iterative", noise="per_target"), np.c_[y, A[:, 3] + y]),
        (NTKRegressor(solver="neighbors", kernel=2 * Network.residual(1, "erf", 1, 0.5).ntk()), y),
        (NTKRegressor(kernel=Network.convolutional((4, 1), 1, readout="flatten").ntk()), y),
        (NTKClassifier(feature_scales="auto", class_weight="balanced"), LABELS),
    ],
    ids=["default", "iterative", "network", "convolutional", "classes"],
)
def test_go_opens_a_process(go, tmp_path, model, target):
    model.fit(A, target).save(tmp_path / "model.ntk")
    assert_predicts(model, B, go(tmp_path / "model.ntk", B))


@pytest.mark.parametrize(
    ("model", "target"), [(TabularRegressor(), PRICES), (TabularClassifier(), classes_of(PRICES))]
)
def test_go_opens_a_table(go, tmp_path, model, target):
    model.fit(FRAME, target).save(tmp_path / "model.ntk")
    new = offers(40, 1)[0].replace({"town": {"Rye": " RYE", "Ayr": "Looe"}}).iloc[:, ::-1]
    assert_predicts(model, new, go(tmp_path / "model.ntk", new))


@pytest.mark.parametrize(
    ("rows", "target", "kind"),
    [
        (A, {"y": y.tolist()}, NTKRegressor),
        (A, {"labels": LABELS.tolist()}, NTKClassifier),
        (FRAME, {"y": PRICES.tolist()}, TabularRegressor),
        (FRAME, {"labels": classes_of(PRICES).tolist()}, TabularClassifier),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_python_opens_what_go_fitted(go, tmp_path, rows, target, kind):
    want = go(tmp_path / "model.ntk", rows, fit=True, **target)
    model = fastntk.load(tmp_path / "model.ntk")
    assert type(model) is kind
    assert_predicts(model, rows, want)
    (values,) = target.values()
    assert model.score(rows, values) > 0.7


def test_go_opens_texts_zones_groups_forecasts_and_several_targets(go, tmp_path, rng):
    words = rng.choice(["Größe", "late", "fine", "東京", "box", "lamp"], (100, 5))
    times = pd.date_range("2024-03-01", periods=100, freq="17h", tz="Europe/Berlin")
    level = 50 + rng.normal(1, 1, 101).cumsum()
    frame = pd.DataFrame({"note": list(map(" ".join, words)), "at": times, "last": level[:-1]})
    Y = np.c_[
        level[1:], ((words == "late").sum(axis=1) + np.sin(times.hour / 4)).to_numpy().clip(0)
    ]
    model = TabularRegressor().fit(frame[:80], Y[:80], groups=np.arange(80) // 4)
    model.save(tmp_path / "model.ntk")
    found = go(tmp_path / "model.ntk", frame.assign(at=times.tz_convert("Asia/Tokyo")))
    assert_allclose(np.transpose(found[::3]), model.predict(frame), atol=1e-9)
    assert_allclose(
        np.reshape(found[2::3], (2, -1, 2)), model.predict_interval(frame).swapaxes(0, 1), atol=1e-8
    )


def test_both_languages_find_the_same_levels(go, tmp_path):
    """Each level gets its own target, so one that Go fails to find has another prediction."""
    fitted = [7, 0.25, 1e-7, 1e22, True, "Straße", "1_0", "0x10", "inf", "-3", "a  b"]
    fitted += [pd.Timestamp("2020-05-17"), pd.Timestamp("2020-05-17 12:30:00.5")]
    spelt = [
        "007",
        ".250",
        "0.0000001",
        "1E22",
        "TRUE",
        "STRASSE",
        "1_0",
        "0X10",
        "Inf",
        "-3.0",
        " A b",
    ]
    spelt += ["2020-05-17T02:00+02:00", "2020-05-17 12:30:00.500Z"]
    model = TabularRegressor(categorical_features=["code"])
    model.fit(pd.DataFrame({"code": fitted * 6}), np.tile(np.arange(13.0), 6))
    model.save(tmp_path / "model.ntk")
    new = pd.DataFrame({"code": spelt})
    found = go(tmp_path / "model.ntk", new)
    assert_allclose(found[0], np.arange(13), atol=0.2)
    assert_predicts(model, new, found)
