"""How far off a prediction may be: a scale for each row, and one shape for all."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from .._util.typing import Floats

_PREDICTION_KNOTS = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9, 1])  # quantiles
_FEATURE_KNOTS = np.linspace(0, 1, 9)
_FREQUENT_LEVELS = 8
_MOST_SHAPE_KNOTS = 1000
# The priors on the logarithm of the scale: of its slopes in the logarithms of the process's own
# deviation and of the prediction; of its change between two knots of the prediction; and of the
# joint effect of all features.
_DEVIATION_SLOPE = (1.0, 0.5)  # mean and deviation
_POWER_DEVIATION = 0.5
_STEP_DEVIATION = 0.3
_FEATURES_DEVIATION = 0.6
_CONSTANT_DEVIATION = 10.0  # which leaves the overall scale free


class Clues(NamedTuple):
    """What is known of some rows."""

    X: Floats
    predictions: Floats
    deviations: Floats  # by a process on their neighbours


class Basis(NamedTuple):
    """The functions of the clues in which the logarithm of the scale is linear."""

    prediction_knots: Floats
    feature_knots: Floats  # a row for each numeric feature, which come first

    @classmethod
    def of(cls, clues: Clues, numbers: int) -> "Basis":
        """Put the knots at quantiles."""
        predictions = np.unique(np.quantile(np.unique(clues.predictions), _PREDICTION_KNOTS))
        features = [
            np.quantile(np.unique(values), _FEATURE_KNOTS) for values in clues.X.T[:numbers]
        ]
        return cls(predictions, np.reshape(features, (numbers, len(_FEATURE_KNOTS))))

    def __call__(self, clues: Clues) -> Floats:
        """Return them in units of their priors' deviations, (m, functions). The first is constant."""
        knots, numbers = self.prediction_knots, len(self.feature_knots)
        ramps = np.clip((clues.predictions[:, None] - knots[:-1]) / np.diff(knots), 0, 1)
        # The errors of a skewed target grow as a power of its distance from the bottom.
        rise = (clues.predictions - knots[0]).clip(0) / (np.median(knots) - knots[0] or 1)
        features = []
        for values, own in zip(clues.X.T, self.feature_knots, strict=False):
            rank = np.interp(values, own, _FEATURE_KNOTS)
            features += [2 * rank, np.abs(2 * rank - 1)]
        for values in clues.X.T[numbers:]:
            features += [values == level for level in range(_FREQUENT_LEVELS)]
        return np.column_stack(
            [
                np.full(len(ramps), _CONSTANT_DEVIATION),
                _DEVIATION_SLOPE[1] * np.log(clues.deviations),
                _POWER_DEVIATION * np.log(rise + 0.3),
                _STEP_DEVIATION * ramps,
                _FEATURES_DEVIATION / np.sqrt(clues.X.shape[1]) * np.column_stack(features),
            ]
        )


class Spread(NamedTuple):
    """A row's error is its scale times a draw from the distribution that all rows share."""

    basis: Basis
    coefficients: Floats
    levels: Floats  # rising probabilities
    shape: Floats  # the distribution's quantiles there, in the target's units
    deviation: float  # its root mean square

    @classmethod
    def fit(cls, clues: Clues, numbers: int, errors: Floats, counts: Floats) -> "Spread":
        """Fit the scales as those of Laplace distributions, which a few large errors sway little."""
        basis = Basis.of(clues, numbers)
        functions, offsets = basis(clues), _DEVIATION_SLOPE[0] * np.log(clues.deviations)
        sizes = np.abs(errors) / np.exp(offsets)
        # Rows without any error would pull their scale to 0.
        sizes = sizes / (np.average(sizes, weights=counts) or 1) + 1e-3
        functions[:, 1:] -= (centres := np.average(functions[:, 1:], axis=0, weights=counts))

        def loss(point: Floats) -> tuple[float, Floats]:
            logs = np.clip(functions @ point, -30, 30)
            surprises = sizes * np.exp(-logs)
            value = counts @ (surprises + logs) + point @ point / 2
            return float(value), (counts * (1 - surprises)) @ functions + point

        found = minimize(loss, np.zeros(len(centres) + 1), jac=True, method="L-BFGS-B", tol=1e-9).x
        found[0] = -centres @ found[1:] / _CONSTANT_DEVIATION
        spread = cls(basis, found, np.empty(0), np.empty(0), 0.0)
        return spread._with_shape(errors / spread.scales(clues), counts)

    def _with_shape(self, draws: Floats, counts: Floats) -> "Spread":
        # The k-th of n draws lies above a new one with the probability k/(n + 1).
        values, places = np.unique(draws, return_inverse=True)
        masses = np.bincount(places, counts)
        levels = (np.cumsum(masses) - masses / 2 + 0.5) / (masses.sum() + 1)
        kept = np.unique(np.linspace(0, len(values) - 1, _MOST_SHAPE_KNOTS).round().astype(int))
        unit = np.abs(draws).max() or 1.0
        deviation = unit * np.sqrt(np.average((draws / unit) ** 2, weights=counts))
        return self._replace(levels=levels[kept], shape=values[kept], deviation=float(deviation))

    def scales(self, clues: Clues) -> Floats:
        """Return each row's scale, (m,)."""
        offsets = _DEVIATION_SLOPE[0] * np.log(clues.deviations)
        return np.exp(offsets + self.basis(clues) @ self.coefficients)

    def quantiles(self, levels: Floats) -> Floats:
        """Return those of the shared distribution. Beyond the draws, its tails are exponential."""
        above = np.log((1 - self.levels[-1]) / (1 - levels)).clip(0)
        below = np.log(self.levels[0] / levels).clip(0)
        return np.interp(levels, self.levels, self.shape) + self.deviation * (above - below)
