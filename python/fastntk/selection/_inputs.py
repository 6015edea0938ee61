"""Checks that the functions here share."""

from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_consistent_length, column_or_1d

from .._gp import inspection, observations
from .._gp.observations import Observations, Originals, merge
from .._kernels import structure
from .._kernels.interface import adapt
from .._util import checks, memory
from .._util.typing import Data, Floats, Rows


def rows(kernel: Kernel | None, X: Data, name: str = "X", like: Rows | None = None) -> Rows:
    """Return checked rows for a kernel, as wide as `like` if that is given."""
    X = structure.flattened(kernel, checks.present(X, name), name)
    checked = checks.array(X, name, accept_sparse="csr")
    if like is not None and checked.shape[1] != like.shape[1]:
        raise ValueError(
            f"{name} has {checked.shape[1]} features, but the training rows have {like.shape[1]}."
        )
    return checked


def require_dense_fit(kernel: Kernel, X: Rows) -> None:
    """Raise unless the kernel is usable on these rows, and a few of their Gram matrices fit."""
    adapt(structure.noise_free(kernel)).describe(X)
    n = X.shape[0]
    memory.require(32 * n * n, f"A dense fit to {n:,} rows", "Pass a subsample.")


def targets(X: Rows, y: Data) -> Floats:
    """Return real targets as columns."""
    Y = checks.array(y, "y", ensure_2d=False)
    check_consistent_length(X, Y)
    return Y.reshape(len(Y), -1)


class Standardized(NamedTuple):
    """A training set as the estimators would prepare it."""

    data: Observations
    originals: Originals
    is_binary: bool  # whether y holds two classes, which are now ±1


def standardized(X: Rows, y: Data) -> Standardized:
    """Standardise real targets or code two classes, and merge repeated rows."""
    y = checks.present(y, "y")
    names = checks.column_names(y)
    y = checks.array(y, "y", dtype=None, ensure_2d=False)
    is_text = y.dtype.kind in "US" or isinstance(y.flat[0], str)
    if not is_text:
        y = checks.array(y.astype(float), "y", ensure_2d=False)
    is_binary = y.size == len(y) and len(np.unique(y)) == 2
    if is_binary:
        Y = targets(X, np.where(column_or_1d(y) == np.unique(y)[1], 1.0, -1.0))
    elif is_text:
        raise ValueError(
            "y must hold numbers or two classes; encode more classes as indicator columns."
        )
    else:
        Y = targets(X, y)
        places = observations.merge(X, Y)[1]  # each distinct row counts once, as in the estimators
        Y = observations.standardized(Y, weights=1 / np.bincount(places)[places])
        inspection.inspect_targets(Y, names)
    if not Y.any(axis=0).all():
        raise ValueError("y is constant, so it cannot tell kernels apart.")
    data, places = merge(X, Y)
    return Standardized(data, Originals(places, Y, np.ones(len(Y))), is_binary)
