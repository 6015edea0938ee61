"""Feature scales and input gradients, against finite differences."""

import pickle

import numpy as np
import oracle
import pytest
from fastntk import Network, NeuralTangentKernel, NTKClassifier, NTKRegressor
from fastntk.selection import kernel_flows_rho, learn_feature_scales
from hard_data import HARD
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

X, X_new = np.split(np.random.default_rng(0).normal(size=(210, 4)), [150])
y = np.sin(2 * X[:, 0]) + X[:, 1] ** 2 + 0.1 * np.random.default_rng(1).normal(size=150)
SCALES = np.array([0.5, 2.0, 1.3])
each_solver = pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])


def differences(function, point, step=1e-6):
    steps = step * np.eye(np.shape(point)[-1])
    return np.stack(
        [(np.array(function(point + s)) - function(point - s)) / (2 * step) for s in steps], -1
    )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"normalize": False, "input_bias": 0.7},
        {"bias": np.inf, "bias_bounds": "fixed"},
        {"depth": 0},
    ],
)
def test_the_kernels_scales(backend, form, parameters):
    rows, parameters = oracle.awkward_rows(), {"bias": 0.6, **parameters}
    kernel = NeuralTangentKernel(**parameters, feature_scales=SCALES)
    gram, gradient = kernel(form(rows), eval_gradient=True)
    assert_allclose(gram, NeuralTangentKernel(**parameters)(rows * SCALES), atol=1e-12)
    assert_allclose(gram, kernel(form(rows)), atol=1e-12)
    assert_allclose(
        gradient,
        differences(lambda t: kernel.clone_with_theta(t)(rows), kernel.theta, 1e-5),
        atol=1e-7,
    )


def test_theta_grows_only_with_free_scales():
    assert NeuralTangentKernel().theta.shape == (1,)
    assert (
        NeuralTangentKernel(feature_scales=SCALES, feature_scales_bounds="fixed")(
            X[:, :3], None, True
        )[1].shape[2]
        == 1
    )
    single = NeuralTangentKernel(feature_scales=[2.0]).clone_with_theta([0, 0])
    assert_allclose(single(X[:, :1]), NeuralTangentKernel(bias=1)(X[:, :1]))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_tunes_them():
    kernel = NeuralTangentKernel(1, input_bias=1, feature_scales=np.ones(4)) + WhiteKernel()
    found = GaussianProcessRegressor(kernel).fit(X, y).kernel_.k1.feature_scales
    assert found[:2].min() > 5 * found[2:].max()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ([1, 2], "one entry for each"),
        ([1, 0, 1, 1], "positive"),
        ([1, np.nan, 1, 1], "finite"),
        ("all", "feature_scales"),
    ],
)
def test_bad_scales(bad, cause):
    for use in (
        lambda: NeuralTangentKernel(feature_scales=bad)(X),
        lambda: NTKRegressor(feature_scales=bad).fit(X, y),
    ):
        with pytest.raises((ValueError, TypeError), match=cause):
            use()


@each_solver
def test_idle_features_get_small_scales(solver):
    truth = np.sin(2 * X_new[:, 0]) + X_new[:, 1] ** 2
    plain, model = (NTKRegressor(solver=solver, feature_scales=s).fit(X, y) for s in (None, "auto"))
    model = pickle.loads(pickle.dumps(model))
    assert plain.feature_scales_ is None
    assert model.feature_scales_[:2].min() > 3 * model.feature_scales_[2:].max()
    assert np.prod(model.feature_scales_) == pytest.approx(1)
    assert 1 - model.score(X_new, truth) < 0.6 * (1 - plain.score(X_new, truth))
    assert (
        NTKClassifier(solver=solver, feature_scales="auto")
        .fit(X, X[:, 2] > 0)
        .feature_scales_.argmax()
        == 2
    )


def test_given_scales_equal_scaled_features():
    given = NTKRegressor(feature_scales=SCALES.tolist()).fit(sparse.csr_array(X[:, :3]), y)
    want = NTKRegressor().fit(X[:, :3] * SCALES, y).predict(X_new[:, :3] * SCALES)
    assert_allclose(given.predict(X_new[:, :3]), want, rtol=1e-6)


