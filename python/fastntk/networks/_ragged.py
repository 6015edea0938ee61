"""Sequences of unequal length as rows: each is padded with zeros, and followed by its number of steps."""

import math

import numpy as np
from scipy import sparse

from .._util import checks, dask_arrays
from .._util.typing import Data, Floats
from ._items import finite_numbers
from ._layer import Shape


def _are_rows(X: Data, shape: Shape) -> bool:
    return tuple(getattr(X, "shape", ())[1:]) == (math.prod(shape) + 1,)


def _sequences(X: Data, name: str, shape: Shape) -> list[Floats]:
    """Return each as (steps, channels), or as (steps,) if it came so."""
    X = checks.present(X, name)
    if not isinstance(X, list | tuple):
        X = np.atleast_1d(X.toarray() if sparse.issparse(X) else np.asarray(X))
    sequences = [finite_numbers(item, f"Sequence {k} of {name}") for k, item in enumerate(X)]
    steps, channels = shape
    for k, values in enumerate(sequences):
        if values.shape[1:] != (channels,) and (values.ndim, channels) != (1, 1):
            raise ValueError(
                f"Sequence {k} of {name} has shape {values.shape}, but needs (steps, {channels}); "
                "put a single sequence in a list."
            )
        if not 1 <= len(values) <= steps:
            raise ValueError(
                f"Sequence {k} of {name} has {len(values)} steps, but the network takes from 1 to {steps}; "
                "cut it, or give the network a longer shape."
            )
    return sequences


def padded(X: Data, name: str, shape: Shape) -> Data:
    """Return a list or an array of sequences as rows, or return such rows unchanged."""
    if _are_rows(X, shape):
        return X
    size = math.prod(shape)
    if dask_arrays.is_dask(X):
        whole = X.rechunk(dict.fromkeys(range(1, X.ndim), -1))
        return whole.map_blocks(
            lambda block: padded(block, name, shape),
            chunks=(whole.chunks[0], (size + 1,)),
            drop_axis=list(range(2, X.ndim)),
            meta=np.empty((0, 0)),
        )
    sequences = _sequences(X, name, shape)
    rows = np.zeros((len(sequences), size + 1))
    for row, values in zip(rows, sequences, strict=True):
        row[: values.size], row[size] = values.ravel(), len(values)
    return rows


def shaped_like(rows: Floats, X: Data, shape: Shape) -> Data:
    """Undo `padded` for other numbers: as an array if the sequences have one shape, and else as a list."""
    if _are_rows(X, shape):
        return rows
    pairs = zip(rows, _sequences(X, "X", shape), strict=True)
    parts = [row[: values.size].reshape(values.shape) for row, values in pairs]
    return np.array(parts) if len({part.shape for part in parts}) <= 1 else parts
