"""Kernels of graphs and of sequences: speed beside NumPy, and accuracy."""

import itertools
import warnings
from collections.abc import Iterator

import numpy as np
from fastntk import Network, NTKClassifier
from fastntk._util.typing import Floats
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier

from . import datasets, few_shot, harness, plain_kernels
from .datasets import GraphSet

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


def extra_memory(name: str) -> float:
    graphs = datasets.graphs(name).graphs
    before = harness.resident()
    gram = Network.graph(*TIMED).ntk()(graphs)
    return (harness.peak() - before - gram.nbytes) / 1e6


def graph_speed(name: str) -> None:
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
    harness.speedup(f"{name}, the whole matrix", ours, loop * len(triangle) / TIMED_PAIRS, 20)
    extra = harness.in_fresh_process(extra_memory, name)
    harness.target(f"{name}, memory beyond the result", extra, " MB", high=100)
    error = np.abs(gram[tuple(pairs.T)] / entries - 1).max()
    harness.target(f"{name}, relative error", error, high=1e-7)


def sequence_speed(name: str) -> None:
    data = datasets.series(name)
    X = np.vstack([data.X, data.X_test])[:, :, None]
    kernel, plain = Network.recurrent().ntk(), plain_kernels.Sequences(plain_kernels.erf, 1, 1, 0.1)
    ours, peer = harness.seconds(lambda: kernel(X)), harness.seconds(lambda: plain.last(X, X))
    harness.speedup(f"{name}, recurrent", ours, peer, 10)
    expected = plain.last(X, X)[1]
    error = np.abs(kernel(X) - expected).max() / expected.max()
    harness.target(f"{name}, error against the largest entry", error, high=1e-7)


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


def report(name: str, method: str, results: list[list[tuple[float, float]]]) -> None:
    """Choose in each fold the setting of the highest merit, given each setting's `by_fold`."""
    merits, accuracies = np.transpose(results)
    inside = accuracies[range(10), merits.argmax(axis=1)].mean()
    wanted, paper = PUBLISHED[name]
    detail = f"best after the fact {accuracies.mean(axis=0).max():.1f}%; the paper's {paper:.1f}%"
    harness.target(f"{name}, chosen {method}", inside, "%", low=wanted - 3, detail=detail)


def graph_accuracy(name: str) -> None:
    data = datasets.graphs(name)
    report(name, "by the evidence", [by_fold(gram, data) for gram in grams(data)])


def accuracy_with_noise(name: str) -> None:
    data = datasets.graphs(name)
    results = [by_fold(gram, data, noise) for gram in grams(data) for noise in NOISES]
    report(name, "with the noise, by leave-one-out", results)


def series_accuracy() -> None:
    grid = {
        "kernel__weight_std": [1.0, 1.4, 2.0],
        "kernel__input_std": [0.1, 0.3, 1.0],
        "kernel__readout": ["last", "mean"],
    }
    recurrent = NTKClassifier(kernel=Network.recurrent(bidirectional=True).ntk())
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    harness.header("series", "recurrent, searched", "convolutional, pool", "1-nearest neighbour")
    for name in datasets.SERIES:
        data = datasets.series(name)
        models = (
            GridSearchCV(recurrent, grid, scoring="neg_log_loss", cv=folds),
            few_shot.series_models(data.X)["5 layers, pool"],
            KNeighborsClassifier(1),
        )
        harness.row(name, *(few_shot.outcome(model, data) for model in models))


def run() -> None:
    warnings.simplefilter("ignore")
    harness.targets()
    for name in ("PROTEINS", "IMDBBINARY"):
        graph_speed(name)
    for name in ("ItalyPowerDemand", "GunPoint"):
        sequence_speed(name)
    for name in PUBLISHED:
        graph_accuracy(name)
    for name in ("MUTAG", "PTC"):  # on which the evidence takes too much for noise
        accuracy_with_noise(name)
    print()
    series_accuracy()
