"""Lazy results for Dask arrays. Dask is imported only once one has been seen."""

import copy
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from .copies import shallow_copy
from .typing import Data, Floats, Result

if TYPE_CHECKING:
    from dask.array import Array

_MOST_ROWS = 5000  # on each side of a chunk of a kernel matrix: 200 MB


def is_dask(data: Data) -> bool:
    """Return whether `data` is a Dask array."""
    return isinstance(data, getattr(sys.modules.get("dask.array"), "Array", ()))


def computed(data: Data) -> Data:
    """Compute a Dask array, frame or series, and pass anything else through."""
    return data.compute() if hasattr(type(data), "__dask_graph__") else data


def row_chunks(data: Data, name: str = "X") -> "Array":
    """Return rows as a Dask array that is cut between rows only."""
    import dask.array as da

    array = da.asarray(data)
    if array.ndim != 2:
        raise ValueError(f"{name} must be 2-D, (rows, features), but is {array.ndim}-D.")
    if np.isnan(array.shape).any():
        raise ValueError(
            f"{name} has chunks of unknown size; call compute_chunk_sizes() on it first."
        )
    return array.rechunk({1: -1})


def _small_chunks(data: Data, name: str) -> "Array":
    array = row_chunks(data, name)
    return array.rechunk({0: _MOST_ROWS}) if array.chunksize[0] > _MOST_ROWS else array


def pairwise(function: Callable[[Floats, Floats], Floats], X: Data, Y: Data) -> "Array":
    """Return the matrix function(X, Y), with a chunk for each pair of row chunks."""
    import dask.array as da

    left, right = _small_chunks(X, "X"), _small_chunks(Y, "Y")
    function(np.ones((0, left.shape[1])), np.ones((0, right.shape[1])))  # fail now, not in a task
    return da.blockwise(
        copy.deepcopy(function),
        "ij",
        left,
        "ik",
        right,
        "jk",
        concatenate=True,
        meta=np.empty((0, 0)),
    )


def _call(owner: object, method: str, keywords: dict[str, bool], rows: Data) -> tuple[Floats, ...]:
    result = getattr(owner, method)(rows, **keywords)
    return result if isinstance(result, tuple) else (result,)


def by_rows(
    owner: object, method: str, X: Data, trial_row: Floats | None = None, /, **keywords: bool
) -> Result:
    """Apply a method that maps rows to one or more arrays to each chunk of X.

    The owner goes to the workers once, not with each chunk. The method is tried at once
    on a row, which shows the form of its results: `trial_row` if that is as wide as X.
    """
    import dask
    import dask.array as da

    X = row_chunks(X)
    if trial_row is None or trial_row.shape[1] != X.shape[1]:
        trial_row = np.ones((1, X.shape[1]))
    examples = _call(owner, method, keywords, trial_row)
    shared = dask.delayed(shallow_copy(owner), traverse=False)
    parts = [
        (size, dask.delayed(_call)(shared, method, keywords, chunk))
        for size, chunk in zip(X.chunks[0], X.to_delayed().ravel(), strict=True)
        if size
    ]
    if not parts:
        raise ValueError("X has no rows.")
    results = []
    for k, example in enumerate(examples):
        tail, dtype = example.shape[1:], example.dtype
        chunks = [da.from_delayed(part[k], (size, *tail), dtype) for size, part in parts]
        results.append(da.concatenate(chunks))
    return tuple(results) if len(results) > 1 else results[0]
