"""Match the kernels' values on pairs of points of the sphere."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Matern
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.extmath import row_norms

from .._kernels.ntk import NeuralTangentKernel, tuned_ntk
from .._kernels.sphere import at_angles, project
from .._util import checks
from .._util.typing import Data, Floats, RandomState, Rows
from ._minimize import polish


class LaplaceMatch(NamedTuple):
    """The NTK and the Laplace kernel that agree best.

    Attributes
    ----------
    bias : float
    length_scale, variance : float
        The mean and the variance of the pairs' length scales at that bias.
    ntk : NeuralTangentKernel
    laplace : Matern
    biases, length_scales, variances : ndarray
        The scan. Its results are infinite where the NTK is not positive at some
        pair, as no Laplace kernel fits that.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk.matching import match_laplace
    >>> match = match_laplace(depth=3)
    >>> np.allclose(match.ntk(np.eye(2)), match.laplace(np.eye(2)), atol=0.01)
    True
    """

    bias: float
    length_scale: float
    variance: float
    ntk: NeuralTangentKernel
    laplace: Matern
    biases: Floats
    length_scales: Floats
    variances: Floats


def _sampled_pairs(
    sampler: str, dim: int, count: int, source: np.random.RandomState
) -> tuple[Floats, Floats]:
    if sampler not in ("isotropic", "study"):
        raise ValueError(f"sampler must be 'isotropic' or 'study', not {sampler!r}.")
    shape = (count, 2, checks.whole(dim, "dim", 2))
    if sampler == "isotropic":
        points = source.normal(size=shape)
    else:
        points = source.randint(100, size=shape).astype(float)
    points = project(points[np.count_nonzero(points, axis=2).min(axis=1) > 0])
    return points[:, 0], points[:, 1]


def _pairs_of_rows(X: Data, count: int, source: np.random.RandomState) -> tuple[Rows, Rows]:
    rows = checks.array(X, "X", accept_sparse="csr", ensure_min_samples=3)
    rows = rows / (abs(rows).max() or 1)
    rows = normalize(rows[np.flatnonzero(row_norms(rows))]) if abs(rows).max() else rows
    n = rows.shape[0]
    if n * (n - 1) // 2 <= count:
        left, right = np.triu_indices(n, 1)
    else:
        left, right = source.randint(n, size=(2, count))
    return rows[left], rows[right]


def match_laplace(
    depth: int,
    X: Data | None = None,
    *,
    sampler: str = "isotropic",
    dim: int = 100,
    n_pairs: int = 1000,
    biases: Data | None = None,
    random_state: RandomState = 0,
) -> LaplaceMatch:
    """Find the bias and length scale at which the NTK and the Laplace kernel agree best.

    Each pair of unit rows agrees at one length scale, -‖x - z‖ / log k(x, z). The
    best bias is that at which these vary least.

    Parameters
    ----------
    depth : int
        The NTK's number of hidden layers.
    X : array of shape (n, d), optional
        Rows to draw the pairs from. They are projected on the unit sphere, where
        alone the kernels can agree; zero rows are skipped.
    sampler : "isotropic" or "study", default="isotropic"
        The pairs' directions without X. The study's are vectors of integers from 0 to 99.
    dim : int, default=100
        Their dimension.
    n_pairs : int, default=1000
    biases : array, optional
        The biases to choose from. By default, any from 0 to 1,000.
    random_state : int, RandomState, Generator or None, default=0

    Returns
    -------
    LaplaceMatch

    Examples
    --------
    >>> from fastntk.matching import match_laplace
    >>> round(match_laplace(depth=3).bias, 1)
    0.9
    """
    if isinstance(random_state, np.random.Generator):
        random_state = checks.seed(random_state)
    source = check_random_state(random_state)
    count = checks.whole(n_pairs, "n_pairs", 2)
    if X is None:
        x, z = _sampled_pairs(sampler, dim, count, source)
    else:
        x, z = _pairs_of_rows(X, count, source)
    distances, sums = row_norms(x - z), row_norms(x + z)
    apart = distances > 1e-7  # for closer pairs, the logarithm below is mostly rounding error
    if apart.sum() < 2:
        raise ValueError("Matching needs at least two pairs of rows with different directions.")
    distances = distances[apart]
    angles = 2 * np.arctan2(distances, sums[apart])

    def moments(bias: float) -> tuple[float, float]:
        values = at_angles(NeuralTangentKernel(depth, bias), angles)
        if values.min() <= 1e-12:
            return math.inf, math.inf
        scales = -distances / np.log(values)
        return float(scales.mean()), float(scales.var())

    if biases is None:
        grid = np.r_[0, np.geomspace(1e-2, 1e3, 200)]
    else:
        grid = np.array(
            [checks.real(b, "biases") for b in np.ravel(checks.present(biases, "biases"))]
        )
    means, variances = np.reshape([moments(b) for b in grid], (-1, 2)).T
    if not np.isfinite(variances).any():
        raise ValueError(
            "At none of these biases is the NTK positive on every pair; try larger biases."
        )
    bias = float(grid[variances.argmin()])
    if biases is None:
        bias = polish(lambda b: moments(b)[1], grid, variances, dips=2)
    scale, variance = moments(bias)
    return LaplaceMatch(
        bias,
        scale,
        variance,
        tuned_ntk(depth, bias, 0.0),
        Matern(scale, nu=0.5),
        grid,
        means,
        variances,
    )
