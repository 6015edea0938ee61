"""A cached property that threads share."""

import os
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

Owner = TypeVar("Owner")
T = TypeVar("T")

_LOCK = "lock of "


class once(Generic[Owner, T]):
    """As `functools.cached_property`, but threads that come meanwhile wait for the first one's value."""

    def __init__(self, compute: Callable[[Owner], T]) -> None:
        self._compute = compute
        self._name = compute.__name__
        self.__doc__ = compute.__doc__

    def __get__(self, owner: Owner, _: type[Owner] | None = None) -> T:
        if owner is None:  # looked up on the class, as `help` and `inspect` do
            return self  # type: ignore[return-value]
        known = vars(owner)
        # A forked child must not wait for a thread that it did not inherit.
        with known.setdefault(f"{_LOCK}{self._name} in {os.getpid()}", threading.Lock()):
            if self._name not in known:
                known[self._name] = self._compute(owner)
        return known[self._name]


def without_cached(owner: object) -> dict[str, object]:
    """Return an object's attributes, but for those that `once` keeps."""
    cached = {
        name
        for cls in type(owner).__mro__
        for name, member in vars(cls).items()
        if isinstance(member, once)
    }
    return {
        name: value
        for name, value in vars(owner).items()
        if name not in cached and not name.startswith(_LOCK)
    }
