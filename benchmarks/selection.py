"""Feature scales, the criteria as predictors of test error, and active learning."""

import signal
import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
from fastntk import Network, NeuralTangentKernel, NTKRegressor, selection
from fastntk._gp.factor import Factor
from fastntk._util.typing import Floats
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr
from sklearn.datasets import load_diabetes, make_friedman1, make_friedman2, make_friedman3
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel

from . import datasets, harness
from .datasets import Problem, Split, first, rmse, split
from .harness import in_fresh_process, target

SEEDS = range(5)
PEER_SECONDS = 150  # a whole fit of the Matérn peer takes over ten minutes


class WideFit(NamedTuple):
    time: float
    memory: float  # the peak that the fit adds
    rmse: float


class Queries(NamedTuple):
    memory: float
    rmse: float
    random_rmse: float  # after as many random picks


def scaled_error(data: Split, scales: Floats | str | None) -> float:
    X, X_test, y, y_test = data
    return rmse(NTKRegressor(feature_scales=scales).fit(X, y).predict(X_test), y_test)


class QuickMatern(GaussianProcessRegressor):
    """The peer's model and optimiser, with the same gradient computed without its n × n × d array.

    It shows the accuracy that the peer would reach, without the wait.
    """

    def log_marginal_likelihood(
        self, theta: Floats, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> float | tuple[float, Floats]:
        if not eval_gradient:
            return super().log_marginal_likelihood(theta, False, clone_kernel)
        amplitude, *lengths, noise = np.exp(theta)
        X = self.X_train_ / lengths
        y = self.y_train_
        distances = squareform(pdist(X))
        gram = amplitude * np.exp(-distances)
        factor = Factor.of(gram + (noise + self.alpha) * np.eye(len(y)))
        inverse = factor.solve(np.eye(len(y)))
        alpha = inverse @ y
        log_det = 2 * np.log(factor.U.diagonal()).sum()
        value = (y @ alpha + len(y) * np.log(2 * np.pi) + log_det) / 2
        slope = (inverse - np.outer(alpha, alpha)) / 2
        pulls = slope * gram / np.where(distances > 0, distances, np.inf)
        by_lengths = 2 * (pulls.sum(axis=1) @ X**2 - np.sum(X * (pulls @ X), axis=0))
        return -value, -np.r_[np.sum(slope * gram), by_lengths, noise * np.trace(slope)]


def give_up(*_: object) -> None:
    raise TimeoutError


def wide_fit(name: str, seed: int) -> WideFit:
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
        return WideFit(PEER_SECONDS, np.nan, np.nan)
    memory = harness.peak() - before
    return WideFit(time, memory, rmse(model.predict(X_test), y_test))


def mean_wide_fit(name: str) -> WideFit:
    runs = [in_fresh_process(wide_fit, name, seed) for seed in SEEDS]
    return WideFit(*np.mean(runs, axis=0))


def active(size: int, seed: int) -> Queries:
    """Pick 100 rows from a pool of this size."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (40 + size, 2))
    y = np.sin(2 * X[:, 0]) * np.cos(X[:, 1])
    model = NTKRegressor().fit(X[:40], y[:40])
    before = harness.resident()
    chosen = selection.select_queries(model, X[40:], 100)
    memory = harness.peak() - before
    errors = []
    for picks in (chosen, rng.choice(size, 100, replace=False)):
        rows = np.r_[:40, 40 + picks]
        refitted = NTKRegressor().fit(X[rows], y[rows])
        errors.append(rmse(refitted.predict(X), y))
    return Queries(memory, *errors)


def mean_active(size: int) -> Queries:
    runs = [in_fresh_process(active, size, seed) for seed in SEEDS]
    return Queries(*np.mean(runs, axis=0))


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
            sign = -1 if name == "log_evidence" else 1
            correlation, _ = spearmanr(values, errors)
            agreement.setdefault(name, []).append(sign * correlation)
    harness.header("rank correlation with test RMSE", *problems, "mean")
    for name, found in agreement.items():
        harness.row(f"`{name}`", *(f"{v:.2f}" for v in (*found, np.mean(found))))


def wide_targets() -> None:
    plain, scaled, peer, quick = map(mean_wide_fit, ("plain", "scales", "peer", "quick"))
    harness.cost("n = 2,000, d = 20: time against no scales", scaled.time, plain.time, 10)
    target("the same: peak memory against no scales", scaled.memory / plain.memory, "×", high=1.5)
    case = f"the same: anisotropic Matérn ½, stopped at {PEER_SECONDS} s"
    harness.speedup(case, scaled.time, peer.time, 20)
    detail = f"{scaled.rmse:.4f} against {quick.rmse:.4f}"
    target("the same: RMSE against the Matérn's", scaled.rmse, high=quick.rmse, detail=detail)


def query_targets() -> None:
    half = mean_active(10_000)
    full = mean_active(20_000)
    case = "100 queries: memory at 20,000 rows against 10,000"
    target(case, full.memory / half.memory, "×", high=2.2, detail=f"{full.memory / 1e6:.0f} MB")
    target("100 queries: RMSE against random picks", full.rmse, high=full.random_rmse)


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
        splits = [split(problems[name], seed) for seed in SEEDS]
        plain = float(np.mean([scaled_error(data, None) for data in splits]))
        scaled = float(np.mean([scaled_error(data, "auto") for data in splits]))
        target(
            f"{name}, change in RMSE",
            100 * (scaled / plain - 1),
            "%",
            high=high,
            detail=f"{scaled:.3g} against {plain:.3g}",
        )
    splits = [split(problems["Friedman 1"], seed) for seed in SEEDS]
    models = [NTKRegressor(feature_scales="auto").fit(data.X, data.y) for data in splits]
    found = np.array([model.feature_scales_ for model in models])
    ranked = np.sum(found[:, :5].min(axis=1) > found[:, 5:].max(axis=1))
    target("Friedman 1, splits with the idle features last", ranked, low=5)
    wide_targets()
    query_targets()
    for table in (objectives_table, criteria_table):
        print()
        table(problems)
