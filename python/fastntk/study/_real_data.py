"""Concrete and Forest Fires, from a folder or from OpenML."""

import codecs
import csv
import math
import re
import socket
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import fetch_openml

from .._util.typing import Floats


class DataError(ValueError):
    """A data set is missing, damaged or not the study's."""


class _Source(NamedTuple):
    file: str
    openml_id: int
    rows: int
    #: Per column in use, the target last: a pattern for its name, and its `_checksums`.
    columns: dict[str, tuple[float, float]]


SOURCES = {
    "concrete": _Source(
        "concrete.csv",
        44959,
        1030,
        {
            "cement": (289600.6, 804.7983),
            "slag": (76112.35, -1996.2283),
            "ash": (55812.75, 762.2721),
            "water": (187013.35, 22.0615),
            "plastic": (6389.205, 46.4685),
            "coarse": (1002106.15, 923.7316),
            "fine": (796786.25, -2237.6688),
            r"\bage": (47032.0, 1464.4847),
            "strength|mpa": (36892.3709, -86.497),
        },
    ),
    "fire": _Source(
        "forestfires.csv",
        44962,
        517,
        {
            "temp": (9765.7, 78.2508),
            r"\bRH\b": (22897.0, -135.1363),
            "wind": (2077.1, -66.8398),
            "rain": (11.2, -5.4877),
            "area": (6642.05, 1325.0458),
        },
    ),
}


def _checksums(column: Floats) -> Floats:
    """Return the sum, and an order-sensitive sum: the study's split depends on the rows' order."""
    return np.array([column.sum(), np.sum(column * np.cos(np.arange(len(column))))])


def _label(pattern: str) -> str:
    """Return the plain name of the column that a pattern finds."""
    return re.sub(r"\\b|\|.*", "", pattern)


def difference(name: str, table: Floats) -> str | None:
    """Say how a table differs from the study's by more than rounding, if it does."""
    source = SOURCES[name]
    if len(table) != source.rows:
        return f"it has {len(table):,} rows, not {source.rows:,}"
    for (pattern, want), column in zip(source.columns.items(), table.T, strict=True):
        total, ordered = abs(_checksums(column) - want) <= 0.01 * column.std()
        if not (total and ordered):
            label = _label(pattern)
            return (
                f"its rows are in another order (see '{label}')"
                if total
                else f"column '{label}' has other values"
            )
    return None


def _positions(names: list[str], source: _Source) -> list[int] | None:
    found = [
        [i for i, name in enumerate(names) if re.search(p, name, re.I)] for p in source.columns
    ]
    positions = [places[0] for places in found if len(places) == 1]
    return positions if len(set(positions)) == len(found) else None


def _parse(text: str, source: _Source) -> Floats:
    for delimiter in ",;\t|":
        reader = csv.reader(text.splitlines(), delimiter=delimiter, skipinitialspace=True)
        if positions := next(filter(None, (_positions(row, source) for row in reader)), None):
            break
    else:
        names = ", ".join(_label(pattern) for pattern in source.columns)
        raise DataError(f"it has no header line that names each of the columns {names} once")
    rows = []
    for row in reader:
        if not "".join(row).strip() or row[0].startswith("#"):
            continue
        if len(row) <= max(positions):
            raise DataError(f"line {reader.line_num} has only {len(row)} fields")
        rows.append([_number(row[i], reader.line_num) for i in positions])
    return np.array(rows).reshape(-1, len(positions))


def _number(field: str, line: int) -> float:
    try:
        # A comma may be a decimal mark. The checksums catch a wrong guess.
        value = float(field.replace(",", "" if "." in field else "."))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise DataError(f"line {line} has {field!r} where a number should be")
    return value


def read(name: str, folder: Path) -> Floats:
    """Read a set's CSV file, and check that it is the one that the study used."""
    source = SOURCES[name]
    path = folder / source.file
    try:
        data = path.read_bytes()
        wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        table = _parse(data.decode("utf-16" if wide else "utf-8-sig", errors="replace"), source)
        if cause := difference(name, table):
            raise DataError(cause)
    except (OSError, csv.Error, DataError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        raise DataError(
            f"Cannot use {path}: {cause}. Put the UCI data set there as a CSV file with its header, "
            "or leave out --data to download it."
        ) from error
    return table


def download(name: str) -> Floats:
    """Fetch a set from OpenML, or from scikit-learn's cache of it."""
    source, timeout = SOURCES[name], socket.getdefaulttimeout()
    socket.setdefaulttimeout(30)  # the loader has no limit of its own
    try:
        # Forest Fires has text columns, which only a frame can hold.
        table = fetch_openml(data_id=source.openml_id, as_frame=True, n_retries=1).frame
    except ImportError as error:
        raise DataError("downloading it needs pandas; install that, or pass --data") from error
    except (OSError, ValueError, EOFError) as error:
        raise DataError(f"it could not be downloaded ({error}); pass --data") from error
    finally:
        socket.setdefaulttimeout(timeout)
    positions = _positions(list(table.columns), source)
    if positions is None or len(table) != source.rows:
        raise DataError(
            "the downloaded copy has other rows or columns than the study's; pass --data"
        )
    return table.iloc[:, positions].to_numpy(float)
