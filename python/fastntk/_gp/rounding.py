"""Make up for a kernel matrix's rounding, which in float32 far exceeds the least noise."""

import numpy as np

from .._native.call import SingularError
from .._util import arrays
from .._util.typing import Floats
from .factor import solve_once

# Shares of the diagonal. The first lies far below gp.NoiseFloor, and so needs no repair.
_HARMLESS = 1e-10
_SHARES = (1e-8, 1e-7, 1e-6, 1e-5, 1e-4, 1e-3)
_MARGIN = 2  # leaves the least eigenvalue as far above zero as rounding took it below


def repair(matrix: Floats) -> bool:
    """Raise a symmetric matrix's diagonal, in place, if rounding has made it indefinite.

    Return False, and change nothing, if it is more indefinite than rounding can explain.
    """
    diagonal = arrays.diagonal(matrix)
    # A row of zeros needs a positive pivot too.
    sizes = np.maximum(diagonal, 1e-6 * diagonal.mean() or 1.0)
    if _is_definite(matrix, _HARMLESS * sizes):
        return True
    for share in _SHARES:
        if _is_definite(matrix, share * sizes):
            diagonal += _MARGIN * share * sizes
            return True
    return False


def _is_definite(matrix: Floats, extra: Floats) -> bool:
    """Try to factorise matrix + diag(extra) in the upper triangle, and then restore that."""
    diagonal = arrays.diagonal(matrix)
    original = diagonal.copy()
    diagonal += extra
    try:
        solve_once(matrix, np.zeros((len(matrix), 1)))
    except SingularError:
        return False
    finally:
        arrays.mirror_lower(matrix)
        diagonal[:] = original
    return True
