"""From a table's columns to the finite numbers and the levels that the kernel takes."""

import dataclasses
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._util.typing import Bools, Data, Floats, Ints
from .._util.warn import warn
from . import cells
from .table import Column, Table, position_of

_DAY = 86_400.0
#: A time also counts by its place in each of these cycles that the rows cover often enough.
_CYCLES = {"time of day": _DAY, "day of week": 7 * _DAY, "day of year": 365.2425 * _DAY}
_LEAST_CYCLES = 1.5
_MONDAY = 4 * _DAY  # after 1 January 1970
_NEW_LEVEL = -1

# A column of text with more distinct cells than this is no set of levels, if this share
# of them are numbers, or times, or occur only once.
_FEW_CELLS = 20
_MOST = 0.9


@dataclasses.dataclass(frozen=True)
class Feature:
    """One column as the kernel sees it. A table's column gives none, one or several."""

    source: int  # the position of that column
    part: str  # "value", "missing", "level", or one of _CYCLES
    fill: float = 0.0  # in the place of a missing number
    levels: tuple[str, ...] = ()  # the frequent ones first

    def of_numbers(self, values: Floats) -> Floats:
        """Return it for a column of numbers or of times, with NaN where that is missing."""
        if self.part == "missing":
            return np.isnan(values).astype(np.float64)
        return (values - _MONDAY) % _CYCLES[self.part] if self.part in _CYCLES else values

    def of_levels(self, column: Column) -> Floats:
        """Return each cell's position among the levels."""
        positions = {level: k for k, level in enumerate(self.levels)}
        distinct, places = cells.distinct(column)
        found = [positions.get(cells.level(cell), _NEW_LEVEL) for cell in distinct]
        return np.array(found, dtype=np.float64)[places]


class Source(NamedTuple):
    """A column of the table that was fitted."""

    name: Hashable
    kind: str  # "number", "time", "category", "constant" or "identifier"
    spelling: str = cells.ISO

    def numbers(self, column: Column) -> Floats:
        """Read a column like this one, which holds numbers or times."""
        if self.kind == "time":
            return cells.as_times(column, self.spelling)
        return cells.as_numbers(column)


class Encoding(NamedTuple):
    """What a fit has found out about a table's columns."""

    sources: list[Source]
    features: list[Feature]  # the numeric ones first
    has_names: bool

    @property
    def numbers(self) -> int:
        """How many of the features are numeric."""
        return sum(feature.part != "level" for feature in self.features)

    def encode(self, table: Table, estimator: str) -> Floats:
        """Return a matrix with a column for each feature."""
        columns = self._matched(table, estimator)
        read = {
            k: self.sources[k].numbers(column)
            for k, column in columns.items()
            if self.sources[k].kind != "category"
        }
        result = np.empty((len(table), len(self.features)))
        for values, feature in zip(result.T, self.features, strict=True):
            if feature.part == "level":
                values[:] = feature.of_levels(columns[feature.source])
            else:
                values[:] = np.nan_to_num(
                    feature.of_numbers(read[feature.source]), nan=feature.fill
                )
        for source, is_new in self.new_levels(result):
            if len(is_new) > _FEW_CELLS and is_new.all():
                warn(
                    f"Column {self.sources[source].name!r} has none of the levels that the model was "
                    "fitted with. If they are not really new, spell them as they were then."
                )
        return result

    def new_levels(self, X: Floats) -> Iterator[tuple[int, Bools]]:
        """Yield the position of each column in which encoded rows have a new level, and those rows."""
        for values, feature in zip(X.T, self.features, strict=True):
            if feature.part == "level" and (is_new := values == _NEW_LEVEL).any():
                yield feature.source, is_new

    def _matched(self, table: Table, estimator: str) -> dict[int, Column]:
        """Return the columns that are in use, by their position in the fitted table."""
        used = sorted({feature.source for feature in self.features})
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


def _level_features(source: int, column: Column, used: Bools) -> list[Feature]:
    counts = Counter[str]()
    for cell, count in _counted(column, used).items():
        counts[cells.level(cell)] += count
    levels = tuple(sorted(counts, key=lambda level: (-counts[level], level)))
    return [Feature(source, "level", levels=levels)] if len(levels) > 1 else []


def _numeric_features(source: int, values: Floats, is_time: bool) -> list[Feature]:
    present = values[~np.isnan(values)]
    if not len(present):
        return []
    cycles = [name for name, length in _CYCLES.items() if np.ptp(present) >= _LEAST_CYCLES * length]
    features = []
    for part in ["value", "missing", *(cycles if is_time else [])]:
        seen = Feature(source, part).of_numbers(values)
        if np.nanmax(seen) > np.nanmin(seen):
            features.append(Feature(source, part, float(np.nanmedian(seen))))
    return features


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


def fit(table: Table, used: Bools, categorical_features: object) -> Encoding:
    """Look at the rows that are used."""
    declared = _declared(categorical_features, table)
    sources: list[Source] = []
    features: list[Feature] = []
    for k, column in enumerate(table.columns):
        is_declared = k in declared or column.is_categorical
        source = Source(column.name, "category") if is_declared else _kind_of(column, used)
        own: Sequence[Feature] = []
        if source.kind == "category":
            own = _level_features(k, column, used)
        elif source.kind != "identifier":
            own = _numeric_features(k, source.numbers(column)[used], source.kind == "time")
        is_constant = not own and source.kind != "identifier"
        sources.append(source._replace(kind="constant") if is_constant else source)
        features += own
    if not features:
        raise ValueError(
            f"With {used.sum()} sample(s), every column of X is constant or an identifier, as "
            f"{sources[0].name!r} is, so there is nothing to learn from. "
            "If X comes from a file, check its separator."
        )
    features.sort(key=lambda feature: feature.part == "level")
    return Encoding(sources, features, table.has_names)
