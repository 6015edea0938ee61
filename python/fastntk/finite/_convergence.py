"""How fast sampled networks approach their kernel."""

from typing import NamedTuple

import numpy as np

from .._kernels.ntk import NeuralTangentKernel
from .._util import checks
from .._util.typing import Data, Floats, RandomState
from ..networks._behind import rows_for, tangent_kernel
from ..networks._network import Network
from ._network import FiniteNetwork


class Convergence(NamedTuple):
    """The empirical NTK's relative `errors` at some `widths`; they fall as width^-rate."""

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
    """Measure the root mean square distance of sampled networks' NTKs on X from their limit."""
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
