"""The tabular estimators on TabArena, beside its published errors and beside CatBoost's time."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from fastntk import TabularRegressor
from scipy.stats import gmean
from sklearn.metrics import log_loss, roc_auc_score

from .. import datasets, harness, public_tables
from ..datasets import RawSplit
from ..figures import Figure, time_ratio
from .tables import OURS, Fitter, fit_catboost, fit_ours

FOLD = 0  # that of the published errors. The defaults were chosen on folds 1 and 2.
UNIT = "CAT (default)"
PEERS = [f"{name} (tuned + ensemble)" for name in ("CAT", "GBM", "XGB")] + ["TA-TABPFN-3 (default)"]


def table_index() -> pd.DataFrame:
    return datasets.table("tabarena/index.csv").set_index("dataset")


def split(name: str, training_rows: int | None = None) -> RawSplit:
    """Hold out the published fold or, if a number of training rows is given, all beyond those."""
    about, X = table_index().loc[name], datasets.table(f"tabarena/{name}.csv.gz")
    is_test, y = X.pop("fold") == FOLD, X.pop(about.target).to_numpy()
    if training_rows:
        is_test = np.random.default_rng(0).permutation(len(X)) >= training_rows
    for column in [] if pd.isna(about.categorical) else about.categorical.split("|"):
        X[column] = X[column].map("level {}".format, na_action="ignore")
    return RawSplit(X[~is_test], X[is_test], y[~is_test], y[is_test], about.task != "regression")


def fit_and_predict(fit: Fitter, data: RawSplit) -> datasets.Floats:
    model, X_test = fit(data)
    return model.predict_proba(X_test) if data.has_classes else model.predict(X_test)


def error_of(metric: str, data: RawSplit, predictions: datasets.Floats) -> float:
    if metric == "rmse":
        return datasets.rmse(predictions, data.y_test)
    if metric == "roc_auc":
        return 1 - roc_auc_score(data.y_test, predictions[:, 1])
    return log_loss(data.y_test, predictions, labels=np.unique(data.y))


def published(measure: str) -> pd.DataFrame:
    """Return a row for each table, and a column for each method that has a figure on all."""
    results = datasets.table("tabarena/published.csv")
    results["time"] = results.time_train_s + results.time_infer_s
    return results.pivot(index="dataset", columns="method", values=measure).dropna(axis=1)


def summary(case: str, ratios: pd.DataFrame, most: float) -> Iterator[Figure]:
    means = ratios.apply(gmean)
    yield Figure(case, f"{OURS} error ratio", means[OURS], high=most)
    yield Figure(case, "rank", means.rank()[OURS])
    yield Figure(case, "methods", len(means))
    yield from (Figure(case, peer, means[peer]) for peer in PEERS)


def accuracy() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    index, errors, times = table_index(), published("error"), published("time")
    for name, metric in index.metric.items():
        data = split(name)
        time, predictions = harness.timed(partial(fit_and_predict, fit_ours, data))
        errors.loc[name, OURS], times.loc[name, OURS] = error_of(metric, data, predictions), time
        yield Figure(name, f"{OURS} error ratio", errors[OURS][name] / errors[UNIT][name])
        yield Figure(name, "rank", errors.loc[name].rank()[OURS])
        yield Figure(name, "time", time, "s")
    ratios, is_regression = errors.div(errors[UNIT], axis=0), index.task == "regression"
    yield from summary("all 28", ratios, 0.95)
    yield from summary("22 classifications", ratios.loc[index.index[~is_regression]], 0.965)
    yield from summary("6 regressions", ratios.loc[index.index[is_regression]], 0.91)
    worst = ratios[OURS].idxmax()
    yield Figure(
        "the worst table", f"{OURS} error ratio", ratios[OURS][worst], high=1.1, note=worst
    )
    for method in ratios.columns.intersection(times.columns):
        yield Figure(method, "mean error ratio", gmean(ratios[method]))
        yield Figure(method, "mean time", gmean(times[method]), "s")


def fits(case: str, tables: list[RawSplit], most: float) -> list[Figure]:
    ours, theirs = (
        gmean([harness.timed(partial(fit_and_predict, fit, data))[0] for data in tables])
        for fit in (fit_ours, fit_catboost)
    )
    return time_ratio(f"fit and predict, {case}, against CatBoost", ours, theirs, most)


def many_categories() -> list[Figure]:
    source, times = np.random.default_rng(0), []
    for columns in (50, 5):
        codes = source.integers(80, size=(700, columns))
        y = source.normal(size=80)[codes[:, 0]] + source.normal(size=700)
        X = pd.DataFrame(codes).astype("category")
        times.append(harness.timed(partial(TabularRegressor().fit, X, y))[0])
    return time_ratio("a fit of 50 categories of 80 levels, against 5", times[0], times[1], 8)


def predictions(has_classes: bool) -> Iterator[Figure]:
    houses = public_tables.load("modeldata", "ames").sample(frac=1, random_state=0)
    y = houses.pop("Sale_Price").to_numpy()
    if has_classes:
        y = y > np.median(y)
    data = RawSplit(houses[:2000], houses[-1000:], y[:2000], y[-1000:], has_classes)
    task = "two classes" if has_classes else "regression"
    fitted = [fit(data) for fit in (fit_ours, fit_catboost)]
    for rows, case, most in ((1, "one row", 1), (1000, "1,000 rows", 10)):
        ours, theirs = (harness.seconds(partial(model.predict, X[:rows])) for model, X in fitted)
        yield from time_ratio(f"{case} of 73 columns, {task}, against CatBoost", ours, theirs, most)


def speed() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    rows = table_index().rows
    middling = [split(name) for name in rows.index[rows.between(4400, 7500)]]
    yield from fits(f"{len(middling)} tables of 2,900 to 5,000 rows", middling, 1.5)
    large = [split(name, 10_000) for name in rows.index[rows > 10_000]]
    yield from fits(f"{len(large)} tables of 10,000 rows", large, 3)
    yield from many_categories()
    yield from predictions(has_classes=False)
    yield from predictions(has_classes=True)
