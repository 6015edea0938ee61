"""NTKFeatures. The rate of convergence and each kind of layer are tested in Go too."""

import pickle

import dask.array as da
import numpy as np
import pytest
from fastntk import Network, NeuralTangentKernel, NTKFeatures
from item_problems import discs, networks, waves
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.linear_model import RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks


def rows(count, seed):
    X = np.random.default_rng(seed).normal(size=(count, 3))
    return X, np.sin(X).sum(axis=1)


def sequences(count, seed):
    X, y = waves(count, seed)
    return [series[: 5 + k % 4] for k, series in enumerate(X)], y


CASES = {
    "default": (None, rows),
    "scaled sum": (3 * (NeuralTangentKernel() + RBF()), rows),
    "factor": (3 * NeuralTangentKernel(), rows),
    "own activation": (Network.dense(1, np.arctan, 1, 0.1).ntk(), rows),
    "images": (Network.convolutional((10, 10, 1), 2, readout="pool").ntk(), discs),
    "series": (Network.convolutional((50, 1), 2, readout="pool").nngp(), waves),
    "recurrent": (Network.recurrent("erf").ntk(), sequences),
    "graphs": (Network.graph(2, 1, "mean").ntk(), networks),
}
each_case = pytest.mark.parametrize(("kernel", "make"), CASES.values(), ids=CASES)


@each_case
def test_the_error_falls_with_the_root_of_the_width(kernel, make):
    (X, _), (new, _) = make(150, 0), make(20, 1)
    pairs = np.triu_indices(20, 1)
    want = (kernel or NeuralTangentKernel())(new)[pairs]
    errors = []
    for width in (4, 64):
        features = NTKFeatures(kernel, width).fit(X).transform(new)
        assert features.dtype == np.float32
        errors.append(np.linalg.norm((features @ features.T)[pairs] - want) / np.linalg.norm(want))
    assert errors[1] < min(errors[0] / 4, 0.1)


@each_case
def test_a_pickle_gives_the_same(kernel, make):
    X, _ = make(12, 0)
    transformer = NTKFeatures(kernel, 8).fit(X)
    features = transformer.transform(X)
    assert_array_equal(pickle.loads(pickle.dumps(transformer)).transform(X), features)
    assert len(transformer.get_feature_names_out()) == features.shape[1]


@parametrize_with_checks([NTKFeatures(width=10)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_a_linear_model_learns_from_them():
    kernel = Network.convolutional((50, 1), 2, window=5, readout="pool").ntk()
    model = make_pipeline(NTKFeatures(kernel, 64), RidgeCV(np.logspace(-5, 0, 6)))
    assert model.fit(*waves(200, 0)).score(*waves(100, 1)) > 0.9


def test_a_dask_array_gives_a_lazy_result():
    X, _ = discs(30, 0)
    transformer = NTKFeatures(CASES["images"][0], 16).fit(da.from_array(X, 7))
    lazy = transformer.transform(da.from_array(X, 7))
    assert isinstance(lazy, da.Array)
    assert_allclose(lazy.compute(), NTKFeatures(CASES["images"][0], 16).fit_transform(X))


def test_blank_images_and_new_labels():
    assert not NTKFeatures(Network.myrtle((4, 4, 1)).ntk()).fit_transform(np.zeros((3, 4, 4))).any()
    path, kernel = [[0, 1], [1, 0]], Network.graph(1, 1).ntk()
    known, partly_new = (path, ["C", "O"]), (path, ["C", "N"])
    features = NTKFeatures(kernel).fit([known]).transform([known, partly_new])
    assert features[0] @ features[1] == pytest.approx(kernel([known], [partly_new])[0, 0], rel=1e-3)


def test_mistakes_are_named():
    X, _ = discs(5, 0)
    kernel = CASES["images"][0]
    with pytest.raises(ValueError, match="width must"):
        NTKFeatures(width=0).fit([[1.0]])
    with pytest.raises(ValueError, match="WhiteKernel"):
        NTKFeatures(RBF() + WhiteKernel()).fit([[1.0]])
    with pytest.raises(ValueError, match="scale the input to about 1"):
        NTKFeatures(kernel).fit(1e20 * X)
    with pytest.raises(ValueError, match="the fitted ones have no node features"):
        NTKFeatures(Network.graph().ntk()).fit([[[0]]]).transform([([[0]], ["C"])])
