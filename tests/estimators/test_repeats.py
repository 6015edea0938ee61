"""Discrete data, where the same row comes with different targets, and the scale of weights."""

import numpy as np
import pytest
from fastntk import NTKClassifier, NTKRegressor
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal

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


def test_two_noises_maximise_the_density_of_the_unmerged_rows(rng):
    distinct = rng.normal(size=(60, 2))
    places = np.r_[:60, rng.integers(60, size=90)]
    X = distinct[places]
    shared = 0.5 * rng.normal(size=60)
    y = np.sin(X[:, 0]) + X[:, 1] + shared[places] + 0.3 * rng.normal(size=150)
    model = NTKRegressor(depth=1, input_bias=1.0).fit(X, y)
    scale = model._model.processes[0]["scale"]
    standardized = (y - scale["means"][0]) / scale["deviations"][0]
    parts = np.array([model.kernel_.k1(X), np.equal.outer(places, places), np.eye(150)])
    found = np.array([1, model.shared_noise_, model.noise_ - model.shared_noise_])

    def covariance(amplitudes):
        return np.tensordot(amplitudes, parts, 1)

    def loss(logarithms):
        return -multivariate_normal(cov=covariance(np.exp(logarithms))).logpdf(standardized)

    assert loss(np.log(found)) < minimize(loss, np.zeros(3)).fun + 0.05  # 1% of the shared is own
    inverse = np.linalg.inv(covariance(found))
    errors = scale["deviations"][0] * inverse @ standardized / np.diag(inverse)
    assert_allclose(model.loo_predict(), y - errors)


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
