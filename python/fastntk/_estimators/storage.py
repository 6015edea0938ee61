"""The pickle format of fitted estimators: plain arrays, numbers and parameters.

A change to what is stored needs a new FORMAT_VERSION, a migration from the last
one, and a sample in tests/stored.
"""

import dataclasses

from .._gp.observations import Observations, TargetScale
from .._gp.prior import Prior
from .._gp.problem import Given
from .._gp.process import Process, Tuning
from .._gp.solvers.choice import SOLVERS
from .._kernels.known import KnownEntries
from .._util.typing import Rows, State
from . import precomputed
from .migrations import MIGRATIONS

FORMAT_VERSION = 2


def dump(attributes: State) -> State:
    """Return the state to pickle, given an estimator's attributes."""
    state = {**attributes, "format_version": FORMAT_VERSION}
    if "_processes" in state:
        state["processes"] = [_dump_process(process) for process in state.pop("_processes")]
    return state


def load(state: State) -> State:
    """Return an estimator's attributes, given its pickled state."""
    state = dict(state)
    version = state.pop("format_version", None)
    if version not in range(1, FORMAT_VERSION + 1):
        raise ValueError(
            f"This estimator was stored in format {version}, but this fastntk reads formats up to "
            f"{FORMAT_VERSION}; upgrade fastntk to open it."
        )
    for older in range(version, FORMAT_VERSION):
        MIGRATIONS[older](state)
    if "processes" in state:
        state["_processes"] = [_load_process(process) for process in state.pop("processes")]
    return state


def _dump_process(process: Process) -> State:
    solver = process.solver
    solved = {field.name: getattr(solver, field.name) for field in dataclasses.fields(solver)}
    return {
        "solver": solver.name,
        "prior": _dump_prior(solved.pop("prior")),
        "data": vars(solved.pop("data")),
        "solved": solved,
        "targets": process.targets._asdict(),
        "given": process.given._asdict(),
        "tuning": process.tuning._asdict(),
        "new_noise": process.new_noise,
    }


def _dump_prior(prior: Prior) -> State:
    state = prior._asdict()
    del state["known"]
    if prior.known is not None:
        state["matrix"] = prior.known.matrix
        if prior.known.is_precomputed:
            state["kernel"] = precomputed.NAME
    return state


def _load_prior(state: State, rows: Rows) -> Prior:
    """Any matrix is that of the solver's rows or, if precomputed, the one that was given."""
    fields = dict(state)
    matrix = fields.pop("matrix", None)
    prior = Prior(**fields)
    if matrix is None:
        return prior
    if isinstance(prior.kernel, str):
        known = KnownEntries.precomputed(matrix)
    else:
        known = KnownEntries(prior.kernel, rows, matrix)
    return prior._replace(kernel=known.kernel, known=known)


def _load_process(state: State) -> Process:
    data = Observations(**state["data"])
    prior = _load_prior(state["prior"], data.X)
    return Process(
        solver=SOLVERS[state["solver"]](prior, data, **state["solved"]),
        targets=TargetScale(**state["targets"]),
        given=Given(**state["given"]),
        tuning=Tuning(**state["tuning"]),
        new_noise=state["new_noise"],
    )
