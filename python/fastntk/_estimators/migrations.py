"""Bring an estimator's pickled state from each released format to the next, in place."""

import numpy as np

from .._gp.observations import TargetScale
from .._kernels import structure
from .._kernels.ntk import tuned_ntk
from .._util.typing import State
from .._util.warn import warn


def _from_format_1(state: State) -> None:
    state["tune_kernel"] = False
    state["warm_start"] = False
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
    targets = TargetScale(state.pop("_y_mean"), state.pop("_y_scale"))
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
        "targets": targets._asdict(),
        "given": {
            "places": state.pop("_places"),
            "Y": targets.restore(state.pop("_targets")),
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


MIGRATIONS = {1: _from_format_1}
