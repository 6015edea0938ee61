"""From rows, targets and settings to a fitted Process."""

from collections.abc import Sequence

from .._kernels import blocks, structure
from .._kernels.gram import choose_workers
from .._kernels.interface import adapt
from .._kernels.known import KnownEntries
from .._kernels.scaled import ScaledKernel
from .._util import checks
from .._util.typing import Floats, Rows
from . import classes, inspection, learning, rounding
from .problem import Problem, distinct, is_used, where
from .process import Process, Tuning
from .settings import Settings
from .solvers import choice
from .solvers.base import Size
from .tuning import GivenKernel, Space, tune


def fit(problem: Problem, settings: Settings, earlier: Sequence[Process] = ()) -> list[Process]:
    """Tune and condition one process for all targets, or one for each.

    Tuning starts from the optima of any `earlier` processes.
    """
    space = _inspected_space(problem, settings)
    targets = problem.Y.shape[1]
    parts = [problem.target(k) for k in range(targets)] if settings.per_target else [problem]
    if len(parts) == 1 and targets > 2 and not problem.indicators:  # a classifier has asked already
        require_room(problem.X, problem.weights, targets, settings)
    if isinstance(space, GivenKernel) and not settings.learns_kernel:
        space, settings = _with_any_matrix(parts[0], space, settings, len(parts))
    share = settings.controls._replace(budget=settings.budget() / len(parts))
    settings = settings._replace(controls=share)
    starts = earlier if len(earlier) == len(parts) else [None] * len(parts)
    return [
        _fit_together(part, space, settings, start)
        for part, start in zip(parts, starts, strict=True)
    ]


def require_room(X: Rows, weights: Floats, targets: int, settings: Settings) -> None:
    """Raise the MemoryError that `fit` would, before its targets take any memory."""
    size = Size.of(distinct(X, weights), len(weights))._replace(targets=targets)
    choice.affordable(settings.solver, size, settings.budget())


def _with_any_matrix(
    problem: Problem, space: GivenKernel, settings: Settings, processes: int
) -> tuple[GivenKernel, Settings]:
    """For a costly or a precomputed kernel, settle the solver, and the matrix that processes share."""
    kernel = space.kernel
    if settings.known is None and not structure.is_costly(kernel, problem.X.shape[1]):
        return space, settings
    data = distinct(problem.X, problem.weights)
    size = Size.of(data, len(problem.Y))._replace(targets=problem.Y.shape[1])
    if settings.known is not None:
        plan = choice.for_precomputed_matrix(size, settings.budget(), processes)
        return space._replace(known=settings.known), settings._replace(solver=plan.solver.name)
    adapt(kernel).describe(data.X)  # raises if the kernel cannot take such rows
    plan = choice.for_costly_kernel(settings.solver, size, settings.budget(), processes)
    settings = settings._replace(solver=plan.solver.name)
    if not plan.keeps_matrix:
        return space, settings
    workers = choose_workers(settings.controls.on_cluster)
    matrix = blocks.in_memory(
        blocks.Matrix(kernel, data.X, None), workers, settings.controls.verbose
    )
    rounding.repair(matrix)  # the solver reports a matrix that is beyond repair
    known = KnownEntries(kernel, data.X, matrix)
    return space._replace(known=known), settings.keeping(known)


def _inspected_space(problem: Problem, settings: Settings) -> Space:
    """Return the kernels to choose from, centred if the rows need that; warn of bad rows."""
    X = where(is_used(problem.weights), problem.X)
    given = settings.given_scales
    scales = None if given is None else checks.scales(given, X.shape[1])
    if settings.kernel is None:
        origin = inspection.origin_for(X, scales, problem.feature_names)
        return settings.ntk._replace(scales=scales, origin=origin)
    kernel = settings.kernel if scales is None else ScaledKernel(settings.kernel, scales)
    if settings.inspect_rows:
        inspection.inspect_for(kernel, X, problem.feature_names)
    return GivenKernel(kernel)


def _fit_together(
    problem: Problem, space: Space, settings: Settings, earlier: Process | None
) -> Process:
    targets, given = problem.target_scale(), problem.given()
    if not problem.indicators:
        weights = problem.weights * is_used(problem.weights)
        inspection.inspect_targets(targets.standardize(problem.Y), weights, problem.target_names)
    noise = settings.noise if given.noise_variances is None else given.known_noise(targets)
    data = given.observe(problem.X, targets, noise)
    # A constant target would only pull every variance towards zero.
    varying = data.with_targets(problem.varies())

    size = Size.of(data, len(problem.Y))
    choice.affordable(settings.solver, size, settings.controls.budget)  # before any slow learning
    start = None if earlier is None else earlier.start()
    controls = settings.controls.less(size.data_bytes())
    space = learning.learned(space, varying, noise, settings._replace(controls=controls), start)
    if isinstance(space, GivenKernel) and settings.learns_kernel:
        space, settings = _with_any_matrix(problem, space, settings, 1)
        controls = settings.controls.less(size.data_bytes())
    solver_type = choice.choose(settings.solver, size, settings.controls.budget)

    def fitted(keep_signal: bool) -> Process:
        vecchia = bool(solver_type.approximate)
        tuned = tune(
            varying, space, noise, controls, vecchia=vecchia, keep_signal=keep_signal, start=start
        )
        solver = solver_type.condition(tuned.prior, data, controls, tuned.log_evidence)
        tuning = Tuning(tuned.amplitudes, rows=len(data) if varying.Y.size else 0)
        return Process.of(solver, targets, given, tuning)

    process = fitted(keep_signal=problem.indicators and classes.are_tiny(varying))
    if varying.Y.shape[1] > 1 and noise is None and not problem.indicators:
        process.solver.warn_of_unequal_noise(problem.target_names)
    tunes_on_kept_matrix = noise is None and space.known is not None
    if problem.indicators and tunes_on_kept_matrix and classes.deserve_second_fit(process):
        return max(process, fitted(keep_signal=True), key=classes.labels_right)
    return process
