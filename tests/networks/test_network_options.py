"""Scales per layer, a sweep of the depths, and activations given by their duals."""

import pickle

import numpy as np
import pytest
from fastntk import Network, NTKRegressor, kernel_operator
from fastntk.finite import FiniteNetwork, convergence
from fastntk.networks import Activation, Conv, Flatten, Input, Layer, Sum
from numpy.testing import assert_allclose

X = np.random.default_rng(0).normal(size=(140, 3))


def relu_dual(p, q, c):
    angle = np.arccos(np.clip(c / np.sqrt(p * q), -1, 1))
    gain = (np.pi - angle) / (2 * np.pi)
    return np.sqrt(p * q) * np.sin(angle) / (2 * np.pi) + c * gain, gain


def square_dual(p, q, c):
    return p * q + 2 * c**2, 4 * c


def test_scales_per_layer_follow_the_recursion():
    weights, biases = [1.5, 0.7, 1.1], [0.0, 0.4, 0.2]
    nngp = ntk = weights[0] ** 2 * X @ X.T / 3
    for weight, bias in zip(weights[1:], biases[1:], strict=True):
        products, gains = relu_dual(nngp.diagonal()[:, None], nngp.diagonal(), nngp)
        nngp = weight**2 * products + bias**2
        ntk = nngp + weight**2 * gains * ntk
    net = Network.dense(2, "relu", weights, biases)
    assert_allclose(net.ntk()(X), ntk, atol=1e-6)
    assert_allclose(pickle.loads(pickle.dumps(net)).nngp()(X), nngp, atol=1e-6)
    assert convergence(net, X[:5], (16, 1024), n_draws=10).errors[-1] < 0.15
    with pytest.raises(ValueError, match="one number, or 3"):
        Network.dense(2, weight_std=[1, 2])
    with pytest.raises(ValueError, match="weight_std must be positive"):
        Network.dense(1, weight_std=[0, 2])


def skeleton(activation):
    nodes = {
        "a": Input([0, 1]),
        "b": Input([2]),
        "hidden": Layer(["a"], activation, weight_std=0.6),
        "main": Layer(["hidden", "b"], bias_std=0.5),
        "skip": Layer(["a"]),
        "last": Sum(["main", "skip"], "erf"),
    }
    return Network(nodes, 1.2, 0.1)


@pytest.mark.parametrize(
    "activation", ["relu", Activation.from_dual(square_dual)], ids=["own", "dual"]
)
def test_only_the_shared_scales_have_derivatives(activation):
    kernel = skeleton(activation).ntk()
    _, derivatives = kernel(X[:6], eval_gradient=True)
    for k, step in enumerate(1e-5 * np.eye(2)):
        up, down = (kernel.clone_with_theta(kernel.theta + s)(X[:6]) for s in (step, -step))
        assert_allclose(derivatives[..., k], (up - down) / 2e-5, atol=1e-6)


@pytest.mark.parametrize("kind", ["ntk", "nngp"])
@pytest.mark.parametrize(("activation", "bias_std"), [("relu", 0), ("erf", 0.3), ("tanh", 0.1)])
def test_a_sweep_gives_every_depth(kind, activation, bias_std):
    for builder, depths in ((Network.dense, range(1, 5)), (Network.residual, range(3))):
        kernels = [getattr(builder(depth, activation, 1.3, bias_std), kind)() for depth in depths]
        for others in (None, X[:5] + 1):
            want = [kernel(X, others) for kernel in kernels]
            assert_allclose(kernels[-1].at_every_depth(X, others), want, atol=1e-9)


@pytest.mark.parametrize(
    "net", [Network.dense(0), Network.dense(257), Network.convolutional((3, 1), 2)]
)
def test_networks_without_a_sweep(net):
    with pytest.raises(ValueError, match="sweep"):
        net.ntk().at_every_depth(X)


def test_a_given_dual_gives_the_kernels_of_its_activation():
    given, own = (skeleton(a).ntk() for a in (Activation.from_dual(relu_dual), "relu"))
    assert_allclose(given(X), own(X), atol=1e-7)
    assert_allclose(given(X[:3], X), own(X[:3], X), atol=1e-7)
    assert_allclose(given.diag(X), own.diag(X))
    assert_allclose(kernel_operator(given, X) @ X, own(X) @ X, atol=1e-6)
    ours, theirs = (
        NTKRegressor(kernel=k, noise=0.1).fit(X[:60], X[:60, 0] ** 2) for k in (given, own)
    )
    assert_allclose(ours.predict_gradient(X[-3:]), theirs.predict_gradient(X[-3:]), atol=1e-4)


def test_a_given_dual_is_the_limit_of_its_function():
    square = Activation.from_dual(square_dual, np.square).normalized()
    net = pickle.loads(pickle.dumps(Network.dense(1, square, 1.0, 0.3)))
    assert net.nngp().diag([[0.91**0.5]]) == pytest.approx(1.09)
    assert convergence(net, X[:5], (64, 4096), n_draws=10).errors[-1] < 0.1
    with pytest.raises(ValueError, match="only by its dual"):
        FiniteNetwork(Network.dense(1, Activation.from_dual(square_dual)), 3, 4)(X)
    dual_alone = Activation.from_dual(square_dual)
    with pytest.raises(ValueError, match="function"):
        Network.serial((3, 1), [Conv(activation=dual_alone), Flatten()])


def test_a_bad_dual_is_reported():
    def off_diagonal_nan(p, q, c):
        return np.where(c < 0, np.nan, c), c

    for dual, error, message in [
        (off_diagonal_nan, ValueError, "dual is not finite at p = "),
        (lambda p, q, c: c, ValueError, "pair of arrays"),
        (lambda p, q, c: 1 / 0, ZeroDivisionError, "division"),
    ]:
        with pytest.raises(error, match=message):
            Network.dense(1, Activation.from_dual(dual)).ntk()(X)
