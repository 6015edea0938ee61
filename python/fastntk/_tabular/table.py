"""A user's frame or array, as named columns of NumPy values."""

import sys
import unicodedata
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array, column_or_1d

from .._util import arrow, dask_arrays
from .._util.typing import Data

_EXACT_INTEGERS = 2**53  # float64 holds all that are smaller
_FEW_ROWS = 32  # up to which a whole frame becomes objects faster than its columns become series


class Column(NamedTuple):
    """Numbers, datetime64, timedelta64, or objects."""

    name: Hashable  # in an array, its position
    values: NDArray[Any]
    is_categorical: bool = False  # by its dtype
    integers: NDArray[Any] | None = None  # as objects, if `values` has rounded them to hold NaN

    def unrounded(self) -> "Column":
        """Return it with its exact values, as levels and labels need them."""
        return self if self.integers is None else self._replace(values=self.integers)

    def fault(self, row: int, problem: str, remedy: str) -> ValueError:
        """Return the error for one of its cells."""
        value = self.values[row]
        shown = value.item() if isinstance(value, np.number | np.str_) else value
        return ValueError(f"Column {self.name!r} {problem} {shown!r}, in row {row}. {remedy}")


class Table(NamedTuple):
    """At least one column, of at least one row."""

    columns: list[Column]
    has_names: bool

    def __len__(self) -> int:
        return len(self.columns[0].values)


def read(X: Data) -> Table:
    """Read a frame of any library that narwhals knows, an array, or a list of rows."""
    X = arrow.chunked(dask_arrays.computed(X))
    is_pandas = isinstance(X, getattr(sys.modules.get("pandas"), "DataFrame", ()))
    if is_pandas and X.size and X.columns.is_unique:
        return Table(_read_pandas(X), has_names=True)
    frame = nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        array = _as_array(X)
        return Table([Column(k, values) for k, values in enumerate(array.T)], has_names=False)
    if 0 in frame.shape:
        raise ValueError(f"X has shape {frame.shape}, but needs at least one row and one column.")
    return Table([column_of(series) for series in frame.iter_columns()], has_names=True)


def _read_pandas(frame: Data) -> list[Column]:
    """Read a few rows all at once. Column by column, they would take longer than their prediction."""
    if len(frame) > _FEW_ROWS:
        return [_pandas_column(name, series) for name, series in frame.items()]
    pandas, cells, columns = sys.modules["pandas"], frame.to_numpy(object).T, []
    emptied = _emptied(cells, pandas.isna(cells))
    for k, (name, dtype) in enumerate(zip(frame.columns, frame.dtypes.tolist(), strict=True)):
        if isinstance(dtype, np.dtype) and dtype.kind in "fiub":
            columns.append(Column(name, cells[k].astype(dtype)))
        elif isinstance(dtype, pandas.StringDtype) or dtype == np.dtype(object):
            columns.append(Column(name, emptied[k]))
        else:  # times, for one, would lose their unit as objects
            columns.append(_pandas_column(name, frame.iloc[:, k]))
    return columns


def _pandas_column(name: Hashable, series: Data) -> Column:
    """Read the usual types directly, which is far quicker than through narwhals."""
    pandas, dtype = sys.modules["pandas"], series.dtype
    if isinstance(dtype, np.dtype) and dtype.kind in "fiubmM":
        return Column(name, series.to_numpy())
    if isinstance(dtype, pandas.StringDtype):
        return Column(name, series.array.to_numpy(object, na_value=None))
    if isinstance(dtype, np.dtype) and dtype.kind == "O":
        return Column(name, _emptied(series.to_numpy(), pandas.isna(series.to_numpy())))
    if isinstance(dtype, pandas.CategoricalDtype) and _are_plain(levels := dtype.categories):
        return Column(name, np.array([*levels, None], object)[series.array.codes], True)
    return column_of(nw.from_native(series, series_only=True))._replace(name=name)


def _are_plain(levels: Data) -> bool:
    """Return whether an index of pandas holds text, or integers that float64 would not round."""
    if levels.inferred_type == "integer":
        return (
            bool(max(levels.max(), -int(levels.min())) < _EXACT_INTEGERS) if len(levels) else True
        )
    return bool(levels.inferred_type == "string")


