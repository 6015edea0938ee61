"""Criteria for choosing a kernel, each by its plain definition.

The kernel and y are taken as they are: nothing is fitted or normalised. K is the
kernel's matrix, α = (K + noise·I)⁻¹y, and f = Kα the fit.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special
from sklearn.gaussian_process.kernels import Kernel

from .._gp.exact import Exact
from .._gp.observations import Observations, Originals, random_halves
from .._gp.prior import Prior
from .._kernels import structure
from .._kernels.interface import adapt
from .._util import arrays, checks
from .._util.typing import Data, Floats, RandomState
from . import _inputs


class _Function(NamedTuple):
    values: Floats  # at the training rows
    norm: float


class Criteria:
    """All criteria of one prior on one training set, sharing the factorisations."""

    def __init__(self, prior: Prior, data: Observations, originals: Originals) -> None:
        self._prior = prior
        self._data = data
        self._originals = originals

    @classmethod
    def of(cls, kernel: Kernel, X: Data, y: Data | None = None, noise: float = 0.0) -> "Criteria":
        rows = _inputs.rows(kernel, X)
        _inputs.require_dense_fit(kernel, rows)
        Y = np.zeros((rows.shape[0], 1)) if y is None else _inputs.targets(rows, y)
        prior = Prior(1.0, kernel, checks.real(noise, "noise"))
        data = Observations.unmerged(rows, Y)
        return cls(prior, data, Originals(np.arange(len(Y)), Y, data.weights))

    @cached_property
    def _solver(self) -> Exact:
        return Exact(self._prior, self._data)

    @cached_property
    def _function(self) -> _Function:
        """The posterior mean, by eigenvalues: αᵀKα cancels if K has low rank."""
        prior, noise = self._prior, self._prior.unit_noise
        shares = (prior.shared_noise + prior.noise / self._data.weights) / noise if noise else None
        roots = np.sqrt(self._data.weights if shares is None else 1 / shares)[:, None]
        values, vectors = arrays.eigh(roots * self._prior.signal(self._data.X) * roots.T)
        kept = values > 1e-13 * max(values[-1], 0)
        values = values[kept, None]
        vectors = vectors[:, kept]
        alpha = vectors.T @ (roots * self._data.Y) / (values + noise)
        norm = float(np.sqrt(np.sum(values * alpha**2)))
        return _Function(vectors @ (values * alpha) / roots, norm)

    @cached_property
    def _eigenvalues(self) -> Floats:
        values = arrays.eigenvalues(self._prior.signal(self._data.X))
        return np.maximum(values, 0) / len(values)

    def log_evidence(self) -> float:
        return self._solver.log_evidence

    def loo_error(self) -> float:
        errors = self._solver.leave_one_out(self._originals).means - self._originals.Y
        return float(np.sqrt(np.mean(errors**2)))

    def fit_norm(self) -> float:
        return self._function.norm

    def margin(self) -> float:
        # A row that was merged from both classes counts for its majority.
        least = float(np.min(np.sign(self._data.Y) * self._function.values))
        return least / (self.fit_norm() or np.inf)

    def local_rademacher_bound(self, radius: float) -> float:
        return float(np.sqrt(2 * np.minimum(self._eigenvalues, radius).mean()))

    def kernel_flows_rho(self, draws: int, seed: int) -> float:
        if not self._data.Y.any():
            raise ValueError("Kernel Flows needs a target that is not zero everywhere.")
        halves = map(self._data.take, random_halves(len(self._data), draws, seed))
        kept = np.mean([_energy(Exact(self._prior, half)) for half in halves])
        return 1 - float(kept) / _energy(self._solver)

    def spectral_entropy(self) -> float:
        shares = self._eigenvalues / (self._eigenvalues.sum() or 1)
        return float(special.entr(shares).sum())

    def predictive_variance(self, X_unlabeled: Data) -> float:
        rows = _inputs.rows(self._prior.kernel, X_unlabeled, "X_unlabeled", self._data.X)
        return float(np.maximum(self._solver.predict(rows, True).variances, 0).mean())


def _energy(solver: Exact) -> float:
    return float(np.sum(solver.alpha * solver.data.Y))


def log_evidence(kernel: Kernel, X: Data, y: Data, noise: float = 0.0) -> float:
    """Return the log density of y under a Gaussian with covariance K + noise·I. Higher is better.

    Parameters
    ----------
    kernel : Kernel
    X : array of shape (n, d)
    y : array of shape (n,) or (n, t)
    noise : float, default=0
        The variance that is added to the diagonal of the kernel's matrix K.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import log_evidence
    >>> kernel, X, y = NeuralTangentKernel(), np.eye(4), [1, 1, -1, -1]
    >>> round(log_evidence(kernel, X, y, noise=0.1), 3)
    -6.126
    """
    return Criteria.of(kernel, X, y, noise).log_evidence()


def loo_error(kernel: Kernel, X: Data, y: Data, noise: float = 0.0) -> float:
    """Return the root mean square error of predicting each row from the others.

    Parameters
    ----------
    kernel : Kernel
    X : array of shape (n, d)
    y : array of shape (n,) or (n, t)
    noise : float, default=0
        The variance that is added to the diagonal of the kernel's matrix K.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import loo_error
    >>> kernel, X, y = NeuralTangentKernel(), np.eye(4), [1, 1, -1, -1]
    >>> round(loo_error(kernel, X, y), 3)
    1.175
    """
    return Criteria.of(kernel, X, y, noise).loo_error()


def fit_norm(kernel: Kernel, X: Data, y: Data, noise: float = 0.0) -> float:
    """Return the fit's norm in the kernel's function space: √(αᵀKα), with α = (K + noise·I)⁻¹y.

    Parameters
    ----------
    kernel : Kernel
    X : array of shape (n, d)
    y : array of shape (n,) or (n, t)
    noise : float, default=0
        The variance that is added to the diagonal of the kernel's matrix K.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import fit_norm
    >>> kernel, X, y = NeuralTangentKernel(), np.eye(4), [1, 1, -1, -1]
    >>> round(fit_norm(kernel, X, y), 3)
    2.338
    """
    return Criteria.of(kernel, X, y, noise).fit_norm()


def margin(kernel: Kernel, X: Data, y: Data, noise: float = 0.0) -> float:
    """Return min yᵢ f(xᵢ) / ‖f‖, where f is the fit and ‖f‖ its `fit_norm`. Higher is better.

    Parameters
    ----------
    kernel : Kernel
    X : array of shape (n, d)
    y : array of n labels ±1
    noise : float, default=0
        The variance that is added to the diagonal of the kernel's matrix K.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import margin
    >>> kernel, X, y = NeuralTangentKernel(), np.eye(4), [1, 1, -1, -1]
    >>> round(margin(kernel, X, y), 3)
    0.428
    """
    y = checks.present(y, "y")
    if np.size(y) != len(y) or not np.isin(y, (-1, 1)).all():
        raise ValueError("The margin needs one column of labels, each -1 or 1.")
    return Criteria.of(kernel, X, y, noise).margin()


def rademacher_bound(kernel: Kernel, X: Data, radius: float = 1.0) -> float:
    """Return radius·√(tr K)/n, which bounds the Rademacher complexity of a ball of functions.

    Parameters
    ----------
    kernel : Kernel
    X : array of shape (n, d)
    radius : float, default=1
        The largest norm of a function in the ball.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import rademacher_bound
    >>> kernel, X = NeuralTangentKernel(), np.eye(4)
    >>> round(rademacher_bound(kernel, X), 3)
    0.5
    """
    diagonal = adapt(structure.noise_free(kernel)).diagonal(_inputs.rows(kernel, X))
    return checks.real(radius, "radius") * float(np.sqrt(diagonal.sum())) / len(diagonal)


def local_rademacher_bound(kernel: Kernel, X: Data, radius: float = 0.1) -> float:
    """Return √((2/n) Σ min(radius, μ)) over the eigenvalues μ of K/n.

    Parameters
    ----------
    kernel : Kernel
    X : array of shape (n, d)
    radius : float, default=0.1
        The largest mean square of a function.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import local_rademacher_bound
    >>> kernel, X = NeuralTangentKernel(), np.eye(4)
    >>> round(local_rademacher_bound(kernel, X), 3)
    0.447
    """
    return Criteria.of(kernel, X).local_rademacher_bound(checks.real(radius, "radius"))


def kernel_flows_rho(
    kernel: Kernel,
    X: Data,
    y: Data,
    noise: float = 0.0,
    *,
    n_draws: int = 10,
    random_state: RandomState = 0,
) -> float:
    """Return the share of yᵀ(K + noise·I)⁻¹y that is lost with a random half of the rows.

    Parameters
    ----------
    kernel : Kernel
    X : array of shape (n, d)
    y : array of shape (n,) or (n, t)
    noise : float, default=0
        The variance that is added to the diagonal of the kernel's matrix K.
    n_draws : int, default=10
        The number of halves to average over.
    random_state : int, RandomState, Generator or None, default=0

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import kernel_flows_rho
    >>> kernel, X, y = NeuralTangentKernel(), np.eye(4), [1, 1, -1, -1]
    >>> round(kernel_flows_rho(kernel, X, y), 3)
    0.585
    """
    draws = checks.whole(n_draws, "n_draws", 1)
    return Criteria.of(kernel, X, y, noise).kernel_flows_rho(draws, checks.seed(random_state))


def spectral_entropy(kernel: Kernel, X: Data) -> float:
    """Return -Σ p log p, where p are K's eigenvalues as shares of their sum.

    Parameters
    ----------
    kernel : Kernel
    X : array of shape (n, d)

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import spectral_entropy
    >>> kernel, X = NeuralTangentKernel(), np.eye(4)
    >>> round(spectral_entropy(kernel, X), 3)
    1.291
    """
    return Criteria.of(kernel, X).spectral_entropy()


def predictive_variance(kernel: Kernel, X: Data, X_unlabeled: Data, noise: float = 0.0) -> float:
    """Return the function's mean posterior variance at the unlabelled rows, given observations at X.

    Parameters
    ----------
    kernel : Kernel
    X : array of shape (n, d)
    X_unlabeled : array of shape (m, d)
    noise : float, default=0
        The variance that is added to the diagonal of the kernel's matrix K.

    Returns
    -------
    float

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import predictive_variance
    >>> kernel, X = NeuralTangentKernel(), np.eye(4)
    >>> round(predictive_variance(kernel, X[:2], X[2:]), 3)
    0.887
    """
    return Criteria.of(kernel, X, None, noise).predictive_variance(X_unlabeled)
