"""The tagged arguments of ntkcore/binding/abi.go, in both directions."""

import ctypes
import struct
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

INT, FLOAT, TEXT, FLOATS, INTS = range(5)
OK, INVALID, CANCELLED, FAILED, SINGULAR, MEMORY, NOT_FOUND, NOT_PERMITTED, FILE = range(9)

_ARGUMENT = struct.Struct("qqdP")
pack = _ARGUMENT.pack
_KINDS = {np.dtype(np.float64): FLOATS, np.dtype(np.int64): INTS, np.dtype(np.uint8): TEXT}


class Out:
    """Marks an array that the core writes to."""

    def __init__(self, array: NDArray[Any]) -> None:
        if not (isinstance(array, np.ndarray) and array.flags.writeable):
            raise ValueError("The native library needs a writeable array for its result.")
        self.array = array


#: A string is one of the interface's few keywords. Other text goes as an array of bytes.
Value: TypeAlias = int | float | str | NDArray[Any] | Out


@cache
def _keyword(text: str) -> tuple[bytes, object]:
    data = ctypes.create_string_buffer(text.encode(errors="replace"))
    return pack(TEXT, len(data) - 1, 0.0, ctypes.addressof(data)), data


def encode(value: Value) -> bytes:
    """Return one argument. An array is passed by address, so it must be kept alive."""
    if isinstance(value, str):
        return _keyword(value)[0]
    if isinstance(value, int):
        if not -(2**63) <= value < 2**63:
            raise ValueError(f"{value} is too large for the native library.")
        return pack(INT, value, 0.0, 0)
    if isinstance(value, float):
        return pack(FLOAT, 0, value, 0)
    array = value.array if isinstance(value, Out) else value
    if not isinstance(array, np.ndarray) or array.dtype not in _KINDS:
        raise TypeError(f"The native library cannot take a {getattr(array, 'dtype', type(array))}.")
    flags = array.flags
    if not (flags.c_contiguous and flags.aligned):
        raise ValueError("The native library needs aligned, C-contiguous arrays.")
    return pack(_KINDS[array.dtype], array.size, 0.0, array.ctypes.data)


def decode(address: int, count: int) -> list[Value]:
    """Read arguments. Their arrays are views, which die when the core gets control back."""
    raw = ctypes.string_at(address + _ARGUMENT.size, (count - 1) * _ARGUMENT.size)
    return [_decoded(*fields) for fields in _ARGUMENT.iter_unpack(raw)]


def _decoded(kind: int, integer: int, real: float, address: int) -> Value:
    if kind == INT:
        return integer
    if kind == FLOAT:
        return real
    if kind == TEXT:
        return ctypes.string_at(address, integer).decode(errors="replace") if integer else ""
    dtype = np.dtype(np.float64 if kind == FLOATS else np.int64)
    if not integer:
        return np.empty(0, dtype)
    return np.asarray(_Borrowed(address, integer, dtype))


class _Borrowed:
    def __init__(self, address: int, size: int, dtype: np.dtype[Any]) -> None:
        self.__array_interface__ = {
            "version": 3,
            "shape": (size,),
            "typestr": dtype.str,
            "data": (address, False),
        }


def reply(address: int, array: NDArray[np.float64]) -> None:
    """Overwrite the first argument with a function's result."""
    ctypes.memmove(address, encode(array), _ARGUMENT.size)
