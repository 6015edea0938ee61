"""Kernels between graphs and between nodes."""

import itertools
import pickle
import warnings

import networkx as nx
import numpy as np
import pytest
from fastntk import Network, NTKClassifier, NTKRegressor, ScaledKernel, gram
from fastntk.selection import select_queries
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC

from benchmarks.plain_kernels import Graphs

AGGREGATIONS = ("sum", "mean", "symmetric")
EDGE = (np.ones((2, 2)), np.eye(2))


def random_graph(rng, nodes, width=3):
    """Return a directed, weighted graph with some loops."""
    adjacency = rng.random((nodes, nodes)) * (rng.random((nodes, nodes)) < 3 / (nodes + 3))
    return adjacency, rng.normal(size=(nodes, width))


def rings_and_trees(count=40):
    graphs = [
        nx.cycle_graph(5 + k // 2) if k % 2 else nx.random_labeled_tree(5 + k // 2, seed=k)
        for k in range(count)
    ]
    return graphs, np.arange(count) % 2


def assert_close(found, expected):
    scales = np.sqrt(np.outer(expected.diagonal(), expected.diagonal())).clip(1e-300)
    assert_allclose(found / scales, expected / scales, rtol=0, atol=1e-7)


@pytest.mark.parametrize("aggregate", AGGREGATIONS)
def test_the_oracle_against_a_wide_network(rng, aggregate):
    graphs, width = [random_graph(rng, nodes) for nodes in (3, 5)], 1500
    plain = Graphs(2, 2, aggregate, jumping=False)

    def sampled():
        weights = [rng.normal(size=(inputs, width)) for inputs in (3, width, width, width)]
        read_out, passes = rng.normal(size=width), []
        for adjacency, h in graphs:
            P, inputs, slopes, errors = plain.aggregation(adjacency), [], [], []
            for layer, W in enumerate(weights):
                inputs.append(h if layer % 2 else P @ h)
                slopes.append(np.sqrt(2 / width) * (inputs[-1] @ W > 0))
                h = slopes[-1] * (inputs[-1] @ W)
            back = np.tile(read_out, (len(h), 1))
            for layer in (3, 2, 1, 0):
                errors.insert(0, back * slopes[layer])
                back = errors[0] @ weights[layer].T
                back = back if layer % 2 else P.T @ back
            passes.append((h.sum(axis=0), inputs, errors))
        result = np.empty((2, 2, 2))
        for (i, x), (j, z) in itertools.product(enumerate(passes), repeat=2):
            layers = zip(x[1], z[1], x[2], z[2], strict=True)
            result[:, i, j] = x[0] @ z[0]
            result[1, i, j] += sum(np.sum((a @ b.T) * (c @ d.T)) for a, b, c, d in layers)
        return result

    assert_allclose(np.mean([sampled() for _ in range(8)], axis=0), plain.gram(graphs), rtol=0.12)


@pytest.mark.parametrize("aggregate", AGGREGATIONS)
@pytest.mark.parametrize(
    ("blocks", "layers", "jumping"), [(0, 1, False), (1, 3, False), (3, 2, True)]
)
def test_against_the_oracle(rng, backend, aggregate, blocks, layers, jumping):
    graphs = [random_graph(rng, nodes) for nodes in (1, 2, 7, 8, 9, 33, 60, 130, 5)]
    graphs += [(np.zeros((3, 3)), rng.normal(size=(3, 3))), (np.ones((4, 4)), np.zeros((4, 3)))]
    net = Network.graph(blocks, layers, aggregate, jumping)
    expected = Graphs(blocks, layers, aggregate, jumping).gram(graphs)
    for kernel, wanted in zip((net.nngp(), net.ntk()), expected, strict=True):
        found = kernel(graphs)
        assert_close(found, wanted)
        assert_array_equal(found, found.T)
        assert_array_equal(kernel.diag(graphs), found.diagonal())
        assert_allclose(kernel(graphs[:3], graphs[2:]), found[:3, 2:], rtol=1e-7, atol=1e-9)


def test_many_small_graphs_with_wide_features(rng):
    distinct = [random_graph(rng, nodes, width=300) for nodes in (1, 2, 3, 4, 6)]
    which = rng.integers(5, size=300)
    expected = Graphs(2, 1, "mean", True).gram(distinct)[1][np.ix_(which, which)]
    assert_close(Network.graph(2, 1, "mean", True).ntk()([distinct[k] for k in which]), expected)


def test_normalize(rng):
    graphs = [random_graph(rng, nodes) for nodes in (4, 9)] + [(np.ones((2, 2)), np.zeros((2, 3)))]
    plain, found = (Network.graph(normalize=flag).ntk()(graphs) for flag in (False, True))
    assert_array_equal(found.diagonal(), [1, 1, 0])
    assert_allclose(found[0], [1, plain[0, 1] / np.sqrt(plain[0, 0] * plain[1, 1]), 0])


def test_every_form_of_a_graph_gives_the_same():
    graphs = [nx.karate_club_graph(), nx.karate_club_graph().subgraph(range(9, 30))]
    matrices = [nx.to_numpy_array(graph) for graph in graphs]
    clubs = [[club for _, club in graph.nodes(data="club")] for graph in graphs]
    codes = [(np.array(own) == "Officer").astype(int) for own in clubs]
    oracle = Graphs(2, 2, "sum", False)
    one_hot = [np.eye(2)[own] for own in codes]
    expected = oracle.gram(list(zip(matrices, one_hot, strict=True)))[1]
    kernel = Network.graph(node_attribute="club").ntk()
    assert_close(kernel(graphs), expected)
    for features in (clubs, codes, one_hot, map(sparse.csr_array, one_hot)):
        assert_close(
            kernel(list(zip(map(sparse.csr_matrix, matrices), features, strict=True))), expected
        )

    by_degree = oracle.gram([(A, np.eye(60)[A.sum(axis=1).astype(int)]) for A in matrices])[1]
    for form in (graphs, matrices, [(A.tolist(), None) for A in matrices]):
        assert_close(Network.graph().ntk()(form), by_degree)


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        ((np.empty((0, 0)), np.empty((0, 2))), "no nodes"),
        (nx.Graph(), "no nodes"),
        ((np.ones((2, 3)), np.eye(2)), r"\(2, 3\), but must be square"),
        ((np.ones((2, 2)), np.ones((2, 3))), "3 features per node, but in graph 0 there are 2"),
        ((np.ones((3, 3)), np.eye(2)), "each of 3 nodes"),
        ((-np.ones((2, 2)), np.eye(2)), "negative"),
        ((np.ones((2, 2)), [[0, 1], [np.nan, 0]]), "NaN"),
        ((np.ones((2, 2)), ["a", "b"]), "node labels"),
        (nx.path_graph(2), "lacks the attribute 'kind'"),
        ("CCO", "real numbers"),
    ],
)
def test_a_bad_graph_is_named_by_its_position(graph, message):
    kernel = Network.graph(node_attribute="kind").ntk()
    with pytest.raises(ValueError, match=f"graph 2 of X.*{message}"):
        kernel([EDGE, EDGE, graph])
    with pytest.raises(ValueError, match=f"graph 2 of X.*{message}"):
        NTKRegressor(kernel=kernel).fit([EDGE, EDGE, graph], [1, 2, 3])


