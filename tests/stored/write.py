"""Write a sample of what users store: `python tests/stored/write.py NAME`.

It uses public names only. Each record is (object, method, keywords, rows, result).
Never rewrite the file of a released format.

Format 2 is split over two files: format-2.pickle holds `basic_calls`, and
format-2-wide.pickle holds `wide_calls`, which `--only wide` selects.
"""

import argparse
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastntk import (
    GraphClassifier,
    ImageClassifier,
    Network,
    NeuralTangentKernel,
    NTKClassifier,
    NTKFeatures,
    NTKRegressor,
    ScaledKernel,
    SeriesRegressor,
    TabularClassifier,
    TabularRegressor,
    kernel_operator,
)
from fastntk.dynamics import GradientDescent
from fastntk.finite import FiniteNetwork
from fastntk.learning import ConformalKernel, KernelFlow, NeuralFeatureMap
from fastntk.matching import match_laplace, match_posterior
from fastntk.networks import Activation, AvgPool, Conv, Dense, Flatten, Input, Layer, Residual, Sum
from fastntk.preprocessing import ZCA
from fastntk.selection import LinearPosterior, compare_kernels
from scipy import sparse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, WhiteKernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

source = np.random.default_rng(0)
X = source.normal(size=(40, 4))
X[36:] = X[:4]  # repeats, with other targets
y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * source.normal(size=40)
labels = np.array(["low", "middle", "high"])[np.digitize(y, [-0.5, 0.5])]
sample_weight = np.r_[source.uniform(0.5, 2, 39), 0]
new = source.normal(size=(3, 4))

SKELETON = {
    "a": Input([0, 1, 2]),
    "b": Input([3]),
    "hidden": Layer(["a"], Activation("erf", scale=1.3)),
    "main": Layer(["hidden", "b"]),
    "skip": Layer(["a"]),
    "last": Sum(["main", "skip"], Activation("leaky_relu", 0.2)),
}
NETWORKS = [
    *(Network.dense(2, name, 1.1, 0.2) for name in ("relu", "abs", "erf", "sin", "gelu", "tanh")),
    Network.dense(3, "leaky_relu", 1.3),
    Network.dense(1, np.arctan, 0.9, 0.1),
    Network.residual(2, "relu", 1.2, 0.1),
    Network.local((2, 2), 1, depth=2, activation="erf", bias_std=0.1),
    Network.local(4, 2, depth=2),
    Network(SKELETON, 1.2, 0.2),
]
SERIAL = Network.serial(
    (2, 2, 1),
    [
        Conv(2, padding="circular", activation=None, weight_std=0.8),
        Residual([Activation("erf"), Dense(None, bias_std=0.3)]),
        AvgPool((1, 2)),
        Conv(2),
        Flatten(),
    ],
    1.3,
    0.1,
)
PLAIN = NeuralTangentKernel(2, 0.5, input_bias=1.0)


def kernels():
    yield from (PLAIN, NeuralTangentKernel(), 2 * PLAIN + WhiteKernel(0.1))
    yield NeuralTangentKernel(1, 0.3, normalize=False, feature_scales=[1, 2, 0.5, 3])
    yield NeuralTangentKernel(4, np.inf, "fixed")
    for network in NETWORKS:
        yield from (network.ntk(), network.nngp())
    yield from (SERIAL.ntk(), SERIAL.nngp(), Network.convolutional((4, 1), 2).ntk())


