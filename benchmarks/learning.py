"""What the methods of fastntk.learning do to the test error."""

import warnings

import numpy as np
from fastntk import (
    NeuralTangentKernel,
    NTKClassifier,
    NTKRegressor,
    TabularClassifier,
    TabularRegressor,
)
from fastntk._util.typing import Floats
from fastntk.learning import ConformalKernel, KernelFlow, NeuralFeatureMap
from fastntk.selection import kernel_flows_rho
from scipy.stats import gmean
from sklearn.base import BaseEstimator
from sklearn.datasets import load_diabetes, make_moons
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from . import datasets, harness
from .datasets import Split
from .harness import target

#: Tables of numbers only.
TABLES = (
    *("airfoil", "cpu_act", "elevators", "pol", "power_plant", "wind"),
    *("magic", "pendigits", "phoneme", "satimage", "segment", "vehicle"),
)
ROWS, LABELS, UNLABELLED = 400, 100, 1000


def flow_change(noise: float, seed: int) -> list[float]:
    """Return the percentages by which ρ of new rows changes, with the flow's ridge and with almost none."""
    flow = KernelFlow(random_state=seed).fit(*make_moons(200, noise=noise, random_state=seed))
    new, labels = make_moons(200, noise=noise, random_state=100 + seed)
    changes = []
    for ridge in (flow.noise_, 1e-6):
        before, after = (
            kernel_flows_rho(flow.kernel_, rows, 2 * labels - 1, ridge, n_draws=30)
            for rows in (new, flow.transform(new))
        )
        changes.append(100 * (after / before - 1))
    return changes


def error(model: BaseEstimator, data: Split) -> float:
    """Return the RMSE, or the share of wrong labels."""
    predicted = model.fit(data.X, data.y).predict(data.X_test)
    if hasattr(model, "classes_"):
        return float(np.mean(predicted != data.y_test))
    return datasets.rmse(predicted, data.y_test)


def moved(mover: BaseEstimator, data: Split, **extra: Floats) -> Split:
    mover.fit(data.X, data.y, **extra)
    return data._replace(X=mover.transform(data.X), X_test=mover.transform(data.X_test))


def map_change(data: Split) -> float:
    return 100 * (
        error(NTKRegressor(), moved(NeuralFeatureMap(), data)) / error(NTKRegressor(), data) - 1
    )


def hidden_directions(seed: int) -> Split:
    rng, features = np.random.default_rng(seed), (10, 15, 20)[seed % 3]
    X = rng.normal(size=(ROWS + 1000, features))
    u, v = (X @ np.linalg.qr(rng.normal(size=(features, 2)))[0]).T
    y = (np.sin(2 * u) + abs(v), u * np.tanh(v) + np.cos(1.5 * v))[seed % 2]
    return datasets.split((X, y + 0.1 * rng.normal(size=len(y))), None, ROWS)


def table_ratios(name: str) -> list[float]:
    raw = datasets.raw_table(name, ROWS, seed=7)
    scaler = StandardScaler().fit(raw.X)
    data = Split(scaler.transform(raw.X), scaler.transform(raw.X_test), raw.y, raw.y_test)
    model = NTKClassifier() if raw.has_classes else NTKRegressor()
    tabular = TabularClassifier() if raw.has_classes else TabularRegressor()
    errors = [error(model, moved(mover, data)) for mover in (KernelFlow(), NeuralFeatureMap())]
    ratios = list(np.array([*errors, error(tabular, data)]) / error(model, data))

    few = data._replace(X=data.X[:LABELS], y=data.y[:LABELS])
    unlabelled = np.vstack([data.X[LABELS:], data.X_test])[:UNLABELLED]
    without = error(model, moved(NeuralFeatureMap(), few))
    ratios.append(error(model, moved(NeuralFeatureMap(), few, X_unlabeled=unlabelled)) / without)
    if not raw.has_classes:
        return [*ratios, np.nan]
    kernel = NeuralTangentKernel(
        1, 1.0, feature_scales=np.full(data.X.shape[1], data.X.shape[1] ** -0.5), input_bias=1
    )
    magnified = ConformalKernel.from_data(kernel, data.X, data.y)
    return [*ratios, error(SVC(kernel=magnified), data) / error(SVC(kernel=kernel), data)]


def run() -> None:
    warnings.simplefilter("ignore")
    harness.targets()
    for noise in (0.1, 0.2):
        changes, unridged = np.transpose([flow_change(noise, seed) for seed in range(6)])
        detail = f"{changes.min():.0f} to {changes.max():.0f}%; without the ridge {unridged.mean():+.0f}%"
        target(
            f"moons of noise {noise}: change in ρ of new rows",
            changes.mean(),
            "%",
            high=-33.3,
            detail=detail,
        )
    diabetes = load_diabetes(return_X_y=True)
    for case, splits, high in (
        ("two hidden directions", map(hidden_directions, range(6)), -40),
        ("diabetes", (datasets.split(diabetes, seed) for seed in range(6)), 3),
    ):
        changes = np.array([map_change(data) for data in splits])
        detail = f"{changes.min():.0f} to {changes.max():.0f}%"
        target(f"{case}: change in RMSE", changes.mean().round(2), "%", high=high, detail=detail)
    print()
    harness.header(
        "table",
        "`KernelFlow`",
        "`NeuralFeatureMap`",
        "`Tabular…`",
        "unlabelled rows",
        "`ConformalKernel`",
    )
    lines = {name: table_ratios(name) for name in TABLES}
    lines["geometric mean"] = gmean(list(lines.values()), nan_policy="omit")
    for name, ratios in lines.items():
        harness.row(name, *("" if np.isnan(ratio) else f"{ratio:.2f}" for ratio in ratios))
