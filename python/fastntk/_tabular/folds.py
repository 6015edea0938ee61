"""Which rows each kernel is learned on, solved on, and tested on."""

import bisect
from typing import NamedTuple

import numpy as np

from .._native import threads
from .._util import memory
from .._util.typing import Ints
from .._util.warn import warn

FOLDS = 3
BLOCK_ROWS = 700  # as in tabular.Lesson
_MOST_LEARNED = 3 * BLOCK_ROWS
_MOST_EXACT = 10_000
# Beyond that, each kernel is solved on a part of the rows, and all are tested on the same ones.
_MOST_IN_A_PART = 8000
_FEWEST_IN_A_PART = 500
_MOST_TESTED = 5000


class Fold(NamedTuple):
    """Positions among the distinct rows, which come in random order."""

    learned: Ints
    solved: Ints
    held_out: Ints  # the last of those solved, which makes their leave-one-out values cheap


class Plan(NamedTuple):
    """The folds, which between them hold out all rows, or else never see the first ones."""

    folds: list[Fold]
    unseen: int = 0

    @property
    def is_exact(self) -> bool:
        """Whether each kernel is solved on all rows."""
        return not self.unseen

    def tested(self, places: Ints) -> Ints:
        """Return which of the given rows, at these places, get honest predictions."""
        return np.flatnonzero(self.is_exact | (places < self.unseen))


class Size(NamedTuple):
    """What a fit's memory depends on."""

    given_rows: int
    rows: int  # distinct ones
    columns: int
    coordinates: int  # at least as many as the kernel has
    targets: int

    def need(self, solved: int) -> int:
        """Return the bytes for a fit that solves on so many rows at a time."""
        per_row = 4 * self.columns + 3 * self.coordinates + 30 * self.targets + 40
        block = min(self.rows, BLOCK_ROWS) + 16
        per_learner = block * (
            2 * block + 4 * (self.columns + self.coordinates + self.targets) + 200
        )
        learning = min(threads.count(), 2 * FOLDS) * per_learner
        solving = solved * (solved + solved // FOLDS**2 + 3 * (self.columns + self.coordinates))
        neighbors = min(2 * 10**6, 5000 * self.rows)
        return 8 * (self.given_rows * per_row + max(learning, solving, neighbors))


def plan(size: Size, budget: float) -> Plan:
    """Solve on all rows if that is quick and fits the budget, or else on parts of them."""
    if size.rows <= _MOST_EXACT and size.need(size.rows) <= budget:
        return _cross_fitted(size.rows)
    unseen = min(size.rows // 5, _MOST_TESTED)
    wanted = min(size.rows - unseen, _MOST_IN_A_PART)
    affordable = bisect.bisect(range(1, wanted + 1), budget, key=size.need)
    limit = f"only {memory.readable(budget)} is available or allowed by max_memory"
    if affordable < _FEWEST_IN_A_PART:
        need = memory.readable(size.need(min(size.rows, _FEWEST_IN_A_PART)))
        raise MemoryError(
            f"A table of {size.rows:,} rows, {size.columns:,} features and {size.targets:,} classes "
            f"or targets needs {need}, but {limit}. Fit fewer rows or columns, or allow more memory."
        )
    best = size.rows if size.rows <= _MOST_EXACT else wanted
    if affordable < best:
        warn(
            f"Solving on {best:,} rows at a time needs {memory.readable(size.need(best))}, but {limit}. "
            f"Using {affordable:,} at a time, and each row's neighbours, which is approximate."
        )
    return _in_parts(size.rows, unseen, affordable)


def _from_its_start(rows: Ints, fold: int) -> Ints:
    """Rotate the rows, so that each fold's first ones differ."""
    return np.roll(rows, -fold * len(rows) // FOLDS)


def _cross_fitted(n: int) -> Plan:
    folds, rows = [], np.arange(n)
    for fold in range(min(FOLDS, n)):
        rest, held_out = rows[rows % FOLDS != fold], rows[fold::FOLDS]
        learned = _from_its_start(rest, fold)[:_MOST_LEARNED]
        folds.append(Fold(learned, np.r_[rest, held_out], held_out))
    return Plan(folds)


def _in_parts(n: int, unseen: int, part: int) -> Plan:
    orders = [_from_its_start(np.arange(unseen, n), fold) for fold in range(FOLDS)]
    return Plan([Fold(rows[:_MOST_LEARNED], rows[:part], rows[:0]) for rows in orders], unseen)
