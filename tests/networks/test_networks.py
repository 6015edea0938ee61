"""Network kernels against neural-tangents, quadrature, mpmath and finite differences."""

import copy
import json
import pickle

import numpy as np
import oracle
import pytest
from fastntk import Network, NeuralTangentKernel, NTKClassifier, NTKRegressor, kernel_operator
from fastntk.networks import Activation, Input, Layer, Sum
from network_cases import NAMES, NETWORKS
from numpy.testing import assert_allclose, assert_array_equal
from paths import STORED
from scipy import integrate, sparse, special
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

PEER = json.loads((STORED / "neural_tangents.json").read_text(encoding="utf-8"))
X = np.random.default_rng(0).normal(size=(150, 4))
X[1:4] = X[0], -X[0], 0 * X[0]
X.flags.writeable = False
each_network = pytest.mark.parametrize("net", NETWORKS, ids=range(len(NETWORKS)))


def test_the_numbers_of_neural_tangents(backend):
    assert len(PEER["cases"]) == 36
    for shape, activation, bias_std, nngp, ntk in PEER["cases"]:
        scales = {"activation": activation, "weight_std": 1.5, "bias_std": bias_std}
        if shape == "local":
            net = Network.local((3, 4), 2, depth=2, channels=2, **scales)
        else:
            net = getattr(Network, shape)(3 if shape == "dense" else 2, **scales)
        assert_allclose(net.nngp()(PEER["X"]), nngp, rtol=1e-7, atol=1e-9, err_msg=activation)
        assert_allclose(net.ntk()(PEER["X"]), ntk, rtol=1e-7, atol=1e-9, err_msg=activation)


@pytest.mark.parametrize("function", [*NAMES, special.expit])
def test_duals_match_quadrature(function):
    """In polar coordinates each kink lies at one angle, which is a breakpoint of the quadrature."""
    phi, (p, q, c) = Activation(function, scale=1.5), (1.3, 0.6, -0.5)
    shift = np.arccos(c / np.sqrt(p * q))
    radii, weights = special.roots_legendre(120)
    radii, weights = 5 * (radii + 1), 5 * weights
    kinks = [np.pi / 2, 3 * np.pi / 2, shift + np.pi / 2, (shift + 3 * np.pi / 2) % (2 * np.pi)]
    for f, got in zip((phi, phi.derivative), phi.dual(p, q, c), strict=True):

        def ring(angle, f=f):
            values = f(p**0.5 * radii * np.cos(angle)) * f(q**0.5 * radii * np.cos(angle - shift))
            return weights @ (values * radii * np.exp(-(radii**2) / 2)) / (2 * np.pi)

        assert got == pytest.approx(integrate.quad(ring, 0, 2 * np.pi, points=kinks)[0], abs=1e-9)
    assert phi.normalized().dual([1, 0], 1, [1, 0])[0][0] == pytest.approx(1)


@pytest.mark.parametrize("name", ["erf", "sin", "gelu"])
@pytest.mark.parametrize("scale", [1e-9, 1, 2])
def test_the_series_matches_the_closed_forms(name, scale):
    closed, series = (Network.dense(2, a, 1.0).ntk() for a in (name, Activation(name).__call__))
    for got, want in zip(
        series(scale * X[:20], None, True), closed(scale * X[:20], None, True), strict=True
    ):
        assert_allclose(got, want, atol=1e-8 * want.max())


def test_a_slow_series_warns():
    with pytest.warns(UserWarning, match="relative error of about"):
        Network.dense(1, lambda u: np.maximum(u, 0)).ntk()(X[:5])
    with pytest.warns(UserWarning, match="relative error of about"):
        Activation(np.sin).dual(1e5, 1e5, 1e5)


def mpmath_ntk(x, z, layers, bias_std):
    mp = oracle.mp
    x, z = (mp.matrix(row.tolist()) for row in (x, z))
    p, q, c = (mp.fdot(a, b) / len(x) + mp.mpf(bias_std) ** 2 for a, b in ((x, x), (z, z), (x, z)))

    def dual(name, p, q, c):
        if name == "erf":
            size = (1 + 2 * p) * (1 + 2 * q)
            return 2 / mp.pi * mp.asin(2 * c / mp.sqrt(size)), 4 / mp.pi / mp.sqrt(size - 4 * c * c)
        if name == "sin":
            return mp.exp(-(p + q) / 2) * mp.sinh(c), mp.exp(-(p + q) / 2) * mp.cosh(c)
        angle = mp.acos(max(min(c / mp.sqrt(p * q), 1), -1)) if p * q else 0
        return (mp.sqrt(p * q) * mp.sin(angle) + (mp.pi - angle) * c) / (2 * mp.pi), (
            1 - angle / mp.pi
        ) / 2

    ntk = c
    for name in layers:
        slope = dual(name, p, q, c)[1]
        p, q, c = (
            dual(name, *v)[0] + mp.mpf(bias_std) ** 2 for v in ((p, p, p), (q, q, q), (p, q, c))
        )
        ntk = c + slope * ntk
    return float(ntk)


