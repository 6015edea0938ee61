"""Match posterior means."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator, is_classifier
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, Matern

from .._estimators import fitted
from .._gp.factor import solve_once
from .._kernels.interface import adapt
from .._kernels.structure import flattened, ntks, substitute
from .._native.call import SingularError
from .._util import arrays, checks, memory
from .._util.arrays import dense
from .._util.typing import Data, Floats
from ._minimize import polish

_POINTS_PER_DECADE = 8


class PosteriorMatch(NamedTuple):
    """The Matérn process whose mean comes nearest to the NTK's.

    Attributes
    ----------
    length_scale : float
    rmse : float
        The distance of the two means, in the target's units.
    correlation : float
        Pearson's, or 0 if a mean is constant.
    kernel : Kernel
        The model's, with the Matérn kernel in the NTK's place.
    ntk_mean, matern_mean : ndarray
    length_scales, rmses : ndarray
        The scan, with an infinite RMSE where the Matérn matrix is singular.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NTKRegressor
    >>> from fastntk.matching import match_posterior
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> match = match_posterior(NTKRegressor().fit(X[:40], np.sin(X[:40, 0])), X[40:])
    >>> print(match.rmse <= match.rmses.min())
    True
    """

    length_scale: float
    rmse: float
    correlation: float
    kernel: Kernel
    ntk_mean: Floats
    matern_mean: Floats
    length_scales: Floats
    rmses: Floats


def _matern(distances: Floats, scale: float, nu: float) -> Floats:
    if nu in (0.5, math.inf):  # for nu = inf, the distances are already squared and halved
        exponents = distances * (-1 / scale ** (1 if nu == 0.5 else 2))
        np.maximum(exponents, -60, out=exponents)  # exp(-60) is negligible; underflow is slow
        return np.exp(exponents, out=exponents)
    if nu in (1.5, 2.5):
        return Matern(scale, nu=nu)(distances.reshape(-1, 1), [[0.0]]).reshape(distances.shape)
    z = np.minimum(math.sqrt(2 * nu) / scale * distances, 1e6)
    with np.errstate(all="ignore"):
        logs = (
            (1 - nu) * math.log(2)
            - special.gammaln(nu)
            + nu * np.log(z)
            + np.log(special.kve(nu, z))
            - z
        )
    # The Bessel function overflows where z is small beside nu, and there the kernel is Gaussian.
    return np.exp(np.where(np.isfinite(logs), logs, -z * z / (4 * max(nu - 1, 1))))


class Objective:
    """The RMSE between a model's mean at X and that of a Matérn kernel, by length scale."""

    def __init__(self, model: BaseEstimator, X: Data, nu: float) -> None:
        self._view = view = fitted.view(model)
        if is_classifier(model):
            raise TypeError("Posterior means are matched for regressors; pass an NTKRegressor.")
        found = ntks(view.kernel)
        if len(found) != 1:
            raise ValueError(
                f"The model's kernel must hold one NTK among its sums and products: {view.kernel}."
            )
        X = flattened(view.kernel, checks.present(X, "X"))
        self.target = model.predict(X)
        self._nu = nu
        n = len(view.Y)
        memory.require(40 * n * (n + len(self.target)), "Matching", "Use a model with fewer rows.")
        train, test = dense(view.X), dense(X)
        scales = adapt(found[0]).geometry(train.shape[1]).scales
        self._scales = 1.0 if scales is None else scales
        self._distances = cdist(np.vstack([train, test]) * self._scales, train * self._scales)
        self.typical_distance = float(self._distances.mean()) or 1.0
        if nu == math.inf:
            self._distances = self._distances**2 / 2
        # The covariance is rest + gain·NTK. Substituting 0 and 1 for the NTK gives both terms.
        kernels = (substitute(view.kernel, ConstantKernel(value)) for value in (0.0, 1.0))
        self._rest, self._gain = (np.vstack([k(train), k(test, train)]) for k in kernels)
        self._gain -= self._rest
        arrays.diagonal(self._rest[:n])[:] += view.extra

    def mean(self, scale: float) -> Floats | None:
        view = self._view
        n = len(view.Y)
        covariance = _matern(self._distances, scale, self._nu)
        covariance *= self._gain
        covariance += self._rest
        try:
            alpha = solve_once(covariance[:n], view.Y)
        except SingularError:
            return None
        mean = arrays.product(covariance[n:], alpha)
        return np.reshape(view.means + view.deviations * mean, self.target.shape)

    def __call__(self, scale: float) -> float:
        mean = self.mean(scale)
        error = math.inf if mean is None else float(np.sqrt(np.mean((mean - self.target) ** 2)))
        return math.inf if math.isnan(error) else error

    def result(self, scale: float, grid: Floats, errors: Floats) -> PosteriorMatch:
        mean = self.mean(scale)
        assert mean is not None
        a, b = (v - v.mean(axis=0) for v in (mean, self.target))
        size = np.linalg.norm(a) * np.linalg.norm(b) if np.ptp(mean) and np.ptp(self.target) else 0
        correlation = float(np.clip(np.sum(a * b) / size, -1, 1)) if size else 0.0
        kernel = substitute(self._view.whole_kernel, Matern(scale / self._scales, nu=self._nu))
        return PosteriorMatch(
            scale, self(scale), correlation, kernel, self.target, mean, grid, errors
        )


