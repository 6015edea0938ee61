"""One description of a network."""

from __future__ import annotations

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np

from .._util import checks
from .._util.once import once, without_cached
from .._util.typing import State
from ._activations import ActivationLike, as_activation
from ._compiled import Compiled
from ._graph import Input, Layer, Node, Step, Sum, lower
from ._kernel import Bounds, NetworkKernel

MAX_DEPTH = 1000


class Network:
    """A directed acyclic graph of infinitely wide layers, with a dense read-out after its last node.

    As in neural-tangents, a dense layer computes weight_std·W h/√inputs + bias_std·b,
    with W and b standard normal. Several parents count equally, whatever their widths.

    Parameters
    ----------
    nodes : maps each name to an Input, a Layer or a Sum, in any order.
    weight_std, bias_std : the scales of every dense layer.
    n_features : if given, data of any other width is refused.
    """

    def __init__(
        self,
        nodes: Mapping[Any, Node],  # Mapping[Hashable, ...] would refuse a dict[str, ...]
        weight_std: float = 1.0,
        bias_std: float = 0.0,
        *,
        n_features: int | None = None,
    ) -> None:
        self._steps = lower(nodes)
        self.weight_std = checks.real(weight_std, "weight_std", positive=True)
        self.bias_std = checks.real(bias_std, "bias_std")
        self.n_features = None if n_features is None else checks.whole(n_features, "n_features", 1)

    @classmethod
    def dense(
        cls,
        depth: int = 3,
        activation: ActivationLike = "relu",
        weight_std: float = 1.0,
        bias_std: float = 0.0,
    ) -> Network:
        """Return `depth` hidden layers and a read-out: `stax.serial(Dense, φ, ..., Dense)`."""
        activation = as_activation(activation)
        nodes: dict[int, Node] = {0: Input()}
        for k in range(checks.whole(depth, "depth", 0, MAX_DEPTH)):
            nodes[k + 1] = Layer([k], activation)
        return cls(nodes, weight_std, bias_std)

    @classmethod
    def residual(
        cls,
        depth: int = 3,
        activation: ActivationLike = "relu",
        weight_std: float = 1.0,
        bias_std: float = 0.0,
    ) -> Network:
        """Return h = Dense(x), then `depth` blocks h ← h + Dense(φ(h)), then Dense(φ(h))."""
        depth = checks.whole(depth, "depth", 0, MAX_DEPTH)
        nodes: dict[Hashable, Node] = {"x": Input(), ("sum", 0): Layer(["x"])}
        for k in range(depth + 1):
            nodes["activation", k] = Sum([("sum", k)], activation)
            if k < depth:
                nodes["branch", k] = Layer([("activation", k)])
                nodes["sum", k + 1] = Sum([("sum", k), ("branch", k)])
        return cls(nodes, weight_std, bias_std)

    @classmethod
    def local(
        cls,
        shape: int | Sequence[int],
        window: int = 3,
        stride: int = 1,
        depth: int = 1,
        activation: ActivationLike = "relu",
        weight_std: float = 1.0,
        bias_std: float = 0.0,
        *,
        channels: int = 1,
    ) -> Network:
        """Return `depth` local layers over a sequence or an image, then a read-out of all places.

        `shape` is a length or (height, width); each row of data is such an array,
        flattened with the channels last. The kernels are those of convolutions
        without padding or pooling: sharing weights makes no difference to them.
        """
        sizes = [checks.whole(size, "shape", 1) for size in np.ravel(shape)]
        window = checks.whole(window, "window", 1)
        stride = checks.whole(stride, "stride", 1)
        activation = as_activation(activation)
        channels = checks.whole(channels, "channels", 1)
        columns = np.arange(math.prod(sizes) * channels).reshape(*sizes, channels)
        nodes: dict[Hashable, Node] = {}
        for layer in range(checks.whole(depth, "depth", 1, MAX_DEPTH)):
            if min(sizes) < window:
                raise ValueError(
                    f"Layer {layer + 1} sees only {sizes} places; lower window, stride or depth."
                )
            sizes = [(size - window) // stride + 1 for size in sizes]
            for place in np.ndindex(*sizes):
                field = [range(at * stride, at * stride + window) for at in place]
                if layer == 0:
                    nodes[-1, place] = Input(columns[np.ix_(*field)].ravel().tolist())
                    parents = [(-1, place)]
                else:
                    parents = [(layer - 1, at) for at in itertools.product(*field)]
                nodes[layer, place] = Layer(parents, activation)
        last = [(layer, place) for place in np.ndindex(*sizes)]
        nodes = _needed(nodes, last)
        nodes["all"] = Layer(last)
        network = cls(nodes, weight_std, bias_std, n_features=columns.size)
        network._steps = network._steps[:-1]  # "all" is the read-out
        return network

    def ntk(
        self, weight_std_bounds: Bounds = (1e-2, 1e1), bias_std_bounds: Bounds = (1e-5, 1e2)
    ) -> NetworkKernel:
        """Return the neural tangent kernel, which governs training by gradient descent."""
        return NetworkKernel(
            self, "ntk", self.weight_std, self.bias_std, weight_std_bounds, bias_std_bounds
        )

    def nngp(
        self, weight_std_bounds: Bounds = (1e-2, 1e1), bias_std_bounds: Bounds = (1e-5, 1e2)
    ) -> NetworkKernel:
        """Return the conjugate kernel: the covariance of the outputs at initialisation."""
        return NetworkKernel(
            self, "nngp", self.weight_std, self.bias_std, weight_std_bounds, bias_std_bounds
        )

    @once
    def _compiled(self) -> Compiled:
        return Compiled(self._steps)

    @property
    def _label(self) -> str:
        functions = (step.activation.function for step in self._steps if step.activation)
        names = dict.fromkeys(getattr(f, "__name__", str(f)) for f in functions)
        hidden = sum(step.kind == "dense" for step in self._steps) - 1
        return f"{hidden} {'/'.join(names) or 'linear'} layers"

    def __repr__(self) -> str:
        return f"Network({self._label}, weight_std={self.weight_std:.3g}, bias_std={self.bias_std:.3g})"

    def __getstate__(self) -> State:
        return {**without_cached(self), "_steps": [tuple(step) for step in self._steps]}

    def __setstate__(self, state: State) -> None:
        vars(self).update(state, _steps=tuple(Step(*step) for step in state["_steps"]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self.__getstate__() == other.__getstate__()


def _needed(nodes: dict[Hashable, Node], last: Sequence[Hashable]) -> dict[Hashable, Node]:
    """Drop the places that a stride skips. Parents precede their children in `nodes`."""
    needed = set(last)
    for name, node in reversed(nodes.items()):
        if name in needed and isinstance(node, Layer):
            needed.update(node.parents)
    return {name: node for name, node in nodes.items() if name in needed}
