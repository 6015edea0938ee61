"""A network's first-order expansion in its parameters."""

import copy
from typing import Protocol

from .._util import memory
from .._util.typing import Data, Floats
from ._training import Trainable


class Linearizable(Protocol):
    """What a linearisation needs of a FiniteNetwork."""

    parameters: list[Floats]

    def __call__(self, X: Data) -> Floats: ...

    def gradient(self, X: Data, weights: Data) -> list[Floats]: ...

    def ntk(self, X: Data, Y: Data | None = None, *, full: bool = False) -> Floats: ...

    def _change(self, X: Data, moves: list[Floats]) -> Floats: ...


class LinearizedNetwork(Trainable):
    """f₀(x) + ∇f₀(x)·(θ - θ₀): a network whose NTK cannot move. Make one with `FiniteNetwork.linearized`.

    It is called, differentiated and trained as that network is, and leaves it alone.

    Parameters
    ----------
    network : FiniteNetwork
        Its present parameters are θ₀.

    Attributes
    ----------
    parameters : list of ndarray
        θ, which starts at θ₀.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.finite import FiniteNetwork
    >>> net = FiniteNetwork(Network.dense(2), n_features=1, width=10)
    >>> bool(net.linearized()([[1]]) == net([[1]]))
    True
    """

    def __init__(self, network: Linearizable) -> None:
        size = sum(array.nbytes for array in network.parameters)
        memory.require(3 * size, "This network's linearisation", "Lower its width.")
        self._start = copy.deepcopy(network)
        self.parameters = [array.copy() for array in network.parameters]

    def __call__(self, X: Data) -> Floats:
        """Return the outputs.

        Parameters
        ----------
        X : array of shape (n, d)

        Returns
        -------
        ndarray of shape (n,), or (n, t) for t outputs

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> from fastntk.finite import FiniteNetwork
        >>> net = FiniteNetwork(Network.dense(2), n_features=3, width=10).linearized()
        >>> net(np.ones((5, 3))).shape
        (5,)
        """
        moves = [
            now - then for now, then in zip(self.parameters, self._start.parameters, strict=True)
        ]
        return self._start(X) + self._start._change(X, moves)

    def gradient(self, X: Data, weights: Data) -> list[Floats]:
        """Return the gradient of Σ weights·outputs, which is the network's at θ₀.

        Parameters
        ----------
        X : array of shape (n, d)
        weights : array in the shape of the outputs
            For the loss ‖outputs - y‖²/(2n), they are (outputs - y)/n.

        Returns
        -------
        list of ndarray
            One for each of `parameters`.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> from fastntk.finite import FiniteNetwork
        >>> net = FiniteNetwork(Network.dense(2), n_features=3, width=10).linearized()
        >>> len(net.gradient(np.eye(3), [1, 0, -1])) == len(net.parameters)
        True
        """
        return self._start.gradient(X, weights)

    def ntk(self, X: Data, Y: Data | None = None, *, full: bool = False) -> Floats:
        """Return the network's empirical NTK at θ₀.

        Parameters
        ----------
        X, Y, full
            As for `FiniteNetwork.ntk`.

        Returns
        -------
        ndarray of shape (n, m), or (n, t, m, t) if `full`

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> from fastntk.finite import FiniteNetwork
        >>> net = FiniteNetwork(Network.dense(2), n_features=3, width=10).linearized()
        >>> net.ntk(np.eye(3)).shape
        (3, 3)
        """
        return self._start.ntk(X, Y, full=full)
