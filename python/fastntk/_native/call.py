"""Call the core, stay open to Ctrl-C, and raise its errors."""

import ctypes
import math
import os
import weakref
from collections import deque
from collections.abc import Hashable
from functools import cache
from typing import TypeAlias

import numpy as np

from .._util import memory
from .._util.interrupt import interruptibly
from .._util.warn import warn
from . import abi, host, library, threads
from .abi import Out

#: Work, in multiply-adds, that takes some 20 ms even on the portable back end.
_BRIEF = 3e7
#: The work of a call that nobody has counted.
LONG = math.inf

_MESSAGE_BYTES = 2040
_Status = ctypes.c_int64 * (1 + _MESSAGE_BYTES // 8)  # the cancel flag, then the message


class SingularError(ValueError):
    """A covariance is not positive definite."""


_ERRORS: dict[int, type[Exception]] = {
    abi.INVALID: ValueError,
    abi.SINGULAR: SingularError,
    abi.MEMORY: MemoryError,
    abi.NOT_FOUND: FileNotFoundError,
    abi.NOT_PERMITTED: PermissionError,
    abi.FILE: OSError,
}


class _Object:
    """An object in the core of this process, and all the memory that it points to."""

    def __init__(self, number: int, owned: object) -> None:
        self.number = number
        self.generation = library.generation()
        self._owned = owned
        self.memory: host.Blocks = {}  # of what the core adds to the object on first use
        self.used_for: set[Hashable] = set()
        # A finaliser can run anywhere, so it only leaves a note for the next call.
        weakref.finalize(self, _dropped.append, (self.generation, number))


_dropped: deque[tuple[int, int]] = deque()


def _release_dropped() -> None:
    while _dropped:
        try:
            generation, number = _dropped.pop()
        except IndexError:  # another thread took the last
            return
        if generation == library.generation():
            _run("release", (np.array([number], np.int64),), 0, "")


class Handle:
    """What an operation of the core has built, for use as an argument of later ones.

    It keeps its arguments, which must not change. A forked child has a new core, and
    builds the object again from them.
    """

    def __init__(self, name: str, *arguments: "Argument", work: float = LONG) -> None:
        self._definition = (name, arguments, work)
        self._object = self._build()

    def _build(self) -> _Object:
        name, arguments, work = self._definition
        _release_dropped()
        number = np.zeros(1, np.int64)
        owned = _run(name, (*arguments, Out(number)), work, backend())
        return _Object(int(number[0]), owned)

    def current(self) -> _Object:
        if self._object.generation != library.generation():
            self._object = self._build()
        return self._object

    def call(
        self, name: str, *arguments: "Argument", work: float = LONG, use: str | None = ""
    ) -> None:
        """Run an operation whose first argument is this object.

        The first call for each `use` counts as long, since the core may then build more of the object.
        With a `use` of None, `work` allows for that already.
        """
        built, key = self.current(), (name, use)
        work = work if use is None or key in built.used_for else LONG
        _run(name, (self, *arguments), work, backend(), built.memory)
        built.used_for.add(key)


Argument: TypeAlias = abi.Value | host.Function | Handle
Arguments: TypeAlias = tuple[Argument, ...]


def call(name: str, *arguments: Argument, work: float = LONG) -> None:
    """Run an operation of ntkcore/binding/doc.go; `work` is a rough count of its multiply-adds."""
    _run(name, arguments, work, backend())


def _run(
    name: str, arguments: Arguments, work: float, back_end: str, shared: host.Blocks | None = None
) -> object:
    """Run an operation, and return what must outlive any object that it built."""
    status, frame = _Status(), host.Frame(shared)
    words = [
        abi.pack(abi.TEXT, _MESSAGE_BYTES, 0.0, ctypes.addressof(status) + 8),
        abi.pack(abi.INTS, 1, 0.0, ctypes.addressof(status)),
        abi.encode(threads.count()),
        abi.encode(back_end),
        abi.encode(name),
    ]
    owned: list[object] = [status, arguments, frame.memory]
    for argument in arguments:
        if isinstance(argument, Handle):
            owned.append(built := argument.current())
            argument = built.number
        elif isinstance(argument, host.Function):
            argument = argument.number
        elif isinstance(argument, np.ndarray) and argument.dtype == np.int32:
            argument = argument.astype(np.int64)  # NumPy 1's integers have 32 bits on Windows
            owned.append(argument)
        words.append(abi.encode(argument))
    export = library.entry()

    def run(_owned: object = owned) -> int:
        with frame:
            return export(b"".join(words), len(words))

    def cancel() -> None:
        status[0] = 1

    code = run() if work < _BRIEF else interruptibly(run, cancel)
    frame.raise_any()
    for message, category in dict(frame.warnings).items():
        warn(message, category)
    if code:
        raise _error(code, bytes(status)[8:].rstrip(b"\0").decode(errors="replace"))
    return owned


def _error(code: int, message: str) -> Exception:
    first_word = message.partition(" ")[0]
    is_a_name = first_word == "y" or "_" in first_word or "=" in first_word
    sentence = message if is_a_name else message[:1].upper() + message[1:]
    return _ERRORS.get(code, RuntimeError)(sentence + ".")


@cache
def backends() -> tuple[str, ...]:
    """Return the back ends that this processor can run, fastest first."""
    names = np.zeros(256, np.uint8)
    _run("backends", (Out(names),), 0, "")
    return tuple(names.tobytes().rstrip(b"\0").decode().split())


def backend() -> str:
    """Return the back end that FASTNTK_BACKEND forces, or else the fastest."""
    name = os.environ.get("FASTNTK_BACKEND") or backends()[0]
    if name not in backends():
        raise ValueError(
            f"FASTNTK_BACKEND={name} is not available on this processor; "
            f"unset it or choose from: {', '.join(backends())}."
        )
    return name


def budget(limit: float = math.inf) -> float:
    """Return the bytes that the core may take: at least 1, and at most the limit and what is available."""
    backends()  # loads the core, whose runtime takes address space
    return float(max(min(limit, memory.available_bytes()), 1))
