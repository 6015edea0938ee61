"""The kernel that ntkcore/tabular learns, as the solvers take it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._gp.controls import Controls
from .._gp.observations import Observations, TargetScale
from .._gp.prior import Prior
from .._kernels.base import Description, NativeKernel
from .._native import abi, tables
from .._native.call import Arguments, call
from .._native.host import Function
from .._util.typing import Data, Floats

_WORK_PER_COLUMN = 10  # multiply-adds
_FIELDS_PER_WARP = 6


class TableKernel(NativeKernel):
    """A tabular.Kernel. Its `fields` are plain arrays and numbers, as cabi/tabular.go reads them."""

    def __init__(self, fields: tuple[abi.Value, ...]) -> None:
        self.fields = fields

    def _describe(self, features: int, gradient: bool = False) -> Description:
        return Description(("table", *self.fields), _WORK_PER_COLUMN * features + 100, setup_work=0)

    def warp(self, column: int) -> tuple[Floats, Floats]:
        """Return a numeric column's knots, and the heights there, from 0 to 1."""
        knots, heights = map(np.asarray, self.fields[2 + _FIELDS_PER_WARP * column :][:2])
        return knots, heights / heights[-1]


class Lesson(NamedTuple):
    """A tabular.Lesson."""

    data: Observations
    block_rows: int
    steps: int
    classes: TargetScale | None
    log_loss: bool

    def arguments(self) -> Arguments:
        """Describe it to the core."""
        classes = self.classes
        indicators = (np.empty(0), 0.0) if classes is None else (classes.mean, classes.scale[0])
        return (*self.data.arguments(), self.block_rows, self.steps, *indicators, self.log_loss)


def learn(X: Floats, numbers: int, lessons: Sequence[Lesson], controls: Controls) -> list[Prior]:
    """Return a prior for each lesson. Those hold rows of X, whose first columns are so many numbers."""
    priors = []

    def receive(amplitude: float, noise: float, *fields: Data) -> None:
        own = (np.array(field) if isinstance(field, np.ndarray) else field for field in fields)
        priors.append(Prior(amplitude, TableKernel(tuple(own)), noise))

    described = [argument for lesson in lessons for argument in lesson.arguments()]
    with controls.progress() as progress:
        table = (*tables.rows(X), numbers)
        call("learn_table", progress, *table, len(lessons), *described, Function(receive))
    return priors
