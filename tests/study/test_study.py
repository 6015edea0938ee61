"""The study's command. Tests of Concrete and Forest Fires need their folder, FASTNTK_DATA."""

import csv
import hashlib
import io
import json
import os
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pytest
from fastntk.study import _published, _real_data, _synthetic
from fastntk.study.__main__ import main
from fastntk.study._cases import COLUMNS, Case, Key
from numpy.testing import assert_allclose
from paths import ROOT

DATA = Path(os.environ.get("FASTNTK_DATA", ROOT.parent / "shared/data"))
needs_data = pytest.mark.skipif(not (DATA / "concrete.csv").exists(), reason="no real data sets")


def run(out, *arguments):
    main(["--out", str(out), "--jobs", "1", *map(str, arguments)])
    header, *rows = csv.reader((out / "results.csv").read_text(encoding="utf-8").splitlines())
    assert tuple(header) == COLUMNS
    return {Key(*row[:-1]): float(row[-1]) for row in rows}


def verdict(key, value):
    return _published.judge(Key(*key.split(",")), value).verdict


def verdicts(values):
    return [_published.judge(k, v).verdict for k, v in values.items() if k in _published.figures()]


def test_table_4_1_the_scans_and_the_curve(tmp_path):
    values = run(tmp_path, "--only", "pointwise,parametric")
    assert verdicts(values) == ["match"] * (8 + 2 + 24 + 27)
    scan = Key("Fig4.2", "random_pairs", "sphere", "no", "6", "ntk_vs_laplace", "length_scale_mean")
    assert values[scan] == pytest.approx(1.0524863948, rel=1e-9)
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert page.count("data:image/png") == 3
    assert "Lencevicius" in page
    assert "a farther one in 0" in page


@needs_data
def test_one_concrete_cell(tmp_path):
    values = run(tmp_path, "--data", DATA, "--only", "concrete-sphere-noisy-ntk3")
    assert verdicts(values) == ["match"] * 4


@pytest.mark.parametrize(
    ("key", "published", "tolerance"),
    [
        ("4.1,random_pairs,sphere,no,3,ntk_vs_laplace,bias@matched", 2.122, 1e-3),
        ("4.1,pair2,sphere,no,3,ntk_vs_laplace,abs_diff@matched", 1.87e-5, 1e-7),
        ("4.1,pair1,sphere,no,3,ntk_vs_laplace,abs_diff@unbiased", 0, 1e-4),
        ("Fig4.2,random_pairs,sphere,no,6,ntk_vs_laplace,length_scale_var", 2.437e-5, 1.22e-6),
        ("5.2,parametric,sphere,no,2,laplace,match_rmse", 0.0860, 2e-4),
        ("5.3,parametric,sphere,no,2,ntk,constant", 32.495, 0.325),
        ("5.3,parametric,sphere,yes,2,ntk,noise_level", 0.7910, 7.9e-4),
        ("5.6,franke,euclidean,no,2,laplace,match_rmse", 0.0947, 5e-4),
        ("C.1,franke,sphere,no,2,gaussian,match_rmse", 0.1413, 5e-3),
        ("5.9,friedman1,sphere,no,2,ntk,r2@xy", 0.8054, 0.015),
        ("5.10,friedman1,sphere,no,2,laplace,match_corr@xy", 0.9961, 2e-3),
        ("6.3,concrete,euclidean,yes,2,ntk,rmse", 4.9562, 0.015),
        ("6.3,concrete,sphere,yes,2,ntk,r2", 0.8879, 1e-3),
    ],
)
def test_a_wrong_value_is_a_miss(key, published, tolerance):
    values = published + tolerance * np.array([-1.1, -0.9, 0.9, 1.1, np.nan])
    assert [verdict(key, value) for value in values] == ["miss", "match", "match", "miss", "miss"]


@pytest.mark.parametrize(
    ("key", "value", "want"),
    [
        ("6.2,fire,,,,,n_rows", 517, "match"),
        ("6.2,fire,,,,,n_rows", 516, "miss"),
        ("5.3,parametric,sphere,no,2,ntk,bias", 110, "match"),
        ("5.3,parametric,sphere,no,2,ntk,bias", 90, "miss"),
        ("5.3,parametric,sphere,yes,2,ntk,bias", 9e-4, "match"),
        ("5.3,parametric,sphere,yes,2,ntk,bias", 11e-4, "miss"),
        ("5.6,nonpoly,euclidean,yes,2,laplace,match_rmse", 0.8275 * 1.19, "near (other noise)"),
        ("5.6,nonpoly,euclidean,yes,2,laplace,match_rmse", 0.8275 * 1.21, "far (other noise)"),
        ("C.1,ackley,sphere,yes,2,laplace,match_rmse", 0, "not comparable"),
        ("C.2,friedman2,euclidean,yes,2,ntk,r2@x", -5, "not comparable"),
        ("C.2,friedman2,euclidean,yes,3,ntk,r2@x", -5, "miss"),
    ],
)
def test_figures_with_rules_of_their_own(key, value, want):
    assert verdict(key, value) == want


