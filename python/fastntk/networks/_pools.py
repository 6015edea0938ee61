"""The pools of a serial network."""

import dataclasses

from .._native.call import Arguments
from .._util import checks
from ._layer import PADDINGS, BaseLayer, Shape, Size, size_arguments


@dataclasses.dataclass(frozen=True)
class WindowPool(BaseLayer):
    """What the pools with windows have in common."""

    window: Size = 2
    stride: Size | None = None
    _: dataclasses.KW_ONLY
    padding: str | None = None

    def __post_init__(self) -> None:
        self._set("stride", self.window if self.stride is None else self.stride)
        self._check_sizes("window", "stride")
        if self.padding is not None:
            self._check_padding(self.padding)

    def _geometry(self, shape: Shape) -> Arguments:
        padding = -1 if self.padding is None else PADDINGS.index(self.padding)
        return (*size_arguments(shape, self.window, self.stride or self.window), padding)

    def _details(self) -> list[object]:
        stride = [] if self.stride == self.window else [f"stride={self.stride}"]
        return [self.window, *stride, *([self.padding] if self.padding else [])]


@dataclasses.dataclass(frozen=True)
class AvgPool(WindowPool):
    """The mean over each window.

    Parameters
    ----------
    window : int, or one for each axis, default=2
    stride : int, or one for each axis, optional
        By default the window. With less, the windows overlap.
    padding : "same", "valid" or "circular", optional
        As for `Conv`. By default the windows must cover the places exactly.
    normalize_edges : bool, default=False
        Whether a mean leaves out the zeros beyond the edge.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import AvgPool, Conv, Flatten
    >>> net = Network.serial((8, 8, 1), [Conv(3), AvgPool(2), AvgPool(3, 2, padding="same"), Flatten()])
    """

    normalize_edges: bool = dataclasses.field(default=False, kw_only=True)

    def _arguments(self, shape: Shape) -> Arguments:
        normalizes = checks.flag(self.normalize_edges, "normalize_edges")
        return ("pool", *self._geometry(shape), normalizes)


@dataclasses.dataclass(frozen=True)
class SumPool(WindowPool):
    """The sum over each window.

    Parameters
    ----------
    window, stride, padding
        As for `AvgPool`.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import SumPool
    >>> Network.serial((2, 1), [SumPool(2)]).nngp()([[3, 4]])
    array([[49.]])
    """

    def _arguments(self, shape: Shape) -> Arguments:
        return ("sum pool", *self._geometry(shape))


@dataclasses.dataclass(frozen=True)
class GlobalAvgPool(BaseLayer):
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

    def _arguments(self, shape: Shape) -> Arguments:
        return ("global pool",)


@dataclasses.dataclass(frozen=True)
class GlobalSumPool(BaseLayer):
    """The sum over all places.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import GlobalSumPool
    >>> Network.serial((3, 1), [GlobalSumPool()]).nngp()([[1, 2, 4]])
    array([[49.]])
    """

    def _arguments(self, shape: Shape) -> Arguments:
        return ("global sum pool",)
