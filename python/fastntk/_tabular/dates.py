"""Dates and times as people write them. dateutil reads a cell; the whole column settles what that cannot."""

import datetime
import math
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import numpy as np
from babel import dates as cldr
from dateutil import parser

from .._util.typing import Floats
from . import cells, quantities, zones
from .table import Column

#: The order of a column that holds only times of day, which models of pickle format 2 put on 1 January 1900.
CLOCK = "clock"
_START_OF_1900 = -2_208_988_800

_LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pt")  # of the months' names
_LONGEST = 64  # characters
# Until its century is known, a year of two digits lies in this one, which has the leap years of 2000.
_NO_CENTURY = 400
_NO_YEAR = datetime.datetime(4, 1, 1)
_TRIPLE = re.compile(r"(?<![\d:.])(\d{4}|\d\d?)([./-])(\d\d?)\2(\d{4}|\d\d?)(?![\d:])")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([t ]\d\d:.*)?|\d{4}-w\d\d(-\d)?|\d{8}t.*")
_HOUR = re.compile(r"\d:\d\d|\d ?[ap]m")
_YEAR = r"((?:1[89]|2[01])\d\d)"
_MONTH_AND_TWO_DIGITS = r"([^\W\d]{3})(?:-| ?['’])(\d\d)"
#: Patterns at the start of a cell that dateutil would misread, each with a plain spelling.
_REWRITES: tuple[tuple[str, str | Callable[[re.Match[str]], str]], ...] = (
    (r"(\d+)年(\d+)月(\d+)日", r"\1-\2-\3 "),
    (r"(\d+)\. (\d+)\. (\d+)\.?", r"\1.\2.\3"),
    (rf"{_YEAR}:?(\d\d):?(\d\d) ", r"\1-\2-\3 "),
    (r"(\S+) (\d\d)\.(\d\d)\.(\d\d)$", r"\1 \2:\3:\4"),
    (r"(\S+\d{4}):(\d\d:\d\d)", r"\1 \2"),
    # A month or a quarter stands for its first day.
    (rf"{_YEAR}[-/m](\d\d?)$", r"\1-\2-1"),
    (rf"(\d\d?)[-/.]{_YEAR}$", r"\2-\1-1"),
    (rf"{_MONTH_AND_TWO_DIGITS}$", r"1 \1 \2"),
    (r"q([1-4])[-/ ]?(\d{4})$", r"\2q\1"),
    (r"(\d{4})[- ]?q([1-4])$", lambda found: f"{found[1]}-{3 * int(found[2]) - 2}-1"),
)
#: Years of two digits that run across the present may lie so far ahead, as due dates do.
_MOST_YEARS_AHEAD = 10


class Notation(NamedTuple):
    """How a column writes its times, as far as its cells show that."""

    order: str = ""  # such as "d/m/y", for dates that do not start with a year of four digits
    last_year: int = 0  # that two digits can stand for; 0 is the present one
    zone: str = ""
    labels: tuple[str, ...] = ()  # of the zones, if the cells have several; see `zones.of_column`


class _Words(parser.parserinfo):
    """dateutil's words, with the months of more languages, and no guess at a century."""

    JUMP = [*parser.parserinfo.JUMP, "de"]  # noqa: RUF012

    def __init__(self) -> None:
        widths: tuple[Literal["wide", "abbreviated"], ...] = ("wide", "abbreviated")
        lists = [cldr.get_month_names(width, locale=own) for own in _LANGUAGES for width in widths]
        self.MONTHS = [
            (*english, *(names[month].rstrip(".") for names in lists))
            for month, english in enumerate(parser.parserinfo.MONTHS, 1)
        ]
        super().__init__()

    def convertyear(self, year: int, century_specified: bool = False) -> int:
        return _NO_CENTURY + year if year < 100 else year


_words = cache(_Words)


def _by_dateutil(text: str, default: datetime.datetime) -> datetime.datetime:
    text = re.sub(r"(utc|gmt)(?=[-+])", "", text)  # after which dateutil would flip the sign
    return parser.parse(text.upper(), _words(), default=default, tzinfos=zones.from_text)


