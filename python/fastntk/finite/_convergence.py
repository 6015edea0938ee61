"""How fast sampled networks approach their kernel."""

from typing import NamedTuple

import numpy as np

from .._kernels.ntk import NeuralTangentKernel
from .._util import checks
from .._util.typing import Data, Floats, RandomState
from ..networks._equivalent import rows_for, tangent_kernel
from ..networks._network import Network
from ._network import FiniteNetwork


class Convergence(NamedTuple):
    """How the empirical NTK approaches its limit.

    Attributes
    ----------
    widths : ndarray
    errors : ndarray
        The relative error at each width.
    rate : float
        The errors fall as width^-rate.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import Network
    >>> from fastntk.finite import convergence
    >>> result = convergence(Network.dense(depth=2), np.eye(3), widths=[16, 256])
    >>> result.errors.shape
    (2,)
    """

    widths: Floats
    errors: Floats
    rate: float


def convergence(
    description: Network | NeuralTangentKernel,
    X: Data,
    widths: Data = (16, 64, 256, 1024),
    n_draws: int = 10,
    random_state: RandomState = 0,
) -> Convergence:
    """Measure the root mean square distance of sampled networks' NTKs on X from their limit.

    Parameters
    ----------
    description : Network or NeuralTangentKernel
    X : array of shape (n, d)
    widths : list of int, default=(16, 64, 256, 1024)
    n_draws : int, default=10
        The number of networks at each width.
    random_state : int, RandomState, Generator or None, default=0

    Returns
    -------
    Convergence

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import Network
    >>> from fastntk.finite import convergence
    >>> result = convergence(Network.dense(depth=2), np.eye(3), widths=[16, 256])
    >>> 0.3 < result.rate < 0.7
    True
    """
    X = rows_for(description, X)
    limit = tangent_kernel(description)(X)
    source = np.random.default_rng(checks.seed(random_state))
    draws = checks.whole(n_draws, "n_draws", 1)
    if len(set(widths)) < 2 or not limit.any():
        raise ValueError(
            "Convergence needs at least two different widths, and rows whose kernel is not zero."
        )

    def squared_error(width: int) -> float:
        network = FiniteNetwork(description, X.shape[1], width, source)
        return float(np.sum((network.ntk(X) - limit) ** 2))

    squares = [[squared_error(width) for _ in range(draws)] for width in widths]
    errors = np.sqrt(np.mean(squares, axis=1)) / np.linalg.norm(limit)
    rate = -np.polyfit(np.log(widths), np.log(np.maximum(errors, 1e-16)), 1)[0]
    return Convergence(np.array(widths, dtype=float), errors, float(rate))
