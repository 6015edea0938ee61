"""NTKRegressor beside scikit-learn's Gaussian process with scikit-ntk."""

import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import skntk
from fastntk import NTKRegressor
from fastntk._util.typing import Floats
from scipy.linalg import cholesky
from sklearn.datasets import (
    load_diabetes,
    make_friedman1,
    make_friedman2,
    make_friedman3,
    make_regression,
)
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel
from sklearn.preprocessing import normalize, scale
from threadpoolctl import threadpool_limits

from . import datasets, harness
from .datasets import Problem, Targets
from .harness import seconds, speedup, target


def peer(restarts: int, depth: int = 3) -> GaussianProcessRegressor:
    kernel = ConstantKernel() * skntk.NeuralTangentKernel(depth) + WhiteKernel()
    return GaussianProcessRegressor(
        kernel, normalize_y=True, n_restarts_optimizer=restarts, random_state=0
    )


def at_best_threads(action: Callable[[], object]) -> float:
    with threadpool_limits(1):
        single = seconds(action)
    return min(single, seconds(action))


def varied_problems() -> Iterator[tuple[Floats, Targets, int]]:
    """Ten data sets, each off and on the sphere, with a depth."""
    rng = np.random.default_rng(0)
    plane = rng.normal(size=(120, 3))
    sets = [
        datasets.concrete(),
        datasets.protein(),
        datasets.fires(),
        load_diabetes(return_X_y=True),
        make_friedman1(200, noise=1, random_state=0),
        make_friedman2(100, random_state=0),
        make_friedman3(150, noise=0.1, random_state=0),
        make_regression(60, 100, noise=10, random_state=0),
        (plane, np.sin(3 * np.linalg.norm(plane, axis=1)) + plane[:, 0]),
        (plane[:40], rng.normal(size=40)),
    ]
    for index, (X, y) in enumerate(sets):
        _, distinct = np.unique(X, axis=0, return_index=True)
        rows = rng.permutation(distinct)[:200]
        for data in (scale(X[rows]), normalize(scale(X[rows]))):
            yield data, y[rows], (3, 1, 2, 10)[index % 4]


def shortfall(
    X: Floats, y: Targets, depth: int, fitted_peer: GaussianProcessRegressor | None = None
) -> float:
    theirs = fitted_peer or peer(9, depth).fit(X, y)
    ours = NTKRegressor(depth=depth, input_bias=0).fit(X, y)
    return float(theirs.log_marginal_likelihood_value_ - ours.log_marginal_likelihood_value_)


def large_fit(n: int) -> tuple[float, int, float]:
    X, y = make_friedman1(n, 8, noise=1, random_state=0)
    harness.resident()
    time, model = harness.timed(lambda: NTKRegressor().fit(scale(X), y))
    peak = harness.peak()
    gram = model.kernel_(scale(X))
    factorize = partial(cholesky, lower=True, overwrite_a=True, check_finite=False)
    runs = [harness.timed(partial(factorize, gram.copy().T))[0] for _ in range(3)]
    return time, peak, min(runs)


def mean_coverage(problem: Problem) -> float:
    shares = []
    for seed in range(5):
        data = datasets.split(problem, seed)
        prediction = NTKRegressor().fit(data.X, data.y).predict(data.X_test, return_std=True)
        shares.append(datasets.coverage(prediction, data.y_test))
    return float(np.mean(shares))


def run() -> None:
    warnings.simplefilter("ignore")  # the peer's optimiser meets its bounds
    harness.targets()
    n = 8000
    time, peak, factorization = harness.in_fresh_process(large_fit, n)
    target("n = 8,000, peak memory of the process", peak / (8 * n * n), " n² doubles", high=3)
    harness.cost("n = 8,000, default fit against one Cholesky", time, factorization, 8)

    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1225, 1))
    wave = np.sin(6 * x[:, 0]) + 0.05 * rng.normal(size=len(x))
    model = NTKRegressor().fit(x[:225], wave[:225])
    error = datasets.rmse(model.predict(x[225:]), wave[225:])
    target("`sin 6x`, test RMSE", error, high=0.08)
    for name, problem in (
        ("diabetes", load_diabetes(return_X_y=True)),
        ("Concrete", datasets.concrete()),
    ):
        covered = mean_coverage(problem)
        target(f"{name}, 95% intervals cover", covered, "%", low=90, high=98, detail="5 splits")

    X, _, y, _ = datasets.split(datasets.concrete())
    ours = at_best_threads(lambda: NTKRegressor(depth=3, input_bias=0).fit(X, y))
    restarted = peer(9)
    slow = at_best_threads(lambda: restarted.fit(X, y))
    speedup("Concrete, depth 3, peer with 9 restarts", ours, slow, 200)
    single = at_best_threads(lambda: peer(0).fit(X, y))
    speedup("Concrete, depth 3, peer with none", ours, single, 15)
    defaults = at_best_threads(lambda: NTKRegressor().fit(X, y))
    speedup("Concrete, defaults, peer with 9 restarts", defaults, slow, 30)
    with threadpool_limits(1):
        gaps = [shortfall(X, y, 3, restarted), *(shortfall(*p) for p in varied_problems())]
    detail = f"{np.isfinite(gaps).sum()} problems; at best {-np.nanmin(gaps):.2f} above"
    target(
        "evidence below the peer's best of ten, at worst",
        float(np.nanmax(gaps)),
        high=0.01,
        detail=detail,
    )
