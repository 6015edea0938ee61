"""The criteria as predictors of test error, and active learning."""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from fastntk import Network, NeuralTangentKernel, NTKRegressor, selection
from scipy.stats import spearmanr
from sklearn.gaussian_process.kernels import RBF, Kernel, Matern

from .. import datasets, harness
from ..datasets import Problem, rmse
from ..figures import Figure

SEEDS = range(5)
CRITERIA = (
    "log_evidence",
    "loo_error",
    "fit_norm",
    "rademacher_bound",
    "local_rademacher_bound",
    "kernel_flows_rho",
    "spectral_entropy",
    "predictive_variance",
)


class Queries(NamedTuple):
    memory: float  # in megabytes
    rmse: float
    random_rmse: float  # after as many random picks


def candidate_kernels(features: int) -> list[Kernel]:
    norm = features**0.5
    lengths = [norm * factor for factor in (0.3, 1, 3)]
    return [
        *(NeuralTangentKernel(depth, 1.0, input_bias=c) for depth in (1, 4, 16) for c in (0, norm)),
        *(RBF(length) for length in lengths),
        *(Matern(length, nu=0.5) for length in lengths),
        Network.dense(2, "erf", 1.0, 0.5).ntk(),
        Network.dense(2, "relu", 1.4, 0.5).nngp(),
    ]


def rank_correlations(problem: Problem) -> dict[str, float]:
    """Return each criterion's correlation with the test RMSE, signed so that 1 is a perfect guide."""
    X, X_test, y, y_test = datasets.split(problem)
    kernels = candidate_kernels(X.shape[1])
    errors = [rmse(NTKRegressor(kernel=k).fit(X, y).predict(X_test), y_test) for k in kernels]
    values = dict(selection.compare_kernels(kernels, X, y, X_test))
    correlations = {name: spearmanr(values[name], errors).statistic for name in CRITERIA}
    correlations["log_evidence"] *= -1
    return correlations


def criteria() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    problems = datasets.small_regressions()
    correlations = {name: rank_correlations(problem) for name, problem in problems.items()}
    for criterion in CRITERIA:
        values = {name: correlations[name][criterion] for name in problems}
        for name, value in values.items():
            yield Figure(f"`{criterion}`", name, value)
        yield Figure(f"`{criterion}`", "mean", float(np.mean(list(values.values()))))


def query(pool_size: int, seed: int) -> Queries:
    """Pick 100 rows of sin 2u cos v from a pool, after 40 random ones.

    After only 20, two of five starting models see mostly noise, and pick worse than at random.
    """
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (40 + pool_size, 2))
    y = np.sin(2 * X[:, 0]) * np.cos(X[:, 1])
    model = NTKRegressor().fit(X[:40], y[:40])
    before = harness.resident()
    chosen = selection.select_queries(model, X[40:], 100)
    memory = (harness.peak() - before) / 1e6
    errors = []
    for picks in (chosen, rng.choice(pool_size, 100, replace=False)):
        rows = np.r_[:40, 40 + picks]
        refitted = NTKRegressor().fit(X[rows], y[rows])
        errors.append(rmse(refitted.predict(X), y))
    return Queries(memory, *errors)


def mean_queries(pool_size: int) -> Queries:
    runs = [harness.in_fresh_process(query, pool_size, seed) for seed in SEEDS]
    return Queries(*np.mean(runs, axis=0))


def active_learning() -> Iterator[Figure]:
    half = mean_queries(10_000)
    full = mean_queries(20_000)
    case = "100 queries from 20,000 rows"
    yield Figure(case, "extra memory", full.memory, "MB")
    yield Figure(case, "memory against 10,000 rows", full.memory / half.memory, "×", high=2.2)
    yield Figure(case, "RMSE", full.rmse, high=full.random_rmse)
    yield Figure(case, "RMSE of random picks", full.random_rmse)
