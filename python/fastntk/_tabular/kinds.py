"""Decide what each column of a table holds, by all its cells in the rows that are used."""

from collections import Counter

import numpy as np

from .._util.typing import Bools, Data, Ints
from . import cells, dates, quantities
from .schema import Schema, Source
from .table import Column, Table, position_of

# A column with more distinct cells than this is no set of levels, if this share of them are numbers,
# or times, or occur only once. Reading the first two kinds will then name any cell that does not fit.
_FEW_CELLS = 20
_MOST = 0.9
#: Phrases are free text if this share of the rows have one of their own, as new rows then will.
_NOVEL = 0.1


def infer(table: Table, used: Bools, categorical_features: object) -> Schema:
    """The core then finds the columns that are constant, and the texts that are mere codes."""
    declared = _declared(categorical_features, table)
    sources = [
        _as_category(column, used)
        if k in declared or column.is_categorical
        else _source_of(column, used)
        for k, column in enumerate(table.columns)
    ]
    for column, source in zip(table.columns, sources, strict=True):
        if source.kind == "text":
            _check_separator(column, is_alone=len(sources) == 1)
    return Schema(sources, table.has_names)


def _check_separator(column: Column, is_alone: bool) -> None:
    """Raise if a text holds whole lines of a file: its name has their separator too, or each has as many."""
    lines = [cell for cell in cells.sample(column.values.tolist()) if isinstance(cell, str)]
    for separator in ";\t|" + "," * is_alone:
        counts = [line.count(separator) for line in lines] or [0]
        is_in_name = separator in str(column.name) and np.median(counts) > 0
        if is_in_name or (is_alone and separator != "," and min(counts) == max(counts) > 1):
            raise ValueError(
                f"Column {column.name!r} holds whole lines of a file, such as {lines[0]!r}. "
                f"Read the file with the separator {separator!r}."
            )


def _present(column: Column, used: Bools) -> Counter[object]:
    """Count the cells that are not missing."""
    distinct, places = cells.distinct(column)
    counts = Counter[object]()
    for place, count in zip(*np.unique(places[used], return_counts=True), strict=True):
        if not cells.is_missing(distinct[place]):
            counts[distinct[place]] += count
    return counts


def _source_of(column: Column, used: Bools) -> Source:
    if column.values.dtype.kind in "fiubmM":
        kind = "time" if column.values.dtype.kind == "M" else "number"
    else:
        kind = _kind_of(_present(column, used))
    if kind == "number":
        return Source(column.name, kind, quantities.read(column)[1]._asdict())
    if kind == "time":
        return Source(column.name, kind, dates.read(column)[1]._asdict())
    return Source(column.name, kind)


def _kind_of(counts: Counter[object]) -> str:
    if not counts:
        return "category"
    present, are_many = list(counts), len(counts) > _FEW_CELLS
    others = [cell for cell in present if cells.number(cell) is None]
    # A few cells that are no plain numbers may decide, so the sample must not miss them.
    sample = list(dict.fromkeys([*cells.sample(present), *others[:3]]))
    if not others:
        return "time" if dates.are_dotted_months(present) else "number"
    if dates.are_times(sample, _MOST if are_many else 1):
        return "time"
    if not are_many:
        return "number" if quantities.are_plainly_numbers(present) else "category"
    if quantities.are_mostly_numbers(sample, _MOST):
        return "number"
    return "text" if _is_text(counts) else "category"


def _is_text(counts: Counter[object]) -> bool:
    rows, once = sum(counts.values()), sum(count == 1 for count in counts.values())
    are_phrases = np.mean([len(str(cell).split()) >= 3 or len(str(cell)) >= 20 for cell in counts])
    return len(counts) >= _MOST * rows or bool(once >= _NOVEL * rows and are_phrases >= 0.5)


def _as_category(column: Column, used: Bools) -> Source:
    """Levels that are dates beyond doubt keep their notation, so that another spelling finds them."""
    present = list(_present(column, used))
    if not present or not dates.are_times(cells.sample(present), 1):
        return Source(column.name, "category")
    try:
        return Source(column.name, "category", dates.moments_of(column, present, None)[1]._asdict())
    except ValueError:
        return Source(column.name, "category")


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
