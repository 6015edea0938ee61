"""Look for data that a kernel would fit badly without a word; see ntkcore/internal/inspect."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import Kernel

from .._kernels.base import Geometry
from .._kernels.interface import adapt
from .._native import tables
from .._native.abi import Out
from .._native.call import call
from .._util.arrays import stored_width
from .._util.typing import Floats, Rows


def _inspect(X: Rows, geometry: Geometry, names: Sequence[object], origin: Floats) -> None:
    arguments = (*tables.rows(X), tables.fields(geometry.fields()), tables.names(names))
    call("inspect_rows", *arguments, Out(origin), work=200 * X.shape[0] * stored_width(X))


def inspect_for(kernel: Kernel, X: Rows, names: Sequence[object]) -> None:
    """Warn of rows that lie far from the kernel's origin, and of features that drown others."""
    _inspect(X, adapt(kernel).geometry(X.shape[1]), names, np.empty(0))


def origin_for(X: Rows, names: Sequence[object]) -> Floats | None:
    """As `inspect_for` an NTK, but return the centre of dense rows that lie far."""
    origin = np.full(0 if sparse.issparse(X) else X.shape[1], np.nan)
    _inspect(X, Geometry(), names, origin)
    return origin if np.isfinite(origin).any() else None


def inspect_targets(Y: Floats, names: Sequence[object]) -> None:
    """Warn if a few outliers among standardised targets would decide a fit."""
    call("inspect_targets", *tables.matrix(Y), tables.names(names), work=100 * Y.size)
