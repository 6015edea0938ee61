"""A column of numbers, amounts or durations. All its cells together settle how to read each."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._util.typing import Floats
from . import amounts, cells, durations, units
from .table import Column

_SECONDS = "second"
_TRUTHS = {"no": 0.0, "n": 0.0, "f": 0.0, "off": 0.0, "yes": 1.0, "y": 1.0, "t": 1.0, "on": 1.0}
#: A column of numbers with a slip has under so many cells that look like codes.
_FEWEST_CODES = 3


class Notation(NamedTuple):
    """How a column writes its numbers, as far as its cells show that."""

    unit: str = ""
    point: str = ""
    clocks: str = ""  # see `durations.clocks_of`
    is_truth: bool = False  # whether it holds only 0 and 1


def are_plainly_numbers(present: Sequence[object]) -> bool:
    """Return whether a few distinct cells, which could as well be levels, are numbers beyond doubt."""
    if _are_durations(present, 1):
        return True
    written = _amounts_among(present)
    return (
        _are_in_one_unit(present)
        and not any(re.fullmatch(r"[a-z]+\d+", str(cell)) for cell in present)
        and all(units.is_unmistakable(amount.unit) for amount in written if amount.unit)
        and amounts.decimal_point(written) is not None
    )


def are_mostly_numbers(present: Sequence[object], least_share: float) -> bool:
    """Return whether many distinct cells are meant as numbers. Reading them may then name a fault."""
    if _are_durations(present, least_share) or _are_in_one_unit(present):
        return True
    if np.mean([_is_number(cell) for cell in present]) < least_share:
        return False
    return _has_real_units(present) or not _are_codes(present)


def _has_real_units(present: Sequence[object]) -> bool:
    own = {amount.unit for amount in _amounts_among(present)} - {""}
    are_measures = all(map(units.is_known, own)) and any(map(units.is_unmistakable, own))
    return are_measures or ("k" in own and own <= units.MAGNITUDES.keys())


def _are_codes(present: Sequence[object]) -> bool:
    """Return whether all cells are whole numbers or mix digits with letters, and that is no slip."""
    others = [str(cell) for cell in present if not str(cell).isdecimal()]
    is_meant = len(others) >= _FEWEST_CODES or all(text[0].isalpha() for text in others)
    return is_meant and all(re.fullmatch(r"(?=.*\d)(?=.*[a-z])[\w /#-]+", text) for text in others)


def _amounts_among(present: Sequence[object]) -> list[amounts.Amount]:
    return [amount for cell in present if (amount := amounts.of(cell))]


def _is_number(cell: object) -> bool:
    return cells.number(cell) is not None or amounts.of(cell) is not None


def _are_in_one_unit(present: Sequence[object]) -> bool:
    return all(map(_is_number, present)) and not _unit_conflict(present)


def _are_durations(present: Sequence[object], least_share: float) -> bool:
    """Those that are all in one unit count as amounts, so "5 m" is no time. Nor is it beside "5 k"."""
    if _are_in_one_unit(present) or any(amount.unit == "k" for amount in _amounts_among(present)):
        return False
    return bool(np.mean([durations.seconds(cell) is not None for cell in present]) >= least_share)


def _unit_conflict(present: Sequence[object]) -> list[object]:
    """Return two cells whose units differ, or none. A zero needs no unit."""
    examples: dict[str, object] = {}
    for cell in present:
        if amount := amounts.of(cell):
            if amount.unit or amount.digits.strip("0.,"):
                examples.setdefault(amount.unit, cell)
        elif cells.number(cell):
            examples.setdefault(_SECONDS if cells.is_duration(cell) else "", cell)
    if all(units.may_be_left_off(unit) for unit in examples if unit):
        examples.pop("", None)
    return list(examples.values())[:2] if len(examples) > 1 else []


def read(
    column: Column, fitted: Notation | None = None, remedy: str = ""
) -> tuple[Floats, Notation]:
    """Return a column's numbers, with NaN for what is missing, and its notation.

    They are in the unit of any fitted column. It raises at a cell that is no number, and for any doubt.
    """
    if column.values.dtype.kind in "fiub":
        values, own = column.values.astype(np.float64, copy=False), Notation()
    else:
        values, own = _read_cells(column, fitted or Notation(), remedy)
    can_be_huge = column.values.dtype.kind not in "iub"
    if can_be_huge and (too_large := np.abs(values) > 1e300).any():
        usual = (
            "Replace an infinity, or a number beyond 1e300, with a smaller one or an empty cell."
        )
        raise column.fault(int(too_large.argmax()), "has", remedy or usual)
    if fitted is None:
        return values, own._replace(is_truth=bool(np.isin(np.nan_to_num(values), (0, 1)).all()))
    if fitted.unit == own.unit or not np.nan_to_num(values).any():
        return values, own
    return values * _conversion(column, own.unit, fitted.unit), own


def _seconds_in(unit: str) -> float | None:
    return durations.seconds(f"1 {unit}") if unit not in ("", "m") else None


def _conversion(column: Column, unit: str, fitted_unit: str) -> float:
    """Return the factor to the fitted unit. A duration gives no hint which unit bare numbers had."""
    length, fitted_length = _seconds_in(unit), _seconds_in(fitted_unit)
    if length and fitted_length:
        return length / fitted_length
    has_lost_its_unit = not unit and fitted_unit not in ("%", *units.MAGNITUDES)
    has_gained_a_unit = not fitted_unit and units.may_be_left_off(unit) and not length
    if has_lost_its_unit or has_gained_a_unit:
        return 1.0
    now, then = (f"in {own!r}" if own else "bare numbers" for own in (unit, fitted_unit))
    raise ValueError(
        f"Column {column.name!r} is {now}, but was {then} in the fit. Write it as it was then."
    )


def _read_cells(column: Column, fitted: Notation, remedy: str) -> tuple[Floats, Notation]:
    distinct, places = cells.distinct(column)
    if fitted.is_truth:
        distinct = [_TRUTHS.get(cell, cell) if isinstance(cell, str) else cell for cell in distinct]
    present = [cell for cell in distinct if not cells.is_missing(cell)]
    values, sample = [cells.number(cell) for cell in present], cells.sample(present)
    point = amounts.decimal_point(_amounts_among(sample), fitted.point)
    if None not in values and point != "," and (point or fitted.point != ","):
        own = Notation(_SECONDS if any(map(cells.is_duration, present)) else "", point or "")
    elif _are_durations(sample, 0.5):
        own = Notation(_SECONDS, clocks=durations.clocks_of(column, present, fitted.clocks))
        values = [durations.seconds(cell, own.clocks == durations.MINUTES) for cell in present]
    else:
        values, own = _read_amounts(column, present, fitted.point)
    found = iter(values)
    each = [math.nan if cells.is_missing(cell) else next(found) for cell in distinct]
    return cells.by_row(column, each, places, "numbers", remedy), own


def _read_amounts(
    column: Column, present: Sequence[object], known_point: str
) -> tuple[list[float | None], Notation]:
    if conflict := _unit_conflict(present):
        raise ValueError(
            f"Column {column.name!r} mixes currencies or units, as in {conflict[0]!r} and {conflict[1]!r}. "
            "Convert its cells to one, or, if they are codes, name it in categorical_features."
        )
    each = [amounts.of(cell) for cell in present]
    written = [amount for amount in each if amount]
    if (point := amounts.decimal_point(written, known_point)) is None:
        doubtful = next(own.digits for own in written if own.value(".") != own.value(","))
        raise ValueError(
            f"Column {column.name!r} is ambiguous: in {doubtful!r}, the separator could be a decimal or a "
            "thousands one. Convert it, say by reading the file with pandas' decimal= and thousands=."
        )
    values = [
        amount.value(point or ".") if amount else cells.number(cell)
        for cell, amount in zip(present, each, strict=True)
    ]
    unit = max((amount.unit for amount in written), default="")
    return values, Notation(_SECONDS if any(map(cells.is_duration, present)) else unit, point)
