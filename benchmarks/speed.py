"""Whole fits beside the first release and other models, and single rows."""

import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import gpboost
import numpy as np
from fastntk import NTKRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

from . import datasets, harness
from .datasets import Split, synthetic
from .harness import cost, seconds, speedup, target, timed


class Fit(NamedTuple):
    """What one_fit.py reports. All but `fit` include the predictions."""

    fit: float
    time: float
    processor: float
    passes: int
    rmse: float
    coverage: float


def one_fit(data: Split, solver: str, released: bool = False) -> Fit:
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "split.npz"))
        np.savez(path, X=data.X, X_test=data.X_test, y=data.y, y_test=data.y_test)
        if released:
            return Fit(**harness.ask_peer("one_fit.py", path, solver, environment="released"))
        return Fit(**harness.ask(sys.executable, "one_fit.py", path, solver))


def beside_the_release(case: str, data: Split, solver: str) -> tuple[Fit, Fit]:
    """Fit with both versions, and hold our predictions to the release's."""
    ours, old = one_fit(data, solver), one_fit(data, solver, released=True)
    errors = f"{ours.rmse:.4f} against {old.rmse:.4f}"
    change = 100 * (ours.rmse / old.rmse - 1)
    target(f"{case}: change in RMSE", change, "%", high=1, detail=errors)
    covered = f"{ours.coverage:.1f}% against {old.coverage:.1f}%"
    target(f"{case}: change in coverage", ours.coverage - old.coverage, "%", low=-1, detail=covered)
    return ours, old


def single_rows() -> None:
    X, new, y, new_y = synthetic(2000)
    ours = NTKRegressor().fit(X, y)
    peer = GaussianProcessRegressor(RBF(3.0), alpha=0.1, optimizer=None).fit(X, y)
    for case, std in (("one row's mean", False), ("with its deviation", True)):
        mine, theirs = (seconds(partial(m.predict, new[:1], std), 1) for m in (ours, peer))
        cost(f"n = 2,000, {case}: time against an RBF process", mine, theirs, 1)
    added = [timed(partial(ours.partial_fit, new[[i]], new_y[[i]]))[0] for i in range(100)]
    refit = seconds(partial(NTKRegressor().fit, X, y))
    speedup("n = 2,000: `partial_fit` of one row against a refit", float(np.mean(added)), refit, 50)


def vecchia_peer(data: Split) -> float:
    """Return the RMSE of GPBoost's process, which also predicts variances."""
    model = gpboost.GPModel(
        gp_coords=data.X, cov_function="matern", cov_fct_shape=0.5, gp_approx="vecchia"
    )
    model.fit(y=data.y, X=np.ones((len(data.y), 1)))
    constant = np.ones((len(data.y_test), 1))
    prediction = model.predict(gp_coords_pred=data.X_test, X_pred=constant, predict_var=True)
    return datasets.rmse(prediction["mu"], data.y_test)


def protein() -> None:
    data = datasets.split(datasets.protein(), None, 40_000)
    ours, old = beside_the_release("protein, iterative", data, "iterative")
    cost("protein, iterative: the fit against the release's", ours.fit, old.fit, 0.5)
    ours, old = beside_the_release("protein, neighbors", data, "neighbors")
    forest = RandomForestRegressor(n_jobs=-1, random_state=0)
    time, _ = timed(lambda: forest.fit(data.X, data.y).predict(data.X_test))
    speedup("protein, neighbors: all of it against a random forest", ours.time, time, 8)
    time, rmse = timed(partial(vecchia_peer, data))
    speedup(f"the same against GPBoost, whose RMSE is {rmse:.3f}", ours.time, time, 25)


def many_features(rows: int) -> None:
    case = f"{rows:,} × 50"
    ours, old = beside_the_release(case, synthetic(rows, 50), "auto")
    passes = f"{ours.passes} passes against {old.passes}"
    cost(
        f"{case}: processor time against the release's ({passes})",
        ours.processor,
        old.processor,
        0.2,
    )


def run() -> None:
    harness.targets()
    single_rows()
    beside_the_release("n = 8,000", synthetic(8000), "auto")
    protein()
    many_features(40_000)
