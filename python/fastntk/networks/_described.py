"""Activations, steps and layers, from the named fields in which the core describes them."""

import json
from typing import Any

import numpy as np

from .._native.call import call
from .._native.host import Function
from ._activations import Activation
from ._attention import Attention
from ._graph import Step
from ._layer import SerialLayer, Shape, Size
from ._layers import Conv, Dense, Dropout, Flatten, LayerNorm, Residual
from ._pools import AvgPool, GlobalAvgPool, GlobalSumPool, SumPool

Fields = dict[str, Any]

_WITHOUT_FIELDS = {
    "global_pool": GlobalAvgPool,
    "global_sum_pool": GlobalSumPool,
    "flatten": Flatten,
}


def activation(fields: Fields) -> Activation:
    """Return an activation. The identity is a leaky ReLU of slope 1."""
    function, slope = fields["function"], fields["slope"]
    if function == "identity":
        function, slope = "leaky_relu", 1.0
    own_slope = slope if function == "leaky_relu" else None
    return Activation(function, own_slope, fields["scale"], rate=fields.get("rate", 1.0))


def _any_activation(fields: Fields) -> Activation | None:
    is_absent = fields["function"] == "identity" and fields["scale"] == fields.get("rate", 1) == 1
    return None if is_absent else activation(fields)


def steps(nodes: list[Fields]) -> tuple[Step, ...]:
    """Return a skeleton's steps, named by their positions."""
    return tuple(
        Step(
            node["kind"],
            position,
            tuple(node.get("parents", ())),
            _any_activation(node["activation"]),
            tuple(node["columns"]) if "columns" in node else None,
            node.get("weight_std"),
            node.get("bias_std"),
        )
        for position, node in enumerate(nodes)
    )


def layers(described: list[Fields] | None, shape: Shape) -> list[SerialLayer]:
    """Return the layers of a serial network for inputs of this shape."""
    return [_layer(fields, shape) for fields in described or ()]


def _layer(fields: Fields, shape: Shape) -> SerialLayer:
    def size(name: str) -> Size:
        sides = fields.get(name, [1])[-max(len(shape) - 1, 1) :]
        return sides[0] if len(set(sides)) == 1 else tuple(sides)

    def given(*names: str) -> Fields:
        return {name: fields[name] for name in names if name in fields}

    weights = given("weight_std", "bias_std", "width")
    if "activation" in fields:
        weights["activation"] = _any_activation(fields["activation"])
    match fields["kind"]:
        case "conv":
            sizes = size("window"), size("stride")
            return Conv(*sizes, fields["padding"], dilation=size("dilation"), **weights)
        case "dense":
            return Dense(**weights)
        case "attention":
            names = "score_std", "position_std", "position_decay", "positions_in_values"
            return Attention(**weights, **given(*names))
        case "pool":
            return AvgPool(size("window"), size("stride"), **given("padding", "normalize_edges"))
        case "sum_pool":
            return SumPool(size("window"), size("stride"), **given("padding"))
        case "layer_norm":
            return LayerNorm(fields.get("epsilon", 0.0))
        case "dropout":
            return Dropout(keep=fields["keep"])
        case "block":
            main, shortcut = (layers(fields.get(path), shape) for path in ("layers", "shortcut"))
            return Residual(main, shortcut=shortcut)
        case "activation":
            return activation(fields["activation"])
        case kind if kind in _WITHOUT_FIELDS:
            return _WITHOUT_FIELDS[kind]()
    raise ValueError(f"The kind of layer {fields['kind']!r} is unknown.")


def built_layers(builder: str, depth: int, shape: Shape) -> list[SerialLayer]:
    """Return the layers of the core's "myrtle" or "wide residual" network, or none if it lacks this depth."""
    texts: list[str] = []
    arguments = builder, depth, np.array(shape, np.int64), Function(texts.append)
    call("built_network", *arguments, work=0)
    return layers(json.loads(texts[0])["serial"]["layers"], shape)
