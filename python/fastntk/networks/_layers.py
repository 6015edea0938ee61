"""The layers of a serial network, apart from pools and attention."""

import dataclasses
from collections.abc import Sequence

from .._native.call import Arguments
from .._util import checks
from ._activations import ActivationLike
from ._layer import (
    PADDINGS,
    BaseLayer,
    SerialLayer,
    Shape,
    Size,
    WeightedLayer,
    checked_layers,
    layer_arguments,
    size_arguments,
    summary,
)


@dataclasses.dataclass(frozen=True)
class Conv(WeightedLayer):
    """A convolution with infinitely many channels, and then its activation.

    Parameters
    ----------
    window : int, or one for each axis, default=3
    stride : int, or one for each axis, default=1
    padding : "same", "valid" or "circular", default="same"
        Zeros beyond the edge; no window beyond it; or the places of the other edge.
    activation : str, callable, Activation or None, default="relu"
    weight_std, bias_std : float, optional
        This layer's own scales. By default it takes the network's.
    dilation : int, or one for each axis, default=1
        The distance between the places of a window.
    width : int, optional
        Its channels, in the standard parameterisation. By default it takes the network's.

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
    _: dataclasses.KW_ONLY
    dilation: Size = 1
    width: int | None = None

    def __post_init__(self) -> None:
        self._check_padding(self.padding)
        self._check_sizes("window", "stride", "dilation")
        self._check_weights()

    def _arguments(self, shape: Shape) -> Arguments:
        sizes = size_arguments(shape, self.window, self.stride, self.dilation)
        return ("conv", *sizes, PADDINGS.index(self.padding), *self._weight_arguments())

    def _details(self) -> list[object]:
        sizes = {"stride": self.stride, "dilation": self.dilation}
        unusual = [f"{name}={size}" for name, size in sizes.items() if size != 1]
        padding = [] if self.padding == "same" else [self.padding]
        return [self.window, *unusual, *padding, *self._activation_details("relu")]


@dataclasses.dataclass(frozen=True)
class Dense(WeightedLayer):
    """A dense layer on the channels of each place, and then its activation.

    Parameters
    ----------
    activation, weight_std, bias_std, width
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
    _: dataclasses.KW_ONLY
    width: int | None = None

    def __post_init__(self) -> None:
        self._check_weights()

    def _arguments(self, shape: Shape) -> Arguments:
        return ("dense", *self._weight_arguments())

    def _details(self) -> list[object]:
        return self._activation_details("relu")


@dataclasses.dataclass(frozen=True)
class Flatten(BaseLayer):
    """All places, as the channels of one.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Flatten
    >>> Network.serial((2, 1), [Flatten()]).ntk()([[3, 4]])
    array([[12.5]])
    """

    def _arguments(self, shape: Shape) -> Arguments:
        return ("flatten",)


@dataclasses.dataclass(frozen=True)
class LayerNorm(BaseLayer):
    """Divide each place by the deviation of its channels.

    It must follow weights without an activation, or a sum of such, so that the channels have the mean 0.

    Parameters
    ----------
    epsilon : float, default=1e-12
        It is added to the variance.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Dense, LayerNorm
    >>> Network.serial((2,), [Dense(None), LayerNorm()]).nngp()([[3, 4], [0, 9]]).round(9)
    array([[1. , 0.8],
           [0.8, 1. ]])
    """

    epsilon: float = 1e-12

    def __post_init__(self) -> None:
        checks.real(self.epsilon, "epsilon")

    def _arguments(self, shape: Shape) -> Arguments:
        return ("layer norm", float(self.epsilon))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Dropout(BaseLayer):
    """Keep a random share of the units, and divide them by that share.

    Equal items drop the same units, and all others do so independently. So it acts as a noise
    on each item, which a prediction at a training item includes.

    Parameters
    ----------
    keep : float
        Above 0, and up to 1. It is neural-tangents' `rate`, and 1 - p in PyTorch.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Dense, Dropout
    >>> Network.serial((1,), [Dense("abs"), Dropout(keep=0.5)]).nngp()([[1], [-1]]).round(9)
    array([[2., 1.],
           [1., 2.]])
    """

    keep: float

    def __post_init__(self) -> None:
        if checks.real(self.keep, "keep", positive=True) > 1:
            raise ValueError(f"keep is a share, and so must be at most 1, not {self.keep}.")

    def _arguments(self, shape: Shape) -> Arguments:
        return ("dropout", float(self.keep))

    def _details(self) -> list[object]:
        return [f"keep={self.keep:g}"]


@dataclasses.dataclass(frozen=True)
class Residual(BaseLayer):
    """The block shortcut(h) + layers(h).

    Both paths must give the same places. One must end with weights of its own that no
    activation follows, since the two would otherwise depend on each other.

    Parameters
    ----------
    layers : list of layers
        An `Activation` is a layer too, wherever its input is Gaussian.
    shortcut : list of layers, optional
        By default it gives h itself.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Activation, Conv, GlobalAvgPool, Residual
    >>> relu, linear = Activation("relu"), Conv(3, activation=None)
    >>> halving = Residual([relu, Conv(3, 2), linear], shortcut=[Conv(1, 2, activation=None)])
    >>> net = Network.serial((8, 8, 3), [linear, Residual([relu, linear]), halving, GlobalAvgPool()])
    """

    layers: Sequence[SerialLayer]
    _: dataclasses.KW_ONLY
    shortcut: Sequence[SerialLayer] = ()

    def __post_init__(self) -> None:
        self._set("layers", checked_layers(self.layers))
        self._set("shortcut", checked_layers(self.shortcut or (), "shortcut"))

    def _arguments(self, shape: Shape) -> Arguments:
        main, shortcut = (layer_arguments(path, shape) for path in (self.layers, self.shortcut))
        return ("block", *main, *shortcut)

    def _details(self) -> list[object]:
        shortcut = [f"shortcut=[{summary(self.shortcut)}]"] if self.shortcut else []
        return [summary(self.layers), *shortcut]
