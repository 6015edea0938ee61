"""Look for data that a kernel would fit badly without a word; see ntkcore/gp/survey.go."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import Kernel

from .._kernels.base import Geometry
from .._kernels.interface import adapt
from .._native import tables
from .._native.abi import Out
from .._native.call import call
from .._util.arrays import plain, stored_width
from .._util.typing import Floats, Rows


def _inspect(X: Rows, geometry: Geometry, names: Sequence[object], origin: Floats) -> None:
    call(
        "inspect_rows",
        *tables.rows(X),
        tables.optional_vector(geometry.origin),
        tables.optional_vector(geometry.scales),
        geometry.scales_known,
        tables.names(names),
        geometry.origin_matters,
        Out(origin),
        work=200 * X.shape[0] * stored_width(X),
    )


def inspect_for(kernel: Kernel, X: Rows, names: Sequence[object]) -> None:
    """Warn of rows that lie far from the kernel's origin, and of features that drown others."""
    _inspect(X, adapt(kernel).geometry(X.shape[1]), names, np.empty(0))


def origin_for(X: Rows, scales: Floats | None, names: Sequence[object]) -> Floats | None:
    """As `inspect_for` an NTK with these scales, but return the centre of dense rows that lie far."""
    origin = np.full(0 if sparse.issparse(X) else X.shape[1], np.nan)
    _inspect(X, Geometry(scales=scales), names, origin)
    return origin if np.isfinite(origin).any() else None


def inspect_targets(Y: Floats, weights: Floats, names: Sequence[object]) -> None:
    """Warn if a few wild values of standardised targets would decide the fit."""
    arguments = (*tables.matrix(Y), plain(weights), tables.names(names))
    call("inspect_targets", *arguments, work=100 * Y.size)
