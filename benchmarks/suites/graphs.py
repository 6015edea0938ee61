"""Kernels of graphs: speed beside NumPy, and accuracy.

With AVX2, a graph kernel spends about half of its time in the ReLU layers, a quarter in summing
over neighbours, which the level-2 cache limits, and 7% in transposing.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from functools import partial

import networkx as nx
import numpy as np
from fastntk import GraphClassifier, Network
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

from .. import datasets, harness, plain_kernels
from ..datasets import Floats, GraphSet, Split
from ..figures import Figure, speedup
from ..fits import Classification, calibrated_svm, classify, mean_of

#: Du et al. (2019), with the best setting after the fact.
PUBLISHED = {"MUTAG": 90, "PTC": 67.9, "PROTEINS": 75.6, "IMDBBINARY": 76.9}
TIMED = (4, 2, "sum", True)
RANDOM = "120 random graphs of 1 to 80 nodes"
TIMED_PAIRS = 10_000  # of the loop, which would take minutes for all


def timed_graphs(name: str) -> list[tuple[sparse.csr_array, NDArray[np.int64]]]:
    if name != RANDOM:
        return datasets.graphs(name).graphs
    source = np.random.default_rng(0)
    graphs = (nx.gnm_random_graph(n, 2 * n, source) for n in source.integers(1, 81, 120).tolist())
    return [(nx.to_scipy_sparse_array(g), source.integers(5, size=len(g))) for g in graphs]


def extra_memory(name: str) -> float:
    graphs = timed_graphs(name)
    before = harness.resident()
    gram = Network.graph(*TIMED).ntk()(graphs)
    return (harness.peak() - before - gram.nbytes) / 1e6


def matrix_speed(name: str) -> Iterator[Figure]:
    graphs, network = timed_graphs(name), Network.graph(*TIMED)
    gram = network.ntk()(graphs)
    ours = harness.seconds(partial(network.ntk(), graphs))
    single = harness.seconds(partial(network.ntk(dtype="float32"), graphs))
    plain = plain_kernels.Graphs(*TIMED)
    one_hot = np.eye(1 + max(labels.max() for _, labels in graphs))
    prepared = [plain.prepare(adjacency.toarray(), one_hot[labels]) for adjacency, labels in graphs]
    triangle = np.transpose(np.tril_indices(len(graphs)))
    pairs = np.random.default_rng(0).permutation(triangle)[:TIMED_PAIRS]
    loop, entries = harness.timed(
        lambda: [plain.entry(prepared[i], prepared[j])[1] for i, j in pairs]
    )
    case = f"{name}, graph kernel"
    baseline = loop * len(triangle) / len(pairs)
    yield from speedup(case, ours, baseline, 30 if name in (RANDOM, "MUTAG") else 20)
    yield Figure(case, "float32 speed-up", baseline / single, "×")
    extra = harness.in_fresh_process(extra_memory, name)
    yield Figure(case, "extra memory", extra, "MB", high=100)
    error = np.abs(gram[tuple(pairs.T)] / entries - 1).max()
    yield Figure(case, "relative error", error, high=1e-7)


def speed() -> Iterator[Figure]:
    for name in (RANDOM, "MUTAG", "PROTEINS", "IMDBBINARY"):
        yield from matrix_speed(name)


def subtree_counts(data: GraphSet) -> Floats:
    """Return the features of the Weisfeiler-Lehman kernel of height 3, at length 1."""
    counts = []
    for adjacency, labels in data.graphs:
        graph = nx.from_scipy_sparse_array(adjacency)
        nx.set_node_attributes(graph, dict(enumerate(map(str, labels))), "label")
        hashes = nx.weisfeiler_lehman_subgraph_hashes(
            graph, node_attr="label", include_initial_labels=True
        )
        counts.append(Counter(itertools.chain.from_iterable(hashes.values())))
    features = normalize(DictVectorizer().fit_transform(counts))
    values, vectors = np.linalg.eigh((features @ features.T).toarray())
    return vectors * np.sqrt(np.maximum(values, 0))  # the same distances, in far fewer columns


def on_folds(model: ClassifierMixin, X: Floats, data: GraphSet) -> Classification:
    tests = (data.fold == fold for fold in range(10))
    return mean_of([classify(model, Split(X[~t], X[t], data.y[~t], data.y[t])) for t in tests])


def accuracy(*names: str) -> Iterator[Figure]:
    """On the published folds. The defaults were chosen on random folds of up to 600 graphs of each set."""
    for name in names:
        data = datasets.graphs(name)
        graphs = np.fromiter(data.graphs, object)
        ours = on_folds(GraphClassifier(), graphs, data)
        theirs = on_folds(calibrated_svm(data.y), subtree_counts(data), data)
        yield from ours.figures(name, "fastntk")
        yield from theirs.figures(name, "peer")
        yield Figure(name, "lead in log loss", theirs.log_loss - ours.log_loss, low=0)
        yield Figure(name, "published", PUBLISHED[name], "%", note="Not measured here.")
