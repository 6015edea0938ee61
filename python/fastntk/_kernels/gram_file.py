"""A .npy file that is filled by blocks, and knows which are done.

After the matrix come a trailer, and one flag for each block.
"""

import errno
import io
import math
import mmap
import os
import shutil
import struct
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from .._util import file_lock, memory
from .._util.typing import Floats
from .._util.warn import warn
from . import fingerprint
from .blocks import Block, Matrix, Target

_MAGIC = b"fastntk gram"
_VERSION = 1
_TRAILER = struct.Struct("<12sIQ32s32s")
_ENTRY = np.dtype("<f8")
_ENTRIES_PER_WRITE = 2**20
_ROUNDING = 1e-5  # as a share of a block's largest entry; it allows for float32
_REMEDY = "It was left as it is; choose another path, or delete it to start again."


class _Trailer(NamedTuple):
    """What follows the matrix, before one flag for each block."""

    magic: bytes
    version: int
    side: int
    data: bytes
    kernel: bytes

    @classmethod
    def of(cls, matrix: Matrix, side: int) -> "_Trailer":
        sides = [fingerprint.of_rows(X) for X in (matrix.X, matrix.Y) if X is not None]
        data = fingerprint.of_value([matrix.is_symmetric, *sides])
        return cls(_MAGIC, _VERSION, side, data, fingerprint.of_value(matrix.kernel))


@contextmanager
def opened(path: Path, matrix: Matrix, side: int) -> Iterator["GramFile"]:
    """Open and lock the matrix's file, which is created with blocks of this side if it does not exist.

    It is opened once, since its name may come to stand for another file.
    """
    wanted = _Trailer.of(matrix, side)
    if not path.exists():
        _create(path, matrix, wanted)
    with _open(path) as file:
        found = _read_trailer(path, file)
        _require_match(path, found, wanted)
        waits = (
            f"Another run of gram is using {path}; this one waits for it, and does what is left."
        )
        with file_lock.locked(file, before_waiting=lambda: warn(waits)):
            yield GramFile(path, file, matrix, found.side)


def _open(path: Path) -> BinaryIO:
    if not path.is_file():
        raise _foreign(path)
    try:
        return path.open("r+b")
    except OSError:  # a finished file need not be writable
        return path.open("rb")


class GramFile(Target):
    """An open file that belongs to the matrix, with blocks of this side."""

    def __init__(self, path: Path, file: BinaryIO, matrix: Matrix, side: int) -> None:
        self._path = path
        self._file = file
        self._start = len(_header(matrix))
        end = self._start + _ENTRY.itemsize * math.prod(matrix.shape)
        flags_start = end + _TRAILER.size
        if os.fstat(file.fileno()).st_size != flags_start + _count_blocks(matrix, side):
            raise ValueError(f"{path} is damaged: it has the wrong length. {_REMEDY}")
        self._bytes = np.memmap(file, np.uint8, "r+" if file.writable() else "r")
        self._flags = self._bytes[flags_start:]
        if not (file.writable() or self._flags.all()):
            raise PermissionError(f"{path} is unfinished, but read-only; resume a writable copy.")
        super().__init__(self._bytes[self._start : end].view(_ENTRY).reshape(matrix.shape), side)
        self._require_same_values(matrix)

    def result(self) -> Floats:
        """Return a read-only memory map of the matrix."""
        if self._has_its_name():
            return np.memmap(self._file, _ENTRY, "r", self._start, self.values.shape)
        warn(
            f"{self._path} was moved, deleted or replaced while gram wrote to it. "
            "The result is right; keep it with np.save."
        )
        # A memory map would carry the name, by which joblib opens it again in its workers.
        content = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
        return np.ndarray(self.values.shape, _ENTRY, content, self._start)

    def _has_its_name(self) -> bool:
        """Compare two open files, since Windows may identify a file otherwise by its path."""
        try:
            with _open(self._path) as named:
                return os.path.sameopenfile(named.fileno(), self._file.fileno())
        except OSError:
            return False

    def has(self, block: Block) -> bool:
        return bool(self._flags[block.number])

    def finish(self, block: Block) -> None:
        self._bytes.flush()  # the flag must not reach the disk before the values
        self._flags[block.number] = 1

    def _require_same_values(self, matrix: Matrix) -> None:
        """Recompute an entry of the first and of the last finished block.

        The fingerprint sees only the names of functions and classes, and not their code.
        """
        finished = np.flatnonzero(self._flags)
        numbers = {*finished[:1], *finished[-1:]}
        for block in matrix.blocks(self.side):
            if block.number not in numbers:
                continue
            row = block.rows.stop - 1
            column = block.columns.start
            now = matrix.part(slice(row, row + 1), slice(column, column + 1)).at_once()[0, 0]
            stored = self.values[row, column]
            tolerance = _ROUNDING * np.abs(self.values[block.rows, block.columns]).max()
            if not abs(now - stored) <= tolerance:
                raise ValueError(
                    f"{self._path} belongs to another kernel: its entry ({row}, {column}) is "
                    f"{stored:.8g}, but this kernel gives {now:.8g}. {_REMEDY}"
                )


