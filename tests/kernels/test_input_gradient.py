"""The gradients of kernels in their inputs, against central differences."""

import numpy as np
import pytest
from fastntk import Network, NeuralTangentKernel, NTKRegressor, ScaledKernel, input_gradient
from fastntk.learning import ConformalKernel
from fastntk.networks import Activation, Conv, GlobalAvgPool
from layer_cases import CASES, INPUTS
from network_cases import NETWORKS
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from threadpoolctl import threadpool_limits

NTK = NeuralTangentKernel(2, 0.5, input_bias=1, feature_scales=[1, 2, 0.5, 1], origin=[0, 1, 0, 0])
SQUARE = Activation.from_dual(lambda p, q, c: (p * q + 2 * c**2, 4 * c))


class Doubled(NeuralTangentKernel):
    def __call__(self, X, Y=None, eval_gradient=False):
        return 2 * super().__call__(X, Y)


def check(kernel, X, Y, rng, gradient=None, tolerance=2e-6):
    """Compare along random directions, in which each row moves."""
    W = rng.normal(size=(len(X), len(X if Y is None else Y)))
    got = gradient(kernel, X, Y, W) if gradient else kernel.input_gradient(X, Y, W)
    assert got.shape == X.shape
    for _ in range(2):
        move = rng.normal(size=X.shape)
        up, down = (np.sum(W * kernel(X + step * move, Y)) for step in (1e-5, -1e-5))
        error = np.sum(got * move) - (up - down) / 2e-5
        assert abs(error) < tolerance * np.linalg.norm(got) + 1e-8


ON_ROWS = [
    NTK,
    *(network.ntk() for network in NETWORKS),
    *(network.nngp() for network in NETWORKS[-4:]),
    Network.residual(2, "silu", 1.1, 0.2, parameterization="standard", width=8).ntk(),
    Network.dense(1, SQUARE).ntk(),
    ScaledKernel(RBF() * NTK, [1, 2, 3, 0.5]),
    ConformalKernel(NTK, np.eye(4), [1, 2, 3, 4], 1.5),
    Doubled(),
]


@pytest.mark.parametrize("kernel", ON_ROWS, ids=range(len(ON_ROWS)))
@pytest.mark.parametrize("others", [None, 140])
def test_kernels_of_rows(rng, kernel, others):
    Y = others and rng.normal(size=(others, 4))
    check(kernel, rng.normal(size=(135, 4)), Y, rng, tolerance=2e-5)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("rows", "others"), [(10, None), (2, 11), (9, 1)])
def test_every_layer(rng, name, rows, others):
    network, examples = CASES[name]
    shape = examples[-1].shape  # of ragged sequences, a short one's
    Y = others and rng.normal(size=(others, *examples[0].shape))
    for kernel in (network.ntk(), network.nngp()):
        check(kernel, rng.normal(size=(rows, *shape)), Y, rng, tolerance=2e-5)


def test_all_back_ends_agree(backend, rng):
    check(CASES["ragged convolutions"][0].ntk(), rng.normal(size=(3, 8, 2)), None, rng)
    check(Network.dense(2, "tanh", 1.2, 0.1).ntk(), rng.normal(size=(20, 3)), None, rng)


@pytest.mark.parametrize("readout", ["last", "mean"])
@pytest.mark.parametrize("activation", ["erf", "tanh", Activation("relu", rate=1.2)])
@pytest.mark.parametrize("other_steps", [None, 3, 7])
def test_recurrent_kernels(rng, activation, readout, other_steps):
    network = Network.recurrent(activation, 1.1, 0.8, 0.2, bidirectional=True, readout=readout)
    Y = other_steps and rng.normal(size=(9, other_steps, 2))
    for kernel in (network.ntk(), network.nngp()):
        check(kernel, rng.normal(size=(10, 5, 2)), Y, rng)


def test_sums_products_and_powers(rng):
    kernel = (2 * NTK + RBF(2) * Network.dense(1, "erf").ntk()) ** 2 + WhiteKernel() * NTK
    for Y in (None, rng.normal(size=(6, 4))):
        check(kernel, rng.normal(size=(7, 4)), Y, rng, input_gradient, 1e-4)


def test_ragged_sequences_get_a_list():
    kernel, X = CASES["ragged transformer"][0].ntk(), INPUTS["ragged"]
    for k, gradient in enumerate(kernel.input_gradient(X, X)):
        assert_allclose(gradient, kernel.input_gradient([X[k]], X)[0], rtol=1e-9, atol=1e-12)
        assert gradient.shape == X[k].shape


