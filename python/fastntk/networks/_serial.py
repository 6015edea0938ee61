"""Compile a serial network's layers, and flatten images into rows."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

from .._kernels.base import Description
from .._native.abi import Out
from .._native.call import LONG, Arguments, Handle
from .._native.host import Function
from .._util import checks, dask_arrays
from .._util.typing import Data
from ._layer import SerialLayer, Shape, layer_arguments

_WORK_PER_VALUE = 40  # multiply-adds
_RAGGED = "For sequences with fewer steps, make the network with ragged=True."


def checked_shape(shape: object) -> Shape:
    """Return up to three sides, and then the channels."""
    shape = shape.tolist() if isinstance(shape, np.ndarray) else shape
    if not isinstance(shape, Sequence) or not 1 <= len(shape) <= 4:
        raise ValueError(
            "shape must be (height, width, channels), (depth, height, width, channels), "
            f"(steps, channels) or (features,), not {shape!r}."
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
            remedy = _RAGGED if len(shape) == 2 else f"Crop or pad all to {shape}."
            raise ValueError(f"{name} holds items of unequal shapes. {remedy}") from error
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
    if len(shape) == 2 and given[2:] == shape[1:] and given[1] < shape[0]:
        return _RAGGED
    return "Resize the data, or give the network their shape."


def _build(network: Arguments, settings: Arguments, wanted: tuple[bool, bool]) -> Description:
    values, derivatives = np.empty(1), sum(wanted)
    kernel = Handle("new_serial_kernel", *network, *settings, *wanted, Out(values))
    work = _WORK_PER_VALUE * float(values[0])
    calls_back = any(isinstance(argument, Function) for argument in network)
    return Description(("network", kernel), work, LONG if calls_back else 0, derivatives)


class CompiledLayers:
    """The compiled kernels of some layers. Compiling is slow, so the last few are cached."""

    def __init__(
        self, shape: Shape, layers: Sequence[SerialLayer], ragged: bool, width: int
    ) -> None:
        network = (np.array(shape, np.int64), *layer_arguments(layers, shape), ragged, width)
        self._built = lru_cache(4)(lambda settings, wanted: _build(network, settings, wanted))

    def describe(
        self, kind: str, weight_std: float, bias_std: float, dtype: str, free: Sequence[str]
    ) -> Description:
        """Describe the "ntk" or the "nngp" with derivatives in the `free` scales; a bad layer raises."""
        wanted = ("bias_std" in free, "weight_std" in free)
        return self._built((weight_std, bias_std, dtype == "float32", kind == "ntk"), wanted)
