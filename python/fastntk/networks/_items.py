"""Kernels whose inputs are not vectors, such as graphs and sequences.

Each item is encoded as a list of numbers, and stored as one sparse row; see
ntkcore/network/internal/items. So every function that takes rows takes items too.
"""

import zlib
from abc import abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._kernels.base import PIXELS, Description, Geometry, NativeKernel
from .._native.call import LONG, Arguments
from .._util import checks
from .._util.typing import Data, Floats, Rows

WIDTH = 1 << 28  # items.Width
# Rows of several views have this many places, each of WIDTH columns. A view's place is a hash of its name.
_PLACES = 1 << 17
_ENTRY_WORK = 1e6  # a guess, since it depends on the items


class EncodedItem(NamedTuple):
    """An encoded item. Its `form`, such as "3 channel(s)", must be the same for all items."""

    numbers: Floats
    form: str


def as_rows(encodings: Sequence[Floats] | Floats) -> Rows:
    """Return a sparse row for each encoded item, given as a list or as the rows of a matrix."""
    if isinstance(encodings, np.ndarray):
        nonzero = encodings != 0
        values = encodings[nonzero]
        columns = np.broadcast_to(np.arange(encodings.shape[1]), encodings.shape)[nonzero]
        counts = nonzero.sum(axis=1)
    else:
        each = [np.flatnonzero(numbers) for numbers in encodings]
        values = np.concatenate([[], *map(np.take, encodings, each)])
        columns = np.concatenate([np.arange(0), *each])
        counts = np.fromiter(map(len, each), np.int64)
    starts = np.concatenate([[0], np.cumsum(counts)])
    return sparse.csr_array((values, columns, starts), shape=(len(encodings), WIDTH))


def finite_numbers(data: Data, name: str) -> Floats:
    """Return a part of an item as an array of any shape."""
    try:
        values = np.asarray(checks.present(data, name))
        numbers = None if values.dtype.kind in "cUSMm" else values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers ({error})") from None
    if numbers is None:
        raise ValueError(f"{name} must be real numbers, not {values.dtype}")
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} must not contain NaN or infinity; impute or drop such values")
    return numbers


def is_ntk(kind: object) -> bool:
    """Read a kernel's `kind`."""
    if kind not in ("ntk", "nngp"):
        raise ValueError(f"kind must be 'ntk' or 'nngp', not {kind!r}.")
    return kind == "ntk"


class ItemKernel(NativeKernel):
    """A kernel that takes a list of items. It has no hyperparameters."""

    _NOUN: str

    @abstractmethod
    def _encode(self, item: Data) -> EncodedItem:
        """Check one item, or raise ValueError with a clause that says what is wrong."""

    @abstractmethod
    def _arguments(self) -> Arguments:
        """Check the parameters, and describe the kernel to the core."""

    @property
    def requires_vector_input(self) -> bool:
        """False, since it takes a list of items."""
        return False

    def _input(self) -> str:
        return f"{self._NOUN}s"

    def _items(self, X: Data, name: str) -> Sequence[Data]:
        """Return the items of a list, an array or a series."""
        if isinstance(X, list | tuple):
            return X
        if hasattr(X, "__array__") and np.ndim(X) > 0:
            return list(np.asarray(checks.present(X, name)))
        raise TypeError(
            f"{name} must be a list of {self._NOUN}s, not a {type(X).__name__}; "
            "put a single one in a list, and turn any other collection into one with list()."
        )

    def _view(self, features: int) -> tuple[int, int]:
        if features != _PLACES * WIDTH:
            return 0, 0
        return zlib.crc32(self._input().encode(errors="replace")) % _PLACES * WIDTH, WIDTH

    def _own_view(self, rows: Rows) -> Rows:
        first, width = self._view(rows.shape[1])
        if not width:
            return rows
        entries = sparse.coo_array(rows)
        is_own = (first <= entries.col) & (entries.col < first + width)
        positions = (entries.row[is_own], entries.col[is_own] - first)
        return sparse.csr_array((entries.data[is_own], positions), (rows.shape[0], width))

    def _beside_others(self, X: Data, name: str) -> Rows:
        own = sparse.csr_array(self._flatten(X, name))
        columns = own.indices.astype(np.int64) + self._view(_PLACES * WIDTH)[0]
        return sparse.csr_array((own.data, columns, own.indptr), (own.shape[0], _PLACES * WIDTH))

    def _flatten(self, X: Data, name: str) -> Data:
        if sparse.issparse(X) and X.shape[-1] in (WIDTH, _PLACES * WIDTH):
            return self._own_view(X)
        encodings: list[EncodedItem] = []
        for position, item in enumerate(self._items(X, name)):
            place = f"In {self._NOUN} {position} of {name}"
            try:
                encodings.append(self._encode(item))
            except ValueError as error:
                raise ValueError(f"{place}, {error}.") from None
            if encodings[-1].form != encodings[0].form:
                raise ValueError(
                    f"{place} there are {encodings[-1].form}, but in {self._NOUN} 0 there are "
                    f"{encodings[0].form}; give all the same."
                )
        return as_rows([encoding.numbers for encoding in encodings])

    def _describe(self, features: int, gradient: bool = False) -> Description:
        return Description(self._arguments(), _ENTRY_WORK, setup_work=LONG)

    def _geometry(self, features: int) -> Geometry:
        return PIXELS

    def __repr__(self) -> str:
        return described(type(self).__name__, self._identity())


def described(name: str, parameters: dict[str, object]) -> str:
    """Return a call with these parameters."""
    return f"{name}({', '.join(f'{key}={value!r}' for key, value in parameters.items())})"
