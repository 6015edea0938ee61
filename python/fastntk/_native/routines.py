"""Lend SciPy's BLAS and LAPACK to the core, through SciPy's public Cython API."""

import ctypes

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


def _address(name: str) -> int:
    capsule = (cython_lapack.__pyx_capi__ | cython_blas.__pyx_capi__)[name]
    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    get_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    signature = get_name(("PyCapsule_GetName", ctypes.pythonapi))(capsule)
    if not signature.endswith(b", int *)") or signature.count(b",") + 1 != _ARGUMENTS[name]:
        raise RuntimeError(
            f"SciPy's {name} has the unknown signature {signature}; upgrade fastntk."
        )
    return int(get_pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, signature))


def addresses() -> "ctypes.Array[ctypes.c_void_p]":
    """Return a `fastntk_routines`."""
    return (ctypes.c_void_p * len(_ARGUMENTS))(*map(_address, _ARGUMENTS))