def match_posterior(
    model: BaseEstimator, X: Data, *, nu: float = 0.5, bounds: tuple[float, float] | None = None
) -> PosteriorMatch:
    """Find the Matérn length scale whose posterior mean at X is nearest to the model's.

    The amplitude, the noise and any feature scales stay as the model has them. The error has many
    local minima, so the whole range is scanned and the deepest are refined, with
    about 120 factorisations in all.

    Parameters
    ----------
    model : estimator
        A fitted NTKRegressor, or GaussianProcessRegressor with an NTK in its kernel.
    X : array of shape (m, d)
        The rows at which the means are compared.
    nu : float, default=0.5
        The smoothness: 0.5 is the Laplace kernel, and infinity the Gaussian.
    bounds : pair of floats, optional
        The range of length scales; by default 1e-4 to 1e5 typical distances.

    Returns
    -------
    PosteriorMatch

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NTKRegressor
    >>> from fastntk.matching import match_posterior
    >>> X = np.random.default_rng(0).normal(size=(60, 3))
    >>> match = match_posterior(NTKRegressor().fit(X[:40], np.sin(X[:40, 0])), X[40:])
    >>> match.correlation > 0.95
    True
    """
    objective = Objective(model, X, checks.real(nu, "nu", positive=True, infinite=True))
    if bounds is None:
        bounds = (1e-4 * objective.typical_distance, 1e5 * objective.typical_distance)
    limits = [checks.real(b, "bounds", positive=True) for b in np.ravel(bounds)]
    if len(limits) != 2 or limits[0] >= limits[1]:
        raise ValueError(f"bounds must be a pair (low, high) with low < high, not {bounds}.")
    low, high = limits
    grid = np.geomspace(low, high, 3 + int(_POINTS_PER_DECADE * math.log10(high / low)))
    errors = np.array([objective(scale) for scale in grid])
    if not np.isfinite(errors).any():
        raise ValueError(
            "The Matérn matrix is singular at every length scale; fit the model with some noise."
        )
    # Narrow local minima cluster round the best one, so refine the grid eightfold there.
    best = int(errors.argmin())
    around = np.linspace(max(best - 1, 0), min(best + 1, len(grid) - 1), 17)
    extra = np.exp(np.interp(around[around % 1 > 0], np.arange(len(grid)), np.log(grid)))
    grid = np.r_[grid, extra]
    errors = np.r_[errors, [objective(scale) for scale in extra]]
    order = np.argsort(grid)
    grid, errors = grid[order], errors[order]
    return objective.result(polish(objective, grid, errors, dips=3), grid, errors)
