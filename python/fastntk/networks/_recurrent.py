"""Recurrent networks, and their kernels between sequences."""

import dataclasses

import numpy as np

from .._kernels.gradients import native_gradient
from .._native.call import Arguments
from .._util import checks
from .._util.typing import Data, Floats
from ._activations import ActivationLike, as_activation
from ._items import EncodedItem, ItemKernel, as_rows, finite_numbers, is_ntk

_MOST_NUMBERS = 1 << 20  # sequences.MaxNumbers


@dataclasses.dataclass(frozen=True)
class RecurrentNetwork:
    """An infinitely wide recurrent network. Make one with `Network.recurrent`.

    Parameters
    ----------
    activation, weight_std, input_std, bias_std, bidirectional, readout
        As for `Network.recurrent`.

    Examples
    --------
    >>> from fastntk import Network
    >>> Network.recurrent("relu").activation
    'relu'
    """

    activation: ActivationLike
    weight_std: float
    input_std: float
    bias_std: float
    bidirectional: bool
    readout: str

    def __post_init__(self) -> None:
        self.ntk()._arguments()

    def ntk(self) -> "RecurrentKernel":
        """Return the neural tangent kernel, which governs training by gradient descent.

        Returns
        -------
        RecurrentKernel

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.recurrent("abs", bias_std=0).ntk()([[1.0, 1.0]]).round(9)
        array([[5.]])
        """
        return RecurrentKernel("ntk", **vars(self))

    def nngp(self) -> "RecurrentKernel":
        """Return the conjugate kernel: the covariance of the outputs at initialisation.

        Returns
        -------
        RecurrentKernel

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.recurrent("abs", bias_std=0).nngp()([[1.0, 1.0]]).round(9)
        array([[2.]])
        """
        return RecurrentKernel("nngp", **vars(self))


class RecurrentKernel(ItemKernel):
    """A kernel between sequences. Make one with `Network.recurrent(...).ntk()` or `.nngp()`.

    It takes a list of arrays (steps, channels) or (steps,), whose steps may differ, or one
    array with such a sequence in each row.

    Parameters
    ----------
    kind : "ntk" or "nngp"
    activation, weight_std, input_std, bias_std, bidirectional, readout
        As for `Network.recurrent`. A search can set them, as in `kernel__weight_std`.

    Examples
    --------
    >>> from fastntk import Network
    >>> Network.recurrent().ntk()([[0.1, 0.5, 0.2], [0.4, 0.3]]).shape
    (2, 2)
    """

    _NOUN = "sequence"

    def __init__(
        self,
        kind: str,
        activation: ActivationLike,
        weight_std: float,
        input_std: float,
        bias_std: float,
        bidirectional: bool,
        readout: str,
    ) -> None:
        self.kind = kind
        self.activation = activation
        self.weight_std = weight_std
        self.input_std = input_std
        self.bias_std = bias_std
        self.bidirectional = bidirectional
        self.readout = readout

    def _encode(self, item: Data) -> EncodedItem:
        values = finite_numbers(item, "the values")
        if values.ndim not in (1, 2) or not values.size:
            raise ValueError(
                f"the values have shape {values.shape}, but need (steps, channels) or (steps,), "
                "with at least one step; put a single sequence in a list"
            )
        if values.size > _MOST_NUMBERS:
            raise ValueError(f"there are over {_MOST_NUMBERS:,} values; cut it into windows")
        steps, channels = len(values), values.size // len(values)
        numbers = np.concatenate([[steps, channels], values.ravel()])
        return EncodedItem(numbers, f"{channels} channel(s)")

    def _flatten(self, X: Data, name: str) -> Data:
        is_regular = type(X) is np.ndarray and X.dtype.kind in "fiub" and X.size > 0
        if not is_regular or not np.isfinite(X).all():
            return super()._flatten(X, name)
        # All sequences have one shape, so only the first needs checking. This is ten times as fast.
        counts = super()._flatten(X[:1], name).data[:2]
        return as_rows(np.hstack([np.tile(counts, (len(X), 1)), X.reshape(len(X), -1)]))

    def _input_gradient(self, X: Data, Y: Data | None, W: Data | None) -> Data:
        left, right = _regular(X, "X"), None if Y is None else _regular(Y, "Y")
        channels = left[0, 0].size
        if right is not None and right[0, 0].size != channels:
            raise ValueError(f"X has {channels} channel(s), but Y has {right[0, 0].size}.")
        rows = left.reshape(len(left), -1)
        others = None if right is None else right.reshape(len(right), -1)
        kernel = (*self._arguments()[1:], channels)
        return native_gradient("sequence_gradient", kernel, rows, others, W).reshape(left.shape)

    def _arguments(self) -> Arguments:
        if self.readout not in ("last", "mean"):
            raise ValueError(f"readout must be 'last' or 'mean', not {self.readout!r}.")
        return (
            "recurrent",
            *as_activation(self.activation)._arguments(prefers_function=True),
            checks.real(self.weight_std, "weight_std", positive=True),
            checks.real(self.input_std, "input_std", positive=True),
            checks.real(self.bias_std, "bias_std"),
            checks.flag(self.bidirectional, "bidirectional"),
            self.readout == "mean",
            is_ntk(self.kind),
        )


def _regular(X: Data, name: str) -> Floats:
    """Return sequences of one length as an array."""
    try:
        values = finite_numbers(X, name)
    except ValueError as error:
        raise ValueError(f"{error}. A gradient takes sequences of one length at a time.") from None
    if values.ndim not in (2, 3) or not values.size:
        raise ValueError(
            f"{name} has shape {values.shape}, but needs (n, steps, channels) or (n, steps)."
        )
    return values
