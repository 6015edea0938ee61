"""Discrete data, where the same row comes with different targets, and the scale of weights."""

import numpy as np
import pytest
from fastntk import NTKClassifier, NTKRegressor
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor

each_solver = pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])


@each_solver
def test_probabilities_are_the_frequencies(solver):
    X, y = np.repeat([[0.0], [1.0]], 500, axis=0), np.repeat([0, 1, 0, 1], [450, 50, 100, 400])
    assert_allclose(
        NTKClassifier(solver=solver).fit(X, y).predict_proba([[0], [1]])[:, 1],
        [0.1, 0.8],
        atol=0.02,
    )


@each_solver
@pytest.mark.parametrize("scales", [None, "auto"])
def test_the_scatter_sets_the_noise(rng, solver, scales):
    X = rng.integers(-1, 2, (2000, 2))
    y = np.round(X[:, 0] + 0.5 * X[:, 1] + 0.6 * rng.normal(size=2000))
    model = NTKRegressor(solver=solver, feature_scales=scales).fit(X[:1000], y[:1000])
    mean, deviation = model.predict(X[1000:], return_std=True)
    assert deviation.mean() == pytest.approx(np.std(mean - y[1000:]), rel=0.06)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_merging_changes_neither_the_optimum_nor_leave_one_out(rng):
    X = rng.integers(-2, 3, (50, 2)).astype(float)
    y = np.sin(X[:, 0]) + X[:, 1] + 0.5 * rng.normal(size=50)
    model = NTKRegressor(bias=1.0).fit(X, y)
    kernel = model.kernel_.set_params(k1__k2__bias_bounds="fixed")
    tuned = GaussianProcessRegressor(kernel, normalize_y=True).fit(X, y).kernel_
    assert_allclose(tuned.theta, kernel.theta, atol=0.02)
    inverse = np.linalg.inv(kernel(X))
    want = y - inverse @ (y - y.mean()) / np.diag(inverse), y.std() / np.sqrt(np.diag(inverse))
    assert_allclose(model.loo_predict(return_std=True), want)


@pytest.mark.parametrize("factor", [1e-3, 100])
def test_error_bars_ignore_the_scale_of_the_weights(rng, factor):
    X, y, weights = rng.normal(size=(3, 60))
    plain, scaled = (
        NTKRegressor().fit(X[:, None], X + y, f * (1 + weights**2)) for f in (1, factor)
    )
    assert_allclose(scaled.predict([[0.3]], True), plain.predict([[0.3]], True), rtol=1e-6)


@each_solver
def test_targets_that_cancel_within_each_row(solver):
    model = NTKRegressor(solver=solver).fit([[0], [0], [1], [1]], [1, -1, 1, -1])
    mean, deviation = model.predict([[0.5]], return_std=True)
    assert (mean[0], deviation[0]) == pytest.approx((0, 1), abs=0.01)
