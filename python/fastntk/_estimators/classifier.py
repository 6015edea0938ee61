"""Classification."""

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from .._gp.fitting import Settings
from .._gp.sampler import Sampler
from .._util import checks, lazy
from .._util.typing import Data, Floats, Result
from .base import ROWS, NTKEstimator, documented
from .calibration import calibrate

_CALIBRATION_ROWS = 10_000


def _per_class(scores: Floats) -> Floats:
    """Return one column per class, also where one indicator stood for two."""
    return scores if scores.shape[1] > 1 else np.hstack([1 - scores, scores])


@documented
class NTKClassifier(ClassifierMixin, NTKEstimator):
    """Classification with a neural tangent kernel that tunes itself.

    One Gaussian process regresses on the indicators of all classes. A softmax,
    fitted to its leave-one-out predictions, turns the scores into probabilities.
    Features are used as given, so standardise them first. See docs/estimators.md.

    {parameters}
    classes_ : the sorted labels.
    """

    def _fit(self, X: Data, y: Data, sample_weight: Data | None, *, settings: Settings) -> None:
        X, y = validate_data(self, X, y, **ROWS)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        weights = checks.sample_weight(sample_weight, len(y))
        if np.ptp(codes[weights > 0]) == 0:
            raise ValueError(
                "y has only one class with any weight; a classifier needs at least two."
            )
        # With two classes, the second one's indicator says it all.
        columns = np.arange(len(self.classes_)) if len(self.classes_) > 2 else [1]
        indicators = np.equal.outer(codes, columns).astype(float)
        self._fit_process(X, indicators, weights, settings, one_scale=True)
        self._calibrate(indicators, weights, settings.controls.sampler)

    def _calibrate(self, indicators: Floats, weights: Floats, sampler: Sampler) -> None:
        used = self._process.used_rows()
        rows = used[sampler.order(len(used))[:_CALIBRATION_ROWS]]
        # The weights are scaled to count the observations, as the evidence counts them.
        data = self._process.solver.data
        counts = weights[rows] * np.sum(1 + data.copies) / data.weights.sum()
        scores = _per_class(self._process.leave_out(rows).means)
        labels = _per_class(indicators[rows])
        self._slope, self._offsets = calibrate(scores, labels, counts[:, None])

    def _logits(self, X: Data) -> Floats:
        X = self._test_rows(X)
        return self._slope * _per_class(self._process.means(X)) + self._offsets

    def decision_function(self, X: Data) -> Floats:
        """Return the calibrated logits, (m, classes); for two classes, the log odds, (m,)."""
        if lazy.is_dask(X):
            return lazy.by_rows(self, "decision_function", X)
        logits = self._logits(X)
        return logits if len(self.classes_) > 2 else logits[:, 1] - logits[:, 0]

    def predict_proba(self, X: Data) -> Floats:
        """Return the probability of each class in `classes_`, (m, classes)."""
        if lazy.is_dask(X):
            return lazy.by_rows(self, "predict_proba", X)
        return softmax(self._logits(X), axis=1)

    def predict_log_proba(self, X: Data) -> Floats:
        """Return the logarithm of `predict_proba`."""
        if lazy.is_dask(X):
            return lazy.by_rows(self, "predict_log_proba", X)
        return log_softmax(self._logits(X), axis=1)

    def predict(self, X: Data) -> Result:
        """Return the most probable label of each row, (m,)."""
        if lazy.is_dask(X):
            return lazy.by_rows(self, "predict", X)
        best = self._logits(X).argmax(axis=1)
        return self.classes_[best]
