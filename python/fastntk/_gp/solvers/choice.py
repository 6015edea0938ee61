"""Which solver to use."""

import math
from typing import NamedTuple

from ..._util import memory
from ..._util.warn import warn
from .base import Size, Solver
from .cholesky import Cholesky
from .iterative import Iterative
from .neighbors import Neighbors

SOLVERS: dict[str, type[Solver]] = {
    Cholesky.name: Cholesky,
    Iterative.name: Iterative,
    Neighbors.name: Neighbors,
}


def _preferred(rows: int, features: int) -> list[type[Solver]]:
    """Return the solvers that are quick enough, the most exact first."""
    if rows <= 10_000:
        return [Cholesky, Iterative, Neighbors]
    # With many features, the nearest rows say little and are slow to find.
    most_iterative = 50_000 if features <= 20 else 200_000
    return [Iterative, Neighbors] if rows <= most_iterative else [Neighbors]


def _need(solver: type[Solver], size: Size) -> int:
    return size.data_bytes() + solver.least_bytes(size)


def _limit(budget: float) -> str:
    return f"only {memory.readable(budget)} is available or allowed by max_memory"


def affordable(name: str, size: Size, budget: float) -> type[Solver]:
    """Return the named solver or, for "auto", the best one that fits the budget."""
    candidates = _preferred(size.rows, size.features) if name == "auto" else [SOLVERS[name]]
    for solver in candidates:
        if _need(solver, size) <= budget:
            return solver
    targets = f" and {size.targets:,} targets" if size.targets > 1 else ""
    remedy = "Fit fewer rows"
    if name != "auto":
        remedy += ", let solver='auto' approximate if they are rows of numbers"
    raise MemoryError(
        f"solver={solver.name!r} on {size.rows:,} rows{targets} needs "
        f"{memory.readable(_need(solver, size))}, but {_limit(budget)}. {remedy}, or allow more memory."
    )


def choose(name: str, size: Size, budget: float) -> type[Solver]:
    """As `affordable`, and warn if the budget has ruled out a better solver."""
    chosen, best = affordable(name, size, budget), affordable(name, size, math.inf)
    if chosen is not best:
        warn(
            f"solver={best.name!r} needs {memory.readable(_need(best, size))}, but {_limit(budget)}. "
            f"Using solver={chosen.name!r}, whose {chosen.approximate} are approximate."
        )
    return chosen


class Plan(NamedTuple):
    """How to fit with a costly kernel."""

    solver: type[Solver]
    keeps_matrix: bool


def for_costly_kernel(name: str, size: Size, budget: float, processes: int) -> Plan:
    """Plan so many processes of one size, which share any matrix. Warn if that cannot be kept."""

    def need(solver: type[Solver]) -> int:
        return 8 * size.rows**2 + processes * _need(solver, size)

    candidates: list[type[Solver]] = [Cholesky, Iterative] if name == "auto" else [SOLVERS[name]]
    best = candidates[0]
    if size.rows > best.rows_worth_a_matrix:
        return Plan(best, keeps_matrix=False)
    for solver in candidates:
        if need(solver) > budget:
            continue
        if solver is not best:
            warn(
                f"solver={best.name!r} needs {memory.readable(need(best))}, but {_limit(budget)}. "
                f"Using solver={solver.name!r}, whose {solver.approximate} are approximate."
            )
        return Plan(solver, keeps_matrix=True)
    fallback = Neighbors if name == "auto" else best
    if _need(fallback, size) * processes > budget:
        affordable(name, size, budget / processes)  # raises the usual error
    warn(
        f"This kernel is costly, and a fit that keeps its matrix needs "
        f"{memory.readable(need(candidates[-1]))}, but {_limit(budget)}. Using "
        f"solver={fallback.name!r} without the matrix, which computes entries more than once."
    )
    return Plan(fallback, keeps_matrix=False)


def for_precomputed_matrix(size: Size, budget: float, processes: int) -> Plan:
    """Plan processes that share a matrix, which has been copied already, or raise MemoryError."""
    need = processes * _need(Cholesky, size)
    if need > budget:
        raise MemoryError(
            f"An exact fit to a precomputed matrix of {size.rows:,} rows needs "
            f"{memory.readable(need)} beside it, but {_limit(budget)}. "
            "Fit fewer rows, or allow more memory."
        )
    return Plan(Cholesky, keeps_matrix=True)
