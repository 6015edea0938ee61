"""Checks that the functions here share."""

import numpy as np
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_array, check_consistent_length, column_or_1d

from .._gp.observations import Observations, TargetScale, merge
from .._kernels import structure
from .._kernels.interface import adapt
from .._util import memory
from .._util.typing import Data, Floats, Rows


def rows(X: Data, name: str = "X", like: Rows | None = None) -> Rows:
    checked = check_array(X, accept_sparse="csr", dtype=np.float64, input_name=name)
    if like is not None and checked.shape[1] != like.shape[1]:
        raise ValueError(
            f"{name} has {checked.shape[1]} features, but the training rows have {like.shape[1]}."
        )
    return checked


def dense_problem(kernel: Kernel, X: Data) -> Rows:
    """Return the rows, if the kernel is usable and a few of their Gram matrices fit."""
    structure.noise_free(kernel)
    checked = rows(X)
    adapt(kernel).describe(checked)
    memory.require(
        32 * checked.shape[0] ** 2, f"A dense fit to {checked.shape[0]:,} rows", "Pass a subsample."
    )
    return checked


def targets(X: Rows, y: Data) -> Floats:
    """Return real targets as columns."""
    Y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
    check_consistent_length(X, Y)
    return Y.reshape(len(Y), -1)


def normalized(X: Rows, y: Data) -> tuple[Observations, bool]:
    """Prepare a fit like the estimators', and say whether y holds two classes, now ±1."""
    y = check_array(y, dtype=None, ensure_2d=False, input_name="y")
    text = y.dtype.kind in "US" or isinstance(y.flat[0], str)
    y = y if text else check_array(y.astype(float), ensure_2d=False, input_name="y")
    if binary := y.size == len(y) and len(np.unique(y)) == 2:
        Y = targets(X, np.where(column_or_1d(y) == np.unique(y)[1], 1.0, -1.0))
    elif text:
        raise ValueError(
            "y must hold numbers or two classes; encode more classes as indicator columns."
        )
    else:
        Y = targets(X, y)
        Y = TargetScale.of(Y, np.ones(len(Y))).standardize(Y)
    if not Y.any(axis=0).all():
        raise ValueError("y is constant, so it cannot tell kernels apart.")
    return merge(X, Y, np.ones(len(Y)))[0], binary
