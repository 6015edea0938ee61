"""Kernels of series: the recurrent one's speed beside NumPy, and accuracy on published splits."""

import warnings
from collections.abc import Iterator

import numpy as np
from fastntk import Network, NTKClassifier
from sklearn.base import ClassifierMixin
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from .. import datasets, harness, plain_kernels
from ..figures import Figure, speedup
from ..fits import classify

RECURRENT_GRID = {
    "kernel__weight_std": [1.0, 1.4, 2.0],
    "kernel__input_std": [0.1, 0.3, 1.0],
    "kernel__readout": ["last", "mean"],
}


def recurrent_speed(name: str) -> Iterator[Figure]:
    data = datasets.series(name)
    X = np.vstack([data.X, data.X_test])[:, :, None]
    kernel = Network.recurrent().ntk()
    plain = plain_kernels.Sequences(plain_kernels.erf, 1, 1, 0.1)
    ours = harness.seconds(lambda: kernel(X))
    theirs = harness.seconds(lambda: plain.last(X, X))
    case = f"{name}, recurrent kernel"
    yield from speedup(case, ours, theirs, 10)
    _, expected = plain.last(X, X)
    error = np.abs(kernel(X) - expected).max() / expected.max()
    yield Figure(case, "relative error", error, high=1e-7, note="Relative to the largest entry.")


def convolutional(length: int, readout: str) -> NTKClassifier:
    network = Network.convolutional(
        (length, 1), 5, window=9, readout=readout, weight_std=1.4, bias_std=0.1
    )
    return NTKClassifier(kernel=network.ntk())


def models(length: int) -> dict[str, ClassifierMixin]:
    recurrent = NTKClassifier(kernel=Network.recurrent(bidirectional=True).ntk())
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    return {
        "pool": convolutional(length, "pool"),
        "flatten": convolutional(length, "flatten"),
        "recurrent": GridSearchCV(recurrent, RECURRENT_GRID, scoring="neg_log_loss", cv=folds),
        "dense NTK": NTKClassifier(),
        "RBF SVM": SVC(C=10),
        "1-nearest neighbour": KNeighborsClassifier(1),
    }


def speed_and_accuracy() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    for name in ("ItalyPowerDemand", "GunPoint"):
        yield from recurrent_speed(name)
    for name in datasets.SERIES:
        data = datasets.series(name)
        for title, model in models(data.X.shape[1]).items():
            yield from classify(model, data).figures(name, title)
