"""Network kernels beside jit-compiled neural-tangents."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from fastntk import Network, NeuralTangentKernel

from .. import harness
from ..figures import Figure, speedup, time_ratio
from ..harness import seconds

X = np.random.default_rng(0).normal(size=(4000, 8))


def memory_overhead(activation: str) -> float:
    """Return the megabytes beyond the result."""
    before = harness.resident()
    gram = Network.dense(3, activation, 1.5, 0.1).ntk()(X)
    return (harness.peak() - before - gram.nbytes) / 1e6


def dense() -> Iterator[Figure]:
    for activation, theirs in harness.ask_peer("peer.py", "times").items():
        case = f"{activation} network with biases, against neural-tangents"
        ours = seconds(partial(Network.dense(3, activation, 1.5, 0.1).ntk(), X))
        yield from speedup(case, ours, theirs, 15)
        overhead = harness.in_fresh_process(memory_overhead, activation)
        yield Figure(case, "extra memory", overhead, "MB", high=50)
    tanh = seconds(partial(Network.dense(3, "tanh", 1.0, 0.1).ntk(), X))
    erf = seconds(partial(Network.dense(3, "erf", 1.0, 0.1).ntk(), X))
    yield Figure("tanh with biases", "time", tanh, "s")
    yield from time_ratio("tanh against erf", tanh, erf, 3)
    others = {
        "sin with biases": Network.dense(3, "sin", 1.0, 0.1).ntk(),
        "gelu with biases": Network.dense(3, "gelu", 1.0, 0.1).ntk(),
        "30 leaky ReLU layers without biases": Network.dense(30, "leaky_relu", 1.5).ntk(),
        "`NeuralTangentKernel`": NeuralTangentKernel(),
    }
    for case, kernel in others.items():
        yield Figure(case, "time", seconds(partial(kernel, X), 1), "s")
