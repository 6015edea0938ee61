"""The core's progress, as bars."""

from collections.abc import Iterator
from contextlib import contextmanager

from .._util.progress import Stages
from .call import Argument
from .host import Function


@contextmanager
def progress(verbose: bool) -> Iterator[Argument]:
    """Give the argument through which an operation reports its progress."""
    with Stages(verbose) as stages:
        yield Function(stages.report) if verbose else 0
