"""The tabular estimators on forecasts, new groups, bounds and text, and the cost of their reasons."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial

import catboost
import numpy as np
import pandas as pd
from fastntk import TabularClassifier, TabularRegressor
from sklearn.datasets import make_friedman1
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, ShuffleSplit, train_test_split

from .. import public_tables
from ..datasets import rmse
from ..figures import Figure, time_ratio
from ..harness import timed
from ..public_tables import Job

SEED = 7
COVERAGE = "90% coverage"


def assess(model: TabularRegressor, X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    low, high = model.predict_interval(X, 0.9).T
    return {
        COVERAGE: 100 * y.between(low, high).mean(),
        "RMSE": rmse(model.predict(X), y.to_numpy()),
    }


def means_of(
    case: str, results: Iterable[dict[str, float]], least: float | None = None
) -> list[Figure]:
    """Return the coverage and the estimated error over the one found, over several splits."""
    frame = pd.DataFrame(results)
    estimate, error = np.sqrt((frame[["estimate", "RMSE"]] ** 2).mean())
    return [
        Figure(case, COVERAGE, frame[COVERAGE].mean(), "%", low=least),
        Figure(case, "estimated error ratio", estimate / error),
        Figure(case, "RMSE", error),
    ]


def forecast_results(job: Job, steps: int) -> Iterator[dict[str, float]]:
    """Forecast each of the last three stretches of so many times, from the rows before it."""
    order = job.keys.rank(method="dense", ascending=False)
    for start in (3 * steps, 2 * steps, steps):
        past, future = order > start, order.between(start - steps + 1, start)
        model = TabularRegressor().fit(job.X[past], job.y[past])
        found = assess(model, job.X[future], job.y[future])
        if "lag 1" in job.X:
            found["last value"] = rmse(job.X["lag 1"][future].to_numpy(), job.y[future].to_numpy())
        yield {**found, "estimate": model.estimated_forecast_error_}


def group_results(job: Job) -> Iterator[dict[str, float]]:
    for train, test in GroupKFold(3, shuffle=True, random_state=SEED).split(job.X, groups=job.keys):
        model = TabularRegressor().fit(
            job.X.iloc[train], job.y.iloc[train], groups=job.keys.iloc[train]
        )
        yield {
            **assess(model, job.X.iloc[test], job.y.iloc[test]),
            "estimate": model.estimated_error_,
        }


def new_level_results(job: Job) -> Iterator[dict[str, float]]:
    """Here the groups are a category, of which the fit knows nothing else."""
    X = job.X.assign(group=job.keys.astype("category"))
    for train, test in GroupKFold(3, shuffle=True, random_state=SEED).split(X, groups=job.keys):
        model = TabularRegressor().fit(X.iloc[train], job.y.iloc[train])
        _, deviations = model.predict(X.iloc[test], return_std=True)
        yield {
            **assess(model, X.iloc[test], job.y.iloc[test]),
            "estimate": np.sqrt(np.mean(deviations**2)),
        }


def with_mean(case: str, figures: list[Figure], least: float) -> list[Figure]:
    coverages = [figure.value for figure in figures if figure.measure == COVERAGE]
    return [*figures, Figure(case, COVERAGE, float(np.mean(coverages)), "%", low=least)]


def forecasts() -> Iterator[Figure]:
    figures = []
    for name, job, steps in public_tables.forecasts():
        results, case = pd.DataFrame(forecast_results(job, steps)), f"future: {name}"
        figures += means_of(case, results.to_dict("records"))
        if "last value" in results:
            ours, theirs = np.sqrt((results[["RMSE", "last value"]] ** 2).mean())
            figures.append(Figure(case, "error over the last value's", ours / theirs, high=1))
    yield from with_mean("future, mean", figures, 80)


def groups() -> Iterator[Figure]:
    for kind, results in (("new groups", group_results), ("new levels", new_level_results)):
        jobs = public_tables.repeated_measures()
        figures = [own for name, job in jobs for own in means_of(f"{kind}: {name}", results(job))]
        yield from with_mean(f"{kind}, mean", figures, 80)


def bounds() -> Iterator[Figure]:
    for name, X, y, upper in public_tables.bounded():
        X, new, y, new_y = train_test_split(X, y, test_size=0.4, random_state=SEED)
        model, case = TabularRegressor().fit(X, y), f"bounded: {name}"
        yield from means_of(
            case, [{**assess(model, new, new_y), "estimate": model.estimated_error_}], 86
        )
        low, high = model.predict_interval(new, 0.9).T
        yield Figure(case, "beyond a bound", 100 * np.mean((low < 0) | (high > upper)), "%", high=0)


def wide() -> Iterator[Figure]:
    for name, X, y in public_tables.wide():
        results = []
        for train, test in ShuffleSplit(20, train_size=60, test_size=100, random_state=SEED).split(
            X
        ):
            model = TabularRegressor().fit(X.iloc[train], y.iloc[train])
            results.append(
                {**assess(model, X.iloc[test], y.iloc[test]), "estimate": model.estimated_error_}
            )
        yield from means_of(f"60 rows: {name}", results, 86)


def intervals() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    for figures in (forecasts, groups, bounds, wide):
        yield from figures()


def texts() -> Iterator[Figure]:
    for name, X, y in public_tables.texts():
        X, new, y, new_y = train_test_split(
            X, y, train_size=2000, test_size=2000, random_state=SEED
        )
        peer = catboost.CatBoostClassifier(
            verbose=0, allow_writing_files=False, text_features=list(X)
        )
        least = None
        for label, model in (("CatBoost", peer), ("fastntk", TabularClassifier())):
            time, _ = timed(partial(model.fit, X, y))
            area = roc_auc_score(new_y, model.predict_proba(new)[:, 1])
            yield Figure(name, f"{label} AUC", area, low=least)
            yield Figure(name, f"{label} time", time, "s")
            least = area


def reasons() -> Iterator[Figure]:
    for rows, columns in ((300, 20), (1000, 20), (4000, 20), (700, 200), (700, 750)):
        X, y = make_friedman1(rows + 100, columns, noise=1, random_state=SEED)
        fit_time, model = timed(partial(TabularRegressor().fit, X[100:], y[100:]))
        shape = f"against a fit of {rows:,} × {columns}"
        if columns == 20:
            time, _ = timed(partial(model.explain, X[:100]))
            yield from time_ratio(f"`explain` of 100 rows, {shape}", time, fit_time, 1)
        else:
            time, _ = timed(partial(getattr, model, "feature_importances_"))
            yield from time_ratio(f"`feature_importances_`, {shape}", time, fit_time, 1)
