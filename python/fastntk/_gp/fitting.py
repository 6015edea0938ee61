"""From rows, targets and settings to a fitted Process."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._kernels import blocks
from .._kernels.gram import choose_workers
from .._kernels.interface import adapt
from .._kernels.known import KnownEntries
from .._util import checks, memory
from .._util.typing import Bools, Data, Floats, Rows
from . import inspection, rounding, scales
from .controls import Controls
from .observations import Observations, Originals, TargetScale, merge
from .process import UNUSED, Process
from .solvers import choice
from .solvers.base import Size
from .tuning import AnyNTK, GivenKernel, Space, tune

_LEAST_WEIGHT = 1e-30  # as a share of the largest


class Settings(NamedTuple):
    """An estimator's checked parameters."""

    ntk: AnyNTK
    kernel: Kernel | None  # takes the place of `ntk`
    noise: float | None  # None to tune it
    per_target: bool  # whether each target gets a process of its own
    learn_scales: bool
    given_scales: Data | None  # checked once the number of features is known
    solver: str
    controls: Controls
    #: Whether to warn of rows that suit the given kernel badly. Pixels are taken as they are.
    inspect_rows: bool = True
    #: The kernel's matrix on the training rows, once that is known.
    known: KnownEntries | None = None

    def budget(self) -> float:
        """Return the bytes that a fit may take now."""
        return min(self.controls.budget, memory.available_bytes())

    def keeping(self, known: KnownEntries) -> "Settings":
        """Return the settings for a fit that holds this matrix, within the same budget."""
        controls = self.controls._replace(budget=max(self.controls.budget - known.matrix.nbytes, 0))
        return self._replace(known=known, controls=controls)


class Problem(NamedTuple):
    """Rows X (n, d), real targets Y (n, t) and weights (n,), with any names of their columns."""

    X: Rows
    Y: Floats
    weights: Floats
    feature_names: Sequence[object] = ()
    target_names: Sequence[object] = ()
    #: Whether the targets are the indicators of classes, which keep their relative sizes.
    indicators: bool = False

    def target(self, column: int) -> "Problem":
        """Return the problem of one target."""
        name = self.target_names[column] if self.target_names else column
        return self._replace(Y=self.Y[:, [column]], target_names=[name])


def fit(problem: Problem, settings: Settings) -> list[Process]:
    """Tune and condition one process for all targets, or one for each."""
    space = _inspected_space(problem, settings)
    if isinstance(space, GivenKernel):
        settings = _with_any_matrix(problem, space.kernel, settings)
        space = space._replace(known=settings.known)
    targets = problem.Y.shape[1]
    if not settings.per_target:
        if targets > 2 and not problem.indicators:  # a classifier has asked before making them
            require_room(problem.X, problem.weights, targets, settings)
        return [_fit_together(problem, space, settings, settings.budget())]
    share = settings.budget() / targets
    return [_fit_together(problem.target(k), space, settings, share) for k in range(targets)]


def require_room(X: Rows, weights: Floats, targets: int, settings: Settings) -> None:
    """Raise the MemoryError that `fit` would, before its targets take any memory."""
    size = Size.of(_distinct(X, weights), len(weights))._replace(targets=targets)
    choice.affordable(settings.solver, size, settings.budget())


def _distinct(X: Rows, weights: Floats) -> Observations:
    """Return the rows that a solver will see, without targets."""
    is_used = _is_used(weights)
    used_weights = weights[is_used]
    return merge(_where(is_used, X), np.empty((len(used_weights), 0)), used_weights)[0]


