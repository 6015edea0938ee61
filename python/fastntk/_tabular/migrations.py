"""Bring the pickled state of a TabularRegressor or TabularClassifier from each released format to the next.

They first exist in format 2.
"""

import math
import re
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from .._native.model import Description
from .._util.typing import State
from . import cells, dates, zones

_BLEND = ("input_bias", "plain", "biased", "smooth", "curvature", "product")
_INFLUENCE = ("scale", "rate", "weight")


def _from_format_2(state: State, _: BaseEstimator) -> None:
    if "_experts" not in state:  # not fitted
        return
    encoding, experts = state.pop("_encoding"), state.pop("_experts")
    sources = encoding["sources"]
    state["_columns"] = [(own["name"], own["kind"], _notation(own), True) for own in sources]
    state["_has_names"] = encoding["has_names"]
    description = {
        "columns": [_column(source) for source in sources],
        "features": [_feature(feature) for feature in encoding["features"]],
        "rows": experts[0]["members"][0]["X"],
        "experts": [_expert(expert) for expert in experts],
        "estimated_error": state["estimated_error_"],
        "estimated_score": state["estimated_score_"],
    }
    if (neighbors := state.pop("_nearby", experts[0]["local"])) is not None:
        description["weights"] = neighbors["data"]["weights"]
    if "classes_" in state:
        description["classes"] = [str(label) for label in state["classes_"]]
        description["softmax"] = _as_lists(state.pop("_softmax"))
    else:
        description["regression"] = _regression(state)
        state["outliers_"] = np.empty(0, np.int64)
        state["estimated_forecast_error_"] = math.nan
        state["_notations"] = [None]
    state["model"] = {"description": description}


def _column(source: State) -> Description:
    zone = {"zone": zones.UTC} if source["kind"] == "time" else {}
    return {"name": str(source["name"]), "kind": source["kind"], **zone}


def _notation(source: State) -> State | None:
    """Format 2 holds a time's spelling as for `strptime`, whose years end in 2068, and counts in UTC."""
    if source["kind"] != "time":
        return None
    spelling = source["spelling"]
    order = re.match(r"%[dm][./-]%[dm][./-]%[yY]", spelling)
    if spelling.startswith(("%H", "%I")):
        return {"order": dates.CLOCK}
    letters = order[0].replace("%", "").lower() if order else ""
    return {"order": letters, "last_year": 2068, "zone": zones.UTC}


def _as_lists(record: State) -> Description:
    """Return the fields of a record of format 2, with numbers and lists in the place of arrays."""
    return {name: np.asarray(value).tolist() for name, value in record.items() if name != "record"}


def _feature(feature: State) -> Description:
    levels = [cells.folded(level) for level in feature["levels"]]
    own = {"part": feature["part"], "fill": feature["fill"], "levels": levels}
    return {"column": int(feature["source"]), **own}


def _expert(expert: State) -> Description:
    targets, local = expert["targets"], expert["local"]
    return {
        "scale": {"means": targets["mean"].tolist(), "deviations": targets["scale"].tolist()},
        "members": [_member(member) for member in expert["members"]],
        "residuals": None if local is None else local["data"]["Y"],
    }


def _member(member: State) -> Description:
    prior = member["prior"]
    return {
        "kernel": _kernel(prior["kernel"]["fields"]),
        "amplitude": prior["amplitude"],
        "noise": prior["noise"],
        "rows": member["rows"].astype(np.int64),
        "alpha": member["alpha"],
    }


def _kernel(values: tuple[Any, ...]) -> Description:
    """Name the fields of a kernel, which format 2 holds one after the other."""
    numeric, categorical, *rest = (np.asarray(value).tolist() for value in values)
    fields = iter(rest)

    def take(*names: str) -> Description:
        return {name: next(fields) for name in names}

    return {
        "warps": [take("knots", "heights", "centre", *_INFLUENCE) for _ in range(numeric)],
        "categories": [take("lengths", *_INFLUENCE) for _ in range(categorical)],
        **take("mixing", *_BLEND),
    }


def _regression(state: State) -> Description:
    logarithm, spread = state.pop("_logarithm"), state.pop("_spread")
    return {
        "logarithm": None if logarithm is None else _as_lists(logarithm),
        "bounds": {} if logarithm is None else {"lower": 0.0},
        "average": _as_lists(state.pop("_average")),
        "spread": {
            **_as_lists(spread["basis"]),
            "coefficients": spread["coefficients"].tolist(),
            "probabilities": spread["levels"].tolist(),
            "quantiles": spread["shape"].tolist(),
            "deviation": spread["deviation"],
        },
    }


MIGRATIONS = {2: _from_format_2}
