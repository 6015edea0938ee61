"""Predicting one row, and adding one, with 2,000 training rows of Friedman 1."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from fastntk import NTKRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from .. import datasets
from ..figures import Figure, speedup, time_ratio
from ..harness import seconds, timed


def single_rows() -> Iterator[Figure]:
    X, X_new, y, y_new = datasets.synthetic(2000)
    model = NTKRegressor().fit(X, y)
    peer = GaussianProcessRegressor(RBF(3.0), alpha=0.1, optimizer=None).fit(X, y)
    for case, return_std in (("one row's mean", False), ("one row's mean and deviation", True)):
        ours = seconds(partial(model.predict, X_new[:1], return_std), 1)
        theirs = seconds(partial(peer.predict, X_new[:1], return_std), 1)
        yield from time_ratio(f"{case}, against an RBF process", ours, theirs, 1)
    updates = [timed(partial(model.partial_fit, X_new[[i]], y_new[[i]]))[0] for i in range(100)]
    update = float(np.mean(updates))
    refit = seconds(partial(NTKRegressor().fit, X, y))
    yield from speedup("`partial_fit` of one row, against a refit", update, refit, 50)
