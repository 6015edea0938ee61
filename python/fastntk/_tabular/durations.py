"""Durations and times of day, as people write them."""

import datetime
import re
from collections.abc import Iterable

import isodate
import pytimeparse2
from dateutil import parser

from . import cells
from .table import Column

MINUTES, _EITHER = "minutes", "hours or minutes"
_LONGEST = 48  # characters
#: Python and pandas write a negative duration as whole days back, and then a time forward.
_DAYS_BACK = re.compile(r"(-\d+ days?),? \+?(\d+:\d\d:[\d.]+)")
_TWELVE_HOURS = re.compile(r"\d{1,2}(:\d\d){0,2} ?[ap]\.?m\.?")
_CLOCK = re.compile(r"(\d+):\d\d(:\d\d(?:\.\d+)?)?")


def seconds(cell: object, starts_with_minutes: bool = False) -> float | None:
    """Return a cell in seconds, if it is a duration or a time of day. "1:30" starts with hours by default."""
    if cells.is_duration(cell):
        return cells.number(cell)
    if not isinstance(cell, str) or cells.number(cell) is not None:
        return 0.0 if cells.number(cell) == 0 else None
    if len(cell) > _LONGEST or not any(map(str.isdigit, cell)):
        return None
    try:
        return _parsed(cell, starts_with_minutes)
    except (ValueError, OverflowError):
        return None


def _parsed(text: str, starts_with_minutes: bool) -> float | None:
    if found := _DAYS_BACK.fullmatch(text):
        return sum(pytimeparse2.parse(part, raise_exception=True) for part in found.groups())
    if _TWELVE_HOURS.fullmatch(text):
        return cells.number(parser.parse(text).time())
    if text.startswith(("pt", "-pt")) or re.match(r"-?p\d+dt", text):
        span = isodate.parse_duration(text.upper())
        return span.total_seconds() if isinstance(span, datetime.timedelta) else None
    if (found := _CLOCK.fullmatch(text)) and not found[2]:
        text = f"0:{text:0>5}" if starts_with_minutes else f"{text}:00"
    return cells.number(pytimeparse2.parse(text))


def clocks_of(column: Column, present: Iterable[object], fitted: str) -> str:
    """Return what a column's clocks of two parts start with: MINUTES, _EITHER, or "" for hours.

    "59:30" lacks its hours beside "1:02:15", but "09:30" does not beside "17:02:15". It raises for any doubt.
    """
    clocks = [found for cell in present if (found := _CLOCK.fullmatch(str(cell)))]
    short = max((int(found[1]) for found in clocks if not found[2]), default=None)
    long = max((int(found[1]) for found in clocks if found[2]), default=None)
    if fitted == MINUTES or (fitted == _EITHER and long is None):
        return fitted
    if fitted != _EITHER:
        if short is None or short >= 60 or 2 * (long or 0) >= short:
            return ""
        if short >= 24:
            return _EITHER if long is None else MINUTES
        if long is None:
            return ""
    raise ValueError(
        f"Column {column.name!r} is ambiguous: its clocks of two parts could start with hours or with "
        "minutes, and others have three. Write all of them with hours, minutes and seconds."
    )
