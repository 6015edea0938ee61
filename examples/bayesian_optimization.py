"""
Bayesian optimisation
=====================

Minimise two smooth functions by expected improvement, with a smooth network and a scale for each feature.
"""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import matplotlib.pyplot as plt
import numpy as np
from fastntk import Network, NTKRegressor
from numpy.typing import NDArray
from scipy.stats import norm
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

Array = NDArray[np.float64]
#: Takes the last model, if any, and all evaluations so far.
Update = Callable[[RegressorMixin | None, Array, Array], RegressorMixin]

RANDOM_STARTS, SEEDS = 10, 10
RETUNE_EVERY = 5

# The four wells of the Hartmann-6 function (Hartmann, 1973).
DEPTHS = np.array([1.0, 1.2, 3.0, 3.2])
STEEPNESS = np.array(
    [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
)
CENTRES = 1e-4 * np.array(
    [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
)


def hartmann(X: Array) -> Array:
    offsets = (X[:, None] + 1) / 2 - CENTRES
    return -np.exp(-np.sum(STEEPNESS * offsets**2, axis=2)) @ DEPTHS


def branin(X: Array) -> Array:
    a, b = 7.5 * X[:, 0] + 2.5, 7.5 * X[:, 1] + 7.5
    valley = b - 5.1 / (4 * np.pi**2) * a**2 + 5 / np.pi * a - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


class Problem(NamedTuple):
    """A function of rows from -1 to 1."""

    function: Callable[[Array], Array]
    features: int
    minimum: float
    evaluations: int


def update_network(model: RegressorMixin | None, X: Array, y: Array) -> RegressorMixin:
    kernel = Network.dense(depth=2, activation="rbf").nngp()
    model = model or NTKRegressor(kernel=kernel, noise=1e-6, feature_scales="auto", warm_start=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*lie far from the rest")  # the outliers are the minima
        return model.partial_fit(X[-1:], y[-1:]) if len(y) % RETUNE_EVERY else model.fit(X, y)


def update_matern(model: RegressorMixin | None, X: Array, y: Array) -> RegressorMixin:
    start = ConstantKernel() * Matern(np.ones(X.shape[1]), (0.05, 20), nu=2.5)
    kernel = model.kernel_ if model else start
    optimizer = None if len(y) % RETUNE_EVERY else "fmin_l_bfgs_b"
    process = GaussianProcessRegressor(kernel, alpha=1e-6, optimizer=optimizer, normalize_y=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # length scales meet their bounds
        return process.fit(X, y)


def next_row(model: RegressorMixin, X: Array, y: Array, source: np.random.Generator) -> Array:
    """Return the best of random candidates, half of which lie near the best row so far."""
    steps = source.normal(size=(500, X.shape[1])) * 10 ** source.uniform(-2, -0.5, (500, 1))
    near = np.clip(X[y.argmin()] + steps, -1, 1)
    candidates = np.vstack([near, source.uniform(-1, 1, near.shape)])
    mean, std = model.predict(candidates, return_std=True)
    gain = (y.min() - mean) / std
    return candidates[[np.argmax(std * (gain * norm.cdf(gain) + norm.pdf(gain)))]]


def regrets(problem: Problem, update: Update | None, seed: int) -> Array:
    """Return how far the best value lies above the minimum, after each evaluation."""
    source = np.random.default_rng(seed)
    X = source.uniform(-1, 1, (RANDOM_STARTS if update else problem.evaluations, problem.features))
    y = problem.function(X)
    model = None
    while update and len(y) < problem.evaluations:
        model = update(model, X, y)
        row = next_row(model, X, y, source)
        X = np.vstack([X, row])
        y = np.append(y, problem.function(row))
    return np.minimum.accumulate(y) - problem.minimum


problems = {
    "Hartmann-6": Problem(hartmann, 6, -3.32236801141552, 80),
    "Branin": Problem(branin, 2, 5 / (4 * np.pi), 40),
}
methods: dict[str, Update | None] = {
    "smooth network": update_network,
    "Matérn 5/2": update_matern,
    "random search": None,
}
figure, panels = plt.subplots(1, 2, figsize=(10, 3.6), layout="constrained")
for axes, (title, problem) in zip(panels, problems.items(), strict=True):
    counts = np.arange(1, problem.evaluations + 1)
    for name, update in methods.items():
        runs = [regrets(problem, update, seed) for seed in range(SEEDS)]
        low, median, high = np.percentile(runs, [25, 50, 75], axis=0)
        spread = f"quartiles {low[-1]:.2g} and {high[-1]:.2g}"
        print(f"{title}, {name}: median regret {median[-1]:.2g} ({spread})")
        axes.semilogy(counts, median, label=name)
        axes.fill_between(counts, low, high, alpha=0.2)
    axes.set(title=title, xlabel="evaluations")
panels[0].set_ylabel(f"regret: median and quartiles of {SEEDS} runs")
panels[0].legend()
figure.savefig("bayesian_optimization.png", dpi=100)
