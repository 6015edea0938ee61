"""NTKRegressor beside scikit-learn's Gaussian process with scikit-ntk."""

import warnings
from collections.abc import Callable, Iterator

import numpy as np
import skntk
from fastntk import NTKRegressor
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

from .. import datasets, fits, harness
from ..datasets import Floats, Problem, Targets
from ..figures import Figure, speedup, time_ratio
from ..harness import seconds

EXACT_ROWS = 8000
EVIDENCE_NOTE = (
    "On Concrete, leave-one-out errors lower the evidence's noise (docs/estimators.md), "
    "and the test RMSE with it."
)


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


def exact_fit(n: int) -> list[Figure]:
    X, y = make_friedman1(n, 8, noise=1, random_state=0)
    harness.resident()
    time, model = harness.timed(lambda: NTKRegressor().fit(scale(X), y))
    matrices = harness.peak() / (8 * n * n)
    factorization = fits.cholesky_time(model.kernel_(scale(X)))
    case = "default fit of 8,000 rows, against one Cholesky factorisation"
    return [
        *time_ratio(case, time, factorization, 8),
        Figure(case, "peak memory", matrices, "n² doubles", high=3),
    ]


def mean_coverage(problem: Problem) -> float:
    shares = []
    for seed in range(5):
        data = datasets.split(problem, seed)
        prediction = NTKRegressor().fit(data.X, data.y).predict(data.X_test, return_std=True)
        shares.append(datasets.coverage(prediction, data.y_test))
    return float(np.mean(shares))


def quality() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, (1225, 1))
    wave = np.sin(6 * x[:, 0]) + 0.05 * rng.normal(size=len(x))
    model = NTKRegressor().fit(x[:225], wave[:225])
    error = datasets.rmse(model.predict(x[225:]), wave[225:])
    yield Figure("sin 6x", "RMSE", error, high=0.08)
    problems = {"diabetes": load_diabetes(return_X_y=True), "Concrete": datasets.concrete()}
    for name, problem in problems.items():
        yield Figure(name, "95% coverage", mean_coverage(problem), "%", low=90, high=98)


def beside_the_peer() -> Iterator[Figure]:
    X, _, y, _ = datasets.split(datasets.concrete())
    one_depth = at_best_threads(lambda: NTKRegressor(depth=3, input_bias=0).fit(X, y))
    defaults = at_best_threads(lambda: NTKRegressor().fit(X, y))
    restarted = peer(9)
    ten_starts = at_best_threads(lambda: restarted.fit(X, y))
    one_start = at_best_threads(lambda: peer(0).fit(X, y))
    yield from speedup("tuning at depth 3, against one start", one_depth, one_start, 15)
    yield from speedup("tuning at depth 3, against ten starts", one_depth, ten_starts, 200)
    yield from speedup("default tuning, against ten starts", defaults, ten_starts, 30)
    with threadpool_limits(1):
        gaps = [shortfall(X, y, 3, restarted), *(shortfall(*p) for p in varied_problems())]
    case = "log evidence below the peer's best of ten starts"
    yield Figure(case, "problems", int(np.isfinite(gaps).sum()))
    yield Figure(case, "at best", float(np.nanmin(gaps)))
    yield Figure(case, "at worst", float(np.nanmax(gaps)), high=0.01, note=EVIDENCE_NOTE)


def tuning() -> Iterator[Figure]:
    warnings.simplefilter("ignore")  # the peer's optimiser meets its bounds
    yield from quality()
    yield from beside_the_peer()
    yield from harness.in_fresh_process(exact_fit, EXACT_ROWS)
