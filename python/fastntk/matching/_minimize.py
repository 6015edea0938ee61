"""Global minimisation in one variable."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize_scalar

from .._util.typing import Floats


def polish(objective: Callable[[float], float], grid: Floats, values: Floats, dips: int) -> float:
    """Refine the grid's lowest local minima by Brent's method, and return the best point."""
    padded = np.r_[np.inf, values, np.inf]
    lows = np.flatnonzero((values < padded[:-2]) & (values <= padded[2:]))
    best = float(grid[values.argmin()])
    least = values.min()
    ceiling = 2 * values[np.isfinite(values)].max()  # the method cannot take infinity
    for i in lows[np.argsort(values[lows], kind="stable")][:dips]:
        low, high = grid[max(i - 1, 0)], grid[min(i + 1, len(grid) - 1)]
        found = minimize_scalar(
            lambda x: min(objective(x), ceiling),
            bounds=(low, high),
            options={"xatol": 1e-4 * (high - low)},
        )
        if found.fun < least:
            best, least = float(found.x), found.fun
    return best