def _date_of(triple: re.Match[str], order: str) -> datetime.datetime:
    first, _, second, third = triple.groups()
    fields = dict(
        zip("ymd" if len(first) == 4 else order[::2], (first, second, third), strict=True)
    )
    if len(fields["y"]) == 1:
        raise ValueError
    return datetime.datetime(
        _words().convertyear(int(fields["y"])), int(fields["m"]), int(fields["d"])
    )


@lru_cache(maxsize=1 << 16)
def _parsed(text: str, order: str) -> datetime.datetime | None:
    if len(text) > _LONGEST:
        return None
    if _ISO.fullmatch(text) and (moment := cells.from_iso(text)):
        return moment
    for pattern, plain in _REWRITES:
        text = re.sub(f"^{pattern}", plain, text).strip()
    try:
        if triple := _TRIPLE.search(text):
            return _at_hour(
                _date_of(triple, order or "d/m/y"), text.replace(triple[0], " ").strip(" ,.")
            )
        if any(map(_words().month, re.findall(r"[^\W\d]+", text))):
            moment = _by_dateutil(text, _NO_YEAR)
            return None if moment.year == _NO_YEAR.year else moment
    except (ValueError, OverflowError):
        pass
    return None


def _at_hour(day: datetime.datetime, rest: str) -> datetime.datetime | None:
    """Add what else a cell holds: a time of day, a zone, or the day's name."""
    rest = " ".join(word for word in rest.split() if _words().weekday(word.strip(",.")) is None)
    if not rest:
        return day
    if not _HOUR.search(rest):
        return None
    moment = cells.from_iso(f"{day.date().isoformat()}t{rest}") or _by_dateutil(rest, day)
    return moment if moment.date() == day.date() else None


def _moment(cell: object, order: str) -> datetime.datetime | None:
    return _parsed(cell, order) if isinstance(cell, str) else cells.moment(cell)


def are_times(present: Sequence[object], least_share: float) -> bool:
    """Return whether so many of some distinct cells are times, in some order of day and month."""
    orders = ("d/m/y", "m/d/y", "y/m/d")
    found = [any(_moment(cell, order) for order in orders) for cell in present]
    return bool(np.mean(found) >= least_share)


def are_dotted_months(present: Sequence[object]) -> bool:
    """Return whether cells that could be numbers are months, such as "03.2024"."""
    texts = [str(cell) for cell in present]
    are_months = all(re.fullmatch(rf"(0[1-9]|1[0-2])\.{_YEAR}", text) for text in texts)
    return are_months and any(text.startswith("0") for text in texts)


def _check_years(column: Column, present: Sequence[object]) -> None:
    """Raise if the numbers in cells such as "Aug-24" end where the days of a month do."""
    matches = (re.fullmatch(_MONTH_AND_TWO_DIGITS, str(cell)) for cell in present)
    numbers = {int(found[2]): found[0] for found in matches if found and _words().month(found[1])}
    if numbers and min(numbers) > 0 and max(numbers) in (30, 31) and len(numbers) > 12:
        raise ValueError(
            f"Column {column.name!r} is ambiguous: {numbers[max(numbers)]!r} could end in a year or in "
            "a day. Write the years in full, or name the column in categorical_features."
        )


def _order_of(column: Column, present: Sequence[object], known: str) -> str:
    """Return the order of day, month and year that suits most cells, or raise if several do."""
    triples = {cell: _TRIPLE.search(cell) for cell in present if isinstance(cell, str)}
    open_ones = {text: found for text, found in triples.items() if found and len(found[1]) < 4}
    if not open_ones:
        return known
    texts, separator = list(open_ones), next(iter(open_ones.values()))[2]
    orders = [separator.join(letters) for letters in ("dmy", "mdy", "ymd")]
    if known != orders[-1] and not _may_start_with_years(list(open_ones.values())):
        orders.pop()
    readings = {order: [_parsed(text, order) for text in texts] for order in orders}
    fewest = min(reading.count(None) for reading in readings.values())
    best = [order for order in orders if readings[order].count(None) == fewest]
    if known in best:
        return known
    if fewest or len(best) == 1:
        return best[0]
    for text, *moments in zip(texts, *(readings[order] for order in best), strict=True):
        if len(set(moments)) > 1:
            raise ValueError(
                f"Column {column.name!r} is ambiguous: dates such as {text!r} could be {' or '.join(best)}. "
                "Convert it, say with pandas.to_datetime and its format, or name it in categorical_features."
            )
    return ""


