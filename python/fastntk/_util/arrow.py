"""PyArrow's containers, in the forms that NumPy, narwhals and scikit-learn read correctly.

PyArrow is imported only once one of them has been seen.
"""

import sys

from .typing import Data


def _is_a(data: Data, class_name: str) -> bool:
    return isinstance(data, getattr(sys.modules.get("pyarrow"), class_name, ()))


def is_frame(data: Data) -> bool:
    """Return whether `data` is a Table or a RecordBatch."""
    return _is_a(data, "Table") or _is_a(data, "RecordBatch")


def chunked(data: Data) -> Data:
    """Turn a RecordBatch into a Table and an Array into a ChunkedArray, and pass anything else through."""
    if _is_a(data, "RecordBatch"):
        return sys.modules["pyarrow"].Table.from_batches([data])
    if _is_a(data, "Array"):
        return sys.modules["pyarrow"].chunked_array([data])
    return data


def decoded(data: Data) -> Data:
    """As `chunked`, with each dictionary column replaced by its values.

    On its way to NumPy, a null in such a column would become one of the dictionary's values.
    """
    data = chunked(data)
    if _is_a(data, "Table"):
        columns = [decoded(column) for column in data.columns]
        return sys.modules["pyarrow"].table(columns, names=data.column_names)
    if _is_a(data, "ChunkedArray") and sys.modules["pyarrow"].types.is_dictionary(data.type):
        return data.cast(data.type.value_type)
    return data
