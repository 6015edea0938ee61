"""Network kernels beside jit-compiled neural-tangents."""

from functools import partial

import numpy as np
from fastntk import Network, NeuralTangentKernel

from . import harness
from .harness import seconds

X = np.random.default_rng(0).normal(size=(4000, 8))


def memory_overhead(activation: str) -> float:
    before = harness.resident()
    gram = Network.dense(3, activation, 1.5, 0.1).ntk()(X)
    return (harness.peak() - before - gram.nbytes) / 1e6


def run() -> None:
    theirs = harness.ask_peer("peer.py", "times")
    harness.targets()
    for activation, time in theirs.items():
        ours = seconds(partial(Network.dense(3, activation, 1.5, 0.1).ntk(), X))
        harness.speedup(f"{activation} with biases, neural-tangents", ours, time, 5)
        overhead = harness.in_fresh_process(memory_overhead, activation)
        harness.target(f"{activation}, memory beyond the result", overhead, " MB", high=50)
    tanh, erf = (seconds(partial(Network.dense(3, a, 1.0, 0.1).ntk(), X)) for a in ("tanh", "erf"))
    harness.cost("tanh, time against erf", tanh, erf, 3)
    others = {
        "`NeuralTangentKernel`": NeuralTangentKernel(),
        "30 leaky ReLU layers without biases": Network.dense(30, "leaky_relu", 1.5).ntk(),
        **{name: Network.dense(3, name, 1.0, 0.1).ntk() for name in ("sin", "gelu")},
    }
    times = {name: seconds(partial(kernel, X), 1) for name, kernel in others.items()}
    listed = "; ".join(f"{name} {harness.duration(time)}" for name, time in times.items())
    print("\nOthers:", listed)
