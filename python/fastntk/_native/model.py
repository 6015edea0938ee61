"""A fitted model of the core, held as its description.

That is a model file's JSON, with a NumPy array in the place of each reference to one.
Pickles and model files both store it. The core opens it without copying its arrays.
"""

import errno
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._util.once import once
from .._util.typing import State
from . import host, tables
from .call import Arguments, Handle, call
from .host import Function

Description = dict[str, Any]
Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

_WORK_PER_NUMBER = 100  # multiply-adds, to check and index it


class Model:
    """A description, and the object that the core makes of it on first use."""

    _OPEN: ClassVar[str]  # the operation that does that

    def __init__(self, description: Description) -> None:
        self.description = description

    def _further_arguments(self) -> Arguments:
        """Return what `_OPEN` takes after the description."""
        return ()

    @once
    def handle(self) -> Handle:
        arguments = (*_as_arguments(self.description), *self._further_arguments())
        work = _WORK_PER_NUMBER * sum(array.size for array in _arrays_in(self.state()))
        return Handle(self._OPEN, *arguments, work=work)

    def state(self) -> State:
        """Return the arguments that build it again, as a pickle stores them."""
        return {"description": self.description}

    def save(self, path: Path, python: State) -> None:
        """Write its file, with whatever only Python needs."""
        with _naming(path):
            self.handle.call("save", tables.text(json.dumps(python)), _path_argument(path))


class File(NamedTuple):
    """The content of a model file."""

    kind: str  # "gp", "tabular" or "structured"
    python: Any  # as given to `Model.save`; None if Go has fitted the model
    description: Description


def read_file(path: Path) -> File:
    """Read a model file, whose description the core checks."""
    header: list[str] = []
    receive_header = Function(lambda *texts: header.extend(texts))
    with _naming(path):
        description = described(partial(call, "load", _path_argument(path), receive_header))
    kind, python = header
    return File(kind, json.loads(python or "null"), description)


def described(run: Callable[[Function], object], earlier: Description | None = None) -> Description:
    """Run an operation that passes a document to a function, and return the description in that.

    Large arrays stay where they are: in memory that the core has borrowed, or in an `earlier` description.
    """
    known = {array.ctypes.data: array.ravel() for array in _arrays_in(earlier)}
    found: list[Description] = []

    def own(view: NDArray[Any]) -> NDArray[Any]:
        block = known.get(view.ctypes.data, host.lent_block(view.ctypes.data))
        is_inside = block is not None and 0 < view.size <= block.size
        return (
            block[: view.size].view(view.dtype) if block is not None and is_inside else view.copy()
        )

    def receive(text: str, *views: NDArray[Any]) -> None:
        arrays = [own(view) for view in views]
        shaped: dict[
            tuple[int, ...], NDArray[Any]
        ] = {}  # so that a pickle stores a shared one once

        def resolved(value: Description) -> object:
            if value.keys() != {"array", "shape"}:
                return value
            position, shape = value["array"], value["shape"]
            return shaped.setdefault((position, *shape), arrays[position].reshape(shape))

        found.append(json.loads(text, object_hook=resolved))

    run(Function(receive))
    return found[0]


def _arrays_in(value: object) -> Iterator[NDArray[Any]]:
    if isinstance(value, np.ndarray) and value.flags.c_contiguous:
        yield value
    elif isinstance(value, dict):
        for item in value.values():
            yield from _arrays_in(item)
    elif isinstance(value, list) and value and isinstance(value[0], dict):
        for item in value:
            yield from _arrays_in(item)


def _as_arguments(description: Description) -> Arguments:
    """Return it as `document` in ntkcore/binding/documents.go reads it."""
    arrays: list[NDArray[Any]] = []

    def reference(array: NDArray[Any]) -> Description:
        arrays.append(np.require(array, requirements=("C_CONTIGUOUS", "ALIGNED")))
        return {"array": len(arrays) - 1, "shape": array.shape}

    fields = tables.fields(description, default=reference)
    return (fields, len(arrays), *arrays)


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    """Give the core's errors of files the number and the name that Python's own have."""
    try:
        yield
    except (FileNotFoundError, PermissionError) as error:
        number = errno.ENOENT if isinstance(error, FileNotFoundError) else errno.EACCES
        raise OSError(number, os.strerror(number), os.fspath(path)) from None


def _path_argument(path: Path) -> NDArray[np.uint8]:
    return np.frombuffer(os.fsencode(path), np.uint8)
