"""Pickle the public classes' instances under the public path, which survives a move of the private modules.

Setting `__module__` would do that too, but would hide the class's source from `inspect` and from editors.
"""

import copyreg
import dataclasses
import functools
import importlib
from collections.abc import Iterable
from typing import Any


def _new(module: str, name: str, *arguments: object) -> object:
    """Return a blank instance of a public class. Pickles call this as `fastntk._new`."""
    cls = getattr(importlib.import_module(module), name)
    return cls.__new__(cls, *arguments)


_new.__module__ = "fastntk"


def _reduce(module: str, name: str, instance: object) -> tuple[Any, ...]:
    reduced: Any = instance.__reduce_ex__(2)
    _, (_, *arguments), *contents = reduced
    return (_new, (module, name, *arguments), *contents)


def by_public_path(module: str, names: Iterable[str]) -> None:
    """Register the classes among these names of a public module."""
    for name in names:
        value = getattr(importlib.import_module(module), name)
        if isinstance(value, type):
            copyreg.pickle(value, functools.partial(_reduce, module, name))


def without_default_options(instance: Any) -> dict[str, object]:
    """Return a dataclass's fields, but for the keyword-only ones that have their defaults.

    So a new option changes neither the pickles that do not use it, nor the fingerprints in `gram` files.
    """
    options = {field.name: field.default for field in dataclasses.fields(instance) if field.kw_only}
    fields = vars(instance).items()
    return {name: value for name, value in fields if name not in options or value != options[name]}
