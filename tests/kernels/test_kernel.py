"""NeuralTangentKernel as a scikit-learn kernel: parameters, inputs and estimators."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from fastntk import NeuralTangentKernel
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

X = np.random.default_rng(1).normal(size=(40, 5))
X.flags.writeable = False
y = np.sin(X[:, 0]) + X[:, 1]
BITS = (np.random.default_rng(2).random((150, 6)) < 0.3).astype(float)


@pytest.mark.parametrize("depth", [1, 3, 10])
def test_a_scikit_ntk_program_gives_the_same_values(depth):
    peer = pytest.importorskip("skntk").NeuralTangentKernel(depth, 0.4, (1e-3, 10))
    ours = NeuralTangentKernel(depth, 0.4, (1e-3, 10))
    assert ours.hyperparameter_bias == peer.hyperparameter_bias
    assert_allclose(ours(X[:7], Z=X[7:]), peer(X[:7], Z=X[7:]), atol=1e-6)
    assert_allclose(ours.diag(X), peer.diag(X), atol=1e-6)
    for got, want in zip(ours(X, None, True), peer(X, None, True), strict=True):
        assert_allclose(got, want, atol=1e-6)


def test_input_bias_appends_a_constant():
    longer = np.column_stack([X, np.full(len(X), 2.5)])
    kernel = NeuralTangentKernel(input_bias=2.5)
    assert_allclose(kernel(X), NeuralTangentKernel()(longer), atol=1e-13)
    assert_allclose(kernel(sparse.csr_array(X)), kernel(X), atol=1e-13)


def test_infinite_bias():
    unit = X / np.linalg.norm(X, axis=1, keepdims=True)
    want = 1 - np.arccos(unit[:5] @ unit[5:].T) / (2 * np.pi)
    for bias in (np.inf, 1e300):
        assert_allclose(NeuralTangentKernel(1, bias, "fixed")(X[:5], X[5:]), want, atol=1e-13)


def test_a_fixed_bias_has_an_empty_gradient():
    kernel = NeuralTangentKernel(bias_bounds="fixed")
    assert kernel(X, eval_gradient=True)[1].shape == (40, 40, 0)
    assert kernel.theta.size == 0


def test_gradient_of_sums_and_products():
    kernel = ConstantKernel(2) * NeuralTangentKernel(2, 0.8) * RBF(3) + NeuralTangentKernel(1) ** 2
    gradient = kernel(X, eval_gradient=True)[1]
    for i, step in enumerate(1e-6 * np.eye(len(kernel.theta))):
        up, down = (kernel.clone_with_theta(kernel.theta + s)(X) for s in (step, -step))
        assert_allclose(gradient[..., i], (up - down) / 2e-6, atol=1e-6)


@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        pd.DataFrame,
        lambda a: pd.DataFrame(a).astype({0: bool, 1: "Int64", 2: "float32"}),
        np.asfortranarray,
        lambda a: np.repeat(a, 2, axis=1)[:, ::2],
        lambda a: a[::-1].copy()[::-1],
        lambda a: np.frombuffer(b"\0" + a.tobytes(), offset=1).reshape(a.shape),
        *(lambda a, t=t: a.astype(t) for t in ["?", "u1", "i8", "f2", "f4", ">f8", "g", "O"]),
        sparse.csr_matrix,
        sparse.csc_array,
        sparse.coo_matrix,
        sparse.lil_matrix,
        sparse.dok_array,
        lambda a: sparse.csr_array(a.astype(bool)),
    ],
)
def test_input_forms(form):
    kernel, data = NeuralTangentKernel(), form(BITS)
    want = kernel(BITS)
    for got in (kernel(data), kernel(data, BITS), kernel(BITS, data)):
        assert got.dtype == np.float64
        assert_allclose(got, want, atol=1e-13)
    assert_allclose(kernel.diag(data), np.diag(want), atol=1e-13)


def test_unsorted_sparse_rows_with_duplicates_are_left_alone():
    data = sparse.csr_array(([1.0, 2.0, 3.0, 4.0], [2, 0, 2, 1], [0, 3, 4]), shape=(2, 3))
    assert_allclose(NeuralTangentKernel()(data), NeuralTangentKernel()([[2, 0, 4], [0, 4, 0]]))
    assert_array_equal(data.indices, [2, 0, 2, 1])


def test_wide_sparse_data_stays_sparse():
    narrow = sparse.csr_array(BITS)
    wide = sparse.csr_array((narrow.data, narrow.indices * 10**8, narrow.indptr), (150, 10**9))
    tracemalloc.start()
    gram = NeuralTangentKernel()(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
    assert_allclose(gram, NeuralTangentKernel()(BITS), atol=1e-13)


def test_no_rows():
    assert NeuralTangentKernel()(X[:0], X).shape == (0, 40)
    assert NeuralTangentKernel()(X, X[:0]).shape == (40, 0)
    assert NeuralTangentKernel().diag(X[:0]).shape == (0,)


@pytest.mark.parametrize(
    ("data", "error", "cause"),
    [
        ([[1.0, np.nan]], ValueError, "NaN"),
        ([[1.0], [np.inf]], ValueError, "Row 1.*infinity"),
        (sparse.csr_array([[np.nan, 0]]), ValueError, "NaN"),
        ([[1, None]], ValueError, "NaN"),
        (pd.DataFrame({"a": [1, pd.NA], "b": [1.0, 2.0]}), ValueError, "missing"),
        (np.ma.masked_equal([[1, 2]], 2), ValueError, "masked"),
        ([[1, 2], [3]], ValueError, "unequal widths"),
        ([1.0, 2.0], ValueError, "1-D"),
        (np.ones((2, 2, 2)), ValueError, "3-D"),
        (np.ones((2, 0)), ValueError, "no features"),
        ([["1", "2"]], TypeError, "text"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), TypeError, "text"),
        ([[1j]], TypeError, "complex"),
        (sparse.csr_array([[1j]]), TypeError, "complex"),
        (np.zeros((1, 1), "M8[D]"), TypeError, "datetime"),
        ([[1e200]], ValueError, "overflows"),
        ([[1.7e308, 1.7e308]], ValueError, "overflows"),
    ],
)
def test_bad_data(data, error, cause):
    for compute in (NeuralTangentKernel(), NeuralTangentKernel().diag):
        with pytest.raises(error, match=cause):
            compute(data)


@pytest.mark.parametrize(
    ("parameters", "error", "cause"),
    [
        ({"depth": -1}, ValueError, "depth must be between 0 and 10000"),
        ({"depth": 10_001}, ValueError, "depth must be between"),
        ({"depth": 2.5}, ValueError, "depth must be a whole number"),
        ({"depth": "3"}, TypeError, "depth"),
        ({"bias": -0.1}, ValueError, "bias must be at least 0"),
        ({"bias": np.nan}, ValueError, "bias"),
        ({"bias": None}, TypeError, "bias"),
        ({"bias": np.inf, "normalize": False}, ValueError, "infinite bias"),
        ({"bias": 1e200, "normalize": False}, ValueError, "overflows"),
        ({"input_bias": np.inf}, ValueError, "input_bias must be finite"),
        ({"normalize": "no"}, TypeError, "normalize"),
    ],
)
def test_bad_parameters(parameters, error, cause):
    with pytest.raises(error, match=cause):
        NeuralTangentKernel(**parameters)(X)


def test_bad_calls():
    kernel = NeuralTangentKernel()
    with pytest.raises(ValueError, match="Y has 4 features but X has 5"):
        kernel(X, X[:, :4])
    with pytest.raises(ValueError, match="gradient"):
        kernel(X, X, eval_gradient=True)
    with pytest.raises(TypeError, match="only one"):
        kernel(X, X, Z=X)
    with pytest.raises(MemoryError, match="1,000,000 by 1,000,000"):
        kernel(np.ones((10**6, 1)))


def test_clone_pickle_and_numpy_parameters():
    kernel = NeuralTangentKernel(np.int64(2), np.float32(0.5), normalize=np.False_, input_bias=1)
    for copy in (clone(kernel), pickle.loads(pickle.dumps(kernel))):
        assert copy == kernel
        assert_array_equal(copy(X), kernel(X))
    assert b"_kernels" not in pickle.dumps(kernel)
    assert repr(NeuralTangentKernel()) == "NeuralTangentKernel(depth=3, bias=0.1)"


@pytest.mark.parametrize("model", [KernelRidge(), SVR(), SVC()])
def test_kernel_machines_match_a_precomputed_kernel(model):
    kernel, target = NeuralTangentKernel(), y > 0 if isinstance(model, SVC) else y
    direct = clone(model).set_params(kernel=kernel).fit(X[:30], target[:30])
    given = clone(model).set_params(kernel="precomputed").fit(kernel(X[:30]), target[:30])
    assert_allclose(direct.predict(X[30:]), given.predict(kernel(X[30:], X[:30])))


def test_transformers_and_pairwise_kernels():
    kernel = NeuralTangentKernel()
    gram = kernel(X)
    features = Nystroem(kernel, n_components=40, random_state=0).fit_transform(X)
    assert_allclose(features @ features.T, gram, atol=1e-9)
    want = KernelPCA(3, kernel="precomputed").fit_transform(gram)
    assert_allclose(KernelPCA(3, kernel=kernel).fit(X).transform(X), want, atol=1e-9)
    assert_array_equal(pairwise_kernels(X, metric=kernel, n_jobs=2), gram)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gaussian_processes_in_pipelines_and_searches():
    kernel = ConstantKernel() * NeuralTangentKernel() + WhiteKernel()
    pipeline = make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True))
    depth = "gaussianprocessregressor__kernel__k1__k2__depth"
    search = GridSearchCV(pipeline, {depth: np.array([1, 50])}, cv=3, n_jobs=2).fit(X, y)
    assert search.best_params_[depth] == 1
    assert search.best_estimator_[-1].kernel_.k1.k2.bias != pytest.approx(0.1)
    flowers, species = load_iris(return_X_y=True)
    classifier = GaussianProcessClassifier(kernel.k1).fit(flowers[::2], species[::2])
    assert classifier.score(flowers[1::2], species[1::2]) > 0.9
