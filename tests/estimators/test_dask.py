"""Dask arrays, on a cluster of processes on loopback."""

import os

import dask.array as da
import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from fastntk import NeuralTangentKernel, NTKClassifier, NTKRegressor, kernel_operator
from fastntk._kernels import cluster
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.gaussian_process.kernels import RBF, WhiteKernel

X = np.random.default_rng(0).normal(size=(3200, 3))
y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.2 * np.random.default_rng(1).normal(size=len(X))
LAZY = da.from_array(X, chunks=(1000, 2))
NTK = NeuralTangentKernel()


@pytest.fixture(scope="module")
def client():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with LocalCluster(**options) as local, Client(local) as client:
        yield client


def test_lazy_gram_matrix(client):
    gram = NTK(LAZY)
    assert gram.chunks == ((1000, 1000, 1000, 200),) * 2
    assert_array_equal(gram[900:1100, -300:].compute(), NTK(X[900:1100], X[-300:]))
    assert_array_equal(NTK(X[:5], LAZY).compute(), NTK(X[:5], X))
    assert_array_equal(NTK.diag(LAZY).compute(), NTK.diag(X))
    with pytest.raises(ValueError, match="features"):
        NTK(LAZY, LAZY[:, :2])


@pytest.mark.parametrize("kernel", [2 * NTK + WhiteKernel() + 1, RBF()])
@pytest.mark.parametrize("other", [None, X[:2100]], ids=["alone", "cross"])
def test_operator_equals_the_local_one(client, kernel, other):
    spread, local = kernel_operator(kernel, LAZY, other), kernel_operator(kernel, X, other)
    V = X[: local.shape[1]]
    assert_allclose(spread @ V, local @ V, atol=1e-9)
    assert_allclose(spread.T @ y, local.T @ y, atol=1e-9)


def test_predictions_are_lazy(client):
    regressor = NTKRegressor().fit(X[:100], y[:100])
    assert_allclose(da.compute(*regressor.predict(LAZY, True)), regressor.predict(X, True))
    classifier = NTKClassifier().fit(X[:100], np.where(y[:100] > 0, "up", "down"))
    for method in (classifier.predict, classifier.predict_proba, classifier.decision_function):
        assert_array_equal(method(LAZY).compute(), method(X))


def test_a_solve_survives_a_killed_worker_and_sends_the_rows_once(client, monkeypatch):
    settings = {"solver": "iterative", "depth": 1, "input_bias": 2, "tol": 1e-8}
    want = NTKRegressor(**settings).fit(X, y)
    multiply, send, passes, shipments = cluster.ClusterProduct.times, cluster._sent, [], []

    def kill_in_the_third_pass(self, V):
        passes.append(V)
        if len(passes) == 3:
            holder = max(client.has_what().items(), key=lambda item: len(item[1]))[0]
            psutil.Process(client.run(os.getpid)[holder]).kill()
        return multiply(self, V)

    monkeypatch.setattr(cluster.ClusterProduct, "times", kill_in_the_third_pass)
    monkeypatch.setattr(cluster, "_sent", lambda *a: shipments.append(1) or send(*a))
    got = NTKRegressor(**settings).fit(LAZY, da.from_array(y))
    assert len(passes) > 3
    assert len(shipments) == 1
    assert_allclose(got.predict(X[:50] + 0.1), want.predict(X[:50] + 0.1), atol=1e-6)


def test_lazy_results_ignore_later_changes():
    model, kernel = NTKRegressor().fit(X[:50], y[:50]), NeuralTangentKernel()
    want, lazy = (model.predict(X), kernel(X, X[:3])), (model.predict(LAZY), kernel(LAZY, X[:3]))
    model.fit(X[:50], -y[:50])
    kernel.set_params(depth=9)
    for got, expected in zip(da.compute(*lazy, scheduler="sync"), want, strict=True):
        assert_allclose(got, expected)
