"""Make pickles name each class by its public path, so that they survive a move of the private modules.

Setting `__module__` would do that too, but would hide the class's source from `inspect` and from editors.
"""

import copyreg
import functools
import pkgutil
import sys
from collections.abc import Iterable
from typing import Any


def _new(path: str, *arguments: object) -> object:
    """Return a blank instance of the class at a path. Pickles call this as `fastntk._new`."""
    cls = pkgutil.resolve_name(path)
    return cls.__new__(cls, *arguments)


_new.__module__ = "fastntk"


def _reduce(path: str, instance: object) -> tuple[Any, ...]:
    recipe: Any = instance.__reduce_ex__(2)
    _, (_, *arguments), *contents = recipe
    return (_new, (path, *arguments), *contents)


def by_public_path(module: str, names: Iterable[str]) -> None:
    """Register the classes among these names of a public module."""
    for name in names:
        value = getattr(sys.modules[module], name)
        if isinstance(value, type):
            copyreg.pickle(value, functools.partial(_reduce, f"{module}:{name}"))
