"""NTKRegressor against scikit-learn's Gaussian process and plain dense algebra."""

import tracemalloc
import warnings

import numpy as np
import pytest
from fastntk import NeuralTangentKernel, NTKRegressor
from hard_data import HARD
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.linalg import LinAlgWarning
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel
from sklearn.preprocessing import normalize, scale

X, y = make_friedman1(90, 5, noise=1.0, random_state=0)
X = scale(X)
X.flags.writeable = y.flags.writeable = False
X_new = np.random.default_rng(1).normal(size=(12, 5))


def twin(model, X, y):
    return GaussianProcessRegressor(model.kernel_, optimizer=None, normalize_y=True, alpha=0).fit(
        X, y
    )


@pytest.mark.parametrize("targets", [y, np.column_stack([y, 20 * X[:, 0] - 10 * y])])
@pytest.mark.parametrize("parameters", [{}, {"bias": 0.5, "noise": 0.2}, {"bias": np.inf}])
def test_predicts_like_scikit_learn(targets, parameters):
    model = NTKRegressor(**parameters).fit(X, targets)
    peer = twin(model, X, targets)
    assert model.log_marginal_likelihood_value_ == pytest.approx(
        peer.log_marginal_likelihood_value_
    )
    for option in ({"return_std": True}, {"return_cov": True}):
        for got, want in zip(
            model.predict(X_new, **option), peer.predict(X_new, **option), strict=True
        ):
            assert_allclose(got, want, rtol=1e-6, atol=1e-8)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("sphere", [False, True])
@pytest.mark.parametrize("fixed", [{}, {"bias": 2.0}, {"noise": 0.3}])
def test_reaches_the_evidence_of_many_restarts(sphere, fixed):
    rows, target = load_diabetes(return_X_y=True)
    rows, target = (normalize if sphere else scale)(rows[:100]), target[:100]
    bounds = {name: "fixed" if name in fixed else (1e-5, 1e5) for name in ("bias", "noise")}
    kernel = ConstantKernel() * NeuralTangentKernel(3, 2.0, bounds["bias"]) + WhiteKernel(
        0.3, bounds["noise"]
    )
    peer = GaussianProcessRegressor(
        kernel, normalize_y=True, n_restarts_optimizer=9, random_state=0
    )
    model = NTKRegressor(depth=3, input_bias=0, **fixed).fit(rows, target)
    want = peer.fit(rows, target).log_marginal_likelihood_value_
    assert model.log_marginal_likelihood_value_ == pytest.approx(want, abs=0.01)
    assert all(getattr(model, name + "_") == value for name, value in fixed.items())


def test_candidates_are_chosen_by_evidence():
    depths, biases = [6, 1], [0, 3.0, 50]
    each = {
        (d, b): NTKRegressor(depth=d, input_bias=b).fit(X, y).log_marginal_likelihood_value_
        for d in depths
        for b in biases
    }
    model = NTKRegressor(depth=depths, input_bias=np.array(biases)).fit(X, y)
    assert (model.depth_, model.input_bias_) == max(each, key=each.get)


def test_defaults_fit_a_wave(rng):
    x, grid = rng.uniform(-1, 1, (225, 1)), np.linspace(-1, 1, 200)[:, None]
    model = NTKRegressor().fit(x, np.sin(6 * x[:, 0]) + 0.05 * rng.normal(size=225))
    assert np.sqrt(np.mean((model.predict(grid) - np.sin(6 * grid[:, 0])) ** 2)) < 0.04


def test_noise_can_be_left_out_of_the_deviation():
    model = NTKRegressor(noise=0.1).fit(X, y)
    noisy, clean = (model.predict(X_new, True, include_noise=flag)[1] for flag in (True, False))
    assert_allclose(noisy**2 - clean**2, 0.1 * y.var())


def test_samples_have_the_posterior_moments():
    model = NTKRegressor().fit(X, y)
    mean, covariance = model.predict(X_new[:3], return_cov=True)
    draws = model.sample_y(X_new[:3], 40_000)
    assert_allclose(draws.mean(axis=1), mean, atol=0.05)
    assert_allclose(np.cov(draws), covariance, atol=0.03 * covariance.max())
    assert NTKRegressor().fit(X, np.c_[y, y]).sample_y(X_new, 5).shape == (12, 2, 5)


def test_each_target_is_sampled_in_its_own_units():
    model = NTKRegressor().fit(X, np.c_[y, 100 * y])
    _, deviations = model.predict(X_new[:3], return_std=True)
    # A deviation from 20,000 draws is off by about 0.5%.
    assert_allclose(model.sample_y(X_new[:3], 20_000).std(axis=-1), deviations, rtol=0.02)


def test_a_constant_target_leaves_the_others_alone():
    alone = NTKRegressor().fit(X, y).predict(X_new, return_std=True)
    beside = NTKRegressor().fit(X, np.c_[y, np.ones(90)]).predict(X_new, return_std=True)
    assert_allclose(np.array(beside)[..., 0], alone, rtol=1e-6)


def test_leave_one_out_matches_refits(rng):
    weights = rng.uniform(0.5, 2, len(y))
    weights[3] = 0
    model = NTKRegressor(noise=0.05).fit(X, y, weights)
    means, deviations = model.loo_predict(return_std=True)
    centre, gram = np.average(y, weights=weights), model.kernel_.k1(X)
    variance = np.average((y - centre) ** 2, weights=weights)
    for i in range(6):
        rest = (np.arange(len(y)) != i) & (weights > 0)
        solved = np.linalg.solve(gram[rest][:, rest] + np.diag(0.05 / weights[rest]), gram[i, rest])
        assert means[i] == pytest.approx(centre + solved @ (y[rest] - centre))
        assert deviations[i] ** 2 == pytest.approx(
            variance
            * (gram[i, i] - solved @ gram[i, rest] + 0.05 / np.median(weights[weights > 0]))
        )


@pytest.mark.parametrize(("features", "target"), [(1e-60, 1), (1e60, 1), (1, 1e-150), (7, 1e160)])
def test_rescaling_changes_only_the_units(features, target):
    base, model = NTKRegressor().fit(X, y), NTKRegressor().fit(features * X, target * y)
    assert model.depth_ == base.depth_
    assert model.input_bias_ == pytest.approx(features * base.input_bias_)
    want = np.array(base.predict(X_new, return_std=True))
    assert_allclose(model.predict(features * X_new, return_std=True), target * want, rtol=1e-6)


def test_only_the_ratios_of_weights_move_the_mean(rng):
    weights = rng.uniform(0.5, 2, len(y))
    base, model = (NTKRegressor().fit(X, y, factor * weights) for factor in (1, 1e-12))
    assert_allclose(model.predict(X_new), base.predict(X_new), rtol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_repeats_do_not_remove_the_noise(form):
    rows, target = load_diabetes(return_X_y=True)
    again = np.r_[:150, :60]
    model = NTKRegressor().fit(form(rows[again]), target[again])
    assert model.noise_ > 0.2
    distinct = twin(model, rows[:150], target[:150])
    assert_allclose(model.predict(rows[150:]), distinct.predict(rows[150:]), rtol=0.02)
    assert_allclose(model.loo_predict()[150:], model.loo_predict()[:60])


def test_no_noise_interpolates():
    model = NTKRegressor(noise=0).fit(np.r_[X, X[:1]], np.r_[y, y[0] + 2])
    mean, deviation = model.predict(X, return_std=True)
    assert_allclose(mean, np.r_[y[0] + 1, y[1:]], atol=1e-7)
    assert model.noise_ == 0
    assert deviation.max() < 1e-4


def test_jitter_is_reported():
    line = np.linspace(-1, 1, 30)[:, None]
    with pytest.warns(LinAlgWarning, match="jitter"):
        model = NTKRegressor(noise=0, input_bias=0).fit(line, abs(line[:, 0]))
    assert_allclose(model.predict(line), abs(line[:, 0]), atol=1e-4)


@pytest.mark.parametrize("parameters", [{}, {"input_bias": 0}, {"noise": 0}])
@pytest.mark.parametrize("case", HARD)
def test_hard_data_gives_a_sound_fit(case, parameters):
    rows, target = HARD[case]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if parameters else "error", LinAlgWarning)
        warnings.simplefilter("ignore" if parameters else "error", ConvergenceWarning)
        model = NTKRegressor(**parameters).fit(rows, target)
    mean, deviation = model.predict(rows, return_std=True)
    assert np.isfinite([mean, deviation, *model.loo_predict(return_std=True)]).all()
    assert np.isfinite(model.log_marginal_likelihood_value_)
    assert np.all(np.mean((mean - target) ** 2, axis=0) <= target.var(axis=0) * (1 + 1e-6) + 1e-20)


def test_prediction_memory_does_not_grow(rng):
    model = NTKRegressor(depth=1, input_bias=1).fit(rng.normal(size=(600, 2)), rng.normal(size=600))
    many = rng.normal(size=(40_000, 2))  # their kernel matrix takes 192 MB
    tracemalloc.start()
    mean, deviation = model.predict(many, return_std=True)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 45e6
    assert_allclose([mean[-5:], deviation[-5:]], model.predict(many[-5:], return_std=True))


def test_missing_targets_are_refused():
    with pytest.raises(ValueError, match="y contains NaN"):
        NTKRegressor().fit(X, np.array([None, *y[1:]], dtype=object))
