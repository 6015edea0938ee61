"""TabularRegressor and TabularClassifier beside tree models, all with their defaults."""

import warnings
from collections.abc import Callable
from functools import partial

import catboost
import lightgbm
import numpy as np
import pandas as pd
from fastntk import TabularClassifier, TabularRegressor
from matplotlib.figure import Figure
from scipy.stats import gmean
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from . import datasets, harness
from .datasets import RawSplit
from .harness import target, timed

SEED = 7  # of the shuffle. The defaults were chosen on seeds 0 and 1.
OURS, PEER = "fastntk", "CatBoost"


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
    return make_pipeline(encoder, forest(n_jobs=-1, random_state=0)).fit(
        data.X, data.y
    ), data.X_test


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


def honesty(model: BaseEstimator, data: RawSplit, error: float) -> dict[str, float]:
    report = {"estimate": (model.estimated_error_ + 0.02 * data.has_classes) / error}
    if not data.has_classes:
        low, high = model.predict_interval(data.X_test, 0.9).T
        inside = (low <= data.y_test) & (data.y_test <= high)
        top = np.argsort(model.predict(data.X_test))[-len(inside) // 5 :]
        report.update(cover=100 * inside.mean(), top=100 * inside[top].mean())
    return report


def measure(names: list[str], most_rows: int) -> pd.DataFrame:
    """Return a line for each table, with each model's error and time."""
    lines = {}
    for name in names:
        data = datasets.raw_table(name, most_rows, SEED)
        line = lines[name] = {"classes": float(data.has_classes)}
        for label, fit in MODELS.items():
            line[f"{label} time"], (model, line[label]) = timed(partial(evaluate, fit, data))
            if label == OURS:
                line.update(honesty(model, data, line[label]))
    return pd.DataFrame(lines).T.astype({"classes": bool})


def ratios(results: pd.DataFrame, model: str = OURS, of: str = "") -> pd.Series:
    return results[model + of] / results[PEER + of]


def print_targets(small: pd.DataFrame, large: pd.DataFrame) -> None:
    harness.targets()
    for rows, results, (error, ahead, time) in (
        ("1,000", small, (0.88, 70, 1)),
        ("5,000", large, (0.93, 60, 3)),
    ):
        errors, case = ratios(results), f"up to {rows} rows"
        regression = f"regression alone {gmean(errors[~results.classes]):.3f}"
        target(f"{case}: error, geometric mean", gmean(errors), high=error, detail=regression)
        if results is small:
            target(f"{case}: classification alone", gmean(errors[results.classes]), high=0.96)
            target(f"{case}: the worst table", errors.max(), high=1.15, detail=errors.idxmax())
        target(f"{case}: ahead on", 100 * (errors < 1).mean(), "%", low=ahead)
        seconds = f"{gmean(results[OURS + ' time']):.2f} s"
        target(f"{case}: wall time", gmean(ratios(results, of=" time")), high=time, detail=seconds)
        target(f"{case}: 90% intervals cover", results.cover.mean(), "%", low=87, high=94)
        least = f"at least {results.top.min():.0f}%"
        target(f"{case}: of the top fifth", results.top.mean(), "%", low=84, detail=least)


def print_tables(small: pd.DataFrame, large: pd.DataFrame) -> None:
    others = [label for label in MODELS if label != PEER]
    columns = ["CatBoost's error", *others, "time", "own estimate"]
    harness.header("table", *columns, *(f"5,000: {column}" for column in columns))

    def cells(results: pd.DataFrame, name: str) -> list[str]:
        shares = [
            *(ratios(results, m) for m in others),
            ratios(results, of=" time"),
            results.estimate,
        ]
        if name == "geometric mean":
            return ["", *(f"{gmean(share):.2f}" for share in shares)]
        if name not in results.index:
            return [""] * len(columns)
        return [harness.number(results[PEER][name]), *(f"{share[name]:.2f}" for share in shares)]

    for name in [*ratios(small).sort_values().index, "geometric mean"]:
        harness.row(name, *cells(small, name), *cells(large, name))


def plot(small: pd.DataFrame, large: pd.DataFrame, path: str) -> None:
    figure = Figure(figsize=(8, 8), layout="constrained")
    names = ratios(small).sort_values(ascending=False).index
    both = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, results, rows in zip(both, (small, large), ("1,000", "5,000"), strict=True):
        axes.axvline(1, color="black", linewidth=1)
        for label, style in ((OURS, "C0o"), ("LightGBM", "C1x"), ("forest", "C2+")):
            axes.plot(ratios(results, label).reindex(names), range(len(names)), style, label=label)
        axes.set(
            xscale="log", title=f"up to {rows} training rows", xlabel="error against CatBoost's"
        )
        axes.set_xticks([0.25, 0.5, 1, 2, 4], ["0.25", "0.5", "1", "2", "4"])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    both[0].set_yticks(range(len(names)), names, fontsize=8)
    both[1].legend()
    figure.savefig(path, dpi=100)


def many_rows(n: int) -> tuple[float, float, float, float]:
    """Return the time, the peak in gigabytes, and the true and the estimated RMSE where the noise is 1."""
    X, X_test, y, y_test = datasets.synthetic(n, 20)
    time, model = timed(partial(TabularRegressor().fit, X, y))
    error = datasets.rmse(model.predict(X_test, return_std=True)[0], y_test)
    return time, harness.peak() / 1e9, error, model.estimated_error_


def run() -> None:
    warnings.simplefilter("ignore")
    sizes = datasets.table("tables/index.csv").set_index("name").rows
    small, large = measure(list(sizes.index), 1000), measure(list(sizes.index[sizes > 3500]), 5000)
    print_targets(small, large)
    time, peak, error, estimate = harness.in_fresh_process(many_rows, 100_000)
    detail = f"{time:.0f} s; RMSE {error:.3f}, estimated {estimate:.3f}, where the noise is 1"
    target("100,000 × 20: peak", peak, " GB", high=2, detail=detail)
    print()
    print_tables(small, large)
    plot(small, large, "tables.png")
