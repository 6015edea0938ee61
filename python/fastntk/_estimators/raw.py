"""Point from a refused table to the estimators that take it."""

from collections.abc import Iterator
from contextlib import contextmanager

import narwhals.stable.v2 as nw

from .._util import checks
from .._util.typing import Data


@contextmanager
def naming_raw_columns(X: Data) -> Iterator[None]:
    """Add to an error of scikit-learn's checks which column of a frame is no plain number."""
    try:
        yield
    except (TypeError, ValueError) as error:
        frame = nw.from_native(X, pass_through=True) if _has_unique_names(X) else None
        faults = map(_fault, frame.iter_columns()) if isinstance(frame, nw.DataFrame) else ()
        if (fault := next(filter(None, faults), None)) is None:
            raise
        kind = TypeError if isinstance(error, TypeError) else ValueError
        cause = str(error).partition("\n")[0].rstrip(".")
        raise kind(
            f"{cause}. {fault}, but this estimator takes only finite numbers. "
            "TabularRegressor and TabularClassifier take such a table as it is."
        ) from None


def _has_unique_names(X: Data) -> bool:
    names = checks.column_names(X)
    return len(set(map(str, names))) == len(names)


def _fault(column: Data) -> str | None:
    if not (column.dtype.is_numeric() or column.dtype == nw.Boolean):
        return f"Column {column.name!r} is of type {column.dtype}"
    has_gaps = column.null_count() or (column.dtype.is_float() and column.is_nan().any())
    return f"Column {column.name!r} has empty cells" if has_gaps else None
