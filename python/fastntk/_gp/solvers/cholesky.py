"""The exact posterior, from one dense factorisation."""

import contextlib
import dataclasses

import numpy as np

from ..._kernels.known import KnownEntries
from ..._native import tables
from ..._native.abi import Out
from ..._native.call import Handle, SingularError, call
from ..._util import arrays, memory
from ..._util.once import once
from ..._util.typing import Floats, Rows
from ..controls import Controls
from ..factor import Factor
from ..observations import Observations
from ..prior import Prior
from .base import Size, Solver, mean_handle

#: With a changed weight for every so many rows, a new factorisation is as quick as the updates.
_ROWS_PER_CHANGE = 100


def _solve(prior: Prior, data: Observations, warn: bool) -> tuple[Factor, Floats, float]:
    """Return the factor of K, K⁻¹Y and the log evidence."""
    n = len(data)
    memory.require(8 * n * n, f"The factor for {n:,} rows", "Free some memory, or fit fewer rows.")
    factor = Factor(memory.empty(n, n))
    alpha, log_evidence = np.empty(data.Y.shape), np.empty(1)
    call(
        "solve_exactly",
        *prior.arguments(data.X),
        *data.arguments(),
        *tables.out_matrix(factor.U),
        warn,
        Out(alpha),
        Out(log_evidence),
    )
    return factor, alpha, float(log_evidence[0])


def _extend(
    prior: Prior, data: Observations, earlier_weights: Floats, factor: Factor
) -> tuple[Floats, float]:
    """Complete the factor, and return K⁻¹Y and the log evidence."""
    alpha, log_evidence = np.empty(data.Y.shape), np.empty(1)
    entries = (len(data) - len(earlier_weights) + data.Y.shape[1]) * len(data)
    call(
        "extend_exactly",
        *prior.arguments(data.X),
        *data.arguments(),
        arrays.plain(earlier_weights),
        *factor.arguments(),
        Out(alpha),
        Out(log_evidence),
        work=prior.adapter.describe(data.X).work(data.X, entries) + entries * len(data),
    )
    return alpha, float(log_evidence[0])


def _are_equal(X: Rows, Y: Rows) -> bool:
    return not (X != Y).sum()


@dataclasses.dataclass(eq=False)
class Cholesky(Solver):
    """A gp.Exact. A loaded pickle factorises again when it first needs to."""

    alpha: Floats

    name = "cholesky"
    approximate = ""

    @staticmethod
    def least_bytes(size: Size) -> int:
        # Tuning holds two half matrices, a whole one, and some bands of rows.
        return 8 * size.rows * (2 * size.rows + 1000 + size.width + 8 * size.targets)

    @classmethod
    def condition(
        cls, prior: Prior, data: Observations, controls: Controls, estimate: float
    ) -> "Cholesky":
        return cls.solve(prior, data)

    @classmethod
    def solve(cls, prior: Prior, data: Observations) -> "Cholesky":
        """Condition a prior on data."""
        return cls._solved(prior, data, *_solve(prior, data, warn=True))

    @classmethod
    def _solved(
        cls, prior: Prior, data: Observations, factor: Factor, alpha: Floats, log_evidence: float
    ) -> "Cholesky":
        solver = cls(prior, data, log_evidence, alpha)
        vars(solver)["_factor"] = factor
        return solver

    def extended(self, data: Observations, controls: Controls) -> "Cholesky":
        prior, known = self.prior.extended(data.X), len(self.data)
        if len(data) >= known and _are_equal(data.X[:known], self.data.X):
            changes = np.count_nonzero(data.weights[:known] != self.data.weights)
            if changes <= max(known / _ROWS_PER_CHANGE, 4):
                with contextlib.suppress(SingularError):
                    factor = self._factor.enlarged(len(data), shared=not changes)
                    solution = _extend(prior, data, self.data.weights, factor)
                    return self._solved(prior, data, factor, *solution)
        return self.solve(self._repaired(prior), data)

    def _without_matrix(self) -> "Cholesky":
        prior = self.prior._replace(known=None)
        return self._solved(prior, self.data, self._factor, self.alpha, self.log_evidence)

    @once
    def _factor(self) -> Factor:
        return _solve(self.prior, self.data, warn=False)[0]

    @once
    def _mean(self) -> Handle:
        return mean_handle(self.prior, self.data.X, self.alpha)

    @once
    def _posterior(self) -> Handle:
        arguments = (*self.data.arguments(), *self._factor.arguments())
        return Handle("new_exact", self._mean, *arguments, work=0)

    def _predictor(self, variances: bool) -> Handle:
        return self._posterior if variances else self._mean

    def factor(self) -> Factor:
        return self._factor

    def means_from(self, cross: Floats) -> Floats:
        return self.prior.amplitude * arrays.product(cross, self.alpha)

    def joint(self, X: Rows) -> tuple[Floats, Floats]:
        m = X.shape[0]
        memory.require(
            8 * m * (3 * m + len(self.data)),
            f"The covariance of {m:,} rows",
            "Use return_std, or fewer rows.",
        )
        if self.prior.known is not None:
            return self._joint_from_one_block(self.prior.known, self._like_training(X))
        result = memory.empty(m, m)
        arguments = (*tables.rows(self._like_training(X)), *tables.out_matrix(result))
        call("covariance", self._posterior, *arguments, work=m * (self._row_work(True) + m * m))
        return self.predict(X, False).means, result

    def _joint_from_one_block(self, known: KnownEntries, X: Rows) -> tuple[Floats, Floats]:
        """The core would compute the kernel with the training rows once for each result."""
        cross = known(X, self.data.X)
        whitened = self._factor.whiten(self.prior.amplitude * cross)
        covariance = self.prior.amplitude * known(X)
        covariance -= arrays.product(whitened, whitened.T)
        arrays.mirror_lower(covariance)
        return self.means_from(cross), covariance
