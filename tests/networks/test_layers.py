"""The layers of serial networks against neural-tangents, sampled networks and finite differences."""

import pickle
import re

import dask.array as da
import fastntk
import numpy as np
import pytest
from fastntk import Network, NTKRegressor
from fastntk.finite import FiniteNetwork
from fastntk.networks import (
    Activation,
    Attention,
    AvgPool,
    Conv,
    Dense,
    Dropout,
    Flatten,
    GlobalAvgPool,
    LayerNorm,
    Residual,
)
from layer_cases import ACTIVATIONS, CASES, INPUTS, LINEAR, PEER, RELU, TRANSFORMER, case
from numpy.testing import assert_allclose, assert_array_equal
from paths import ROOT
from sklearn.base import clone

SERIAL = [name for name in CASES if not name.endswith("rows")]


@pytest.mark.parametrize("name", PEER["cases"])
def test_the_numbers_of_neural_tangents(backend, name):
    network, X = CASES[name]
    for kind, want in PEER["cases"][name].items():
        kernel, want = getattr(network, kind), np.array(want)
        if name == "sign":  # two cusps magnify the peer's rounding to 2e-5
            np.fill_diagonal(want, 1.4**2 + 0.1**2)
        assert_allclose(kernel()(X), want, rtol=0, atol=1e-8 * np.max(want))
        assert_allclose(kernel().diag(X), np.diag(want), rtol=0, atol=1e-8 * np.max(want))
        assert_allclose(kernel()(X[2:], X[:2]), [want[2][:2]], rtol=0, atol=1e-8 * np.max(want))
        if name in SERIAL:
            assert_allclose(kernel(dtype="float32")(X), want, rtol=0, atol=1e-4 * np.max(want))


@pytest.mark.parametrize("name", CASES)
def test_wide_networks_have_the_kernel(name):
    network, X = CASES[name]
    width, draws = (128, 10) if name in SERIAL else (1024, 10)
    samples = (
        FiniteNetwork(network, network.n_features or 4, width, seed) for seed in range(draws)
    )
    mean, want = np.mean([sample.ntk(X) for sample in samples], axis=0), network.ntk()(X)
    assert np.linalg.norm(mean - want) < 0.12 * np.linalg.norm(want)


@pytest.mark.parametrize("name", [name for name in CASES if "sign" not in name])
def test_a_sampled_network_has_the_gradient_of_its_outputs(rng, name):
    network, X = CASES[name]
    sample = pickle.loads(pickle.dumps(FiniteNetwork(network, network.n_features or 4, 5)))
    factors = rng.normal(size=3)
    for array, gradient in zip(sample.parameters, sample.gradient(X, factors), strict=True):
        move, start, outputs = rng.normal(size=array.shape), array.copy(), []
        for step in (1e-7, -1e-7):
            array[:] = start + step * move
            outputs.append(factors @ sample(X))
        array[:] = start
        want = (outputs[0] - outputs[1]) / 2e-7
        assert np.sum(gradient * move) == pytest.approx(want, rel=1e-4, abs=1e-5)


@pytest.mark.parametrize("kind", ["ntk", "nngp"])
@pytest.mark.parametrize("name", CASES)
def test_the_gradients_in_the_scales(name, kind):
    network, X = CASES[name]
    kernel = getattr(network, kind)()
    gram, gradient = kernel(X, eval_gradient=True)
    assert_allclose(gram, kernel(X), rtol=1e-9)
    for k, step in enumerate(1e-4 * np.eye(2)):
        up, down = (kernel.clone_with_theta(kernel.theta + s)(X) for s in (step, -step))
        assert_allclose(gradient[..., k], (up - down) / 2e-4, rtol=0, atol=1e-5 * gram.max())


@pytest.mark.parametrize("name", CASES)
def test_copies_and_files_keep_the_kernel(tmp_path, name):
    network, X = CASES[name]
    kernel = network.ntk()
    for twin in (clone(kernel), pickle.loads(pickle.dumps(kernel))):
        assert twin == kernel
        assert_array_equal(twin(X), kernel(X))
    model = NTKRegressor(kernel=kernel, noise=0.1).fit(X, [1.0, 2.0, 4.0])
    model.save(tmp_path / "model.ntk")
    loaded = fastntk.load(tmp_path / "model.ntk")
    assert_allclose(loaded.predict(X), model.predict(X), rtol=1e-12)
    assert_array_equal(loaded.kernel(X), kernel(X))


@pytest.mark.parametrize("name", ACTIVATIONS)
def test_plain_rows_and_one_step_give_the_dense_kernel(rng, name):
    activation, X = ACTIVATIONS[name], rng.normal(size=(11, 4))
    want = Network.dense(1, activation, 1.4, 0.1).ntk()(X)
    serial = Network.serial((4,), [Dense(activation)], 1.4, 0.1)
    assert_allclose(serial.ntk()(X), want, rtol=0, atol=1e-8 * want.max())
    recurrent = Network.recurrent(activation, 1.4, 1.4, 0.1)
    assert_allclose(recurrent.ntk()(X[:, None]), want, rtol=0, atol=1e-8 * want.max())


@pytest.mark.parametrize("readout", ["last", "mean"])
def test_a_series_gives_a_recurrent_network_its_closed_form(rng, readout):
    X, Y = ([size * rng.normal(size=(n, 2)) for n in (3, 6, 1) * 4] for size in (0.3, 1.5))
    given, closed = (Network.recurrent(f, readout=readout).ntk() for f in (np.sin, "sin"))
    for pair in ((X,), (X, Y), (Y, X)):
        assert_allclose(given(*pair), closed(*pair), rtol=0, atol=1e-8)