def test_masked_features_are_missing():
    graphs = [EDGE, (np.ones((2, 2)), np.ma.masked_equal(np.eye(2), 0))]
    with pytest.raises(ValueError, match=r"graph 1 of X.*masked"):
        Network.graph().ntk()(graphs)
    with pytest.raises(ValueError, match="masked"):
        NTKRegressor(kernel=Network.graph().ntk()).fit(graphs, [1, 2])


def test_what_graphs_cannot_do():
    graphs, y = rings_and_trees(8)
    kernel = Network.graph().ntk()
    with pytest.raises(TypeError, match="single one in a list"):
        kernel(graphs[0])
    with pytest.raises(ValueError, match="compared with"):
        kernel(graphs, [EDGE])
    with pytest.raises(ValueError, match="overflows"):
        Network.graph(blocks=300, layers=1).ntk()([np.ones((9, 9))])
    with pytest.raises(ValueError, match="aggregate must be"):
        Network.graph(aggregate="max")
    for options in ({"solver": "neighbors"}, {"feature_scales": "auto"}):
        with pytest.raises(ValueError, match="raphs, sequences"):
            NTKRegressor(kernel=kernel, **options).fit(graphs, y)
    with pytest.raises(ValueError, match="no gradients"):
        NTKRegressor(kernel=kernel).fit(graphs, y).predict_gradient(graphs)


