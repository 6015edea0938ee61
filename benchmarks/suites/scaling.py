"""Fits of many rows: their time, memory and error, and how approximate the solvers are."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from fastntk import NTKClassifier, NTKRegressor, TabularRegressor

from .. import datasets, fits, harness
from ..datasets import first
from ..figures import Figure, time_ratio

GROWTH_SIZES = {
    "cholesky": (1000, 3000, 8000),
    "iterative": (1000, 3000, 10_000, 30_000),
    "neighbors": (1000, 3000, 10_000, 30_000, 10**5, 10**6),
}


def default_fit(rows: int, features: int = 8) -> fits.Regression:
    return harness.in_fresh_process(fits.regress, datasets.synthetic(rows, features), "auto")


def sizes() -> Iterator[Figure]:
    letter = datasets.split(datasets.letter(), None, 16_000)
    yield from fits.regression_figures("Friedman 1, 8,000 × 8", default_fit(8000))
    small = default_fit(10**5)
    yield from fits.regression_figures("Friedman 1, 100,000 × 8", small)
    large = default_fit(10**6)
    case = "Friedman 1, 1,000,000 × 8"
    yield from fits.regression_figures(case, large, max_peak=2, max_rmse=small.rmse)
    yield from time_ratio("1,000,000 rows against 100,000", large.time, small.time, 15)
    fit = fits.classify(NTKClassifier(solver="neighbors"), letter)
    case = "letter, 16,000 × 16, neighbors"
    yield Figure(case, "total time", fit.time, "s")
    yield Figure(case, "accuracy", fit.accuracy, "%", low=97.3)


def many_features() -> Iterator[Figure]:
    """With 50 features the spectrum is flat, so a low-rank preconditioner saves few passes."""
    fit = default_fit(40_000, 50)
    yield from fits.regression_figures("Friedman 1, 40,000 × 50", fit, coverage_limits=(93, 97))


def growth() -> Iterator[Figure]:
    """Measure the curves of docs/images/scaling.png."""
    for solver, row_counts in GROWTH_SIZES.items():
        for rows in row_counts:
            fit = fits.regress(datasets.synthetic(rows), solver)
            yield Figure(f"{rows:,} rows", f"{solver} time", fit.time, "s")
            yield Figure(f"{rows:,} rows", f"{solver} RMSE", fit.rmse)


def approximations() -> Iterator[Figure]:
    """Compare the approximate solvers with the exact one, each tuned in its own way."""
    protein = datasets.split(first(datasets.protein(), 8000), None, 5000)
    letter = datasets.split(first(datasets.letter(), 6000), None, 4000)
    for solver in ("cholesky", "iterative", "neighbors"):
        regressor = NTKRegressor(solver=solver).fit(protein.X, protein.y)
        mean, std = regressor.predict(protein.X_test, return_std=True)
        classifier = NTKClassifier(solver=solver).fit(letter.X, letter.y)
        probabilities = classifier.predict_proba(letter.X_test)
        if solver == "cholesky":
            exact_mean = mean
            exact_std = std
            exact_probabilities = probabilities
        low, high = np.percentile(std / exact_std, [5, 95])
        differences = abs(probabilities - exact_probabilities).max(axis=1)
        yield Figure(solver, "RMSE", datasets.rmse(mean, protein.y_test))
        yield Figure(solver, "difference of means", datasets.rmse(mean, exact_mean))
        yield Figure(solver, "deviation ratio, 5th percentile", low)
        yield Figure(solver, "deviation ratio, 95th percentile", high)
        yield Figure(solver, "95% coverage", datasets.coverage((mean, std), protein.y_test), "%")
        yield Figure(solver, "difference of probabilities", differences.mean())


def tabular_fit() -> list[Figure]:
    X, X_test, y, y_test = datasets.synthetic(100_000, 20)
    time, model = harness.timed(partial(TabularRegressor().fit, X, y))
    mean, _ = model.predict(X_test, return_std=True)
    case = "Friedman 1, 100,000 × 20, `TabularRegressor`"
    return [
        Figure(case, "fit time", time, "s"),
        Figure(case, "peak memory", harness.peak() / 1e9, "GB", high=2),
        Figure(case, "RMSE", datasets.rmse(mean, y_test)),
        Figure(case, "estimated RMSE", model.estimated_error_),
    ]


def tabular() -> Iterator[Figure]:
    yield from harness.in_fresh_process(tabular_fit)
