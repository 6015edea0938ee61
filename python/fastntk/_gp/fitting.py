"""From rows, targets and settings to a fitted Process."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._util import arrays, checks, memory
from .._util.typing import Data, Floats, Rows
from . import scales
from .controls import Controls
from .observations import Observations, Originals, TargetScale, merge
from .process import UNUSED, Process
from .solvers import choice
from .tuning import AnyNTK, GivenKernel, Space, tune

_LEAST_WEIGHT = 1e-30  # as a share of the largest


class Settings(NamedTuple):
    """An estimator's checked parameters."""

    ntk: AnyNTK
    kernel: Kernel | None  # takes the place of `ntk`
    noise: float | None  # None to tune it
    learn_scales: bool
    given_scales: Data | None  # checked once the number of features is known
    solver: str
    controls: Controls


def fit(X: Rows, Y: Floats, weights: Floats, settings: Settings, *, one_scale: bool) -> Process:
    """Tune a prior on targets Y (n, t), and condition it on them.

    With `one_scale`, the targets keep their relative sizes.
    """
    is_used = weights > _LEAST_WEIGHT * weights.max()
    used = np.flatnonzero(is_used)
    targets = TargetScale.of(Y[used], weights[used], one_scale)
    originals = Originals(np.full(len(Y), UNUSED), targets.standardize(Y), weights.copy())
    used_rows = X if is_used.all() else X[used]
    data, originals.places[used] = merge(used_rows, originals.Y[used], weights[used])

    budget = min(settings.controls.budget, memory.available_bytes())
    controls = settings.controls._replace(budget=budget)
    solver_type = choice.choose(settings.solver, data, budget)
    # A constant target would only pull every variance towards zero.
    varying = data.with_targets(np.count_nonzero(originals.Y[used], axis=0) > 0)
    space = _space(varying, settings, controls)
    tuned = tune(varying, space, settings.noise, controls, vecchia=bool(solver_type.approximate))
    solver = solver_type.condition(tuned.prior, data, controls, tuned.log_evidence)

    new_noise = tuned.prior.noise / float(np.median(weights[used]))
    return Process(solver, targets, originals, X[np.flatnonzero(~is_used)], new_noise)


def _space(data: Observations, settings: Settings, controls: Controls) -> Space:
    if settings.kernel is not None:
        return GivenKernel(settings.kernel)
    if settings.learn_scales:
        return settings.ntk._replace(scales=_learned_scales(data, settings, controls))
    if settings.given_scales is not None:
        return settings.ntk._replace(scales=checks.scales(settings.given_scales, data.X.shape[1]))
    return settings.ntk


def _learned_scales(data: Observations, settings: Settings, controls: Controls) -> Floats:
    """Learn the scales by the exact evidence of a sample, whatever the solver."""
    features = data.X.shape[1]
    if not data.Y.size or features == 1:
        return np.ones(features)
    affordable = math.sqrt(controls.budget / 24)  # three square matrices
    data = data.sample(int(min(scales.MOST_ROWS, affordable)), controls.sampler)
    data = data.with_rows(arrays.dense(data.X))
    start = tune(data, settings.ntk, settings.noise, controls, rough=True)
    # The scales' common size stands in for the input bias, which is chosen again afterwards.
    free_size = not settings.ntk.input_biases and settings.ntk.any_bias
    loss = scales.ScaleLoss(scales.EVIDENCE, start, data, free_size)
    found = scales.learn_scales(loss, free_noise=settings.noise is None, verbose=controls.verbose)
    return scales.balanced(found)
