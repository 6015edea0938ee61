"""The operator, the solvers for many rows, and Dask."""

from functools import partial
from typing import NamedTuple

import dask.array as da
import numpy as np
from fastntk import NeuralTangentKernel, NTKClassifier, NTKRegressor, kernel_operator
from fastntk._estimators import settings
from fastntk._gp.factor import Factor
from fastntk._gp.solvers.iterative import Iterative
from matplotlib.figure import Figure

from . import datasets, harness
from .datasets import Split, first, synthetic
from .harness import in_fresh_process, seconds, target, timed


class Run(NamedTuple):
    model: NTKRegressor
    time: float
    peak: float  # gigabytes
    rmse: float
    coverage: float


def operator_memory() -> float:
    X = np.random.default_rng(0).normal(size=(20_000, 8))
    before = harness.resident()
    kernel_operator(NeuralTangentKernel(), X) @ X[:, 0]
    return (harness.peak() - before) / 1e6


def fit_and_predict(data: Split, solver: str) -> Run:
    X, X_test, y, y_test = data
    model = NTKRegressor(solver=solver)
    time, prediction = timed(lambda: model.fit(X, y).predict(X_test, return_std=True))
    rmse = datasets.rmse(prediction[0], y_test)
    coverage = datasets.coverage(prediction, y_test)
    return Run(model, time, harness.peak() / 1e9, rmse, coverage)


def cluster_product(workers: int) -> float:
    X = np.random.default_rng(0).normal(size=(40_000, 8))
    with harness.cluster(workers):
        operator = kernel_operator(NeuralTangentKernel(), da.from_array(X))
        return seconds(partial(operator.matvec, X[:, 0]), 8)


def protein() -> None:
    data = datasets.split(datasets.protein(), None, 40_000)
    found = in_fresh_process(fit_and_predict, data, "iterative")
    model = found.model
    target("protein, iterative: RMSE", found.rmse, high=3.35, detail=f"{found.time:.0f} s in all")
    target("protein, iterative: peak", found.peak, " GB", high=1.5)
    solver = model._processes[0].solver
    controls = settings.read(model, False).controls
    solve = timed(partial(Iterative.condition, solver.prior, solver.data, controls, 0.0))[0]
    smaller, _ = timed(partial(Factor.of, model.kernel_(data.X[:16_000])))
    dense = smaller * (40 / 16) ** 3
    harness.speedup(
        f"protein, iterative: the solve ({model.n_iter_} passes) against a Cholesky",
        solve,
        dense,
        4,
    )

    found = in_fresh_process(fit_and_predict, data, "neighbors")
    target("protein, neighbors: RMSE", found.rmse, high=3.4)
    target("protein, neighbors: 95% intervals cover", found.coverage, "%", low=90, high=98)


def letter() -> None:
    X, X_test, y, y_test = datasets.split(datasets.letter(), None, 16_000)
    time, score = timed(lambda: NTKClassifier(solver="neighbors").fit(X, y).score(X_test, y_test))
    target(
        "letter, neighbors: accuracy",
        100 * score,
        "%",
        low=97.3,
        detail=f"{100 * score:.2f}% in {time:.1f} s",
    )


def approximation_table() -> None:
    """Hold the approximate solvers against the exact one, each tuned in its own way."""
    X, X_test, y, y_test = datasets.split(first(datasets.protein(), 8000), None, 5000)
    rows, new, labels, _ = datasets.split(first(datasets.letter(), 6000), None, 4000)
    harness.header(
        "solver", "RMSE", "mean off by", "deviation, times exact", "95% cover", "probability off by"
    )
    for solver in ("cholesky", "iterative", "neighbors"):
        mean, std = NTKRegressor(solver=solver).fit(X, y).predict(X_test, return_std=True)
        shares = NTKClassifier(solver=solver).fit(rows, labels).predict_proba(new)
        if solver == "cholesky":
            exact_mean = mean
            exact_std = std
            exact_shares = shares
        harness.row(
            solver,
            f"{datasets.rmse(mean, y_test):.3f}",
            f"{datasets.rmse(mean, exact_mean):.2f}",
            "{:.2f} to {:.2f}".format(*np.percentile(std / exact_std, [5, 95])),
            f"{datasets.coverage((mean, std), y_test):.1f}%",
            f"{abs(shares - exact_shares).max(axis=1).mean():.3f}",
        )


def plot_growth(path: str) -> None:
    figure = Figure(figsize=(8, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    for solver, sizes in {
        "cholesky": [1000, 3000, 8000],
        "iterative": [1000, 3000, 10_000, 30_000],
        "neighbors": [1000, 3000, 10_000, 30_000, 10**5, 10**6],
    }.items():
        runs = [fit_and_predict(synthetic(n), solver) for n in sizes]
        left.loglog(sizes, [run.time for run in runs], "o-", label=solver)
        right.semilogx(sizes, [run.rmse for run in runs], "o-")
    left.set(xlabel="training rows", ylabel="fit and 10,000 predictions, s")
    right.set(xlabel="training rows", ylabel="test RMSE (the noise is 1)")
    left.legend()
    figure.savefig(path, dpi=100)


def run() -> None:
    harness.targets()
    X = np.random.default_rng(0).normal(size=(20_000, 8))
    kernel = NeuralTangentKernel()
    product = seconds(partial(kernel_operator(kernel, X).matvec, X[:, 0]))
    matrix = min(timed(partial(kernel, X))[0] for _ in range(5))
    harness.cost("operator product against `K(X)`, n = 20,000", product, matrix, 1)
    target("operator product, extra memory", in_fresh_process(operator_memory), " MB", high=50)
    harness.speedup(
        "two Dask workers against one, n = 40,000", cluster_product(2), cluster_product(1), 1.6
    )
    small, large = (in_fresh_process(fit_and_predict, synthetic(n), "auto") for n in (10**5, 10**6))
    target("1,000,000 rows: peak", large.peak, " GB", high=2)
    harness.cost("1,000,000 rows: time against 100,000", large.time, small.time, 15)
    target(
        "1,000,000 rows: RMSE against 100,000",
        large.rmse,
        high=small.rmse,
        detail="the noise is 1",
    )
    protein()
    letter()
    print()
    approximation_table()
    plot_growth("scaling.png")
