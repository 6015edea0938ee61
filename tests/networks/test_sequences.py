"""Kernels of recurrent networks."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from fastntk import Network, NTKClassifier, NTKRegressor
from fastntk.networks import Activation
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.model_selection import GridSearchCV

from benchmarks.plain_kernels import Sequences, erf

SCALES = (1.2, 0.8, 0.3)


def expected_gram(plain, readout, sequences, bidirectional=False):
    """Return the NNGP and the NTK, (2, n, n)."""
    between = getattr(plain, readout)
    pairs = [[np.ravel(between(x[None], z[None])) for z in sequences] for x in sequences]
    forward = np.transpose(pairs, (2, 0, 1))
    if not bidirectional:
        return forward
    return (forward + expected_gram(plain, readout, [x[::-1] for x in sequences])) / 2


@pytest.mark.parametrize("readout", ["last", "mean"])
def test_the_oracle_against_a_wide_network(rng, readout):
    sequences, width = [rng.normal(size=(steps, 2)) for steps in (3, 5)], 1500
    weight, inputs, bias = SCALES[0] / np.sqrt(width), SCALES[1] / np.sqrt(2), SCALES[2]

    def sampled():
        W, U = rng.normal(size=(width, width)), rng.normal(size=(width, 2))
        b, v = rng.normal(size=(2, width))
        passes = []
        for x in sequences:
            states, slopes = [np.zeros(width)], []
            for step in x:
                g = weight * W @ states[-1] + inputs * U @ step + bias * b
                states.append(special.erf(g))
                slopes.append(2 / np.sqrt(np.pi) * np.exp(-(g**2)))
            shares = np.eye(len(x))[-1] if readout == "last" else np.full(len(x), 1 / len(x))
            errors = [np.zeros(width)]
            for share, slope in zip(shares[::-1], slopes[::-1], strict=True):
                errors.insert(0, slope * weight * (share * v + errors[0] @ W))
            seen = np.column_stack(
                [weight * np.array(states[:-1]), inputs * x, np.full(len(x), bias)]
            )
            passes.append((weight * shares @ states[1:], seen, np.array(errors[:-1])))
        result = np.empty((2, 2, 2))
        for (i, x), (j, z) in itertools.product(enumerate(passes), repeat=2):
            result[:, i, j] = x[0] @ z[0] + bias**2
            result[1, i, j] += np.sum((x[1] @ z[1].T) * (x[2] @ z[2].T))
        return result

    expected = expected_gram(Sequences(erf, *SCALES), readout, sequences)
    found = np.mean([sampled() for _ in range(12)], axis=0)
    assert_allclose(found, expected, atol=0.04 * expected[1].diagonal().min())


@pytest.mark.parametrize("name", ["relu", "leaky_relu", "abs", "erf", "sin", "gelu"])
@pytest.mark.parametrize(
    ("readout", "bidirectional"), [("last", False), ("last", True), ("mean", True)]
)
def test_against_the_oracle(rng, backend, name, readout, bidirectional):
    sequences = [rng.normal(size=(steps, 3)) for steps in (1, 4, 2, 6)] + [np.zeros((3, 3))]
    # The dense networks' duals are tested separately, and share no code with the recurrent ones.
    plain = Sequences(erf if name == "erf" else Activation(name).dual, *SCALES)
    expected = expected_gram(plain, readout, sequences, bidirectional)
    net = Network.recurrent(name, *SCALES, bidirectional=bidirectional, readout=readout)
    which = rng.integers(5, size=140)
    many = [sequences[k] for k in which]
    for kernel, wanted in zip((net.nngp(), net.ntk()), expected, strict=True):
        found = kernel(many)
        assert_allclose(found, wanted[np.ix_(which, which)], rtol=1e-7, atol=1e-10)
        assert_array_equal(found, found.T)
        assert_allclose(kernel.diag(many), found.diagonal(), rtol=1e-13)
        assert_allclose(kernel(sequences, many), wanted[:, which], rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize("readout", ["last", "mean"])
@pytest.mark.parametrize("name", ["relu", "sin", "gelu", "erf"])
def test_zeros_and_large_scales_stay_finite(rng, name, readout):
    sequences = [np.zeros(2), 30 * rng.normal(size=4), 30 * rng.normal(size=1)]
    found = Network.recurrent(name, 5, bias_std=0, readout=readout).ntk()(sequences)
    assert np.isfinite(found).all()
    assert_array_equal(found[0], 0)


def test_every_form_of_the_sequences_gives_the_same(rng):
    X, kernel = rng.integers(5, size=(4, 6)), Network.recurrent().ntk()
    expected = kernel(X[:, :, None].astype(float))
    for form in (X, X.tolist(), pd.DataFrame(X), pd.Series(list(X)), list(map(pd.DataFrame, X))):
        assert_array_equal(kernel(form), expected)


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ([], "at least one step"),
        (np.ones((4, 2)), "2 channel"),
        (np.ones((2, 2, 2)), "shape"),
        ([1, np.inf], "infinity"),
        ([1, None], "NaN"),
        ([[1], [2, 3]], "real numbers"),
    ],
)
def test_a_bad_sequence_is_named_by_its_position(sequence, message):
    with pytest.raises(ValueError, match=f"sequence 1 of X.*{message}"):
        NTKRegressor(kernel=Network.recurrent().ntk()).fit([[1, 2], sequence], [0, 1])


@pytest.mark.parametrize(("option", "value"), [("readout", "max"), ("weight_std", 0)])
def test_bad_networks(option, value):
    with pytest.raises(ValueError, match=option):
        Network.recurrent(**{option: value})
    with pytest.raises(ValueError, match="lower weight_std"):
        Network.recurrent("relu", 3).ntk()([np.ones(2000)])
    with pytest.raises(ValueError, match="lower weight_std"):
        Network.recurrent("erf", 5).ntk()([np.ones(5000)])


def test_a_search_finds_that_a_spike_anywhere_needs_the_mean(rng):
    sequences, y = (
        [0.3 * rng.normal(size=steps) for steps in rng.integers(15, 25, 80)],
        np.arange(80) % 2,
    )
    for sequence in sequences[1::2]:
        sequence[rng.integers(8)] = 4
    model = NTKClassifier(kernel=Network.recurrent("relu").ntk())
    search = GridSearchCV(model, {"kernel__readout": ["last", "mean"]}, cv=3).fit(
        sequences[:50], y[:50]
    )
    assert search.best_params_ == {"kernel__readout": "mean"}
    assert pickle.loads(pickle.dumps(search)).score(sequences[50:], y[50:]) > 0.95


@pytest.mark.parametrize("shape", [(5, 4), (5, 4, 2), (3, 1)])
def test_one_array_equals_a_list(shape):
    X = np.random.default_rng(0).integers(-2, 3, shape)
    kernel = Network.recurrent().ntk()
    np.testing.assert_array_equal(kernel(X), kernel(list(X)))
    with pytest.raises(ValueError, match=r"sequence 2 of X.*NaN"):
        kernel(np.concatenate([X[:2], X[2:] * np.nan]))


def test_an_overflow_in_the_read_out():
    with pytest.raises(ValueError, match="overflows"):
        Network.recurrent("relu", 1e40).ntk()([[1e120]])


def test_the_documented_input_for_scikit_learns_process(rng):
    sequences = [rng.normal(size=(steps, 2)) for steps in range(3, 9)]
    X = np.fromiter((sequence.tolist() for sequence in sequences), object)
    model = GaussianProcessRegressor(Network.recurrent().ntk()).fit(X, np.arange(6))
    np.testing.assert_allclose(model.predict(X), np.arange(6), atol=1e-5)
