"""Kernel matrices beside scikit-ntk, scikit-learn's RBF and a plain product.

scikit-ntk's time goes largely into fresh memory, so its ratios vary the most, and are least
certain at depths 10 and 100.
"""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from typing import Any
from unittest import mock

import numpy as np
import skntk
from fastntk import NeuralTangentKernel
from sklearn.gaussian_process.kernels import RBF

from .. import harness
from ..datasets import Floats
from ..figures import Figure, speedup, time_ratio

N = 4000
# The first runs of a call that takes much memory are slow in a virtual machine.
seconds = partial(harness.seconds, least=4)


def random_rows(features: int) -> tuple[Floats, Floats]:
    X, Y = np.random.default_rng(0).normal(size=(2, N, features))
    return X, Y


def memory_overhead(features: int) -> float:
    """Return the megabytes that K(X, Y) takes beyond its result and a copy of its inputs."""
    X, Y = random_rows(features)
    before = harness.resident()
    gram = NeuralTangentKernel()(X, Y)
    return (harness.peak() - before - gram.nbytes - X.nbytes - Y.nbytes) / 1e6


def beside_scikit_ntk(
    case: str, depth: int, arguments: tuple[Any, ...], low: float
) -> list[Figure]:
    ours = seconds(partial(NeuralTangentKernel(depth), *arguments))
    theirs = seconds(partial(skntk.NeuralTangentKernel(depth), *arguments))
    return speedup(f"{case}, against scikit-ntk", ours, theirs, low)


def beside_peers() -> Iterator[Figure]:
    X, Y = random_rows(8)
    rbf = seconds(partial(RBF(), X))
    for depth in (3, 10):
        ours = seconds(partial(NeuralTangentKernel(depth), X))
        yield from speedup(f"`K(X)`, depth {depth}, against `RBF`", ours, rbf, 3)
    yield from beside_scikit_ntk("`K(X)` with gradient", 3, (X, None, True), 50)
    yield from beside_scikit_ntk("`K(X, Y)`", 3, (X, Y), 250)
    yield from beside_scikit_ntk("`K(X)`, n = 20", 3, (X[:20],), 1)
    yield from beside_scikit_ntk("`K(X)`, depth 3", 3, (X,), 80)
    yield from beside_scikit_ntk("`K(X)`, depth 10", 10, (X,), 180)


def other_inputs() -> Iterator[Figure]:
    X, _ = random_rows(8)
    kernel = NeuralTangentKernel(3)
    centred = seconds(partial(kernel, X))
    uncentred = seconds(partial(kernel, X + 1000))
    yield from time_ratio("uncentred against centred", uncentred, centred, 2)
    narrow = seconds(partial(kernel, X[:, :1].copy()))
    yield from time_ratio("d = 1 against d = 8", narrow, centred, 2)

    avx2_figures = []
    # The kernel raises ValueError if the processor lacks the back end.
    with mock.patch.dict(os.environ, FASTNTK_BACKEND="avx2"), contextlib.suppress(ValueError):
        uncentred = seconds(partial(kernel, X + 1000))
        centred = seconds(partial(kernel, X))
        avx2_figures = time_ratio("uncentred against centred, on `avx2`", uncentred, centred, 1.5)
    yield from avx2_figures

    X, Y = random_rows(784)
    product = seconds(lambda: X @ Y.T)
    wide = seconds(partial(kernel, X, Y))
    yield from time_ratio("`K(X, Y)`, d = 784, against `X @ Y.T`", wide, product, 1.2)


def matrices() -> Iterator[Figure]:
    yield from beside_peers()
    yield from other_inputs()
    overhead = max(harness.in_fresh_process(memory_overhead, d) for d in (8, 784))
    yield Figure("`K(X, Y)`", "extra memory", overhead, "MB", high=20)
    many_rows = np.random.default_rng(0).normal(size=(16_000, 2000))
    delay = harness.interrupt_delay(partial(NeuralTangentKernel(3), many_rows))
    yield Figure("Ctrl-C", "delay", delay, "s", high=0.2)
    fill = seconds(lambda: np.full((N, N), 1.0))
    yield Figure("`np.full` of a fresh matrix", "time", fill, "s")


def deep() -> Iterator[Figure]:
    X, _ = random_rows(8)
    yield from beside_scikit_ntk("`K(X)`, depth 100", 100, (X,), 600)
