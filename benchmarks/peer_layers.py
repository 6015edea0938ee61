"""neural-tangents 0.6.5 on residual networks, transformers and its further layers. Prints JSON.

It is run by .venv-peer's Python (`make peer`). `peer_layers.py values` gives
tests/stored/neural_tangents_layers.json. `peer_layers.py NAME FILE` times one of the
benchmark's networks on the items in a .npy file.
"""

import json
import resource
import sys
import time
import warnings
from functools import partial

import jax
import numpy as np

jax.config.update("jax_enable_x64", True)
from neural_tangents import predict, stax  # noqa: E402
from peer_images import Layer, conv, dense  # noqa: E402

MASK = 1000.0
LENGTHS = (9, 4, 7)


def residual(layers: list[Layer], shortcut: list[Layer] | None = None) -> Layer:
    paths = stax.serial(*layers), stax.serial(*shortcut) if shortcut else stax.Identity()
    return stax.serial(stax.FanOut(2), stax.parallel(*paths), stax.FanInSum())


def wide_residual(blocks: int) -> list[Layer]:
    layers = [conv()]
    for stride in (1, 2, 2):
        first = [stax.Relu(), conv(3, stride), stax.Relu(), conv()]
        layers.append(residual(first, [conv(3, stride)]))
        layers += [residual([stax.Relu(), conv(), stax.Relu(), conv()])] * (blocks - 1)
    return [*layers, stax.GlobalAvgPool(), dense()]


def attention(**settings: object) -> Layer:
    return stax.GlobalSelfAttention(1, 1, 1, 1, W_out_std=1.4, b_std=0.1, **settings)


def transformer() -> list[Layer]:
    attend = residual([stax.LayerNorm(), attention(pos_emb_type="SUM")])
    feed_forward = residual([stax.LayerNorm(), dense(), stax.Relu(), dense()])
    return [dense(), attend, feed_forward, stax.GlobalAvgPool(), dense()]


def activations() -> dict[str, Layer]:
    return {
        "sign": stax.Sign(),
        "cos": stax.Cos(1.2, 0.7),
        "rbf": stax.Rbf(0.25),
        "exp": stax.Exp(1, 0.3),
        "fast erf": stax.Erf(1.2, 2),
        "tanh": stax.ElementwiseNumerical(jax.numpy.tanh, 300),
        "silu": stax.ElementwiseNumerical(jax.nn.silu, 300),
    }


