"""Activations, steps and layers, from the named fields in which the core describes them.

docs/model-file.md lists those fields.
"""

import json
from typing import Any

from .._native.call import call
from .._native.host import Function
from ._activations import Activation
from ._graph import Step
from ._layers import AvgPool, Conv, Dense, Flatten, GlobalAvgPool, Residual, SerialLayer, Size

Fields = dict[str, Any]


def activation(fields: Fields) -> Activation:
    """Return an activation. The identity is a leaky ReLU of slope 1."""
    if fields["function"] == "identity":
        return Activation("leaky_relu", 1.0, fields["scale"])
    slope = fields["slope"] if fields["function"] == "leaky_relu" else None
    return Activation(fields["function"], slope, fields["scale"])


def _any_activation(fields: Fields) -> Activation | None:
    is_absent = fields["function"] == "identity" and fields["scale"] == 1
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


def layers(described: list[Fields] | None, is_series: bool) -> list[SerialLayer]:
    """Return the layers of a convolutional network."""
    return [_layer(fields, is_series) for fields in described or ()]


def _layer(fields: Fields, is_series: bool) -> SerialLayer:
    def size(name: str) -> Size:
        height, width = fields[name]
        return width if is_series or height == width else (height, width)

    scales = fields.get("weight_std"), fields.get("bias_std")
    match fields["kind"]:
        case "conv":
            own = _any_activation(fields["activation"])
            return Conv(size("window"), size("stride"), fields["padding"], own, *scales)
        case "dense":
            return Dense(_any_activation(fields["activation"]), *scales)
        case "pool":
            return AvgPool(size("window"), size("stride"))
        case "global_pool":
            return GlobalAvgPool()
        case "flatten":
            return Flatten()
        case "block":
            return Residual(layers(fields.get("layers"), is_series))
        case "activation":
            return activation(fields["activation"])
    raise ValueError(f"The kind of layer {fields['kind']!r} is unknown.")


def myrtle_layers(depth: int) -> list[SerialLayer]:
    """Return the layers of the core's Myrtle network, or none if it lacks this depth."""
    texts: list[str] = []
    call("myrtle", depth, Function(texts.append), work=0)
    return layers(json.loads(texts[0])["serial"]["layers"], is_series=False)
