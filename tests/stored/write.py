"""Write a sample of what users store: `python tests/stored/write.py NAME`.

It uses public names only. Each record is (object, method,
keywords, rows, result). Never rewrite the file of a released format.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from fastntk import (
    Network,
    NeuralTangentKernel,
    NTKClassifier,
    NTKRegressor,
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


def calls():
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


if __name__ == "__main__":
    records = [
        (owner, method, keywords, rows, getattr(owner, method)(rows, **keywords))
        for owner, method, keywords, rows in calls()
    ]
    with Path(__file__).with_name(sys.argv[1] + ".pickle").open("xb") as file:
        pickle.dump(records, file, 4)
