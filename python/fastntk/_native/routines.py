"""Lend SciPy's BLAS and LAPACK to the core, through SciPy's public Cython API."""

import ctypes
from typing import NamedTuple

from scipy.linalg import cython_blas, cython_lapack

# Each routine's number of arguments, in the order of `fastntk_routines` in cabi/abi.h.
_ARGUMENTS = {
    "dgemm": 13,
    "dgemv": 11,
    "dsyrk": 10,
    "dtrmm": 11,
    "dtrsm": 11,
    "dtrsv": 8,
    "dpotrf": 5,
    "dtrtri": 6,
}

# The type of a routine's last argument, which is an integer in all of them.
_INTEGER_BITS = {b"int *)": 32, b"int64_t *)": 64}


class Routines(ctypes.Structure):
    """A `fastntk_routines`."""

    _fields_ = (*((name, ctypes.c_void_p) for name in _ARGUMENTS), ("is_wide", ctypes.c_int64))


class _Routine(NamedTuple):
    address: int
    integer_bits: int


def _find(name: str) -> _Routine | None:
    """Return None if the routine is missing, or has an unknown signature."""
    capsule = _exported(cython_blas).get(name) or _exported(cython_lapack).get(name)
    if capsule is None:
        return None
    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = get_name(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    arguments = signature.split(b", ")
    if len(arguments) != _ARGUMENTS[name] or arguments[-1] not in _INTEGER_BITS:
        return None
    address = get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature)
    return _Routine(address, _INTEGER_BITS[arguments[-1]])


def _exported(module: object) -> dict[str, object]:
    return getattr(module, "__pyx_capi__", {})


def of_scipy() -> Routines | None:
    """Return SciPy's routines, or None unless the core can call all of them."""
    found = [routine for routine in map(_find, _ARGUMENTS) if routine is not None]
    bits = {routine.integer_bits for routine in found}
    if len(found) < len(_ARGUMENTS) or len(bits) > 1:
        return None
    return Routines(*(routine.address for routine in found), bits == {64})


def description() -> str:
    """Say whose routines the core uses."""
    routines = of_scipy()
    if routines is None:
        return "gonum's, which is slower; SciPy's has unknown signatures"
    return f"SciPy's, with {64 if routines.is_wide else 32}-bit integers"
