"""Memory limits hold. NumPy allocates the core's large arrays too, so tracemalloc sees them."""

import tracemalloc

import numpy as np
import pytest
from fastntk import Network, NTKClassifier, NTKRegressor
from fastntk.finite import FiniteNetwork
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

QUICK = {"depth": 1, "input_bias": 2.0}


def traced(action):
    """Return the peak of the bytes that an action allocates, and its result or MemoryError."""
    tracemalloc.start()
    try:
        result = action()
    except MemoryError as error:
        result = error
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak, result


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("features", "fits"), [(5000, True), (500_000, False)])
def test_scales_for_sparse_rows_keep_the_budget(rng, features, fits):
    X = sparse.random_array((1000, features), density=50 / features, random_state=rng, format="csr")
    model = NTKRegressor(**QUICK, feature_scales="auto", max_memory="80MB")
    peak, result = traced(lambda: model.fit(X, X.sum(axis=1)))
    assert peak < 80e6
    assert result is model if fits else "scales for 500,000 features" in str(result)


@pytest.mark.parametrize(("targets", "fits"), [(500, True), (5000, False)])
def test_many_targets_keep_the_budget(rng, targets, fits):
    X = rng.normal(size=(4000, 3))
    Y = X @ rng.normal(size=(3, targets)) + rng.normal(size=(4000, 1))
    model = NTKRegressor(**QUICK, noise=0.5, solver="neighbors", max_memory="130MB")
    peak, result = traced(lambda: model.fit(X, Y))
    assert peak < 130e6
    assert result is model if fits else "5,000 targets needs" in str(result)


@pytest.mark.filterwarnings("ignore:The number of unique classes")
@pytest.mark.parametrize(("rows", "limit"), [(20_000, "1GB"), (200_000, None)])
def test_a_quantity_as_labels_is_refused_at_once(rng, rows, limit):
    X, prices = rng.normal(size=(rows, 3)), rng.integers(10**7, size=rows)
    peak, error = traced(lambda: NTKClassifier(max_memory=limit).fit(X, prices))
    assert "if y is a quantity, use NTKRegressor" in str(error)
    assert peak < 200 * rows


def test_labels_of_many_classes_take_little_memory(rng):
    X = rng.normal(size=(300, 3))
    model = NTKClassifier(**QUICK).fit(X, np.arange(300))
    many = np.tile(X, (333, 1))  # their scores take 240 MB
    peak, labels = traced(lambda: model.predict(many))
    assert peak < 50e6
    assert_array_equal(labels, np.tile(model.predict_proba(X).argmax(axis=1), 333))


def test_a_finite_network_goes_by_blocks_or_refuses(rng):
    network = FiniteNetwork(Network.dense(1), 2, 2000)
    X = np.tile(rng.normal(size=(10, 2)), (1000, 1))  # a hidden layer takes 160 MB
    peak, (outputs, gradient) = traced(lambda: (network(X), network.gradient(X, X[:, 0])))
    assert peak < 50e6
    assert_allclose(outputs[-10:], network(X[:10]))
    assert_allclose(gradient[0], 1000 * network.gradient(X[:10], X[:10, 0])[0], atol=1e-9)
    with pytest.raises(MemoryError, match="state for 10,000,000 rows"):
        network.ntk(X[:1], np.zeros((10**7, 2)))


def test_ctrl_c_does_not_wait_for_an_eigendecomposition(run_python):
    """The interrupt must arrive while the decomposition is still running."""
    output = run_python("""
        import os, signal, threading, numpy as np
        from fastntk import NeuralTangentKernel
        from fastntk.dynamics import GradientDescent

        signal.signal(signal.SIGINT, signal.default_int_handler)
        eigh, finished = np.linalg.eigh, []

        def interrupted(matrix):
            threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
            finished.append(eigh(matrix))

        np.linalg.eigh = interrupted
        X = np.random.default_rng(0).normal(size=(4000, 3))
        try:
            GradientDescent(NeuralTangentKernel(), X, X[:, 0])
        except KeyboardInterrupt:
            print(len(finished), flush=True)
            os._exit(0)
    """)
    assert output.strip() == "0"
