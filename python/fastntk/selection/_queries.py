"""Active learning."""

from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from .._estimators import fitted
from .._kernels import structure
from .._kernels.interface import adapt
from .._kernels.operator import KernelOperator
from .._util import arrays, checks, memory
from .._util.arrays import product
from .._util.typing import Data, Floats, Ints, Rows
from .._util.warn import warn


class _PoolCovariance:
    """The posterior covariance of the pool, K - WWᵀ, which is never stored."""

    def __init__(self, model: fitted.Fitted, pool: Rows, picks: int) -> None:
        m, n = pool.shape[0], len(model.Y)
        memory.require(8 * m * (n + picks), "Choosing queries", "Use a smaller pool or model.")
        self._kernel = kernel = model.kernel
        self._pool = pool
        self._W = np.zeros((m, n + picks), order="F")
        self._filled = n
        variances = adapt(kernel).diagonal(pool)
        prior = np.array(variances)
        has_white_noise = structure.has_white_noise(kernel)
        for rows in arrays.blocks(m, max(n, 16_000)):
            block = pool[rows]
            self._W[rows, :n] = model.whiten(kernel(block, model.X))
            if has_white_noise:  # which diag includes
                prior[rows] = kernel(block, block).diagonal()
        white = variances - prior
        self.noise = np.maximum(white + model.new_extra, 0) + 1e-10 * prior + 1e-300
        if np.median(prior) < np.median(self.noise):
            warn(
                "The model sees more noise than signal, so its picks will crowd into a few places. "
                "Label more random rows first, or fit with a smaller, fixed noise."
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
        explained = product(self._known, product(self._known.T, vector))
        return (self._operator.matmat(vector) - explained)[:, 0]

    def column_squares(self) -> Floats:
        """Return each column's sum of squares."""
        m = len(self.variances)
        blocks = map(self.columns, arrays.blocks(m, m))
        return np.concatenate([np.einsum("ij,ij->j", block, block) for block in blocks])

    def effect(self, pick: int) -> Floats:
        """Return v, shape (m, 1), for which observing this row subtracts vvᵀ."""
        deviation = np.sqrt(max(self.variances[pick], 0) + self.noise[pick])
        return self.columns(slice(pick, pick + 1)) / deviation

    def subtract(self, effect: Floats) -> None:
        self._W[:, self._filled] = effect[:, 0]
        self._filled += 1
        self.variances -= effect[:, 0] ** 2


def select_queries(model: BaseEstimator, pool: Data, n: int, *, strategy: str = "variance") -> Ints:
    """Return the positions of the n rows of `pool` to label next, in the order picked.

    A Gaussian process's variance does not depend on the labels, so each pick updates
    it exactly, without a refit. Memory is the pool's size times (training rows + n).

    Parameters
    ----------
    model : estimator
        A fitted NTKRegressor or NTKClassifier with solver "cholesky", or a
        GaussianProcessRegressor with any kernel.
    pool : array of shape (m, d)
    n : int
    strategy : "variance" or "reduction", default="variance"
        The first picks the most uncertain row, in time linear in the pool. The second
        picks the row that removes the most variance from the whole pool; it avoids
        outliers, and takes quadratic time.

    Returns
    -------
    ndarray of n int

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NTKRegressor
    >>> from fastntk.selection import select_queries
    >>> X = np.linspace(0, 1, 20)[:, None]
    >>> model = NTKRegressor().fit(X, X[:, 0] ** 2)
    >>> select_queries(model, [[0.5], [3.0], [1.1]], 1).tolist()
    [1]
    """
    if strategy not in ("variance", "reduction"):
        raise ValueError(f"strategy must be 'variance' or 'reduction', not {strategy!r}.")
    view = fitted.view(model)
    pool = structure.flattened(view.kernel, checks.present(pool, "pool"), "pool")
    rows = validate_data(model, pool, reset=False, accept_sparse="csr", dtype=np.float64)
    count = checks.whole(n, "n", 0)
    if count > rows.shape[0]:
        raise ValueError(f"Cannot pick {count} rows from a pool of {rows.shape[0]}; lower n.")
    covariance = _PoolCovariance(view, rows, count)
    picks = np.empty(count, dtype=np.intp)
    if strategy == "reduction":
        squares = covariance.column_squares()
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
