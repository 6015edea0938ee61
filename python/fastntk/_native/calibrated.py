"""The predictions that the models of tables and of items share."""

from typing import ClassVar, NamedTuple

import numpy as np

from .._util import memory
from .._util.arrays import plain
from .._util.typing import Floats
from . import tables
from .abi import Out
from .call import LONG, Arguments
from .model import Model


class Batch(NamedTuple):
    """Some rows or items, described to the core."""

    arguments: Arguments
    length: int


class CalibratedModel(Model):
    """A regression or a classification. A subclass names the core's operations."""

    _MEANS: ClassVar[str]
    _QUANTILES: ClassVar[str]

    def _work(self, batch: Batch) -> float:
        """Return the multiply-adds for the means, at most."""
        return LONG

    def means(self, batch: Batch) -> Floats:
        """Return the expected targets, (m,)."""
        means = np.empty(batch.length)
        arguments = (*batch.arguments, Out(means), Out(np.empty(0)))
        self.handle.call(self._MEANS, *arguments, work=self._work(batch))
        return means

    # The next two always count as long: in a table, a new level makes the core measure the error there.

    def means_and_deviations(self, batch: Batch) -> tuple[Floats, Floats]:
        """Return the expected targets and the root mean square errors, each (m,)."""
        means, deviations = np.empty(batch.length), np.empty(batch.length)
        self.handle.call(self._MEANS, *batch.arguments, Out(means), Out(deviations))
        return means, deviations

    def quantiles(self, batch: Batch, probabilities: Floats) -> Floats:
        """Return the targets' quantiles, (m, q)."""
        result = np.empty((batch.length, len(probabilities)))
        outputs = (plain(probabilities), *tables.out_matrix(result))
        self.handle.call(self._QUANTILES, *batch.arguments, *outputs)
        return result


def room_for_probabilities(batch: Batch, classes: int, noun: str) -> Floats:
    """Return an empty array (m, classes), or raise if the memory is short."""
    what = f"A probability for each of {batch.length:,} {noun} and {classes:,} classes"
    memory.require(16 * batch.length * classes, what, f"Pass fewer {noun} at a time.")
    return np.empty((batch.length, classes))