def test_in_scikit_learn(tmp_path):
    graphs, y = rings_and_trees()
    kernel = Network.graph(normalize=True).ntk()
    assert not kernel.requires_vector_input
    model = NTKClassifier(kernel=kernel)
    assert cross_val_score(model, graphs, y, cv=3).mean() > 0.9
    search = GridSearchCV(model, {"kernel__blocks": [0, 2], "kernel__jumping": [True]}, cv=2)
    best = pickle.loads(pickle.dumps(search.fit(graphs, y).best_estimator_))
    assert best.predict([nx.cycle_graph(99), nx.star_graph(4)]).tolist() == [1, 0]
    assert not hasattr(best, "n_features_in_")

    matrix = gram(kernel, graphs, out=tmp_path / "gram.npy")
    assert_allclose(matrix, kernel(graphs))
    assert SVC(kernel="precomputed").fit(matrix, y).score(matrix, y) > 0.9
    objects = np.fromiter(graphs, object)
    process = GaussianProcessRegressor(ConstantKernel() * kernel + WhiteKernel(0.1, "fixed"))
    assert process.fit(objects, y).score(objects, y) > 0.8


def test_a_regression_is_the_dense_solve_also_row_by_row(rng):
    graphs = [random_graph(rng, nodes) for nodes in rng.integers(2, 9, 30)]
    y = np.array([features.sum() for _, features in graphs])
    model = NTKRegressor(kernel=Network.graph(1, 1).ntk(), noise=0.1).fit(graphs[:20], y[:20])
    model.partial_fit(graphs[20:25], y[20:25])
    peer = GaussianProcessRegressor(model.kernel_, optimizer=None, normalize_y=True)
    objects = np.fromiter(graphs, object)
    expected = peer.fit(objects[:25], y[:25]).predict(objects[25:])
    assert_allclose(model.predict(graphs[25:]), expected, rtol=1e-6)


@pytest.mark.parametrize("aggregate", AGGREGATIONS)
def test_between_nodes_against_the_oracle(rng, backend, aggregate):
    graph, oracle = random_graph(rng, 301), Graphs(2, 2, aggregate, True)
    prepared, net = oracle.prepare(*graph), Network.graph(2, 2, aggregate, True)
    for kernel, expected in zip(
        (net.nngp(), net.ntk()), oracle.between_nodes(prepared, prepared), strict=True
    ):
        nodes = kernel.between_nodes(graph)
        assert_close(nodes(np.arange(301)), expected)
        assert_allclose(nodes([[5], [0]], [7.0]), expected[[5, 0], 7:8], rtol=1e-7)
        assert_allclose(nodes.diag([3, 1]), expected.diagonal()[[3, 1]], rtol=1e-7)


