"""Add observations to fitted processes, at their hyperparameters."""

from collections.abc import Sequence

from .._util.warn import warn
from .problem import Problem
from .process import Process
from .settings import Settings
from .solvers import choice
from .solvers.base import Size

# A tuning on fewer rows is outgrown once there are so many times more.
_FEW_ROWS = 30
_OUTGROWN = 10


def joined(processes: Sequence[Process], new: Problem) -> Problem:
    """Return all that the processes were given, and then the new observations."""
    first = processes[0]
    return new.after(first.given.all_rows(first.solver.data.X), [p.given for p in processes])


def _parts(processes: Sequence[Process], whole: Problem) -> list[Problem]:
    return [whole] if len(processes) == 1 else [whole.target(k) for k in range(len(processes))]


def needs_tuning(processes: Sequence[Process], whole: Problem) -> bool:
    """Return whether a process had only constant targets to tune on, and now has more."""
    pairs = zip(processes, _parts(processes, whole), strict=True)
    return any(not process.tuning.rows and part.varies().any() for process, part in pairs)


def extend(processes: Sequence[Process], whole: Problem, settings: Settings) -> list[Process]:
    """Condition the processes on a `joined` problem. They stay as they are."""
    controls = settings.controls._replace(budget=settings.controls.budget / len(processes))
    settings = settings._replace(controls=controls)
    pairs = zip(processes, _parts(processes, whole), strict=True)
    grown = [_extended(process, part, settings) for process, part in pairs]
    tuned_on = processes[0].tuning.rows
    before, after = (len(process.solver.data) for process in (processes[0], grown[0]))
    if tuned_on < _FEW_ROWS and before < _OUTGROWN * tuned_on <= after:
        warn(
            f"partial_fit keeps the hyperparameters that were tuned on {tuned_on} rows, and there "
            f"are now {after}. To tune them again, call fit on all the rows, with warm_start=True."
        )
    return grown


def _extended(process: Process, whole: Problem, settings: Settings) -> Process:
    given = whole.given()
    # Another scale would change what known variances mean to every row of the factor.
    targets = whole.target_scale() if given.noise_variances is None else process.targets
    data = given.observe(whole.X, targets, process.solver.prior.noise)
    size = Size.of(data, len(whole.Y))
    choice.affordable(process.solver.name, size, settings.controls.budget)
    solver = process.solver.extended(data, settings.controls.less(size.data_bytes()))
    return Process.of(solver, targets, given, process.tuning)
