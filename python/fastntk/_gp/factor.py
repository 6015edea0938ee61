"""A Cholesky factor, by the core's rules for jitter."""

from typing import NamedTuple

import numpy as np

from .._native import tables
from .._native.call import call
from .._util.arrays import plain
from .._util.typing import Floats


class Factor(NamedTuple):
    """K = UᵀU. Only the upper triangle of U counts."""

    U: Floats

    @classmethod
    def of(cls, K: Floats) -> "Factor":
        """Factorise K, which may be overwritten. A singular K gets jitter, with a warning."""
        K = plain(K)
        call("factorize", *tables.out_matrix(K), work=len(K) ** 3 / 30)
        return cls(K)

    def solve(self, right: Floats) -> Floats:
        """Return K⁻¹ right."""
        return self._applied("solve", right)

    def whiten(self, cross: Floats) -> Floats:
        """Return cross U⁻¹. For cross = k(Z, X), its rows' products are k(Z, X) K⁻¹ k(X, Z)."""
        return self._applied("whiten", cross)

    def _applied(self, operation: str, matrix: Floats) -> Floats:
        result = np.array(matrix, dtype=np.float64, order="C")
        work = len(self.U) * result.size / 10
        call(operation, *tables.matrix(self.U), *tables.out_matrix(result), work=work)
        return result


def solve_once(K: Floats, right: Floats) -> Floats:
    """Return K⁻¹ right, without jitter, or raise SingularError. K may be overwritten."""
    result = np.array(right, dtype=np.float64, order="C")
    arguments = (*tables.out_matrix(plain(K)), *tables.out_matrix(result))
    call("solve_once", *arguments, work=len(K) ** 3 / 30)
    return result
