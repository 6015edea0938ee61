"""Networks with every kind of layer, and their inputs. benchmarks/peer_layers.py has the same ones."""

import json

import numpy as np
from fastntk import Network
from fastntk.networks import (
    Activation,
    Attention,
    AvgPool,
    Conv,
    Dense,
    Dropout,
    Flatten,
    GlobalAvgPool,
    GlobalSumPool,
    Input,
    Layer,
    LayerNorm,
    Residual,
    SumPool,
)
from paths import STORED

PEER = json.loads((STORED / "neural_tangents_layers.json").read_text(encoding="utf-8"))
INPUTS = {kind: np.array(values) for kind, values in PEER["inputs"].items()}
INPUTS["ragged"] = [x[:n] for x, n in zip(INPUTS["sequences"], PEER["lengths"], strict=True)]

ACTIVATIONS = {
    "sign": Activation("sign"),
    "cos": Activation("cos", scale=1.2, rate=0.7),
    "rbf": Activation("rbf", rate=0.5),
    "exp": Activation("exp", rate=0.3),
    "fast erf": Activation("erf", scale=1.2, rate=2),
    "tanh": Activation("tanh"),
    "silu": Activation("silu"),
}


def decay(squared_distances):
    return 1 / (1 + squared_distances)


def case(kind, *layers, **options):
    shape = INPUTS[kind][0].shape
    return Network.serial(shape, layers, 1.4, 0.1, ragged=kind == "ragged", **options), INPUTS[kind]


RELU, LINEAR, END = Activation("relu"), Conv(activation=None), (Conv(), Flatten())
EMBEDDED = Attention(
    "relu", score_std=2, position_std=0.8, position_decay=decay, positions_in_values=True
)
TRANSFORMER = (
    Dense(None),
    Residual([LayerNorm(), Attention(position_std=1)]),
    Residual([LayerNorm(), Dense(), Dense(None)]),
    GlobalAvgPool(),
)
HALVING = Residual([RELU, Conv(3, 2, activation=None)], shortcut=[AvgPool(2, padding="same")])

#: A network and three inputs, by name.
CASES = {
    "wide residual": (Network.wide_residual((5, 6, 2), 2, 1.4, 0.1), INPUTS["images"]),
    "pool in a shortcut": case("images", LINEAR, HALVING, RELU, *END),
    "padded pool": case("images", Conv(), AvgPool(3, 2, padding="same"), *END),
    "normalised edges": case(
        "images", Conv(), AvgPool(3, 1, padding="same", normalize_edges=True), *END
    ),
    "circular pool": case("images", Conv(), SumPool((3, 4), (2, 1), padding="circular"), *END),
    "valid pool": case("images", Conv(), SumPool(2, padding="valid"), GlobalSumPool()),
    "norm": case("images", LINEAR, LayerNorm(0.1), RELU, GlobalAvgPool(), Dense(None), LayerNorm()),
    "dropout": case(
        "images", Conv(), Dropout(keep=0.7), Conv(), GlobalAvgPool(), Dropout(keep=0.9)
    ),
    "attention": case("images", Conv(2, 2), EMBEDDED, Flatten()),
    "standard": case(
        "images",
        Conv(),
        Conv(2, 1, "valid", "erf", 0.9, 0, width=64),
        Flatten(),
        parameterization="standard",
        width=16,
    ),
    "volume": case("volumes", Conv(), Conv(2, 2, "circular"), Flatten()),
    "pooled volume": case(
        "volumes", Conv(), AvgPool(2, (1, 2, 2), padding="same"), Conv(2), GlobalAvgPool()
    ),
    "transformer": case("sequences", *TRANSFORMER),
    "bare": case("sequences", Attention(), Flatten()),
    "ragged transformer": case("ragged", *TRANSFORMER),
    "ragged convolutions": case(
        "ragged", Conv(), EMBEDDED, Conv(5, activation=None), GlobalAvgPool()
    ),
    "ragged strides": case(
        "ragged", Conv(3, 2, activation="cos"), AvgPool(2, 1), Conv(2, 1, "valid"), Flatten()
    ),
    # neural-tangents has no dilation.
    "dilation": case(
        "images",
        Conv(dilation=2),
        Conv(2, 1, "circular", dilation=(3, 1)),
        Conv(2, 2, "valid", dilation=2),
        GlobalAvgPool(),
    ),
}
STANDARD_NODES = {0: Input(), 1: Layer([0], "relu"), 2: Layer([1], "erf")}
CASES["standard rows"] = (
    Network(STANDARD_NODES, 1.4, 0.1, parameterization="standard", width={1: 16, 2: 64}),
    INPUTS["rows"],
)
for name, activation in ACTIVATIONS.items():
    CASES[name] = case("images", *[Conv(activation=activation)] * 2, Flatten())
    CASES[f"{name} rows"] = Network.dense(2, activation, 1.4, 0.1), INPUTS["rows"]
