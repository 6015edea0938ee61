"""scikit-learn kernels, from the named fields in which the core describes its own."""

import functools
import operator
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel

from .._kernels import structure
from .._kernels.interface import adapt
from .._kernels.ntk import bounds_around, tuned_ntk
from .._kernels.precomputed import Precomputed
from .._kernels.scaled import ScaledKernel, unscaled
from .._util.typing import Floats
from ..networks import _described
from ..networks._network import Network

Fields = dict[str, Any]


class Input(NamedTuple):
    """What only Python knows of a kernel's input."""

    shape: Sequence[int] = ()  # of the images that a skeleton takes
    node_attribute: Hashable | None = None  # that holds the features of a graph's nodes
    terms: Sequence[Sequence[Any]] = ()  # the Input of each term of a sum

    @classmethod
    def of(cls, kernel: Kernel) -> "Input":
        """Find it among the parts of a kernel."""
        if structure.is_weighted_sum(inner := unscaled(kernel)):
            return cls(terms=[cls.of(term) for _, term in structure.terms(inner)])
        kernels = structure.parts(kernel)
        shapes = (part.network._shape for part in kernels if hasattr(part, "network"))
        attributes = (part.node_attribute for part in kernels if hasattr(part, "node_attribute"))
        return cls(next(shapes, ()), next(attributes, None))


def _vector(values: list[float] | None) -> Floats | None:
    return None if values is None else np.array(values, np.float64)


def described(description: Fields, given: Input | None = None) -> Kernel:
    """Return the kernel that these fields of a model's description stand for."""
    given = given or Input()
    ((kind, fields),) = description.items()
    if kind == "precomputed":
        return Precomputed()
    if kind == "scaled":
        return ScaledKernel(described(fields["kernel"], given), _vector(fields["feature_scales"]))
    if kind == "blend":
        inputs = [Input(*own) for own in given.terms] or [given] * len(fields["sources"])
        pairs = zip(fields["sources"], inputs, strict=True)
        return _weighted(fields, [described(source["kernel"], own) for source, own in pairs])
    if kind == "relu":
        vectors = (_vector(fields.get(name)) for name in ("feature_scales", "origin"))
        kernel = tuned_ntk(fields["depth"], float(fields["bias"]), fields["input_bias"], *vectors)
        kernel.normalize = not fields["unnormalized"]
        return kernel
    network = _NETWORKS[kind](fields, given)
    options = {"dtype": "float32"} if fields.get("float32") else {}
    return network.ntk(**options) if fields["ntk"] else network.nngp(**options)


def _weighted(blend: Fields, terms: Iterable[Kernel]) -> Kernel:
    """Return the sum of some terms, with the weights of a described blend. A weight of 0 stays so."""
    weighted = []
    for source, term in zip(blend["sources"], terms, strict=True):
        weight = source["parts"][0]["weight"] / adapt(term).factor
        weighted.append(ConstantKernel(weight, bounds_around(weight) if weight else "fixed") * term)
    return functools.reduce(operator.add, weighted)


def _skeleton(fields: Fields, given: Input) -> Network:
    network = Network.__new__(Network)
    network._steps = _described.steps(fields["nodes"])
    network._shape = tuple(given.shape)
    if "width" in fields:
        network._width = fields["width"]
        network._widths = tuple(node.get("width", 0) for node in fields["nodes"])
    network._set_scales(fields["weight_std"], fields["bias_std"], None)
    return network


def _serial(fields: Fields, _: Input) -> Network:
    return Network.serial(
        fields["shape"],
        _described.layers(fields["layers"], fields["shape"]),
        fields["weight_std"],
        fields["bias_std"],
        ragged=fields.get("ragged", False),
        parameterization="standard" if "width" in fields else "ntk",
        width=fields.get("width"),
    )


def _graph(fields: Fields, given: Input) -> object:
    settings = (fields[name] for name in ("blocks", "layers", "aggregate", "jumping"))
    return Network.graph(
        *settings, normalize=fields["normalize"], node_attribute=given.node_attribute
    )


def _recurrent(fields: Fields, _: Input) -> object:
    return Network.recurrent(
        _described.activation(fields["activation"]),
        *(fields[name] for name in ("weight_std", "input_std", "bias_std")),
        bidirectional=fields["bidirectional"],
        readout="mean" if fields["mean_over_time"] else "last",
    )


_NETWORKS: dict[str, Any] = {
    "network": _skeleton,
    "serial": _serial,
    "graph": _graph,
    "recurrent": _recurrent,
}


class Family(NamedTuple):
    """The kernels that a fit may end with."""

    given: Kernel | None  # None if the core chooses a NeuralTangentKernel
    learns_scales: bool
    chooses_weights: bool  # of a given sum

    def member(self, description: Fields, theta: Sequence[float] | Floats) -> Kernel:
        """Return the one that the core describes, and whose hyperparameters it has tuned, if any."""
        if self.given is None:
            return described(description)
        if self.chooses_weights:
            return _weighted(
                description["blend"], (term for _, term in structure.terms(self.given))
            )
        kernel = self.given.clone_with_theta(np.array(theta)) if len(theta) else self.given
        if not self.learns_scales:
            return kernel
        return ScaledKernel(kernel, _vector(description["scaled"]["feature_scales"]))
