"""Products and matrices whose blocks run on Dask's current scheduler."""

import math
import uuid
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from itertools import islice, pairwise, product
from typing import TYPE_CHECKING

import dask
import numpy as np
from dask.delayed import Delayed
from sklearn.gaussian_process.kernels import Kernel

from .._util.typing import Floats, Rows
from .blocks import Block, Matrix, Workers
from .interface import adapt

if TYPE_CHECKING:
    from distributed import Client, Future

_BLOCKS_PER_THREAD = 16  # so that little time is lost while the last ones finish
_TASKS_PER_THREAD = 2  # one runs while the next one travels
_LOCAL_BATCH = 8
_LEAST_ROWS = 1024
_MOST_ROWS = 50_000  # a few seconds of work per task


def _client() -> "Client | None":
    try:
        from distributed import get_client

        return get_client()
    except (ImportError, ValueError):  # no cluster
        return None


def worker_threads() -> int:
    """Return the threads of the current cluster, or 1 if there is none."""
    client = _client()
    return 1 if client is None else max(sum(client.nthreads().values()), 1)


def _cut(n: int, parts: int) -> list[slice]:
    parts = max(min(parts, n // _LEAST_ROWS), math.ceil(n / _MOST_ROWS), 1)
    return [slice(a, b) for a, b in pairwise(n * k // parts for k in range(parts + 1))]


def _sent(X: Rows, Y: Rows | None, kernel: Kernel) -> Delayed:
    """Put the problem on the cluster. Unlike scattered data, persisted data survives a lost worker."""
    # Dask would take a tuple that starts with the kernel for a call of it.
    return dask.delayed((X, Y, kernel), traverse=False).persist()


def _block(
    problem: tuple[Rows, Rows | None, Kernel], V: Floats, rows: slice, columns: slice
) -> tuple[Floats, Floats | None]:
    """Return a block's share of the product, and that of its mirror image if it stands for one."""
    X, Y, kernel = problem
    if Y is not None:
        return adapt(kernel).product(X[rows], Y[columns]).times(V[columns]), None
    if rows == columns:
        return adapt(kernel).product(X[rows], None).times(V[rows]), None
    return adapt(kernel).product(X[rows], X[columns]).both_ways(V[columns], V[rows])


class ClusterProduct:
    """K(X, Y) for checked rows. They travel once; each product sends only its vectors."""

    def __init__(self, kernel: Kernel, X: Rows, Y: Rows | None) -> None:
        parts = math.ceil(math.sqrt(16 * worker_threads()))  # at least eight tasks per thread
        self._rows = X.shape[0]
        blocks = product(_cut(X.shape[0], parts), _cut((X if Y is None else Y).shape[0], parts))
        self._blocks = [(r, c) for r, c in blocks if Y is not None or c.start <= r.start]
        with large_graphs():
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
        with large_graphs():
            results = dask.compute(*tasks)
        total = np.zeros((self._rows, V.shape[1]))
        for (rows, columns), (down, across) in zip(self._blocks, results, strict=True):
            total[rows] += down
            if across is not None:
                total[columns] += across
        return total


def block_workers() -> Workers:
    """Return the current cluster or, failing that, the current scheduler."""
    client = _client()
    if client is None:
        return Workers(_run_in_batches)
    return Workers(partial(_run_on, client), _BLOCKS_PER_THREAD * worker_threads())


def _run_in_batches(matrix: Matrix, blocks: Iterable[Block]) -> Iterator[tuple[Block, Floats]]:
    waiting = iter(blocks)
    while batch := list(islice(waiting, _LOCAL_BATCH)):
        parts = (matrix.part(block.rows, block.columns) for block in batch)
        tasks = [dask.delayed(part.at_once, pure=False)() for part in parts]
        yield from zip(batch, dask.compute(*tasks), strict=True)


def _run_on(
    client: "Client", matrix: Matrix, blocks: Iterable[Block]
) -> Iterator[tuple[Block, Floats]]:
    """Keep a few blocks on each worker, and yield each one as it ends.

    A task carries its own rows. So it goes to whichever worker is idle, and survives a lost one.
    """
    from distributed import as_completed

    waiting = iter(blocks)
    running: dict[Future, Block] = {}
    finished = as_completed(loop=client.loop)

    def top_up() -> None:
        room = _TASKS_PER_THREAD * worker_threads() - len(running)
        for block in islice(waiting, max(room, 0)):
            with large_graphs():
                future = client.submit(matrix.part(block.rows, block.columns).at_once, pure=False)
            running[future] = block
            finished.add(future)

    try:
        with _own_thread_freed():
            top_up()
            for future in finished:
                values = future.result()
                block = running.pop(future)
                top_up()
                yield block, values
    finally:
        client.cancel(list(running))


def _own_thread_freed() -> AbstractContextManager[object]:
    """Inside a task, give its place on the worker to the tasks that it waits for."""
    from distributed import get_worker, worker_client

    try:
        get_worker()
    except ValueError:  # not in a task
        return nullcontext()
    return worker_client()


@contextmanager
def large_graphs() -> Iterator[None]:
    """Silence Dask's advice to send large data once, which is what happens here."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield
