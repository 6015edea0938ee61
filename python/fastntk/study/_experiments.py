"""Run one case. Published figures are used only to compute the evidence of published fits."""

import warnings
from collections.abc import Callable

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, Matern, WhiteKernel
from sklearn.inspection import partial_dependence
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.preprocessing import scale

from .._kernels.ntk import NeuralTangentKernel
from .._kernels.sphere import project
from .._util.typing import Floats
from ..matching import LaplaceMatch, match_laplace, match_posterior
from ..matching._posterior import Objective
from . import _methods, _published, _synthetic
from ._cases import FRIEDMAN, REAL, SURFACES, Case, Outcome, Row, Scan
from ._synthetic import Split

_SCAN_ENDS = {1: 10, 3: 5, 5: 1, 6: 0.5, 7: 10}
_PAIRS = {
    "pair1": [[0.8027, 0.2299, 0.5503], [0.7982, 0.3818, 0.4658]],
    "pair2": [[0.0389, 0.9663, 0.2545], [0.6941, 0.5958, 0.4040]],
}
_POINTWISE = "ntk_vs_laplace"
_SCORE_TABLES = {"friedman1": "5.9", "friedman2": "C.2", "friedman3": "C.3"}
_MATCH_TABLES = {"friedman1": "5.10", "friedman2": "C.4", "friedman3": "C.5"}
_TEST_ROWS = {"concrete": 258, "fire": 130}


def _pointwise(case: Case) -> Outcome:
    depth = case.depth or 0
    biases = np.linspace(0, _SCAN_ENDS[depth], 1000)
    match = match_laplace(depth, sampler="study", biases=biases, random_state=513248907)
    table = "Fig4.2" if depth == 6 else "Fig4.1"
    values = {
        "bias": match.bias,
        "length_scale_mean": match.length_scale,
        "length_scale_var": match.variance,
    }
    figures = [
        case.figure(table, _POINTWISE, metric, value, "random_pairs")
        for metric, value in values.items()
    ]
    if depth == 3:
        figures += _two_pairs(case, match)
    scan = Scan(
        bias=match.bias,
        length_scale=match.length_scale,
        variance=match.variance,
        biases=match.biases,
        length_scales=match.length_scales,
        variances=match.variances,
    )
    return Outcome(figures=figures, scan=scan)


def _two_pairs(case: Case, match: LaplaceMatch) -> list[Row]:
    """Return table 4.1: kernels matched on the first pair alone, and on the random pairs."""
    pairs = {name: project(np.array(pair)) for name, pair in _PAIRS.items()}
    unbiased = NeuralTangentKernel(case.depth or 0, 0.0, "fixed")
    distance = np.linalg.norm(np.diff(pairs["pair1"], axis=0))
    length_scale = -distance / np.log(unbiased(pairs["pair1"])[0, 1])
    figures = []
    for column, source, ntk, laplace in [
        ("unbiased", "pair1", unbiased, Matern(length_scale, nu=0.5)),
        ("matched", "random_pairs", match.ntk, match.laplace),
    ]:
        values = [(source, "bias", ntk.bias), (source, "length_scale", laplace.length_scale)]
        for name, pair in pairs.items():
            difference = ntk(pair) - laplace(pair)
            values.append((name, "abs_diff", abs(difference[0, 1])))
        for dataset, metric, value in values:
            figures.append(case.figure("4.1", _POINTWISE, f"{metric}@{column}", value, dataset))
    return figures


def _matched(
    case: Case, model: GaussianProcessRegressor, data: Split, table: str, kernels: tuple[str, ...]
) -> Outcome:
    """Match by the study's search, which the tables report, and by ours, for comparison."""
    outcome = Outcome(figures=[], searches={}, means={"ntk": model.predict(data.X_test)})
    scales_table = "5.3" if table == "5.2" else table
    for kernel in kernels:
        nu = _methods.SMOOTHNESS[kernel]
        objective = Objective(model, data.X_test, nu)
        theirs = objective.result(_methods.search(objective), np.empty(0), np.empty(0))
        ours = match_posterior(model, data.X_test, nu=nu, bounds=_methods.BOUNDS)
        outcome["figures"] += [
            case.figure(table, kernel, "match_rmse", theirs.rmse),
            case.figure(table, kernel, "match_corr", theirs.correlation),
            case.figure(scales_table, kernel, "length_scale", theirs.length_scale),
        ]
        outcome["searches"][kernel] = (theirs.rmse, ours.rmse, float(np.std(data.y)))
        outcome["means"][kernel] = theirs.matern_mean
    return outcome


