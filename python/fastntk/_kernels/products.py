"""Products with kernel matrices that are never stored. Without Y, white noise counts."""

from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._native import tables
from .._native.abi import Out
from .._native.call import Handle, call
from .._util import arrays
from .._util.typing import Floats, Rows
from .base import Description


class Product(Protocol):
    """K(X, Y) for checked rows."""

    def times(self, V: Floats) -> Floats:
        """Return K V, (n, t), for V (m, t)."""

    def both_ways(self, V: Floats, U: Floats) -> tuple[Floats, Floats]:
        """Return K V and Kᵀ U from one pass. It needs a Y that is not X."""


class FusedProduct:
    """The core computes each tile of K, and multiplies it while it is in cache."""

    def __init__(self, description: Description, X: Rows, Y: Rows | None) -> None:
        def prepared(rows: Rows) -> Handle:
            work = description.work(rows, 10 * rows.shape[0])
            return Handle("prepare", *description.arguments, *tables.rows(rows), work=work)

        self._shape = (X.shape[0], (X if Y is None else Y).shape[0])
        self._sides = (prepared(X), 0 if Y is None or Y is X else prepared(Y))
        self._entries_work = description.work(X, self._shape[0] * self._shape[1])

    def _work(self, V: Floats) -> float:
        return self._entries_work + 2 * self._shape[0] * V.size

    def times(self, V: Floats) -> Floats:
        result = np.empty((self._shape[0], V.shape[1]))
        call("apply", *self._sides, V.shape[1], Out(result), arrays.plain(V), work=self._work(V))
        return result

    def both_ways(self, V: Floats, U: Floats) -> tuple[Floats, Floats]:
        down, across = (np.empty((size, V.shape[1])) for size in self._shape)
        factors = (Out(down), arrays.plain(V), Out(across), arrays.plain(U))
        call("apply_both", *self._sides, V.shape[1], *factors, work=self._work(V))
        return down, across


class BlockProduct:
    """Any kernel computes a few rows of K at a time."""

    def __init__(self, kernel: Kernel, X: Rows, Y: Rows | None) -> None:
        self._kernel = kernel
        self._alone = Y is None
        self._X = X.astype(float, copy=False)
        self._Y = self._X if Y is None else Y.astype(float, copy=False)

    def _blocks(self) -> Iterator[tuple[slice, Floats]]:
        for rows in arrays.blocks(self._X.shape[0], self._Y.shape[0]):
            block = self._kernel(self._X[rows], self._Y)
            if self._alone:  # white noise inside a product shows only here
                square = block[:, rows]
                square[:] = self._kernel(self._X[rows])
            yield rows, block

    def times(self, V: Floats) -> Floats:
        result = np.empty((self._X.shape[0], V.shape[1]))
        for rows, block in self._blocks():
            result[rows] = arrays.product(block, V)
        return result

    def both_ways(self, V: Floats, U: Floats) -> tuple[Floats, Floats]:
        down = np.empty((self._X.shape[0], V.shape[1]))
        across = np.zeros((self._Y.shape[0], V.shape[1]))
        for rows, block in self._blocks():
            down[rows] = arrays.product(block, V)
            across += arrays.product(block.T, U[rows])
        return down, across


class SumProduct:
    """Scaled products, plus a constant in every entry and white noise on the diagonal."""

    def __init__(
        self, rows: int, terms: Sequence[tuple[float, Product]], constant: float, white: float
    ) -> None:
        self._rows = rows
        self._terms = terms
        self._constant = constant
        self._white = white

    def _constant_times(self, V: Floats, rows: int) -> Floats:
        return np.tile(self._constant * V.sum(axis=0), (rows, 1))

    def times(self, V: Floats) -> Floats:
        result = self._constant_times(V, self._rows)
        if self._white:
            result += self._white * V
        for scale, term in self._terms:
            result += scale * term.times(V)
        return result

    def both_ways(self, V: Floats, U: Floats) -> tuple[Floats, Floats]:
        down = self._constant_times(V, len(U))
        across = self._constant_times(U, len(V))
        for scale, term in self._terms:
            term_down, term_across = term.both_ways(V, U)
            down += scale * term_down
            across += scale * term_across
        return down, across