def _count_blocks(matrix: Matrix, side: int) -> int:
    down, across = (math.ceil(size / side) for size in matrix.shape)
    return down * (down + 1) // 2 if matrix.is_symmetric else down * across


def _header(matrix: Matrix) -> bytes:
    header = io.BytesIO()
    fields = {"descr": _ENTRY.str, "fortran_order": False, "shape": tuple(map(int, matrix.shape))}
    np.lib.format.write_array_header_1_0(header, fields)
    return header.getvalue()


def _create(path: Path, matrix: Matrix, trailer: _Trailer) -> None:
    """Write a matrix of NaN, which gets its name only when it is whole."""
    header = _header(matrix)
    entries = math.prod(matrix.shape)
    ending = _TRAILER.pack(*trailer) + bytes(_count_blocks(matrix, trailer.side))
    _require_space(path, len(header) + _ENTRY.itemsize * entries + len(ending))
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    blank = np.full(min(entries, _ENTRIES_PER_WRITE), np.nan, _ENTRY)
    try:
        with draft.open("xb") as file:
            file.write(header)
            for first in range(0, entries, _ENTRIES_PER_WRITE):
                file.write(blank[: entries - first].data)
            file.write(ending)
            file.flush()
            os.fsync(file.fileno())
        _name(draft, path.resolve())
    finally:
        draft.unlink(missing_ok=True)


def _name(draft: Path, path: Path) -> None:
    """Give a file its name, unless another run has taken that meanwhile."""
    try:
        os.link(draft, path)  # unlike a rename, this never replaces a file
    except OSError:  # the name is taken, or the file system has no hard links
        if not path.exists():
            draft.replace(path)


def _require_space(path: Path, size: int) -> None:
    if not path.parent.is_dir():
        raise FileNotFoundError(f"The folder {path.parent} does not exist; create it first.")
    free = shutil.disk_usage(path.parent).free
    if size > free:
        raise OSError(
            errno.ENOSPC,
            f"{path} needs {memory.readable(size)}, but only {memory.readable(free)} is free. "
            "Free some space, or choose another disk.",
        )


def _foreign(path: Path) -> FileExistsError:
    return FileExistsError(f"{path} was not written by fastntk.gram, or is damaged. {_REMEDY}")


def _read_trailer(path: Path, file: BinaryIO) -> _Trailer:
    try:
        np.lib.format.read_magic(file)
        shape, _, _ = np.lib.format.read_array_header_1_0(file)
        file.seek(_ENTRY.itemsize * math.prod(shape), os.SEEK_CUR)
        trailer = _Trailer(*_TRAILER.unpack(file.read(_TRAILER.size)))
    except (ValueError, struct.error):
        raise _foreign(path) from None
    if trailer.magic != _MAGIC or (trailer.version == _VERSION and not trailer.side):
        raise _foreign(path)
    return trailer


def _require_match(path: Path, found: _Trailer, wanted: _Trailer) -> None:
    if found.version != wanted.version:
        raise ValueError(
            f"{path} has format {found.version}, but this fastntk reads format {wanted.version}; "
            "upgrade fastntk to resume it."
        )
    if found.data != wanted.data:
        raise ValueError(f"{path} belongs to other data. {_REMEDY}")
    if found.kernel != wanted.kernel:
        raise ValueError(f"{path} belongs to another kernel. {_REMEDY}")
