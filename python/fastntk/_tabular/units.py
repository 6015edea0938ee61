"""The currencies and units that the Unicode CLDR knows, folded as cells are."""

import unicodedata
from functools import cache
from typing import Literal

from babel import Locale, numbers
from babel.units import format_unit

from .cells import folded

#: Besides English, the locales whose own signs count, such as "zł", "kr" and "R$".
_LOCALES = ("en", "cs_CZ", "da_DK", "de_CH", "hu_HU", "id_ID", "ms_MY", "pl_PL", "sv_SE", "ur_PK")
_LENGTHS: tuple[Literal["long", "short", "narrow"], ...] = ("long", "short", "narrow")
#: Powers of ten. After a currency they are no unit, and elsewhere they may be one.
MAGNITUDES = {"k": 3, "thousand": 3, "m": 6, "mn": 6, "million": 6, "b": 9, "bn": 9, "billion": 9}


@cache
def _currencies() -> frozenset[str]:
    signs = [sign for name in _LOCALES for sign in Locale.parse(name).currency_symbols.values()]
    return frozenset(folded(name).rstrip(".") for name in [*numbers.list_currencies(), *signs])


@cache
def _singulars() -> dict[str, str]:
    """Return each spelling of a unit with that for one of it."""
    english, singulars = Locale("en"), {}
    for unit in map(str, english.unit_display_names):
        for length in _LENGTHS:
            one, two = (folded(format_unit(k, unit, length, locale=english)[1:]) for k in (1, 2))
            singulars.update({two: one, one: one})
    return singulars


def singular(unit: str) -> str:
    """Return a unit without the ending of a plural or an abbreviation."""
    unit = unit.rstrip(".")
    bare = unit.removesuffix("s") if len(unit) > 2 and unit.isalpha() else unit
    return _singulars().get(unit, bare)


def is_currency(text: str) -> bool:
    """Return whether a text is a currency's sign or code."""
    has_sign = len(text) <= 4 and any(unicodedata.category(mark) == "Sc" for mark in text)
    return has_sign or text.rstrip(".") in _currencies()


def is_known(unit: str) -> bool:
    """Return whether a `singular` is a currency or a unit."""
    return unit in _singulars() or any(map(is_currency, unit.split()))


def is_unmistakable(unit: str) -> bool:
    """As `is_known`, but not for a single letter, which may as well end a code."""
    return is_known(unit) and not (len(unit) == 1 and unit.isalpha())


def may_be_left_off(unit: str) -> bool:
    """Return whether a bare number can be taken to have a unit. It could be a hundredth of a per cent."""
    return is_unmistakable(unit) and unit != "%"