def estimator_calls(solver):
    settings = [
        {},
        {"feature_scales": "auto"},
        {"depth": 2, "input_bias": 1.5, "bias": 0.4, "noise": 0.05},
        {"kernel": NETWORKS[-1].ntk()},
        {"kernel": RBF(2.0)},
    ]
    for setting in settings:
        options = {"solver": solver, "n_neighbors": 9, **setting}
        regressor = NTKRegressor(**options).fit(X, y, sample_weight)
        yield regressor, "predict", {"return_std": True}, new
        yield regressor, "predict_gradient", {"return_std": True}, new
        yield regressor, "loo_predict", {}, True
        yield NTKClassifier(**options).fit(X, labels, sample_weight), "predict_proba", {}, new
    options = {"solver": solver, "n_neighbors": 9}
    for noise in (0.1, "per_target"):
        two_targets = NTKRegressor(**options, noise=noise)
        two_targets.fit(sparse.csr_array(X), np.c_[y, X[:, 3]])
        yield two_targets, "predict", {"return_std": True}, new
    yield NTKRegressor(**options).fit(X + 1e3, y), "predict", {"return_std": True}, new + 1e3
    yield NTKRegressor(**options, kernel=2 * PLAIN).fit(X, y), "predict", {}, new
    yield NTKClassifier(**options).fit(X, y > 0), "decision_function", {}, new
    yield NTKClassifier(**options, class_weight="balanced").fit(X, labels), "predict_proba", {}, new
    grown = NTKRegressor(**options, warm_start=True).fit(X[:30], y[:30], noise_variance=0.04)
    grown.partial_fit(X[30:], y[30:], noise_variance=np.linspace(0.01, 0.1, 10))
    yield grown, "predict", {"return_std": True}, new
    learned = NTKRegressor(**options, kernel=RBF(), tune_kernel=True, feature_scales="auto")
    yield learned.fit(X, y), "predict", {"return_std": True}, new


def basic_calls():
    for kernel in kernels():
        yield kernel, "__call__", {}, new
    for solver in ("cholesky", "iterative", "neighbors"):
        yield from estimator_calls(solver)
    costly = NTKRegressor(kernel=Network.dense(12, "tanh", 1.2, 0.1).ntk())
    yield costly.fit(X, y, sample_weight), "predict", {"return_std": True}, new
    precomputed = NTKRegressor(kernel="precomputed").fit(PLAIN(X), y, sample_weight)
    yield precomputed, "predict", {}, PLAIN(new, X)
    yield precomputed, "loo_predict", {}, True
    single = NTKClassifier(kernel=SERIAL.ntk(dtype="float32")).fit(X.reshape(-1, 2, 2), y > 0)
    yield single, "predict", {}, new
    yield FiniteNetwork(SERIAL, 4, 5), "ntk", {}, new
    yield ZCA().fit(X.reshape(-1, 2, 2)), "transform", {}, new
    table = pd.DataFrame({"a": np.where(y > 1, np.nan, X[:, 0]), "b": X[:, 1], "label": labels})
    table["day"] = pd.date_range("2020", periods=40).strftime("%d.%m.%Y")
    rows = table[:3].to_numpy().tolist()
    yield TabularRegressor().fit(table, np.exp(y), sample_weight), "predict_interval", {}, rows
    yield TabularClassifier(class_weight="balanced").fit(table, labels), "predict_proba", {}, rows
    yield KernelFlow(max_steps=3).fit(X, X[:, 0]), "transform", {}, new
    yield NeuralFeatureMap(max_steps=20).fit(X, X[:, 0]), "transform", {}, new
    yield ConformalKernel.from_data(PLAIN, X, labels), "__call__", {}, new
    wide = FiniteNetwork(Network.dense(1, "erf", [1.2, 0.8], [0.1, 0.3]), 4, 5, n_outputs=2)
    yield wide.linearized(), "__call__", {}, new
    yield GradientDescent(wide, X[:9], X[:9, :2], ridge=0.1), "predict", {}, new
    graphs = [(np.abs(X[k : k + 4]), X[k + 4 : k + 8]) for k in range(12)]
    on_graphs = Network.graph(jumping=True, normalize=True).ntk()
    yield NTKRegressor(kernel=on_graphs).fit(graphs[3:], y[:9]), "predict", {}, graphs[:3]
    on_nodes = NTKClassifier(kernel=on_graphs.between_nodes(graphs[0]))
    yield on_nodes.fit([0, 1], ["a", "b"]), "predict_proba", {}, [2, 3]
    recurrent = Network.recurrent(Activation("leaky_relu", 0.2), readout="mean").nngp()
    yield NTKRegressor(kernel=recurrent).fit(X, y), "predict", {"return_std": True}, new
    exact = NTKRegressor().fit(X, y)
    yield exact, "sample_y", {"n_samples": 2}, new[:1]
    yield exact.kernel_, "__call__", {}, new
    yield make_pipeline(StandardScaler(), NTKRegressor()).fit(X, y), "predict", {}, new
    named = NTKRegressor().fit(pd.DataFrame(X, columns=list("abcd")), y)
    yield named, "__getattribute__", {}, "n_features_in_"
    yield NTKRegressor(depth=[1, 2], noise=0.3), "__getattribute__", {}, "depth"
    peer = GaussianProcessRegressor(PLAIN + WhiteKernel(0.1), optimizer=None).fit(X, y)
    yield peer, "predict", {"return_std": True}, new
    for description in (PLAIN, NETWORKS[-1], NETWORKS[-2]):
        yield FiniteNetwork(description, 4, 5), "ntk", {}, new
        training = GradientDescent(description, X[:12], y[:12])
        yield training, "predict", {"times": [1, 50], "return_std": True}, new
    yield NETWORKS[-1], "__eq__", {}, Network(SKELETON, 1.2, 0.2)
    yield Activation("gelu", scale=2.0), "__call__", {}, new
    averages = np.kron(np.eye(4), np.full(10, 0.1))
    yield LinearPosterior(PLAIN, X, averages, y[:4], 0.01), "predict", {"return_std": True}, new
    yield kernel_operator(2 * PLAIN + RBF(), X[:5], new), "matmat", {}, new
    yield compare_kernels([PLAIN], X[:30], y[:30]), "get", {}, "log_evidence"
    yield match_laplace(2, n_pairs=20, biases=[1, 2]), "__getattribute__", {}, "length_scale"
    yield match_posterior(exact, new), "__getattribute__", {}, "length_scale"


