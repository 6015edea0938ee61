"""The layers of a convolutional network."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import TypeAlias

from .._util import checks
from ._activations import Activation, ActivationLike, as_activation

PADDINGS = ("same", "valid", "circular")  # in the order of network.Padding

#: One length for all axes, or one for each.
Size: TypeAlias = int | Sequence[int]


def _checked_size(size: Size, name: str) -> Size:
    if not isinstance(size, Sequence):
        return checks.whole(size, name, 1)
    return tuple(checks.whole(side, name, 1) for side in size)


def _check_weighted(layer: "Conv | Dense") -> None:
    if isinstance(layer.activation, int):
        raise TypeError(
            f"{layer.activation} is no activation. Every layer is infinitely wide, so leave the width out."
        )
    if layer.activation is not None:
        object.__setattr__(layer, "activation", as_activation(layer.activation))
    if layer.weight_std is not None:
        checks.real(layer.weight_std, "weight_std", positive=True)
    if layer.bias_std is not None:
        checks.real(layer.bias_std, "bias_std")


@dataclasses.dataclass(frozen=True)
class Conv:
    """A convolution with infinitely many channels, and then its activation.

    Parameters
    ----------
    window : int or (height, width), default=3
    stride : int or (height, width), default=1
    padding : "same", "valid" or "circular", default="same"
        Zeros beyond the edge; no window beyond it; or the places of the other edge.
    activation : str, Activation or None, default="relu"
        Any with a closed form: "relu", "leaky_relu", "abs", "erf", "sin" or "gelu".
    weight_std, bias_std : float, optional
        This layer's own scales. By default it takes the network's.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Conv, Flatten
    >>> Network.serial((9, 9, 1), [Conv(3, stride=2, padding="valid"), Flatten()])
    Network(Conv(3, stride=2, valid), Flatten on 9 × 9 × 1, weight_std=1, bias_std=0)
    """

    window: Size = 3
    stride: Size = 1
    padding: str = "same"
    activation: ActivationLike | None = "relu"
    weight_std: float | None = None
    bias_std: float | None = None

    def __post_init__(self) -> None:
        padding = self.padding.lower() if isinstance(self.padding, str) else self.padding
        if padding not in PADDINGS:
            raise ValueError(f"padding must be one of {list(PADDINGS)}, not {self.padding!r}.")
        object.__setattr__(self, "padding", padding)
        object.__setattr__(self, "window", _checked_size(self.window, "window"))
        object.__setattr__(self, "stride", _checked_size(self.stride, "stride"))
        _check_weighted(self)


@dataclasses.dataclass(frozen=True)
class Dense:
    """A dense layer on the channels of each place, and then its activation.

    Parameters
    ----------
    activation, weight_std, bias_std
        As for `Conv`.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Conv, Dense, GlobalAvgPool
    >>> Network.serial((20, 1), [Conv(5), GlobalAvgPool(), Dense("erf")])
    Network(Conv(5), GlobalAvgPool, Dense(erf) on 20 × 1, weight_std=1, bias_std=0)
    """

    activation: ActivationLike | None = "relu"
    weight_std: float | None = None
    bias_std: float | None = None

    def __post_init__(self) -> None:
        _check_weighted(self)

    def _as_conv(self) -> Conv:
        return Conv(1, 1, "valid", self.activation, self.weight_std, self.bias_std)


@dataclasses.dataclass(frozen=True)
class AvgPool:
    """The mean over each window. The windows must cover the places exactly.

    Parameters
    ----------
    window : int or (height, width), default=2
    stride : int or (height, width), optional
        By default the window.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import AvgPool, Conv, Flatten
    >>> net = Network.serial((8, 8, 1), [Conv(3), AvgPool(2), Conv(3), Flatten()])
    """

    window: Size = 2
    stride: Size | None = None

    def __post_init__(self) -> None:
        stride = self.window if self.stride is None else self.stride
        object.__setattr__(self, "window", _checked_size(self.window, "window"))
        object.__setattr__(self, "stride", _checked_size(stride, "stride"))


@dataclasses.dataclass(frozen=True)
class GlobalAvgPool:
    """The mean over all places. It makes the kernel nearly blind to where a feature lies.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Conv, GlobalAvgPool
    >>> kernel = Network.serial((4, 1), [Conv(3, padding="circular"), GlobalAvgPool()]).ntk()
    >>> gram = kernel([[1, 2, 0, 0], [0, 0, 1, 2]])
    >>> bool(abs(gram[0, 1] - gram[0, 0]) < 1e-12)
    True
    """


@dataclasses.dataclass(frozen=True)
class Flatten:
    """All places, as the channels of one.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Flatten
    >>> Network.serial((2, 1), [Flatten()]).ntk()([[3, 4]])
    array([[12.5]])
    """


@dataclasses.dataclass(frozen=True)
class Residual:
    """The block h + layers(h).

    Parameters
    ----------
    layers : list of layers
        They must keep the places, and end with a `Conv` or a `Dense` without an
        activation. An `Activation` is a layer too, wherever its input is Gaussian.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Activation, Conv, GlobalAvgPool, Residual
    >>> relu, linear = Activation("relu"), Conv(3, activation=None)
    >>> net = Network.serial((8, 8, 3), [linear, Residual([relu, linear]), relu, GlobalAvgPool()])
    """

    layers: Sequence["SerialLayer"]

    def __post_init__(self) -> None:
        object.__setattr__(self, "layers", checked_layers(self.layers))


SerialLayer = Conv | Dense | AvgPool | GlobalAvgPool | Flatten | Residual | Activation


def checked_layers(layers: object) -> tuple[SerialLayer, ...]:
    """Return a copy of a list of layers."""
    if not isinstance(layers, Sequence):
        raise TypeError(f"layers must be a list, not {layers!r}.")
    for position, layer in enumerate(layers, 1):
        if not isinstance(layer, SerialLayer):
            raise TypeError(
                f"Layer {position} must be a Conv, Dense, AvgPool, GlobalAvgPool, Flatten, "
                f"Residual or Activation from fastntk.networks, not {layer!r}."
            )
    return tuple(layers)


def summary(layers: Sequence[SerialLayer]) -> str:
    """Name the layers in a line, with what differs from the defaults, and count repeats."""
    runs = [(label, len(list(run))) for label, run in itertools.groupby(map(_label, layers))]
    return ", ".join(label if count == 1 else f"{count} {label}" for label, count in runs)


def _label(layer: SerialLayer) -> str:
    if isinstance(layer, Activation):
        return layer._name
    details: list[object] = []
    if isinstance(layer, Residual):
        details.append(summary(layer.layers))
    if isinstance(layer, Conv | AvgPool):
        details.append(layer.window)
        if layer.stride != (1 if isinstance(layer, Conv) else layer.window):
            details.append(f"stride={layer.stride}")
    if isinstance(layer, Conv) and layer.padding != "same":
        details.append(layer.padding)
    if isinstance(layer, Conv | Dense):
        activation = "linear" if layer.activation is None else as_activation(layer.activation)._name
        if activation != "relu":
            details.append(activation)
    name = type(layer).__name__
    return f"{name}({', '.join(map(str, details))})" if details else name
