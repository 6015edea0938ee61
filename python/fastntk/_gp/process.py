"""A fitted Gaussian process, in its targets' own units."""

from typing import NamedTuple

import numpy as np

from .._util import arrays
from .._util.typing import Floats, Ints, Rows
from .observations import TargetScale
from .problem import UNUSED, Given
from .solvers.base import Moments, Solver
from .tuning import Start

_ONLY_NOISE = 0.99  # as a share of the targets' variance


class Tuning(NamedTuple):
    """What later fits need to know of how a prior was tuned."""

    amplitudes: Floats  # as in gp.Tuned; empty in format 1
    rows: int  # 0 if no target varied

    @property
    def noise_share(self) -> float:
        """A typical observation's noise over the targets' variance, whatever the weights' scale."""
        return float(self.amplitudes[-1])


class Prediction(NamedTuple):
    """Means and standard deviations, each (m, t); or their gradients, each (m, d, t)."""

    means: Floats
    deviations: Floats


class Process(NamedTuple):
    """A solver, and how its observations came from those that were given."""

    solver: Solver
    targets: TargetScale
    given: Given
    tuning: Tuning

    #: The noise variance of a new observation, which has the median weight.
    new_noise: float

    @classmethod
    def of(cls, solver: Solver, targets: TargetScale, given: Given, tuning: Tuning) -> "Process":
        """Return the process, with the noise of a new observation worked out."""
        noise = solver.prior.noise
        precisions = given.precisions(targets, noise)[given.used_rows()]
        return cls(solver, targets, given, tuning, noise / float(np.median(precisions)))

    def start(self) -> Start | None:
        """Return its optimum for a later tuning to start from, if it had anything to tune on."""
        return Start(self.solver.prior.kernel, self.tuning.amplitudes) if self.tuning.rows else None

    def sees_only_noise(self) -> bool:
        """Return whether an unknown noise explains all the variance, even of the most precise row."""
        if self.given.noise_variances is not None:
            return False
        least_noise = self.solver.prior.noise / self.given.weights.max()
        return bool(least_noise > _ONLY_NOISE)

    def _variances(self, variances: Floats, include_noise: bool) -> Floats:
        # Rounding can take a variance that should be zero just below it.
        return np.maximum(variances, 0) + include_noise * self.new_noise

    def _restored(self, moments: Moments, include_noise: bool) -> Prediction:
        deviations = np.sqrt(self._variances(moments.variances, include_noise))
        means = self.targets.restore(moments.means)
        return Prediction(means, deviations[:, None] * self.targets.scale)

    def means(self, X: Rows) -> Floats:
        """Return the posterior means, (m, t)."""
        return self.targets.restore(self.solver.predict(X, False).means)

    def predict(self, X: Rows, include_noise: bool) -> Prediction:
        """Return the posterior of a new observation or, without the noise, of the function."""
        return self._restored(self.solver.predict(X, True), include_noise)

    def joint(self, X: Rows, include_noise: bool) -> tuple[Floats, Floats]:
        """Return the means, (m, t), and the joint covariance, (m, m), of each standardised target."""
        means, covariance = self.solver.joint(X)
        diagonal = arrays.diagonal(covariance)
        diagonal[:] = self._variances(diagonal, include_noise)
        return self.targets.restore(means), covariance

    def samples(self, X: Rows, include_noise: bool, normal: Floats) -> Floats:
        """Turn standard normal numbers (count, m, t) into draws from the posterior."""
        means, covariance = self.joint(X, include_noise)
        values, vectors = arrays.eigh(covariance)
        root = vectors * np.sqrt(np.maximum(values, 0))
        return means + self.targets.scale * (root @ normal)

    def mean_gradients(self, X: Rows) -> Floats:
        """Return the derivatives of `means`, (m, d, t)."""
        return self.solver.gradients(X, False).means * self.targets.scale

    def gradients(self, X: Rows, include_noise: bool) -> Prediction:
        """Return the derivatives of `predict`. A deviation of 0 has slope 0."""
        slopes = self.solver.gradients(X, True)
        variances = self._variances(self.solver.predict(X, True).variances, include_noise)
        rounding = 1e-10 * self.solver.prior.variances(X)
        deviations = np.sqrt(np.where(variances > rounding, variances, np.inf))
        deviation_slopes = slopes.variances / (2 * deviations[:, None])
        scale = self.targets.scale
        return Prediction(slopes.means * scale, deviation_slopes[..., None] * scale)

    def leave_out(self, rows: Ints, include_noise: bool = True) -> Prediction:
        """Predict some of the given rows that have weight, each from all the others."""
        originals = self.given.originals(rows, self.targets, self.solver.prior.noise)
        return self._restored(self.solver.leave_one_out(originals), include_noise)

    def leave_one_out(self, include_noise: bool) -> Prediction:
        """Predict each given row from all the others."""
        result = Prediction(*np.empty((2, *self.given.Y.shape)))
        used = self.given.used_rows()
        result.means[used], result.deviations[used] = self.leave_out(used, include_noise)
        unused = self.given.places == UNUSED
        if unused.any():
            predicted = self.predict(self.given.rows_without_weight(), include_noise)
            result.means[unused], result.deviations[unused] = predicted
        return result
