"""A column's distinct cells, and what each means by its type alone: a number, a time or a level."""

import datetime
import decimal
import math
import numbers
import sys
import unicodedata
from collections.abc import Collection, Hashable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from .._util.typing import Bools, Floats, Ints
from .table import Column

#: Among numbers and times, these stand for a missing one. Among levels they are levels.
_MARKERS = {"na", "n/a", "#n/a", "nan", "nat", "null", "none", "?", "-", "--", "–", "—", "."}
_TRUTHS = {"true": 1.0, "false": 0.0}
_SCALARS = (
    numbers.Number,
    np.bool_,
    np.datetime64,
    datetime.date,
    datetime.time,
    datetime.timedelta,
)

_SAMPLE_SIZE = 200


def distinct(column: Column) -> tuple[list[object], Ints]:
    """Return a column's distinct cells, with None for an empty one, and each row's place among them."""
    if column.values.dtype.kind not in "OUST":
        values, places = np.unique(column.values, return_inverse=True)
        return [None if value != value else value for value in values], places
    cells = column.values.tolist()
    for kind in set(map(type, cells)):
        if not (issubclass(kind, str | bytes) or _is_one_value(kind)):
            row = [type(cell) for cell in cells].index(kind)
            raise TypeError(
                f"Column {column.name!r} has a {kind.__name__} in row {row}, "
                "but each cell of this argument must be a string, a number or a time."
            )
    seen = {cell: place for place, cell in enumerate(dict.fromkeys(cells))}
    places = np.fromiter(map(seen.__getitem__, cells), np.int64, len(cells))
    return [folded(cell) or None if type(cell) is str else _tidied(cell) for cell in seen], places


def _is_one_value(kind: type) -> bool:
    return issubclass(kind, Hashable) and not issubclass(kind, Collection | complex)


def _is_period(cell: object) -> bool:
    return isinstance(cell, getattr(sys.modules.get("pandas"), "Period", ()))


def _is_empty(cell: object) -> bool:
    # pandas' NA is not even unequal to itself.
    return cell is None or type(cell).__name__ == "NAType" or (cell != cell) is True


def folded(text: str) -> str:
    """Return text in one normal form, without letter case and needless spaces, as words.Fold does in Go."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return " ".join(text.split())


def _tidied(cell: object) -> object:
    if isinstance(cell, bytes):
        cell = cell.decode(errors="replace")
    if _is_empty(cell) or (isinstance(cell, np.generic) and cell != cell):
        return None
    if isinstance(cell, _SCALARS) or _is_period(cell):
        return cell
    return folded(str(cell)) or None  # intervals, UUIDs and the like count as their text


def is_missing(cell: object) -> bool:
    """Return whether one of the `distinct` cells counts as missing among numbers or times."""
    return cell is None or (isinstance(cell, str) and cell in _MARKERS)


def sample(present: Sequence[object]) -> Sequence[object]:
    """Return a few hundred cells, from all through a column."""
    return present[:: len(present) // _SAMPLE_SIZE + 1]


def empty_rows(column: Column) -> Bools:
    """Return which of a column's cells are empty."""
    cells, places = distinct(column)
    return np.array([cell is None for cell in cells])[places]


def is_duration(cell: object) -> bool:
    """Return whether a cell's type is that of a duration or a time of day."""
    return isinstance(cell, datetime.timedelta | np.timedelta64 | datetime.time)


def number(cell: object) -> float | None:
    """Return a cell as a number, if it is one. Durations and times of day count in seconds."""
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        return float(np.timedelta64(cell) / np.timedelta64(1, "s"))
    if isinstance(cell, datetime.time):
        return 3600 * cell.hour + 60 * cell.minute + cell.second + cell.microsecond / 1e6
    if isinstance(cell, str) and (cell in _TRUTHS or "_" in cell):  # float() reads 1_0 as 10
        return _TRUTHS.get(cell)
    if _is_period(cell):  # a year is a number, however it is stored
        return number(str(cell))
    if isinstance(cell, np.datetime64 | np.complexfloating):
        return None
    try:
        return float(cell)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        return None
    except OverflowError:
        return math.inf


