"""The thread limit. It lives in Python, because Go sees no change to os.environ."""

import multiprocessing
import os
import sys
import threading
from importlib.metadata import version

import psutil
import threadpoolctl

from .._util.cores import usable_cores
from . import library

_VARIABLE = "OMP_NUM_THREADS"


def _is_set_by_dask() -> bool:
    """A local cluster sets these two for its workers, and leaves them in the parent."""
    return (
        os.environ.get(_VARIABLE) == "1"
        and "MALLOC_TRIM_THRESHOLD_" in os.environ
        and "distributed.nanny" in sys.modules
    )


def _setting_at_start() -> str:
    """Return the variable as this process received it. Dask's workers received Dask's value."""
    if sys.platform == "win32":  # keeps no record of it
        is_worker = multiprocessing.parent_process() is not None
        return "1" if is_worker else ""
    return str(psutil.Process().environ().get(_VARIABLE, ""))


_BEFORE_DASK = _setting_at_start() if _is_set_by_dask() else os.environ.get(_VARIABLE, "")


def _default() -> int:
    setting = _BEFORE_DASK if _is_set_by_dask() else os.environ.get(_VARIABLE, "")
    outermost = setting.partition(",")[0].strip()
    return (int(outermost) if outermost.isdecimal() else 0) or usable_cores()


class _Limit:
    threads: int | None = None


class _ThreadLimit(_Limit, threading.local):
    """With one limit for all, overlapping `with` blocks would restore each other's."""


_main_limit = _Limit()
_other_limit = _ThreadLimit()


def _own_limit() -> _Limit:
    return _main_limit if threading.current_thread() is threading.main_thread() else _other_limit


def count() -> int:
    """Return this thread's limit, or the main thread's, or OMP_NUM_THREADS, or the cores."""
    return _own_limit().threads or _main_limit.threads or _default()


class _Inherited(int):
    """A count that was not the thread's own limit. To restore it is to lift that limit."""


class _Controller(threadpoolctl.LibController):
    user_api = "fastntk"
    internal_api = "fastntk"
    # threadpoolctl sees only libraries in memory, and ours loads on first use.
    # So NumPy's, which is always there, stands in for it.
    filename_prefixes = ("_multiarray_umath",)

    def set_additional_attributes(self) -> None:
        self.filepath = str(library.PATH)
        self.prefix = library.PATH.stem

    def get_num_threads(self) -> int:
        return _own_limit().threads or _Inherited(count())

    def set_num_threads(self, num_threads: int) -> None:
        is_lifted = isinstance(num_threads, _Inherited)
        _own_limit().threads = None if is_lifted else max(int(num_threads), 1)

    def get_version(self) -> str:
        return version("fastntk")


threadpoolctl.register(_Controller)
