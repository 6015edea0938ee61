"""Kernels of graphs: speed beside NumPy, and accuracy.

On an Intel Xeon with AVX-512, a graph kernel spends about 42% of its time in the ReLU layers, 23%
in summing over neighbours, which the level-2 cache limits, and 6% each in transposing and in the
read-out.
"""

import itertools
import warnings
from collections.abc import Iterator

import numpy as np
from fastntk import Network, NTKClassifier

from .. import datasets, harness, plain_kernels
from ..datasets import Floats, GraphSet
from ..figures import Figure, speedup

#: The accuracy to come within 3 points of, and the paper's, which is the best after the fact.
PUBLISHED = {
    "MUTAG": (87, 90),
    "PTC": (62, 67.9),
    "PROTEINS": (72.5, 75.6),
    "IMDBBINARY": (74, 76.9),
}
SETTINGS = list(itertools.product((1, 2, 4), (1, 2), ("sum", "mean"), (False, True)))
NOISES = (0.001, 0.01, 0.1)
TIMED = (4, 2, "sum", True)
TIMED_PAIRS = 10_000  # of the loop, which would take minutes for all
SMALL_SETS = ("MUTAG", "PTC")
SMALL_SET_NOTE = "On this set the evidence takes too much for noise."


def extra_memory(name: str) -> float:
    graphs = datasets.graphs(name).graphs
    before = harness.resident()
    gram = Network.graph(*TIMED).ntk()(graphs)
    return (harness.peak() - before - gram.nbytes) / 1e6


def matrix_speed(name: str) -> Iterator[Figure]:
    graphs = datasets.graphs(name).graphs
    ours, gram = harness.timed(lambda: Network.graph(*TIMED).ntk()(graphs))
    plain = plain_kernels.Graphs(*TIMED)
    one_hot = np.eye(1 + max(labels.max() for _, labels in graphs))
    prepared = [plain.prepare(adjacency.toarray(), one_hot[labels]) for adjacency, labels in graphs]
    triangle = np.transpose(np.tril_indices(len(graphs)))
    pairs = np.random.default_rng(0).choice(triangle, TIMED_PAIRS, replace=False)
    loop, entries = harness.timed(
        lambda: [plain.entry(prepared[i], prepared[j])[1] for i, j in pairs]
    )
    case = f"{name}, graph kernel"
    yield from speedup(case, ours, loop * len(triangle) / TIMED_PAIRS, 20)
    extra = harness.in_fresh_process(extra_memory, name)
    yield Figure(case, "extra memory", extra, "MB", high=100)
    error = np.abs(gram[tuple(pairs.T)] / entries - 1).max()
    yield Figure(case, "relative error", error, high=1e-7)


def speed() -> Iterator[Figure]:
    for name in ("PROTEINS", "IMDBBINARY"):
        yield from matrix_speed(name)


def by_fold(gram: Floats, data: GraphSet, noise: float | str = "auto") -> list[tuple[float, float]]:
    """Return a merit on each fold's training graphs, and the accuracy on its test graphs.

    The merit is the evidence if that tunes the noise, and otherwise the leave-one-out accuracy.
    """
    results = []
    for fold in range(10):
        train, test = data.fold != fold, data.fold == fold
        model = NTKClassifier(kernel="precomputed", noise=noise)
        model.fit(gram[train][:, train], data.y[train])
        if noise == "auto":
            merit = model.log_marginal_likelihood_value_
        else:
            merit = np.mean(model.loo_predict() == data.y[train])
        accuracy = 100 * model.score(gram[test][:, train], data.y[test])
        results.append((merit, accuracy))
    return results


def grams(data: GraphSet) -> Iterator[Floats]:
    return (Network.graph(*setting, normalize=True).ntk()(data.graphs) for setting in SETTINGS)


def accuracy_figures(
    name: str, method: str, results: list[list[tuple[float, float]]], note: str = ""
) -> Iterator[Figure]:
    """Choose in each fold the setting of the highest merit, given each setting's `by_fold`."""
    merits, accuracies = np.transpose(results)
    chosen = accuracies[range(10), merits.argmax(axis=1)].mean()
    wanted, paper = PUBLISHED[name]
    case = f"{name}, {method}"
    yield Figure(case, "accuracy", chosen, "%", low=wanted - 3, note=note)
    yield Figure(case, "best after the fact", accuracies.mean(axis=0).max(), "%")
    yield Figure(case, "published", paper, "%", note="Du et al., 2019; not measured here.")


def by_evidence(name: str) -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    data = datasets.graphs(name)
    results = [by_fold(gram, data) for gram in grams(data)]
    note = SMALL_SET_NOTE if name in SMALL_SETS else ""
    yield from accuracy_figures(name, "by the evidence", results, note)


def by_leave_one_out(name: str) -> Iterator[Figure]:
    data = datasets.graphs(name)
    results = [by_fold(gram, data, noise) for gram in grams(data) for noise in NOISES]
    yield from accuracy_figures(name, "by leave-one-out", results)


def small_sets() -> Iterator[Figure]:
    for name in SMALL_SETS:
        yield from by_evidence(name)
        yield from by_leave_one_out(name)
