"""scikit-learn kernels, from the named fields in which the core describes its own."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._kernels.ntk import tuned_ntk
from .._kernels.precomputed import Precomputed
from .._kernels.scaled import ScaledKernel
from .._util.typing import Floats
from ..networks import _described
from ..networks._network import Network

Fields = dict[str, Any]


class Input(NamedTuple):
    """What only Python knows of a kernel's input."""

    shape: Sequence[int] = ()  # of the images that a skeleton takes
    node_attribute: Hashable | None = None  # that holds the features of a graph's nodes

    @classmethod
    def of(cls, kernels: Sequence[Kernel]) -> "Input":
        """Find it among the parts of a kernel."""
        shapes = (part.network._shape for part in kernels if hasattr(part, "network"))
        attributes = (part.node_attribute for part in kernels if hasattr(part, "node_attribute"))
        return cls(next(shapes, ()), next(attributes, None))


def _vector(values: list[float] | None) -> Floats | None:
    return None if values is None else np.array(values, np.float64)


def described(description: Fields, given: Input | None = None) -> Kernel:
    """Return the kernel with this description; see docs/model-file.md."""
    given = given or Input()
    ((kind, fields),) = description.items()
    if kind == "precomputed":
        return Precomputed()
    if kind == "scaled":
        return ScaledKernel(described(fields["kernel"], given), _vector(fields["feature_scales"]))
    if kind == "relu":
        vectors = (_vector(fields.get(name)) for name in ("feature_scales", "origin"))
        kernel = tuned_ntk(fields["depth"], float(fields["bias"]), fields["input_bias"], *vectors)
        kernel.normalize = not fields["unnormalized"]
        return kernel
    network = _NETWORKS[kind](fields, given)
    options = {"dtype": "float32"} if fields.get("float32") else {}
    return network.ntk(**options) if fields["ntk"] else network.nngp(**options)


def _skeleton(fields: Fields, given: Input) -> Network:
    network = Network.__new__(Network)
    network._steps = _described.steps(fields["nodes"])
    network._shape = tuple(given.shape)
    network._set_scales(fields["weight_std"], fields["bias_std"], None)
    return network


def _serial(fields: Fields, _: Input) -> Network:
    layers = _described.layers(fields["layers"], is_series=len(fields["shape"]) == 2)
    return Network.serial(fields["shape"], layers, fields["weight_std"], fields["bias_std"])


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

    def member(self, description: Fields, theta: Sequence[float] | Floats) -> Kernel:
        """Return the one that the core describes, and whose hyperparameters it has tuned, if any."""
        if self.given is None:
            return described(description)
        kernel = self.given.clone_with_theta(np.array(theta)) if len(theta) else self.given
        if not self.learns_scales:
            return kernel
        return ScaledKernel(kernel, _vector(description["scaled"]["feature_scales"]))
