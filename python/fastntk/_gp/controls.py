"""What a fit may use, and when it may stop."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from .._native.call import Argument
from .._native.host import Function
from .._util.progress import Stages
from .sampler import Sampler


class Controls(NamedTuple):
    """The settings that do not change the prior. The defaults suit an exact, silent fit."""

    budget: float = math.inf  # bytes
    n_neighbors: int = 63
    tol: float | None = None  # None lets the iterative solver decide
    max_iter: int = 300
    sampler: Sampler = Sampler(0)
    verbose: bool = False
    on_cluster: bool = False

    def less(self, size: float) -> "Controls":
        """Return the same with so many bytes of the budget spent."""
        return self._replace(budget=self.budget - size)

    @contextmanager
    def progress(self) -> Iterator[Argument]:
        """Give the argument through which the core shows its progress."""
        with Stages(self.verbose) as stages:
            yield Function(stages.report) if self.verbose else 0
