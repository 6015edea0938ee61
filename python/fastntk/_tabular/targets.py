"""Targets and labels, as people store them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._estimators import labels
from .._util.typing import Floats
from .._util.warn import warn
from . import cells, quantities
from .table import Column


def numbers(
    y: Column, classifier: str, fitted: quantities.Notation | None = None
) -> tuple[Floats, quantities.Notation]:
    """Return real targets, with NaN for an empty cell, and their notation.

    The error for labels names the `classifier`.
    """
    remedy = f"A target must be a finite number; convert dates to one, and for class labels use {classifier}."
    values, notation = quantities.read(y, fitted, remedy)
    if (marked := np.isnan(values) & ~cells.empty_rows(y)).any():
        raise y.fault(int(marked.argmax()), "has", "Drop the rows without a target.")
    return values, notation


def checked_labels(y: NDArray[Any]) -> NDArray[Any]:
    """Return checked labels. Empty rows, now gone, may have made objects of numbers or of booleans."""
    if y.dtype == object and not all(isinstance(label, str) for label in y):
        if any(isinstance(label, str) for label in y):
            raise ValueError("y mixes text with other labels; convert them all to one type.")
        y = _typed(y.tolist())
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("y contains infinity, which is no label; drop such rows.")
    labels.check(y)
    _warn_of_spellings(np.unique(y).tolist())
    return y


def _typed(values: list[Any]) -> NDArray[Any]:
    """Return an array of the values' own type. NumPy makes floats of integers on both sides of 2**63."""
    array = np.array(values)
    are_unsigned = all(isinstance(value, int) and value >= 0 for value in values)
    return np.array(values, np.uint64) if are_unsigned and array.dtype.kind == "f" else array


def _warn_of_spellings(classes: list[object]) -> None:
    """Warn of labels that differ only as a typing slip would. Single letters may be meant so."""
    seen: dict[str, object] = {}
    for label in classes:
        if not isinstance(label, str) or len(label) < 2:
            continue
        if (other := seen.setdefault(cells.folded(label), label)) is not label:
            warn(
                f"y has both {other!r} and {label!r}, which count as two classes. "
                "If they are one, tidy the labels first, say with str.strip and str.lower."
            )
            return
