"""kernel="precomputed": matrices in the place of rows.

The process is fitted to positions in the matrix, and equal rows share one position.
"""

import numpy as np
from scipy import sparse

from .._gp import rounding
from .._gp.process import Process
from .._kernels.known import KnownEntries, Precomputed
from .._util import arrays, checks, memory
from .._util.typing import Data, Floats, Ints

NAME = "precomputed"

_ASYMMETRY = 1e-4  # allows for float32
_EQUALITY = 1e-13


def refusal(what: str, needs: str) -> ValueError:
    """Return the error for something that a matrix is not enough for."""
    return ValueError(
        f"With kernel='precomputed' there can be no {what}, for lack of {needs}. "
        "Fit with the kernel itself: a costly one's entries are then computed only once, too."
    )


def check_matrix(K: Data) -> None:
    """Raise unless K is a dense matrix of finite numbers."""
    if sparse.issparse(K):
        raise TypeError("A precomputed kernel matrix must be dense; pass X.toarray().")
    if np.ndim(K) != 2:
        raise ValueError(
            f"With kernel='precomputed', X must be a kernel matrix, but has shape {np.shape(K)}; "
            "make one with fastntk.gram."
        )
    values = checks.rows(K)
    if values.size and not np.isfinite([values.min(), values.max()]).all():
        raise ValueError(
            "The precomputed kernel matrix contains NaN or infinity. If it is an unfinished "
            "file of fastntk.gram, repeat that call to finish it."
        )


def check_test_matrix(K: Data, training_rows: int) -> None:
    """Raise unless K can be the kernel between new rows and the training rows."""
    check_matrix(K)
    if np.shape(K)[1] != training_rows:
        raise ValueError(
            f"With kernel='precomputed', X needs a column for each of the {training_rows} training "
            f"rows, but has shape {np.shape(K)}; pass kernel(X_new, X_train)."
        )


def read(K: Data) -> tuple[KnownEntries, Floats]:
    """Check and copy a training matrix. Also return the rows that stand for it."""
    check_matrix(K)
    given = checks.rows(K)
    n = len(given)
    if given.shape != (n, n):
        raise ValueError(
            f"With kernel='precomputed', X must be square, but has shape {given.shape}; "
            "pass kernel(X_train)."
        )
    memory.require(8 * n * n, f"A copy of the kernel matrix of {n:,} rows", "Fit fewer rows.")
    matrix = np.array(given, np.float64, order="C")
    _require_symmetry(matrix)
    arrays.mirror_lower(matrix)
    positions = _first_equal_rows(matrix)
    if not rounding.repair(matrix):
        raise ValueError(
            "The precomputed kernel matrix is not positive semi-definite, even allowing for "
            "rounding. Pass a kernel's matrix, and not distances or other similarities."
        )
    return KnownEntries.precomputed(matrix), Precomputed.rows(positions)


def _require_symmetry(matrix: Floats) -> None:
    norms = np.sqrt(np.abs(np.diagonal(matrix)))
    for rows in arrays.blocks(len(matrix), len(matrix)):
        sizes = np.maximum(np.outer(norms[rows], norms), np.abs(matrix[rows]))
        is_uneven = np.abs(matrix[rows] - matrix[:, rows].T) > _ASYMMETRY * sizes
        if is_uneven.any():
            row, column = np.argwhere(is_uneven)[0] + (rows.start, 0)
            raise ValueError(
                f"The precomputed kernel matrix is not symmetric: entry ({row}, {column}) is "
                f"{matrix[row, column]:.6g}, but its mirror image {matrix[column, row]:.6g}. "
                "Pass kernel(X_train), with the same rows on both sides."
            )


def _first_equal_rows(matrix: Floats) -> Ints:
    """Return, for each row, the first one that equals it but for float64's rounding."""
    diagonal = np.diagonal(matrix)
    firsts = np.arange(len(matrix))
    for row, entries in enumerate(matrix):
        tolerance = _EQUALITY * np.abs(entries).max()
        is_near = np.abs(entries[:row] - diagonal[row]) <= tolerance
        is_near &= np.abs(diagonal[:row] - diagonal[row]) <= tolerance
        is_near &= firsts[:row] == np.arange(row)
        for other in np.flatnonzero(is_near):
            if np.abs(matrix[other] - entries).max() <= tolerance:
                firsts[row] = other
                break
    return firsts


def means(process: Process, K: Floats) -> Floats:
    """Return the posterior means, (m, t), given the kernel (m, n) with all training rows."""
    solver = process.solver
    columns = Precomputed.positions(solver.data.X)
    parts = [solver.means_from(K[rows][:, columns]) for rows in arrays.blocks(*K.shape)]
    return process.targets.restore(np.concatenate(parts))