def _evidences(case: Case, model: GaussianProcessRegressor) -> Outcome:
    """Return our evidence, and that of the published parameters if they are known."""
    outcome = Outcome(evidence=model.log_marginal_likelihood_value_)
    if parameters := _published.parameters(case):
        outcome["published_evidence"] = model.log_marginal_likelihood(np.log(parameters))
    return outcome


def _parametric(case: Case) -> Outcome:
    data = _synthetic.parametric(case)
    model, _ = _methods.fit_synthetic(case, data)
    outcome = _matched(case, model, data, "5.2", ("laplace", "gaussian"))
    names = ("constant", "bias", "noise_level")
    for name, value in zip(names, np.exp(model.kernel_.theta), strict=False):
        outcome["figures"].append(case.figure("5.3", "ntk", name, value))
    return outcome | _evidences(case, model)


def _surface(case: Case) -> Outcome:
    data = _synthetic.surface(case)
    model, _ = _methods.fit_synthetic(case, data)
    table = "C.1" if case.space == "sphere" else "5.6"
    return _matched(case, model, data, table, ("laplace", "gaussian"))


def _friedman(case: Case) -> Outcome:
    data = _synthetic.friedman(case)
    model, optima = _methods.fit_synthetic(case, data)
    outcome = Outcome(figures=[])
    if case.space == "sphere":
        outcome = _matched(case, model, data, _MATCH_TABLES[case.experiment], ("laplace",))
    score = model.score(data.X_test, data.y_test)
    outcome["figures"].append(case.figure(_SCORE_TABLES[case.experiment], "ntk", "r2", score))
    # A published score may belong to another of the ten optima.
    outcome["optima"] = []
    for evidence, theta in optima:
        if np.isfinite(evidence):
            other = _methods.refit(model, model.kernel_.clone_with_theta(theta), data)
            outcome["optima"].append((evidence, other.score(data.X_test, data.y_test)))
    return outcome | _evidences(case, model)


def _real_split(case: Case, table: Floats) -> Split:
    X = scale(table[:, :-1])
    y = np.log1p(table[:, -1]) if case.experiment == "fire" else table[:, -1]
    order = np.random.RandomState(13450978).permutation(len(y))
    test, train = np.split(order, [_TEST_ROWS[case.experiment]])
    return Split(X[train], y[train], X[test], y[test]).within(case.space)


def _scores(truth: Floats, predicted: Floats) -> dict[str, float]:
    return {"rmse": root_mean_squared_error(truth, predicted), "r2": r2_score(truth, predicted)}


def _fire_scores(log_truth: Floats, log_predicted: Floats) -> dict[str, float]:
    """Score in hectares."""
    truth = np.expm1(log_truth)
    predicted = np.maximum(np.expm1(log_predicted), 0)
    return _scores(truth, predicted) | {"r2_swapped": r2_score(predicted, truth)}


def _real(case: Case, table: Floats) -> Outcome:
    data = _real_split(case, table)
    kernels = {
        "ntk": NeuralTangentKernel(case.depth or 0),
        "laplace": Matern(nu=0.5),
        "gaussian": RBF(),
    }
    # A sum, with no amplitude on the kernel: that is what gives the published table.
    kernel = ConstantKernel() + kernels[case.kernel] + WhiteKernel(0.1)
    model, _ = _methods.fit(kernel, data, 29834057)
    score = _fire_scores if case.experiment == "fire" else _scores
    scores = score(data.y_test, model.predict(data.X_test))
    figures = [case.figure("6.3", case.kernel, metric, value) for metric, value in scores.items()]
    for metric, size in (("n_rows", len(table)), ("n_features", data.X.shape[1])):
        figures.append(("6.2", case.experiment, "", "", "", "", metric, size))
    averaged = partial_dependence(model, data.X_test, [0], grid_resolution=30, method="brute")
    return Outcome(figures=figures, averaged=dict(averaged)) | _evidences(case, model)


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
