"""Kernels that cannot tell the rows apart, and kernels under which labels look like noise."""

import networkx as nx
import numpy as np
import pytest
from fastntk import Network, NeuralTangentKernel, NTKClassifier, NTKRegressor
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import RBF

each_seed = pytest.mark.parametrize("seed", range(3))


def stripes(seed, count=80):
    """Return noisy images of lying and of standing stripes, and which is which."""
    source = np.random.default_rng(seed)
    labels = source.permutation(count) % 2
    lying = np.indices((8, 8))[0] % 2
    return np.array([lying, lying.T])[labels] + 0.2 * source.normal(size=(count, 8, 8)), labels


def random_graphs(seed, count=80):
    """Return graphs of two densities, whose nodes all have one label, and which is which."""
    labels = np.random.default_rng(seed).permutation(count) % 2
    graphs = [nx.gnp_random_graph(12, 0.2 + 0.3 * c, 100 * seed + k) for k, c in enumerate(labels)]
    return [(nx.to_numpy_array(graph), ["C"] * 12) for graph in graphs], labels


@each_seed
@pytest.mark.parametrize("features", [1, 3])
def test_rows_on_a_line_need_a_bias(seed, features):
    source = np.random.default_rng(seed)
    along = source.uniform(-3, 3, 150)
    X, y = np.outer(along, source.uniform(0.5, 1, features)), np.sin(3 * along)
    with pytest.raises(ValueError, match=r"no bias.*bias_std"):
        NTKRegressor(kernel=Network.dense().ntk()).fit(X, y)
    with pytest.raises(ValueError, match="no bias"):
        NTKRegressor(kernel="precomputed").fit(Network.dense().ntk()(X), y)
    assert NTKRegressor(kernel="precomputed").fit(X @ X.T, along).score(X @ X.T, along) > 0.9
    remedied = NTKRegressor(kernel=Network.dense(bias_std=1).ntk()).fit(X[:100], y[:100])
    assert remedied.score(X[100:], y[100:]) > 0.9


@each_seed
def test_a_constant_graph_kernel_is_refused(seed):
    graphs, labels = random_graphs(seed)
    with pytest.raises(ValueError, match=r"could only guess.*normalize"):
        NTKClassifier(kernel=Network.graph(normalize=True).ntk()).fit(graphs, labels)
    remedied = NTKClassifier(kernel=Network.graph().ntk()).fit(graphs[:50], labels[:50])
    assert remedied.score(graphs[50:], labels[50:]) > 0.85


@each_seed
def test_an_offset_that_float32_cannot_carry(seed):
    images, labels = stripes(seed)
    images += 10.0 ** (2 + seed)
    kernel = Network.myrtle((8, 8, 1)).ntk(dtype="float32")
    model = NTKClassifier(kernel=kernel).fit(images[:50], labels[:50])
    assert model.score(images[50:], labels[50:]) > 0.9


@each_seed
def test_images_so_faint_that_float32_underflows(seed):
    images, labels = stripes(seed)
    images *= 10.0 ** (-20 - 3 * seed)
    kernel = Network.myrtle((8, 8, 1)).ntk(dtype="float32")
    model = NTKClassifier(kernel=kernel).fit(images[:50], labels[:50])
    assert model.score(images[50:], labels[50:]) > 0.9


@each_seed
def test_the_noise_does_not_depend_on_whether_the_matrix_is_kept(seed):
    source = np.random.default_rng(seed)
    labels = np.arange(300) % 5
    X = source.normal(size=(300, 60)) + 0.4 * source.normal(size=(5, 60))[labels]
    X *= np.arange(1, 61) ** -1.0  # a few huge directions, which say little
    kernel = NeuralTangentKernel(depth=1)
    with pytest.warns(UserWarning, match="drowns"):
        on_rows = NTKClassifier(kernel=kernel).fit(X[:120], labels[:120])
    on_matrix = NTKClassifier(kernel="precomputed").fit(kernel(X[:120]), labels[:120])
    want = on_matrix.predict_proba(kernel(X[120:], X[:120]))
    assert_allclose(on_rows.predict_proba(X[120:]), want, atol=1e-5)
    assert on_rows.score(X[120:], labels[120:]) > 0.4


@pytest.mark.parametrize("length", [1e-4, 1e4])
def test_tuning_leaves_a_start_where_the_evidence_is_flat(rng, length):
    X = rng.uniform(-3, 3, (150, 2))
    y = np.sin(2 * X[:, 0]) * X[:, 1]
    model = NTKRegressor(kernel=RBF(length), tune_kernel=True).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.9


def test_tuning_a_kernel_without_hyperparameters_warns(rng):
    X = rng.normal(size=(30, 2))
    with pytest.warns(UserWarning, match="tune_kernel"):
        NTKRegressor(kernel=RBF(1, "fixed"), tune_kernel=True).fit(X, X[:, 0])
