"""Degenerate regression problems, as (rows, targets) by name."""

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.preprocessing import scale

X, y = make_friedman1(90, 5, noise=1.0, random_state=0)
X = scale(X)
X.flags.writeable = y.flags.writeable = False

HARD = {
    "collinear rows": (np.outer(np.linspace(-3, 3, 50), [1, 2]), np.linspace(-3, 3, 50) ** 2),
    "constant column": (np.c_[X, np.full(90, 1e3)], y),
    "equal rows": (np.ones((9, 2)), y[:9]),
    "zero rows": (np.zeros((9, 2)), y[:9]),
    "constant target": (X, np.full(90, 0.1)),
    "one constant target": (X, np.c_[y, np.ones(90)]),
    "pure noise": (X, np.random.default_rng(5).normal(size=90)),
    "no noise": (X, X @ np.arange(5)),
    "one row": (X[:1], y[:1]),
    "two rows": (X[:2], y[:2]),
    "wide": (X.T, y[:5]),
    "uncentred": (X + 1e6, y),
}
