"""The limit on virtual memory that `ulimit -v` and batch schedulers set.

Where NumPy would raise MemoryError at that limit, Go aborts and OpenBLAS can hang.
So some room is always kept free for them.
"""

import sys

import psutil

from .cores import usable_cores

_HEAP_ROOM = 2**27  # two arenas of Go's heap
_BLAS_BUFFER = 2**25  # per core, in each of NumPy's and SciPy's OpenBLAS
_SPARE_THREADS = 8  # Go's and ours, beyond one per core
_USUAL_STACK = 2**23


def _soft_limit(name: str) -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    soft, _ = resource.getrlimit(getattr(resource, name))
    return None if soft == resource.RLIM_INFINITY else soft


def limit() -> int | None:
    """Return the limit in bytes, if there is one."""
    return _soft_limit("RLIMIT_AS")


def committed() -> int:
    """Return the bytes in use, and those that are kept free."""
    cores = usable_cores()
    stacks = (cores + _SPARE_THREADS) * (_soft_limit("RLIMIT_STACK") or _USUAL_STACK)
    kept_free = _HEAP_ROOM + 2 * cores * _BLAS_BUFFER + stacks
    return int(psutil.Process().memory_info().vms) + kept_free
