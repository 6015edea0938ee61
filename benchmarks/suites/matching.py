"""`match_posterior` beside a search that refits scikit-learn's regressor.

The data, the models and the search are those of Lencevicius (2022), as in fastntk.study.
"""

import math
import warnings
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from fastntk import NeuralTangentKernel
from fastntk.matching import match_posterior
from scipy.optimize import minimize_scalar
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.preprocessing import normalize, scale
from threadpoolctl import threadpool_limits

from .. import datasets, harness
from ..datasets import Floats
from ..figures import Figure, speedup

BOUNDS = (1e-4, 1e5)  # of a matched length scale
SMOOTHNESS = {"laplace": 0.5, "gaussian": math.inf}
NOTES = {
    "franke, 500 rows, gaussian": (
        "Each side is timed once. Five repeats on an AMD EPYC (Zen 5) gave 5.2 to 6.9×, with 44% of "
        "the time in the core's 134 solves and 26% in the matrices that they solve."
    )
}


class Experiment(NamedTuple):
    X: Floats
    y: Floats
    X_test: Floats
    is_noisy: bool


def parametric() -> Experiment:
    """A curve that winds twice round the origin, projected on the circle."""
    height = np.linspace(-2, 2, 100)
    angle = np.linspace(-2 * np.pi, 2 * np.pi, 100)
    X = normalize((1 + height**2)[:, None] * np.column_stack([np.sin(angle), np.cos(angle)]))
    train, test = np.sort(np.random.RandomState(12435908).permutation(100).reshape(2, 50))
    return Experiment(X[train], height[train], X[test], is_noisy=False)


def friedman1() -> Experiment:
    X, y = make_friedman1(100, noise=1.5, random_state=18397425)
    X_test, _ = make_friedman1(100, noise=1.5, random_state=30189745)
    return Experiment(normalize(scale(X)), y, normalize(scale(X_test)), is_noisy=True)


def latin_hypercube(low: float, high: float, rng: np.random.Generator) -> Floats:
    offsets = rng.uniform(size=(500, 2))
    cells = np.column_stack([rng.permutation(500) + 1 for _ in range(2)])
    return low + (high - low) * (cells - offsets) / 500


def franke() -> Experiment:
    rng = np.random.default_rng(6734986)
    X = latin_hypercube(-0.5, 1, rng)
    X_test = latin_hypercube(-0.5, 1, rng)
    s, t = 9 * X.T
    y = (
        0.75 * np.exp(-((s - 2) ** 2 + (t - 2) ** 2) / 4)
        + 0.75 * np.exp(-((s + 1) ** 2) / 49 - (t + 1) / 10)
        + 0.5 * np.exp(-((s - 7) ** 2 + (t - 3) ** 2) / 4)
        + 0.2 * np.exp(-((s - 4) ** 2) - (t - 7) ** 2)  # the usual function subtracts this term
    )
    return Experiment(normalize(X), y, normalize(X_test), is_noisy=False)


def ackley() -> Experiment:
    rng = np.random.default_rng(452032234)
    X = latin_hypercube(1, 7, rng)
    X_test = latin_hypercube(1, 7, rng)
    u, v = X.T
    ripples = (np.cos(2 * np.pi * u) + np.cos(2 * np.pi * v)) / 2
    y = 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((u**2 + v**2) / 2)) - np.exp(ripples)
    noise = 0.75 * np.random.default_rng(0).normal(size=500)
    return Experiment(X, y + noise, X_test, is_noisy=True)


def fit_ntk(data: Experiment) -> GaussianProcessRegressor:
    """Fit constant × NTK from ten starts, with white noise if the data has any."""
    kernel = ConstantKernel(1, (1e-9, 1e5)) * NeuralTangentKernel(3, 0.1, (1e-9, 1e5))
    if data.is_noisy:
        kernel += WhiteKernel(1, (1e-4, 1e4))
    model = GaussianProcessRegressor(
        kernel, alpha=1e-5, n_restarts_optimizer=9, normalize_y=True, random_state=3480795
    )
    return model.fit(data.X, data.y).set_params(optimizer=None)


def search_by_refits(model: GaussianProcessRegressor, data: Experiment, family: str) -> float:
    """Run Brent's method up to each power of ten, and return the best length scale."""
    wanted = model.predict(data.X_test)
    ntk_parameter = "k1__k2" if data.is_noisy else "k2"

    def error(length_scale: float) -> float:
        other = Matern(length_scale, nu=0.5) if family == "laplace" else RBF(length_scale)
        kernel = clone(model.kernel_).set_params(**{ntk_parameter: other})
        refitted = GaussianProcessRegressor(
            kernel, alpha=model.alpha, optimizer=None, normalize_y=True
        )
        refitted.fit(data.X, data.y)
        return datasets.rmse(refitted.predict(data.X_test), wanted)

    options = {"xatol": 1e-5, "maxiter": 10_000}
    runs = [
        minimize_scalar(error, bounds=(BOUNDS[0], 10.0**power), options=options)
        for power in range(-3, 6)
    ]
    return float(min(runs, key=lambda run: run.fun).x)


def searches() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    with threadpool_limits(1):  # the faster setting for both, at these sizes
        for make in (parametric, friedman1, franke, ackley):
            data = make()
            model = fit_ntk(data)
            for family, nu in SMOOTHNESS.items():
                match = partial(match_posterior, model, data.X_test, nu=nu, bounds=BOUNDS)
                ours = harness.seconds(match, 1)
                theirs = harness.seconds(partial(search_by_refits, model, data, family), 1)
                case = f"{make.__name__}, {len(data.y)} rows, {family}"
                yield from speedup(case, ours, theirs, 3, NOTES.get(case, ""))
