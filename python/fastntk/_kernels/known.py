"""A kernel's matrix on some rows, kept so that none of its entries is computed twice."""

from typing import NoReturn

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._util import memory
from .._util.typing import Data, Floats, Ints, Rows
from . import blocks, fingerprint
from .blocks import Matrix

_UNKNOWN = -1


class Precomputed(Kernel):
    """Stands for a kernel of which only a matrix is known. Its rows are positions in that."""

    def __init__(self) -> None:
        pass  # scikit-learn reads the parameters from this signature

    @staticmethod
    def rows(positions: Ints) -> Floats:
        """Return the rows that stand for some positions in the matrix."""
        return positions.astype(np.float64)[:, None]

    @staticmethod
    def positions(rows: Rows) -> Ints:
        """Undo `rows`."""
        return rows[:, 0].astype(np.int64)

    def __call__(self, X: Data, Y: Data | None = None, eval_gradient: bool = False) -> NoReturn:
        raise ValueError("A precomputed kernel cannot be evaluated; call the kernel that made it.")

    def diag(self, X: Data) -> NoReturn:
        self(X)

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "precomputed"


class KnownEntries:
    """A noise-free kernel with its matrix on some distinct rows, which it knows by their content."""

    def __init__(self, kernel: Kernel, rows: Rows, matrix: Floats) -> None:
        self.kernel = kernel
        self.matrix = matrix
        self._positions = {key: at for at, key in enumerate(fingerprint.of_each_row(rows))}

    @classmethod
    def precomputed(cls, matrix: Floats) -> "KnownEntries":
        """Return a matrix without a kernel behind it."""
        return cls(Precomputed(), Precomputed.rows(np.arange(len(matrix))), matrix)

    @property
    def is_precomputed(self) -> bool:
        """Whether nothing but the matrix is known."""
        return isinstance(self.kernel, Precomputed)

    def positions(self, X: Rows) -> Ints:
        """Return each row's position in the matrix, or a negative number if it has none."""
        keys = fingerprint.of_each_row(X)
        return np.array([self._positions.get(key, _UNKNOWN) for key in keys], np.int64)

    def __call__(self, X: Rows, Y: Rows | None = None) -> Floats:
        """Return K(X, Y), for which the kernel computes only what the matrix lacks."""
        down = self.positions(X)
        across = down if Y is None else self.positions(Y)
        old_rows, new_rows = _split(down)
        old_columns, new_columns = _split(across)
        if not (new_rows.size or new_columns.size):
            return self.matrix[np.ix_(down, across)]
        result = memory.empty(len(down), len(across))
        kept = self.matrix[np.ix_(down[old_rows], across[old_columns])]
        result[np.ix_(old_rows, old_columns)] = kept
        if Y is None:
            mixed = self._computed(X[new_rows], X[old_rows])
            result[np.ix_(new_rows, old_rows)] = mixed
            result[np.ix_(old_rows, new_rows)] = mixed.T
            result[np.ix_(new_rows, new_rows)] = self._computed(X[new_rows], None)
        else:
            result[new_rows] = self._computed(X[new_rows], Y)
            result[np.ix_(old_rows, new_columns)] = self._computed(X[old_rows], Y[new_columns])
        return result

    def _computed(self, X: Rows, Y: Rows | None) -> Floats:
        return blocks.in_memory(Matrix(self.kernel, X, Y))


def _split(positions: Ints) -> tuple[Ints, Ints]:
    """Return where the known rows are, and where the others."""
    return np.flatnonzero(positions != _UNKNOWN), np.flatnonzero(positions == _UNKNOWN)
