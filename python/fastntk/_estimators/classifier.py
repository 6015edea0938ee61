"""Classification."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._gp import fitting
from .._gp.fitting import Problem, Settings
from .._gp.process import Process
from .._util import arrays, checks, lazy, memory
from .._util.typing import Data, Floats, Ints, Result, Rows
from .base import ROWS, NTKEstimator, documented
from .calibration import calibrate

_MOST_CALIBRATION_ROWS = 10_000
_FEWEST_CALIBRATION_ROWS = 200


def _per_class(scores: Floats) -> Floats:
    """Return one column per class, also where one indicator stood for two."""
    return scores if scores.shape[1] > 1 else np.hstack([1 - scores, scores])


def _share_alone(process: Process, codes: Ints) -> float:
    """Return the share of the rows without which their class has none, even among their copies."""
    used = process.used_rows()
    places, classes = process.originals.places[used], codes.max() + 1
    distinct_pairs = np.unique(places * classes + codes[used])
    rows_per_class = np.bincount(distinct_pairs % classes)
    has_scatter = process.solver.data.copies[places] > 0
    return float(np.mean((rows_per_class[codes[used]] == 1) & ~has_scatter))


@documented
class NTKClassifier(ClassifierMixin, NTKEstimator):
    """Classification with a neural tangent kernel that tunes itself.

    One Gaussian process regresses on the indicators of all classes. A softmax,
    fitted to its leave-one-out predictions, turns the scores into probabilities.
    Features are not rescaled, so standardise them first. See docs/estimators.md.

    {parameters}
    classes_ : the sorted labels.
    """

    def _fit(self, X: Data, y: Data, sample_weight: Data | None, settings: Settings) -> None:
        if settings.per_target:
            raise ValueError("noise='per_target' is for NTKRegressor; all classes share one noise.")
        feature_names = checks.column_names(X)
        X, y = validate_data(self, X, y, **ROWS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = checks.sample_weight(sample_weight, len(y))
        if np.ptp(codes[weights > 0]) == 0:
            raise ValueError(
                "y has only one class with any weight; a classifier needs at least two."
            )
        if len(self.classes_) > 2:
            self._require_room(X, weights, settings)
        self._fit_processes(
            Problem(X, self._indicators(codes), weights, feature_names, indicators=True), settings
        )
        self._calibrate(codes, weights, settings)

    def _require_room(self, X: Rows, weights: Floats, settings: Settings) -> None:
        classes = len(self.classes_)
        try:
            fitting.require_room(X, weights, classes, settings)
        except MemoryError as error:
            raise MemoryError(
                f"{error} Each of y's {classes:,} classes is a target; if y is a quantity, use NTKRegressor."
            ) from None

    def _indicators(self, codes: Ints) -> Floats:
        # With two classes, the second one's indicator says it all.
        columns = np.arange(len(self.classes_)) if len(self.classes_) > 2 else [1]
        return np.equal.outer(codes, columns).astype(float)

    def _calibrate(self, codes: Ints, weights: Floats, settings: Settings) -> None:
        (process,) = self._processes
        classes = len(self.classes_)
        if _share_alone(process, codes) >= 0.25:
            # Such rows cannot be predicted from the others, and would teach that scores mean
            # nothing. With this slope, a perfect score gives a probability of 0.98 or more.
            self._slope = 4 + 2 * math.log(classes / 2)
            self._offsets = np.zeros(classes)
            return
        used = process.used_rows()
        # Calibration holds about ten arrays of all scores, and may take half of the budget.
        affordable = settings.budget() / (2 * 10 * 8 * classes)
        count = int(np.clip(affordable, _FEWEST_CALIBRATION_ROWS, _MOST_CALIBRATION_ROWS))
        rows = used[settings.controls.sampler.order(len(used))[:count]]
        # The weights are scaled to count the observations, as the evidence counts them.
        data = process.solver.data
        counts = weights[rows] * np.sum(1 + data.copies) / data.weights.sum()
        scores = _per_class(process.leave_out(rows).means)
        labels = _per_class(self._indicators(codes[rows]))
        self._slope, self._offsets = calibrate(scores, labels, counts[:, None])

    def _logits(self, X: Rows) -> Iterator[tuple[slice, Floats]]:
        """Yield the logits of a few rows at a time."""
        (process,) = self._processes
        for rows in arrays.blocks(X.shape[0], 2 * len(self.classes_)):
            yield rows, self._slope * _per_class(self._means(process, X[rows])) + self._offsets

    def _from_logits(self, X: Data, transform: Callable[[Floats], Floats]) -> Floats:
        X = self._test_rows(X)
        shape = (X.shape[0], len(self.classes_))
        what = f"A score for each of {shape[0]:,} rows and {shape[1]:,} classes"
        memory.require(8 * shape[0] * shape[1], what, "Use predict, or pass fewer rows at a time.")
        result = np.empty(shape)
        for rows, logits in self._logits(X):
            result[rows] = transform(logits)
        return result

    def decision_function(self, X: Data) -> Floats:
        """Return the calibrated logits, (m, classes); for two classes, the log odds, (m,)."""
        if lazy.is_dask(X):
            return self._lazily("decision_function", X)
        logits = self._from_logits(X, np.asarray)
        return logits if len(self.classes_) > 2 else logits[:, 1] - logits[:, 0]

    def predict_proba(self, X: Data) -> Floats:
        """Return the probability of each class in `classes_`, (m, classes)."""
        if lazy.is_dask(X):
            return self._lazily("predict_proba", X)
        return self._from_logits(X, lambda logits: softmax(logits, axis=1))

    def predict_log_proba(self, X: Data) -> Floats:
        """Return the logarithm of `predict_proba`."""
        if lazy.is_dask(X):
            return self._lazily("predict_log_proba", X)
        return self._from_logits(X, lambda logits: log_softmax(logits, axis=1))

    def predict(self, X: Data) -> Result:
        """Return the most probable label of each row, (m,)."""
        if lazy.is_dask(X):
            return self._lazily("predict", X)
        best = [logits.argmax(axis=1) for _, logits in self._logits(self._test_rows(X))]
        return self.classes_[np.concatenate(best)]

    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Return the share of the labels y that are predicted at X."""
        return super().score(
            X, checks.present(y, "y"), checks.present(sample_weight, "sample_weight")
        )
