"""Copies of objects."""

from typing import TypeVar

T = TypeVar("T")


def shallow_copy(original: T) -> T:
    """Return a shallow copy, which a later `fit` or `set_params` of the original leaves alone."""
    duplicate = object.__new__(type(original))  # copy.copy would go through the pickle format
    duplicate.__dict__ = dict(original.__dict__)
    return duplicate
