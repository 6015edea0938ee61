"""Carry the limits on BLAS's and OpenMP's threads from one thread to another.

threadpoolctl sets those of MKL and of OpenMP for the calling thread only.
"""

import sys
from functools import lru_cache

from threadpoolctl import LibController, ThreadpoolController

Limits = list[tuple[LibController, int]]


@lru_cache(maxsize=1)
def _libraries(imported_modules: int) -> list[LibController]:
    """The search takes milliseconds, so it is repeated only after an import, which may load more."""
    return ThreadpoolController().select(user_api=["blas", "openmp"]).lib_controllers


def current() -> Limits:
    """Return the limits that hold in this thread."""
    return [(library, library.get_num_threads()) for library in _libraries(len(sys.modules))]


def adopt(limits: Limits) -> None:
    """Make them hold for the rest of this thread. Those of the whole process are left alone."""
    for library, threads in limits:
        if library.get_num_threads() != threads:
            library.set_num_threads(threads)
