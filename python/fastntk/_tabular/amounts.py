"""Numbers as people write them: with separators, a currency or a unit, or as durations."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._util.typing import Floats
from . import cells, durations, units
from .table import Column

_AMOUNT = re.compile(
    r"""(?P<open>\()? (?P<sign>[-+−])? \ ?
    (?P<before>[^\d\s.,()+−-][^\d\s()+−-]{0,4})? \ ? (?P<inner_sign>[-+−])?
    (?P<digits>\d(?:[\d.,'’\ ]{0,40}\d)? | [.,]\d+) (?P<exponent>e[-+]?\d+)? (?:[.,][-–])?
    (?P<last_sign>-)? \ ? (?P<after>[^\d\s.,:()+−-][^\d\s()]{0,11}[23]?(?:\ [a-z]{1,6})?)?
    (?(open)\))""",
    re.VERBOSE,
)
#: By the decimal point. Digits stand in groups of three or, as in India, of two before the last three.
_DIGITS = {
    point: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{other}'’ ])(\d{{2,3}}\2)*\d{{3}})([{point}]\d+)?")
    for point, other in (".,", ",.")
}
_SIGNS_WITH_A_POINT = ("$", "£", "¥", "₹")  # whose countries write no decimal comma
_SECONDS = "second"


class Notation(NamedTuple):
    """How a column writes its numbers, as far as its cells show that."""

    unit: str = ""
    point: str = ""
    clocks_start_with_minutes: bool = False


class _Amount(NamedTuple):
    digits: str
    exponent: str
    is_negative: bool
    unit: str

    def value(self, point: str) -> float | None:
        """Return it, if its digits can have this decimal point."""
        if not (found := _DIGITS[point].fullmatch(self.digits)):
            return None
        whole, fraction = re.sub(r"\D", "", found[1]), (found[4] or "")[1:]
        size = float(f"{whole}.{fraction}{self.exponent}")
        return -size if self.is_negative else size


def _amount(cell: object) -> _Amount | None:
    found = _AMOUNT.fullmatch(cell) if isinstance(cell, str) else None
    if not found or (found["before"] and not units.is_currency(found["before"])):
        return None
    signs = found.group("open", "sign", "inner_sign", "last_sign")
    unit = " ".join(units.singular(part) for part in found.group("before", "after") if part)
    is_negative = any(sign not in (None, "+") for sign in signs)
    amount = _Amount(found["digits"], found["exponent"] or "", is_negative, unit)
    return amount if any(amount.value(point) is not None for point in _DIGITS) else None


def _is_number(cell: object) -> bool:
    return cells.number(cell) is not None or _amount(cell) is not None


def are_numbers(present: Sequence[object], least_share: float) -> bool:
    """Return whether so many of some distinct cells are numbers or durations, and no mere codes.

    With a share of 1, they could as well be levels. They then must be plain, and beyond doubt.
    """
    if all(cells.number(cell) is not None for cell in present):
        return True
    if _are_durations(present, least_share):
        return True
    if np.mean([_is_number(cell) for cell in present]) < least_share:
        return False
    amounts = [amount for cell in present if (amount := _amount(cell))]
    own_units = {amount.unit for amount in amounts} - {""}
    if least_share == 1:
        is_plain = not _unit_conflict(present) and all(map(units.is_unmistakable, own_units))
        return is_plain and _point_of(amounts, "") is not None
    if all(map(_is_number, present)) and not _unit_conflict(present):
        return True
    if all(map(units.is_known, own_units)) and any(map(units.is_unmistakable, own_units)):
        return True  # so that reading them names the conflict
    return not all(re.fullmatch(r"[\w /#-]*\d[\w /#-]*", str(cell)) for cell in present)


def _are_durations(present: Sequence[object], least_share: float) -> bool:
    """Those that are all in one unit count as amounts, which keeps "5 m" from being minutes."""
    if all(map(_is_number, present)) and not _unit_conflict(present):
        return False
    return bool(np.mean([durations.seconds(cell) is not None for cell in present]) >= least_share)


def _unit_conflict(present: Sequence[object]) -> tuple[object, object] | None:
    """Return two cells whose units differ. An unmistakable unit may be left off, and any on a zero."""
    examples: dict[str, object] = {}
    for cell in present:
        if amount := _amount(cell):
            if amount.unit or amount.digits.strip("0.,"):
                examples.setdefault(amount.unit, cell)
        elif cells.number(cell):
            examples.setdefault(_SECONDS if cells.is_duration(cell) else "", cell)
    if all(unit != "%" and units.is_unmistakable(unit) for unit in examples if unit):
        examples.pop("", None)
    first_two = list(examples.values())[:2]
    return (first_two[0], first_two[1]) if len(first_two) == 2 else None


def _point_of(amounts: Sequence[_Amount], known: str) -> str | None:
    """Return the decimal point that suits most; "" if it does not matter, and None if it is in doubt."""
    values = {point: [amount.value(point) for amount in amounts] for point in _DIGITS}
    if values["."] == values[","]:
        return ""
    if values["."].count(None) != values[","].count(None) or None in values["."]:
        return min(values, key=lambda point: values[point].count(None))
    if known:
        return known
    # Each separator now stands before three digits, and could be either.
    digits, unit = [amount.digits for amount in amounts], max(amount.unit for amount in amounts)
    has_commas, is_money = any("," in own for own in digits), units.is_currency(unit)
    if unit in _SIGNS_WITH_A_POINT or not (has_commas or is_money):
        return "."
    # Three decimals would show in every cell, or else some cells would have fewer.
    whole = sum(own.isdecimal() and int(own) > 0 for own in digits)
    return ("." if has_commas else ",") if whole and len(digits) - whole >= 20 else None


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
    if (too_large := np.abs(values) > 1e300).any():
        usual = (
            "Replace an infinity, or a number beyond 1e300, with a smaller one or an empty cell."
        )
        raise column.fault(int(too_large.argmax()), "has", remedy or usual)
    if fitted is None or fitted.unit == own.unit or not np.nan_to_num(values).any():
        return values, own
    return values * _conversion(column, own.unit, fitted.unit), own


def _conversion(column: Column, unit: str, fitted_unit: str) -> float:
    """Return the factor to the fitted unit. A bare number has the other's, unless that is per cent."""
    lengths = [durations.seconds(f"1 {own}") if own else None for own in (unit, fitted_unit)]
    if lengths[0] and lengths[1]:
        return lengths[0] / lengths[1]
    if "" in (unit, fitted_unit) and "%" not in (unit, fitted_unit):
        return 1.0
    now, then = (f"in {own!r}" if own else "bare numbers" for own in (unit, fitted_unit))
    raise ValueError(
        f"Column {column.name!r} is {now}, but was {then} in the fit. Write it as it was then."
    )


def _read_cells(column: Column, fitted: Notation, remedy: str) -> tuple[Floats, Notation]:
    distinct, places = cells.distinct(column)
    present = [cell for cell in distinct if not cells.is_missing(cell)]
    values = [cells.number(cell) for cell in present]
    if None not in values and fitted.point != ",":
        own = Notation(_SECONDS if any(map(cells.is_duration, present)) else "")
    elif _are_durations(cells.sample(present), 0.5):
        by_minutes = fitted.clocks_start_with_minutes or durations.start_with_minutes(present)
        values = [durations.seconds(cell, by_minutes) for cell in present]
        own = Notation(_SECONDS, "", by_minutes)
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
    each = [_amount(cell) for cell in present]
    amounts = [amount for amount in each if amount]
    if (point := _point_of(amounts, known_point)) is None:
        doubtful = next(own.digits for own in amounts if own.value(".") != own.value(","))
        raise ValueError(
            f"Column {column.name!r} is ambiguous: in {doubtful!r}, the separator could be a decimal or a "
            "thousands one. Convert it, say by reading the file with pandas' decimal= and thousands=."
        )
    values = [
        amount.value(point or ".") if amount else cells.number(cell)
        for cell, amount in zip(present, each, strict=True)
    ]
    return values, Notation(max((amount.unit for amount in amounts), default=""), point)
