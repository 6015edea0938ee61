"""Learn one scale per feature: SciPy's L-BFGS-B on the core's gp.ScaleLoss."""

import bisect
import itertools
import math
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from sklearn.exceptions import ConvergenceWarning

from .._kernels.interface import adapt
from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._util import arrays, memory
from .._util.progress import Stages
from .._util.typing import Floats, Ints
from .._util.warn import warn
from .controls import Controls
from .observations import Observations
from .sampler import Sampler
from .tuning import Tuned

#: The objective that estimators use. The others are listed in cabi/tuning.go.
EVIDENCE: Arguments = ("evidence",)

# The rows that the scales are learned on: at most, and at least if there are so many.
_MOST_ROWS = 2000
_FEWEST_ROWS = 100
_LEAST_AMPLITUDE = 1e-8
_LARGEST_LOG_SCALE = 7.0
_MAX_EVALUATIONS = 150
_DAMPING = 8  # divides the loss, which keeps the first step short
_OUT_OF_EVALUATIONS = 1  # SciPy's status


class ScaleLoss(NamedTuple):
    """A loss of the logarithms of the scales and of the amplitudes, for dense rows."""

    objective: Arguments
    start: Tuned
    data: Observations
    free_size: bool  # if not, the scales have geometric mean 1
    free_noise: bool
    unlabelled: Floats | None = None
    sample: Ints | None = None  # the rows of `data` that count; by default all

    def __call__(self, point: Floats) -> tuple[float, Floats]:
        X = self.data.X
        gradient, value = np.empty(len(point)), np.empty(1)
        call(
            "scale_loss",
            *self.objective,
            *adapt(self.start.prior.kernel).describe(X).arguments,
            self.start.any_bias,
            *self.data.arguments(),
            np.empty(0, np.int64) if self.sample is None else self.sample,
            *tables.rows(X[:0] if self.unlabelled is None else self.unlabelled),
            self.free_size,
            not self.free_noise,
            point,
            Out(gradient),
            Out(value),
        )
        return float(value[0]), gradient

    def scales(self, point: Floats) -> Floats:
        """Return the scales at a point."""
        scales = np.exp(point[: self.data.X.shape[1]])
        return scales if self.free_size else balanced(scales)

    def units(self, point: Floats) -> Floats:
        """Return a unit for each coordinate, in which L-BFGS needs far fewer steps.

        A scale's curvature grows with its feature's share of the spread, and an idle
        one has only the prior's.
        """
        seen = self.seen()
        rows = seen.X if self.unlabelled is None else np.vstack([seen.X, self.unlabelled])
        spread = np.var(rows, axis=0) * self.scales(point) ** 2
        shares = np.ones(len(point))
        shares[: len(spread)] = spread / (spread.sum() or 1)
        return 1 / np.sqrt(1 + 0.1 * seen.Y.size * shares)

    def seen(self) -> Observations:
        """Return the observations that count."""
        return self.data if self.sample is None else self.data.take(self.sample)


def _bytes_to_learn(rows: int, features: int, targets: int) -> int:
    # Three square matrices, some dense copies of the rows, and the minimiser's history.
    return 8 * (rows * (3 * rows + 10 * features + 8 * targets) + 150 * features)


def dense_sample(data: Observations, origin: Floats | None, controls: Controls) -> Observations:
    """Return as many rows to learn on as the budget allows, made dense and less any origin."""
    budget = min(controls.budget, memory.available_bytes())
    need = partial(_bytes_to_learn, features=data.X.shape[1], targets=data.Y.shape[1])
    rows = bisect.bisect(range(1, _MOST_ROWS + 1), budget, key=need)
    fewest = min(_FEWEST_ROWS, len(data))
    if rows < fewest:
        raise MemoryError(
            f"Learning scales for {data.X.shape[1]:,} features needs {memory.readable(need(fewest))}, "
            f"but only {memory.readable(budget)} is available or left of max_memory. "
            "Use fewer features, leave feature_scales out, or allow more memory."
        )
    sample = data.sample(rows, controls.sampler)
    X = arrays.dense(sample.X)
    return sample.with_rows(X if origin is None else X - origin)


def balanced(scales: Floats) -> Floats:
    """Return the scales with geometric mean 1."""
    return scales / np.exp(np.log(scales).mean())


def learn_scales(loss: ScaleLoss, earlier: Floats | None = None, *, verbose: bool) -> Floats:
    """Minimise from earlier or equal scales, and from the amplitudes of the loss's start."""
    features, free_noise = loss.data.X.shape[1], loss.free_noise
    *signal, noise = loss.start.amplitudes
    # An amplitude near zero has no slope in its logarithm, so it starts well above.
    raised = np.maximum(signal, 0.02 * max(sum(signal), 0.1))
    logs = np.log([*raised, max(noise, 0.05) if free_noise else noise])
    bounds = [(-_LARGEST_LOG_SCALE, _LARGEST_LOG_SCALE)] * features
    bounds += [(math.log(_LEAST_AMPLITUDE), value + 10) for value in logs]
    if not free_noise:
        bounds[-1] = (logs[-1], logs[-1])
    point = np.r_[np.zeros(features) if earlier is None else np.log(earlier), logs]

    with Stages(verbose) as stages:
        minimizer = _Minimizer(np.array(bounds), stages)
        n = len(loss.data)
        if loss.objective is EVIDENCE and n > 1000 and earlier is None:
            # Most of the way can be found on a part of the rows, at a tenth of the cost.
            point = minimizer.run(loss._replace(sample=Sampler(0).sample(n, n * 2 // 5)), point).x
            if free_noise:
                point[-1] = max(point[-1], logs[-1] - 1)
        found = minimizer.run(loss, point)
    if found.status == _OUT_OF_EVALUATIONS:
        warn(
            "The feature scales stopped short of their optimum; standardising the features usually helps.",
            ConvergenceWarning,
        )
    return loss.scales(found.x)


class _Minimizer:
    def __init__(self, bounds: Floats, stages: Stages) -> None:
        self._bounds = bounds
        self._stages = stages
        self._steps = itertools.count(1)

    def run(self, loss: ScaleLoss, start: Floats) -> OptimizeResult:
        units = loss.units(start)
        level = 0.1 + 5e-4 * loss.seen().Y.size  # less than this in three steps is no gain
        values: list[float] = []

        def in_units(point: Floats) -> tuple[float, Floats]:
            self._stages.report("Learning feature scales", "steps", next(self._steps))
            value, gradient = loss(point * units)
            return value / _DAMPING, gradient * units / _DAMPING

        def stop_when_level(intermediate_result: OptimizeResult) -> None:
            values.append(_DAMPING * intermediate_result.fun)
            if len(values) > 3 and values[-4] - values[-1] < level:
                raise StopIteration

        found = minimize(
            in_units,
            start / units,
            jac=True,
            method="L-BFGS-B",
            bounds=self._bounds / units[:, None],
            callback=stop_when_level,
            options={"maxfun": _MAX_EVALUATIONS, "maxcor": 30},
        )
        found.x *= units
        return found
