"""Warm starts, known noise, a given kernel's own hyperparameters, and tuning on many rows."""

import pickle

import numpy as np
import pytest
from fastntk import Network, NeuralTangentKernel, NTKClassifier, NTKRegressor, ScaledKernel
from fastntk._util import progress
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

source = np.random.default_rng(0)
X, NEW = np.split(source.normal(size=(700, 4)), [200])


def truth(rows):
    return np.sin(2 * rows[:, 0]) + rows[:, 1] ** 2 / 2


y = truth(X) + 0.2 * source.normal(size=200)


@pytest.fixture
def steps(monkeypatch):
    """The stage of each step that a verbose fit reports."""
    stages = []
    monkeypatch.setattr(progress.Stages, "report", lambda _, stage, *rest: stages.append(stage))
    return stages


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"feature_scales": "auto"},
        {"solver": "neighbors"},
        {"kernel": RBF(9), "tune_kernel": True},
    ],
    ids=["ntk", "scales", "neighbors", "rbf"],
)
def test_a_warm_start_reaches_the_optimum_in_fewer_steps(steps, settings):
    model = NTKRegressor(warm_start=True, verbose=True, **settings).fit(X[:190], y[:190])
    steps.clear()
    cold = clone(model).fit(X, y)
    cold_steps = len(steps)
    steps.clear()
    model.fit(X, y)
    assert len(steps) < 0.75 * cold_steps
    assert model.log_marginal_likelihood_value_ > cold.log_marginal_likelihood_value_ - 1
    assert len(model.loo_predict()) == len(X)


def test_a_warm_start_survives_other_data_and_settings():
    model = NTKRegressor(warm_start=True, feature_scales="auto").fit(X, np.ones(200))
    for settings, columns, Y in [
        ({}, 4, y),
        ({"bias": 1}, 2, y),
        ({"noise": "per_target"}, 3, np.c_[y, -y]),
        ({"bias": "auto", "noise": "auto", "kernel": RBF(), "tune_kernel": True}, 3, y),
        ({"kernel": None}, 3, y),
    ]:
        model.set_params(**settings).fit(X[:, :columns], Y)
        assert model.score(X[:, :columns], Y) > 0.9


def test_known_noise_is_that_of_a_dense_solve(rng):
    variances = rng.uniform(0.01, 0.3, 200)
    targets = 1000 * (truth(X) + np.sqrt(variances) * rng.normal(size=200))
    variances *= 1e6
    model = NTKRegressor().fit(X[:150], targets[:150], noise_variance=variances[:150])
    mean, signal = targets[:150].mean(), targets[:150].var() * model.kernel_.k1
    for n in (150, 200):
        inverse, cross = np.linalg.inv(signal(X[:n]) + np.diag(variances[:n])), signal(NEW, X[:n])
        variance = signal.diag(NEW) - np.sum(cross @ inverse * cross, axis=1)
        found = model.predict(NEW, return_std=True, include_noise=False)
        assert_allclose(found, [mean + cross @ inverse @ (targets[:n] - mean), variance**0.5])
        assert_allclose(
            model.predict(NEW, True)[1] ** 2, variance + 1 / np.median(1 / variances[:n])
        )
        left_out = targets[:n] - inverse @ (targets[:n] - mean) / inverse.diagonal()
        assert_allclose(model.loo_predict(), left_out)
        model.partial_fit(X[150:], targets[150:], noise_variance=variances[150:])


@pytest.mark.parametrize("solver", ["cholesky", "neighbors"])
def test_known_noise_makes_deviations_cover_the_function(solver):
    shares = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        rows = rng.normal(size=(300, 4))
        targets = truth(rows) + 0.2 * rng.normal(size=300)
        model = NTKRegressor(solver=solver).fit(rows, targets, noise_variance=0.04)
        mean, std = model.predict(rows, return_std=True, include_noise=False)
        shares.append(np.mean(abs(mean - truth(rows)) <= 1.96 * std))
    assert 0.9 <= np.mean(shares) <= 0.98


def test_known_noise_of_zero_and_of_several_targets():
    variances = np.r_[0, 0, np.full(198, 0.04)]
    model = NTKRegressor().fit(X, y, noise_variance=variances)
    assert_allclose(model.predict(X[:2]), y[:2], atol=1e-5)
    assert model.score(NEW, truth(NEW)) > 0.7
    both = NTKRegressor().fit(X, np.c_[y, 10 * y], noise_variance=[[0.04, 4]])
    alone = NTKRegressor().fit(X, y, noise_variance=0.04).predict(NEW, return_std=True)
    assert_allclose(
        both.predict(NEW, return_std=True), np.multiply.outer(alone, [1, 10]), rtol=1e-5
    )


@pytest.mark.parametrize("variances", [-1, np.nan, np.inf, np.ones(3), np.ones((200, 2))])
def test_bad_noise_variances(variances):
    with pytest.raises(ValueError, match="noise_variance"):
        NTKRegressor().fit(X, y, noise_variance=variances)


