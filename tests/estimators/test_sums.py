"""Sums of kernels, whose weights a fit chooses."""

import pickle

import dask.array as da
import fastntk
import networkx as nx
import numpy as np
import pytest
from fastntk import Network, NeuralTangentKernel, NTKClassifier, NTKRegressor, ScaledKernel
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, ExpSineSquared

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

source = np.random.default_rng(0)
X, NEW = np.split(source.normal(size=(300, 2)), [200])
y = np.sin(2 * X[:, 0]) + 0.05 * source.normal(size=200)
OF_FIRST, OF_SECOND = (
    ScaledKernel(NeuralTangentKernel(input_bias=1), scales) for scales in ([1, 1e-9], [1e-9, 1])
)


def weights(model):
    total = model.kernel_.k1.k2
    return np.array([total.k1.k1.constant_value, total.k2.k1.constant_value])


@pytest.mark.filterwarnings("ignore:The scale of column")
@pytest.mark.parametrize("solver", ["cholesky", "iterative"])
@pytest.mark.parametrize("form", [np.asarray, da.from_array])
def test_a_useless_term_gets_the_weight_0(solver, form):
    model = NTKRegressor(kernel=OF_FIRST + OF_SECOND, solver=solver, tol=1e-9).fit(form(X), y)
    assert weights(model)[1] == 0
    peer = GaussianProcessRegressor(model.kernel_, alpha=0, optimizer=None, normalize_y=True)
    assert_allclose(model.predict(NEW), peer.fit(X, y).predict(NEW), atol=1e-6)


def test_the_weights_come_near_the_evidences_optimum():
    targets = y + 0.5 * np.sign(X[:, 1])
    kernel = ConstantKernel() * RBF(1, "fixed") + ConstantKernel() * NeuralTangentKernel(
        bias_bounds="fixed"
    )
    model = NTKRegressor(kernel=kernel).fit(X, targets)
    searched = NTKRegressor(kernel=kernel, tune_kernel=True).fit(X, targets)
    assert model.log_marginal_likelihood_value_ > searched.log_marginal_likelihood_value_ - 1


def test_a_small_term_that_matters_stays(rng):
    x = rng.uniform(0, 50, (400, 1))
    truth = 2 * x[:, 0] + np.sin(2 * np.pi * x[:, 0])
    model = NTKRegressor(kernel=RBF(30) + ExpSineSquared())
    model.fit(x[:300], truth[:300] + 0.03 * rng.normal(size=300))
    assert np.std(model.predict(x[300:]) - truth[300:]) < 0.02


@pytest.mark.parametrize("bounds", ["fixed", (1.9, 2.1)])
def test_fixed_constants_stay(bounds):
    kernel = ConstantKernel(2, bounds) * RBF() + 5 * NeuralTangentKernel()
    assert weights(NTKRegressor(kernel=kernel).fit(X, y)).tolist() == [2, 5]


def test_a_sum_grows_and_is_stored(tmp_path):
    kernel = NeuralTangentKernel(1, input_bias=1) + 3 * Network.dense(2, "erf", 2, 1).ntk()
    model = NTKRegressor(kernel=kernel).fit(X[:60], y[:60]).partial_fit(X[60:80], y[60:80])
    model.partial_fit(X[80:], y[80:]).save(tmp_path / "model.ntk")
    want = NTKRegressor(kernel=kernel).fit(X, y).predict(NEW, return_std=True)
    for each in (model, fastntk.load(tmp_path / "model.ntk"), pickle.loads(pickle.dumps(model))):
        assert_allclose(each.predict(NEW, return_std=True), want, atol=1e-8)


def test_terms_may_see_different_attributes_of_a_graph(rng, tmp_path):
    graphs = [nx.path_graph(6) for _ in range(90)]
    for graph in graphs:
        for name in ("colour", "shape"):
            nx.set_node_attributes(graph, dict(enumerate(rng.choice(list("abc"), 6))), name)
    counts = np.array([sum(shape == "a" for _, shape in graph.nodes("shape")) for graph in graphs])
    by_colour, by_shape = (Network.graph(node_attribute=name).ntk() for name in ("colour", "shape"))
    model = NTKRegressor(kernel=by_colour + by_shape).fit(graphs[:60], counts[:60])
    assert weights(model)[0] < 0.05 * weights(model)[1]
    assert model.score(graphs[60:], counts[60:]) > 0.85

    centred = counts[:60] - counts[:60].mean()
    alpha = np.linalg.solve(model.kernel_(graphs[:60]), centred)
    want = counts[:60].mean() + model.kernel_(graphs[60:], graphs[:60]) @ alpha
    model.save(tmp_path / "model.ntk")
    for each in (model, fastntk.load(tmp_path / "model.ntk")):
        assert_allclose(each.predict(graphs[60:]), want, atol=1e-5)
    product = NTKClassifier(kernel=by_colour * by_shape).fit(graphs[:60], counts[:60] > 2)
    assert product.score(graphs[60:], counts[60:] > 2) > 0.7
