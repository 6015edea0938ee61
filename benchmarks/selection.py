"""Feature scales, the criteria as predictors of test error, and active learning."""

import signal
import warnings
from functools import partial
from typing import Any

import numpy as np
from fastntk import Network, NeuralTangentKernel, NTKRegressor, selection
from fastntk._gp.factor import Factor
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.datasets import load_diabetes, make_friedman1, make_friedman2, make_friedman3
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from . import datasets, harness
from .datasets import Problem, first, rmse, split
from .harness import in_fresh_process, target

SEEDS = range(5)
PEER_SECONDS = 150  # a whole fit of the Matérn peer takes over ten minutes


def scaled_error(data: tuple[Any, ...], scales: Any) -> float:
    X, X_test, y, y_test = data
    return rmse(NTKRegressor(feature_scales=scales).fit(X, y).predict(X_test), y_test)


class QuickMatern(GaussianProcessRegressor):
    """The peer's model and optimiser, with the same gradient computed without its n × n × d array.

    It shows the accuracy that the peer would reach, without the wait.
    """

    def log_marginal_likelihood(
        self, theta: Any = None, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> Any:
        if not eval_gradient:
            return super().log_marginal_likelihood(theta, False, clone_kernel)
        amplitude, *lengths, noise = np.exp(theta)
        X, y = self.X_train_ / lengths, self.y_train_
        distances = squareform(pdist(X))
        gram = amplitude * np.exp(-distances)
        factor = Factor.of(gram + (noise + self.alpha) * np.eye(len(y)))
        inverse = factor.solve(np.eye(len(y)))
        alpha = inverse @ y
        value = (y @ alpha + len(y) * np.log(2 * np.pi)) / 2 + np.log(factor.U.diagonal()).sum()
        slope = (inverse - np.outer(alpha, alpha)) / 2
        pulls = slope * gram / np.where(distances > 0, distances, np.inf)
        by_lengths = 2 * (pulls.sum(axis=1) @ X**2 - np.sum(X * (pulls @ X), axis=0))
        return -value, -np.r_[np.sum(slope * gram), by_lengths, noise * np.trace(slope)]


def give_up(*_: Any) -> None:
    raise TimeoutError


def wide_fit(name: str, seed: int) -> tuple[float, float, float]:
    """Return the time, the peak memory that the fit adds, and the test RMSE."""
    X, X_test, y, y_test = split(make_friedman1(4000, 20, noise=1, random_state=seed), seed, 2000)
    matern = ConstantKernel() * Matern(np.full(20, 5.0), nu=0.5) + WhiteKernel()
    model = {
        "plain": NTKRegressor(),
        "scales": NTKRegressor(feature_scales="auto"),
        "peer": GaussianProcessRegressor(matern, normalize_y=True),
        "quick": QuickMatern(matern, normalize_y=True),
    }[name]
    warnings.simplefilter("ignore")
    if name == "quick":
        pair = (
            make(matern, optimizer=None).fit(X[:50], y[:50])
            for make in (QuickMatern, GaussianProcessRegressor)
        )
        quick, slow = (m.log_marginal_likelihood(matern.theta, True)[1] for m in pair)
        np.testing.assert_allclose(quick, slow, rtol=1e-6)
    signal.signal(signal.SIGALRM, give_up)
    signal.alarm(PEER_SECONDS if name == "peer" else 0)
    before = harness.resident()
    try:
        time = harness.timed(partial(model.fit, X, y))[0]
    except TimeoutError:
        return PEER_SECONDS, np.nan, np.nan
    return time, harness.peak() - before, rmse(model.predict(X_test), y_test)


def active(size: int, seed: int) -> tuple[float, float, float]:
    """Return the memory of 100 picks, and the errors after them and after random ones."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (40 + size, 2))
    y = np.sin(2 * X[:, 0]) * np.cos(X[:, 1])
    model, before = NTKRegressor().fit(X[:40], y[:40]), harness.resident()
    chosen = selection.select_queries(model, X[40:], 100)
    memory, errors = harness.peak() - before, []
    for picks in (chosen, rng.choice(size, 100, replace=False)):
        rows = np.r_[:40, 40 + picks]
        errors.append(rmse(NTKRegressor().fit(X[rows], y[rows]).predict(X), y))
    return memory, errors[0], errors[1]


def objectives_table(problems: dict[str, Problem]) -> None:
    names = ("evidence", "loo", "kernel_flows", "semi_supervised")
    harness.header("change in test RMSE", *names)
    for name, problem in problems.items():
        errors = []
        for data in (split(problem, seed) for seed in SEEDS):
            X, X_test, y, _ = data
            learned = (
                selection.learn_feature_scales(
                    X, y, o, X_unlabeled=X_test if o == "semi_supervised" else None
                )
                for o in names
            )
            errors.append([scaled_error(data, scales) for scales in (None, *learned)])
        plain, *scaled = np.mean(errors, axis=0)
        harness.row(name, *(f"{100 * (e / plain - 1):+.1f}%" for e in scaled))


def criteria_table(problems: dict[str, Problem]) -> None:
    agreement: dict[str, list[float]] = {}
    for problem in problems.values():
        X, X_test, y, y_test = split(problem)
        size = X.shape[1] ** 0.5
        kernels = [
            *(
                NeuralTangentKernel(depth, 1.0, input_bias=c)
                for depth in (1, 4, 16)
                for c in (0, size)
            ),
            *(
                make(size * factor)
                for make in (RBF, partial(Matern, nu=0.5))
                for factor in (0.3, 1, 3)
            ),
            Network.dense(2, "erf", 1.0, 0.5).ntk(),
            Network.dense(2, "relu", 1.4, 0.5).nngp(),
        ]
        errors = [rmse(NTKRegressor(kernel=k).fit(X, y).predict(X_test), y_test) for k in kernels]
        for name, values in list(selection.compare_kernels(kernels, X, y, X_test).items())[3:]:
            agreement.setdefault(name, []).append(
                spearmanr(values, errors)[0] * (-1 if name == "log_evidence" else 1)
            )
    harness.header("rank correlation with test RMSE", *problems, "mean")
    for name, found in agreement.items():
        harness.row(f"`{name}`", *(f"{v:.2f}" for v in (*found, np.mean(found))))


def run() -> None:
    warnings.simplefilter("ignore")
    problems = {
        "Friedman 1": make_friedman1(600, noise=1, random_state=0),
        "Concrete": datasets.concrete(),
        "diabetes": load_diabetes(return_X_y=True),
        "protein": first(datasets.protein(), 800),
        "Friedman 2": make_friedman2(400, noise=50, random_state=0),
        "Friedman 3": make_friedman3(400, noise=0.1, random_state=0),
    }
    harness.targets()
    for name, high in (("Friedman 1", -15), ("Concrete", -5), ("diabetes", 1)):
        plain, scaled = np.mean(
            [[scaled_error(split(problems[name], s), v) for v in (None, "auto")] for s in SEEDS], 0
        )
        target(
            f"{name}, change in RMSE",
            100 * (scaled / plain - 1),
            "%",
            high=high,
            detail=f"{scaled:.3g} against {plain:.3g}",
        )
    splits = (split(problems["Friedman 1"], s)[::2] for s in SEEDS)
    found = np.array([NTKRegressor(feature_scales="auto").fit(*d).feature_scales_ for d in splits])
    ranked = np.sum(found[:, :5].min(axis=1) > found[:, 5:].max(axis=1))
    target("Friedman 1, splits with the idle features last", ranked, low=5)

    plain, scaled, peer, quick = (
        np.mean([in_fresh_process(wide_fit, name, s) for s in SEEDS], 0)
        for name in ("plain", "scales", "peer", "quick")
    )
    harness.cost("n = 2,000, d = 20: time against no scales", scaled[0], plain[0], 10)
    target("the same: peak memory against no scales", scaled[1] / plain[1], "×", high=1.5)
    harness.speedup(
        f"the same: anisotropic Matérn ½, stopped at {PEER_SECONDS} s", scaled[0], peer[0], 20
    )
    target(
        "the same: RMSE against the Matérn's",
        scaled[2],
        high=quick[2],
        detail=f"{scaled[2]:.4f} against {quick[2]:.4f}",
    )

    half, full = (
        np.mean([in_fresh_process(active, size, s) for s in SEEDS], 0) for size in (10_000, 20_000)
    )
    target(
        "100 queries: memory at 20,000 rows against 10,000",
        full[0] / half[0],
        "×",
        high=2.2,
        detail=f"{full[0] / 1e6:.0f} MB",
    )
    target("100 queries: RMSE against random picks", full[1], high=full[2])
    for table in (objectives_table, criteria_table):
        print()
        table(problems)
