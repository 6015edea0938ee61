"""Products whose blocks run on Dask's current scheduler."""

import math
import uuid
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise, product

import dask
import numpy as np
from dask.delayed import Delayed
from sklearn.gaussian_process.kernels import Kernel

from .._util.typing import Floats, Rows
from .interface import adapt

_LEAST_ROWS = 1024
_MOST_ROWS = 50_000  # a few seconds of work per task


def _worker_threads() -> int:
    try:
        from distributed import get_client

        return max(sum(get_client().nthreads().values()), 1)
    except (ImportError, ValueError):  # no cluster
        return 1


def _cut(n: int, parts: int) -> list[slice]:
    parts = max(min(parts, n // _LEAST_ROWS), math.ceil(n / _MOST_ROWS), 1)
    return [slice(a, b) for a, b in pairwise(n * k // parts for k in range(parts + 1))]


def _sent(X: Rows, Y: Rows | None, kernel: Kernel) -> Delayed:
    """Put the problem on the cluster. Unlike scattered data, persisted data survives a lost worker."""
    return dask.delayed((kernel, X, Y), traverse=False).persist()


def _block(
    problem: tuple[Kernel, Rows, Rows | None], V: Floats, rows: slice, columns: slice
) -> tuple[Floats, Floats | None]:
    """Return a block's share of the product, and that of its mirror image if it stands for one."""
    kernel, X, Y = problem
    if Y is not None:
        return adapt(kernel).product(X[rows], Y[columns]).times(V[columns]), None
    if rows == columns:
        return adapt(kernel).product(X[rows], None).times(V[rows]), None
    return adapt(kernel).product(X[rows], X[columns]).both_ways(V[columns], V[rows])


class ClusterProduct:
    """K(X, Y) for checked rows. They travel once; each product sends only its vectors."""

    def __init__(self, kernel: Kernel, X: Rows, Y: Rows | None) -> None:
        parts = math.ceil(math.sqrt(16 * _worker_threads()))  # at least eight tasks per thread
        self._rows = X.shape[0]
        blocks = product(_cut(X.shape[0], parts), _cut((X if Y is None else Y).shape[0], parts))
        self._blocks = [(r, c) for r, c in blocks if Y is not None or c.start <= r.start]
        with _large_graphs():
            self._problem = _sent(X, Y, kernel)

    def times(self, V: Floats) -> Floats:
        """Return K V."""
        # Tasks of one name that share their few inputs are dealt to whichever worker is
        # idle. With inputs of their own, they would pile up where those happen to lie.
        factor = dask.delayed(V, traverse=False)
        name = f"kernel-block-{uuid.uuid4().hex}"
        tasks = [
            dask.delayed(_block)(self._problem, factor, *block, dask_key_name=(name, index))
            for index, block in enumerate(self._blocks)
        ]
        with _large_graphs():
            results = dask.compute(*tasks)
        total = np.zeros((self._rows, V.shape[1]))
        for (rows, columns), (down, across) in zip(self._blocks, results, strict=True):
            total[rows] += down
            if across is not None:
                total[columns] += across
        return total


@contextmanager
def _large_graphs() -> Iterator[None]:
    """Silence Dask's advice to send large data once, which is what happens here."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield
