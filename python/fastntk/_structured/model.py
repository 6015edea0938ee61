"""A structured.Model: the one call that fits it, and the one that each of its predictions takes."""

import numpy as np

from .._gp.model import without_factors
from .._inputs.items import Items
from .._native import tables
from .._native.abi import Out
from .._native.calibrated import CalibratedModel, room_for_probabilities
from .._native.call import call
from .._native.model import Description, described
from .._native.progress import progress
from .._util.arrays import plain
from .._util.typing import Floats, State


class StructuredModel(CalibratedModel):
    """A regression or a classification of images, series or graphs."""

    _OPEN = "open_structured"
    _MEANS = "structured_means"
    _QUANTILES = "structured_quantiles"

    @classmethod
    def fit(
        cls, items: Items, targets: Floats, weights: Floats, config: State, verbose: bool
    ) -> "StructuredModel":
        """Call structured.Fit. The `config` has the plain fields of its Config."""
        data = (plain(weights), *items.arguments, plain(targets))
        with progress(verbose) as bars:
            arguments = (bars, tables.fields(config), *data)
            return cls(described(lambda receive: call("fit_structured", *arguments, receive)))

    @property
    def process(self) -> Description:
        """The description of the exact process, or of that on features."""
        return self.description.get("process") or self.description["feature_process"]

    def state(self) -> State:
        """A loaded pickle factorises again when it first needs to."""
        if "process" not in self.description:
            return super().state()
        process = without_factors(self.description["process"])
        return {"description": {**self.description, "process": process}}

    def shares(self) -> dict[str, float]:
        """Return each kernel's share in the blend."""
        (process,) = self.process.get("processes", [self.process])
        sources = process["kernel"]["blend"]["sources"]
        parts = (part for source in sources for part in source["parts"])
        return {part["name"]: float(part.get("share", 0)) for part in parts}

    def log_probabilities(self, items: Items) -> Floats:
        """Return those of the classes, (m, classes)."""
        result = room_for_probabilities(items, len(self.process["classes"]), "items")
        best = np.empty(items.length, np.int64)
        outputs = ("log probabilities", *tables.out_matrix(result), Out(best))
        self.handle.call("structured_classes", *items.arguments, *outputs)
        return result