@pytest.mark.parametrize("kernel", [NTK, Network.dense(3, "relu", 1.4, 0.1).ntk()])
def test_a_cusp_gives_the_mean_of_its_slopes(rng, kernel):
    X = rng.normal(size=(1, 4))
    moves = 1e-4 * np.eye(4)
    want = (kernel(X + moves, X) - kernel(X - moves, X)).T / 2e-4
    assert_allclose(kernel.input_gradient(X, X), want, rtol=1e-3, atol=1e-4)
    assert_allclose(kernel.input_gradient(X), 2 * kernel.input_gradient(X, X), atol=1e-6)


def test_black_images_and_zero_rows_have_finite_gradients(rng):
    X = np.r_[np.zeros((1, 16)), rng.normal(size=(3, 16)) * (np.arange(16) < 4)]
    for network in (Network.myrtle((4, 4, 1)), Network.dense(), Network.dense(2, "sign")):
        assert np.isfinite(network.nngp().input_gradient(X)).all()
        assert np.isfinite(network.ntk().input_gradient(X, X)).all()


@pytest.mark.parametrize("kernel", [NTK, NETWORKS[0].ntk(), Network.myrtle((4, 1)).ntk()])
def test_the_form_of_the_input_and_the_threads_change_nothing(rng, kernel):
    X = rng.integers(1, 9, size=(700, 4))
    want = kernel.input_gradient(X.astype(float))
    with threadpool_limits(1):
        assert_array_equal(kernel.input_gradient(sparse.csr_array(X)), want)
    assert_array_equal(kernel.input_gradient(X.tolist(), None, np.ones((700, 700), int)), want)
    assert_array_equal(kernel.input_gradient(X, X[:0]), 0 * X)


def test_a_prediction_shares_the_gradient(rng):
    network, _ = CASES["transformer"]
    X, new = rng.normal(size=(12, 9, 2)), rng.normal(size=(1, 9, 2))
    kernel = network.ntk() + 0.5 * CASES["bare"][0].nngp()
    model = NTKRegressor(kernel=kernel, noise=0.1).fit(X, X.sum(axis=(1, 2)))
    move = rng.normal(size=new.shape)
    up, down = (np.array(model.predict(new + s * move, return_std=True)) for s in (1e-5, -1e-5))
    slopes = [own.ravel() @ move.ravel() for own in model.predict_gradient(new, return_std=True)]
    assert_allclose(slopes, (up - down).ravel() / 2e-5, rtol=1e-6)


@pytest.mark.parametrize("scales", [None, [1, 2, 3]])
def test_the_input_bias_has_a_gradient(rng, scales):
    kernel = NeuralTangentKernel(input_bias=0.7, input_bias_bounds=(0.1, 9), feature_scales=scales)
    X = rng.normal(size=(20, 3))
    assert np.exp(kernel.theta[-1]) == pytest.approx(0.7)
    for step, got in zip(1e-5 * np.eye(len(kernel.theta)), kernel(X, None, True)[1].T, strict=True):
        up, down = (kernel.clone_with_theta(kernel.theta + s)(X) for s in (step, -step))
        assert_allclose(got, (up - down) / 2e-5, atol=1e-7)
    assert len(kernel.set_params(input_bias=0).theta) == 1 + len(scales or ())


@pytest.mark.parametrize("kernel", [NTK, NETWORKS[3].ntk(), Network.myrtle((4, 1)).ntk()])
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.eye(4), None, np.ones((4, 3))), r"W has shape \(4, 3\).*\(4, 4\)"),
        ((np.eye(4), None, np.full((4, 4), np.nan)), "W contains NaN"),
        ((np.eye(4), np.full((4, 4), np.inf)), "Y contains NaN"),
        ((np.eye(4) * np.nan,), "X contains NaN"),
        ((np.eye(4), np.eye(3)), "Y has"),
    ],
)
def test_bad_input_is_named(kernel, arguments, cause):
    with pytest.raises(ValueError, match=cause):
        kernel.input_gradient(*arguments)


def test_graphs_have_no_gradient():
    with pytest.raises(TypeError, match="no arrays"):
        Network.graph().ntk().input_gradient([np.ones((2, 2))])


def test_sums_of_kernels_on_unequal_sequences(rng):
    kernel = Network.serial((5, 1), [Conv(), GlobalAvgPool()], ragged=True).ntk()
    sequences = [rng.normal(size=(steps, 1)) for steps in (2, 5)]
    found = input_gradient(2 * kernel + kernel + WhiteKernel(), sequences)
    for got, single in zip(found, kernel.input_gradient(sequences), strict=True):
        assert_allclose(got, 3 * single)


def test_sparse_weights(rng):
    X = rng.normal(size=(3, 4))
    assert_array_equal(NTK.input_gradient(X, W=sparse.eye(3)), NTK.input_gradient(X, W=np.eye(3)))


def test_a_root_at_zero_is_named():
    with pytest.raises(ValueError, match=r"power 0\.5 has no slope"):
        input_gradient(Network.dense().ntk() ** 0.5, [[0.0, 0.0], [1.0, 2.0]])
