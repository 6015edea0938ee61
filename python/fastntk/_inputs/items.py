"""What the readers share."""

from collections.abc import Sequence

import numpy as np

from .._native.calibrated import Batch
from .._util import dask_arrays
from .._util.typing import Data, Ints


class Items(Batch):
    """Some items, as `items` in ntkcore/binding/structured.go reads them."""


def listed(X: Data, noun: str) -> Sequence[Data]:
    """Return the items of a list, an array, a series, a frame of one column, or any other iterable."""
    X = dask_arrays.computed(X)
    if isinstance(X, str | bytes | dict) or hasattr(X, "adj") or not np.iterable(X):
        raise TypeError(
            f"X must be a list of {noun}, not a {type(X).__name__}; put a single one in a list."
        )
    if hasattr(X, "columns") or hasattr(X, "to_pylist"):
        X = np.asarray(X)
    if isinstance(X, np.ndarray) and X.dtype.kind in "OU" and X.shape[1:] == (1,):
        X = X[:, 0]
    items: Data = X if isinstance(X, np.ndarray) else list(X)
    if not len(items):
        raise ValueError(f"X holds no {noun}; pass at least one.")
    return items


def starts(sizes: Sequence[int]) -> Ints:
    """Return where each of some consecutive pieces starts, and last where they end."""
    return np.cumsum([0, *sizes], dtype=np.int64)


def channel_setting(channels: object) -> str:
    """Check an estimator's `channels`."""
    if not (isinstance(channels, str) and channels in ("auto", "first", "last")):
        raise ValueError(f"channels must be 'auto', 'first' or 'last', not {channels!r}.")
    return channels
