"""One timed fit with its predictions, as several suites need it."""

import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from fastntk import NTKRegressor
from scipy.linalg import cholesky
from sklearn.base import ClassifierMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from . import datasets, harness
from .datasets import Floats, Split, Targets
from .figures import Figure


class Regression(NamedTuple):
    fit_time: float
    time: float  # to fit, and to predict with deviations
    processor_time: float  # of the same, over all threads
    peak: float  # of the process, in gigabytes
    passes: int
    rmse: float
    coverage: float
    hyperparameters: dict[str, float]


class Classification(NamedTuple):
    accuracy: float  # per cent
    time: float  # to fit and predict
    log_loss: float  # NaN if the model has no probabilities

    def figures(self, case: str, model: str, least_accuracy: float | None = None) -> list[Figure]:
        loss = [] if np.isnan(self.log_loss) else [Figure(case, f"{model} log loss", self.log_loss)]
        return [
            Figure(case, f"{model} accuracy", self.accuracy, "%", low=least_accuracy),
            Figure(case, f"{model} time", self.time, "s"),
            *loss,
        ]


def mean_of(runs: Sequence[Classification]) -> Classification:
    return Classification(*np.mean(runs, axis=0).tolist())


def regress(data: Split, solver: str) -> Regression:
    """Fit NTKRegressor. The peak is this fit's only in a fresh process."""
    NTKRegressor().fit(data.X[:20], data.y[:20])  # loads the core
    model = NTKRegressor(solver=solver)
    processor_start = time.process_time()
    fit_time, _ = harness.timed(lambda: model.fit(data.X, data.y))
    predict_time, prediction = harness.timed(lambda: model.predict(data.X_test, return_std=True))
    return Regression(
        fit_time=fit_time,
        time=fit_time + predict_time,
        processor_time=time.process_time() - processor_start,
        peak=harness.peak() / 1e9,
        passes=model.n_iter_,
        rmse=datasets.rmse(prediction[0], data.y_test),
        coverage=datasets.coverage(prediction, data.y_test),
        hyperparameters={
            name: getattr(model, f"{name}_") for name in ("depth", "input_bias", "bias", "noise")
        },
    )


def regression_figures(
    case: str,
    fit: Regression,
    *,
    max_peak: float | None = None,
    max_rmse: float | None = None,
    coverage_limits: tuple[float, float] | tuple[None, None] = (None, None),
) -> list[Figure]:
    return [
        Figure(case, "fit time", fit.fit_time, "s"),
        Figure(case, "total time", fit.time, "s"),
        Figure(case, "processor time", fit.processor_time, "s"),
        Figure(case, "passes", fit.passes),
        Figure(case, "peak memory", fit.peak, "GB", high=max_peak),
        Figure(case, "RMSE", fit.rmse, high=max_rmse),
        Figure(case, "95% coverage", fit.coverage, "%", *coverage_limits),
    ]


def classify(model: ClassifierMixin, data: Split) -> Classification:
    if not hasattr(model, "predict_proba"):
        seconds, labels = harness.timed(lambda: model.fit(data.X, data.y).predict(data.X_test))
        return Classification(100 * float(np.mean(labels == data.y_test)), seconds, np.nan)
    seconds, chances = harness.timed(lambda: model.fit(data.X, data.y).predict_proba(data.X_test))
    accuracy = 100 * float(np.mean(model.classes_[chances.argmax(axis=1)] == data.y_test))
    return Classification(accuracy, seconds, log_loss(data.y_test, chances, labels=model.classes_))


def calibrated_svm(y: Targets) -> ClassifierMixin:
    """Return an RBF SVM with Platt's probabilities, unless a class has too few rows for those."""
    folds = min(5, np.unique(y, return_counts=True)[1].min())
    return SVC(C=10) if folds < 2 else CalibratedClassifierCV(SVC(C=10), cv=folds, ensemble=False)


def cholesky_time(gram: Floats) -> float:
    """Return the best time of three factorisations in place."""
    factorize = partial(cholesky, lower=True, overwrite_a=True, check_finite=False)
    return min(harness.timed(partial(factorize, gram.copy().T))[0] for _ in range(3))
