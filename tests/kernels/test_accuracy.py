"""The kernel against mpmath, and the inputs on which scikit-ntk fails."""

import functools
import json
import tracemalloc

import numpy as np
import oracle
import pytest
from fastntk import NeuralTangentKernel
from numpy.testing import assert_allclose, assert_array_equal
from paths import ROOT
from scipy import sparse
from sklearn.datasets import load_digits
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits


@functools.cache
def reference(depth, bias, scale=1.0, features=3, normalize=True):
    X = scale * oracle.awkward_rows(features)
    return X, oracle.gram(X, depth, bias, normalize)


def assert_matches(kernel, X, want):
    gram, gradient = kernel(X, eval_gradient=True)
    root = np.sqrt(np.diag(want[0]))
    tolerance = 1e-12 * np.outer(root, root)
    assert np.all(abs(gram - want[0]) <= tolerance)
    assert np.all(abs(gradient[..., 0] - want[1]) <= tolerance)
    assert np.all(abs(kernel(X[:5], X) - want[0][:5]) <= tolerance[:5])


@pytest.mark.parametrize("depth", [0, 1, 2, 3, 10, 37, 100])
def test_depths(backend, depth):
    assert_matches(NeuralTangentKernel(depth, 0.7), *reference(depth, 0.7))


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("scale", [1e-100, 1e-6, 1e100])
@pytest.mark.parametrize("bias", [1e-120, 1e-5, 1e5])
def test_scales(backend, normalize, scale, bias):
    kernel = NeuralTangentKernel(4, bias, normalize=normalize)
    assert_matches(kernel, *reference(4, bias, scale, normalize=normalize))


@pytest.mark.parametrize("features", [1, 2, 900])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_widths(backend, features, form):
    X, want = reference(30, 1.0, features=features)
    assert_matches(NeuralTangentKernel(30, 1.0), form(X), want)


def test_depth_5000():
    X = oracle.awkward_rows()[[0, 3, 6, 11]]
    assert_matches(NeuralTangentKernel(5000, 1.0), X, oracle.gram(X, 5000, 1.0))


def test_rows_whose_squares_leave_float64():
    X = oracle.awkward_rows()
    kernel = NeuralTangentKernel(3, np.inf, "fixed")
    for scale in (2.0**-900, 2.0**900):
        assert_allclose(kernel(scale * X), kernel(X), rtol=1e-14)


def test_the_go_tests_hold_the_oracles_values():
    stored = json.loads(
        (ROOT / "ntkcore/internal/engine/testdata/mpmath.json").read_text(encoding="utf-8")
    )
    for kept, fresh in zip(stored, oracle.go_cases(), strict=True):
        assert_allclose(kept["Want"], fresh["Want"], rtol=1e-14)


def test_is_the_limit_of_a_wide_network(rng):
    """One hidden layer, differentiated by hand."""
    X, width, bias = rng.normal(size=(4, 3)), 400_000, 0.6
    hidden, read_out = X @ rng.normal(size=(3, width)), rng.normal(size=width)
    active, slope = np.maximum(hidden, 0), (hidden > 0) * read_out
    finite = (active @ active.T + slope @ slope.T * (X @ X.T + bias**2)) * 2 / width + bias**2
    assert_allclose(finite, NeuralTangentKernel(1, bias, normalize=False)(X), rtol=0.02, atol=0.02)


@pytest.mark.parametrize(("n", "d"), [(1, 1), (127, 2), (129, 8), (700, 3), (260, 300)])
def test_symmetry_diagonal_and_threads(backend, rng, n, d):
    X, kernel = rng.normal(size=(n, d)) + 3, NeuralTangentKernel(normalize=False)
    with threadpool_limits(1):
        gram, gradient = kernel(X, eval_gradient=True)
    with threadpool_limits(5):
        assert_array_equal(kernel(X), gram)
        assert_array_equal(kernel(X[3:], X[1:]), gram[3:, 1:])
    assert_array_equal(gram, gram.T)
    assert_array_equal(gradient[..., 0], gradient[..., 0].T)
    assert_array_equal(kernel.diag(X), np.diag(gram))


def test_opposite_rows_have_a_gradient():
    _, gradient = NeuralTangentKernel(2, 0.5)([[1, 0], [-1, 0]], eval_gradient=True)
    assert gradient[0, 1, 0] == pytest.approx(0.126047, abs=1e-6)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_tuning_on_one_column():
    X = np.linspace(-1, 1, 20)[:, None]
    kernel = ConstantKernel() * NeuralTangentKernel() + WhiteKernel()
    for model, y in [
        (GaussianProcessRegressor(kernel), np.sin(3 * X[:, 0])),
        (GaussianProcessClassifier(kernel), X[:, 0] > 0.2),
    ]:
        model.fit(X, y)
        assert model.log_marginal_likelihood_value_ > model.log_marginal_likelihood(kernel.theta)


def test_collinear_rows_stay_positive_semidefinite(backend):
    gram = NeuralTangentKernel()(np.linspace(-30, 30, 200)[:, None])
    assert np.linalg.eigvalsh(gram).min() > -1e-9


def test_uint8_digits_in_svc():
    X, y = load_digits(return_X_y=True)
    predictions = [
        SVC(kernel=NeuralTangentKernel()).fit(data[:600], y[:600]).predict(data[600:900])
        for data in (X.astype(np.uint8), X)
    ]
    assert_array_equal(*predictions)
    assert np.mean(predictions[0] == y[600:900]) > 0.85


def test_without_bias_the_kernel_is_homogeneous(rng):
    X, kernel = rng.normal(size=(9, 4)), NeuralTangentKernel(bias=0, bias_bounds="fixed")
    assert_allclose(kernel(1e-6 * X), 1e-12 * kernel(X), rtol=0, atol=1e-25)


def test_memory_is_about_the_result(rng):
    X, kernel = rng.normal(size=(3000, 8)), NeuralTangentKernel()
    for compute in (lambda: kernel(X, X[:100]), lambda: kernel.diag(X)):
        tracemalloc.start()
        result = compute()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < result.nbytes + 2 * X.nbytes