def test_nodes_learn_from_a_few_labels():
    graph = nx.planted_partition_graph(3, 60, 0.25, 0.01, seed=0)
    nodes, y = np.arange(180), np.arange(180) // 60
    net = Network.graph(aggregate="symmetric", normalize=True)
    kernel = net.ntk().between_nodes((nx.to_scipy_sparse_array(graph), nodes))
    model = NTKClassifier(kernel=kernel).fit(nodes[::20], y[::20])
    assert pickle.loads(pickle.dumps(model)).score(nodes, y) > 0.95
    assert len(pickle.dumps(model)) < 8 * 180**2
    partial = NTKClassifier(kernel=kernel).fit(nodes[:120:15], y[:120:15])
    assert y[select_queries(partial, nodes, 1, strategy="reduction")] == 2
    deeper = clone(kernel).set_params(blocks=3)
    assert clone(kernel) == kernel != deeper
    assert deeper([0], [1]) > kernel([0], [1])


def test_bad_nodes():
    kernel = Network.graph().ntk().between_nodes(EDGE)
    for nodes in ([2], [-1], [0.5], [np.nan], [True, False], ["a"], [[0, 1]]):
        with pytest.raises(ValueError, match="positions"):
            kernel(nodes)
    with pytest.raises(MemoryError, match="1,000,000 nodes"):
        Network.graph().ntk().between_nodes(sparse.eye_array(10**6))


def test_parts_that_read_their_items_differently_are_refused():
    graphs, y = rings_and_trees(8)
    plain = Network.graph().ntk()
    for kernel in (plain + Network.recurrent().ntk(), plain * RBF(), ScaledKernel(plain, [1.0])):
        with pytest.raises(ValueError, match="different inputs"):
            NTKRegressor(kernel=kernel).fit(graphs, y)
    both = 2 * plain + Network.graph(blocks=1).nngp()
    assert_allclose(gram(both, graphs), both(graphs))


def test_degrees_are_no_labels():
    path = nx.path_graph(4)
    kernel = Network.graph().ntk()
    assert_allclose(kernel([(path, [1, 2, 2, 1])]), kernel([path]))
    with pytest.raises(ValueError, match=r"no node features.*node labels"):
        kernel([path], [(path, [1, 2, 2, 1])])
    with pytest.raises(ValueError, match="label is None"):
        kernel([(path, ["a", "b", None, "a"])])


def test_features_that_cancel_give_zero_when_normalised(rng):
    features = rng.normal(size=(30, 5, 2))
    graphs = [(np.ones((5, 5)), own - own.mean(axis=0)) for own in features]
    kernel = Network.graph(normalize=True).ntk()
    assert not kernel(graphs).any()
    assert not any(kernel.between_nodes(graph)(range(5)).any() for graph in graphs)


@pytest.mark.parametrize("weight", [1, 0.01])
def test_labels_that_contradict_each_other_give_even_odds(weight):
    graphs = [nx.path_graph(n) for n in range(3, 23)] * 2
    model = NTKClassifier(kernel=Network.graph().ntk())
    model.fit(graphs, [0] * 20 + [1] * 20, [weight] * 40)
    assert_allclose(model.predict_proba([nx.path_graph(5), nx.path_graph(30)]), 0.5, atol=0.02)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("known", [False, True])
def test_a_few_precise_rows_among_noisy_ones_are_no_cause_for_a_warning(rng, known):
    graphs = [nx.path_graph(n) for n in range(3, 43)]
    truth = np.arange(40.0)
    variances = np.where(np.arange(40) % 3 == 0, 0.01, 400)
    y = rng.normal(truth, variances**0.5)
    noise = {"noise_variance": variances} if known else {"sample_weight": 1 / variances}
    model = NTKRegressor(kernel=Network.graph().ntk()).fit(graphs, y, **noise)
    assert model.score(graphs, truth) > 0.99


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph, nx.MultiGraph, nx.MultiDiGraph])
def test_loops_in_networkx_are_ignored(kind):
    looped = nx.path_graph(4, kind)
    looped.add_edges_from([(1, 1), (1, 1), (3, 3, {"weight": 0.3})])
    kernel = Network.graph().ntk()
    assert_array_equal(kernel([looped]), kernel([nx.to_numpy_array(nx.path_graph(4, kind))]))


