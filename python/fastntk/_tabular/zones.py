"""Time zones. A model sees the hour on the clock of its fitted column, so later times must lead to that."""

import datetime
import zoneinfo
from collections import Counter
from collections.abc import Sequence
from functools import cache

from .table import Column

UTC = "UTC"
_EPOCH = datetime.datetime(1970, 1, 1)


class _Abbreviation(datetime.tzinfo):
    """A name such as "CST", which does not settle an offset."""

    def __init__(self, name: str) -> None:
        self._name = name

    def tzname(self, _: datetime.datetime | None) -> str:
        return self._name

    def utcoffset(self, _: datetime.datetime | None) -> None:
        return None

    def dst(self, _: datetime.datetime | None) -> None:
        return None


def from_text(name: str | None, offset: int | None) -> datetime.tzinfo | None:
    """Return the zone of a cell in which dateutil has found this name and this offset in seconds."""
    if offset is not None:
        return datetime.timezone(datetime.timedelta(seconds=offset))
    return _Abbreviation(name) if name else None


def _label(moment: datetime.datetime) -> str:
    """Return the name of a time's zone, its offset as in "+09:00", its abbreviation, or else nothing."""
    if name := getattr(moment.tzinfo, "key", None) or getattr(moment.tzinfo, "zone", None):
        return str(name)
    if (offset := moment.utcoffset()) is None:
        return moment.tzname() or ""
    return datetime.timezone(offset).tzname(None).removeprefix(UTC) or UTC


@cache
def _zone(name: str) -> datetime.tzinfo | None:
    if name == UTC:
        return datetime.timezone.utc
    if name[0] in "+-":
        return datetime.datetime.strptime(name, "%z").tzinfo
    return zoneinfo.ZoneInfo(name)


def of_column(column: Column, moments: Sequence[datetime.datetime]) -> tuple[str, tuple[str, ...]]:
    """Return the zone of all these times. If they have several, return "" and their labels."""
    labels = tuple(sorted({_label(moment) for moment in moments}))
    if labels in ((), ("",)):
        return "", ()
    if "" in labels:
        raise ValueError(
            f"Column {column.name!r} has times with a zone, such as {labels[-1]}, and others without. "
            "Give all of them one, or none."
        )
    if any(moment.utcoffset() is None for moment in moments):
        return "", labels
    zone = labels[0] if len(labels) == 1 else _zone_with_offsets(moments)
    return (zone, ()) if zone else ("", labels)


def _zone_with_offsets(moments: Sequence[datetime.datetime]) -> str:
    """Find the zone whose summer time explains the offsets. Of several, take one that goes on as most do."""

    def suits(name: str, some: Sequence[datetime.datetime]) -> bool:
        return all(own.astimezone(_zone(name)).utcoffset() == own.utcoffset() for own in some)

    sample = moments[:: len(moments) // 100 + 1]
    later = [max(moments) + datetime.timedelta(weeks=weeks) for weeks in range(104)]
    futures = {
        name: tuple(own.astimezone(_zone(name)).utcoffset() for own in later)
        for name in sorted(zoneinfo.available_timezones())
        if "/" in name and suits(name, sample)
    }
    votes = Counter(futures.values())
    by_votes = sorted(futures, key=lambda name: -votes[futures[name]])
    return next((name for name in by_votes if suits(name, moments)), "")


def local_seconds(
    column: Column, moment: datetime.datetime, zone: str, labels: tuple[str, ...]
) -> float:
    """Return the seconds since 1970 on the clock of a fitted column, given its result from `of_column`."""
    if zone and moment.utcoffset() is not None:
        moment = moment.astimezone(_zone(zone))
    elif (label := _label(moment)) not in (labels or ("",)) or zone not in ("", UTC):
        fitted = zone or ", ".join(labels)
        now, then = (f"in {own}" if own else "without a zone" for own in (label, fitted))
        raise ValueError(
            f"Column {column.name!r} has times {now}, but was fitted to times {then}. "
            "Give them as they were then, say with pandas' tz_localize."
        )
    return (moment.replace(tzinfo=None) - _EPOCH).total_seconds()
