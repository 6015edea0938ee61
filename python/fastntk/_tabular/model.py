"""A tabular.Model: the one call that fits it, and the one that each of its predictions takes."""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from .._native import tables
from .._native.abi import Out
from .._native.calibrated import Batch, CalibratedModel, room_for_probabilities
from .._native.call import Arguments, call
from .._native.model import Description, described
from .._native.progress import progress
from .._util import memory
from .._util.arrays import plain
from .._util.once import once
from .._util.typing import Floats, Ints, State

_WORK_PER_FEATURE = 10  # multiply-adds, in one entry of a kernel
_NEIGHBORS_WORK = 63**3


class Columns(Batch):
    """A table, as `Schema.arguments` describes it."""


class TableModel(CalibratedModel):
    """A classification, or a regression of one or several targets."""

    _OPEN = "open_table"
    _MEANS = "table_means"
    _QUANTILES = "table_quantiles"

    @classmethod
    def fit(
        cls,
        names: Iterable[object],
        columns: Columns,
        targets: Mapping[str, Arguments],
        weights: Floats,
        config: State,
        verbose: bool,
    ) -> "TableModel":
        """Call tabular.Fit for each target, by its name. The `config` has the plain fields of its Config."""
        table = (tables.names(names), *columns.arguments)
        outcomes = (tables.names(targets), *itertools.chain.from_iterable(targets.values()))
        with progress(verbose) as bars:
            arguments = (bars, tables.fields(config), plain(weights), *table, *outcomes)
            return cls(described(lambda receive: call("fit_table", *arguments, receive)))

    @property
    def targets(self) -> list[Description]:
        """The description of each target's model."""
        return self.description.get("targets", [self.description])

    def by_target(self, number: Callable[[Description], float | str]) -> Any:
        """Return a number from the description, or an array of those from each target's."""
        numbers = [float(number(own)) for own in self.targets]
        return numbers[0] if len(numbers) == 1 else np.array(numbers)

    @once
    def _row_work(self) -> float:
        """The multiply-adds for one row's prediction of one target, at most."""
        first = self.targets[0]
        members = [member for each in first["experts"] for member in each["members"]]
        entries = sum(len(member["rows"]) for member in members)
        entry_work = _WORK_PER_FEATURE * len(first["features"]) + 100
        return entries * entry_work + 3 * _NEIGHBORS_WORK

    def _work(self, batch: Batch) -> float:
        return batch.length * self._row_work

    def ask(self, method: str, columns: Columns, *arguments: object) -> Any:
        """Return the result of a prediction. Those of several targets lie along its second axis."""
        results = [
            getattr(self, method)(Batch((target, *columns.arguments), columns.length), *arguments)
            for target in range(len(self.targets))
        ]
        if len(results) == 1:
            return results[0]
        if isinstance(results[0], tuple):
            return tuple(np.stack(parts, axis=1) for parts in zip(*results, strict=True))
        return np.stack(results, axis=1)

    def log_probabilities(self, batch: Batch) -> Floats:
        """Return those of the classes, (m, classes)."""
        result = room_for_probabilities(batch, len(self.description["classes"]), "rows")
        arguments = (*batch.arguments, *tables.out_matrix(result))
        self.handle.call("table_log_probabilities", *arguments, work=self._work(batch))
        return result

    @property
    def _outputs(self) -> int:
        """The number of classes, or 1 for each target of a regression."""
        return len(self.description.get("classes", [None]))

    def importances(self) -> Floats:
        """Return each column's share in the variation of the predictions, as a mean over the targets."""
        shares = np.empty((len(self.targets), len(self.targets[0]["columns"])))
        for target, own in enumerate(shares):
            self.handle.call("table_importances", target, Out(own))
        return shares.mean(axis=0)

    def explain(self, columns: Columns, background: Columns | None) -> tuple[Floats, Floats]:
        """Return Shapley values (m, columns, classes or targets), and their base (classes or targets,)."""
        shape = (len(self.targets), columns.length, len(self.targets[0]["columns"]), self._outputs)
        what = f"The values of {columns.length:,} rows"
        memory.require(16 * math.prod(shape), what, "Pass fewer rows at a time.")
        values, bases = np.empty(shape), np.empty((len(self.targets), self._outputs))
        others = (0,) if background is None else (1, *background.arguments)
        for target, own in enumerate(values):
            results = (*tables.out_matrix(own.reshape(columns.length, -1)), Out(bases[target]))
            self.handle.call("table_explain", target, *columns.arguments, *others, *results)
        return np.concatenate(list(values), axis=2), bases.ravel()

    def similar_rows(self, columns: Columns, count: int) -> tuple[Ints, Floats]:
        """Return the positions of each row's nearest training rows, and their similarities."""
        what = f"A list of {count:,} similar rows for each of {columns.length:,}"
        memory.require(16 * columns.length * count, what, "Lower k, or pass fewer rows at a time.")
        positions = np.empty((columns.length, count), np.int64)
        similarities = np.empty(positions.shape)
        results = (Out(positions), *tables.out_matrix(similarities))
        self.handle.call("table_similar_rows", *columns.arguments, *results)
        return positions, similarities

    def effect(self, target: int, feature: int, values: Floats) -> tuple[Floats, Floats]:
        """Return the mean outputs with a feature at each of some values, and their deviations."""
        means, deviations = np.empty((len(values), self._outputs)), np.empty(len(values))
        results = (*tables.out_matrix(means), Out(deviations))
        self.handle.call("table_effect", target, feature, plain(values), *results)
        return means, deviations

    def _kernels(self, target: int) -> list[Description]:
        experts = self.targets[target]["experts"]
        return [member["kernel"] for expert in experts for member in expert["members"]]

    def knots(self, target: int, feature: int) -> Floats:
        """Return some quantiles of a numeric feature, from the least to the largest value."""
        return np.array(self._kernels(target)[0]["warps"][feature]["knots"], np.float64)

    def warps(self) -> dict[int, tuple[Floats, Floats]]:
        """Return, by each numeric column's position, its knots and the mean warp there, from 0 to 1."""
        by_column: dict[int, list[Description]] = {}
        for target, description in enumerate(self.targets):
            for k, feature in enumerate(description["features"]):
                if feature["part"] == "value":
                    own = [kernel["warps"][k] for kernel in self._kernels(target)]
                    by_column.setdefault(feature["column"], []).extend(own)
        return {column: _mean_warp(warps) for column, warps in by_column.items()}


def _mean_warp(warps: list[Description]) -> tuple[Floats, Floats]:
    knots = np.array(warps[0]["knots"], np.float64)
    heights = [np.interp(knots, own["knots"], own["heights"]) / own["heights"][-1] for own in warps]
    return knots, np.mean(heights, axis=0)
