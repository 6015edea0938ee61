"""`save` and `fastntk.load`."""

import json
import os
import pickle
import zipfile

import fastntk
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from fastntk import (
    Network,
    NeuralTangentKernel,
    NTKClassifier,
    NTKRegressor,
    TabularClassifier,
    TabularRegressor,
)
from numpy.testing import assert_allclose, assert_array_equal, assert_equal
from offers import offers
from paths import STORED
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process.kernels import RBF
from smooth_problem import QUICK, A, B, y

X, y, NEW = A[:40], y[:40], B[:5]
HUGE_LABELS = {"array": ["U999999999", ["a", "b"]]}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.ntk"


def reloaded(model, path):
    model.save(path)
    return fastntk.load(path)


def fitted_attributes(model):
    return {name: value for name, value in vars(model).items() if name.endswith("_")}


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (NTKRegressor(depth=np.array([1, 2]), bias=np.inf, max_memory="1GB"), y),
        (NTKRegressor(feature_scales="auto", noise="per_target", **QUICK), y[:, None]),
        (NTKRegressor(solver="neighbors", feature_scales=(1, 2, 3, 4), **QUICK), np.c_[y, -y]),
        (NTKClassifier(class_weight={True: 2.0, False: 1}, **QUICK), y > 0),
        (NTKClassifier(**QUICK), np.where(y > 0, 10, 9).astype(np.uint8)),
        (TabularRegressor(categorical_features=[], random_state=3), y),
        (TabularClassifier(class_weight="balanced"), np.where(y > 0, "é", "a").astype(object)),
    ],
)
@pytest.mark.parametrize("columns", [None, list("abcd"), [3, 2, 1, 0]])
def test_a_loaded_estimator_equals_the_saved_one(path, model, target, columns):
    rows, new = (pd.DataFrame(each, columns=columns) if columns else each for each in (X, NEW))
    model = clone(model).fit(rows, target)
    loaded = reloaded(model, path)
    assert type(loaded) is type(model)
    assert_equal(loaded.get_params(), model.get_params())
    assert_equal(fitted_attributes(loaded), fitted_attributes(model))
    assert_array_equal(loaded.predict(new), model.predict(new), strict=True)
    assert_array_equal(pickle.loads(pickle.dumps(loaded)).predict(new), model.predict(new))


@pytest.mark.parametrize(
    "kernel",
    [
        3 * NeuralTangentKernel(2, 0.5, normalize=False),
        Network.dense(2, "leaky_relu", [1, 2, 0.5], 0.3).nngp(),
        Network.local((2, 2), 1, activation="erf", bias_std=0.1).ntk(),
        Network.convolutional((2, 2, 1), 2, window=2).ntk(dtype="float32"),
    ],
    ids=["ntk", "dense", "local", "float32"],
)
def test_a_given_kernel_is_rebuilt_and_the_model_still_grows(path, kernel):
    takes_images = getattr(getattr(kernel, "network", None), "n_features", None)
    rows, new = (each.reshape(-1, 2, 2) if takes_images else each for each in (X, NEW))
    model = NTKRegressor(kernel=kernel, tune_kernel=True, noise=0.1).fit(rows[:30], y[:30])
    loaded = reloaded(model, path)
    assert loaded.depth_ is None
    assert_allclose(loaded.kernel_(NEW), model.kernel_(NEW), rtol=1e-12)
    for each in (model, loaded):
        each.partial_fit(rows[30:], y[30:])
    assert_allclose(loaded.predict(new, True), model.predict(new, True), rtol=1e-10)
    assert clone(loaded).fit(rows, y).score(rows, y) > 0.3


def test_graphs_keep_the_attribute_of_their_nodes(path):
    graphs = [nx.path_graph(3 + k % 4) for k in range(12)]
    for k, graph in enumerate(graphs):
        nx.set_node_attributes(graph, {node: [1.0, k % 3] for node in graph}, "charge")
    kernel = Network.graph(node_attribute="charge").ntk()
    model = NTKClassifier(kernel=kernel).fit(graphs, np.arange(12) % 3)
    assert_array_equal(reloaded(model, path).predict_proba(graphs), model.predict_proba(graphs))


