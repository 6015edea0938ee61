"""Convolutional kernels against neural-tangents, wide random networks and finite differences."""

import doctest
import json
import pickle

import dask.array as da
import numpy as np
import pytest
from fastntk import Network, NTKClassifier, NTKRegressor, kernel_operator
from fastntk.dynamics import GradientDescent
from fastntk.finite import FiniteNetwork, convergence
from fastntk.networks import (
    Activation,
    AvgPool,
    Conv,
    Dense,
    Flatten,
    GlobalAvgPool,
    Residual,
    _layers,
    _network,
)
from numpy.testing import assert_allclose, assert_array_equal
from paths import STORED
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import WhiteKernel
from sklearn.svm import SVC

PEER = json.loads((STORED / "neural_tangents_images.json").read_text(encoding="utf-8"))
SHAPE = (8, 12, 2)
RELU = Activation("relu")


def serial(*layers, shape=SHAPE):
    return Network.serial(shape, layers, 1.4, 0.1)


def convolutional(depth=2, **settings):
    return Network.convolutional(SHAPE, depth, weight_std=1.4, bias_std=0.1, **settings)


BLOCK = Residual([RELU, Conv(3), Conv(3, padding="circular", activation=None)])
NETWORKS = {
    **{f"myrtle-{depth}": Network.myrtle(SHAPE, depth) for depth in (5, 7, 10)},
    "flatten": convolutional(readout="flatten"),
    "strides": serial(Conv(4, 3), Conv(2, 2, "valid"), GlobalAvgPool(), Dense()),
    "circular": serial(Conv(2, 1, "circular"), Conv(3, 2, "circular"), AvgPool(2, 1), Flatten()),
    "residual": serial(Conv(3, activation=None), BLOCK, RELU, AvgPool(2), Dense(), Flatten()),
    "own scales": serial(
        Conv(3, weight_std=0.6, bias_std=0.9), GlobalAvgPool(), Dense("relu", 2.0, 0.0)
    ),
    "series": serial(Conv(5), AvgPool(4), Conv(3, 2), GlobalAvgPool(), shape=(96, 2)),
    **{
        name: convolutional(activation=name)
        for name in ("relu", "leaky_relu", "abs", "erf", "sin", "gelu")
    },
}
each_network = pytest.mark.parametrize("name", NETWORKS)
IMAGES = np.random.default_rng(0).integers(256, size=(19, *SHAPE), dtype=np.uint8)
ROWS = IMAGES.reshape(19, -1).astype(float)
MYRTLE = NETWORKS["myrtle-5"].ntk()


@each_network
def test_the_numbers_of_neural_tangents(backend, name):
    rows = np.reshape(PEER["X"], (3, -1))
    for kind, want in PEER["cases"][name].items():
        kernel = getattr(NETWORKS[name], kind)
        assert_allclose(kernel()(rows), want, rtol=0, atol=1e-8 * np.max(want))
        assert_allclose(kernel(dtype=np.float32)(rows), want, rtol=0, atol=3e-5 * np.max(want))


def test_every_way_to_the_matrix_agrees():
    gram = MYRTLE(IMAGES)
    assert_array_equal(gram, gram.T)
    assert_array_equal(MYRTLE.diag(IMAGES), np.diag(gram))
    for form in (ROWS, IMAGES.tolist(), IMAGES.astype(np.float32), sparse.csr_array(ROWS)):
        assert_array_equal(MYRTLE(form), gram)
    assert_allclose(MYRTLE(IMAGES, ROWS[:2]), gram[:, :2], rtol=1e-13)
    assert_allclose(MYRTLE(da.from_array(IMAGES, (10, 4, 12, 1))).compute(), gram, rtol=1e-13)
    assert_allclose(kernel_operator(2 * MYRTLE, IMAGES) @ ROWS[:, :2], 2 * gram @ ROWS[:, :2])
    assert MYRTLE(IMAGES[:0], IMAGES).shape == (0, 19)


@each_network
def test_copies_are_equal(name):
    kernel = NETWORKS[name].ntk(dtype="float32")
    for twin in (clone(kernel), pickle.loads(pickle.dumps(kernel))):
        assert twin == kernel != NETWORKS[name].ntk()
        assert_array_equal(twin(ROWS[:2] / 255), kernel(ROWS[:2] / 255))


@pytest.mark.parametrize(("dtype", "tolerance"), [("float64", 1e-12), ("float32", 2e-5)])
def test_black_and_equal_images(dtype, tolerance):
    """On one pixel, each ReLU layer at weight_std √2 adds the input's variance to the NTK."""
    net = Network.convolutional((1, 1, 3), 21, window=1, weight_std=np.sqrt(2))
    pixels = np.random.default_rng(0).random((40, 3))
    gram = net.ntk(dtype=dtype)(pixels, np.r_[pixels, np.zeros((1, 3))])
    assert_allclose(np.diag(gram), 22 * 2 * np.mean(pixels**2, axis=1), rtol=tolerance)
    assert not gram[:, -1].any()