def attributes(owner, *names):
    for name in names:
        yield owner, "__getattribute__", {}, name


def mixed_table(n=60):
    """Return a frame with a column of every kind, and a target that depends on most of them."""
    rng = np.random.default_rng(1)
    size = rng.normal(size=n)
    age = rng.uniform(0, 80, n)
    town = rng.choice(["Ayr", "Rye", "Ely"], n)
    days = rng.integers(900, size=n)
    target = np.sin(size) + age / 40 + (town == "Rye") + days / 900 + 0.1 * rng.normal(size=n)
    columns = {
        "size": size,
        "age": np.where(np.arange(n) % 7 == 1, np.nan, age),
        "town": np.where(np.arange(n) % 11 == 2, None, town),
        "grade": pd.Categorical(rng.choice(["a", "b"], n)),
        "is_new": rng.random(n) < 0.3,
        "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D"),
        "id": [f"row-{k:04}" for k in range(n)],
        "constant": 1.0,
    }
    return pd.DataFrame(columns), target


MIXED_ROWS = [
    [0.3, 25.0, "Rye", "a", True, "2021-03-04", "row-9000", 1.0],
    [-1.2, None, None, "b", False, "2020-07-19", "row-9001", 1.0],
    [9.0, 70.0, "York", "a", False, None, "row-9002", 2.0],  # a far value and a new level
]


def tabular_calls(model, rows):
    yield model, "predict", {}, rows
    if isinstance(model, TabularRegressor):
        yield model, "predict", {"return_std": True}, rows
        yield model, "predict_quantiles", {"quantiles": [0.1, 0.5, 0.97]}, rows
        yield model, "predict_interval", {"coverage": 0.8}, rows
    else:
        yield model, "predict_proba", {}, rows
        yield from attributes(model, "classes_")
    yield from attributes(model, "feature_importances_", "feature_kinds_", "n_features_in_")
    yield from attributes(model, "estimated_error_", "estimated_score_")
    if hasattr(model, "feature_names_in_"):
        yield from attributes(model, "feature_names_in_")


def fit_approximately(model, X, y):
    """Fit with too little memory for the exact solution. Each thread would need more."""
    model.set_params(max_memory=18_000_000)
    with threadpool_limits(1), pytest.warns(UserWarning, match="approximate"):
        return model.fit(X, y)


