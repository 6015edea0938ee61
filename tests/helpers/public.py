"""The public modules, and everything in them that has a docstring of ours."""

import doctest
import functools
import importlib
import inspect
import pkgutil

import fastntk

MODULES = [fastntk] + [
    importlib.import_module(f"fastntk.{module.name}")
    for module in pkgutil.iter_modules(fastntk.__path__)
    if not module.name.startswith("_")
]


def methods(cls):
    for name, member in inspect.getmembers(cls, inspect.isroutine):
        is_ours = (getattr(member, "__module__", None) or "").startswith("fastntk")
        is_public = name == "__call__" or not name.startswith("_")
        if is_ours and is_public and not isinstance(member, functools.cached_property):
            yield getattr(member, "__func__", member)


def members(module):
    """Return the public functions, classes and methods of a module."""
    named = [getattr(module, name) for name in module.__all__ if name != "__version__"]
    return named + [
        method for value in named if inspect.isclass(value) for method in methods(value)
    ]


def failed_examples(member):
    """Run the examples of a docstring, without any names imported, and return the report."""
    source = inspect.getdoc(member)
    examples = doctest.DocTestParser().get_doctest(source, {}, member.__qualname__, None, 0)
    report = []
    doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(examples, out=report.append)
    return "".join(report)