@pytest.mark.parametrize("case", HARD)
def test_hard_data(case, rng):
    rows, target = HARD[case]
    model = NTKRegressor(feature_scales="auto").fit(rows, target)
    assert np.isfinite(model.predict(rows, True)).all()
    assert np.isfinite(model.predict_gradient(rows, True)).all()

    # Unit scales are among the candidates. Within 1 of the log evidence, two fits are equally good.
    unscaled = NTKRegressor().fit(rows, target)
    assert model.log_marginal_likelihood_value_ > unscaled.log_marginal_likelihood_value_ - 1
    if case == "no noise":  # the target's slopes are 0, 1, 2, 3 and 4
        assert np.all(np.diff(model.feature_scales_) > 0)

    new = rows + 0.1 * rng.normal(size=rows.shape)  # off the cusps at the training rows
    peer = GaussianProcessRegressor(model.kernel_, alpha=0, optimizer=None, normalize_y=True)
    peer.fit(rows, target)
    mean, deviation = model.predict(new, True)
    peer_mean, peer_deviation = peer.predict(new, True)
    assert_allclose(mean, peer_mean, atol=1e-6)
    if case != "constant target":  # scikit-learn takes its rounding error for the target's scale
        assert_allclose(deviation, peer_deviation, atol=1e-6)

    # Central differences with this step are accurate to about 1e-5.
    slopes = differences(lambda points: peer.predict(points, True), new, 1e-4)
    assert_allclose(model.predict_gradient(new, True), np.moveaxis(slopes, -1, 2), atol=1e-4)


@pytest.mark.parametrize("objective", ["evidence", "loo", "semi_supervised"])
@pytest.mark.parametrize("kernel", [None, RBF(2.0)], ids=["ntk", "rbf"])
def test_every_objective_finds_the_idle_features(objective, kernel):
    unlabelled = X_new if objective == "semi_supervised" else None
    found = learn_feature_scales(X, y, objective, kernel=kernel, X_unlabeled=unlabelled)
    assert found[:2].min() > 1.5 * found[2:].max()


@each_solver
@pytest.mark.parametrize(
    "parameters",
    [
        {"depth": 3},
        {"feature_scales": [1, 2, 0.3, 1], "bias": 0.5},
        {"kernel": Network.dense(2, "erf", 1, 0.5).ntk()},
    ],
    ids=range(3),
)
def test_input_gradients(solver, parameters):
    model = NTKRegressor(solver=solver, noise=0.05, **parameters).fit(X, np.c_[y, 9 * X[:, 3]])
    rows = np.r_[X_new[:20], X[:2]]  # the last two lie on cusps
    want = differences(lambda r: model.predict(r, True), rows, 1e-5).swapaxes(2, 3)
    assert_allclose(model.predict_gradient(rows, True), want, atol=2e-4)


@pytest.mark.parametrize(
    "kernel", [NeuralTangentKernel(1, input_bias=2), RBF(2.0)], ids=["ntk", "rbf"]
)
def test_kernel_flows_lowers_rho(kernel):
    """ρ measures roughness, so it picks out the wave, and not the smooth parabola."""
    found = [
        learn_feature_scales(X, y, "kernel_flows", kernel=kernel, random_state=k) for k in range(5)
    ]
    assert np.median(found, axis=0).argmax() == 0
    before, *after = (
        kernel_flows_rho(kernel, X * scales, y - y.mean(), 0.05) for scales in [1, *found]
    )
    assert np.mean(after) < 0.9 * before


def test_gradients_are_finite_without_noise():
    model = NTKRegressor(noise=0).fit(sparse.csr_array(X), y)
    slopes, deviation_slopes = model.predict_gradient(X, return_std=True)
    assert_allclose(slopes[:3], differences(model.predict, X[:3]), atol=1e-4)
    assert not deviation_slopes.any()


def test_numerical_gradients_follow_each_features_units():
    units, shift = np.array([1e5, 1, 1, 1e-3]), np.array([1.7e9, 0, 2000, 0])
    want = NTKRegressor(kernel=RBF()).fit(X, y).predict_gradient(X_new, True)
    got = (
        NTKRegressor(kernel=RBF(units))
        .fit(X * units + shift, y)
        .predict_gradient(X_new * units + shift, True)
    )
    assert_allclose(got * units, want, atol=1e-4)