def test_known_noise_excludes_any_other():
    with pytest.raises(ValueError, match="noise or noise_variance"):
        NTKRegressor(noise=0.1).fit(X, y, noise_variance=1)
    with pytest.raises(ValueError, match="fitted with noise_variance"):
        NTKRegressor().fit(X, y, noise_variance=1).partial_fit(X, y)
    with pytest.raises(ValueError, match="fitted without noise_variance"):
        NTKRegressor().fit(X, y).partial_fit(X, y, noise_variance=1)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "kernel",
    [RBF(), Matern(np.ones(4)), Network.dense(2, "erf", 1, 0.5).ntk(), NeuralTangentKernel(1)],
    ids=["rbf", "matern", "erf", "ntk"],
)
def test_tune_kernel_reaches_scikit_learns_optimum(kernel):
    given = clone(kernel)
    model = NTKRegressor(kernel=given, tune_kernel=True).fit(X, y)
    peer = GaussianProcessRegressor(ConstantKernel() * kernel + WhiteKernel(), normalize_y=True)
    assert (
        model.log_marginal_likelihood_value_ > peer.fit(X, y).log_marginal_likelihood_value_ - 0.1
    )
    assert given == kernel


def test_tune_kernel_keeps_bounds_and_a_fixed_noise():
    model = NTKRegressor(kernel=RBF(9, (5, 10)), tune_kernel=True, noise=0.3).fit(X, y)
    assert 5 - 1e-9 <= model.kernel_.k1.k2.length_scale < 9
    assert model.noise_ == 0.3
    fixed = NTKClassifier(kernel=RBF(9, "fixed"), tune_kernel=True).fit(X, y > 0)
    assert fixed.kernel_.k1.k2.length_scale == 9
    with pytest.raises(ValueError, match="precomputed"):
        NTKRegressor(kernel="precomputed", tune_kernel=True).fit(RBF()(X), y)


@pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])
@pytest.mark.parametrize(
    "kernel", [RBF(2), Network.dense(2, "erf", 1, 0.5).ntk(), 3 * NeuralTangentKernel()]
)
def test_given_scales_beside_a_kernel_equal_scaled_rows(solver, kernel):
    scales = np.array([2, 1, 0.7, 0.9])
    model = NTKRegressor(kernel=kernel, solver=solver, feature_scales=scales, tol=1e-9).fit(X, y)
    want = NTKRegressor(kernel=kernel, solver=solver, tol=1e-9).fit(X * scales, y)
    model, rows = pickle.loads(pickle.dumps(model)), NEW[:20]
    assert_allclose(model.predict(rows, True), want.predict(rows * scales, True), atol=1e-6)
    slopes = want.predict_gradient(rows * scales) * scales
    assert_allclose(model.predict_gradient(rows), slopes, atol=1e-4)
    assert_allclose(model.kernel_(rows), want.kernel_(rows * scales), rtol=1e-6)
    assert_allclose(model.feature_scales_, scales)


@pytest.mark.parametrize("tune_kernel", [False, True])
@pytest.mark.parametrize("kernel", [Matern(2), Network.dense(2, "erf", 1, 0.5).ntk()])
def test_learned_scales_beside_a_kernel(kernel, tune_kernel):
    plain = NTKRegressor(kernel=kernel, tune_kernel=tune_kernel).fit(X, y)
    model = clone(plain).set_params(feature_scales="auto").fit(X, y)
    assert model.feature_scales_[:2].min() > 2 * model.feature_scales_[2:].max()
    assert 1 - model.score(NEW, truth(NEW)) < 0.7 * (1 - plain.score(NEW, truth(NEW)))


def test_a_scaled_kernel_is_an_ordinary_one():
    scales = np.array([2, 1, 0.5, 3])
    kernel = ScaledKernel(NeuralTangentKernel(2, 0.5), scales)
    want, gradient = kernel.kernel(X * scales, eval_gradient=True)
    assert_allclose(kernel(sparse.csr_array(X)), want, atol=1e-12)
    assert_allclose(kernel.diag(X), want.diagonal())
    assert_allclose(kernel(X, eval_gradient=True)[1], gradient)
    assert kernel.clone_with_theta([0.0]).kernel.bias == 1
    assert clone(kernel).set_params(kernel__depth=5).kernel.depth == 5
    with pytest.raises(ValueError, match="one entry for each of 3 features"):
        kernel(X[:, :3])


def test_estimated_traces_end_within_a_nat_of_the_optimum(rng):
    rows = rng.normal(size=(1100, 4))
    targets = truth(rows) + 0.5 * rng.normal(size=1100)
    kernel = NeuralTangentKernel(1, 0.5, input_bias=2)
    model = NTKRegressor(kernel=kernel).fit(rows, targets)
    values, vectors = np.linalg.eigh(kernel(rows))
    rotated = vectors.T @ (targets - targets.mean()) / targets.std()

    def loss(logs):
        variances = np.exp(logs[0]) * values + np.exp(logs[1])
        return (
            -multivariate_normal.logpdf(rotated / variances**0.5).sum()
            + np.log(variances).sum() / 2
        )

    best = -minimize(loss, [0, 0], method="Nelder-Mead").fun
    assert best - 0.5 < model.log_marginal_likelihood_value_ < best + 1e-3
