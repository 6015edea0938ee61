"""Run one case. Published figures enter only to measure the evidence of published fits."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.inspection import partial_dependence
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.preprocessing import scale

from .._kernels.ntk import NeuralTangentKernel
from .._kernels.sphere import project
from .._util.typing import Floats
from ..matching import match_laplace, match_posterior
from ..matching._posterior import Objective
from . import _methods, _published, _synthetic
from ._cases import FRIEDMAN, REAL, SURFACES, Case, Outcome
from ._synthetic import Split

_SCAN_ENDS = {1: 10, 3: 5, 5: 1, 6: 0.5, 7: 10}
_PAIRS = {
    "pair1": [[0.8027, 0.2299, 0.5503], [0.7982, 0.3818, 0.4658]],
    "pair2": [[0.0389, 0.9663, 0.2545], [0.6941, 0.5958, 0.4040]],
}


def _pointwise(case: Case) -> Outcome:
    depth, kernel = case.depth or 0, "ntk_vs_laplace"
    biases = np.linspace(0, _SCAN_ENDS[depth], 1000)
    match = match_laplace(depth, sampler="study", biases=biases, random_state=513248907)
    figures = [
        case.figure("Fig4.2" if depth == 6 else "Fig4.1", kernel, metric, value, "random_pairs")
        for metric, value in [
            ("bias", match.bias),
            ("length_scale_mean", match.length_scale),
            ("length_scale_var", match.variance),
        ]
    ]
    if depth == 3:
        pairs = {name: project(np.array(pair)) for name, pair in _PAIRS.items()}
        unbiased = NeuralTangentKernel(depth, 0.0, "fixed")
        fitted = -np.linalg.norm(np.diff(pairs["pair1"], axis=0)) / np.log(
            unbiased(pairs["pair1"])[0, 1]
        )
        for column, source, ntk, laplace in [
            ("unbiased", "pair1", unbiased, Matern(fitted, nu=0.5)),
            ("matched", "random_pairs", match.ntk, match.laplace),
        ]:
            values = [(source, "bias", ntk.bias), (source, "length_scale", laplace.length_scale)]
            values += [
                (name, "abs_diff", abs(ntk(p) - laplace(p))[0, 1]) for name, p in pairs.items()
            ]
            figures += [
                case.figure("4.1", kernel, f"{m}@{column}", v, name) for name, m, v in values
            ]
    return {
        "figures": figures,
        "scan": {k: v for k, v in match._asdict().items() if k not in ("ntk", "laplace")},
    }


def _matched(case: Case, model: Any, data: Split, table: str, kernels: tuple[str, ...]) -> Outcome:
    """Match by the study's search, which the tables report, and by ours, for comparison."""
    outcome: Outcome = {"figures": [], "searches": {}, "means": {"ntk": model.predict(data.X_test)}}
    for kernel in kernels:
        nu = _methods.SMOOTHNESS[kernel]
        objective = Objective(model, data.X_test, nu)
        theirs = objective.result(_methods.search(objective), np.empty(0), np.empty(0))
        ours = match_posterior(model, data.X_test, nu=nu, bounds=_methods.BOUNDS)
        outcome["figures"] += [
            case.figure(table, kernel, "match_rmse", theirs.rmse),
            case.figure(table, kernel, "match_corr", theirs.correlation),
            case.figure(
                "5.3" if table == "5.2" else table, kernel, "length_scale", theirs.length_scale
            ),
        ]
        outcome["searches"][kernel] = [theirs.rmse, ours.rmse, np.std(data.y)]
        outcome["means"][kernel] = theirs.matern_mean
    return outcome


def _evidences(case: Case, model: Any) -> Outcome:
    """Return our evidence, and that of the published parameters if they are known."""
    outcome = {"evidence": model.log_marginal_likelihood_value_}
    if parameters := _published.parameters(case):
        outcome["published_evidence"] = model.log_marginal_likelihood(np.log(parameters))
    return outcome


def _parametric(case: Case) -> Outcome:
    data = _synthetic.parametric(case)
    model, _ = _methods.fit_synthetic(case, data)
    outcome = _matched(case, model, data, "5.2", ("laplace", "gaussian"))
    for name, value in zip(
        ("constant", "bias", "noise_level"), np.exp(model.kernel_.theta), strict=False
    ):
        outcome["figures"].append(case.figure("5.3", "ntk", name, value))
    return outcome | _evidences(case, model)


def _surface(case: Case) -> Outcome:
    data = _synthetic.surface(case)
    model, _ = _methods.fit_synthetic(case, data)
    return _matched(
        case, model, data, "C.1" if case.space == "sphere" else "5.6", ("laplace", "gaussian")
    )


def _friedman(case: Case) -> Outcome:
    data, index = _synthetic.friedman(case), FRIEDMAN.index(case.experiment)
    model, optima = _methods.fit_synthetic(case, data)
    outcome: Outcome = {"figures": []}
    if case.space == "sphere":
        outcome = _matched(case, model, data, ("5.10", "C.4", "C.5")[index], ("laplace",))
    outcome["figures"].append(
        case.figure(
            ("5.9", "C.2", "C.3")[index], "ntk", "r2", model.score(data.X_test, data.y_test)
        )
    )
    # A published score may belong to another of the ten optima.
    others = [(e, model.kernel_.clone_with_theta(theta)) for e, theta in optima if np.isfinite(e)]
    outcome["optima"] = [
        (e, _methods.refit(model, k, data).score(data.X_test, data.y_test)) for e, k in others
    ]
    return outcome | _evidences(case, model)


def _real(case: Case, table: Floats) -> Outcome:
    fire = case.experiment == "fire"
    X, y = scale(table[:, :-1]), np.log1p(table[:, -1]) if fire else table[:, -1]
    test, train = np.split(
        np.random.RandomState(13450978).permutation(len(y)), [130 if fire else 258]
    )
    data = Split(X[train], y[train], X[test], y[test]).within(case.space)
    kernel = {
        "ntk": NeuralTangentKernel(case.depth or 0),
        "laplace": Matern(nu=0.5),
        "gaussian": RBF(),
    }
    # A sum, with no amplitude on the kernel: that is what gives the published table.
    model, _ = _methods.fit(
        ConstantKernel() + kernel[case.kernel] + WhiteKernel(0.1), data, 29834057
    )
    truth, predicted = data.y_test, model.predict(data.X_test)
    if fire:  # scored in hectares
        truth, predicted = np.expm1(truth), np.maximum(np.expm1(predicted), 0)
    scores = {"rmse": root_mean_squared_error(truth, predicted), "r2": r2_score(truth, predicted)}
    if fire:
        scores["r2_swapped"] = r2_score(predicted, truth)
    figures = [case.figure("6.3", case.kernel, metric, value) for metric, value in scores.items()]
    for metric, size in zip(("n_rows", "n_features"), X.shape, strict=True):
        figures.append(["6.2", case.experiment, "", "", "", "", metric, size])
    averaged = partial_dependence(model, data.X_test, [0], grid_resolution=30, method="brute")
    return {"figures": figures, "averaged": dict(averaged)} | _evidences(case, model)


_RUNNERS: dict[str, Callable[[Case], Outcome]] = {
    "pointwise": _pointwise,
    "parametric": _parametric,
    **dict.fromkeys(SURFACES, _surface),
    **dict.fromkeys(FRIEDMAN, _friedman),
}


def run(case: Case, table: Floats | None = None) -> Outcome:
    """Run a case. Those on real data need its `table`, with the target last."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the study's fits often end on a bound
        if case.experiment in REAL:
            assert table is not None
            return _real(case, table)
        return _RUNNERS[case.experiment](case)
