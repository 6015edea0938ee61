"""What the methods of fastntk.learning do to the test error."""

import warnings
from collections.abc import Iterator

import numpy as np
from fastntk import (
    NeuralTangentKernel,
    NTKClassifier,
    NTKRegressor,
    TabularClassifier,
    TabularRegressor,
)
from fastntk.learning import ConformalKernel, KernelFlow, NeuralFeatureMap
from fastntk.selection import kernel_flows_rho
from scipy.stats import gmean
from sklearn.base import BaseEstimator
from sklearn.datasets import load_diabetes, make_moons
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from .. import datasets
from ..datasets import Floats, Split
from ..figures import Figure

#: Tables of numbers only.
TABLES = (
    *("airfoil", "cpu_act", "elevators", "pol", "power_plant", "wind"),
    *("magic", "pendigits", "phoneme", "satimage", "segment", "vehicle"),
)
ROWS = 400
LABELS = 100
UNLABELLED = 1000
SEEDS = range(6)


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


def change_figures(case: str, changes: Floats, high: float) -> Iterator[Figure]:
    yield Figure(case, "mean change", changes.mean(), "%", high=high)
    yield Figure(case, "lowest change", changes.min(), "%")
    yield Figure(case, "highest change", changes.max(), "%")


def synthetic() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    for noise in (0.1, 0.2):
        changes, without_ridge = np.transpose([flow_change(noise, seed) for seed in SEEDS])
        case = f"`KernelFlow`, moons of noise {noise}: ρ of new rows"
        yield from change_figures(case, changes, -33.3)
        yield Figure(case, "mean change without the ridge", without_ridge.mean(), "%")
    changes = np.array([map_change(hidden_directions(seed)) for seed in SEEDS])
    yield from change_figures("`NeuralFeatureMap`, two hidden directions: RMSE", changes, -40)
    diabetes = load_diabetes(return_X_y=True)
    changes = np.array([map_change(datasets.split(diabetes, seed)) for seed in SEEDS])
    yield from change_figures("`NeuralFeatureMap`, diabetes: RMSE", changes, 3)


def unlabelled_ratio(model: BaseEstimator, data: Split) -> float:
    """Return the feature map's error with unlabelled rows, over that without them."""
    few = data._replace(X=data.X[:LABELS], y=data.y[:LABELS])
    unlabelled = np.vstack([data.X[LABELS:], data.X_test])[:UNLABELLED]
    without = error(model, moved(NeuralFeatureMap(), few))
    return error(model, moved(NeuralFeatureMap(), few, X_unlabeled=unlabelled)) / without


def conformal_ratio(data: Split) -> float:
    """Return an SVM's error with the conformal kernel, over that with the plain one."""
    features = data.X.shape[1]
    scales = np.full(features, features**-0.5)
    kernel = NeuralTangentKernel(1, 1.0, feature_scales=scales, input_bias=1)
    magnified = ConformalKernel.from_data(kernel, data.X, data.y)
    return error(SVC(kernel=magnified), data) / error(SVC(kernel=kernel), data)


def table_ratios(name: str) -> dict[str, float]:
    raw = datasets.raw_table(name, ROWS, seed=7)
    scaler = StandardScaler().fit(raw.X)
    data = Split(scaler.transform(raw.X), scaler.transform(raw.X_test), raw.y, raw.y_test)
    model = NTKClassifier() if raw.has_classes else NTKRegressor()
    tabular = TabularClassifier() if raw.has_classes else TabularRegressor()
    plain = error(model, data)
    ratios = {
        "KernelFlow": error(model, moved(KernelFlow(), data)) / plain,
        "NeuralFeatureMap": error(model, moved(NeuralFeatureMap(), data)) / plain,
        "Tabular": error(tabular, data) / plain,
        "unlabelled rows": unlabelled_ratio(model, data),
    }
    if raw.has_classes:
        ratios["ConformalKernel"] = conformal_ratio(data)
    return ratios


def tables() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    by_method: dict[str, list[float]] = {}
    for name in TABLES:
        for method, ratio in table_ratios(name).items():
            by_method.setdefault(method, []).append(ratio)
            yield Figure(name, method, ratio)
    for method, ratios in by_method.items():
        yield Figure("geometric mean", method, gmean(ratios))
