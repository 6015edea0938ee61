"""One timed fit with its predictions, as several suites need it."""

import time
from functools import partial
from typing import NamedTuple

import numpy as np
from fastntk import NTKRegressor
from scipy.linalg import cholesky
from sklearn.base import ClassifierMixin

from . import datasets, harness
from .datasets import Floats, Split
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

    def figures(self, case: str, model: str) -> list[Figure]:
        return [
            Figure(case, f"{model} accuracy", self.accuracy, "%"),
            Figure(case, f"{model} time", self.time, "s"),
        ]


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
    seconds, labels = harness.timed(lambda: model.fit(data.X, data.y).predict(data.X_test))
    return Classification(100 * float(np.mean(labels == data.y_test)), seconds)


def cholesky_time(gram: Floats) -> float:
    """Return the best time of three factorisations in place."""
    factorize = partial(cholesky, lower=True, overwrite_a=True, check_finite=False)
    return min(harness.timed(partial(factorize, gram.copy().T))[0] for _ in range(3))
