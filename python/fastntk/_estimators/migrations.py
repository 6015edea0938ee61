"""Bring the pickled state of an NTKRegressor or NTKClassifier from each released format to the next."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.gaussian_process.kernels import Kernel

from .._kernels import structure
from .._kernels.interface import adapt
from .._kernels.ntk import tuned_ntk
from .._kernels.precomputed import Precomputed
from .._native import tables
from .._native.model import Description
from .._util.typing import Floats, Rows, State
from .._util.warn import warn

_UNUSED = -1  # the place of an observation without weight
_DEFAULT_NEIGHBORS = 63


def _from_format_1(state: State, estimator: BaseEstimator) -> None:
    state["tune_kernel"] = False
    state["warm_start"] = False
    if isinstance(estimator, ClassifierMixin):
        state["class_weight"] = None
    if "solver_state" not in state:  # not fitted
        return
    kernel = state.pop("given_kernel")
    if kernel is None:
        names = ("depth_", "bias_", "input_bias_", "feature_scales_")
        kernel = tuned_ntk(*(state[name] for name in names))
    if not all(map(structure.is_native, structure.natives(kernel))):
        warn(
            "This model was fitted by fastntk 0.1.0, which could ignore the __call__ and diag of "
            "its kernel's subclass. They now count, so its predictions may be wrong; fit it again."
        )
    data = dict(state.pop("training"))
    data["copies"], data["scatter"] = data.pop("repeats").T
    renamed = {"evidence": "log_evidence", "passes": "n_passes"}
    solved = {renamed.get(name, name): value for name, value in state.pop("solver_state").items()}
    mean, scale = state.pop("_y_mean"), state.pop("_y_scale")
    process = {
        "solver": state["solver_"],
        "prior": {
            "amplitude": state.pop("amplitude"),
            "kernel": kernel,
            "noise": state["noise_"],
            "plain_distance": True,
        },
        "data": data,
        "solved": solved,
        "targets": {"mean": mean, "scale": scale},
        "given": {
            "places": state.pop("_places"),
            "Y": mean + scale * state.pop("_targets"),
            "weights": state.pop("_weights"),
            "noise_variances": None,
            "unused_rows": state.pop("_unused_rows", None),  # classifiers did not keep them
        },
        "tuning": {"amplitudes": np.empty(0), "rows": len(data["Y"]) if data["Y"].any() else 0},
        "new_noise": state.pop("_new_noise"),
    }
    state["processes"] = [process]
    state["origin_"] = None
    state["_per_target"] = False


def _from_format_2(state: State, estimator: BaseEstimator) -> None:
    if isinstance(estimator, ClassifierMixin):
        state.setdefault("class_weight", None)  # lacking if it was first stored in format 1
    if "processes" not in state:  # not fitted
        return
    processes = state.pop("processes")
    first = processes[0]
    kernels = [_kernel(process["prior"]) for process in processes]
    distance_scales = _distance_scales(first)
    description = _training_set(processes)
    description["processes"] = [
        _process(process, kernel, adapt(kernel, distance_scales).factor, state["tune_kernel"])
        for process, kernel in zip(processes, kernels, strict=True)
    ]
    columns = iter(range(description["targets"].shape[1]))
    for process in description["processes"]:
        process["targets"] = [next(columns) for _ in process["scale"]["means"]]
    state["shared_noise_"] = 0 * state["noise_"]
    if "classes_" not in state:
        state["outliers_"] = np.empty(0, np.int64)
    if "feature_names_in_" in state:
        description["feature_names"] = state["feature_names_in_"].tolist()
    if "classes_" in state:
        description["classes"] = [str(label) for label in state["classes_"]]
        slopes, offsets = [float(state.pop("_slope"))], state.pop("_offsets").tolist()
        description["softmax"] = {"slopes": slopes, "offsets": offsets}
    state["model"] = {
        "description": description,
        "kernels": kernels,
        "distance_scales": distance_scales,
    }


def _kernel(prior: State) -> Kernel:
    return Precomputed() if isinstance(prior["kernel"], str) else prior["kernel"]


def _distance_scales(process: State) -> Floats | None:
    """Format 1 chose neighbours by the rows' own distance, unless the kernel was ours and nothing more."""
    prior = process["prior"]
    has_neighbors = process["solver"] != "cholesky"
    if prior["plain_distance"] and has_neighbors and not structure.is_native(prior["kernel"]):
        return np.ones(process["data"]["X"].shape[1])
    return None


def _training_set(processes: list[State]) -> Description:
    rows, given = processes[0]["data"]["X"], processes[0]["given"]
    unused_rows = given["unused_rows"]
    kept = np.arange(len(given["places"]))
    if unused_rows is None:  # a classifier of format 1 did not keep its rows without weight
        unused_rows, kept = rows[:0], np.flatnonzero(given["places"] != _UNUSED)

    def of_all_targets(name: str) -> Floats:
        return np.hstack([process["given"][name] for process in processes])[kept]

    description = {
        "rows": _rows(rows),
        "unused_rows": _rows(unused_rows),
        "places": given["places"][kept].astype(np.int64),
        "weights": given["weights"][kept].astype(np.float64),
        "targets": of_all_targets("Y"),
    }
    if given["noise_variances"] is not None:
        description["noise_variances"] = of_all_targets("noise_variances")
    return description


def _rows(X: Rows) -> Description:
    if not sparse.issparse(X):
        return {"dense": np.asarray(X, np.float64)}
    _, *fields = tables.rows(X)
    return dict(zip(("features", "starts", "columns", "values"), fields, strict=True))


def _process(process: State, kernel: Kernel, factor: float, has_tuned_kernel: bool) -> Description:
    """The amplitude and any matrix now belong to the core's kernel, which lacks a constant factor."""
    prior, solved, tuning = process["prior"], process["solved"], process["tuning"]
    matrix = prior.get("matrix")
    log_evidence = float(solved["log_evidence"])
    return {
        "matrix": matrix if matrix is None or factor == 1 else matrix / factor,
        "amplitude": float(prior["amplitude"] * factor),
        "noise": float(prior["noise"]),
        "shared_noise": 0.0,
        "typical_weight": float(prior["noise"] / process["new_noise"]) if prior["noise"] else 1.0,
        "scale": {
            "means": process["targets"]["mean"].tolist(),
            "deviations": process["targets"]["scale"].tolist(),
        },
        "tuning": {
            "rows": int(tuning["rows"]),
            "amplitudes": tuning["amplitudes"].tolist(),
            "hyperparameters": kernel.theta.tolist() if has_tuned_kernel else [],
        },
        "solver": process["solver"],
        "neighbors": int(solved.get("n_neighbors", _DEFAULT_NEIGHBORS)),
        "alpha": solved.get("alpha"),
        "passes": int(solved.get("n_passes", 1)),
        "log_evidence": log_evidence if np.isfinite(log_evidence) else str(log_evidence),
    }


MIGRATIONS = {1: _from_format_1, 2: _from_format_2}
