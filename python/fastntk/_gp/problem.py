"""What a fit is given, and what it keeps of that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._util import arrays
from .._util.typing import Bools, Floats, Ints, Rows
from .observations import Observations, Originals, TargetScale, merge

#: The place of an observation without weight, which the solver does not see.
UNUSED = -1

_LEAST_WEIGHT = 1e-30  # as a share of the largest
_LEAST_KNOWN_NOISE = 1e-8  # as a share of the target's variance; gp.NoiseFloor


def is_used(weights: Floats) -> Bools:
    """Return which rows have any weight to speak of."""
    return weights > _LEAST_WEIGHT * weights.max()


def where(wanted: Bools, values: Rows) -> Rows:
    """Return the wanted rows, uncopied if that is all."""
    return values if wanted.all() else values[np.flatnonzero(wanted)]


def distinct(X: Rows, weights: Floats) -> Observations:
    """Return the rows that a solver will see, without targets."""
    used = is_used(weights)
    return merge(where(used, X), np.empty((used.sum(), 0)), weights[used])[0]


def _stacked(top: Rows, bottom: Rows) -> Rows:
    """Return the rows of both, sparse if the first are."""
    if sparse.issparse(top):
        return sparse.csr_array(sparse.vstack([top, sparse.csr_array(bottom)], format="csr"))
    return np.concatenate([top, arrays.dense(bottom)])


class Given(NamedTuple):
    """The observations as they were given, but for the rows that the solver holds."""

    places: Ints  # among the solver's rows, or UNUSED
    Y: Floats
    weights: Floats
    noise_variances: Floats | None  # as in Problem, which then has one target
    unused_rows: Rows | None  # None where a classifier of format 1 has dropped some

    def used_rows(self) -> Ints:
        """Return the positions of the rows that have weight."""
        return np.flatnonzero(self.places != UNUSED)

    def rows_without_weight(self) -> Rows:
        """Return `unused_rows`, or raise if they are lost."""
        if self.unused_rows is None:
            raise ValueError(
                "This classifier was stored without its rows of weight 0, which this needs; fit it again."
            )
        return self.unused_rows

    def all_rows(self, held: Rows) -> Rows:
        """Return X as it was given, from the rows that the solver holds."""
        unused = self.places == UNUSED
        if not unused.any():
            return held[self.places]
        positions = np.where(unused, held.shape[0] + np.cumsum(unused) - 1, self.places)
        return _stacked(held, self.rows_without_weight())[positions]

    def _known_noises(self, targets: TargetScale) -> Floats:
        assert self.noise_variances is not None
        shares = self.noise_variances / targets.scale / targets.scale
        return np.maximum(shares[:, 0], _LEAST_KNOWN_NOISE)

    def known_noise(self, targets: TargetScale) -> float:
        """Return the median of the noise variances, as a share of the target's."""
        return float(np.median(self._known_noises(targets)[is_used(self.weights)]))

    def precisions(self, targets: TargetScale, noise: float | None) -> Floats:
        """Return what each row divides the prior's noise by. That is needed if variances are known."""
        if self.noise_variances is None:
            return self.weights
        assert noise is not None
        return self.weights * (noise / self._known_noises(targets))

    def originals(self, rows: Ints, targets: TargetScale, noise: float) -> Originals:
        """Return some of the `used_rows`, as the solver saw them before merging."""
        precisions = self.precisions(targets, noise)
        return Originals(self.places[rows], targets.standardize(self.Y[rows]), precisions[rows])

    def observe(self, X: Rows, targets: TargetScale, noise: float | None) -> Observations:
        """Return the rows that have weight, standardised and merged, and fill in their places."""
        used = is_used(self.weights)
        Y = targets.standardize(where(used, self.Y))
        data, self.places[used] = merge(where(used, X), Y, self.precisions(targets, noise)[used])
        return data


class Problem(NamedTuple):
    """Rows X (n, d), real targets Y (n, t) and weights (n,), with any names of their columns."""

    X: Rows
    Y: Floats
    weights: Floats
    feature_names: Sequence[object] = ()
    target_names: Sequence[object] = ()
    #: Whether the targets are the indicators of classes, which keep their relative sizes.
    indicators: bool = False
    #: Those of Y, (n, t) and in its units, if they are known.
    noise_variances: Floats | None = None

    def target(self, column: int) -> "Problem":
        """Return the problem of one target."""
        name = self.target_names[column] if self.target_names else column
        variances = None if self.noise_variances is None else self.noise_variances[:, [column]]
        return self._replace(Y=self.Y[:, [column]], target_names=[name], noise_variances=variances)

    def target_scale(self) -> TargetScale:
        """Measure the targets of the rows that have weight."""
        used = is_used(self.weights)
        return TargetScale.of(where(used, self.Y), self.weights[used], self.indicators)

    def varies(self) -> Bools:
        """Return which targets are not constant."""
        return np.ptp(where(is_used(self.weights), self.Y), axis=0) > 0

    def given(self) -> Given:
        """Return a copy of what a fit keeps, with no row placed yet."""
        variances = None if self.noise_variances is None else self.noise_variances.copy()
        unused_rows = self.X[np.flatnonzero(~is_used(self.weights))]
        places = np.full(len(self.Y), UNUSED)
        return Given(places, self.Y.copy(), self.weights.copy(), variances, unused_rows)

    def after(self, X: Rows, earlier: Sequence[Given]) -> "Problem":
        """Return these observations after earlier ones, kept for all targets or for each."""
        known = [given.noise_variances for given in earlier if given.noise_variances is not None]
        if bool(known) != (self.noise_variances is not None):
            raise ValueError(
                f"The model was fitted {'with' if known else 'without'} noise_variance, so new rows "
                f"must come {'with' if known else 'without'} it too; or call fit on all the rows."
            )
        Y = np.hstack([given.Y for given in earlier])
        if Y.shape[1] != self.Y.shape[1]:
            raise ValueError(
                f"y has {self.Y.shape[1]} targets, but the model was fitted to {Y.shape[1]}."
            )
        variances = self.noise_variances
        return self._replace(
            X=_stacked(X, self.X),
            Y=np.concatenate([Y, self.Y]),
            weights=np.concatenate([earlier[0].weights, self.weights]),
            noise_variances=None if variances is None else np.vstack([np.hstack(known), variances]),
        )
