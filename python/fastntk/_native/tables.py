"""Rows, matrices and text as arguments; see ntkcore/binding/decode.go."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray
from scipy import sparse

from .._util import memory
from .._util.arrays import plain
from .._util.typing import Floats, Rows
from .abi import Out
from .call import Arguments

Bytes = NDArray[np.uint8]

_SURROGATE = re.compile("[\ud800-\udfff]")
_READABLE = {np.dtype(code): np.dtype(code).name for code in "bhiqBHIQfd"}


def rows(X: Rows) -> Arguments:
    """Describe checked rows, without copying them if the core can read them as they are."""
    if not isinstance(X, np.ndarray):
        return _sparse(X)
    if X.dtype == np.float64 and X.flags.carray:
        return ("dense", *X.shape, X)
    if X.dtype == np.bool_:
        X = X.view(np.uint8)
    whole_steps = all(step >= 0 and step % X.itemsize == 0 for step in X.strides)
    if X.size and X.dtype in _READABLE and X.flags.aligned and whole_steps:
        return _strided(X)
    memory.require(8 * X.size, "A float64 copy of the data", "Pass fewer rows at a time.")
    return ("dense", *X.shape, plain(X))


def _strided(X: NDArray[Any]) -> Arguments:
    steps = [step // X.itemsize for step in X.strides]
    last = sum((size - 1) * step for size, step in zip(X.shape, steps, strict=True))
    span = as_strided(X, (last + 1,), (X.itemsize,), writeable=False)
    return ("strided", _READABLE[X.dtype], *X.shape, span.view(np.uint8), *steps)


def _sparse(X: sparse.csr_array) -> Arguments:
    # Convert before summing duplicates, which could wrap round in a small integer type.
    matrix = sparse.csr_array(X.astype(np.float64, copy=False))
    matrix.check_format()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    starts = np.ascontiguousarray(matrix.indptr, np.int64)
    columns = np.ascontiguousarray(matrix.indices, np.int64)
    return ("sparse", int(matrix.shape[1]), starts, columns, plain(matrix.data))


def read_rows(arguments: Iterator[Any]) -> Rows | None:
    """Return a copy of the next rows that the core passed, or None for the same again."""
    kind = next(arguments)
    if kind == "same":
        return None
    if kind == "dense":
        shape = next(arguments), next(arguments)
        return next(arguments).reshape(shape).copy()
    features, starts, columns, values = (next(arguments) for _ in range(4))
    return sparse.csr_array((values, columns, starts), (len(starts) - 1, features), copy=True)


def matrix(values: Floats) -> Arguments:
    """Describe a matrix that the core reads."""
    return (*values.shape, plain(values))


def out_matrix(values: Floats) -> Arguments:
    """Describe a matrix that the core writes to."""
    return (*values.shape, Out(values))


def optional(value: float | None) -> Floats:
    """Describe a number that may be absent."""
    return np.array([] if value is None else [value], dtype=float)


def optional_vector(values: Floats | None) -> Floats:
    """Describe an array that may be absent."""
    return np.empty(0) if values is None else plain(values)


def text(value: str) -> Bytes:
    """Describe text that is no keyword."""
    return np.frombuffer(value.encode(errors="replace"), np.uint8)


def fields(value: object, default: Callable[[Any], object] = lambda array: array.tolist()) -> Bytes:
    """Describe named fields, or a list, as JSON. By default any arrays in them become lists.

    Lone surrogates, which stand for undecoded bytes, become their escapes. Go would read them all alike.
    """
    written = json.dumps(value, ensure_ascii=False, allow_nan=False, default=default)
    return text(_SURROGATE.sub(lambda found: rf"\\u{ord(found[0]):x}", written))


def names(labels: Iterable[object]) -> Bytes:
    """Describe the names of columns."""
    return fields([str(label) for label in labels])