def networks() -> dict[str, dict[str, list[Layer]]]:
    """Return, by their kind of input, the networks of the same names in tests/helpers/layer_cases.py."""
    relu, flatten, mean = stax.Relu(), stax.Flatten(), stax.GlobalAvgPool()
    start, end = [conv(), relu], [conv(), relu, flatten, dense()]
    series = partial(conv, axes=1)
    standard = {"W_std": 1.4, "b_std": 0.1, "parameterization": "standard"}
    embedded = attention(
        pos_emb_type="SUM",
        W_pos_emb_std=0.8,
        pos_emb_decay_fn=lambda d: 1 / (1 + d),
        val_pos_emb=True,
        W_query_std=2.0,
    )
    images = {
        "wide residual": wide_residual(2),
        "pool in a shortcut": [
            conv(),
            residual([relu, conv(3, 2)], [stax.AvgPool((2, 2), (2, 2), "SAME")]),
            relu,
            *end,
        ],
        "padded pool": [*start, stax.AvgPool((3, 3), (2, 2), "SAME"), *end],
        "normalised edges": [*start, stax.AvgPool((3, 3), (1, 1), "SAME", True), *end],
        "circular pool": [*start, stax.SumPool((3, 4), (2, 1), "CIRCULAR"), *end],
        "valid pool": [*start, stax.SumPool((2, 2), (2, 2)), stax.GlobalSumPool(), dense()],
        "norm": [conv(), stax.LayerNorm(eps=0.1), relu, mean, dense(), stax.LayerNorm(), dense()],
        "dropout": [*start, stax.Dropout(0.7), conv(), relu, mean, stax.Dropout(0.9), dense()],
        "attention": [conv(2, 2), relu, embedded, relu, flatten, dense()],
        "standard": [
            stax.Conv(16, (3, 3), padding="SAME", **standard),
            relu,
            stax.Conv(64, (2, 2), W_std=0.9, parameterization="standard"),
            stax.Erf(),
            flatten,
            stax.Dense(1, **standard),
        ],
    }
    rows = {"standard rows": [stax.Dense(16, **standard), relu, stax.Dense(64, **standard)]}
    rows["standard rows"] += [stax.Erf(), stax.Dense(1, **standard)]
    for name, activation in activations().items():
        # Its Sign has the wrong covariances between the places of one image, so no pool may precede the next.
        images[name] = [conv(), activation, conv(), activation, flatten, dense()]
        rows[f"{name} rows"] = [dense(), activation, dense(), activation, dense()]
    strided = [series(3, 2), stax.Cos(), stax.AvgPool((2,), (1,)), series(2, 1, "VALID")]
    return {
        "images": images,
        "rows": rows,
        "volumes": {
            "volume": [conv(axes=3), relu, conv(2, 2, "CIRCULAR", 3), relu, flatten, dense()],
            "pooled volume": [
                *[conv(axes=3), relu, stax.AvgPool((2, 2, 2), (1, 2, 2), "SAME")],
                *[conv(2, axes=3), relu, mean, dense()],
            ],
        },
        "sequences": {"transformer": transformer(), "bare": [attention(), flatten, dense()]},
        "ragged": {
            "ragged transformer": transformer(),
            "ragged convolutions": [series(), relu, embedded, relu, series(5), mean, dense()],
            "ragged strides": [*strided, relu, flatten, dense()],
        },
    }


def values() -> dict[str, object]:
    shapes = {"images": (5, 6, 2), "rows": (4,), "volumes": (3, 4, 4, 2), "sequences": (9, 2)}
    source = np.random.RandomState(0)
    inputs = {kind: source.normal(size=(3, *shape)).round(2) for kind, shape in shapes.items()}
    is_beyond = np.arange(9)[:, None] >= np.array(LENGTHS)[:, None, None]
    masked = np.where(is_beyond, MASK, inputs["sequences"])
    cases = {}
    for kind, own in networks().items():
        for name, layers in own.items():
            X, mask = (masked, MASK) if kind == "ragged" else (inputs[kind], None)
            found = stax.serial(*layers)[2](X, None, mask_constant=mask)
            cases[name] = {"nngp": found.nngp.tolist(), "ntk": found.ntk.tolist()}
    inputs = {kind: X.tolist() for kind, X in inputs.items()}
    names = [name for module in (stax, predict) for name in dir(module) if name[0] != "_"]
    return {"names": names, "inputs": inputs, "lengths": LENGTHS, "cases": cases}


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def times(name: str, path: str) -> dict[str, object]:
    """Time a network at its best size of block, and return the memory that it has added by then."""
    layers, sizes = {
        "wide residual": (wide_residual(4), (1, 2, 4)),
        "transformer": (transformer(), (8, 16, 32, 64)),
    }[name]
    items, least = np.load(path), np.inf
    best: dict[str, object] = {}
    start_bytes = peak_bytes()
    compiled = jax.jit(partial(stax.serial(*layers)[2], get="ntk"))
    for size in sizes:
        X, Y = items[:size], items[size : 2 * size]
        for _ in range(3):  # the first compiles
            start = time.perf_counter()
            gram = compiled(X, Y).block_until_ready()
            if (seconds := (time.perf_counter() - start) / size**2) < least:
                least = seconds
                best = {
                    "seconds": seconds,
                    "gram": gram.tolist(),
                    "bytes": peak_bytes() - start_bytes,
                }
    return best


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(json.dumps(values() if sys.argv[1] == "values" else times(*sys.argv[1:])))