def test_a_table_keeps_the_spelling_of_its_dates(path):
    frame, prices = offers(40, 0)
    frame["listed"] = frame.listed.dt.strftime("%d/%m/%Y")
    model = TabularRegressor().fit(frame, prices)
    loaded = reloaded(model, path)
    assert_array_equal(loaded.predict_interval(frame), model.predict_interval(frame))
    assert_equal(loaded.warps_, model.warps_)


@pytest.mark.parametrize(
    "kernel",
    [RBF(), NeuralTangentKernel() + RBF(), Network.dense(1, np.arctan).ntk()],
    ids=["rbf", "sum", "callable"],
)
def test_a_foreign_kernel_is_refused(path, kernel):
    with pytest.raises(ValueError, match=r"holds no code.*pickle"):
        NTKRegressor(kernel=kernel).fit(X, y).save(path)
    assert not list(path.parent.iterdir())


def test_paths_that_cannot_be_used(path):
    model = NTKRegressor(**QUICK)
    with pytest.raises(NotFittedError):
        model.save(path)
    with pytest.raises(FileNotFoundError, match="lacking"):
        model.fit(X, y).save(path.parent / "lacking" / "model.ntk")
    with pytest.raises(FileNotFoundError, match=path.name):
        fastntk.load(path)
    for use in (model.save, fastntk.load):
        with pytest.raises(ValueError, match="is a folder"):
            use(path.parent)


def test_saving_again_keeps_the_permissions(path):
    path.touch(0o600)
    NTKRegressor(**QUICK).fit(X, y).save(os.fspath(path))
    assert os.name == "nt" or path.stat().st_mode & 0o777 == 0o600


def edit_header(path, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["model.json"])
    change(header)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in {**members, "model.json": json.dumps(header)}.items():
            archive.writestr(name, content)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda header: header.update(version=2), "version 2.*upgrade"),
        (lambda header: header["model"]["targets"].update(shape=[10**12, 1]), "damaged.*shape"),
        (lambda header: header["model"]["processes"][0].pop("alpha"), "damaged.*alpha"),
        (lambda header: header.update(python=[1]), "damaged"),
        (lambda header: header["python"].update(classes=["a"]), "damaged.*labels"),
        (
            lambda header: header["python"].update(classes=HUGE_LABELS),
            "damaged.*type",
        ),
    ],
)
def test_a_wrong_header_is_named(path, change, words):
    NTKClassifier(**QUICK).fit(X, y > 0).save(path)
    edit_header(path, change)
    with pytest.raises(ValueError, match=words):
        fastntk.load(path)


def test_a_cut_file_and_a_pickle_are_named(path):
    model = NTKRegressor(**QUICK).fit(X, y)
    model.save(path)
    for content in (path.read_bytes()[:-30], b"", pickle.dumps(model)):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=r"model\.ntk is cut short.*pickle\.load"):
            fastntk.load(path)


@pytest.mark.parametrize("folder", sorted(STORED.glob("model-file-*")), ids=lambda path: path.name)
def test_stored_files_still_open(folder):
    stored = json.loads((folder / "predictions.json").read_text(encoding="utf-8"))
    assert set(stored) == {path.stem for path in folder.glob("*.ntk")}
    for name, sample in stored.items():
        model, rows = fastntk.load(folder / f"{name}.ntk"), sample["rows"]
        rows = pd.DataFrame(rows) if isinstance(rows[0], dict) else np.array(rows)
        got = model.predict_proba(rows) if hasattr(model, "classes_") else model.predict(rows, True)
        rounding = 1e-3 if name == "blend-of-images" else 1e-6  # float32 differs by back end
        assert_allclose(got, sample["predictions"], rtol=rounding, atol=1e-9, err_msg=name)


def test_undecoded_bytes_and_names_of_equal_text_stay_apart(path):
    codes = np.arange(60) % 3
    texts = np.array(["\udce9x", "\udce8x", "z"], object)[codes]
    frame = pd.DataFrame({1: pd.Series(texts, dtype=object), "1": A[:60, 0]})
    assert reloaded(TabularClassifier().fit(frame, codes), path).score(frame, codes) == 1
