"""Images and series in a Dask array, whose chunks stay on Dask's current scheduler."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import dask
import numpy as np
from dask.delayed import Delayed
from numpy.typing import NDArray

from .._inputs.items import Items
from .._kernels.cluster import large_graphs, worker_threads
from .._native import tables
from .._native.abi import Out
from .._native.call import Handle, call
from .._native.host import Function
from .._native.model import Description, Model, described
from .._util import memory
from .._util.arrays import plain
from .._util.typing import Data, Floats, Ints

if TYPE_CHECKING:
    from dask.array import Array

Reader = Callable[[Data], Items]

_KEY_WIDTH = 2  # views.KeyWidth
_CHUNK_ITEMS = 2048
_TASK_ITEMS = 16_384  # whose features take far longer than it does to send their sums


class Chunks:
    """The items of an array, which is cut between them only."""

    def __init__(self, array: "Array") -> None:
        if np.isnan(array.shape).any():
            raise ValueError(
                "X has chunks of unknown size; call compute_chunk_sizes() on it first."
            )
        if not len(array):
            raise ValueError("X holds no items; pass at least one.")
        size = min(
            max(array.chunksize[0], 1), _CHUNK_ITEMS, math.ceil(len(array) / worker_threads())
        )
        self.array = array.rechunk((size, *[-1] * (array.ndim - 1)))
        self.parts: list[Delayed] = list(self.array.to_delayed().ravel())
        self.starts: Ints = np.cumsum([0, *self.array.chunks[0]])

    def map(self, function: Callable[[Any, Data], Any], shared: object) -> list[Any]:
        """Return function(shared, chunk) for each chunk. The shared object travels once."""
        sent = dask.delayed(shared, traverse=False)
        firsts_and_parts = zip(self.starts.tolist(), self.parts, strict=False)
        tasks = [dask.delayed(_on_chunk)(function, sent, *own) for own in firsts_and_parts]
        with large_graphs():
            return list(dask.compute(*tasks))


def _on_chunk(function: Callable[[Any, Data], Any], shared: object, first: int, chunk: Data) -> Any:
    with _counting_from(first):
        return function(shared, chunk)


@contextmanager
def _counting_from(first: int) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        if not first:
            raise
        raise ValueError(f"{error} Positions here count from {first} on.") from None


def _keys(read: Reader, chunk: Data) -> Floats:
    items = read(chunk)
    keys = np.empty((items.length, _KEY_WIDTH))
    call("item_keys", *items.arguments, Out(keys))
    return keys


class _Featurizer(Model):
    """A blended.Featurizer."""

    _OPEN = "open_featurizer"


class _Share(NamedTuple):
    """Some of one chunk's items, with their observations."""

    positions: Ints
    targets: Floats
    precisions: Floats


def _sums(
    description: Description, read: Reader, width: int, shares: list[_Share], *chunks: Data
) -> Floats:
    """Return the core's squares and products of some items, one after the other."""
    featurizer, targets = _Featurizer(description), shares[0].targets.shape[1]
    sums = memory.zeros(width * (width + targets))
    squares, products = (part.reshape(width, -1) for part in np.split(sums, [width * width]))
    for share, chunk in zip(shares, chunks, strict=True):
        positions = share.positions.copy()  # Dask may deliver an array unaligned
        observed = (positions, *tables.matrix(share.targets), plain(share.precisions))
        results = (*tables.out_matrix(squares), *tables.out_matrix(products))
        featurizer.handle.call("add_to_sums", *read(chunk).arguments, *observed, *results)
    return sums


def _total(parts: Sequence[Delayed]) -> Delayed:
    """Add in pairs, so that few sums are held at a time."""
    middle = len(parts) // 2
    return _total(parts[:middle]) + _total(parts[middle:]) if middle else parts[0]


class Source:
    """The items of a fit; see ntkcore/binding/remote.go.

    A sample of them comes here, and all others stream on the cluster.
    """

    def __init__(self, chunks: Chunks, read: Reader) -> None:
        self._chunks = chunks
        self._read = read
        self._taken: Handle | None = None
        self._featurizer: Description = {}

    def items(self) -> Items:
        """Check all items, and describe them to the core."""
        keys = np.concatenate(self._chunks.map(_keys, self._read))
        functions = (Function(self._take), Function(self._receive), Function(self._add))
        return Items(("remote", *tables.rows(keys), *functions), len(keys))

    def _take(self, positions: Ints, handle: Ints) -> None:
        rising, order = np.unique(positions, return_inverse=True)
        taken = self._read(self._chunks.array[rising].compute()[order])
        self._taken = Handle("new_items", *taken.arguments)
        handle[0] = self._taken.current().number

    def _receive(self, text: str, *arrays: NDArray[Any]) -> None:
        self._featurizer = described(lambda receive: receive.function(text, *arrays))

    def _add(
        self,
        positions: Ints,
        targets: Floats,
        precisions: Floats,
        squares: Floats,
        products: Floats,
    ) -> None:
        if not len(positions):
            return
        chunks, rows = self._chunks, targets.reshape(len(positions), -1)
        owners = np.searchsorted(chunks.starts, positions, side="right") - 1

        def share_of(chunk: int) -> _Share:
            inside = owners == chunk
            return _Share(
                positions[inside] - chunks.starts[chunk], rows[inside], precisions[inside]
            )

        used = np.unique(owners)
        count = max(math.ceil(len(positions) / _TASK_ITEMS), worker_threads())
        constants = [dask.delayed(own, traverse=False) for own in (self._featurizer, self._read)]
        tasks = []
        for group in np.array_split(used, min(count, len(used))):
            shares = [share_of(chunk) for chunk in group]
            arguments = (math.isqrt(squares.size), dask.delayed(shares, traverse=False))
            parts = (chunks.parts[chunk] for chunk in group)
            tasks.append(dask.delayed(_sums)(*constants, *arguments, *parts))
        with large_graphs():
            total = _total(tasks).compute()
        squares += total[: squares.size]
        products += total[squares.size :]