@pytest.mark.parametrize(
    "name", ["myrtle-5", "strides", "circular", "residual", "own scales", "series", "gelu"]
)
def test_wide_networks_tend_to_the_kernel(name):
    result = convergence(NETWORKS[name], ROWS[:2] / 128 - 1, (4, 48), n_draws=12)
    assert result.errors[1] < min(0.55 * result.errors[0], 0.4)


@pytest.mark.parametrize("name", ["strides", "circular", "residual", "series"])
def test_a_finite_network_matches_its_numerical_jacobian(name):
    net, rows, columns = FiniteNetwork(NETWORKS[name], 192, 2), ROWS[:3] / 128 - 1, []
    for array in net.parameters:
        for index in np.ndindex(array.shape):
            value, outputs = array[index], []
            for step in (1e-7, -1e-7):
                array[index] = value + step
                outputs.append(net(rows))
            array[index] = value
            columns.append((outputs[0] - outputs[1]) / 2e-7)
    jacobian = np.transpose(columns)
    assert_allclose(net.ntk(rows[:2], rows), jacobian[:2] @ jacobian.T, atol=1e-6)
    gradient = np.concatenate([part.ravel() for part in net.gradient(rows, [1, 2, 3])])
    assert_allclose(gradient, [1, 2, 3] @ jacobian, atol=1e-6)
    assert_array_equal(pickle.loads(pickle.dumps(net))(rows), net(rows))


def test_gradient_descent_ends_at_the_interpolant():
    y = np.arange(10.0)
    mean, deviation = GradientDescent(NETWORKS["myrtle-5"], IMAGES[:10], y).predict(
        IMAGES[8:], return_std=True
    )
    assert_allclose(mean, MYRTLE(IMAGES[8:], IMAGES[:10]) @ np.linalg.solve(MYRTLE(IMAGES[:10]), y))
    assert deviation[:2].max() < 1e-3 * deviation[2:].min()


def test_local_networks_take_convolutions_and_keep_their_gradient():
    local = Network.local((8, 12), 3, 2, depth=2, weight_std=1.3, bias_std=0.2, channels=2).ntk()
    same = Network.serial(
        SHAPE, [Conv(3, 2, "valid"), Conv(3, 2, "valid"), Flatten()], 1.3, 0.2
    ).ntk()
    assert_array_equal(local(IMAGES), same(IMAGES))
    for got, want in zip(same(ROWS / 255, None, True), local(ROWS / 255, None, True), strict=True):
        assert_allclose(got, want, rtol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_scikit_learn_tunes_the_shared_scales(rng):
    def kernel(weight_std):
        return Network.convolutional((6, 1), 1, readout="flatten", weight_std=weight_std).nngp()

    X = rng.normal(size=(60, 6))
    y = np.linalg.cholesky(kernel(2.0)(X) + 1e-4 * np.eye(60)) @ rng.normal(size=(60, 5))
    model = GaussianProcessRegressor(kernel(1.0) + WhiteKernel(1e-4, "fixed")).fit(X, y)
    assert model.kernel_.k1.weight_std == pytest.approx(2, rel=0.05)


@pytest.mark.filterwarnings("error")
def test_few_shifted_digits_are_learned_better_than_without_convolutions(rng):
    digits = load_digits()
    padded = np.pad(digits.images[:260], ((0, 0), (2, 2), (2, 2))).astype(np.uint8)
    images = np.array([np.roll(image, rng.integers(-2, 3, 2), (0, 1)) for image in padded])
    train, test = (images[:100], digits.target[:100]), (images[100:], digits.target[100:260])
    kernel = Network.myrtle((12, 12, 1)).ntk(dtype="float32")
    plain = NTKClassifier().fit(train[0].reshape(100, -1), train[1])
    model = pickle.loads(pickle.dumps(NTKClassifier(kernel=kernel).fit(*train)))
    least = plain.score(test[0].reshape(160, -1), test[1]) + 0.3
    assert model.score(*test) > least
    assert SVC(kernel=kernel, C=1e3).fit(*train).score(*test) > least


@pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])
def test_every_solver_takes_images(solver):
    y = ROWS[:, :20].mean(axis=1)
    model = NTKRegressor(kernel=MYRTLE, solver=solver, noise=0.1, tol=1e-10).fit(
        IMAGES[:15], y[:15]
    )
    peer = GaussianProcessRegressor(model.kernel_, optimizer=None, normalize_y=True).fit(
        ROWS[:15], y[:15]
    )
    assert_allclose(model.predict(IMAGES[15:], True), peer.predict(ROWS[15:], True), rtol=1e-6)


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (
            lambda: MYRTLE(np.moveaxis(IMAGES, -1, 1)),
            r"\(19, 2, 8, 12\).*\(n, 8, 12, 2\).*moveaxis",
        ),
        (
            lambda: NTKRegressor(kernel=MYRTLE).fit(IMAGES[:, :4], ROWS[:, 0]),
            r"shape \(19, 4, 12, 2\)",
        ),
        (lambda: MYRTLE(IMAGES[0]), r"X\[None\]"),
        (lambda: MYRTLE([IMAGES[0], IMAGES[0, :4]]), "unequal shapes"),
        (lambda: MYRTLE(ROWS * np.nan), "contains NaN"),
        (lambda: Network.myrtle((30, 30, 3)), "Layer 5 pools windows of 2 × 2.* 15 × 15 places"),
        (lambda: Network.myrtle((3, 32, 32)), "Layer 3 pools"),
        (lambda: Network.myrtle(SHAPE, 6), "5, 7 or 10"),
        (
            lambda: convolutional(window=9),
            "Layer 1 has a window of 9 × 9, larger than the image's 8 × 12",
        ),
        (lambda: convolutional(readout="max"), "readout"),
        (lambda: Network.convolutional((8,)), "shape must be"),
        (lambda: serial(Conv((3, 3)), Flatten(), shape=(9, 1)), "does not suit"),
        (lambda: serial(Conv(3)), "Flatten or GlobalAvgPool"),
        (lambda: serial(Conv, Flatten()), "Layer 1 must be"),
        (lambda: Conv(3, padding="reflect"), "padding"),
        (lambda: Network.dense().ntk(dtype="float32"), "Only convolutional"),
        (lambda: NETWORKS["erf"].ntk(dtype="float32")(IMAGES), "scale the pixels"),
        (lambda: Network.myrtle(SHAPE).ntk(dtype="float32")(ROWS * 1e-20), "scale the pixels"),
        (lambda: Network.myrtle(SHAPE).ntk(dtype="float32")(ROWS * 1e-40), "scale the pixels"),
        (lambda: Network.myrtle(SHAPE).ntk(dtype="float32")(ROWS * 1e20), "scale the pixels"),
    ],
)
def test_bad_input_is_named(use, cause):
    with pytest.raises((ValueError, TypeError), match=f"(?i){cause}"):
        use()


