"""A tabular.Model: the one call that fits it, and the one that each of its predictions takes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._native.model import Model, described
from .._native.progress import progress
from .._util import memory
from .._util.arrays import plain
from .._util.once import once
from .._util.typing import Floats, State

_WORK_PER_FEATURE = 10  # multiply-adds, in one entry of a kernel
_NEIGHBORS_WORK = 63**3


class Columns(NamedTuple):
    """A table, as `Schema.arguments` describes it."""

    arguments: Arguments
    rows: int


class TableModel(Model):
    """A regression or a classification."""

    _OPEN = "open_table"

    @classmethod
    def fit(
        cls,
        names: Iterable[object],
        columns: Columns,
        target: Arguments,
        weights: Floats,
        config: State,
        verbose: bool,
    ) -> "TableModel":
        """Call tabular.Fit. The `config` has the plain fields of its Config."""
        table = (tables.names(names), *columns.arguments, *target)
        with progress(verbose) as bars:
            arguments = (bars, tables.fields(config), plain(weights), *table)
            return cls(described(lambda receive: call("fit_table", *arguments, receive)))

    @once
    def _row_work(self) -> float:
        """The multiply-adds for one row's prediction, at most."""
        members = [member for each in self.description["experts"] for member in each["members"]]
        entries = sum(len(member["rows"]) for member in members)
        entry_work = _WORK_PER_FEATURE * len(self.description["features"]) + 100
        return entries * entry_work + 3 * _NEIGHBORS_WORK

    def means(self, columns: Columns) -> Floats:
        """Return the expected targets, (m,)."""
        means = np.empty(columns.rows)
        arguments = (*columns.arguments, Out(means), Out(np.empty(0)))
        self.handle.call("table_means", *arguments, work=columns.rows * self._row_work)
        return means

    # The next two always count as long, since a new level makes the core measure the columns' effects.

    def means_and_deviations(self, columns: Columns) -> tuple[Floats, Floats]:
        """Return the expected targets and the root mean square errors, each (m,)."""
        means, deviations = np.empty(columns.rows), np.empty(columns.rows)
        self.handle.call("table_means", *columns.arguments, Out(means), Out(deviations))
        return means, deviations

    def quantiles(self, columns: Columns, probabilities: Floats) -> Floats:
        """Return the targets' quantiles, (m, q)."""
        result = np.empty((columns.rows, len(probabilities)))
        outputs = (plain(probabilities), *tables.out_matrix(result))
        self.handle.call("table_quantiles", *columns.arguments, *outputs)
        return result

    def log_probabilities(self, columns: Columns) -> Floats:
        """Return those of the classes, (m, classes)."""
        m, classes = columns.rows, len(self.description["classes"])
        what = f"A probability for each of {m:,} rows and {classes:,} classes"
        memory.require(16 * m * classes, what, "Pass fewer rows at a time.")
        result = np.empty((m, classes))
        arguments = (*columns.arguments, *tables.out_matrix(result))
        self.handle.call("table_log_probabilities", *arguments, work=m * self._row_work)
        return result

    def importances(self) -> Floats:
        """Return each column's share in the variation of the predictions."""
        result = np.empty(len(self.description["columns"]))
        self.handle.call("table_importances", Out(result))
        return result

    def warps(self) -> dict[int, tuple[Floats, Floats]]:
        """Return, by each numeric column's position, its knots and the mean warp there, from 0 to 1."""
        experts = self.description["experts"]
        kernels = [member["kernel"] for expert in experts for member in expert["members"]]
        warps = {}
        for k, feature in enumerate(self.description["features"]):
            if feature["part"] == "value":
                own = [kernel["warps"][k] for kernel in kernels]
                heights = np.array([warp["heights"] for warp in own], np.float64)
                knots = np.array(own[0]["knots"], np.float64)
                warps[feature["column"]] = (knots, np.mean(heights / heights[:, -1:], axis=0))
        return warps