def tabular_models():
    """Yield fitted models, each with rows to predict."""
    table, target = mixed_table()
    skewed = np.exp(2 * target)  # gets a second model, of its logarithm
    grades = np.array(["low", "middle", "high"])[np.digitize(target, [1.4, 2.3])]
    yield TabularRegressor().fit(table, target), MIXED_ROWS
    yield TabularRegressor().fit(table, skewed), MIXED_ROWS
    yield TabularClassifier().fit(table, target > 2), MIXED_ROWS
    yield TabularClassifier().fit(table, grades), MIXED_ROWS
    renamed = table.set_axis([10, 3, ("town", 1), "grade", 2.5, 7, 0, -1], axis=1)
    yield TabularRegressor().fit(renamed, target), MIXED_ROWS
    yield TabularClassifier().fit(renamed, grades), MIXED_ROWS
    yield TabularRegressor().fit(X, y), new
    yield TabularRegressor().fit(X, np.exp(2 * y), sample_weight), new
    yield TabularClassifier(class_weight={0: 1, 1: 3}).fit(X, (y > 0).astype(int)), new
    codes = np.c_[X[:, :2], np.digitize(X[:, 2], [-0.5, 0.5])]
    yield TabularRegressor(categorical_features=[2]).fit(codes, y), codes[:3]
    yield TabularClassifier().fit(X[:3], ["a", "b", "c"]), new
    rng = np.random.default_rng(2)
    many = rng.normal(size=(1400, 2))  # with fewer, the exact solution needs no extra memory
    wave = np.sin(2 * many[:, 0]) + many[:, 1] / 2 + 0.1 * rng.normal(size=len(many))
    yield fit_approximately(TabularRegressor(), many, wave), new[:, :2]
    yield fit_approximately(TabularClassifier(), many, wave > 0), new[:, :2]


def ntk_calls(model, rows):
    if isinstance(model, NTKRegressor):
        yield model, "predict", {"return_std": True}, rows
    else:
        yield model, "predict", {}, rows
        yield model, "predict_proba", {}, rows
        yield model, "decision_function", {}, rows
    yield model, "loo_predict", {}, True
    yield from attributes(model, "noise_", "log_marginal_likelihood_value_", "solver_")


def costly_models():
    """Yield models that keep their kernel's matrix, each with rows to predict."""
    costly = Network.dense(12, "tanh", 1.2, 0.1).ntk()
    two_targets = np.c_[y, X[:, 3]]
    for solver in ("cholesky", "iterative", "neighbors"):
        options = {"solver": solver, "n_neighbors": 9}
        for kernel in (costly, 3 * costly):
            yield NTKRegressor(kernel=kernel, **options).fit(X, y, sample_weight), new
            yield NTKClassifier(kernel=kernel, **options).fit(X, labels, sample_weight), new
        yield NTKRegressor(kernel=costly, noise="per_target", **options).fit(X, two_targets), new
        regressor = NTKRegressor(kernel=costly, **options).fit(X[:30], y[:30])
        yield regressor.partial_fit(X[30:], y[30:]), new
        classifier = NTKClassifier(kernel=3 * costly, **options).fit(X[:30], labels[:30])
        yield classifier.partial_fit(X[30:], labels[30:]), new
    yield NTKRegressor(kernel=costly + RBF()).fit(X, y), new