@pytest.mark.parametrize("module", [_layers, _network])
def test_the_docstrings_examples(module):
    runner, parser = doctest.DocTestRunner(), doctest.DocTestParser()
    classes = [
        value
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__.startswith("fastntk")
    ]
    for owner in (*classes, Network.serial, Network.convolutional, Network.myrtle):
        runner.run(
            parser.get_doctest(
                owner.__doc__ or "", {"Network": Network, "np": np}, owner.__name__, None, 0
            )
        )
    assert runner.tries > 0 == runner.failures


@pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])
def test_a_cheap_float32_kernel_fits_smooth_data(rng, solver):
    frequencies = rng.uniform(1, 2, 300)
    series = np.sin(frequencies[:, None] * np.linspace(0, 3, 16))
    kernel = Network.convolutional((16, 1), 2).ntk(dtype="float32")
    model = NTKRegressor(kernel=kernel, solver=solver).fit(series[:250], frequencies[:250])
    assert model.score(series[250:], frequencies[250:]) > 0.999


def test_gradients_of_a_float32_fit_are_those_of_a_float64_one(rng):
    images, y = rng.normal(size=(21, 4, 4, 1)), rng.normal(size=20)
    single, double = (
        NTKRegressor(kernel=Network.myrtle((4, 4, 1)).ntk(dtype=dtype), noise=0.1)
        .fit(images[1:], y)
        .predict_gradient(images[:1], return_std=True)
        for dtype in ("float32", "float64")
    )
    for got, want in zip(single, double, strict=True):
        assert abs(got - want).max() < 0.01 * abs(want).max()


def test_the_repr_shows_the_layers():
    layers = [Conv(3), Conv(3), Conv(2, 2, "valid", "erf"), AvgPool(2), Flatten()]
    shown = "2 Conv(3), Conv(2, stride=2, valid, erf), AvgPool(2), Flatten on 8 × 8 × 1"
    assert shown in repr(Network.serial(np.array([8, 8, 1]), layers))
    assert "1 local relu layer on 28 × 28 × 1" in repr(Network.local((28, 28)))


def test_an_unknown_layer_is_not_taken_for_a_pool():
    network = pickle.loads(pickle.dumps(Network.convolutional((4, 1), 1)))  # not yet compiled
    network._layers = (Conv(3), "max pool")
    with pytest.raises(TypeError, match=r"Layer 2 must be a layer.*'max pool'"):
        network.ntk()(np.eye(4))
    with pytest.raises(TypeError, match=r"Layer 2 must be a layer.*'max pool'"):
        FiniteNetwork(network, 4, 3)