def test_a_series_gives_a_convolution_its_closed_form_at_any_scale(rng):
    X, Y = (size * rng.normal(size=(9, 4, 4, 1)) for size in (1e-3, 2))
    X[0] = 0
    squares = Activation.from_dual(lambda p, q, c: (p, q), np.cos)
    for given in (np.cos, squares):
        kernels = (Network.convolutional((4, 4, 1), 2, activation=f).ntk() for f in (given, "cos"))
        got, want = ([kernel(X), kernel(X, Y), kernel(Y)] for kernel in kernels)
        assert_allclose(got, want, rtol=0, atol=1e-8)


def test_a_ragged_sequence_has_the_kernel_of_its_own_length(rng):
    layers = [Conv(3, activation="cos"), *TRANSFORMER]
    X, ragged = rng.normal(size=(10, 5, 1)), Network.serial((8, 1), layers, ragged=True).ntk()
    X[0, -1] = 0  # which is no padding
    want = Network.serial((5, 1), layers).ntk()(X)
    for form in (X, list(X), X[..., 0], da.from_array(X, (4, 2, 1))):
        assert_allclose(np.asarray(ragged(form)), want, rtol=1e-10)


def test_many_channels_give_the_kernel_of_few(rng):
    X = rng.normal(size=(10, 7, 2))
    few, many = (Network.serial((7, channels), TRANSFORMER).ntk() for channels in (2, 40))
    assert_allclose(many(np.tile(X, 20)), few(X), rtol=1e-10)
    assert_allclose(20 * many.input_gradient(np.tile(X, 20))[..., :2], few.input_gradient(X))


def test_dropout_sees_equal_items_wherever_they_lie(rng):
    kernel = CASES["dropout"][0].ntk()
    X = rng.normal(size=(20, 5, 6, 2))
    assert_allclose(kernel(X[::-1], X[:11]), kernel(X)[::-1, :11], rtol=1e-12)
    assert np.linalg.eigvalsh(kernel(X)).min() > 0


def test_new_options_leave_the_fingerprints_of_gram_files_alone():
    state = pickle.dumps(Network.serial((4, 1), [LINEAR, Residual([LINEAR]), AvgPool(4)]))
    assert not any(name in state for name in (b"dilation", b"shortcut", b"width", b"rate"))


def test_the_page_on_moving_over_accounts_for_every_public_name():
    words = re.findall(r"\w+", (ROOT / "docs/neural-tangents.md").read_text(encoding="utf-8"))
    assert not set(PEER["names"]) - set(words)


def images(*layers, **options):
    return case("images", *layers, **options)


RAGGED = CASES["ragged transformer"][0].ntk()


@pytest.mark.parametrize(
    ("use", "cause"),
    [
        (lambda: images(Conv(), LayerNorm(), Flatten()), "Layer 2 is a LayerNorm whose input"),
        (lambda: images(LINEAR, Dropout(keep=0.5), RELU), "Layer 3 is an activation whose input"),
        (lambda: images(Dropout(keep=0.5), Flatten()), "Layer 1 is a Dropout on the input"),
        (lambda: Dropout(keep=2), "at most 1"),
        (lambda: images(LINEAR, Residual([RELU])), "Layer 2 .* depend on each other"),
        (lambda: images(LINEAR, Residual([LayerNorm()])), "Layer 2 .* depend on each other"),
        (lambda: images(LINEAR, Residual([Conv()], shortcut=[Conv()])), "depend on each other"),
        (lambda: images(Conv(), Residual([LINEAR]), RELU), "Layer 3 is an activation whose"),
        (lambda: images(LINEAR, Residual([Conv(3, 2), LINEAR])), "3 × 3 places.*shortcut.* 5 × 6"),
        (
            lambda: images(LINEAR, Residual([LINEAR], shortcut=[RELU, RELU])),
            "Layer 2's shortcut layer 2",
        ),
        (lambda: images(Attention(position_std=1)), "Layer 1 adds embeddings"),
        (lambda: images(Attention(positions_in_values=True)), "position_std"),
        (lambda: images(Conv(), Attention(position_std=1, position_decay=np.exp)), "no covariance"),
        (lambda: Network.serial((3000, 1), [Attention()]), "Layer 1 attends to 3000 places"),
        (lambda: images(Conv(width=8), Flatten()), "Layer 1 has a width"),
        (lambda: images(Flatten(), parameterization="standard"), "width"),
        (lambda: Network.dense(width=8), "standard"),
        (lambda: Network.dense(parameterization="standard", width=[8, 8]), "or 3"),
        (lambda: images(Conv(3, 1, "valid", dilation=3)), "Layer 1 has a window of 7 × 7"),
        (lambda: images(Conv(activation=Activation.from_dual(max))), "Layer 1 .* its function"),
        (lambda: Network.serial((4, 4, 1), [Flatten()], ragged=True), "Only a sequence"),
        (lambda: CASES["transformer"][0].ntk()(INPUTS["ragged"]), "ragged=True"),
        (lambda: RAGGED([np.ones((10, 2))]), "Sequence 0 of X has 10 steps"),
        (lambda: RAGGED([np.ones((4, 3))]), r"needs \(steps, 2\)"),
        (lambda: RAGGED(np.full((1, 19), 0.5)), "length of 0.5"),
        (lambda: Network.dense(1, "exp").ntk()([[100.0]]), "variance above 300"),
        (
            lambda: images(Conv(activation=np.sign), GlobalAvgPool())[0].ntk()(INPUTS["images"]),
            "jump",
        ),
    ],
)
def test_what_the_mathematics_does_not_cover_is_named(use, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        use()
