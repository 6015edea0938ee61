"""What the core calls back: for memory, for warnings, and functions that it was given.

Each such call comes on the thread that called the core, and so finds that call's Frame.
"""

import ctypes
import itertools
import threading
import traceback
import weakref
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg import LinAlgWarning
from sklearn.exceptions import ConvergenceWarning

from .._util import memory
from .._util.typing import Floats
from . import abi

_CATEGORIES = (UserWarning, LinAlgWarning, ConvergenceWarning)  # by compute.WarningKind
_NOTHING = np.empty(0)

#: Arrays that the core has borrowed, by their addresses.
Blocks = dict[int, Floats]


class _Frames(threading.local):
    def __init__(self) -> None:
        self.stack: list[Frame] = []


_frames = _Frames()


class Frame:
    """What one call of the core has borrowed and reported. A `with` block makes it current."""

    def __init__(self, shared_memory: Blocks | None = None) -> None:
        self.memory = {} if shared_memory is None else shared_memory
        self._is_shared = shared_memory is not None
        self.warnings: list[tuple[str, type[Warning]]] = []
        self._errors: list[BaseException] = []

    def __enter__(self) -> None:
        _frames.stack.append(self)

    def __exit__(self, *_: object) -> None:
        _frames.stack.pop()

    def allocate(self, size: int) -> Floats:
        memory.require(8 * size, "A working array", "Pass fewer rows, or free some memory.")
        block = memory.zeros(size)
        self.memory[block.ctypes.data] = block
        return block

    def free(self, block: Floats) -> None:
        del self.memory[block.ctypes.data]

    def warn(self, kind: int, message: str) -> None:
        self.warnings.append((message, _CATEGORIES[kind]))

    def keep(self, error: BaseException) -> None:
        # Variables in the traceback may be views of memory that the core is about to reuse.
        traceback.clear_frames(error.__traceback__)
        self._errors.append(error)

    def raise_any(self) -> None:
        """Raise the first exception of a function that the core called."""
        if self._errors:
            if not self._is_shared:
                self.memory.clear()  # or the exception's traceback would keep it
            raise self._errors[0]


def lent_block(address: int) -> Floats | None:
    """Return the array at an address, if the current call of the core has borrowed it."""
    return _frames.stack[-1].memory.get(address)


_OWN: dict[int, Callable[..., Floats | None]] = {1: Frame.allocate, 2: Frame.free, 3: Frame.warn}
_numbers = itertools.count(len(_OWN) + 1)
_functions: "weakref.WeakValueDictionary[int, Function]" = weakref.WeakValueDictionary()


class Function:
    """A function as an argument for the core.

    It must not keep the arrays that it gets, and must keep any that it returns.
    """

    def __init__(self, function: Callable[..., Floats | None]) -> None:
        self.function = function
        self.number = next(_numbers)
        _functions[self.number] = self


def _run(frame: Frame, number: int, address: int, count: int) -> None:
    function = partial(_OWN[number], frame) if number in _OWN else _functions[number].function
    result = function(*abi.decode(address, count))
    abi.reply(address, _NOTHING if result is None else result)


def _dispatch(number: int, address: int, count: int) -> None:
    """Run a function for the core, through which no exception can pass."""
    frame = _frames.stack[-1]
    try:
        _run(frame, number, address, count)
    except BaseException as error:
        frame.keep(error)


#: The `fastntk_host` of cabi/abi.h.
dispatch = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_void_p, ctypes.c_int64)(_dispatch)
