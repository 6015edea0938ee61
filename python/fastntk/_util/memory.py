"""How much memory the process can really have, and allocation within it."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import psutil

from . import address_space
from .typing import Floats

_UNCHECKED_BYTES = 2**27
_CACHE_LINE = 64
# Per cgroup version: its folder, and its names for the limit, the usage and
# the prefix of its statistics.
_CGROUP_V2 = ("", "memory.max", "memory.current", "")
_CGROUP_V1 = ("memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
_RECLAIMABLE = ("active_file", "inactive_file")  # cached files, which the kernel can drop


def _cgroup_headroom(membership: Path, root: Path) -> Iterator[int]:
    """Yield the bytes left under each limit of this process's cgroup and its ancestors."""
    try:
        lines = membership.read_text().splitlines()
    except OSError:
        return
    for line in lines:
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        mount, limit, usage, prefix = _CGROUP_V1 if controllers else _CGROUP_V2
        group = Path(path.lstrip("/"))
        for folder in (root / mount / part for part in (group, *group.parents)):
            try:
                left = int((folder / limit).read_text()) - int((folder / usage).read_text())
                stats = dict(
                    row.split() for row in (folder / "memory.stat").read_text().splitlines()
                )
            except (OSError, ValueError):  # no such group here, or a limit of "max"
                continue
            reclaimable = sum(int(stats.get(prefix + name, 0)) for name in _RECLAIMABLE)
            yield max(left + reclaimable, 0)


def available_bytes(
    membership: Path = Path("/proc/self/cgroup"), root: Path = Path("/sys/fs/cgroup")
) -> int:
    """Return the memory that can be used without swapping or passing a limit."""
    headrooms = [psutil.virtual_memory().available, *_cgroup_headroom(membership, root)]
    if limit := address_space.limit():
        headrooms.append(max(limit - address_space.committed(), 0))
    return min(headrooms)


def readable(size: float) -> str:
    """Format a number of bytes."""
    if size < 1e5:
        return f"{size:,.0f} bytes"
    return f"{size / 1e9:,.1f} GB" if size >= 999e6 else f"{size / 1e6:.3g} MB"


def require_address_space(size: int, what: str, remedy: str = "") -> None:
    """Raise MemoryError unless `size` more bytes fit under `ulimit -v`."""
    limit = address_space.limit()
    if limit and (need := address_space.committed() + size) > limit:
        raise MemoryError(
            f"{what} needs {need / 1e6:,.0f} MB of address space for the whole process, but the "
            f"limit (ulimit -v) is {limit / 1e6:,.0f} MB. Raise that limit, or have the scheduler "
            f"limit resident memory instead. {remedy}".strip()
        )


def require(size: int, what: str, remedy: str) -> None:
    """Raise MemoryError unless `size` bytes fit.

    Linux grants more than it has, and kills the process that touches it, so
    NumPy's own MemoryError is not enough.
    """
    require_address_space(size, what, remedy)
    if size > _UNCHECKED_BYTES and size > (available := available_bytes()):
        raise MemoryError(
            f"{what} needs {readable(size)}, but only {readable(available)} is available. {remedy}"
        )


def _aligned(allocate: Callable[[int], Floats], shape: tuple[int, ...]) -> Floats:
    size = math.prod(shape)
    if size < 2**12:  # too small to gain by it
        return allocate(size).reshape(shape)
    buffer = allocate(size + _CACHE_LINE // 8)
    start = -buffer.ctypes.data % _CACHE_LINE // 8
    return buffer[start : start + size].reshape(shape)


def empty(*shape: int) -> Floats:
    """Allocate a float64 array that starts on a cache line."""
    return _aligned(np.empty, shape)


def zeros(*shape: int) -> Floats:
    """As `empty`, filled with zeros."""
    return _aligned(np.zeros, shape)
