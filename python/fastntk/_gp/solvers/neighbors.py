"""A small Gaussian process on each row's nearest training rows."""

import dataclasses

from ..._native.call import Handle
from ..._util.once import once
from ..controls import Controls
from ..observations import Observations
from ..prior import Prior
from .base import Size, Solver

MAX_NEIGHBORS = 127  # gp.MaxNeighbors


@dataclasses.dataclass(eq=False)
class Neighbors(Solver):
    """A gp.Neighbors. All its work happens when it predicts."""

    n_neighbors: int

    name = "neighbors"
    approximate = "predictions"
    rows_worth_a_matrix = 7000  # tuning and calibration ask for up to 25 million entries

    @staticmethod
    def least_bytes(size: Size) -> int:
        tuning = min(40_000 * size.rows, 64 * 10**6)
        return 16 * size.rows * size.width + tuning

    @classmethod
    def condition(
        cls, prior: Prior, data: Observations, controls: Controls, estimate: float
    ) -> "Neighbors":
        return cls(prior, data, estimate, controls.n_neighbors)

    @once
    def _posterior(self) -> Handle:
        arguments = (*self.prior.arguments(self.data.X), *self.data.arguments(), self.n_neighbors)
        return Handle("new_neighbors", *arguments)

    def _predictor(self, variances: bool) -> Handle:
        return self._posterior

    def _row_work(self, variances: bool) -> float:
        return self._kernel_row_work + self.n_neighbors**3
