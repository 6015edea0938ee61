"""The three ways to learn a kernel by moving or magnifying the data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fastntk import Network, NeuralTangentKernel, NTKClassifier, NTKRegressor, plotting
from fastntk._gp.prior import Prior
from fastntk.learning import ConformalKernel, KernelFlow, NeuralFeatureMap, _common, _flow, _neural
from fastntk.selection import kernel_flows_rho
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_digits, load_iris, make_blobs, make_moons
from sklearn.gaussian_process.kernels import RBF
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

NTK = NeuralTangentKernel(2, 0.5, input_bias=1.0)
KERNELS = [NTK, Network.dense(1, "erf", 1.2, 0.3).ntk(), RBF(1.5)]
MOONS = make_moons(200, noise=0.1, random_state=0)
both = pytest.mark.parametrize("Mover", [KernelFlow, NeuralFeatureMap])


@parametrize_with_checks([KernelFlow(max_steps=3), NeuralFeatureMap(max_steps=5)])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or the array API check skips
    check(estimator)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
def test_the_gradient_of_rho_matches_differences_of_its_definition(rng, kernel):
    X, Y = rng.normal(size=(10, 2)), rng.normal(size=(10, 1))
    found = _common.row_loss(_flow._rho(10, 4, seed=3), Prior(1.0, kernel, 0.1), X, Y)
    halves = _flow._rho(10, 4, seed=3)[2]

    def rho(flat):
        K = kernel(flat.reshape(X.shape)) + 0.1 * np.eye(10)
        energies = [Y[h].T @ np.linalg.solve(K[np.ix_(h, h)], Y[h]) for h in [*halves, range(10)]]
        return 1 - np.mean(energies[:-1]) / energies[-1].item()

    assert found.value / 10 == pytest.approx(rho(X))
    assert_allclose(found.by_rows.ravel() / 10, approx_fprime(X.ravel(), rho, 1e-7), atol=1e-5)


@pytest.mark.parametrize("kernel", KERNELS, ids=repr)
@pytest.mark.parametrize("unlabelled", [0, 5])
def test_the_gradient_of_the_map_matches_differences(rng, kernel, unlabelled):
    X, Y, extra = rng.normal(size=(12, 3)), rng.normal(size=(12, 2)), rng.normal(size=(5, 3))
    mapping = _neural._Map(X.mean(axis=0), X.std(axis=0), 1.3)
    training = _neural._Training(mapping, Prior(0.8, kernel, 0.2), X, Y, extra, 0.7, 12, 0.01)
    shapes = [(3, 4), (4,), (4, 3), (), (2,)]
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes])

    def loss(flat):
        weights = _neural._Weights(*map(np.reshape, np.split(flat, ends[:-1]), shapes))
        return training.loss(weights, np.arange(12), np.arange(unlabelled))

    point = 0.5 * rng.normal(size=ends[-1])
    gradient = np.concatenate([np.ravel(part) for part in loss(point)[1]])
    assert_allclose(gradient, approx_fprime(point, lambda flat: loss(flat)[0], 1e-7), atol=1e-5)


def test_the_flow_lowers_rho_of_new_rows():
    flow = KernelFlow().fit(*MOONS)
    new, labels = make_moons(200, noise=0.1, random_state=1)
    before, after = (
        kernel_flows_rho(flow.kernel_, rows, 2.0 * labels - 1, flow.noise_, n_draws=30)
        for rows in (new, flow.transform(new))
    )
    assert after < before * 2 / 3
    assert flow.n_steps_ == flow.validation_rho_.argmin()
    stages = np.array(list(flow.staged_transform(MOONS[0])))
    largest = np.linalg.norm(np.diff(stages, axis=0), axis=2).max(axis=1)
    assert_allclose(np.median(largest), 0.02 * np.sqrt(MOONS[0].var(axis=0).sum()), rtol=0.1)


@pytest.mark.parametrize("features", [1, 2, 4])
def test_the_plot_of_a_flow(features):
    X, y = load_iris(return_X_y=True)
    flow = KernelFlow(max_steps=5).fit(X[:, -features:], y)
    paths, curves = plotting.plot_flow(flow, X[:, -features:], y)
    assert len(paths.lines) == 150
    assert_array_equal(curves.lines[1].get_ydata(), flow.validation_rho_)


def rmse(model, X, y):
    return np.sqrt(np.mean((model.predict(X) - y) ** 2))


def gain(X, y, n):
    mapped = make_pipeline(NeuralFeatureMap(), NTKRegressor()).fit(X[:n], y[:n])
    return 1 - rmse(mapped, X[n:], y[n:]) / rmse(NTKRegressor().fit(X[:n], y[:n]), X[n:], y[n:])


@pytest.mark.filterwarnings("error")
def test_the_map_finds_two_hidden_directions(rng):
    X = rng.normal(size=(1000, 15))
    u, v = (X @ np.linalg.qr(rng.normal(size=(15, 2)))[0]).T
    assert gain(X, np.sin(2 * u) + abs(v) + 0.05 * rng.normal(size=1000), 400) > 0.4


def test_the_map_does_not_overfit_diabetes():
    X, y = load_diabetes(return_X_y=True)
    assert gain(scale(X), y, 330) > -0.03


def test_unlabelled_rows_change_the_map_and_must_have_its_width(rng):
    X = rng.normal(size=(300, 6))
    y = np.sin(X[:100].sum(axis=1) * 0.7)
    plain, semi = (
        NeuralFeatureMap(max_steps=100).fit(X[:100], y, extra) for extra in (None, X[100:])
    )
    assert min(plain.n_steps_, semi.n_steps_) > 0
    assert abs(plain.transform(X) - semi.transform(X)).max() > 0.01
    with pytest.raises(ValueError, match="X_unlabeled has 5 features, but X has 6"):
        semi.fit(X[:100], y, X_unlabeled=X[:, :5])


@both
@pytest.mark.parametrize("kernel", [None, *KERNELS], ids=repr)
def test_any_kernel_seed_and_progress(Mover, kernel, capsys):
    X, y = MOONS[0][:60], np.array(["a", "b"])[MOONS[1][:60]]
    mover = Mover(kernel, max_steps=10, batch_size=30, verbose=True).fit(X, y)
    assert "steps" in capsys.readouterr().err
    assert_allclose(clone(mover).fit_transform(X, y), mover.transform(X))


@both
def test_a_pickle_keeps_what_was_learned(Mover, rng):
    X = rng.normal(size=(150, 4))
    mover = Mover(max_steps=40).fit(X, np.sin(X.sum(axis=1)))
    assert mover.n_steps_ > 0
    assert_array_equal(pickle.loads(pickle.dumps(mover)).transform(X), mover.transform(X))


@both
def test_copies_of_rows_change_nothing(Mover, rng):
    X = rng.normal(size=(100, 3))
    y = np.sin(X.sum(axis=1))
    once, thrice = (Mover(max_steps=20).fit(np.tile(X, (k, 1)), np.tile(y, k)) for k in (1, 3))
    assert_allclose(thrice.transform(X), once.transform(X), atol=1e-6)


def test_a_constant_column_and_whole_floats(rng):
    X = np.c_[rng.normal(size=(200, 5)), np.full(200, 0.1)]
    mover = NeuralFeatureMap(max_steps=50).fit(X, np.round(5 * np.sin(X.sum(axis=1))))
    assert mover.n_steps_ > 0
    assert_allclose(mover.transform(X.astype(np.float32)), mover.transform(X), atol=1e-4)


def test_unscaled_unlabelled_rows_get_a_warning():
    with pytest.warns(UserWarning, match="X_unlabeled lie far"):
        NeuralFeatureMap(max_steps=5).fit(*MOONS, X_unlabeled=50 * MOONS[0] + 1000)


def test_the_conformal_kernel_with_crowded_support_vectors_or_a_rare_class(rng):
    X, new = rng.normal(size=(2, 700, 1))
    kernel = ConformalKernel.from_data(NTK, X, X[:, 0] > 0)
    assert SVC(kernel=kernel).fit(X, X[:, 0] > 0).score(new, new[:, 0] > 0) > 0.97
    X = rng.normal(size=(50_000, 1))
    kernel = ConformalKernel.from_data(NTK, X, np.sort(X[:, 0])[-3] < X[:, 0], width=1)
    assert X.max() in kernel.centres


@both
def test_bad_input_leaves_the_transformer_whole(Mover):
    X, y = MOONS
    mover = Mover(max_steps=5).fit(X, y)
    before = mover.transform(X)
    for rows, labels, message in [
        (X, np.zeros(200), "one class"),
        (X, np.array(["a", 1] * 100, object), "one type"),
        (X[:5], y[:5], "minimum of 8"),
        (np.ones((200, 3)), y, "rows of X are equal"),
    ]:
        with pytest.raises(ValueError, match=message):
            mover.fit(rows, labels)
    name = "step_size" if Mover is KernelFlow else "learning_rate"
    with pytest.raises(ValueError, match=name):
        mover.set_params(**{name: 1e6}).fit(X, y)
    assert_array_equal(mover.transform(X), before)


def test_the_conformal_kernel_is_its_definition():
    X, y = MOONS
    kernel = ConformalKernel.from_data(NTK, X, y, width=0.4)
    first = SVC(kernel="precomputed").fit(NTK(X) / NTK.diag(X).mean(), y)
    factor = np.exp(-cdist(X, X[first.support_], "sqeuclidean") / 0.32) @ abs(first.dual_coef_[0])
    factor /= factor.mean()
    assert_allclose(kernel(X), np.outer(factor, factor) * NTK(X), atol=0.02)  # the SVM's tolerance
    gram, derivatives = kernel(X[:9], eval_gradient=True)
    assert_allclose(kernel.diag(X[:9]), gram.diagonal())
    assert_allclose(kernel(X[:4], X[:9]), gram[:4])
    up, down = (kernel.clone_with_theta(kernel.theta + step)(X[:9]) for step in (1e-5, -1e-5))
    assert_allclose(derivatives[..., 0], (up - down) / 2e-5, atol=1e-6)


def test_a_conformal_kernel_is_an_ordinary_one(capsys):
    X, y = load_iris(return_X_y=True)
    X = scale(X)
    kernel = ConformalKernel.from_data(NTK, X[::2], y[::2], verbose=True)
    assert "folds" in capsys.readouterr().err
    assert pickle.loads(pickle.dumps(kernel)) == clone(kernel)
    for model in (SVC(kernel=kernel), NTKClassifier(kernel=kernel)):
        assert model.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    for labels, message in [(np.zeros(150), "one class"), (X[:, 0], "continuous")]:
        with pytest.raises(ValueError, match=message):
            ConformalKernel.from_data(NTK, X, labels)
    with pytest.raises(ValueError, match="3 features, but the centres have 4"):
        kernel(X[:, :3])


def integer_targets(name):
    """Return rows, integer targets, and the type that says what those are."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 6))
    if name == "rounded":
        return X, np.round(5 * np.sin(X.sum(axis=1) / 2)).astype(int), float
    if name == "counts":
        return X, rng.poisson(np.exp(0.7 * X[:, 0])), float
    if name == "ratings":
        X, y = load_diabetes(return_X_y=True)
        return scale(X), y.astype(int) // 70, float
    if name == "many codes":
        return *make_blobs(300, 6, centers=26, random_state=0), str
    if name == "noise of few values":
        return X, rng.permutation(200) % 4, str
    if name == "noise of many values":
        return X, rng.integers(1000, size=200), float
    X, y = {"iris": load_iris, "digits": load_digits}[name.split()[0]](return_X_y=True)
    codes = rng.permutation(10) ** 2 if name.endswith("shuffled") else np.arange(10)
    return scale(X[:300]), codes[y[:300]], str


@pytest.mark.parametrize(
    "name",
    [
        *("rounded", "counts", "ratings", "noise of many values"),
        *(
            "iris",
            "iris shuffled",
            "digits",
            "digits shuffled",
            "many codes",
            "noise of few values",
        ),
    ],
)
def test_integers_are_read_as_what_they_are(name):
    X, y, meant = integer_targets(name)
    rho = {t: KernelFlow(max_steps=2).fit(X, y.astype(t)).rho_ for t in (int, float, str)}
    assert not np.allclose(rho[float], rho[str])
    assert_allclose(rho[int], rho[meant])


def test_nullable_integers_can_be_classes():
    X, y, _ = integer_targets("iris shuffled")
    forms = pd.Series(y, dtype="Int64"), y.astype(str)
    assert_allclose(*(NeuralFeatureMap(max_steps=20).fit(X, form).transform(X) for form in forms))
    assert_allclose(*(KernelFlow(max_steps=2).fit(X, form).rho_ for form in forms))
