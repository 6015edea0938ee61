"""Which solver to use."""

from ..._util import memory
from ..._util.warn import warn
from ..observations import Observations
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


def choose(name: str, data: Observations, budget: float) -> type[Solver]:
    """Return the named solver, or for "auto" the best one that fits the budget."""
    candidates = _preferred(*data.X.shape) if name == "auto" else [SOLVERS[name]]
    needs = {solver: solver.least_bytes(Size.of(data)) for solver in candidates}
    best = candidates[0]
    chosen = next((solver for solver in candidates if needs[solver] <= budget), candidates[-1])
    limit = f"only {memory.readable(budget)} is available or allowed by max_memory"
    if needs[chosen] > budget:
        remedy = (
            "Fit fewer rows" if name == "auto" else "Use solver='auto', which picks one that fits"
        )
        raise MemoryError(
            f"solver={chosen.name!r} on {len(data):,} rows needs {memory.readable(needs[chosen])}, "
            f"but {limit}. {remedy}, or allow more memory."
        )
    if chosen is not best:
        warn(
            f"solver={best.name!r} needs {memory.readable(needs[best])}, but {limit}. "
            f"Using solver={chosen.name!r}, whose {chosen.approximate} are approximate."
        )
    return chosen
