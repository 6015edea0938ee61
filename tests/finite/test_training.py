"""Networks with several outputs, their training and linearisation, and GradientDescent beside them."""

import copy

import numpy as np
import pytest
from fastntk import Network, NeuralTangentKernel
from fastntk.dynamics import GradientDescent
from fastntk.finite import FiniteNetwork
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process import GaussianProcessRegressor

X, NEW = np.split(np.random.default_rng(0).normal(size=(10, 4)), [7])
Y = np.c_[np.sin(X[:, 0]), X[:, 1] * X[:, 2], X[:, 3]]
DESCRIPTIONS = [
    Network.dense(2, "erf", [1.5, 0.9, 1.2], [0.3, 0, 0.1]),
    Network.residual(1, "tanh", 1.0, 0.2),
    Network.convolutional((2, 2, 1), 1, window=2, activation="gelu", bias_std=0.2),
    NeuralTangentKernel(1, 0.5, input_bias=1.0),
]
each = pytest.mark.parametrize("description", DESCRIPTIONS, ids=repr)


def jacobian(net, rows):
    """Return (rows, outputs, parameters), by central differences."""
    columns = []
    for array in net.parameters:
        for index in np.ndindex(array.shape):
            value, outputs = array[index], []
            for step in (1e-6, -1e-6, 0):
                array[index] = value + step
                outputs.append(net(rows))
            columns.append((outputs[0] - outputs[1]) / 2e-6)
    return np.stack(columns, axis=-1)


def flat(arrays):
    return np.concatenate([array.ravel() for array in arrays])


@each
def test_several_outputs_match_a_numerical_jacobian(description, rng):
    net = FiniteNetwork(description, 4, 5, n_outputs=3)
    J = jacobian(net, X)
    full = np.einsum("iap,jbp->iajb", J[:2], J)
    assert_allclose(net.ntk(X[:2], X, full=True), full, atol=1e-7)
    assert_allclose(net.ntk(X)[:2], np.einsum("iaja->ij", full), atol=1e-7)
    assert_allclose(flat(net.gradient(X, Y)), np.tensordot(Y, J), atol=1e-7)
    linear = net.linearized()
    for array in linear.parameters:
        array += rng.normal(size=array.shape)
    assert_allclose(
        linear(X), net(X) + J @ (flat(linear.parameters) - flat(net.parameters)), atol=1e-6
    )


@each
@pytest.mark.parametrize("y", [Y, Y[:, 0]], ids=["three", "one"])
def test_a_linearisation_trains_exactly_as_its_kernel_says(description, y):
    net, steps = FiniteNetwork(description, 4, 6, n_outputs=y[0].size), [30, 0, 3]
    rate = GradientDescent(net, X, y).max_learning_rate / 3
    solved = GradientDescent(net, X, y, rate, discrete=True)
    path = net.linearized().train(X, y, steps, rate, X_test=NEW)
    net.parameters[0] += 1  # both keep their own copies
    assert_allclose(path.outputs, solved.predict(NEW, steps), atol=1e-9)
    assert_allclose(path.losses, solved.loss(steps))
    with pytest.raises(ValueError, match="pass a Network"):
        solved.predict(NEW, return_std=True)


def test_a_wider_network_keeps_nearer_to_its_linearisation():
    gaps = []
    for width in (16, 512):
        net = FiniteNetwork(DESCRIPTIONS[0], 4, width, n_outputs=3)
        linear, real = (f.train(X, Y, 60, 0.5, X_test=NEW) for f in (net.linearized(), net))
        assert_array_equal(real.outputs[0], net(NEW))
        gaps.append(abs(linear.outputs - real.outputs).max())
    assert gaps[1] < gaps[0] / 4


def test_diverging_steps_leave_the_network_as_it_was():
    net = FiniteNetwork(Network.dense(2), 4, 20)
    before = copy.deepcopy(net.parameters)
    for trained in (net, net.linearized()):
        for rate in (1e3, 1e300):
            with pytest.raises(ValueError, match=r"diverge at learning_rate=1.*max_learning_rate"):
                trained.train(X, Y[:, 0], 200, rate)
        assert_array_equal(flat(trained.parameters), flat(before))
    with pytest.raises(ValueError, match=r"outputs' shape \(7,\)"):
        net.train(X, Y, 5)


def test_a_ridge_is_weight_decay_towards_the_start():
    net, y, ridge, rate = FiniteNetwork(DESCRIPTIONS[0], 4, 6), Y[:, 0], 0.7, 0.2
    solved, linear = GradientDescent(net, X, y, rate, discrete=True, ridge=ridge), net.linearized()
    for _ in range(25):
        slopes = linear.gradient(X, linear(X) - y)
        for now, then, slope in zip(linear.parameters, net.parameters, slopes, strict=True):
            now -= rate * (slope + ridge * (now - then)) / len(y)
    assert_allclose(solved.predict(NEW, 25), linear(NEW))
    assert solved.loss(25) == pytest.approx(np.mean((linear(X) - y) ** 2) / 2)


def test_a_precomputed_matrix_with_a_ridge_ends_at_the_process_mean():
    kernel = DESCRIPTIONS[3]
    solved = GradientDescent("precomputed", kernel(X), Y, ridge=0.3)
    process = GaussianProcessRegressor(kernel, alpha=0.3, optimizer=None).fit(X, Y)
    assert_allclose(solved.predict(kernel(NEW, X)), process.predict(NEW))
    assert_allclose(
        solved.predict(kernel(NEW, X), 2.5),
        GradientDescent(kernel, X, Y, ridge=0.3).predict(NEW, 2.5),
    )
    for matrix, message in [
        (X, "a column for each"),
        (np.triu(kernel(X)), "symmetric"),
        (-kernel(X), "negative"),
    ]:
        with pytest.raises(ValueError, match=message):
            GradientDescent("precomputed", matrix, Y)


def test_a_precomputed_matrix_in_float32(rng):
    A, B, y = rng.normal(size=(40, 3)), rng.normal(size=(3, 3)), rng.normal(size=40)
    training = GradientDescent("precomputed", np.float32(A @ A.T), y)
    expected = B @ np.linalg.lstsq(A, y, rcond=None)[0]
    assert_allclose(training.predict(np.float32(B @ A.T)), expected, atol=1e-5)


def test_a_slow_divergence_is_an_error_too():
    net = FiniteNetwork(Network.dense(2), 4, 20)
    limit = GradientDescent(net, X, Y[:, 0]).max_learning_rate
    with pytest.raises(ValueError, match="diverge"):
        net.linearized().train(X, Y[:, 0], 80, 1.05 * limit)