def test_surfaces_use_the_authors_points():
    data = _synthetic.surface(Case("ackley", "euclidean"))
    assert_allclose([data.X[0], data.X_test[0]], [[5.84253585, 1.5348813], [1.07326969, 3.5066176]])


def test_resuming_keeps_finished_cases_and_redoes_damaged_ones(tmp_path):
    first = run(tmp_path, "--only", "pointwise")
    kept, damaged, *_ = sorted((tmp_path / "cases").iterdir())
    written = kept.stat().st_mtime_ns
    damaged.write_text("{")
    assert run(tmp_path, "--only", "pointwise") == first
    assert kept.stat().st_mtime_ns == written


def test_offline_the_rest_runs(tmp_path, monkeypatch):
    def offline(**_):
        raise URLError("no network")

    monkeypatch.setattr(_real_data, "fetch_openml", offline)
    values = run(tmp_path, "--only", "fire", "friedman1-sphere-clean-ntk2-xy")
    assert verdicts(values) == ["match"] * 2
    assert "The fire data set was left out" in (tmp_path / "report.html").read_text(
        encoding="utf-8"
    )


class Reply(io.BytesIO):
    def info(self):
        return {}


def test_downloads_with_text_columns_are_read_by_column_name(monkeypatch, tmp_path, rng):
    """scikit-learn's own loader runs against mocked responses."""
    names = ["month", "rain", "wind", "RH", "temp", "area"]
    kinds = ["string"] + 5 * ["numeric"]
    values = rng.normal(size=(517, 5)).round(3)
    header = [f"@attribute {name} {kind}" for name, kind in zip(names, kinds, strict=True)]
    lines = [",".join(["aug", *map(str, row)]) for row in values]
    arff = "\n".join(["@relation fires", *header, "@data", *lines, ""]).encode()
    flags = {"is_ignore": "false", "is_row_identifier": "false", "number_of_missing_values": "0"}
    features = [
        {"index": i, "name": name, "data_type": kind, "is_target": str(i == 5).lower(), **flags}
        for i, (name, kind) in enumerate(zip(names, kinds, strict=True))
    ]
    description = {"id": 1, "file_id": 1, "name": "fires", "status": "active", "format": "ARFF"}
    description |= {"description": "", "url": "https://openml.invalid/download/fires.arff"}
    description["md5_checksum"] = hashlib.md5(arff).hexdigest()

    def urlopen(request):
        if "download" in request.full_url:
            return Reply(arff)
        answer = {"data_set_description": description, "data_features": {"feature": features}}
        return Reply(json.dumps(answer).encode())

    monkeypatch.setenv("SCIKIT_LEARN_DATA", str(tmp_path))
    monkeypatch.setattr("sklearn.datasets._openml.urlopen", urlopen)
    assert_allclose(_real_data.download("fire"), values[:, [3, 2, 1, 0, 4]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "No such file"),
        ("a,b\n1,2\n", "no header"),
        ("temp,RH,wind,rain,area\n1,2,x,4,5\n", "line 2 has 'x'"),
        ("temp,RH,wind,rain,area\n1,2,3\n", "line 2 has only 3"),
        ("temp,RH,wind,rain,area\n1,2,3,4,5\n", "1 rows, not 517"),
        ("temp,RH,wind,rain,area\n" + "1,2,3,4,5\n" * 517, "'temp' has other values"),
    ],
    ids=range(6),
)
def test_a_wrong_file_is_named(tmp_path, capsys, text, cause):
    if text:
        (tmp_path / "forestfires.csv").write_text(text)
    with pytest.raises(SystemExit):
        run(tmp_path, "--data", tmp_path, "--only", "fire")
    assert cause in capsys.readouterr().err


@needs_data
def test_spreadsheet_forms_are_read_and_sorting_is_refused(tmp_path):
    header, *lines = (DATA / "forestfires.csv").read_text(encoding="utf-8").splitlines()
    path, european = tmp_path / "forestfires.csv", str.maketrans(",.", ";,")
    path.write_text("\r\n".join(["Fires", "", header, *lines, ""]).translate(european), "utf-16")
    assert np.array_equal(_real_data.read("fire", tmp_path), _real_data.read("fire", DATA))
    path.write_text("\n".join([header, *sorted(lines)]))
    with pytest.raises(ValueError, match="another order"):
        _real_data.read("fire", tmp_path)
