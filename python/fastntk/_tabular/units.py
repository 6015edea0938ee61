"""The currencies and units that the Unicode CLDR knows, folded as cells are."""

import re
import unicodedata
from functools import cache

from babel import Locale, numbers

from .cells import folded

#: Besides English, the locales whose own signs count, such as "zł", "kr" and "R$".
_LOCALES = ("en", "cs_CZ", "da_DK", "de_CH", "hu_HU", "id_ID", "ms_MY", "pl_PL", "sv_SE", "ur_PK")


@cache
def _currencies() -> frozenset[str]:
    signs = [sign for name in _LOCALES for sign in Locale.parse(name).currency_symbols.values()]
    return frozenset(folded(name).rstrip(".") for name in [*numbers.list_currencies(), *signs])


@cache
def _measures() -> frozenset[str]:
    by_unit = Locale("en")._data["unit_patterns"].values()  # Babel has no public list
    forms = [form for lengths in by_unit for form in lengths.values() if hasattr(form, "values")]
    patterns = [pattern for form in forms for pattern in form.values()]
    return frozenset(singular(folded(re.sub(r"\{\d\}", "", str(each)))) for each in patterns)


def singular(unit: str) -> str:
    """Return a unit without the ending of a plural or an abbreviation."""
    unit = unit.rstrip(".")
    return unit.removesuffix("s") if len(unit) > 2 else unit


def is_currency(text: str) -> bool:
    """Return whether a text is a currency's sign or code."""
    has_sign = len(text) <= 4 and any(unicodedata.category(mark) == "Sc" for mark in text)
    return has_sign or text.rstrip(".") in _currencies()


def is_known(unit: str) -> bool:
    """Return whether a `singular` is a currency or a unit."""
    return unit in _measures() or any(map(is_currency, unit.split()))


def is_unmistakable(unit: str) -> bool:
    """As `is_known`, but not for a single letter, which may as well end a code or stand for thousands."""
    return is_known(unit) and not (len(unit) == 1 and unit.isalpha())
