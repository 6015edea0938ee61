"""A fitted gp.Model, and the one call that each of its predictions takes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import Kernel

from .._kernels.interface import adapt
from .._kernels.precomputed import Precomputed
from .._native import tables
from .._native.abi import Out
from .._native.call import LONG, Arguments
from .._native.model import Description, Model
from .._util import memory
from .._util.once import once
from .._util.typing import Floats, Ints, Rows, State
from .prior import Prior


class Prediction(NamedTuple):
    """Means and standard deviations, each (m, t). Deviations that nobody asked for have no columns."""

    means: Floats
    deviations: Floats

    @classmethod
    def empty(cls, rows: int, targets: int, with_deviations: bool) -> "Prediction":
        return cls(np.empty((rows, targets)), np.empty((rows, targets * with_deviations)))

    def arguments(self, include_noise: bool, diagonal: Floats | None = None) -> Arguments:
        """Describe it to the core, which fills it."""
        matrices = (*tables.out_matrix(self.means), *tables.out_matrix(self.deviations))
        return (*matrices, bool(include_noise), tables.optional_vector(diagonal))


class ClassPrediction(NamedTuple):
    """Each row's most probable class, and any logits, log probabilities or probabilities."""

    best: Ints
    values: Floats


def without_factors(description: Description) -> Description:
    """Return the description of a gp.Model without its Cholesky factors."""
    processes = [{**process, "factor": None} for process in description["processes"]]
    return {**description, "processes": processes}


