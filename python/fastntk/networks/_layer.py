"""What the layers of a serial network have in common."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from .._native import tables
from .._native.call import Argument, Arguments
from .._util import checks
from .._util.pickling import without_default_options
from ._activations import NO_ACTIVATION, Activation, ActivationLike, as_activation

PADDINGS = ("same", "valid", "circular")  # in the order of network.Padding

Shape = tuple[int, ...]
#: One length for all axes, or one for each.
Size: TypeAlias = int | Sequence[int]


def per_axis(size: Size, shape: Shape) -> tuple[int, ...]:
    """Return a window, a stride or a dilation for each axis of a shape, but for its channels."""
    axes = len(shape) - 1
    sides = tuple(size) if isinstance(size, Sequence) else (size,) * axes
    if len(sides) != axes:
        raise ValueError(
            f"A window or stride of {size} does not suit the shape {shape}; give one length, or {axes}."
        )
    return sides


def size_arguments(shape: Shape, *sizes: Size) -> Iterator[int]:
    """Describe each size by its depth, height and width."""
    for size in sizes:
        yield from (1, 1, 1, *per_axis(size, shape))[-3:]


class BaseLayer:
    """A frozen dataclass. Its keyword-only fields are options, with defaults."""

    __getstate__ = without_default_options

    def _arguments(self, shape: Shape) -> Arguments:
        """Describe it as `serialLayer` in ntkcore/binding/serial.go reads it, for inputs of this shape."""
        raise NotImplementedError

    def _details(self) -> list[object]:
        """Return what its label shows."""
        return []

    def _set(self, name: str, value: object) -> None:
        object.__setattr__(self, name, value)

    def _check_sizes(self, *names: str) -> None:
        for name in names:
            size = getattr(self, name)
            if isinstance(size, Sequence):
                self._set(name, tuple(checks.whole(side, name, 1) for side in size))
            else:
                self._set(name, checks.whole(size, name, 1))

    def _check_padding(self, padding: object) -> None:
        name = padding.lower() if isinstance(padding, str) else padding
        if name not in PADDINGS:
            raise ValueError(f"padding must be one of {list(PADDINGS)}, not {padding!r}.")
        self._set("padding", name)


class WeightedLayer(BaseLayer):
    """A layer with weights and biases, and then any activation."""

    activation: ActivationLike | None
    weight_std: float | None
    bias_std: float | None
    width: int | None

    def _check_weights(self) -> None:
        if isinstance(self.activation, int):
            raise TypeError(
                f"{self.activation} is no activation. Every layer is infinitely wide, so leave the width out."
            )
        if self.activation is not None:
            self._set("activation", as_activation(self.activation))
        if self.weight_std is not None:
            checks.real(self.weight_std, "weight_std", positive=True)
        if self.bias_std is not None:
            checks.real(self.bias_std, "bias_std")
        if self.width is not None:
            self._set("width", checks.whole(self.width, "width", 1))

    def _weight_arguments(self) -> Arguments:
        activation = NO_ACTIVATION
        if self.activation is not None:
            activation = as_activation(self.activation)._arguments(prefers_function=True)
        scales = map(tables.optional, (self.weight_std, self.bias_std))
        return (*activation, *scales, self.width or 0)

    def _activation_details(self, usual: str) -> list[object]:
        name = "linear" if self.activation is None else as_activation(self.activation)._name
        return [] if name == usual else [name]


SerialLayer = BaseLayer | Activation


def checked_layers(layers: object, name: str = "layers") -> tuple[SerialLayer, ...]:
    """Return a copy of a list of layers."""
    if not isinstance(layers, Sequence):
        raise TypeError(f"{name} must be a list, not {layers!r}.")
    for position, layer in enumerate(layers, 1):
        if not isinstance(layer, SerialLayer):
            raise TypeError(
                f"Layer {position} must be a layer from fastntk.networks, such as Conv(3) "
                f"or Activation('relu'), not {layer!r}."
            )
    return tuple(layers)


def layer_arguments(layers: Sequence[SerialLayer], shape: Shape) -> Iterator[Argument]:
    """Describe layers as `serialLayers` in ntkcore/binding/serial.go reads them."""
    yield len(layers)
    for layer in checked_layers(layers):
        if isinstance(layer, Activation):
            yield from ("activation", *layer._arguments(prefers_function=True))
        else:
            yield from layer._arguments(shape)


def summary(layers: Sequence[SerialLayer]) -> str:
    """Name the layers in a line, with what differs from the defaults, and count repeats."""
    runs = [(label, len(list(run))) for label, run in itertools.groupby(map(_label, layers))]
    return ", ".join(label if count == 1 else f"{count} {label}" for label, count in runs)


def _label(layer: SerialLayer) -> str:
    if isinstance(layer, Activation):
        return layer._name
    name, details = type(layer).__name__, layer._details()
    return f"{name}({', '.join(map(str, details))})" if details else name
