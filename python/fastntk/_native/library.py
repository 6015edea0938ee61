"""Load the shared library on first use, and a fresh copy of it in each forked child.

A forked child inherits the Go runtime without its threads, and would hang at
its first garbage collection. So the child forgets the library, and on first use
loads a private copy with a runtime of its own. No library is ever unloaded.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Callable
from pathlib import Path

from .._util import address_space, memory
from . import host, routines

_SUFFIX = {"darwin": ".dylib", "win32": ".dll"}.get(sys.platform, ".so")
PATH = Path(__file__).with_name("libfastntk" + _SUFFIX)

_MFD_CLOEXEC = 1
_M_ARENA_MAX = -8
#: The address space that a Go runtime reserves as it starts, and hardly touches.
_RUNTIME_BYTES = 1_300_000_000

_lock = threading.Lock()
_forks = 0
_is_original_used = False  # here, or in an ancestor
_entry: Callable[[bytes, int], int] | None = None


def _load_original() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(PATH))
    except OSError as error:
        raise ImportError(
            f"fastntk cannot load its native library: {error}. Install fastntk again, with "
            "this Python. Systems with musl, such as Alpine, cannot load Go libraries."
        ) from error


def _load_copy() -> ctypes.CDLL:
    if not sys.platform.startswith("linux"):
        raise RuntimeError(
            "fastntk runs in a forked process only on Linux; start processes with "
            "multiprocessing.get_context('spawn') instead."
        )
    # Some builds of Python lack os.memfd_create.
    descriptor = ctypes.CDLL(None).memfd_create(b"fastntk", _MFD_CLOEXEC)
    try:
        with open(descriptor, "wb") as copy:
            copy.write(PATH.read_bytes())
            copy.flush()
            # dlopen matches by name, so each generation spells the path differently.
            return ctypes.CDLL(f"/proc/self/fd/{'./' * _forks}{descriptor}")
    except (OSError, ValueError) as error:
        raise RuntimeError(
            f"fastntk cannot reload its native library after a fork ({error}); start processes "
            "with multiprocessing.get_context('spawn') instead."
        ) from error


def _load() -> ctypes.CDLL:
    global _is_original_used
    memory.require_address_space(_RUNTIME_BYTES, "Loading fastntk's Go core")
    if sys.platform == "linux" and address_space.limit():
        # Otherwise malloc reserves 64 MB for each new thread, out of the room that Go counts on.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    if _is_original_used and _forks:
        return _load_copy()
    _is_original_used = True
    return _load_original()


def _bound(library: ctypes.CDLL) -> Callable[[bytes, int], int]:
    lent = routines.of_scipy()
    library.fastntk_bind(host.dispatch, None if lent is None else ctypes.byref(lent))
    library.fastntk_call.argtypes = (ctypes.c_char_p, ctypes.c_int64)
    return library.fastntk_call


def _after_fork() -> None:
    global _lock, _forks, _entry
    _lock = threading.Lock()
    _forks += 1
    _entry = None


def generation() -> int:
    """Return a number that changes whenever the library does."""
    return _forks


def entry() -> Callable[[bytes, int], int]:
    """Return `fastntk_call`. Do not keep it: it dies with the next fork."""
    global _entry
    with _lock:
        if _entry is None:
            _entry = _bound(_load())
        memory.require_address_space(0, "A call of fastntk's Go core")
        return _entry


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