@pytest.mark.parametrize("bias_std", [0.0, 0.3])
@pytest.mark.parametrize(
    ("layers", "scale", "tolerance"),
    [
        *((["relu"] * 4, scale, 1e-12) for scale in (1e-100, 1, 1e100)),
        *(([name] * 3, scale, 1e-11) for name in ("erf", "sin") for scale in (1e-100, 1, 300)),
        (["erf", "relu", "sin", "relu"], 1, 1e-6),
    ],
)
def test_awkward_rows_match_mpmath(layers, scale, tolerance, bias_std):
    rows = scale * oracle.awkward_rows()
    nodes = {k + 1: Layer([k], name) for k, name in enumerate(layers)}
    got = Network({0: Input(), **nodes}, 1.0, bias_std).ntk()(rows)
    want = np.array([[mpmath_ntk(x, z, layers, bias_std) for z in rows] for x in rows])
    size = np.outer(*[np.sqrt(np.diag(want))] * 2)
    assert np.all(abs(got - want) <= tolerance * size)
    plain = np.ix_([0, 1, 3, 4, 6], [0, 1, 3, 4, 6])  # equal, opposite, zero and random
    assert np.all(abs(got - want)[plain] <= 1e-11 * size[plain])


@each_network
@pytest.mark.parametrize("kind", ["ntk", "nngp"])
def test_gradients_match_finite_differences(net, kind):
    kernel, rows = getattr(net, kind)(), X[:12]
    gram, gradient = kernel(rows, eval_gradient=True)
    assert gradient.shape == (12, 12, 1 + (net.bias_std > 0))
    assert_allclose(gram, kernel(rows), atol=1e-13)
    for i, step in enumerate(1e-5 * np.eye(len(kernel.theta))):
        up, down = (kernel.clone_with_theta(kernel.theta + s)(rows) for s in (step, -step))
        assert_allclose(gradient[..., i], (up - down) / 2e-5, rtol=1e-6, atol=1e-7)


@each_network
def test_every_way_to_the_matrix_agrees(backend, net):
    kernel = net.ntk()
    gram = kernel(X)
    assert_array_equal(gram, gram.T)
    assert_allclose(kernel.diag(X), np.diag(gram), atol=1e-12)
    assert_allclose(kernel(X[:9].tolist(), sparse.coo_array(X)), gram[:9], atol=1e-9)
    assert_allclose(kernel_operator(2 * kernel, X) @ X, 2 * gram @ X, atol=1e-9)
    assert kernel(X[:0], X).shape == (0, 150)
    for twin in (clone(kernel), pickle.loads(pickle.dumps(kernel))):
        assert twin == kernel


def test_chains_without_bias_equal_the_plain_kernel():
    chain = Network.dense(40, "relu", np.sqrt(2))
    want = NeuralTangentKernel(40, 0, "fixed", normalize=False)(X) / 2
    assert_allclose(chain.ntk()(X), want, atol=1e-11)
    assert_allclose(Network.dense(40, "relu", np.sqrt(2), 1e-30).ntk()(X), want, atol=1e-10)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_tunes_the_scales(rng):
    y = Network.dense(1, "erf", 2.0, 0.5).nngp()(X)
    y = np.linalg.cholesky(y + 1e-4 * np.eye(len(X))) @ rng.normal(size=len(X))
    model = GaussianProcessRegressor(
        Network.dense(1, "erf", 1.0, 0.1).nngp() + WhiteKernel(1e-3)
    ).fit(X, y)
    assert model.kernel_.k1.weight_std == pytest.approx(2, rel=0.2)


@pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])
@pytest.mark.parametrize("kernel", [NETWORKS[-1].ntk(), RBF(2.0)], ids=["skeleton", "rbf"])
def test_estimators_take_a_kernel(rng, kernel, solver):
    rows, y = X[4:120], np.sin(X[4:120, 0]) + 0.2 * rng.normal(size=116)
    model = NTKRegressor(kernel=kernel, solver=solver, n_neighbors=127, tol=1e-9).fit(rows, y)
    model = pickle.loads(pickle.dumps(model))
    peer = GaussianProcessRegressor(model.kernel_, optimizer=None, normalize_y=True).fit(rows, y)
    assert (model.kernel_.k1.k2, model.depth_) == (kernel, None)
    assert_allclose(model.predict(X[120:], True), peer.predict(X[120:], True), atol=1e-6)
    assert NTKClassifier(kernel=kernel, solver=solver).fit(rows, y > 0).score(X, X[:, 0] > 0) > 0.8