def other_models():
    """Yield models with less common options, each with rows to predict."""
    for classes in (labels, y > 0):
        precomputed = NTKClassifier(kernel="precomputed").fit(PLAIN(X), classes, sample_weight)
        yield precomputed, PLAIN(new, X)
    for kernel in (RBF(2.0), Network.dense(2, "erf", 1.1, 0.2).ntk()):
        for scales in ([1, 2, 0.5, 3], "auto"):
            yield NTKRegressor(kernel=kernel, feature_scales=scales).fit(X, y), new
            yield NTKClassifier(kernel=kernel, feature_scales=scales).fit(X, labels), new
    anisotropic = {"kernel": RBF([1.0, 2.0, 0.7, 30.0]), "solver": "neighbors", "n_neighbors": 9}
    yield NTKRegressor(**anisotropic).fit(X, y), new
    yield NTKClassifier(**anisotropic).fit(X, labels), new
    sparse_rows = sparse.csr_array(X * (np.abs(X) > 0.4))
    with_zeros = np.where(np.arange(40) % 9 == 2, 0, sample_weight)
    two_targets = np.c_[y, X[:, 3]]
    variances = np.linspace(0.01, 0.1, 40)
    for solver in ("cholesky", "iterative", "neighbors"):
        options = {"solver": solver, "n_neighbors": 9}
        yield NTKRegressor(**options).fit(sparse_rows, y, with_zeros), new
        yield NTKClassifier(**options).fit(sparse_rows, labels, with_zeros), new
        yield NTKRegressor(**options).fit(X, two_targets, noise_variance=variances), new
    per_target = np.c_[variances, variances[::-1]]
    yield NTKRegressor().fit(X, two_targets, noise_variance=per_target), new


def unfitted_calls():
    settings = [
        (NTKRegressor, {"depth": [1, 2], "noise": "per_target", "max_memory": "1GB"}),
        (NTKRegressor, {"kernel": 3 * PLAIN, "feature_scales": "auto", "tune_kernel": True}),
        (NTKClassifier, {"kernel": "precomputed", "class_weight": "balanced"}),
        (NTKClassifier, {"solver": "neighbors", "n_neighbors": 9, "random_state": None}),
        (TabularRegressor, {"categorical_features": ["town"], "max_memory": "1GB"}),
        (TabularClassifier, {"class_weight": {"a": 2.0}, "random_state": 3}),
        (KernelFlow, {"max_steps": 3}),
        (NeuralFeatureMap, {"max_steps": 20}),
        (ZCA, {"epsilon": 0.3}),
    ]
    for Estimator, parameters in settings:
        yield from attributes(Estimator(**parameters), *parameters)


def wide_calls():
    for model, rows in tabular_models():
        yield from tabular_calls(model, rows)
    for model, rows in (*costly_models(), *other_models()):
        yield from ntk_calls(model, rows)
    yield from unfitted_calls()
    yield KernelFlow(max_steps=3).fit(X, labels), "transform", {}, new
    yield NeuralFeatureMap(max_steps=20).fit(X, labels), "transform", {}, new
    yield ZCA().fit(X), "transform", {}, new
    yield ScaledKernel(RBF(), [1, 2, 0.5, 3]), "__call__", {}, new


def structured_calls():
    paths = [np.eye(size, k=1) + np.eye(size, k=-1) for size in range(2, 12)]
    yield SeriesRegressor().fit(X[:6], y[:6]), "predict_interval", {}, new
    yield GraphClassifier().fit(paths, np.arange(10) > 4), "predict_proba", {}, paths[::4]
    yield (
        ImageClassifier().fit(X[:6].reshape(-1, 2, 2), labels[:6]),
        "predict",
        {},
        new.reshape(-1, 2, 2),
    )
    yield NTKRegressor(kernel=PLAIN + RBF()).fit(X, y), "predict", {"return_std": True}, new
    yield ZCA().fit(X.reshape(-1, 2, 2)), "transform", {}, new
    for kernel in (None, Network.convolutional((4, 1), 1).ntk()):
        yield NTKFeatures(kernel, width=4).fit(X), "transform", {}, new
    yield NTKFeatures(Network.graph().ntk(), width=4).fit(paths), "transform", {}, paths[:2]


GROUPS = {"basic": basic_calls, "wide": wide_calls, "structured": structured_calls}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Write tests/stored/NAME.pickle.")
    parser.add_argument("name")
    parser.add_argument("--only", choices=GROUPS, help="write one group of records, not all")
    arguments = parser.parse_args()
    groups = [GROUPS[arguments.only]] if arguments.only else GROUPS.values()
    records = [
        (owner, method, keywords, rows, getattr(owner, method)(rows, **keywords))
        for group in groups
        for owner, method, keywords, rows in group()
    ]
    with Path(__file__).with_name(arguments.name + ".pickle").open("xb") as file:
        pickle.dump(records, file, 4)
