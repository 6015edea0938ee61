"""What learned feature scales gain, and what they cost."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from fastntk import NTKRegressor, selection

from .. import datasets, harness
from ..datasets import Floats, Problem, Split
from ..figures import Figure, time_ratio

SEEDS = range(5)
OBJECTIVES = ("evidence", "loo", "kernel_flows", "semi_supervised")


class Cost(NamedTuple):
    time: float
    memory: float  # the peak that the fit adds


def splits(problem: Problem) -> list[Split]:
    return [datasets.split(problem, seed) for seed in SEEDS]


def error(data: Split, scales: Floats | str | None) -> float:
    model = NTKRegressor(feature_scales=scales).fit(data.X, data.y)
    return datasets.rmse(model.predict(data.X_test), data.y_test)


def mean_error(problem: Problem, scales: str | None) -> float:
    return float(np.mean([error(data, scales) for data in splits(problem)]))


def ranks_idle_features_last(data: Split) -> bool:
    """Only the first five features of Friedman 1 matter."""
    scales = NTKRegressor(feature_scales="auto").fit(data.X, data.y).feature_scales_
    assert scales is not None
    return bool(scales[:5].min() > scales[5:].max())


def wide_fit(scales: str | None, seed: int) -> Cost:
    warnings.simplefilter("ignore")
    data = datasets.wide_split(seed)
    model = NTKRegressor(feature_scales=scales)
    before = harness.resident()
    time, _ = harness.timed(partial(model.fit, data.X, data.y))
    return Cost(time, harness.peak() - before)


def mean_cost(scales: str | None) -> Cost:
    costs = [harness.in_fresh_process(wide_fit, scales, seed) for seed in SEEDS]
    return Cost(*np.mean(costs, axis=0))


def gain_and_cost() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    problems = datasets.small_regressions()
    for name, high in (("Friedman 1", -15), ("Concrete", -5), ("diabetes", 1)):
        plain = mean_error(problems[name], None)
        scaled = mean_error(problems[name], "auto")
        yield Figure(name, "RMSE without scales", plain)
        yield Figure(name, "RMSE with scales", scaled)
        yield Figure(name, "change in RMSE", 100 * (scaled / plain - 1), "%", high=high)
    ranked = sum(map(ranks_idle_features_last, splits(problems["Friedman 1"])))
    yield Figure("Friedman 1", "splits with the idle features last", ranked, low=len(SEEDS))
    plain_cost = mean_cost(None)
    scaled_cost = mean_cost("auto")
    case = "feature scales, against none"
    yield from time_ratio(case, scaled_cost.time, plain_cost.time, 10)
    yield Figure(case, "memory ratio", scaled_cost.memory / plain_cost.memory, "×", high=1.5)


def error_by_objective(data: Split, objective: str) -> float:
    unlabeled = data.X_test if objective == "semi_supervised" else None
    scales = selection.learn_feature_scales(data.X, data.y, objective, X_unlabeled=unlabeled)
    return error(data, scales)


def objectives() -> Iterator[Figure]:
    """Yield the change in the test RMSE by each objective's scales."""
    warnings.simplefilter("ignore")
    for name, problem in datasets.small_regressions().items():
        plain = mean_error(problem, None)
        for objective in OBJECTIVES:
            scaled = float(
                np.mean([error_by_objective(data, objective) for data in splits(problem)])
            )
            yield Figure(name, objective, 100 * (scaled / plain - 1), "%")