def test_repeated_entries_of_an_adjacency_are_summed():
    adjacency = sparse.coo_array(([3.0, -1.0, 1.0], ([0, 0, 1], [1, 1, 0])))
    kernel = Network.graph().ntk()
    assert_array_equal(kernel([adjacency]), kernel([adjacency.toarray()]))


def chain(labels):
    return nx.to_numpy_array(nx.path_graph(len(labels))), list(labels)


@pytest.mark.parametrize("Estimator", [NTKRegressor, NTKClassifier])
@pytest.mark.parametrize(
    ("fitted", "familiar", "new", "message"),
    [
        ("CO", "CN", "co", "letter case"),
        ("CO", "NO", [6, 8], "are text, but these are integers"),
        ([0, 1], [0, 5], "01", "are integers, but these are text"),
        ([1, 2], [0, 2], [0, 0], "not really new"),
    ],
)
def test_a_graph_of_only_new_labels_gets_a_warning(Estimator, fitted, familiar, new, message):
    graphs = [chain([fitted[k % 2]] * (2 + k)) for k in range(12)]
    model = Estimator(kernel=2 * Network.graph().ntk(), noise=0.1).fit(graphs, np.arange(12) % 2)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        model.predict([*graphs, chain(familiar)])
    with pytest.warns(UserWarning, match=f"1 of 2 graphs of X, first in graph 1.*{message}"):
        pickle.loads(pickle.dumps(model)).predict([graphs[0], chain(new)])


def test_a_graph_of_only_new_degrees_gets_a_warning():
    graphs = [nx.path_graph(n) for n in range(2, 9)]
    model = NTKRegressor(kernel=Network.graph().ntk(), noise=0.1).fit(graphs, range(7))
    with pytest.warns(UserWarning, match="label is its degree"):
        model.predict([nx.complete_graph(5)])


def some_graphs():
    source = np.random.default_rng(0)
    sizes = [1, 2, 200, *source.integers(3, 40, 140).tolist()]
    return [
        (nx.gnm_random_graph(size, 2 * size, source), source.normal(size=(size, 3)))
        for size in sizes
    ]


@pytest.mark.parametrize("kind", ["ntk", "nngp"])
def test_float32_is_good_to_four_digits(kind):
    graphs, network = some_graphs(), Network.graph(3, 2, "symmetric")
    single, want = getattr(network, kind)(dtype="float32"), getattr(network, kind)()(graphs)
    assert 1e-9 < abs(single(graphs) / want - 1).max() < 3e-4
    assert_allclose(single(graphs[:5], graphs), want[:5], rtol=3e-4)
    assert_allclose(single.diag(graphs), want.diagonal(), rtol=3e-4)


@pytest.mark.parametrize("size", [1e20, 1e-30])
def test_float32_refuses_what_it_cannot_hold_and_a_fit_falls_back(size):
    graphs = [(graph, size * features) for graph, features in some_graphs()[3:13]]
    kernel = Network.graph(normalize=True).ntk(dtype="float32")
    with pytest.raises(ValueError, match="or use float64"):
        kernel(graphs)
    assert "float32" not in repr(NTKRegressor(kernel=kernel).fit(graphs, np.arange(10)).kernel_)


@pytest.mark.parametrize("jumping", [False, True])
@pytest.mark.parametrize("normalize", [False, True])
def test_every_depth_comes_from_one_pass(jumping, normalize):
    graphs = some_graphs()
    kernels = [Network.graph(k, 2, jumping=jumping, normalize=normalize).ntk() for k in (1, 2, 3)]
    want = np.array([kernel(graphs) for kernel in kernels])
    assert_allclose(kernels[-1].at_every_depth(graphs), want, rtol=1e-12)
    assert_allclose(kernels[-1].at_every_depth(graphs[:3], graphs), want[:, :3], rtol=1e-6)
    with pytest.raises(ValueError, match="from 1 to 256 blocks"):
        Network.graph(0).ntk().at_every_depth(graphs)
