"""Keep Ctrl-C working during long calls into compiled code."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

from . import thread_limits

T = TypeVar("T")


def interruptibly(action: Callable[[], T], cancel: Callable[[], None] | None = None) -> T:
    """Run `action`, which must release the GIL, while the main thread handles signals.

    If a handler raises, `cancel` is called and the exception passes on at once.
    The action runs to its end in the background, so it must own its buffers.
    """
    if threading.current_thread() is not threading.main_thread():
        return action()
    outcome: Future[T] = Future()
    limits = thread_limits.current()

    def run() -> None:
        try:
            thread_limits.adopt(limits)
            outcome.set_result(action())
        except BaseException as error:
            outcome.set_exception(error)

    try:
        try:
            context = contextvars.copy_context()  # NumPy's error state, for one
            threading.Thread(target=context.run, args=(run,), name="fastntk").start()
        except RuntimeError:  # no more threads: at interpreter exit, or at a limit
            run()
        while not outcome.done():
            wait([outcome], 0.05)  # a signal may land on another thread, and wake nobody
    except BaseException:
        if cancel:
            cancel()
        raise
    return outcome.result()
