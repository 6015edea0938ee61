"""
Bayesian optimisation
=====================

Minimise the Hartmann-6 function by expected improvement, in 80 evaluations.
"""

import time
import warnings
from collections.abc import Callable

import matplotlib.pyplot as plt
import numpy as np
from fastntk import NTKRegressor
from numpy.typing import NDArray
from scipy.stats import norm
from sklearn.base import RegressorMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

Array = NDArray[np.float64]
#: Takes the last model, if any, and all evaluations so far.
Update = Callable[[RegressorMixin | None, Array, Array], RegressorMixin]

EVALUATIONS, RANDOM_STARTS, SEEDS = 80, 10, 10
RETUNE_EVERY = 5

# The function's four wells (Hartmann, 1973), and its least value on the unit cube.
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
MINIMUM = -3.32237


def hartmann(X: Array) -> Array:
    """Take rows from -1 to 1, since the NTK needs centred inputs."""
    offsets = (X[:, None] + 1) / 2 - CENTRES
    return -np.exp(-np.sum(STEEPNESS * offsets**2, axis=2)) @ DEPTHS


def update_ntk(model: RegressorMixin | None, X: Array, y: Array) -> RegressorMixin:
    model = model or NTKRegressor(noise=1e-6, feature_scales="auto", warm_start=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*lie far from the rest")  # the outliers are the minima
        return model.partial_fit(X[-1:], y[-1:]) if len(y) % RETUNE_EVERY else model.fit(X, y)


def update_matern(model: RegressorMixin | None, X: Array, y: Array) -> RegressorMixin:
    kernel = model.kernel_ if model else ConstantKernel() * Matern(np.ones(6), (0.05, 20), nu=2.5)
    optimizer = None if len(y) % RETUNE_EVERY else "fmin_l_bfgs_b"
    process = GaussianProcessRegressor(kernel, alpha=1e-6, optimizer=optimizer, normalize_y=True)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # length scales meet their bounds
        return process.fit(X, y)


def next_row(model: RegressorMixin, X: Array, y: Array, source: np.random.Generator) -> Array:
    """Return the best of random candidates, half of which lie near the best row so far."""
    steps = source.normal(size=(500, 6)) * 10 ** source.uniform(-2, -0.5, (500, 1))
    near = np.clip(X[y.argmin()] + steps, -1, 1)
    candidates = np.vstack([near, source.uniform(-1, 1, (500, 6))])
    mean, std = model.predict(candidates, return_std=True)
    gain = (y.min() - mean) / std
    return candidates[[np.argmax(std * (gain * norm.cdf(gain) + norm.pdf(gain)))]]


def regrets(update: Update | None, seed: int) -> Array:
    """Return how far the best value lies above the minimum, after each evaluation."""
    source = np.random.default_rng(seed)
    X = source.uniform(-1, 1, (RANDOM_STARTS if update else EVALUATIONS, 6))
    y = hartmann(X)
    model = None
    while update and len(y) < EVALUATIONS:
        model = update(model, X, y)
        row = next_row(model, X, y, source)
        X = np.vstack([X, row])
        y = np.append(y, hartmann(row))
    return np.minimum.accumulate(y) - MINIMUM


methods: dict[str, Update | None] = {
    "NTKRegressor": update_ntk,
    "Matérn 5/2": update_matern,
    "random search": None,
}
figure, axes = plt.subplots(figsize=(6, 3.6), layout="constrained")
counts = np.arange(1, EVALUATIONS + 1)
for name, update in methods.items():
    started = time.perf_counter()
    runs = [regrets(update, seed) for seed in range(SEEDS)]
    seconds = (time.perf_counter() - started) / SEEDS
    low, median, high = np.percentile(runs, [25, 50, 75], axis=0)
    spread = f"quartiles {low[-1]:.2g} and {high[-1]:.2g}"
    print(f"{name}: median regret {median[-1]:.2g} ({spread}), {seconds:.2f} s a run")
    axes.semilogy(counts, median, label=name)
    axes.fill_between(counts, low, high, alpha=0.2)
axes.set(xlabel="evaluations", ylabel=f"regret: median and quartiles of {SEEDS} runs")
axes.legend()
figure.savefig("bayesian_optimization.png", dpi=100)
