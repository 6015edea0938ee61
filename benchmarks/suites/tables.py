"""TabularRegressor and TabularClassifier beside tree models, all with their defaults."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import catboost
import lightgbm
import numpy as np
import pandas as pd
from fastntk import TabularClassifier, TabularRegressor
from scipy.stats import gmean
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from .. import datasets
from ..datasets import RawSplit
from ..figures import Figure
from ..harness import timed

SEED = 7  # of the shuffle. The defaults were chosen on seeds 0 and 1.
OURS = "fastntk"
PEER = "CatBoost"
LARGE_NOTE = "The target is meant for the 24 tables of both tasks together."


def fit_ours(data: RawSplit) -> tuple[BaseEstimator, pd.DataFrame]:
    model = TabularClassifier() if data.has_classes else TabularRegressor()
    return model.fit(data.X, data.y), data.X_test


def fit_catboost(data: RawSplit) -> tuple[BaseEstimator, pd.DataFrame]:
    texts = list(data.X.select_dtypes(exclude="number"))
    X, X_test = (frame.fillna(dict.fromkeys(texts, "missing")) for frame in (data.X, data.X_test))
    model = catboost.CatBoostClassifier if data.has_classes else catboost.CatBoostRegressor
    return model(verbose=0, allow_writing_files=False).fit(X, data.y, cat_features=texts), X_test


def fit_lightgbm(data: RawSplit) -> tuple[BaseEstimator, pd.DataFrame]:
    types = dict.fromkeys(data.X.select_dtypes(exclude="number"), "category")
    X, X_test = (f.astype(types).set_axis(range(f.shape[1]), axis=1) for f in (data.X, data.X_test))
    model = lightgbm.LGBMClassifier if data.has_classes else lightgbm.LGBMRegressor
    return model(verbose=-1).fit(X, data.y), X_test


def fit_forest(data: RawSplit) -> tuple[BaseEstimator, pd.DataFrame]:
    one_hot = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    texts = make_column_selector(dtype_exclude="number")
    encoder = make_column_transformer((one_hot, texts), remainder="passthrough")
    forest = RandomForestClassifier if data.has_classes else RandomForestRegressor
    model = make_pipeline(encoder, forest(n_jobs=-1, random_state=0))
    return model.fit(data.X, data.y), data.X_test


Fitter = Callable[[RawSplit], tuple[BaseEstimator, pd.DataFrame]]
MODELS: dict[str, Fitter] = {
    OURS: fit_ours,
    PEER: fit_catboost,
    "LightGBM": fit_lightgbm,
    "forest": fit_forest,
}


def evaluate(fit: Fitter, data: RawSplit) -> tuple[BaseEstimator, float]:
    """Return the model, and its RMSE or else its log loss plus 0.02, which keeps ratios near 0 in bounds."""
    model, X_test = fit(data)
    if not data.has_classes:
        return model, datasets.rmse(model.predict(X_test), data.y_test)
    of_truth = np.sum(
        model.predict_proba(X_test) * (data.y_test[:, None] == model.classes_), axis=1
    )
    return model, 0.02 - float(np.log(of_truth.clip(1e-6)).mean())


def calibration(model: BaseEstimator, data: RawSplit, error: float) -> dict[str, float]:
    """Return the estimated error over the true one and, for a regression, the intervals' coverage."""
    found = {"estimated error ratio": (model.estimated_error_ + 0.02 * data.has_classes) / error}
    if not data.has_classes:
        low, high = model.predict_interval(data.X_test, 0.9).T
        inside = (low <= data.y_test) & (data.y_test <= high)
        top_fifth = np.argsort(model.predict(data.X_test))[-len(inside) // 5 :]
        found["90% coverage"] = 100 * inside.mean()
        found["90% coverage of the top fifth"] = 100 * inside[top_fifth].mean()
    return found


def measure(name: str, most_rows: int) -> dict[str, float]:
    """Return one table's figures by their measures. Ratios are to CatBoost's."""
    data = datasets.raw_table(name, most_rows, SEED)
    times = {}
    models = {}
    errors = {}
    for label, fit in MODELS.items():
        times[label], (models[label], errors[label]) = timed(partial(evaluate, fit, data))
    return {
        f"{PEER} error": errors[PEER],
        **{
            f"{label} error ratio": errors[label] / errors[PEER]
            for label in MODELS
            if label != PEER
        },
        "time": times[OURS],
        "time ratio": times[OURS] / times[PEER],
        **calibration(models[OURS], data, errors[OURS]),
    }


def measure_all(index: pd.DataFrame, most_rows: int) -> pd.DataFrame:
    warnings.simplefilter("ignore")
    rows = {name: measure(name, most_rows) for name in index.index}
    return pd.DataFrame.from_dict(rows, orient="index").loc[index.index]


def table_figures(results: pd.DataFrame) -> Iterator[Figure]:
    for name, row in results.iterrows():
        for title, value in row.dropna().items():
            unit = "s" if title == "time" else "%" if "coverage" in title else ""
            yield Figure(name, title, value, unit)


def summary(
    case: str,
    results: pd.DataFrame,
    *,
    max_error: float,
    min_ahead: float,
    max_time: float,
    note: str = "",
) -> Iterator[Figure]:
    """Yield geometric means of the ratios, and means of the coverages."""
    errors = results[f"{OURS} error ratio"]
    yield Figure(case, "tables", len(results))
    yield Figure(case, f"{OURS} error ratio", gmean(errors), high=max_error, note=note)
    for title in ("LightGBM error ratio", "forest error ratio", "estimated error ratio"):
        yield Figure(case, title, gmean(results[title]))
    yield Figure(case, "ahead on", 100 * (errors < 1).mean(), "%", low=min_ahead, note=note)
    yield Figure(case, "time", gmean(results["time"]), "s")
    yield Figure(case, "time ratio", gmean(results["time ratio"]), high=max_time, note=note)
    if "90% coverage" in results:
        yield Figure(case, "90% coverage", results["90% coverage"].mean(), "%", low=87, high=94)
        top_fifth = results["90% coverage of the top fifth"]
        yield Figure(case, "90% coverage of the top fifth", top_fifth.mean(), "%", low=84)
        yield Figure(case, "lowest coverage of the top fifth", top_fifth.min(), "%")


def table_index() -> pd.DataFrame:
    return datasets.table("tables/index.csv").set_index("name")


def small() -> Iterator[Figure]:
    index = table_index()
    results = measure_all(index, 1000)
    yield from table_figures(results)
    yield from summary("up to 1,000 rows", results, max_error=0.88, min_ahead=70, max_time=1)
    title = f"{OURS} error ratio"
    errors = results[title]
    is_regression = index.task == "regression"
    yield Figure("regression tables", title, gmean(errors[is_regression]))
    yield Figure("classification tables", title, gmean(errors[~is_regression]), high=0.96)
    yield Figure("the worst table", title, errors.max(), high=1.15, note=errors.idxmax())


def large(task: str) -> Iterator[Figure]:
    index = table_index()
    results = measure_all(index[(index.rows > 3500) & (index.task == task)], 5000)
    yield from table_figures(results)
    case = f"up to 5,000 rows, {task}"
    yield from summary(case, results, max_error=0.93, min_ahead=60, max_time=3, note=LARGE_NOTE)
