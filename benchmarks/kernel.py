"""Kernel matrices beside scikit-ntk, scikit-learn's RBF and a plain product."""

import contextlib
import os
from functools import partial
from unittest import mock

import numpy as np
import skntk
from fastntk import NeuralTangentKernel
from sklearn.gaussian_process.kernels import RBF

from . import harness
from .harness import cost, speedup, target

N = 4000
# The first runs of a call that takes much memory are slow in a virtual machine.
seconds = partial(harness.seconds, least=4)


def memory_overhead(features: int) -> float:
    """Return the megabytes that K(X, Y) takes beyond its result and a copy of its inputs."""
    X, Y = np.random.default_rng(0).normal(size=(2, N, features))
    before = harness.resident()
    gram = NeuralTangentKernel()(X, Y)
    return (harness.peak() - before - gram.nbytes - X.nbytes - Y.nbytes) / 1e6


def run() -> None:
    rng = np.random.default_rng(0)
    X, Y = rng.normal(size=(2, N, 8))
    ours = NeuralTangentKernel(3)
    peer = skntk.NeuralTangentKernel(3)
    harness.targets()
    rbf = seconds(partial(RBF(), X))
    times = {}
    for depth, low in ((3, 80), (10, 180), (100, 600)):
        times[depth] = seconds(partial(NeuralTangentKernel(depth), X))
        theirs = seconds(partial(skntk.NeuralTangentKernel(depth), X))
        speedup(f"`K(X)`, depth {depth}, scikit-ntk", times[depth], theirs, low)
    for depth in (3, 10):
        speedup(f"`K(X)`, depth {depth}, `RBF`", times[depth], rbf, 3)
    for case, arguments, low in (
        ("`K(X)` with gradient", (X, None, True), 50),
        ("`K(X, Y)`", (X, Y), 250),
        ("`K(X)`, n = 20", (X[:20],), 1),
    ):
        our_time = seconds(partial(ours, *arguments))
        their_time = seconds(partial(peer, *arguments))
        speedup(f"{case}, scikit-ntk", our_time, their_time, low)
    cost("uncentred, time against centred", seconds(partial(ours, X + 1000)), times[3], 2)
    with mock.patch.dict(os.environ, FASTNTK_BACKEND="avx2"), contextlib.suppress(ValueError):
        shifted, centred = (seconds(partial(ours, rows)) for rows in (X + 1000, X))
        cost("the same on `avx2`, if the processor has it", shifted, centred, 1.5)
    cost("d = 1, time against d = 8", seconds(partial(ours, X[:, :1].copy())), times[3], 2)
    wide, other = rng.normal(size=(2, N, 784))
    product = seconds(lambda: wide @ other.T)
    cost("d = 784, time against `X @ Y.T`", seconds(partial(ours, wide, other)), product, 1.3)
    overhead = max(harness.in_fresh_process(memory_overhead, d) for d in (8, 784))
    target("memory beyond the result and a copy of the inputs", overhead, " MB", high=20)
    target(
        "answer to Ctrl-C",
        1e3 * harness.interrupt_delay(partial(ours, rng.normal(size=(16_000, 2000)))),
        " ms",
        high=200,
    )
    fill = seconds(lambda: np.full((N, N), 1.0))
    print(f"\n`np.full` fills a fresh matrix of this size in {harness.duration(fill)}.")
