"""The training set as tuning and the solvers see it."""

import dataclasses
from typing import NamedTuple

import numpy as np

from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._util.arrays import plain, stored_width
from .._util.typing import Bools, Floats, Ints, Rows
from .sampler import Sampler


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

    def sample(self, size: int, sampler: Sampler) -> "Observations":
        """Return at most `size` random rows."""
        return self if size >= len(self) else self.take(sampler.sample(len(self), size))

    def with_rows(self, X: Rows) -> "Observations":
        """Return the same observations at another form of their rows."""
        return dataclasses.replace(self, X=X)

    def with_targets(self, columns: Bools) -> "Observations":
        """Return some of the targets."""
        return self if columns.all() else dataclasses.replace(self, Y=self.Y[:, columns])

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


def merge(X: Rows, Y: Floats, weights: Floats) -> tuple[Observations, Ints]:
    """Merge equal rows, as gp.Merge does, into a copy. Also return where each row went."""
    n = len(Y)
    places = np.empty(n, np.int64)
    fields = [np.empty(Y.shape), np.empty(n), np.empty(n), np.empty(n)]
    arguments = (*tables.rows(X), *tables.matrix(Y), plain(weights), Out(places), *map(Out, fields))
    call("merge", *arguments, work=30 * n * (stored_width(X) + Y.shape[1]))
    firsts = np.unique(places, return_index=True)[1]
    return Observations(X[firsts], *(values[: len(firsts)] for values in fields)), places


class TargetScale(NamedTuple):
    """Targets are mean + scale · standardised ones, column by column."""

    mean: Floats
    scale: Floats

    @classmethod
    def of(cls, Y: Floats, weights: Floats, one_scale: bool = False) -> "TargetScale":
        """Measure each column, as gp.Standardize does."""
        mean, scale = np.empty((2, Y.shape[1]))
        arguments = (*tables.matrix(Y), plain(weights), one_scale, Out(mean), Out(scale))
        call("standardize", *arguments, work=30 * Y.size)
        return cls(mean, scale)

    def standardize(self, Y: Floats) -> Floats:
        """Take targets out of their own units."""
        result = np.subtract(Y, self.mean, order="C")
        result /= self.scale
        return result

    def restore(self, Y: Floats) -> Floats:
        """Undo `standardize`."""
        return self.mean + self.scale * Y
