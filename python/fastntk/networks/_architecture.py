"""The part of a Network that its kernels use."""

from .._util.once import once
from .._util.typing import Data
from . import _ragged
from ._compiled import Compiled
from ._graph import Step, hidden_depth
from ._layer import SerialLayer, Shape, summary
from ._serial import CompiledLayers, flattened


class Architecture:
    """A network's layers, and their compiled form. `Network` adds the builders and the kernels."""

    n_features: int | None
    # A skeleton has `_steps`. A convolutional network has `_layers`, for images of `_shape`.
    # A local network may have both.
    _steps: tuple[Step, ...] = ()
    _layers: tuple[SerialLayer, ...] = ()
    _shape: Shape = ()
    _is_ragged = False
    # In the standard parameterisation: the usual width; and of a skeleton, each step's own or 0.
    _width = 0
    _widths: tuple[int, ...] = ()

    def _flatten(self, X: Data, name: str) -> Data:
        """Return images as rows."""
        if self._is_ragged:
            return _ragged.padded(X, name, self._shape)
        # A local network leaves 2-D input to the kernel, which reports a wrong number of features.
        if not self._shape or (self._steps and len(getattr(X, "shape", ())) <= 2):
            return X
        return flattened(X, name, self._shape)

    @property
    def _has_given_dual(self) -> bool:
        return any(step.activation and step.activation.given_dual for step in self._steps)

    @once
    def _compiled_layers(self) -> CompiledLayers:
        return CompiledLayers(self._shape, self._layers, self._is_ragged, self._width)

    @once
    def _compiled(self) -> Compiled:
        return Compiled(self._steps, self._width, self._widths)

    @property
    def _label(self) -> str:
        return self._layers_label + (", standard" if self._width else "")

    @property
    def _layers_label(self) -> str:
        sides = ("up to " if self._is_ragged else "") + " × ".join(map(str, self._shape))
        place = f" on {sides}" if self._shape else ""
        if not self._steps:
            return summary(self._layers) + place
        names = dict.fromkeys(step.activation._name for step in self._steps if step.activation)
        hidden = sum(step.kind == "dense" for step in self._steps) - 1
        kinds = "/".join(names) or "linear"
        depth = hidden_depth(self._steps)
        noun = "layer" if depth == 1 else "layers"
        if self._shape:
            return f"{depth} local {kinds} {noun}{place}"
        label = f"{depth} {kinds} {noun}"
        if hidden > depth:
            label += f" of {hidden} nodes"
        if any(step.kind == "sum" for step in self._steps):
            label += " with sums"
        if any(step.weight_std is not None or step.bias_std is not None for step in self._steps):
            label += ", some with their own scales"
        return label
