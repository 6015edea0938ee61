"""A number as people write it: with separators, and with a currency or a unit."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from . import units

_AMOUNT = re.compile(
    r"""(?P<sign>[-+−])? \ ?
    (?P<before>[^\d\s.,()+−-][^\d\s()+−-]{0,4})? \ ? (?P<inner_sign>[-+−])?
    (?P<digits>\d(?:[\d.,'’\ ]{0,40}\d)? | [.,]\d+) (?P<exponent>e[-+]?\d{1,4})? (?:[.,][-–])?
    (?P<last_sign>-)? \ ? (?P<after>[^\d\s.,:()@_+−-][^\d\s()@_]{0,11}[23]?(?:\ [a-z]{1,6})?)?""",
    re.VERBOSE,
)
#: Accountants put a loss in brackets, and write a zero as a dash.
_LOSS = re.compile(r"([^\d()]*)\(([^()]*\d[^()]*)\)([^\d()]*)")
_DASH = re.compile(r"([^\w\s]) ?-")
_CODE = re.compile(r"[a-z]+(-\d+|0\d+)")
#: By the decimal point. Digits stand in groups of three or, as in India, of two before the last three.
_DIGITS = {
    point: re.compile(rf"(\d*|[1-9]\d{{0,2}}([{other}'’ ])(\d{{2,3}}\2)*\d{{3}})([{point}]\d+)?")
    for point, other in (".,", ",.")
}
_SIGNS_WITH_A_POINT = ("$", "£", "¥", "₹")  # whose countries write no decimal comma


class Amount(NamedTuple):
    """The parts of a cell."""

    digits: str
    exponent: int
    is_negative: bool
    unit: str

    def value(self, point: str) -> float | None:
        """Return it, if its digits can have this decimal point."""
        if not (found := _DIGITS[point].fullmatch(self.digits)):
            return None
        whole, fraction = re.sub(r"\D", "", found[1]), (found[4] or "")[1:]
        size = float(f"{whole}.{fraction}e{self.exponent}")
        return -size if self.is_negative else size


def of(cell: object) -> Amount | None:
    """Return a cell's parts, if it is the text of an amount."""
    return _parsed(cell) if isinstance(cell, str) and not _CODE.fullmatch(cell) else None


@lru_cache(maxsize=1 << 16)
def _parsed(text: str) -> Amount | None:
    if loss := _LOSS.fullmatch(text):
        text = " ".join("".join(loss.groups()).split())
    if dash := _DASH.fullmatch(text):
        text = f"{dash[1]}0"
    found = _AMOUNT.fullmatch(text)
    if not found or (found["before"] and not units.is_currency(found["before"])):
        return None
    words = [*(found["before"] or "").split(), *(found["after"] or "").split()]
    exponent = int((found["exponent"] or "e0")[1:])
    if any(map(units.is_currency, words)):
        exponent += sum(units.MAGNITUDES.get(word, 0) for word in words)
        words = [word for word in words if word not in units.MAGNITUDES]
    signs = found.group("sign", "inner_sign", "last_sign")
    is_negative = bool(loss) or any(sign not in (None, "+") for sign in signs)
    unit = units.singular(" ".join(words)) if words else ""
    amount = Amount(found["digits"], exponent, is_negative, unit)
    return amount if any(amount.value(point) is not None for point in _DIGITS) else None


def decimal_point(amounts: Sequence[Amount], known: str = "") -> str | None:
    """Return the one that suits most of a column; "" if it does not matter, and None if it is in doubt."""
    values = {point: [amount.value(point) for amount in amounts] for point in _DIGITS}
    if values["."] == values[","]:
        return ""
    if None in values["."] or None in values[","]:
        return min(values, key=lambda point: values[point].count(None))
    if known:
        return known
    # Each separator now stands before three digits, and could be either.
    digits, unit = [amount.digits for amount in amounts], max(amount.unit for amount in amounts)
    has_commas = any("," in own for own in digits)
    if unit in _SIGNS_WITH_A_POINT:
        return "."
    # Three decimals would show in every cell, or else some cells would have fewer.
    whole = sum(own.isdecimal() and int(own) > 0 for own in digits)
    if whole and len(digits) - whole >= 20:
        return "." if has_commas else ","
    return None if has_commas or units.is_currency(unit) else "."