def column_of(series: Data) -> Column:
    """Read a series of narwhals."""
    is_categorical = series.dtype in (nw.Categorical, nw.Enum)
    series = nw.from_native(arrow.decoded(series.to_native()), series_only=True).alias(series.name)
    if series.dtype.is_nested():
        raise TypeError(f"Column {series.name!r} holds lists or records; flatten it, or drop it.")
    is_too_long = series.dtype in (nw.Int128, nw.UInt128)  # for NumPy's integers
    has_zone = getattr(series.dtype, "time_zone", None) is not None  # which NumPy would drop
    as_objects = is_too_long or has_zone
    values = np.array(series.to_list(), dtype=object) if as_objects else series.to_numpy()
    if values.dtype.kind == "c":
        raise ValueError(
            f"Column {series.name!r} is complex; give its real and imaginary parts a column each."
        )
    if values.dtype == object:  # each library has its own missing values
        values = _emptied(values, series.is_null().to_numpy())
    return Column(series.name, values, is_categorical, _rounded_integers(series, values))


def _rounded_integers(series: Data, values: NDArray[Any]) -> NDArray[Any] | None:
    """Return a series of integers as objects, if its nulls have made floats of them that may differ."""
    if values.dtype.kind != "f" or not (np.abs(values) >= _EXACT_INTEGERS).any():
        return None
    present = series.drop_nulls().to_numpy()
    if present.dtype.kind not in "iu":
        return None
    integers = np.full(len(values), None)
    integers[~np.isnan(values)] = present
    return integers


def _as_series(y: Data) -> Data:
    """Return a series of narwhals, or None unless y is one column of a library that it knows."""
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(y, pandas.Index | pandas.api.extensions.ExtensionArray):
        y = pandas.Series(y)
    data = nw.from_native(y, allow_series=True, pass_through=True)
    if isinstance(data, nw.DataFrame) and data.shape[1] == 1:
        column_or_1d(np.empty(data.shape), warn=True)  # for scikit-learn's warning
        return next(data.iter_columns())
    return data if isinstance(data, nw.Series) else None


def read_target(y: Data, rows: int, estimator: str) -> Column:
    """Read a series, a vector, or a table of one column."""
    if y is None:
        raise ValueError(f"{estimator} requires y to be passed, but the target y is None.")
    y = arrow.chunked(dask_arrays.computed(y))
    if (series := _as_series(y)) is not None:
        values = column_of(series).unrounded().values
    else:
        is_mixed = isinstance(y, list | tuple) and len(set(map(type, y))) > 1
        values = np.asarray(_unmasked(y), dtype=object if is_mixed else None)
        if values.ndim != 1:
            values = column_or_1d(values, warn=True)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported; fit the real and imaginary parts of y apart.")
    if len(values) != rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {rows} and {len(values)}.")
    return Column("y", values)


def shape_of(data: Data) -> tuple[int, ...]:
    """Return that of a frame, a series, an array or a list."""
    return tuple(getattr(data, "shape", None) or np.asarray(data, object).shape)


def read_targets(y: Data, rows: int, estimator: str) -> list[Column]:
    """Read one target, or a table of several."""
    y = arrow.chunked(dask_arrays.computed(y))
    shape = shape_of(y)
    if len(shape) != 2 or shape[1] < 2:
        return [read_target(y, rows, estimator)]
    if shape[0] != rows:
        raise ValueError(f"X and y have inconsistent numbers of samples: {rows} and {shape[0]}.")
    given = read(y)
    return [
        own if given.has_names else own._replace(name=f"y[{own.name}]") for own in given.columns
    ]


def _emptied(values: Data, is_empty: Data) -> NDArray[Any]:
    return np.where(is_empty, np.array(None), values)


def _unmasked(data: Data) -> Data:
    """Return an array with its masked cells empty."""
    is_masked = isinstance(data, np.ma.MaskedArray)
    return _emptied(data.data, np.ma.getmaskarray(data)) if is_masked else data


def _as_array(X: Data) -> NDArray[Any]:
    X = _unmasked(X)
    # NumPy would turn the numbers of a list that also holds text into text.
    dtype = object if isinstance(X, list | tuple) else None
    return check_array(X, dtype=dtype, ensure_all_finite=False, input_name="X")


def _loosely(name: Hashable) -> str:
    return unicodedata.normalize("NFKC", str(name)).lstrip("\ufeff").strip().casefold()


def position_of(name: Hashable, names: Sequence[Hashable]) -> int | None:
    """Find a name, or else the only one that differs from it in letter case, outer spaces or normal form."""
    if name in names:
        return names.index(name)
    similar = [k for k, other in enumerate(names) if _loosely(other) == _loosely(name)]
    return similar[0] if len(similar) == 1 else None