def _may_start_with_years(triples: Sequence[re.Match[str]]) -> bool:
    """Years of two digits mostly come last. They may come first if the last field varies as days do."""
    firsts, lasts = ({int(found[field]) for found in triples} for field in (1, 4))
    varies_as_days = len(lasts) >= len(firsts) and (triples[0][2] == "-" or len(lasts) > 12)
    return max(firsts) > 31 or varies_as_days


def _lacks_century(moment: datetime.datetime) -> bool:
    return _NO_CENTURY <= moment.year < _NO_CENTURY + 100


def _last_year_for(moments: Sequence[datetime.datetime]) -> int:
    """Return the end of a hundred years that keep these in the past, and leave later ones room."""
    today = datetime.date.today().year
    short = {own.year for own in moments if _lacks_century(own)}
    years = sorted(today - (today - year) % 100 for year in short)
    if not years:
        years = sorted(own.year for own in moments) or [today]
    elif len(years) > 1 and (gaps := np.diff(years)).max() > 50:
        # They run across the present, and must stay in one century to keep their order.
        latest = years[gaps.argmax()]
        is_near = latest + 100 <= today + _MOST_YEARS_AHEAD
        return latest + 100 * is_near + int(gaps.max()) // 2
    return max((years[0] + years[-1]) // 2 + 49, years[-1])


def _in_century(moment: datetime.datetime, last_year: int) -> datetime.datetime:
    if not _lacks_century(moment):
        return moment
    return moment.replace(year=last_year - (last_year - moment.year) % 100)


def moments_of(
    column: Column, distinct: Sequence[object], fitted: Notation | None
) -> tuple[list[datetime.datetime | None], Notation]:
    """Return each distinct cell as a time, or None; and the order and the century that they took."""
    _check_years(column, distinct)
    order = _order_of(column, distinct, fitted.order if fitted else "")
    each = [_moment(cell, order) for cell in distinct]
    last_year = fitted.last_year if fitted else _last_year_for([own for own in each if own])
    last_year = last_year or datetime.date.today().year
    return [own and _in_century(own, last_year) for own in each], Notation(order, last_year)


def read(column: Column, fitted: Notation | None = None) -> tuple[Floats, Notation]:
    """Return a column in local seconds since 1970, with NaN for what is missing, and its notation.

    The clock is that of any fitted column. It raises at a cell that is no time, and for any doubt.
    """
    if fitted and fitted.order == CLOCK:
        return quantities.read(column)[0] + _START_OF_1900, fitted
    if column.values.dtype.kind == "M":
        return _read_array(column, fitted)
    distinct, places = cells.distinct(column)
    moments, own = moments_of(column, distinct, fitted)
    if fitted is None:
        zone, labels = zones.of_column(column, [moment for moment in moments if moment])
        fitted = own._replace(zone=zone, labels=labels)
    each: list[float | None] = [math.nan if cells.is_missing(cell) else None for cell in distinct]
    for k, moment in enumerate(moments):
        if moment:
            each[k] = zones.local_seconds(column, moment, fitted.zone, fitted.labels)
    return cells.by_row(column, each, places, "times"), fitted


def _read_array(column: Column, fitted: Notation | None) -> tuple[Floats, Notation]:
    """NumPy's times have no zone."""
    present = column.values[~np.isnat(column.values)]
    ends = [present.min(), present.max()] if len(present) else []
    moments = [moment for end in ends if (moment := cells.moment(end))]
    if fitted and moments:
        zones.local_seconds(column, moments[0], fitted.zone, fitted.labels)  # for its check
    seconds = (column.values - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    return seconds, fitted or Notation(last_year=_last_year_for(moments))
