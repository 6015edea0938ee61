"""neural-tangents 0.6.5 on images, run by .venv-peer's Python (`make peer`). Prints JSON.

`peer_images.py values` gives tests/stored/neural_tangents_images.json. `peer_images.py
times FILE` gives the benchmark's seconds per entry, and some entries, for the images in a .npy file.
"""

import json
import sys
import time
from functools import partial

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)
from neural_tangents import stax  # noqa: E402
from peer import ACTIVATIONS  # noqa: E402

Layer = tuple[object, ...]


def conv(
    window: int = 3,
    stride: int = 1,
    padding: str = "SAME",
    axes: int = 2,
    weight_std: float = 1.4,
    bias_std: float = 0.1,
) -> Layer:
    return stax.Conv(1, (window,) * axes, (stride,) * axes, padding, weight_std, bias_std)


def dense(bias_std: float = 0.1) -> Layer:
    return stax.Dense(1, 1.4, bias_std)


def pool(window: int = 2, stride: int = 2, axes: int = 2) -> Layer:
    return stax.AvgPool((window,) * axes, (stride,) * axes)


def myrtle(groups: tuple[int, int, int]) -> list[Layer]:
    first, second, third = ([conv(bias_std=0), stax.Relu()] * count for count in groups)
    return [*first, pool(), *second, pool(), *third, stax.GlobalAvgPool(), dense(0)]


def test_networks() -> dict[str, list[Layer]]:
    """Return the networks that tests/networks/test_images.py builds under the same names."""
    relu, mean, flatten = stax.Relu(), stax.GlobalAvgPool(), stax.Flatten()
    branch = stax.serial(relu, conv(), relu, conv(padding="CIRCULAR"))
    block = [stax.FanOut(2), stax.parallel(stax.Identity(), branch), stax.FanInSum()]
    networks = {
        "myrtle-5": myrtle((2, 1, 1)),
        "myrtle-7": myrtle((2, 2, 2)),
        "myrtle-10": myrtle((3, 3, 3)),
        "flatten": [conv(), relu, conv(), relu, flatten, dense()],
        "strides": [conv(4, 3), relu, conv(2, 2, "VALID"), relu, mean, dense(), relu, dense()],
        "circular": [
            conv(2, 1, "CIRCULAR"),
            relu,
            conv(3, 2, "CIRCULAR"),
            relu,
            pool(2, 1),
            flatten,
            dense(),
        ],
        "residual": [conv(), *block, relu, pool(), dense(), relu, flatten, dense()],
        "own scales": [
            conv(weight_std=0.6, bias_std=0.9),
            relu,
            mean,
            stax.Dense(1, 2.0, 0.0),
            relu,
            dense(),
        ],
        "series": [conv(5, axes=1), relu, pool(4, 4, 1), conv(3, 2, axes=1), relu, mean, dense()],
    }
    for name, activation in ACTIVATIONS.items():
        networks[name] = [conv(), activation(), conv(), activation(), mean, dense()]
    return networks


def values() -> dict[str, object]:
    X = np.random.RandomState(0).normal(size=(3, 8, 12, 2)).round(2)
    cases = {}
    for name, layers in test_networks().items():
        found = stax.serial(*layers)[2](X.reshape(3, 96, 2) if name == "series" else X)
        cases[name] = {"nngp": found.nngp.tolist(), "ntk": found.ntk.tolist()}
    return {"X": X.tolist(), "cases": cases}


def times(path: str) -> dict[str, object]:
    """Time each network at its best of several sizes of block."""
    images, deep = np.load(path), [conv(), stax.Relu()] * 21
    cases = {
        "pool": ([*deep, stax.GlobalAvgPool(), dense()], (1, 2)),
        "myrtle": (myrtle((2, 1, 1)), (1, 2, 4)),
        "flatten": ([*deep, stax.Flatten(), dense()], (4, 16, 32)),
    }
    results: dict[str, object] = {}
    for name, (layers, sizes) in cases.items():
        compiled, best = jax.jit(partial(stax.serial(*layers)[2], get="ntk")), np.inf
        for size in sizes:
            X, Y = images[:size], images[size : 2 * size]
            for _ in range(2 if name == "pool" and size > 1 else 3):  # the first compiles
                start = time.perf_counter()
                gram = compiled(X, Y).block_until_ready()
                best = min(best, (time.perf_counter() - start) / size**2)
        results[name] = {"seconds": best, "gram": gram.tolist()}
    return results


if __name__ == "__main__":
    print(json.dumps(values() if sys.argv[1] == "values" else times(sys.argv[2])))
