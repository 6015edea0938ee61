"""A wide residual network and a transformer beside neural-tangents, and gradients in the inputs."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from fastntk import Network, NeuralTangentKernel
from fastntk.networks import Attention, Dense, GlobalAvgPool, LayerNorm, Residual

from .. import harness
from ..datasets import Floats
from ..figures import Figure, speedup
from ..harness import seconds
from .images import relative_error, standardized

BLOCK = [
    Dense(None),
    Residual([LayerNorm(), Attention(position_std=1)]),
    Residual([LayerNorm(), Dense(), Dense(None)]),
    GlobalAvgPool(),
]
NETWORKS = {
    "wide residual": Network.wide_residual((32, 32, 3), 4, 1.4, 0.1),
    "transformer": Network.serial((64, 32), BLOCK, 1.4, 0.1),
}
TITLES = {"wide residual": "wide residual, depth 28", "transformer": "transformer block"}
SPEEDUPS = {"wide residual": 20, "transformer": 5}
SIDES = {"wide residual": 32, "transformer": 128}  # of a block that takes about a second


def items_for(name: str) -> Floats:
    if name == "transformer":
        return np.random.default_rng(0).normal(size=(2 * SIDES[name], 64, 32))
    return standardized("cifar10", 2 * SIDES[name])


def added_megabytes(name: str, items: Floats) -> float:
    X, Y = np.split(items, 2)
    before = harness.resident()
    NETWORKS[name].ntk()(X, Y)
    return (harness.peak() - before) / 1e6


def beside_the_peer() -> Iterator[Figure]:
    for name, network in NETWORKS.items():
        case, items, kernel = TITLES[name], items_for(name), network.ntk()
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "items.npy")
            np.save(path, items)
            theirs = harness.ask_peer("peer_layers.py", name, str(path))
        X, Y = np.split(items, 2)
        ours = seconds(partial(kernel, X, Y), least=3) / SIDES[name] ** 2
        yield from speedup(case, ours, theirs["seconds"], SPEEDUPS[name])
        side = len(theirs["gram"])
        block = kernel(items[:side], items[side : 2 * side])
        yield Figure(case, "float64 error", relative_error(block, theirs["gram"]), high=1e-8)
        yield Figure(case, "memory", harness.in_fresh_process(added_megabytes, name, items), "MB")
        yield Figure(case, "baseline memory", theirs["bytes"] / 1e6, "MB")


def gradients() -> Iterator[Figure]:
    dense = partial(Network.dense, 3, weight_std=1.0, bias_std=0.1)
    pooled = partial(Network.convolutional, (16, 16, 3), 3)
    cases = {  # the kernel, the number of items, and their shape
        "`NeuralTangentKernel`, 8 features": (NeuralTangentKernel(input_bias=1), 3000, (8,)),
        "`NeuralTangentKernel`, 784 features": (NeuralTangentKernel(input_bias=1), 2000, (784,)),
        "dense, ReLU without biases": (Network.dense(3).ntk(), 3000, (8,)),
        **{f"dense, {name}": (dense(name).ntk(), 2000, (8,)) for name in ("relu", "gelu", "tanh")},
        "recurrent, 50 steps": (Network.recurrent().ntk(), 1000, (50, 1)),
        "3 convolutions, flatten": (pooled(readout="flatten").ntk(), 256, (16, 16, 3)),
        **{
            f"3 convolutions, pool, {name}": (pooled(activation=name).ntk(), 24, (16, 16, 3))
            for name in ("relu", "erf", "tanh")
        },
        "Myrtle-5": (Network.myrtle((32, 32, 3)).ntk(), 16, (32, 32, 3)),
        TITLES["wide residual"]: (NETWORKS["wide residual"].ntk(), 16, (32, 32, 3)),
        TITLES["transformer"]: (NETWORKS["transformer"].ntk(), 64, (64, 32)),
    }
    source = np.random.default_rng(0)
    for case, (kernel, count, shape) in cases.items():
        (X, Y), W = source.normal(size=(2, count, *shape)), source.normal(size=(count, count))
        for measure, others in (("against Y", Y), ("both sides", None)):
            values = seconds(partial(kernel, X, others), 0.3)
            gradient = seconds(partial(kernel.input_gradient, X, others, W), 0.5)
            yield Figure(case, measure, gradient / values, "×", high=5)
