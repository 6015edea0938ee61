"""A kernel matrix by blocks, with progress, in memory or in a file."""

import os
from pathlib import Path

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import Kernel

from .._util import dask_arrays
from .._util.typing import Data, Floats, Rows
from . import blocks, gram_file, structure
from .blocks import Matrix, Target, Workers


def gram(
    kernel: Kernel,
    X: Data,
    Y: Data | None = None,
    out: Floats | str | os.PathLike[str] | None = None,
    verbose: bool = False,
) -> Floats:
    """Compute `kernel(X, Y)` by blocks, so that long work can be watched and resumed.

    Without Y, only one triangle is computed. If X or Y is a Dask array, the blocks run
    on Dask's current cluster or scheduler.

    Parameters
    ----------
    kernel : scikit-learn kernel
        Any kernel, fastntk's or not.
    X : array of shape (n, features)
        Rows; or images, graphs or sequences, if the kernel takes them.
    Y : array of shape (m, features), optional
        The same for the columns; by default X.
    out : array of shape (n, m) or path, optional
        A float64 or float32 array to fill, or a `.npy` file to write. The same call
        resumes an unfinished file, whose missing entries are NaN. Any other file is
        refused and left untouched.
    verbose : bool, default=False
        Whether to show a progress bar with the time left.

    Returns
    -------
    ndarray of shape (n, m)
        A new array, or `out`, or a read-only memory map of the file.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel, gram
    >>> gram(NeuralTangentKernel(), np.eye(3)).shape
    (3, 3)
    """
    matrix = _checked_matrix(structure.checked(kernel), X, Y)
    workers = choose_workers(on_cluster=dask_arrays.is_dask(X) or dask_arrays.is_dask(Y))
    if out is None:
        return blocks.in_memory(matrix, workers, verbose)
    side = matrix.block_side(workers.fewest_blocks)
    if not isinstance(out, str | os.PathLike):
        _check_out(out, matrix)
        blocks.fill(matrix, Target(out, side), workers, verbose)
        return out
    path = Path(out)
    if not path.exists():  # a kernel that fails on these rows should leave no file
        matrix.part(slice(0, 1), slice(0, 1)).at_once()
    with gram_file.opened(path, matrix, side) as file:
        blocks.fill(matrix, file, workers, verbose)
        return file.result()


def choose_workers(on_cluster: bool) -> Workers:
    """Return this process, or Dask's current cluster or scheduler."""
    if not on_cluster:
        return Workers()
    from . import cluster

    return cluster.block_workers()


def _checked_matrix(kernel: Kernel, X: Data, Y: Data | None) -> Matrix:
    takes_objects = not (kernel.requires_vector_input or structure.takes_items(kernel))
    if takes_objects and isinstance(X, list | tuple | np.ndarray):
        left = _objects(X)
        return Matrix(kernel, left, None if Y is None else _objects(Y))
    left, right = structure.checked_rows(kernel, X, Y)
    left_rows = _sliceable(left)
    if right is None:
        return Matrix(kernel, left_rows, None)
    is_same = right is left or (isinstance(left, np.ndarray) and np.array_equal(left, right))
    return Matrix(kernel, left_rows, left_rows if is_same else _sliceable(right))


def _objects(items: Data) -> Rows:
    """Return the input of a kernel that takes any objects, such as strings."""
    return items if isinstance(items, np.ndarray) else np.fromiter(items, object)


def _sliceable(X: Rows) -> Rows:
    return sparse.csr_array(X) if sparse.issparse(X) else X


def _check_out(out: object, matrix: Matrix) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be None, a NumPy array or a path, not a {type(out).__name__}.")
    if out.shape != matrix.shape:
        raise ValueError(f"out has shape {out.shape}, but the matrix has shape {matrix.shape}.")
    if out.dtype not in (np.float64, np.float32):
        raise TypeError(f"out must hold float64 or float32, not {out.dtype}.")
    if not out.flags.writeable:
        raise ValueError("out is read-only; pass an array that can be written to.")
    if any(isinstance(X, np.ndarray) and np.may_share_memory(out, X) for X in (matrix.X, matrix.Y)):
        raise ValueError("out overlaps the rows, which it would overwrite; pass a separate array.")
