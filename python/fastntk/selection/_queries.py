"""Active learning."""

import warnings
from functools import cached_property
from typing import Any

import numpy as np
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils.validation import validate_data

from .._estimators import fitted
from .._kernels.operator import KernelOperator
from .._util import arrays, checks, memory
from .._util.arrays import product
from .._util.typing import Data, Floats, Ints


class _PoolCovariance:
    """The posterior covariance of the pool, K - WWᵀ, which is never stored."""

    def __init__(self, fit: fitted.Fitted, pool: Any, picks: int) -> None:
        self._kernel: Kernel = fit.kernel
        (m, _), n = pool.shape, len(fit.Y)
        memory.require(8 * m * (n + picks), "Choosing queries", "Use a smaller pool or model.")
        self._pool, self._filled, self._W = pool, n, np.zeros((m, n + picks), order="F")
        prior = np.empty(m)
        for rows in arrays.blocks(m, max(n, 16_000)):
            self._W[rows, :n] = fit.factor.whiten(fit.kernel(pool[rows], fit.X))
            prior[rows] = fit.kernel(
                pool[rows], pool[rows]
            ).diagonal()  # unlike diag, without white noise
        self.noise = (
            np.maximum(fit.kernel.diag(pool) - prior + fit.new_extra, 0) + 1e-10 * prior + 1e-300
        )
        if prior.mean() < np.mean(self.noise):
            warnings.warn(
                "The model sees more noise than signal, so its picks will crowd into a few places. "
                "Label more random rows first, or fit with a smaller, fixed noise.",
                stacklevel=3,
            )
        self.variances = prior - np.einsum("ij,ij->i", self._W, self._W)

    @property
    def _known(self) -> Floats:
        return self._W[:, : self._filled]

    def columns(self, rows: slice) -> Floats:
        block = self._kernel(self._pool, self._pool[rows])
        block -= product(self._known[rows], self._known.T).T
        return block

    @cached_property
    def _operator(self) -> KernelOperator:
        return KernelOperator(self._kernel, self._pool, self._pool)

    def times(self, vector: Floats) -> Floats:
        return (
            self._operator.matmat(vector) - product(self._known, product(self._known.T, vector))
        )[:, 0]

    def effect(self, pick: int) -> Floats:
        """Return v, shape (m, 1), for which observing this row subtracts vvᵀ."""
        return self.columns(slice(pick, pick + 1)) / np.sqrt(
            max(self.variances[pick], 0) + self.noise[pick]
        )

    def subtract(self, effect: Floats) -> None:
        self._W[:, self._filled] = effect[:, 0]
        self._filled += 1
        self.variances -= effect[:, 0] ** 2


def select_queries(model: Any, pool: Data, n: int, *, strategy: str = "variance") -> Ints:
    """Return the positions of the n rows of `pool` to label next, in the order picked.

    A Gaussian process's variance does not depend on the labels, so each pick updates
    it exactly, without a refit. Memory is the pool's size times (training rows + n).

    Parameters
    ----------
    model : a fitted NTKRegressor or NTKClassifier with solver "cholesky", or a
        GaussianProcessRegressor with any kernel.
    strategy : "variance" picks the most uncertain row, in time linear in the pool.
        "reduction" picks the row that removes the most variance from the whole pool; it
        avoids outliers, and takes quadratic time.
    """
    if strategy not in ("variance", "reduction"):
        raise ValueError(f"strategy must be 'variance' or 'reduction', not {strategy!r}.")
    fit = fitted.view(model)
    rows = validate_data(model, pool, reset=False, accept_sparse="csr", dtype=np.float64)
    m, count = rows.shape[0], checks.whole(n, "n", 0)
    if count > m:
        raise ValueError(f"Cannot pick {count} rows from a pool of {m}; lower n.")
    covariance, picks = _PoolCovariance(fit, rows, count), np.empty(count, dtype=np.intp)
    if strategy == "reduction":  # each column's sum of squares
        squares = np.concatenate(
            [np.einsum("ij,ij->j", c, c) for c in map(covariance.columns, arrays.blocks(m, m))]
        )
    for k in range(count):
        variances = np.maximum(covariance.variances, 0)
        scores = squares / (variances + covariance.noise) if strategy == "reduction" else variances
        scores[picks[:k]] = -np.inf
        picks[k] = scores.argmax()
        effect = covariance.effect(int(picks[k]))
        if strategy == "reduction":
            v = effect[:, 0]
            squares += v * (v * np.sum(v**2) - 2 * covariance.times(effect))
        covariance.subtract(effect)
    return picks
