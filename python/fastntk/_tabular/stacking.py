"""Weigh the experts' opinions by how they did on rows that taught them nothing."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize, nnls
from scipy.special import log_softmax

from .._estimators import labels
from .._gp.observations import TargetScale
from .._util.typing import Floats

# Priors, which matter only with few rows: all opinions count alike, and together they
# make a mean or, with a slope of 4, a softmax that has the scores' own gradient at ½.
_SHARE_DEVIATION = 0.2
_SLOPE = 4.0
_SLOPE_DEVIATION = 2.0
_OFFSET_DEVIATION = 0.5

_LEAST_SKEWNESS = 1.0  # for a second expert, on the target's logarithm
_SCORE_RANGE = (-1, 2)  # a row far from all others can have any score
_SOFTNESS = 0.03  # of a score's positive part
_LEAST_SCORE = 1e-3


class Logarithm(NamedTuple):
    """log(y + shift), for the second expert."""

    shift: float
    top: float  # beyond this, the way back is linear: one far row could otherwise ruin the error

    @classmethod
    def if_skewed(cls, y: Floats, weights: Floats) -> "Logarithm | None":
        """Return it for a target without negative values whose upper tail is long."""
        standardized = TargetScale.of(y[:, None], weights).standardize(y[:, None])[:, 0]
        if y.min() < 0 or np.average(standardized**3, weights=weights) < _LEAST_SKEWNESS:
            return None
        small = 0.1 * np.exp(np.average(np.log(y[y > 0]), weights=weights[y > 0]))
        shift = float(small if y.min() < small else 0)
        return cls(shift, float(np.log(y.max() + shift)))

    def undo(self, logs: Floats) -> Floats:
        """Return to the target's units."""
        return (
            np.exp(np.minimum(logs, self.top)) * (1 + np.maximum(logs - self.top, 0)) - self.shift
        )


class Average(NamedTuple):
    """floor + Σ shareₖ·(opinionₖ - floor), with no share below 0. The last opinion is the targets' mean."""

    floor: float
    mean: float
    shares: Floats

    @classmethod
    def fit(
        cls, opinions: Sequence[Floats], y: Floats, counts: Floats, is_skewed: bool
    ) -> "Average":
        """Minimise the squared error. Each row counts as so many observations.

        A skewed target is measured from 0, so that shares which sum to more than 1 keep it positive.
        """
        mean, size = float(np.average(y, weights=counts)), len(opinions)
        average = cls(0.0 if is_skewed else mean, mean, np.r_[np.full(size, 1 / size), 0])
        roots = np.sqrt(counts) / (np.ptp(y) or 1.0)
        error = np.linalg.norm(roots * (average(opinions) - y)) / np.sqrt(counts.sum())
        pull = max(error, 1e-12) / _SHARE_DEVIATION
        design = np.vstack([roots[:, None] * average._terms(opinions), pull * np.eye(size + 1)])
        shares, _ = nnls(design, np.r_[roots * (y - average.floor), pull * average.shares])
        return average._replace(shares=shares)

    def _terms(self, opinions: Sequence[Floats]) -> Floats:
        return np.column_stack([*opinions, np.full(len(opinions[0]), self.mean)]) - self.floor

    def __call__(self, opinions: Sequence[Floats]) -> Floats:
        return self.floor + self._terms(opinions) @ self.shares


def _evidence(opinions: Sequence[Floats]) -> Floats:
    """Return each score, and the logarithm of its soft positive part: (rows, classes, 2·opinions)."""
    scores = np.clip(np.stack([labels.per_class(own) for own in opinions], axis=2), *_SCORE_RANGE)
    positive = _SOFTNESS * np.logaddexp(0, scores / _SOFTNESS) + _LEAST_SCORE
    return np.concatenate([scores, np.log(positive) / _SLOPE], axis=2)


class Softmax(NamedTuple):
    """Class probabilities from several opinions of the classes' indicators."""

    slopes: Floats  # none below 0
    offsets: Floats

    @classmethod
    def assumed(cls, opinions: int, classes: int) -> "Softmax":
        """Return the one that trusts all scores alike."""
        return cls(np.full(2 * opinions, _SLOPE / (2 * opinions)), np.zeros(classes))

    @classmethod
    def fit(cls, opinions: Sequence[Floats], truth: Floats, counts: Floats) -> "Softmax":
        """Minimise the log loss of one-hot labels (n, classes). Each row counts as so many."""
        evidence, classes = _evidence(opinions), truth.shape[1]
        centre = np.concatenate(cls.assumed(len(opinions), classes))
        size = len(centre) - classes
        variances = np.repeat([_SLOPE_DEVIATION**2, _OFFSET_DEVIATION**2], [size, classes])
        weighted = counts[:, None] * truth

        def loss(point: Floats) -> tuple[float, Floats]:
            logs = log_softmax(evidence @ point[:size] + point[size:], axis=1)
            errors = counts[:, None] * np.exp(logs) - weighted
            pull = (point - centre) / variances
            gradient = np.r_[np.einsum("ic,ick->k", errors, evidence), errors.sum(axis=0)]
            return float(pull @ (point - centre) / 2 - np.sum(weighted * logs)), gradient + pull

        bounds = [(0, None)] * size + [(None, None)] * classes
        best = minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-14).x
        return cls(best[:size], best[size:])

    def __call__(self, opinions: Sequence[Floats]) -> Floats:
        """Return the logarithms of the probabilities, (m, classes)."""
        return log_softmax(_evidence(opinions) @ self.slopes + self.offsets, axis=1)
