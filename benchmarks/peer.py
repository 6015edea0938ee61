"""neural-tangents 0.6.5, run by .venv-peer's Python (`make peer`). Prints JSON.

`peer.py values` gives tests/stored/neural_tangents.json, and `peer.py times` the
seconds for the benchmark's kernels.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)
from neural_tangents import Kernel, stax  # noqa: E402

ACTIVATIONS = {
    "relu": stax.Relu,
    "leaky_relu": partial(stax.LeakyRelu, 0.01),
    "abs": stax.Abs,
    "erf": stax.Erf,
    "sin": stax.Sin,
    "gelu": stax.Gelu,
}


def kernel(shape: str, activation: str, bias_std: float) -> Callable[..., Kernel]:
    dense = partial(stax.Dense, 1, 1.5, bias_std)
    phi = ACTIVATIONS[activation]
    conv = partial(stax.Conv, 1, (2, 2), W_std=1.5, b_std=bias_std)
    branch = stax.parallel(stax.Identity(), stax.serial(phi(), dense()))
    layers = {
        "dense": [dense(), phi()] * 3,
        "residual": [dense(), *[stax.FanOut(2), branch, stax.FanInSum()] * 2, phi()],
        "local": [conv(), phi(), conv(), phi(), stax.Flatten()],
    }
    return stax.serial(*layers[shape], dense())[2]


def values() -> dict[str, object]:
    X = np.random.RandomState(0).normal(size=(4, 24)).round(3)
    cases = []
    for shape in ("dense", "residual", "local"):
        for activation in ACTIVATIONS:
            for bias_std in (0.0, 0.3):
                rows = X.reshape(4, 3, 4, 2) if shape == "local" else X
                found = kernel(shape, activation, bias_std)(rows)
                cases.append([shape, activation, bias_std, found.nngp.tolist(), found.ntk.tolist()])
    return {"X": X.tolist(), "cases": cases}


def times() -> dict[str, float]:
    X = np.random.default_rng(0).normal(size=(4000, 8))
    best = {}
    for activation in ("relu", "erf"):
        compiled = jax.jit(partial(kernel("dense", activation, 0.1), get="ntk"))
        runs = []
        for _ in range(6):  # the first compiles
            start = time.perf_counter()
            compiled(X).block_until_ready()
            runs.append(time.perf_counter() - start)
        best[activation] = min(runs[1:])
    return best


if __name__ == "__main__":
    print(json.dumps({"values": values, "times": times}[sys.argv[1]]()))
