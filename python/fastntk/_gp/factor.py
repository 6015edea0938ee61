"""The one Cholesky factor."""

from typing import NamedTuple

import numpy as np

from .._native import tables
from .._native.call import Arguments, call
from .._util.arrays import plain
from .._util.typing import Floats


class Factor(NamedTuple):
    """K = L Lᵀ. Only the lower triangle of L counts."""

    L: Floats

    @classmethod
    def of(cls, K: Floats, *, jitter: bool = True) -> "Factor":
        """Factorise K, which may be overwritten.

        A singular K gets jitter, with a warning, or else raises SingularError.
        """
        K = plain(K)
        call("factorize", *tables.out_matrix(K), jitter, work=len(K) ** 3 / 30)
        return cls(K)

    def arguments(self) -> Arguments:
        """Describe it to the core."""
        return tables.matrix(self.L)

    def solve(self, right: Floats) -> Floats:
        """Return K⁻¹ right."""
        return self._applied("solve", right)

    def whiten(self, cross: Floats) -> Floats:
        """Return cross L⁻ᵀ. For cross = k(Z, X), its rows' products are k(Z, X) K⁻¹ k(X, Z)."""
        return self._applied("whiten", cross)

    def _applied(self, operation: str, matrix: Floats) -> Floats:
        result = np.array(matrix, dtype=np.float64, order="C")
        work = len(self.L) * result.size / 10
        call(operation, *self.arguments(), *tables.out_matrix(result), work=work)
        return result
