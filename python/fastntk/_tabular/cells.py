"""What the cells of a column mean: numbers, times or levels, however they are stored."""

import datetime
import decimal
import math
import numbers
import re
import sys
from collections.abc import Callable, Collection, Hashable, Sequence
from functools import partial
from typing import Any

import numpy as np

from .._util.typing import Bools, Floats, Ints
from .table import Column

#: Among numbers and times, these stand for a missing one. Among levels they are levels.
_MARKERS = {"na", "n/a", "#n/a", "nan", "nat", "null", "none", "?", "-", "--", "."}
_TRUTHS = {"true": 1.0, "false": 0.0}
_SCALARS = (
    numbers.Number,
    np.bool_,
    np.datetime64,
    datetime.date,
    datetime.time,
    datetime.timedelta,
)

ISO = "ISO 8601"
_DAYS = [f"{a}{s}{b}{s}{c}" for s in "/.-" for a, b, c in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))]
_DAYS += ["%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%Y", "%d-%b-%y"]
_DAYS += ["%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]
_MONTHS = ["%Y-%m", "%m/%Y", "%b %Y", "%B %Y"]
_CLOCKS = ["%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p"]
#: The ways to write a time that are recognised, as for `strptime`.
SPELLINGS = [ISO, *_DAYS, *_MONTHS, *_CLOCKS]
SPELLINGS += [f"{day} {clock}" for day in _DAYS for clock in _CLOCKS]

_WRITTEN_NUMBER = re.compile(
    r"[-+(]?[$€£¥]?\s?[-+]?\d[\d.,'\s]*(e[-+]?\d+)?([%$€£¥)]| [a-z°μ/²³]{1,5})?"
)
_WRITTEN_TIME = re.compile(r"\d{1,4}([./-])\w{1,3}\1\d{1,4}\b.*|\d{1,2}:\d\d.*")


def distinct(column: Column) -> tuple[list[object], Ints]:
    """Return a column's distinct cells, with None for an empty one, and each row's place among them."""
    if column.values.dtype.kind not in "OUST":
        values, places = np.unique(column.values, return_inverse=True)
        return [None if value != value else value for value in values], places
    seen: dict[object, int] = {}
    for row, cell in enumerate(cells := column.values.tolist()):
        if not (isinstance(cell, str | bytes) or _is_one_value(cell)):
            raise TypeError(
                f"Column {column.name!r} has a {type(cell).__name__} in row {row}, "
                "but each cell of this argument must be a string, a number or a time."
            )
    places = np.array([seen.setdefault(cell, len(seen)) for cell in cells])
    return [_tidied(cell) for cell in seen], places


def _is_one_value(cell: object) -> bool:
    return isinstance(cell, Hashable) and not isinstance(cell, Collection | complex)


def _is_period(cell: object) -> bool:
    return isinstance(cell, getattr(sys.modules.get("pandas"), "Period", ()))


def _is_empty(cell: object) -> bool:
    # pandas' NA is not even unequal to itself.
    return cell is None or type(cell).__name__ == "NAType" or (cell != cell) is True


def folded(text: str) -> str:
    """Return text without letter case and needless spaces."""
    return " ".join(text.split()).casefold()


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


def empty_rows(column: Column) -> Bools:
    """Return which of a column's cells are empty."""
    cells, places = distinct(column)
    return np.array([cell is None for cell in cells])[places]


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


def instant(cell: Any, spelling: str = ISO) -> float | None:
    """Return a cell as seconds since 1970, if it is a time. One without a zone counts as UTC."""
    if _is_period(cell):
        return cell.asfreq("us", how="start").ordinal / 10**6
    if isinstance(cell, np.datetime64):
        return float((cell - np.datetime64(0, "s")) / np.timedelta64(1, "s"))
    if isinstance(cell, str):
        cell = _parsed(cell.upper(), spelling) or _parsed(cell.upper(), ISO)
    if not isinstance(cell, datetime.date):
        return None
    if not isinstance(cell, datetime.datetime):
        cell = datetime.datetime(cell.year, cell.month, cell.day)
    return (cell if cell.tzinfo else cell.replace(tzinfo=datetime.timezone.utc)).timestamp()


def _parsed(text: str, spelling: str) -> datetime.datetime | None:
    try:
        if spelling == ISO:
            return datetime.datetime.fromisoformat(text.replace("Z", "+00:00"))
        return datetime.datetime.strptime(text, spelling)
    except ValueError:
        return None


def looks_like_a_number(cell: object) -> bool:
    """Return whether a cell is a number, or one as people write them, such as "1.234,5 €"."""
    return number(cell) is not None or bool(_WRITTEN_NUMBER.fullmatch(str(cell)))


def looks_like_a_time(cell: object) -> bool:
    """Return whether a cell is a time, in any spelling."""
    return instant(cell) is not None or bool(_WRITTEN_TIME.fullmatch(str(cell)))


def level(cell: object) -> str:
    """Return the name of a cell's level. 1, 1.0 and "01" are the same, and so are True and "true".

    A time or a duration is the same however it is stored, and so is a short fraction in single and
    double precision. For a Go program, columns.Level gives the same names.
    """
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
    if value is None and (seconds := instant(cell)) is not None:
        return f"time {seconds!r}"
    if value is None or not math.isfinite(value):
        return str(cell)
    return str(int(value)) if value.is_integer() else repr(value)


def as_numbers(column: Column, remedy: str = "") -> Floats:
    """Return a column with NaN for what is missing, or raise at the first cell that is no number."""
    if column.values.dtype.kind in "fiub":
        values = column.values.astype(np.float64, copy=False)
    else:
        values = _read(column, number, "numbers", remedy)
    if (too_large := np.abs(values) > 1e300).any():
        usual = (
            "Replace an infinity, or a number beyond 1e300, with a smaller one or an empty cell."
        )
        raise column.fault(int(too_large.argmax()), "has", remedy or usual)
    return values


def as_times(column: Column, spelling: str) -> Floats:
    """Return a column in seconds, with NaN for what is missing, or raise at a cell that is no time."""
    if column.values.dtype.kind == "M":
        return (column.values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return _read(column, partial(instant, spelling=spelling), "times")


def _read(
    column: Column, read: Callable[[object], float | None], expected: str, remedy: str = ""
) -> Floats:
    cells, places = distinct(column)
    found = [math.nan if is_missing(cell) else read(cell) for cell in cells]
    if None in found:
        row = int(np.array([value is None for value in found])[places].argmax())
        remedy = remedy or _remedy(cells[places[row]], row)
        raise column.fault(row, f"holds {expected}, but has", remedy)
    return np.array(found)[places]


def _remedy(cell: object, row: int) -> str:
    if_codes = "If its cells are codes, name it in categorical_features, or drop it."
    if isinstance(cell, str) and looks_like_a_time(cell):
        return f"Convert the column, say with pandas.to_datetime and its format. {if_codes}"
    if isinstance(cell, str) and looks_like_a_number(cell):
        return f"Drop any units, and read the file with its decimal and thousands separators. {if_codes}"
    header = " If that is a header, skip the title above it when you read the file." * (row < 3)
    return f"Correct or empty such cells, or name the column in categorical_features.{header}"


def spellings_of(cells: Sequence[Hashable]) -> list[str]:
    """Return the spellings in which all these cells are times, without those that change nothing."""
    fitting = [s for s in SPELLINGS if all(instant(cell, s) is not None for cell in cells[:20])]
    readings: dict[tuple[float | None, ...], str] = {}
    for spelling in fitting[:1] if ISO in fitting else fitting:
        readings.setdefault(tuple(instant(cell, spelling) for cell in cells), spelling)
    return [spelling for reading, spelling in readings.items() if None not in reading]