class ProcessModel(Model):
    """A Gaussian process for each group of targets.

    Its `kernels` take the place of the described ones, since those cannot hold foreign code.
    A precomputed matrix needs none. Any `distance_scales` are as for `adapt`.
    """

    _OPEN = "open_process"

    def __init__(
        self,
        description: Description,
        kernels: Sequence[Kernel],
        distance_scales: Floats | None = None,
    ) -> None:
        super().__init__(description)
        self.processes: list[Description] = description["processes"]
        self.kernels = list(kernels) or [Precomputed()] * len(self.processes)
        self.distance_scales = distance_scales
        self.solver: str = self.processes[0]["solver"]
        self.is_precomputed = isinstance(self.kernels[0], Precomputed)
        self.given_rows, self.targets = description["targets"].shape
        #: How many observations each process was tuned on: 0 if none of its targets varied.
        self.tuned_rows = [process["tuning"]["rows"] for process in self.processes]
        self.process_of_target = np.empty(self.targets, np.int64)
        for k, process in enumerate(self.processes):
            self.process_of_target[process["targets"]] = k

    def state(self) -> State:
        """A loaded pickle factorises again when it first needs to."""
        return {
            "description": without_factors(self.description),
            "kernels": [] if self.is_precomputed else self.kernels,
            "distance_scales": self.distance_scales,
        }

    def _further_arguments(self) -> Arguments:
        arguments: Arguments = (len(self.kernels),)
        for kernel in self.kernels:
            if self.is_precomputed:
                arguments += ("precomputed",)
            else:
                arguments += adapt(kernel, self.distance_scales).describe(self.rows).arguments
        return arguments

    @once
    def rows(self) -> Rows:
        """The distinct training rows."""
        rows = self.description["rows"]
        if "dense" in rows:
            return rows["dense"]
        shape = (len(rows["starts"]) - 1, rows["features"])
        return sparse.csr_array((rows["values"], rows["columns"], rows["starts"]), shape)

    @property
    def features(self) -> int:
        """The width of the rows to predict."""
        return (self.processes[0]["matrix"] if self.is_precomputed else self.rows).shape[1]

    @property
    def priors(self) -> list[Prior]:
        """Each process's covariance of its standardised targets."""
        factors = (adapt(kernel, self.distance_scales).factor for kernel in self.kernels)
        return [
            Prior(process["amplitude"] / factor, kernel, process["noise"], process["shared_noise"])
            for process, kernel, factor in zip(self.processes, self.kernels, factors, strict=True)
        ]

    @property
    def deviations(self) -> Floats:
        """The unit of each standardised target, (t,)."""
        deviations = np.empty(self.targets)
        for process in self.processes:
            deviations[process["targets"]] = process["scale"]["deviations"]
        return deviations

    @once
    def _mean_work(self) -> float:
        """The multiply-adds for one row's means, at most."""
        n = self.rows.shape[0]
        if self.is_precomputed:
            return n * self.targets
        description = adapt(self.kernels[0], self.distance_scales).describe(self.rows)
        by_neighbors = self.processes[0]["neighbors"] ** 3 * (self.solver == "neighbors")
        return len(self.processes) * (description.work(self.rows, n) + by_neighbors)

    def _work(self, rows: int, with_deviations: bool) -> float:
        size = self.rows.shape[0] if self.solver == "cholesky" else 0
        deviation_work = size**2 + self.processes[0]["neighbors"] ** 3
        return rows * (self._mean_work + with_deviations * len(self.processes) * deviation_work)

    def extension_work(self, rows: int) -> float:
        """Return the multiply-adds for adding some rows."""
        may_tune = self.given_rows + rows >= 2 * max(self.tuned_rows)
        if may_tune or self.processes[0].get("factor") is None:
            return LONG
        return self._work(rows + self.targets, with_deviations=True)

    def predict(
        self, X: Rows, with_deviations: bool, include_noise: bool, diagonal: Floats | None = None
    ) -> Prediction:
        """Return the posterior of a new observation or, without the noise, of the function.

        The deviations of a precomputed model need the new rows' `diagonal`.
        """
        result = Prediction.empty(X.shape[0], self.targets, with_deviations)
        arguments = (*tables.rows(X), *result.arguments(include_noise, diagonal))
        work = self._work(X.shape[0], with_deviations)
        self.handle.call("predict", *arguments, work=work, use="deviations" * with_deviations)
        return result

    def gradients(self, X: Rows, with_deviations: bool, include_noise: bool) -> Prediction:
        """Return the derivatives of `predict`, each (m, d, t)."""
        result = Prediction.empty(X.shape[0] * X.shape[1], self.targets, with_deviations)
        arguments = (*tables.rows(X), *result.arguments(include_noise))
        work = 3 * self._work(result.means.size, with_deviations)
        self.handle.call("differentiate", *arguments, work=work, use="deviations" * with_deviations)
        return Prediction(*(values.reshape(*X.shape, values.shape[1]) for values in result))

    def joint(self, X: Rows, include_noise: bool) -> tuple[Floats, Floats]:
        """Return the means, (m, t), and each process's covariance of its standardised targets, (p, m, m)."""
        m, count = X.shape[0], len(self.processes)
        size = m * ((count + 2) * m + self.rows.shape[0]) if self.solver == "cholesky" else 0
        memory.require(8 * size, f"The covariance of {m:,} rows", "Use return_std, or fewer rows.")
        result = Prediction.empty(m, self.targets, with_deviations=False)
        covariances = memory.empty(count, m, m) if size else np.empty(0)
        arguments = (*tables.rows(X), *result.arguments(include_noise), Out(covariances))
        self.handle.call("predict_jointly", *arguments, work=self._work(m, True) + m**3)
        return result.means, covariances

    def leave_one_out(self, include_noise: bool) -> Prediction:
        """Predict each given row from all the others."""
        result = Prediction.empty(self.given_rows, self.targets, with_deviations=True)
        self.handle.call("leave_one_out", *result.arguments(include_noise))
        return result

    def classify(self, X: Rows | None, values: str | None = None) -> ClassPrediction:
        """Predict the classes at X or, without that, of each given row from all the others.

        `values` is "logits", "log probabilities", "probabilities", or None for none.
        """
        m = self.given_rows if X is None else X.shape[0]
        classes = len(self.description["classes"]) if values else 0
        what = f"A score for each of {m:,} rows and {classes:,} classes"
        memory.require(8 * m * classes, what, "Use predict, or pass fewer rows at a time.")
        result = ClassPrediction(np.empty(m, np.int64), np.empty((m, classes)))
        outputs = (values or "logits", *tables.out_matrix(result.values), Out(result.best))
        if X is None:
            self.handle.call("leave_one_out_classes", *outputs)
        else:
            work = self._work(m, False) + 30 * m * self.targets
            self.handle.call("predict_classes", *tables.rows(X), *outputs, work=work)
        return result

    def observations(self) -> tuple[Floats, Floats, float]:
        """Return the only process's standardised targets and rows' noises, and a new observation's noise."""
        n = self.rows.shape[0]
        Y, noises, noise = np.empty((n, self.targets)), np.empty(n), np.empty(1)
        self.handle.call("training_observations", *map(Out, (Y, noises, noise)), work=Y.size)
        return Y, noises, float(noise[0])

    def whiten(self, cross: Floats) -> Floats:
        """As `Factor.whiten`, by the factor of the only process."""
        result = np.array(cross, dtype=np.float64, order="C")
        work = self.rows.shape[0] * result.size / 10
        self.handle.call("whiten_by_process", *tables.out_matrix(result), work=work)
        return result
