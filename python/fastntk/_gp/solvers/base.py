"""The one interface to the solvers."""

import dataclasses
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse

from ..._native import tables
from ..._native.abi import Out
from ..._native.call import Handle, call
from ..._util import arrays
from ..._util.once import once
from ..._util.typing import Floats, Rows
from .. import rounding
from ..controls import Controls
from ..factor import Factor
from ..observations import Observations, Originals
from ..prior import Prior


class Size(NamedTuple):
    """What a solver's memory depends on."""

    given_rows: int
    rows: int  # after merging
    features: int
    width: int  # the numbers that a row takes in memory
    targets: int

    @classmethod
    def of(cls, data: Observations, given_rows: int) -> "Size":
        width = arrays.stored_width(data.X)
        return cls(given_rows, len(data), data.X.shape[1], width, data.Y.shape[1])

    def data_bytes(self) -> int:
        """Return the memory for the copies of the rows and targets that any fit makes."""
        return 8 * (self.given_rows * (4 * self.targets + 8) + self.rows * 2 * self.width)


class Moments(NamedTuple):
    """Means (m, t) and variances (m,), or their gradients (m, d, t) and (m, d).

    The variances are empty unless they were asked for.
    """

    means: Floats
    variances: Floats


@dataclasses.dataclass(eq=False)
class Solver(ABC):
    """The posterior of the noise-free function, for standardised targets.

    Its fields are plain arrays and numbers, and all that a pickle stores. What it
    builds from them in the core, it builds on first use.
    """

    prior: Prior
    data: Observations
    log_evidence: float

    name: ClassVar[str]
    #: What is not exact, as the subject of a sentence. If anything is, tuning goes by Vecchia's evidence.
    approximate: ClassVar[str]
    #: Up to so many rows, a fit asks for more entries than one triangle of the matrix has.
    rows_worth_a_matrix: ClassVar[float] = math.inf

    @staticmethod
    @abstractmethod
    def least_bytes(size: Size) -> int:
        """Return the memory, beyond `data_bytes`, without which tuning and `condition` cannot run."""

    @classmethod
    @abstractmethod
    def condition(
        cls, prior: Prior, data: Observations, controls: Controls, estimate: float
    ) -> "Solver":
        """Condition a prior on data. The `estimate` of its log evidence serves failing an exact one."""

    def extended(self, data: Observations, controls: Controls) -> "Solver":
        """Condition the same prior on more data. This solver stays as it is."""
        estimate = self.log_evidence * len(data) / len(self.data)
        return self.condition(self._repaired(self.prior.extended(data.X)), data, controls, estimate)

    @staticmethod
    def _repaired(prior: Prior) -> Prior:
        if prior.known is not None:
            rounding.repair(prior.known.matrix)
        return prior

    @abstractmethod
    def _predictor(self, variances: bool) -> Handle:
        """Return a gp.Predictor for the means or, with `variances`, a gp.Posterior."""

    @property
    def passes(self) -> int:
        """How often the solve went through the kernel matrix."""
        return 1

    def _row_work(self, variances: bool) -> float:
        """Return the multiply-adds for one row's prediction, at most."""
        return self._kernel_row_work + variances * len(self.data) ** 2

    @once
    def _kernel_row_work(self) -> float:
        return self.prior.adapter.describe(self.data.X).work(self.data.X, len(self.data))

    def _like_training(self, X: Rows) -> Rows:
        return sparse.csr_array(X) if sparse.issparse(self.data.X) else arrays.dense(X)

    def predict(self, X: Rows, variances: bool) -> Moments:
        """Return the means at X and, if asked, the variances."""
        m, features = X.shape
        result = Moments(np.empty((m, self.data.Y.shape[1])), np.empty(m * variances))
        same_form = sparse.issparse(X) == sparse.issparse(self.data.X)
        for rows in [slice(m)] if same_form else arrays.blocks(m, features):
            block = X if same_form else self._like_training(X[rows])
            call(
                "predict",
                self._predictor(variances),
                *tables.rows(block),
                *tables.out_matrix(result.means[rows]),
                Out(result.variances[rows]),
                work=block.shape[0] * self._row_work(variances),
            )
        return _finite(result)

    def gradients(self, X: Rows, variances: bool) -> Moments:
        """Return the derivatives of `predict` in each feature."""
        if self.prior.known is not None:
            return self._without_matrix().gradients(X, variances)
        m, features = X.shape
        means = np.empty((m, features, self.data.Y.shape[1]))
        result = Moments(means, np.empty((m * variances, features)))
        arguments = (*tables.rows(self._like_training(X)), *map(Out, result))
        work = 3 * means.size * self._row_work(variances)
        call("differentiate", self._predictor(variances), *arguments, work=work)
        return _finite(result)

    def _without_matrix(self) -> "Solver":
        """Return the same posterior on the kernel itself, whose gradients may be analytic."""
        return dataclasses.replace(self, prior=self.prior._replace(known=None))

    def leave_one_out(self, originals: Originals) -> Moments:
        """Predict some observations, each from all the others."""
        result = Moments(np.empty(originals.Y.shape), np.empty(len(originals.Y)))
        call(
            "leave_one_out",
            self._predictor(True),
            originals.places,
            *tables.matrix(originals.Y),
            originals.weights,
            *tables.out_matrix(result.means),
            Out(result.variances),
        )
        return result

    def warn_of_unequal_noise(self, names: Sequence[object]) -> None:
        """Warn if the targets clearly need different noises."""
        call("inspect_noise", self._predictor(True), tables.names(names))

    def means_from(self, cross: Floats) -> Floats:
        """Return the means at rows whose kernel with the training rows is `cross`, (m, n)."""
        raise NotImplementedError(f"solver={self.name!r} needs the rows themselves.")

    def joint(self, X: Rows) -> tuple[Floats, Floats]:
        """Return the means, (m, t), and their joint covariance, (m, m)."""
        raise ValueError(
            f"solver={self.name!r} has no joint covariance, which return_cov and sample_y need; "
            "use return_std, or fit with solver='cholesky'."
        )

    def factor(self) -> Factor:
        """Return the factor of the targets' covariance."""
        raise ValueError(
            f"This needs the exact posterior, but solver_ is {self.name!r}; "
            "fit with solver='cholesky'."
        )


def mean_handle(prior: Prior, X: Rows, alpha: Floats) -> Handle:
    """Return a gp.Mean."""
    return Handle("new_mean", *prior.arguments(X), *tables.rows(X), *tables.matrix(alpha))


def _finite(result: Moments) -> Moments:
    if not (np.isfinite(result.means).all() and np.isfinite(result.variances).all()):
        raise ValueError("The prediction overflows float64; scale X as the training rows were.")
    return result
