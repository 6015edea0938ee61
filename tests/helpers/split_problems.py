"""Small regression problems, made up and real, each split into rows to fit and new rows."""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.preprocessing import scale


class Split(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    X_new: np.ndarray
    y_new: np.ndarray

    def error(self, model):
        return np.sqrt(np.mean((model.predict(self.X_new) - self.y_new) ** 2))

    def interval(self, model):
        """Return the ends of the 90% intervals."""
        if hasattr(model, "predict_interval"):
            return model.predict_interval(self.X_new, 0.9).T
        mean, deviation = model.predict(self.X_new, return_std=True)
        return mean - 1.645 * deviation, mean + 1.645 * deviation

    def coverage(self, model):
        low, high = self.interval(model)
        return np.mean((low <= self.y_new) & (self.y_new <= high))

    def width(self, model):
        low, high = self.interval(model)
        return np.median(high - low)


def split(seed, rows=200):
    """Return Friedman's first problem for an even seed, and the diabetes table for an odd one."""
    if seed % 2:
        X, y = load_diabetes(return_X_y=True)
    else:
        X, y = make_friedman1(rows + 300, 6, noise=1, random_state=seed)
    order = np.random.default_rng(seed).permutation(len(y))
    X, y = scale(X)[order], y[order]
    return Split(X[:rows], y[:rows], X[rows:], y[rows:])
