"""Encode convolutional layers for the core, and flatten images into rows."""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from .._kernels.base import Description
from .._native import tables
from .._native.abi import Out
from .._native.call import Argument, Arguments, Handle
from .._util import checks, dask_arrays
from .._util.typing import Data
from ._activations import Activation, as_activation
from ._layers import (
    PADDINGS,
    AvgPool,
    Conv,
    Dense,
    Flatten,
    GlobalAvgPool,
    Residual,
    SerialLayer,
    Size,
)

Shape = tuple[int, ...]

_NO_ACTIVATION: Arguments = (0, 0.0, 1.0)
_WORK_PER_VALUE = 40  # multiply-adds


def checked_shape(shape: object) -> Shape:
    """Return (height, width, channels) or (steps, channels)."""
    shape = shape.tolist() if isinstance(shape, np.ndarray) else shape
    if not isinstance(shape, Sequence) or len(shape) not in (2, 3):
        raise ValueError(
            f"shape must be (height, width, channels), or (steps, channels) for a series, not {shape!r}."
        )
    return tuple(checks.whole(side, "shape", 1) for side in shape)


def flattened(X: Data, name: str, shape: Shape) -> Data:
    """Flatten images of this shape into rows, or return rows unchanged.

    Images with one channel may omit the channel axis.
    """
    if not (dask_arrays.is_dask(X) or sparse.issparse(X) or hasattr(X, "columns")):
        X = checks.present(X, name)
        try:
            X = np.asarray(X)
        except ValueError as error:
            raise ValueError(
                f"{name} holds images of unequal shapes; crop or pad all to {shape}."
            ) from error
    size, given = math.prod(shape), tuple(X.shape[1:])
    if given == (size,):
        return X
    if given == shape or (*given, 1) == shape:
        whole = X.rechunk(dict.fromkeys(range(1, X.ndim), -1)) if dask_arrays.is_dask(X) else X
        return whole.reshape(X.shape[0], size)
    raise ValueError(
        f"{name} has shape {X.shape}, but the network's first layer takes (n, {str(shape)[1:]} "
        f"or flattened rows (n, {size}). {_remedy(tuple(X.shape), shape, name)}"
    )


def _remedy(given: Shape, shape: Shape, name: str) -> str:
    if given[1:] == (shape[-1], *shape[:-1]):
        return f"Its channels come first; pass np.moveaxis({name}, 1, -1)."
    if shape in (given, (*given, 1)) or given == (math.prod(shape),):
        return f"For a single item, pass {name}[None]."
    return "Resize the data, or give the network their shape."


def per_axis(size: Size | None, shape: Shape) -> tuple[int, int]:
    """Return a window or a stride as height and width. A series is one row high."""
    axes = len(shape) - 1
    sides = tuple(size) if isinstance(size, Sequence) else (size or 1,) * axes
    if len(sides) != axes:
        raise ValueError(
            f"A window or stride of {size} does not suit the shape {shape}; give one length, or {axes}."
        )
    return (1, sides[0]) if axes == 1 else (sides[0], sides[1])


def _arguments(layers: Sequence[SerialLayer], shape: Shape) -> Iterator[Argument]:
    """Describe layers as `serialLayers` in ntkcore/binding/networks.go reads them."""
    yield len(layers)
    for layer in layers:
        if isinstance(layer, Dense):
            layer = layer._as_conv()
        if isinstance(layer, Conv):
            yield from ("conv", *per_axis(layer.window, shape), *per_axis(layer.stride, shape))
            yield PADDINGS.index(layer.padding)
            activation = layer.activation
            yield from (
                _NO_ACTIVATION if activation is None else as_activation(activation)._arguments()
            )
            yield from map(tables.optional, (layer.weight_std, layer.bias_std))
        elif isinstance(layer, AvgPool):
            yield from ("pool", *per_axis(layer.window, shape), *per_axis(layer.stride, shape))
        elif isinstance(layer, Residual):
            yield from ("block", *_arguments(layer.layers, shape))
        elif isinstance(layer, Activation):
            yield from ("activation", *layer._arguments())
        elif isinstance(layer, Flatten):
            yield "flatten"
        elif isinstance(layer, GlobalAvgPool):
            yield "global pool"
        else:
            raise TypeError(f"{layer!r} is not a layer from fastntk.networks.")


def _build(network: Arguments, *settings: float | bool) -> Description:
    values = np.empty(1)
    kernel = Handle("new_serial_kernel", *network, *settings, Out(values))
    return Description(("network", kernel), _WORK_PER_VALUE * float(values[0]), setup_work=0)


class CompiledLayers:
    """The compiled kernels of some layers. Compiling is slow, so the last few are cached."""

    def __init__(self, shape: Shape, layers: Sequence[SerialLayer]) -> None:
        network = (np.array(shape, np.int64), *_arguments(layers, shape))
        self._built = lru_cache(4)(lambda *settings: _build(network, *settings))

    def describe(self, kind: str, weight_std: float, bias_std: float, dtype: str) -> Description:
        """Describe the "ntk" or the "nngp", or raise if the layers do not suit the shape."""
        return self._built(weight_std, bias_std, dtype == "float32", kind == "ntk")
