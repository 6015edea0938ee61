"""Small tools for arrays."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from . import memory
from .interrupt import interruptibly
from .typing import Floats, Rows

_BLOCK_ENTRIES = 2**21


def blocks(rows: int, width: int) -> Iterator[slice]:
    """Cut `rows` rows of `width` numbers into slices of about 16 MB."""
    step = max(_BLOCK_ENTRIES // max(width, 1), 64)
    return (slice(first, min(first + step, rows)) for first in range(0, rows, step))


def product(a: Floats, b: Floats) -> Floats:
    """Return a @ b for two matrices, without copying either if it is contiguous.

    It uses SciPy's BLAS, as the core does. NumPy has a second copy with threads of
    its own, and the idle threads of each slow the other down.
    """
    if not (a.size and b.size):
        return np.zeros((a.shape[0], b.shape[1]))
    left, flip_left = _for_fortran(a)
    if b.shape[1] == 1:
        return blas.dgemv(1.0, left, b[:, 0], trans=flip_left)[:, None]
    right, flip_right = _for_fortran(b)
    return blas.dgemm(1.0, left, right, trans_a=flip_left, trans_b=flip_right)


def _for_fortran(matrix: Floats) -> tuple[Floats, bool]:
    return (matrix, False) if matrix.flags.f_contiguous else (matrix.T, True)


def eigh(matrix: Floats) -> tuple[Floats, Floats]:
    """Return a symmetric matrix's rising eigenvalues, and its eigenvectors."""
    _check_for_eigenvalues(matrix)
    # NumPy's routines release the GIL, which SciPy's do not.
    values, vectors = interruptibly(lambda: np.linalg.eigh(matrix))
    return values, vectors


def eigenvalues(matrix: Floats) -> Floats:
    """As `eigh`, without the vectors."""
    _check_for_eigenvalues(matrix)
    return interruptibly(lambda: np.linalg.eigvalsh(matrix).astype(np.float64))


def _check_for_eigenvalues(matrix: Floats) -> None:
    n = len(matrix)
    memory.require(32 * n * n, f"The eigendecomposition for {n:,} rows", "Pass fewer rows.")
    if not np.isfinite(matrix).all():
        raise ValueError("The kernel is not finite; check the kernel, or rescale the features.")


def diagonal(matrix: Floats) -> Floats:
    """Return a writeable view of a square matrix's diagonal."""
    return np.einsum("ii->i", matrix)


def mirror_lower(matrix: Floats) -> None:
    """Copy a square matrix's lower triangle to the upper one."""
    for rows in blocks(len(matrix), len(matrix)):
        square = matrix[rows, rows]
        square[:] = np.tril(square) + np.tril(square, -1).T
        matrix[rows, rows.stop :] = matrix[rows.stop :, rows].T


def plain(array: Floats) -> Floats:
    """Return an aligned, C-contiguous float64 array, uncopied if it is one."""
    array = np.ascontiguousarray(array, np.float64)
    return array if array.flags.aligned else array.copy()


def dense(X: Rows) -> Floats:
    """Return rows as a dense array, if that fits."""
    if isinstance(X, np.ndarray) or not sparse.issparse(X):
        return np.asarray(X, dtype=float)
    memory.require(32 * X.shape[0] * X.shape[1], "A dense copy of the rows", "Use fewer features.")
    return X.toarray()


def stored_width(X: Rows) -> int:
    """Return how many numbers a row takes in memory."""
    if isinstance(X, np.ndarray):
        return int(X.shape[1])
    return 3 * int(X.nnz) // max(int(X.shape[0]), 1) + 1
