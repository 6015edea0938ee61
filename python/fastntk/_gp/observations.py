"""A training set, as the analysis of kernels passes it to the core."""

import dataclasses
from typing import NamedTuple

import numpy as np

from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._util.arrays import plain, stored_width
from .._util.typing import Floats, Ints, Rows


@dataclasses.dataclass(frozen=True)
class Observations:
    """Rows X (n, d), standardised targets Y (n, t), and weights (n,) that divide the noise.

    A row may stand for several with different targets. `copies` counts those beyond
    the first, and `scatter` is their weighted sum of squares about Y.
    """

    X: Rows
    Y: Floats
    weights: Floats
    copies: Floats
    scatter: Floats

    @classmethod
    def unmerged(cls, X: Rows, Y: Floats) -> "Observations":
        """Return rows as they are, each of weight 1."""
        return cls(X, Y, np.ones(len(Y)), np.zeros(len(Y)), np.zeros(len(Y)))

    def __len__(self) -> int:
        return len(self.Y)

    def take(self, rows: Ints) -> "Observations":
        """Return some of the rows."""
        return Observations(**{name: values[rows] for name, values in vars(self).items()})

    def arguments(self) -> Arguments:
        """Describe them to the core."""
        per_row = map(plain, (self.weights, self.copies, self.scatter))
        return (*tables.rows(self.X), *tables.matrix(self.Y), *per_row)

    def typical_norm(self) -> float:
        """Return the root mean square norm of the rows, or 1 if all are zero."""
        result = np.empty(1)
        work = 4 * len(self) * stored_width(self.X)
        call("typical_norm", *tables.rows(self.X), Out(result), work=work)
        return float(result[0])


class Originals(NamedTuple):
    """Observations as they were before merging, and their places among the merged rows."""

    places: Ints
    Y: Floats
    weights: Floats


def merge(X: Rows, Y: Floats) -> tuple[Observations, Ints]:
    """Merge equal rows, each of weight 1, into a copy. Also return where each row went."""
    n = len(Y)
    places = np.empty(n, np.int64)
    fields = [np.empty(Y.shape), np.empty(n), np.empty(n), np.empty(n)]
    arguments = (*tables.rows(X), *tables.matrix(Y), Out(places), *map(Out, fields))
    call("merge", *arguments, work=30 * n * (stored_width(X) + Y.shape[1]))
    firsts = np.unique(places, return_index=True)[1]
    return Observations(X[firsts], *(values[: len(firsts)] for values in fields)), places


def standardized(Y: Floats, one_scale: bool = False, weights: Floats | None = None) -> Floats:
    """Return targets with mean 0 and variance 1; with `one_scale`, on average over the columns."""
    means, deviations = np.empty((2, Y.shape[1]))
    weights = np.ones(len(Y)) if weights is None else weights
    arguments = (*tables.matrix(Y), weights, one_scale, Out(means), Out(deviations))
    call("standardize", *arguments, work=30 * Y.size)
    return plain((Y - means) / deviations)


def random_halves(rows: int, count: int, seed: int) -> Ints:
    """Return the positions in `count` random halves of some rows, one half per line."""
    source = np.random.default_rng(seed)
    return np.array([source.permutation(rows)[: (rows + 1) // 2] for _ in range(count)])
