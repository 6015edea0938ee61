"""Advisory locks on open files, which end with their process."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

_SECONDS_BETWEEN_TRIES = 0.1

if sys.platform == "win32":
    import msvcrt
    import os

    #: Windows keeps all others from reading a locked byte, so that byte lies far beyond the file's end.
    _BEYOND_THE_END = 2**32

    def _set(file: BinaryIO, mode: int) -> None:
        file.seek(_BEYOND_THE_END, os.SEEK_END)
        msvcrt.locking(file.fileno(), mode, 1)

    def _try_lock(file: BinaryIO) -> bool:
        try:
            _set(file, msvcrt.LK_NBLCK)
        except PermissionError:
            return False
        return True

    def _unlock(file: BinaryIO) -> None:
        _set(file, msvcrt.LK_UNLCK)

else:
    import fcntl

    def _try_lock(file: BinaryIO) -> bool:
        kind = fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH
        try:
            fcntl.flock(file, kind | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return True

    def _unlock(file: BinaryIO) -> None:
        fcntl.flock(file, fcntl.LOCK_UN)


@contextmanager
def locked(file: BinaryIO, before_waiting: Callable[[], None]) -> Iterator[None]:
    """Hold a file's lock, after waiting for any other holder. On a file system without locks, go on."""
    with suppress(OSError):
        if not _try_lock(file):
            before_waiting()
            while not _try_lock(file):
                time.sleep(_SECONDS_BETWEEN_TRIES)
    try:
        yield
    finally:
        with suppress(OSError):
            _unlock(file)  # closing is not enough while a memory map lives