@pytest.mark.parametrize("extra", [{"depth": 2}, {"bias": 0.1}, {"input_bias": 0}])
def test_estimators_refuse_settings_beside_a_kernel(extra):
    with pytest.raises(ValueError, match=f"{next(iter(extra))} cannot be given beside kernel"):
        NTKRegressor(kernel=RBF(), **extra).fit(X, X[:, 0])


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (
            lambda: Network({"x": Input(), "a": Layer(["x", "b"]), "b": Layer(["a"])}),
            "cycle: 'a' ← 'b' ← 'a'",
        ),
        (lambda: Network({"a": Layer(["ghost"])}), "'a' has the unknown parent 'ghost'"),
        (lambda: Network({"x": Input([1, 4])}), "'x' reads column 4"),
        (lambda: Network({"x": Input([-1])}), "column of input 'x'"),
        (lambda: Network({"x": Input(), "y": Input()}), "one last node"),
        (
            lambda: Network({"x": Input(), "s": Sum(["x"], "relu")}),
            "'s' needs independent Gaussian",
        ),
        (lambda: Network({"x": Input(), "a": Layer(["x"]), "s": Sum(["a", "a"])}), "independent"),
        (lambda: Network.dense(2, "swish"), "Unknown activation"),
        (lambda: Network.dense(2, np.sum), "same shape"),
        (lambda: Network.dense(2, weight_std=0), "weight_std"),
        (lambda: Network.dense(300, "relu", 9, 1), "overflows"),
        (lambda: Network.dense(300, "relu", 9), "overflows"),
        (lambda: Network.dense(900, "sin", 9, 1), "overflows"),
        (lambda: Network.local(3, 2), "takes 3"),
        (lambda: Network.local(4, 3, depth=2), "Layer 2 sees only"),
    ],
)
def test_bad_networks_are_refused_by_name(build, cause):
    with pytest.raises(ValueError, match=cause):
        build().ntk()(X)


@pytest.mark.parametrize("name", ["sin", "gelu", "erf", "tanh"])
def test_equal_rows_stay_equal_in_chaotic_networks(name):
    layers = {k + 1: Layer([k], name) for k in range(40)}
    kernel = Network({0: Input(), **layers}, {"tanh": 1.7, "gelu": 2.0}.get(name, 4.0), 0.3).nngp()
    gram = kernel(X[:8] / 2)
    variance = np.mean((X[0] / 2) ** 2)
    for _ in range(40):
        variance = kernel.weight_std**2 * variance + 0.09
        variance = Activation(name).dual(variance, variance, variance)[0]
    assert gram[0, 1] == pytest.approx(kernel.weight_std**2 * variance + 0.09, rel=1e-9)


def test_a_sum_that_counts_a_layer_twice_is_refused_when_it_is_described():
    nodes = {"x": Input(), "a": Layer(["x"]), "b": Layer(["x"]), "both": Sum(["a", "b"])}
    with pytest.raises(ValueError, match="independent Gaussian parents, and 'a' is not one"):
        Network({**nodes, "again": Sum(["both", "a"])})


def test_a_copy_keeps_a_subclasses_own_attributes():
    network = Network.dense(1)
    network._note = 3
    network.ntk()(X[:2])
    assert copy.deepcopy(network)._note == 3


@pytest.mark.parametrize(
    ("network", "label"),
    [
        (Network.dense(1), "1 relu layer"),
        (Network.dense(3), "3 relu layers"),
        (Network.residual(2), "3 relu layers with sums"),
        (Network.dense(2, "relu", [3, 2, 1]), "2 relu layers, some with their own scales"),
    ],
)
def test_the_repr_tells_networks_apart(network, label):
    assert repr(network) == f"Network({label}, weight_std=1, bias_std=0)"


def test_a_jump_has_no_ntk():
    with pytest.raises(ValueError, match="no NTK"):
        Network.dense(1, np.sign).ntk()(X[4:13])


@pytest.mark.parametrize("activation", ["relu", "abs", "erf", "sin", "gelu"])
@pytest.mark.parametrize("kind", ["ntk", "nngp"])
def test_the_plain_recursion_agrees_with_the_careful_one(rng, activation, kind):
    """Sparse rows take the careful one alone. Some rows here are nearly parallel, tiny or huge."""
    X = rng.normal(size=(150, 3))
    X[100:120] = X[:20] * np.logspace(-9, 3, 20)[:, None]
    X[120:140] = X[:20] + np.logspace(-12, -1, 20)[:, None]
    X[140] = 0
    kernel = getattr(Network.dense(4, activation, 1.3, 0.2), kind)()
    gram, want = kernel(X), kernel(sparse.csr_array(X))
    sizes = np.sqrt(want.diagonal())
    assert abs((gram - want) / np.outer(sizes, sizes)).max() < 1e-12
    assert_array_equal(gram[7:9, 3:], kernel(X[7:9], X[3:]))
