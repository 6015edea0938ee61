"""Products with a kernel matrix that is never stored, in one process and on Dask."""

from collections.abc import Iterator
from functools import partial

import dask.array as da
import numpy as np
from fastntk import NeuralTangentKernel, kernel_operator

from .. import harness
from ..datasets import Floats
from ..figures import Figure, speedup, time_ratio
from ..harness import seconds, timed


def random_rows(n: int) -> Floats:
    return np.random.default_rng(0).normal(size=(n, 8))


def memory_overhead() -> float:
    X = random_rows(20_000)
    before = harness.resident()
    kernel_operator(NeuralTangentKernel(), X) @ X[:, 0]
    return (harness.peak() - before) / 1e6


def time_on_cluster(workers: int) -> float:
    X = random_rows(40_000)
    with harness.cluster(workers):
        operator = kernel_operator(NeuralTangentKernel(), da.from_array(X))
        return seconds(partial(operator.matvec, X[:, 0]), 8)


def products() -> Iterator[Figure]:
    X = random_rows(20_000)
    kernel = NeuralTangentKernel()
    product = seconds(partial(kernel_operator(kernel, X).matvec, X[:, 0]))
    matrix = min(timed(partial(kernel, X))[0] for _ in range(5))
    case = "operator product, n = 20,000, against `K(X)`"
    yield from time_ratio(case, product, matrix, 1)
    yield Figure(case, "extra memory", harness.in_fresh_process(memory_overhead), "MB", high=50)
    case = "operator product, n = 40,000, two Dask workers against one"
    yield from speedup(case, time_on_cluster(2), time_on_cluster(1), 1.6)
