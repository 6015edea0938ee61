"""Checks of users' data and parameters, with errors that name the cause."""

import math
import numbers

import numpy as np
from scipy import sparse
from sklearn.utils import check_array, check_random_state

from . import arrow, dask_arrays
from .typing import Data, Floats, RandomState, Rows


def present(data: Data, name: str) -> Data:
    """Return an array of any kind, computed if it is lazy, unless some of its cells are masked.

    NumPy and scikit-learn would drop the mask, and use the values that it hides.
    """
    data = arrow.decoded(dask_arrays.computed(data))
    if _has_masked_cells(data):
        raise ValueError(f"{name} has masked values, which are missing; impute or drop them.")
    return data


def _has_masked_cells(data: Data) -> bool:
    if not isinstance(data, list | tuple):
        return isinstance(data, np.ma.MaskedArray) and bool(np.ma.is_masked(data))
    containers = (list, tuple, np.ma.MaskedArray)
    if not any(issubclass(kind, containers) for kind in set(map(type, data))):
        return False
    return any(map(_has_masked_cells, data))


def array(data: Data, name: str, **options: object) -> Rows:
    """Return scikit-learn's `check_array` of data without masked cells; by default as float64."""
    options.setdefault("dtype", np.float64)
    return check_array(present(data, name), input_name=name, **options)


def floats(data: Data, name: str) -> Floats:
    """Return numbers of any shape, finite or not, without masked cells."""
    return np.asarray(present(data, name), dtype=float)


def rows(data: Data, name: str = "X") -> Rows:
    """Return `data` as a real 2-D array of any dtype, or a sparse matrix, uncopied if possible.

    NaN and infinity pass here: the core finds them while it reads the rows.
    """
    if type(data) is not np.ndarray and not sparse.issparse(data):
        data = present(data, name)
        try:
            data = np.asarray(data)
        except ValueError as error:
            raise ValueError(
                f"{name} has rows of unequal widths; give each row every feature."
            ) from error
    if data.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D, (rows, features), but is {data.ndim}-D with shape {data.shape}. "
            "Use reshape(-1, 1) for one feature, or reshape(1, -1) for one row."
        )
    if data.shape[1] == 0:
        raise ValueError(f"{name} has no features; it needs at least one column.")
    return data if data.dtype.kind in "fiub" else _as_numbers(data, name)


def has_images(data: Data) -> bool:
    """Return whether each item of an array or a list has more than one axis."""
    if isinstance(data, list | tuple):
        return bool(data) and np.ndim(data[0]) > 1
    return getattr(data, "ndim", 0) > 2


def _as_numbers(data: Rows, name: str) -> Rows:
    types = {type(value) for value in data.flat} if data.dtype == object else {data.dtype.type}
    if any(issubclass(kind, str | bytes) for kind in types):
        raise TypeError(
            f"{name} contains text; encode it as numbers first, say with OneHotEncoder."
        )
    if any(issubclass(kind, complex | np.complexfloating) for kind in types):
        raise TypeError(
            f"{name} is complex; pass its real and imaginary parts as separate features."
        )
    if data.dtype != object:
        raise TypeError(f"{name} has dtype {data.dtype}; convert it to numbers first.")
    try:
        return data.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise ValueError(
            f"{name} contains missing (NaN) or non-numeric values ({error}); impute or encode them."
        ) from error


def real(value: object, name: str, *, positive: bool = False, infinite: bool = False) -> float:
    """Return a parameter that must be a number, at least 0."""
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.item()
    if isinstance(value, bool) or not isinstance(value, float | numbers.Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    number = float(value)
    if not (number > 0 if positive else number >= 0):
        raise ValueError(f"{name} must be {'positive' if positive else 'at least 0'}, not {value}.")
    if number == math.inf and not infinite:
        raise ValueError(f"{name} must be finite, not {value}.")
    return number


def whole(value: object, name: str, low: int = 0, high: int | None = None) -> int:
    """Return a parameter that must be a whole number from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, int | numbers.Real):
        raise TypeError(f"{name} must be a whole number, not {value!r}.")
    if not (isinstance(value, int) or float(value).is_integer()):
        raise ValueError(f"{name} must be a whole number, not {value}.")
    number = value if isinstance(value, int) else int(float(value))
    if number < low or (high is not None and number > high):
        limits = f"at least {low}" if high is None else f"between {low} and {high}"
        raise ValueError(f"{name} must be {limits}, not {value}.")
    return number


def flag(value: object, name: str) -> bool:
    """Return a parameter that must be True or False."""
    if not isinstance(value, bool | np.bool_):
        raise TypeError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def seed(random_state: RandomState) -> int:
    """Draw a seed from None, an integer, a RandomState or a Generator."""
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


def sample_weight(weights: Data, n: int, may_all_be_zero: bool = False) -> Floats:
    """Return one finite weight per row, none negative and, by default, not all zero."""
    if weights is None:
        return np.ones(n)
    if isinstance(weights, numbers.Real):
        weights = np.full(n, weights)
    weights = array(weights, "sample_weight", ensure_2d=False)
    if weights.shape != (n,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but needs one entry per row: ({n},)."
        )
    if weights.min() < 0 or not (weights.any() or may_all_be_zero):
        raise ValueError("sample_weight must not be negative, and needs a weight that is not zero.")
    return weights


def per_feature(values: Data, name: str, features: int) -> Floats:
    """Return a copy of one finite number per feature."""
    values = present(values, name)
    try:
        result = np.atleast_1d(np.array(values, dtype=np.float64))
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must be a list of numbers, not {values!r}.") from error
    if result.shape != (features,):
        raise ValueError(
            f"{name} has shape {result.shape}, but needs one entry for each of {features} features."
        )
    if not np.isfinite(result).all():
        raise ValueError(f"{name} must be finite, but has NaN or infinity.")
    return result


def scales(values: Data, features: int) -> Floats:
    """Return a copy of one positive, finite scale per feature."""
    result = per_feature(values, "feature_scales", features)
    if not np.all(result > 0):
        raise ValueError("feature_scales must be positive; to ignore a feature, drop its column.")
    return result


def column_names(data: Data) -> list[object]:
    """Return the names of a frame's columns or of a series, or none."""
    if arrow.is_frame(data):  # whose `columns` are the arrays
        return list(data.column_names)
    if hasattr(data, "columns"):
        return list(data.columns)
    return [data.name] if getattr(data, "name", None) else []