def _with_any_matrix(problem: Problem, kernel: Kernel, settings: Settings) -> Settings:
    """For a costly or a precomputed kernel, settle the solver and the matrix that is kept."""
    if settings.known is None and not adapt(kernel).is_costly(problem.X.shape[1]):
        return settings
    data = _distinct(problem.X, problem.weights)
    targets = problem.Y.shape[1]
    processes = targets if settings.per_target else 1
    size = Size.of(data, len(problem.Y))._replace(targets=targets // processes)
    if settings.known is not None:
        plan = choice.for_precomputed_matrix(size, settings.budget(), processes)
        return settings._replace(solver=plan.solver.name)
    adapt(kernel).describe(data.X)  # raises if the kernel cannot take such rows
    plan = choice.for_costly_kernel(settings.solver, size, settings.budget(), processes)
    settings = settings._replace(solver=plan.solver.name)
    if not plan.keeps_matrix:
        return settings
    workers = choose_workers(settings.controls.on_cluster)
    matrix = blocks.in_memory(
        blocks.Matrix(kernel, data.X, None), workers, settings.controls.verbose
    )
    rounding.repair(matrix)  # the solver reports a matrix that is beyond repair
    return settings.keeping(KnownEntries(kernel, data.X, matrix))


def _is_used(weights: Floats) -> Bools:
    return weights > _LEAST_WEIGHT * weights.max()


def _where(wanted: Bools, values: Rows) -> Rows:
    return values if wanted.all() else values[np.flatnonzero(wanted)]


def _inspected_space(problem: Problem, settings: Settings) -> Space:
    """Return the kernels to choose from, centred if the rows need that; warn of bad rows."""
    X = _where(_is_used(problem.weights), problem.X)
    if settings.kernel is not None:
        if settings.inspect_rows:
            inspection.inspect_for(settings.kernel, X, problem.feature_names)
        return GivenKernel(settings.kernel)
    given = settings.given_scales
    checked = None if given is None else checks.scales(given, X.shape[1])
    origin = inspection.origin_for(X, checked, problem.feature_names)
    return settings.ntk._replace(scales=checked, origin=origin)


def _fit_together(problem: Problem, space: Space, settings: Settings, budget: float) -> Process:
    X, Y, weights = problem.X, problem.Y, problem.weights
    is_used = _is_used(weights)
    used_weights = weights[is_used]
    targets = TargetScale.of(_where(is_used, Y), used_weights, problem.indicators)
    originals = Originals(np.full(len(Y), UNUSED), targets.standardize(Y), weights.copy())
    if not problem.indicators:
        inspection.inspect_targets(originals.Y, weights * is_used, problem.target_names)
    used_targets = _where(is_used, originals.Y)
    data, originals.places[is_used] = merge(_where(is_used, X), used_targets, used_weights)
    # A constant target would only pull every variance towards zero.
    varying = data.with_targets(np.ptp(used_targets, axis=0) > 0)

    size = Size.of(data, len(Y))
    solver_type = choice.choose(settings.solver, size, budget)
    controls = settings.controls._replace(budget=budget - size.data_bytes())
    if settings.learn_scales and isinstance(space, AnyNTK):
        space = space._replace(scales=_learned_scales(varying, space, settings.noise, controls))
    tuned = tune(
        varying,
        space,
        settings.noise,
        controls,
        vecchia=bool(solver_type.approximate),
        keep_signal=problem.indicators and _has_tiny_classes(varying),
    )
    solver = solver_type.condition(tuned.prior, data, controls, tuned.log_evidence)
    if varying.Y.shape[1] > 1 and settings.noise is None and not problem.indicators:
        solver.warn_of_unequal_noise(problem.target_names)

    new_noise = tuned.prior.noise / float(np.median(used_weights))
    return Process(solver, targets, originals, X[np.flatnonzero(~is_used)], new_noise)


def _has_tiny_classes(data: Observations) -> bool:
    """Return whether classes have two rows or fewer: their indicators then look like noise."""
    classes = max(data.Y.shape[1], 2)
    return bool(len(data) + data.copies.sum() <= 2 * classes)


def _learned_scales(
    data: Observations, space: AnyNTK, noise: float | None, controls: Controls
) -> Floats:
    """Learn the scales by the exact evidence of a sample, whatever the solver."""
    features = data.X.shape[1]
    if not data.Y.size or features == 1:
        return np.ones(features)
    data = scales.dense_sample(data, space.origin, controls)
    start = tune(data, space._replace(origin=None), noise, controls, rough=True)
    # The scales' common size stands in for the input bias, which is chosen again afterwards.
    free_size = not space.input_biases and space.any_bias
    loss = scales.ScaleLoss(scales.EVIDENCE, start, data, free_size, free_noise=noise is None)
    return scales.balanced(scales.learn_scales(loss, verbose=controls.verbose))
