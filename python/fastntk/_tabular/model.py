"""A tabular.Model: the one call that fits it, and the one that each of its predictions takes."""

from collections.abc import Iterable

import numpy as np

from .._native import tables
from .._native.abi import Out
from .._native.calibrated import Batch, CalibratedModel, room_for_probabilities
from .._native.call import Arguments, call
from .._native.model import described
from .._native.progress import progress
from .._util.arrays import plain
from .._util.once import once
from .._util.typing import Floats, State

_WORK_PER_FEATURE = 10  # multiply-adds, in one entry of a kernel
_NEIGHBORS_WORK = 63**3


class Columns(Batch):
    """A table, as `Schema.arguments` describes it."""


class TableModel(CalibratedModel):
    """A regression or a classification."""

    _OPEN = "open_table"
    _MEANS = "table_means"
    _QUANTILES = "table_quantiles"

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

    def _work(self, batch: Batch) -> float:
        return batch.length * self._row_work

    def log_probabilities(self, columns: Columns) -> Floats:
        """Return those of the classes, (m, classes)."""
        result = room_for_probabilities(columns, len(self.description["classes"]), "rows")
        arguments = (*columns.arguments, *tables.out_matrix(result))
        self.handle.call("table_log_probabilities", *arguments, work=self._work(columns))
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
