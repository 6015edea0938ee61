"""The exact posterior mean, by preconditioned conjugate gradients."""

import dataclasses
import math

import numpy as np

from ..._kernels.operator import KernelOperator
from ..._native.abi import Out
from ..._native.call import Handle, call
from ..._native.host import Function
from ..._util.once import once
from ..._util.typing import Floats, Rows
from ..controls import Controls
from ..observations import Observations
from ..prior import Prior
from .base import Moments, Size, Solver, mean_handle
from .neighbors import Neighbors

_LEAST_RANK = 50
_MOST_RANK = 4000
# What tol="auto" stands for: a relative residual or, on many rows, a share of the errors.
_TOLERANCE = 1e-3
_ERROR_SHARE = 0.1
_MOST_ROWS_TO_TOLERANCE = 10_000


@dataclasses.dataclass(eq=False)
class Iterative(Solver):
    """A gp.Mean. Exact variances would cost a solve for each row, so Neighbors gives them."""

    alpha: Floats
    n_passes: int
    n_neighbors: int

    name = "iterative"
    approximate = "tuning and deviations"

    @staticmethod
    def least_bytes(size: Size) -> int:
        return Neighbors.least_bytes(size) + 8 * size.rows * (_LEAST_RANK + 10 * size.targets + 40)

    @classmethod
    def _rank(cls, size: Size, budget: float) -> int:
        # Setting up costs n·rank², and a pass n²·(25 + width), so this rank balances the two.
        balanced = 1.15 * math.sqrt(size.rows * (25 + size.width))
        affordable = _LEAST_RANK + max(budget - cls.least_bytes(size), 0) / (16 * size.rows)
        return int(min(balanced, affordable, _MOST_RANK))

    @classmethod
    def condition(
        cls, prior: Prior, data: Observations, controls: Controls, estimate: float
    ) -> "Iterative":
        alpha, passes = np.empty(data.Y.shape), np.empty(1)
        on_cluster = controls.on_cluster and prior.known is None
        stops_by_errors = (
            controls.tol is None and prior.noise and len(data) > _MOST_ROWS_TO_TOLERANCE
        )
        with controls.progress() as progress:
            call(
                "iterate",
                progress,
                *prior.arguments(data.X),
                *data.arguments(),
                controls.tol or _TOLERANCE,
                _ERROR_SHARE if stops_by_errors else 0.0,
                controls.max_iter,
                cls._rank(Size.of(data, len(data)), controls.budget),
                *controls.sampler.arguments(),
                _on_cluster(prior, data.X) if on_cluster else 0,
                Out(alpha),
                Out(passes),
            )
        return cls(prior, data, estimate, alpha, int(passes[0]), controls.n_neighbors)

    @property
    def passes(self) -> int:
        return self.n_passes

    @once
    def _neighbors(self) -> Neighbors:
        return Neighbors(self.prior, self.data, self.log_evidence, self.n_neighbors)

    @once
    def _mean(self) -> Handle:
        return mean_handle(self.prior, self.data.X, self.alpha)

    def _predictor(self, variances: bool) -> Handle:
        return self._neighbors._predictor(True) if variances else self._mean

    def predict(self, X: Rows, variances: bool) -> Moments:
        exact = super().predict(X, False)
        if not variances:
            return exact
        return Moments(exact.means, self._neighbors.predict(X, True).variances)

    def gradients(self, X: Rows, variances: bool) -> Moments:
        exact = super().gradients(X, False)
        if not variances:
            return exact
        return Moments(exact.means, self._neighbors.gradients(X, True).variances)


def _on_cluster(prior: Prior, X: Rows) -> Function:
    operator = KernelOperator(prior.kernel, X, None, on_cluster=True)
    factor = prior.adapter.factor  # the core counts it in the amplitude

    def multiply(targets: int, V: Floats, result: Floats) -> None:
        result[:] = operator.matmat(V.reshape(-1, targets).copy()).ravel() / factor

    return Function(multiply)
