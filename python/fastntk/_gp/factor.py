"""The one Cholesky factor."""

from typing import NamedTuple

import numpy as np

from .._native import tables
from .._native.call import Arguments, call
from .._util import memory
from .._util.arrays import plain
from .._util.typing import Floats


class _Room:
    """A square array in whose corner a factor grows, while its earlier sizes stay in use."""

    def __init__(self, order: int) -> None:
        side = (order + max(order // 8, 64)) | 8  # no power of two, which caches take badly
        what = f"The factor for {order:,} rows"
        memory.require(8 * side * side, what, "Free some memory, or use solver='neighbors'.")
        self.storage = memory.empty(side, side)
        self._claims: dict[int, object] = {}

    def claim(self, order: int) -> bool:
        """Return True to the first who would grow the factor of this order, and False to all others."""
        own = object()
        return self._claims.setdefault(order, own) is own


class Factor(NamedTuple):
    """K = UᵀU. Only the upper triangle of U counts."""

    U: Floats
    room: _Room | None = None  # of which U is the corner

    @classmethod
    def of(cls, K: Floats) -> "Factor":
        """Factorise K, which may be overwritten. A singular K gets jitter, with a warning."""
        K = plain(K)
        call("factorize", *tables.out_matrix(K), work=len(K) ** 3 / 30)
        return cls(K)

    def arguments(self) -> Arguments:
        """Describe it to the core."""
        return (len(self.U), *tables.matrix(self.U if self.room is None else self.room.storage))

    def enlarged(self, order: int, shared: bool) -> "Factor":
        """Return a factor to complete, with this one in its corner, uncopied if that may be `shared`."""
        room, known = self.room, len(self.U)
        if shared and order == known:
            return self
        if not (shared and room and order <= len(room.storage) and room.claim(known)):
            room = _Room(order)
            room.storage[:known, :known] = self.U
        return Factor(room.storage[:order, :order], room)

    def solve(self, right: Floats) -> Floats:
        """Return K⁻¹ right."""
        return self._applied("solve", right)

    def whiten(self, cross: Floats) -> Floats:
        """Return cross U⁻¹. For cross = k(Z, X), its rows' products are k(Z, X) K⁻¹ k(X, Z)."""
        return self._applied("whiten", cross)

    def _applied(self, operation: str, matrix: Floats) -> Floats:
        result = np.array(matrix, dtype=np.float64, order="C")
        work = len(self.U) * result.size / 10
        call(operation, *self.arguments(), *tables.out_matrix(result), work=work)
        return result


def solve_once(K: Floats, right: Floats) -> Floats:
    """Return K⁻¹ right, without jitter, or raise SingularError. K may be overwritten."""
    result = np.array(right, dtype=np.float64, order="C")
    arguments = (*tables.out_matrix(plain(K)), *tables.out_matrix(result))
    call("solve_once", *arguments, work=len(K) ** 3 / 30)
    return result