def from_iso(text: str) -> datetime.datetime | None:
    """Return a folded text as a time, if it is one in ISO 8601."""
    try:
        return datetime.datetime.fromisoformat(text.upper().replace("Z", "+00:00"))
    except ValueError:
        return None


def moment(cell: Any) -> datetime.datetime | None:
    """Return a cell as a time, if its type is that of one. A period counts as its start."""
    if _is_period(cell):
        cell = np.datetime64(cell.asfreq("us", how="start").ordinal, "us")
    if isinstance(cell, np.datetime64):
        cell = cell.astype("datetime64[us]").item()
    if isinstance(cell, datetime.datetime):
        return cell
    return (
        datetime.datetime(cell.year, cell.month, cell.day)
        if isinstance(cell, datetime.date)
        else None
    )


def _instant(cell: object) -> float | None:
    """Return a time in seconds since 1970. One without a zone counts as UTC."""
    if isinstance(cell, np.datetime64):
        return float((cell - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if (found := from_iso(cell) if isinstance(cell, str) else moment(cell)) is None:
        return None
    has_offset = found.utcoffset() is not None
    return (found if has_offset else found.replace(tzinfo=datetime.timezone.utc)).timestamp()


def level(cell: object) -> str:
    """Return the name of a cell's level. 1, 1.0 and "01" are the same, and so are True and "true".

    A time or a duration is the same however it is stored, and so is a short fraction in single and
    double precision. For a Go program, columns.Level gives the same names.
    """
    if isinstance(cell, str):
        return _level_of_text(cell)
    if isinstance(cell, datetime.timedelta | np.timedelta64):
        cell = _seconds(cell)
    elif isinstance(cell, decimal.Decimal) and math.isfinite(cell) and cell == int(cell):
        cell = int(cell)
    return rounded_level(cell)


def _seconds(duration: Any) -> float:
    """Return a duration's seconds, rounded once, so that its unit makes no difference."""
    # NumPy would drop the nanoseconds of pandas' Timedelta.
    duration = np.timedelta64(getattr(duration, "asm8", duration))
    second = np.timedelta64(1, "s")
    if np.datetime_data(duration.dtype)[0] in ("Y", "M"):  # by their mean lengths
        duration = duration.astype(second.dtype)
    tick = np.result_type(duration, second)
    return int(duration.astype(tick).astype(np.int64)) / int(second.astype(tick).astype(np.int64))


def rounded_level(cell: object) -> str:
    """As `level`, but NumPy's durations keep their unit, and a Decimal is rounded to float64.

    Models of pickle format 2 hold these names, from which the exact ones cannot be recovered.
    """
    if cell is None:
        return ""
    if _is_period(cell):
        cell = folded(str(cell))
    if isinstance(cell, numbers.Integral) or (isinstance(cell, str) and cell.isdecimal()):
        return str(cell if isinstance(cell, np.timedelta64) else int(cell))
    value = number(str(cell) if isinstance(cell, np.float32) else cell)
    if value is None and (seconds := _instant(cell)) is not None:
        return f"time {seconds!r}"
    if value is None or not math.isfinite(value):
        return str(cell)
    return str(int(value)) if value.is_integer() else repr(value)


#: Predictions meet the same few texts again and again.
_level_of_text = lru_cache(maxsize=1 << 12)(rounded_level)


def by_row(
    column: Column, values: Sequence[float | None], places: Ints, expected: str, remedy: str = ""
) -> Floats:
    """Return each row's value, given those of the `distinct` cells, or raise at the first None."""
    if None not in values:
        return np.array(values)[places]
    row = int(np.array([value is None for value in values])[places].argmax())
    is_early = row < 3 < len(places)
    header = " If that is a header, skip the title above it when you read the file." * is_early
    usual = f"Correct or empty such cells, or name the column in categorical_features.{header}"
    raise column.fault(row, f"holds {expected}, but has", remedy or usual)
