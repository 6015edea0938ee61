"""SeriesClassifier on the published splits of the UCR and UEA archives, beside MiniROCKET.

The defaults were chosen on a random resplit of the same sets.
"""

import os
import warnings
from collections.abc import Iterator

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from aeon.transformations.collection.convolution_based import MiniRocket
from fastntk import SeriesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .. import datasets
from ..datasets import Floats, Split
from ..figures import Figure
from ..fits import Classification, classify, mean_of

TARGETS = {"univariate": 90, "multivariate": 95}


def channels_first(X: Floats) -> Floats:
    return np.ascontiguousarray(np.atleast_3d(X).transpose(0, 2, 1))


def minirocket(data: Split) -> Classification:
    """Its ridge classifier has only certainties, so a logistic regression gives the log loss."""
    data = data._replace(X=channels_first(data.X), X_test=channels_first(data.X_test))
    ridge = classify(MiniRocketClassifier(n_jobs=os.cpu_count(), random_state=0), data)
    features = MiniRocket(n_jobs=os.cpu_count(), random_state=0).fit(data.X)
    data = data._replace(X=features.transform(data.X), X_test=features.transform(data.X_test))
    logistic = classify(make_pipeline(StandardScaler(), LogisticRegression()), data)
    return ridge._replace(log_loss=logistic.log_loss)


def classification() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    for name in ("Chinatown", "ERing"):  # compiles the peer, and loads the core
        minirocket(datasets.series(name, "ucr"))
        classify(SeriesClassifier(), datasets.series(name, "ucr"))
    runs: dict[str, list[tuple[Classification, Classification]]] = {kind: [] for kind in TARGETS}
    for name in datasets.archive_names():
        data = datasets.series(name, "ucr")
        ours, theirs = classify(SeriesClassifier(), data), minirocket(data)
        runs["univariate" if data.X.ndim == 2 else "multivariate"].append((ours, theirs))
        yield from ours.figures(name, "fastntk")
        yield from theirs.figures(name, "MiniROCKET")
    for kind, pairs in runs.items():
        case = f"{len(pairs)} {kind} sets"
        ours, theirs = map(mean_of, zip(*pairs, strict=True))
        yield from ours.figures(case, "fastntk", TARGETS[kind])
        yield from theirs.figures(case, "MiniROCKET")
        yield Figure(case, "lead in log loss", theirs.log_loss - ours.log_loss, low=0)
        yield Figure(case, "time ratio", ours.time / theirs.time, "×", high=3)
