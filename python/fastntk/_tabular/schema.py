"""What each column of a table holds, and its cells as the typed columns that the core takes."""

import itertools
from collections import Counter
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from .._native import tables
from .._native.call import Arguments
from .._util.arrays import plain
from .._util.typing import Bools, Data, Ints
from . import cells
from .table import Column, Table, position_of

# A column of text with more distinct cells than this is no set of levels, if this share
# of them are numbers, or times, or occur only once.
_FEW_CELLS = 20
_MOST = 0.9


class Source(NamedTuple):
    """A column of the table that was fitted."""

    name: Hashable
    kind: str  # "number", "time", "category", "constant" or "identifier"
    spelling: str = cells.ISO
    rounds_levels: bool = False  # in a model of pickle format 2; see `cells.rounded_level`

    @property
    def is_used(self) -> bool:
        return self.kind in ("number", "time", "category")

    def arguments(self, column: Column) -> Arguments:
        """Read a column like this one, as `column` in ntkcore/binding/tables.go takes it."""
        if self.kind == "number":
            return ("number", plain(cells.as_numbers(column)))
        if self.kind == "time":
            return ("time", plain(cells.as_times(column, self.spelling)))
        if self.rounds_levels:
            distinct, places = cells.distinct(column)
            return category([cells.rounded_level(cell) for cell in distinct], places)
        distinct, places = cells.distinct(column.unrounded())
        return category([cells.level(cell) for cell in distinct], places)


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

    def _matched(self, table: Table, estimator: str) -> dict[int, Column]:
        """Return the columns that are in use, by their position in the fitted table."""
        used = [k for k, source in enumerate(self.sources) if source.is_used]
        if not (self.has_names and table.has_names):
            if len(table.columns) != len(self.sources):
                raise ValueError(
                    f"X has {len(table.columns)} features, but {estimator} is expecting "
                    f"{len(self.sources)} features as input. Without names, columns match by position."
                )
            return {k: table.columns[k] for k in used}
        names = [column.name for column in table.columns]
        found = {k: position_of(self.sources[k].name, names) for k in used}
        if lacking := [self.sources[k].name for k, position in found.items() if position is None]:
            raise ValueError(
                f"X lacks the columns {lacking[:10]}, which the model was fitted with; it has {names[:10]}. "
                "Add them, with empty cells if their values are unknown."
            )
        return {k: table.columns[position] for k, position in found.items() if position is not None}


def _counted(column: Column, used: Bools) -> Counter[object]:
    """Count the cells in the rows that are used."""
    distinct, places = cells.distinct(column)
    counts = Counter[object]()
    for place, count in zip(*np.unique(places[used], return_counts=True), strict=True):
        counts[distinct[place]] += count
    return counts


def _kind_of(column: Column, used: Bools) -> Source:
    """Decide by the cells in the rows that are used."""
    if column.values.dtype.kind in "fiubmM":
        return Source(column.name, "time" if column.values.dtype.kind == "M" else "number")
    counts = {cell: n for cell, n in _counted(column, used).items() if not cells.is_missing(cell)}
    present, many = list(counts), len(counts) > _FEW_CELLS
    if present and all(cells.number(cell) is not None for cell in present):
        return Source(column.name, "number")
    spellings = cells.spellings_of(present) if present else []
    if len(spellings) > 1:
        raise ValueError(
            f"Column {column.name!r} holds dates such as {present[0]!r}, which could be {spellings[0]} or "
            f"{spellings[1]}. Convert it, say with pandas.to_datetime and the right format."
        )
    if spellings:
        return Source(column.name, "time", spellings[0])
    # Reading these two kinds will raise, and name a cell that does not fit.
    if many and np.mean([cells.looks_like_a_time(cell) for cell in present]) >= _MOST:
        return Source(column.name, "time")
    if many and np.mean([cells.looks_like_a_number(cell) for cell in present]) >= _MOST:
        return Source(column.name, "number")
    is_identifier = many and len(counts) >= _MOST * sum(counts.values())
    return Source(column.name, "identifier" if is_identifier else "category")


def _declared(setting: Data, table: Table) -> Ints:
    """Return the positions of the columns in an estimator's `categorical_features`."""
    if setting is None:
        return np.empty(0, np.int64)
    keys = list(setting) if np.iterable(setting) and not isinstance(setting, str) else [setting]
    names = [column.name for column in table.columns]
    if len(keys) == len(names) and all(isinstance(key, bool | np.bool_) for key in keys):
        return np.flatnonzero(keys)
    positions = []
    for key in keys:
        position = position_of(key, names)
        if position is None and isinstance(key, int | np.integer) and 0 <= key < len(names):
            position = int(key)
        if position is None or isinstance(key, bool | np.bool_):
            raise ValueError(
                f"categorical_features has {key!r}, which is neither the name nor the position of a "
                f"column; X has {len(names)}, such as {names[:10]}."
            )
        positions.append(position)
    return np.array(positions, np.int64)


def infer(table: Table, used: Bools, categorical_features: object) -> Schema:
    """Look at the rows that are used. The core then finds the columns that are constant."""
    declared = _declared(categorical_features, table)
    sources = [
        Source(column.name, "category")
        if k in declared or column.is_categorical
        else _kind_of(column, used)
        for k, column in enumerate(table.columns)
    ]
    return Schema(sources, table.has_names)
