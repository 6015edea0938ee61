"""The columns of a fitted table, and any table's cells as the typed columns that the core takes."""

import itertools
from collections import Counter
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._native import tables
from .._native.call import Arguments
from .._util.arrays import plain
from .._util.typing import Floats, Ints, State
from . import cells, dates, quantities
from .table import Column, Table, position_of

USED_KINDS = ("number", "time", "category", "text")


class Source(NamedTuple):
    """A column of the table that was fitted."""

    name: Hashable
    kind: str  # one of USED_KINDS, "constant" or "identifier"
    # The fields of a number's `quantities.Notation`, or else of a `dates.Notation`, if they are known.
    notation: State | None = None
    rounds_levels: bool = False  # in a model of pickle format 2; see `cells.rounded_level`

    @property
    def is_used(self) -> bool:
        return self.kind in USED_KINDS

    def arguments(self, column: Column) -> Arguments:
        """Read a column like this one, as `column` in ntkcore/binding/tables.go takes it."""
        if self.kind == "number":
            fitted = None if self.notation is None else quantities.Notation(**self.notation)
            return ("number", plain(quantities.read(column, fitted)[0]))
        if self.kind == "time":
            seconds, notation = dates.read(column, dates.Notation(**self.notation or {}))
            return ("time", tables.text(notation.zone), plain(seconds))
        if self.rounds_levels:
            distinct, places = cells.distinct(column)
            return category([cells.rounded_level(cell) for cell in distinct], places)
        distinct, places = cells.distinct(column.unrounded())
        if self.kind == "text":
            return ("text", *category([cells.level(cell) for cell in distinct], places)[1:])
        if self.notation:
            moments, _ = dates.moments_of(column, distinct, dates.Notation(**self.notation))
            pairs = zip(distinct, moments, strict=True)
            distinct = [
                moment if moment and isinstance(cell, str) else cell for cell, moment in pairs
            ]
        return category([cells.level(cell) for cell in distinct], places)

    def shown(self, values: Floats) -> NDArray[Any]:
        """Return the core's numbers as this column's."""
        return (1e3 * values).astype("datetime64[ms]") if self.kind == "time" else values


def category(levels: list[str], places: Ints) -> Arguments:
    """Describe the column whose cell in each row is the level at its place."""
    return ("category", tables.fields(levels), np.ascontiguousarray(places, np.int64))


class Schema(NamedTuple):
    """The columns of the table that was fitted."""

    sources: list[Source]
    has_names: bool

    def distinct_names(self) -> list[str]:
        """Return the columns' names as text. Those that would be equal, as 1 and "1", get their positions."""
        names = [str(source.name) for source in self.sources]
        counts = Counter(names)
        return [name if counts[name] == 1 else f"{name} [{k}]" for k, name in enumerate(names)]

    def arguments(self, table: Table, estimator: str) -> Arguments:
        """Describe a table to the core, with a column for each source."""
        columns = self._matched(table, estimator)
        described = (
            source.arguments(columns[k]) if source.is_used else (source.kind,)
            for k, source in enumerate(self.sources)
        )
        return tuple(itertools.chain.from_iterable(described))

    def cells_of(self, table: Table, estimator: str) -> NDArray[Any]:
        """Return a table's cells in the fitted order, with NaN for a lacking column."""
        columns = self._matched(table, estimator)
        given = [columns[k].values if k in columns else np.nan for k in range(len(self.sources))]
        are_numbers = all(np.asarray(own).dtype.kind in "fiub" for own in given)
        result = np.empty((len(table), len(given)), float if are_numbers else object)
        for k, own in enumerate(given):
            is_time = np.asarray(own).dtype.kind in "mM"  # whose nanoseconds would become integers
            result[:, k] = np.asarray(own, f"{np.asarray(own).dtype.kind}8[us]") if is_time else own
        return result

    def _matched(self, table: Table, estimator: str) -> dict[int, Column]:
        """Return the columns by their position in the fitted table. Unused ones may be lacking."""
        if not (self.has_names and table.has_names):
            if len(table.columns) != len(self.sources):
                raise ValueError(
                    f"X has {len(table.columns)} features, but {estimator} is expecting "
                    f"{len(self.sources)} features as input. Without names, columns match by position."
                )
            return dict(enumerate(table.columns))
        names = [column.name for column in table.columns]
        if names == [source.name for source in self.sources]:
            return dict(enumerate(table.columns))
        found = {k: position_of(source.name, names) for k, source in enumerate(self.sources)}
        absent = [self.sources[k] for k, position in found.items() if position is None]
        if lacking := [source.name for source in absent if source.is_used]:
            raise ValueError(
                f"X lacks the columns {lacking[:10]}, which the model was fitted with; it has {names[:10]}. "
                "Add them, with empty cells if their values are unknown."
            )
        return {k: table.columns[position] for k, position in found.items() if position is not None}
