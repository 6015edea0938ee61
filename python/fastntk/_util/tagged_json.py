"""Parameters and labels as JSON, and back.

A value that JSON lacks becomes an object with one field, which names its type.
"""

import decimal
import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np


def encoded(value: object) -> Any:
    """Return a value in JSON's types. Any other object becomes its text, and a random generator None."""
    if isinstance(value, np.ndarray):
        return {"array": _encoded_array(value)}
    if isinstance(value, np.generic):
        return encoded(value.item())
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else {"float": str(value)}
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    if isinstance(value, decimal.Decimal):
        return {"decimal": str(value)}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, tuple):
        return {"tuple": encoded(list(value))}
    if isinstance(value, Mapping):
        return {"dict": [encoded(list(item)) for item in value.items()]}
    return [encoded(item) for item in value] if isinstance(value, Iterable) else str(value)


def _encoded_array(array: np.ndarray) -> list[Any]:
    kind = array.dtype.kind
    values = array.astype(np.int64) if kind in "mM" else array
    return [kind if kind in "OSU" else array.dtype.name, encoded(values.tolist())]


def decoded(value: Any) -> Any:
    """Undo `encoded`."""
    if isinstance(value, list):
        return [decoded(item) for item in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    return _DECODERS[tag](decoded(content))


def _decoded_array(content: list[Any]) -> np.ndarray:
    name, values = content
    # A type of any stated width could ask for far more memory than the file takes.
    if name not in ("O", "S", "U") and np.dtype(name).kind not in "biufmM":
        raise ValueError(f"an array cannot have the type {name!r}")
    return np.array(values, name)


_DECODERS: dict[str, Any] = {
    "array": _decoded_array,
    "bytes": bytes.fromhex,
    "decimal": decimal.Decimal,
    "dict": dict,
    "float": float,
    "tuple": tuple,
}
