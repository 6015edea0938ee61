"""A network's first-order expansion in its parameters."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from .._util import memory
from .._util.typing import Data, Floats
from ._training import Trainable

if TYPE_CHECKING:
    from ._network import FiniteNetwork


class LinearizedNetwork(Trainable):
    """f₀(x) + ∇f₀(x)·(θ - θ₀): a network whose NTK cannot move. Make one with `FiniteNetwork.linearized`.

    It is called, differentiated and trained as that network is, and leaves it alone.

    Attributes
    ----------
    parameters : θ, as a list of arrays. They start at θ₀.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.finite import FiniteNetwork
    >>> net = FiniteNetwork(Network.dense(2), n_features=1, width=10)
    >>> bool(net.linearized()([[1]]) == net([[1]]))
    True
    """

    def __init__(self, network: FiniteNetwork) -> None:
        size = sum(array.nbytes for array in network.parameters)
        memory.require(3 * size, "This network's linearisation", "Lower its width.")
        self._start = copy.deepcopy(network)
        self.parameters = [array.copy() for array in network.parameters]

    def __call__(self, X: Data) -> Floats:
        """Return the outputs, as `FiniteNetwork` does."""
        moves = [
            now - then for now, then in zip(self.parameters, self._start.parameters, strict=True)
        ]
        return self._start(X) + self._start._change(X, moves)

    def gradient(self, X: Data, weights: Data) -> list[Floats]:
        """Return `FiniteNetwork.gradient` at θ₀."""
        return self._start.gradient(X, weights)

    def ntk(self, X: Data, Y: Data | None = None, *, full: bool = False) -> Floats:
        """Return `FiniteNetwork.ntk` at θ₀."""
        return self._start.ntk(X, Y, full=full)
