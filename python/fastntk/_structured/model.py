"""A structured.Model: the one call that fits it, and the one that each of its predictions takes."""

import numpy as np

from .._inputs.items import Items
from .._native import tables
from .._native.abi import Out
from .._native.call import call
from .._native.model import Model, described
from .._native.progress import progress
from .._util import memory
from .._util.arrays import plain
from .._util.typing import Floats, State


class StructuredModel(Model):
    """A regression or a classification of images, series or graphs."""

    _OPEN = "open_structured"

    @classmethod
    def fit(
        cls, items: Items, targets: Floats, weights: Floats, config: State, verbose: bool
    ) -> "StructuredModel":
        """Call structured.Fit. The `config` has the plain fields of its Config."""
        data = (plain(weights), *items.arguments, plain(targets))
        with progress(verbose) as bars:
            arguments = (bars, tables.fields(config), *data)
            return cls(described(lambda receive: call("fit_structured", *arguments, receive)))

    def state(self) -> State:
        """A loaded pickle factorises again when it first needs to."""
        inner = self.description["process"]
        processes = [{**process, "factor": None} for process in inner["processes"]]
        return {"description": {**self.description, "process": {**inner, "processes": processes}}}

    def shares(self) -> dict[str, float]:
        """Return each kernel's share in the blend."""
        sources = self.description["process"]["processes"][0]["kernel"]["blend"]["sources"]
        parts = (part for source in sources for part in source["parts"])
        return {part["name"]: float(part.get("share", 0)) for part in parts}

    def means(self, items: Items) -> Floats:
        """Return the expected targets, (m,)."""
        means = np.empty(items.length)
        self.handle.call("structured_means", *items.arguments, Out(means), Out(np.empty(0)))
        return means

    def means_and_deviations(self, items: Items) -> tuple[Floats, Floats]:
        """Return the expected targets and the root mean square errors, each (m,)."""
        means, deviations = np.empty(items.length), np.empty(items.length)
        self.handle.call("structured_means", *items.arguments, Out(means), Out(deviations))
        return means, deviations

    def quantiles(self, items: Items, probabilities: Floats) -> Floats:
        """Return the targets' quantiles, (m, q)."""
        result = np.empty((items.length, len(probabilities)))
        outputs = (plain(probabilities), *tables.out_matrix(result))
        self.handle.call("structured_quantiles", *items.arguments, *outputs)
        return result

    def log_probabilities(self, items: Items) -> Floats:
        """Return those of the classes, (m, classes)."""
        m, classes = items.length, len(self.description["process"]["classes"])
        what = f"A probability for each of {m:,} items and {classes:,} classes"
        memory.require(16 * m * classes, what, "Pass fewer items at a time.")
        result, best = np.empty((m, classes)), np.empty(m, np.int64)
        outputs = ("log probabilities", *tables.out_matrix(result), Out(best))
        self.handle.call("structured_classes", *items.arguments, *outputs)
        return result
