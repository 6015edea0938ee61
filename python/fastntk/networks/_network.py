"""One description of a network."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._util import checks
from .._util.once import without_cached
from .._util.typing import Data, State
from . import _compiled, _described
from ._activations import ActivationLike, as_activation
from ._architecture import Architecture
from ._graph import Input, Layer, Node, Step, Sum, lower, widths_of
from ._graph_network import GraphNetwork
from ._kernel import Bounds, NetworkKernel, dtype_name
from ._layer import SerialLayer, checked_layers
from ._layers import Conv, Flatten
from ._pools import GlobalAvgPool
from ._recurrent import RecurrentNetwork
from ._serial import checked_shape

MAX_DEPTH = 1000


class Network(Architecture):
    """A directed acyclic graph of infinitely wide layers, with a dense read-out after its last node.

    As in neural-tangents, a dense layer computes weight_std·W h/√inputs + bias_std·b,
    with W and b standard normal. Several parents count equally, whatever their widths.

    Parameters
    ----------
    nodes : mapping
        An Input, a Layer or a Sum for each name, in any order.
    weight_std, bias_std : float, default 1 and 0
        The scales of every dense layer.
    n_features : int, optional
        If given, data of any other width is refused.
    parameterization : "ntk" or "standard", default="ntk"
        In the standard one (Sohl-Dickstein et al., 2020), the scales are those of the initial weights and
        biases, as in PyTorch, and no factors on them. That changes the NTK alone. A `bias_std` of 0
        then means no biases.
    width : int or mapping, optional
        For the standard parameterisation: the width of the finite network's layers, or of each by its name.

    Examples
    --------
    Most networks come from a builder:

    >>> import numpy as np
    >>> from fastntk import Network
    >>> from fastntk.networks import Input, Layer
    >>> Network.dense(depth=2, activation="erf").ntk()(np.eye(3)).shape
    (3, 3)

    This skeleton lets two groups of columns interact only in its second layer:

    >>> nodes = {"x": Input([0, 1]), "z": Input([2])}
    >>> nodes |= {"f": Layer(["x"], "relu"), "g": Layer(["z"], "relu")}
    >>> Network({**nodes, "both": Layer(["f", "g"], "relu")}).ntk()(np.eye(3)).shape
    (3, 3)
    """

    def __init__(
        self,
        nodes: Mapping[Any, Node],  # Mapping[Hashable, ...] would refuse a dict[str, ...]
        weight_std: float = 1.0,
        bias_std: float = 0.0,
        *,
        n_features: int | None = None,
        parameterization: str = "ntk",
        width: int | Mapping[Any, int] | None = None,
    ) -> None:
        self._steps = lower(nodes)
        if _is_standard(parameterization, width):
            self._widths = widths_of(self._steps, width)
            self._width = max(*self._widths, 1)
        _compiled.check(self._steps, self._width, self._widths)
        self._set_scales(weight_std, bias_std, n_features)

    def _set_scales(self, weight_std: float, bias_std: float, n_features: int | None) -> None:
        self.weight_std = checks.real(weight_std, "weight_std", positive=True)
        self.bias_std = checks.real(bias_std, "bias_std")
        self.n_features = None if n_features is None else checks.whole(n_features, "n_features", 1)

    @classmethod
    def dense(
        cls,
        depth: int = 3,
        activation: ActivationLike = "relu",
        weight_std: float | Sequence[float] = 1.0,
        bias_std: float | Sequence[float] = 0.0,
        *,
        parameterization: str = "ntk",
        width: int | Sequence[int] | None = None,
    ) -> Network:
        """Return `depth` hidden layers and a read-out: `stax.serial(Dense, φ, ..., Dense)`.

        Parameters
        ----------
        depth : int, default=3
        activation : str, callable or Activation, default="relu"
        weight_std, bias_std : float, or list of depth + 1 floats, default 1 and 0
            The scales of all layers, or of each. Of a list, only the last, the read-out's, can be tuned.
        parameterization : "ntk" or "standard", default="ntk"
            As for `Network`.
        width : int, or list of depth ints, optional
            Only for the standard parameterisation.

        Returns
        -------
        Network

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.dense(1, "abs", weight_std=[3, 2]).nngp()([[1.0]]).round(9)
        array([[36.]])
        """
        activation = as_activation(activation)
        depth = checks.whole(depth, "depth", 0, MAX_DEPTH)
        weight_stds, weight_std = _per_layer(weight_std, "weight_std", depth)
        bias_stds, bias_std = _per_layer(bias_std, "bias_std", depth)
        nodes: dict[int, Node] = {0: Input()}
        for k in range(depth):
            nodes[k + 1] = Layer([k], activation, weight_stds[k], bias_stds[k])
        given: Data = width
        if np.ndim(given) and np.shape(given) != (depth,):
            raise ValueError(f"width must be one number, or {depth}: one for each hidden layer.")
        widths = dict(enumerate(np.ravel(given), 1)) if np.ndim(given) else given
        return cls(nodes, weight_std, bias_std, parameterization=parameterization, width=widths)

    @classmethod
    def residual(
        cls,
        depth: int = 3,
        activation: ActivationLike = "relu",
        weight_std: float = 1.0,
        bias_std: float = 0.0,
        *,
        parameterization: str = "ntk",
        width: int | None = None,
    ) -> Network:
        """Return h = Dense(x), then `depth` blocks h ← h + Dense(φ(h)), then Dense(φ(h)).

        Parameters
        ----------
        depth : int, default=3
            The number of blocks, up to 1,000.
        activation : str, callable or Activation, default="relu"
        weight_std, bias_std : float, default 1 and 0
            The scales of every dense layer.
        parameterization, width
            As for `Network`.

        Returns
        -------
        Network

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.residual(depth=2, activation="abs").nngp()([[1.0]]).round(9)
        array([[4.]])
        """
        depth = checks.whole(depth, "depth", 0, MAX_DEPTH)
        nodes: dict[Hashable, Node] = {"x": Input(), ("sum", 0): Layer(["x"])}
        for k in range(depth + 1):
            nodes["activation", k] = Sum([("sum", k)], activation)
            if k < depth:
                nodes["branch", k] = Layer([("activation", k)])
                nodes["sum", k + 1] = Sum([("sum", k), ("branch", k)])
        return cls(nodes, weight_std, bias_std, parameterization=parameterization, width=width)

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
        """Return local layers over a sequence or an image, then a read-out of all places.

        The kernels are those of convolutions without padding or pooling: sharing
        weights makes no difference to them.

        Parameters
        ----------
        shape : int or (height, width)
            Each row of data is a sequence of that length or an image of that size,
            with the channels last, flattened or not.
        window : int, default=3
            The side of the square that each unit sees.
        stride : int, default=1
        depth : int, default=1
        activation : str, callable or Activation, default="relu"
        weight_std, bias_std : float, default 1 and 0
            The scales of every dense layer.
        channels : int, default=1

        Returns
        -------
        Network

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.local((28, 28), depth=2)
        Network(2 local relu layers on 28 × 28 × 1, weight_std=1, bias_std=0)
        """
        sizes = [checks.whole(size, "shape", 1) for size in np.ravel(shape)]
        window = checks.whole(window, "window", 1)
        stride = checks.whole(stride, "stride", 1)
        activation = as_activation(activation)
        channels = checks.whole(channels, "channels", 1)
        depth = checks.whole(depth, "depth", 1, MAX_DEPTH)
        columns = np.arange(math.prod(sizes) * channels).reshape(*sizes, channels)
        nodes: dict[Hashable, Node] = {}
        for layer in range(depth):
            if min(sizes) < window:
                raise ValueError(
                    f"Layer {layer + 1} sees only {sizes} places; lower window, stride or depth. "
                    "If shape ends with the channels, pass those as channels= instead."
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
        network._shape = columns.shape
        # Convolutions are faster, but at large variances they are accurate only for
        # piecewise linear activations.
        if activation._kink is not None:
            layers: list[SerialLayer] = [Conv(window, stride, "valid", activation)] * depth
            layers.append(Flatten())
            with contextlib.suppress(ValueError):  # convolutions do not support every shape
                network._layers = cls.serial(columns.shape, layers)._layers
        return network

    @classmethod
    def serial(
        cls,
        shape: Sequence[int],
        layers: Sequence[SerialLayer],
        weight_std: float = 1.0,
        bias_std: float = 0.0,
        *,
        ragged: bool = False,
        parameterization: str = "ntk",
        width: int | None = None,
    ) -> Network:
        """Return layers in a row, and a dense read-out after the last: `stax.serial(*layers, Dense(1))`.

        Parameters
        ----------
        shape : tuple of int
            (height, width, channels) for images, (depth, height, width, channels) for volumes,
            (steps, channels) for sequences, or (features,) for plain rows.
        layers : list of layers
            From `fastntk.networks`, such as `Conv`, `Attention` or `Residual`. They must come down to
            one place.
        weight_std, bias_std : float, default 1 and 0
            The scales of the read-out, and of every layer without its own.
        ragged : bool, default=False
            Whether sequences may have fewer steps than the shape. The kernels then take a list of them,
            and mask the missing steps. As a flattened row, a sequence is padded with zeros, and
            followed by its number of steps.
        parameterization, width
            As for `Network`. A layer may have a width of its own.

        Returns
        -------
        Network
            Its kernels take arrays `(n, *shape)` of any real type, or flattened rows.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> from fastntk.networks import AvgPool, Conv, Dense, GlobalAvgPool
        >>> layers = [Conv(3), Conv(3, stride=2), AvgPool(2), GlobalAvgPool(), Dense()]
        >>> Network.serial((8, 8, 3), layers).ntk()(np.ones((2, 8, 8, 3))).shape
        (2, 2)
        """
        network = cls.__new__(cls)
        network._shape = checked_shape(shape)
        network._layers = checked_layers(layers)
        if not network._layers:
            raise ValueError("layers is empty; it needs at least a Flatten or a GlobalAvgPool.")
        if checks.flag(ragged, "ragged"):
            network._is_ragged = True
        if _is_standard(parameterization, width):
            network._width = checks.whole(width, "width", 1)
        features = math.prod(network._shape) + network._is_ragged
        network._set_scales(weight_std, bias_std, features)
        network.ntk()._describe(features)  # checks each layer against its input
        return network

    @classmethod
    def convolutional(
        cls,
        shape: Sequence[int],
        depth: int = 5,
        *,
        window: int = 3,
        readout: str = "pool",
        activation: ActivationLike = "relu",
        weight_std: float = 1.0,
        bias_std: float = 0.0,
    ) -> Network:
        """Return `depth` padded convolutions, a global average pool or a flatten, and a read-out.

        Parameters
        ----------
        shape, weight_std, bias_std
            As for `serial`.
        depth : int, default=5
        window, activation
            As for `fastntk.networks.Conv`.
        readout : "pool" or "flatten", default="pool"
            A pool predicts better, and costs as many times more as there are places.

        Returns
        -------
        Network

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.convolutional((150, 1), depth=3, window=9)
        Network(3 Conv(9), GlobalAvgPool on 150 × 1, weight_std=1, bias_std=0)
        """
        if readout not in ("pool", "flatten"):
            raise ValueError(f"readout must be 'pool' or 'flatten', not {readout!r}.")
        depth = checks.whole(depth, "depth", 0, MAX_DEPTH)
        convolutions = [Conv(window, activation=activation)] * depth
        last = GlobalAvgPool() if readout == "pool" else Flatten()
        return cls.serial(shape, [*convolutions, last], weight_std, bias_std)

    @classmethod
    def myrtle(
        cls, shape: Sequence[int], depth: int = 5, weight_std: float = 1.4, bias_std: float = 0.0
    ) -> Network:
        """Return a Myrtle network (Shankar et al., 2020), the usual choice for small images.

        It has three groups of 3 × 3 ReLU convolutions, with a 2 × 2 average pool after
        the first two and a global one after the last.

        Parameters
        ----------
        shape, weight_std, bias_std
            As for `serial`. The sides must be multiples of 4.
        depth : 5, 7 or 10, default=5
            It counts the read-out.

        Returns
        -------
        Network

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> kernel = Network.myrtle((32, 32, 3)).ntk(dtype="float32")
        >>> kernel(np.ones((1, 32, 32, 3))).shape
        (1, 1)
        """
        layers = _described.built_layers(
            "myrtle", checks.whole(depth, "depth"), checked_shape(shape)
        )
        if not layers:
            raise ValueError(f"A Myrtle network has depth 5, 7 or 10, not {depth}.")
        return cls.serial(shape, layers, weight_std, bias_std)

    @classmethod
    def wide_residual(
        cls, shape: Sequence[int], blocks: int = 4, weight_std: float = 1.0, bias_std: float = 0.0
    ) -> Network:
        """Return a wide residual network (Zagoruyko and Komodakis, 2016), as neural-tangents has it.

        After one convolution come three groups of ReLU blocks, and a global pool. Each group's first
        block has a convolution for its shortcut, and those of the later groups have a stride of 2.

        Parameters
        ----------
        shape, weight_std, bias_std
            As for `serial`.
        blocks : int, default=4
            In each group; 4 gives the depth 28.

        Returns
        -------
        Network

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> Network.wide_residual((8, 8, 3), blocks=2).ntk()(np.ones((2, 8, 8, 3))).shape
        (2, 2)
        """
        blocks = checks.whole(blocks, "blocks", 1, MAX_DEPTH)
        layers = _described.built_layers("wide residual", blocks, checked_shape(shape))
        return cls.serial(shape, layers, weight_std, bias_std)

    @staticmethod
    def graph(
        blocks: int = 2,
        layers: int = 2,
        aggregate: str = "sum",
        jumping: bool = False,
        *,
        normalize: bool = False,
        node_attribute: Hashable | None = None,
    ) -> GraphNetwork:
        """Return the graph network of Du et al. (2019), whose read-out sums over the nodes.

        Parameters
        ----------
        blocks : int, default=2
            How often each node aggregates itself and its neighbours.
        layers : int, default=2
            The ReLU layers after each aggregation; at most 1,000 in all blocks together.
        aggregate : "sum", "mean" or "symmetric", default="sum"
            A + I; that with each row divided by its sum; or with rows and columns by the root of it.
        jumping : bool, default=False
            Whether to add the read-outs of the input and of every block.
        normalize : bool, default=False
            Whether to scale the kernels to a unit diagonal, which hides the graphs' sizes.
        node_attribute : str, optional
            The features or the label of a NetworkX graph's nodes. By default their degrees are their labels.

        Returns
        -------
        GraphNetwork
            Its `ntk()` and `nngp()` take lists of graphs: NetworkX graphs, adjacencies, or pairs
            of an adjacency and the nodes' features or labels.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> triangle, edge = np.ones((3, 3)), np.ones((2, 2))
        >>> Network.graph(blocks=4, jumping=True).ntk()([triangle, edge]).shape
        (2, 2)
        """
        return GraphNetwork(blocks, layers, aggregate, jumping, normalize, node_attribute)

    @staticmethod
    def recurrent(
        activation: ActivationLike = "erf",
        weight_std: float = 1.0,
        input_std: float = 1.0,
        bias_std: float = 0.1,
        *,
        bidirectional: bool = False,
        readout: str = "last",
    ) -> RecurrentNetwork:
        """Return the recurrent network of Alemohammad et al. (2021), with a dense read-out.

        From a state of zero, each step computes
        g ← weight_std·W φ(g)/√width + input_std·U x/√channels + bias_std·b.

        Parameters
        ----------
        activation : str, callable or Activation, default="erf"
        weight_std, input_std, bias_std : float, default 1, 1 and 0.1
            A larger `weight_std` remembers longer.
        bidirectional : bool, default=False
            Whether a second network reads each sequence backwards.
        readout : "last" or "mean", default="last"
            The last state, or the mean of all, which costs as many times more as there are steps.

        Returns
        -------
        RecurrentNetwork
            Its `ntk()` and `nngp()` take lists of arrays (steps, channels) or (steps,), of any lengths.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> sequences = [np.ones((5, 3)), np.ones((8, 3))]
        >>> Network.recurrent(readout="mean").ntk()(sequences).shape
        (2, 2)
        """
        return RecurrentNetwork(activation, weight_std, input_std, bias_std, bidirectional, readout)

    def ntk(
        self,
        weight_std_bounds: Bounds = (1e-2, 1e1),
        bias_std_bounds: Bounds = (1e-5, 1e2),
        *,
        dtype: DTypeLike = "float64",
    ) -> NetworkKernel:
        """Return the neural tangent kernel, which governs training by gradient descent.

        Parameters
        ----------
        weight_std_bounds, bias_std_bounds : pair of floats or "fixed"
            The ranges in which a Gaussian process tunes those scales.
        dtype : "float64" or "float32", default="float64"
            Convolutions compute twice as fast in float32. Results are float64 in any case.

        Returns
        -------
        NetworkKernel

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.dense(depth=2, activation="abs").ntk()([[1.0]]).round(9)
        array([[3.]])
        """
        return self._kernel("ntk", weight_std_bounds, bias_std_bounds, dtype)

    def nngp(
        self,
        weight_std_bounds: Bounds = (1e-2, 1e1),
        bias_std_bounds: Bounds = (1e-5, 1e2),
        *,
        dtype: DTypeLike = "float64",
    ) -> NetworkKernel:
        """Return the conjugate kernel: the covariance of the outputs at initialisation.

        Parameters
        ----------
        weight_std_bounds, bias_std_bounds : pair of floats or "fixed"
            The ranges in which a Gaussian process tunes those scales.
        dtype : "float64" or "float32", default="float64"
            Convolutions compute twice as fast in float32. Results are float64 in any case.

        Returns
        -------
        NetworkKernel

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.dense(depth=2, activation="abs").nngp()([[1.0]]).round(9)
        array([[1.]])
        """
        return self._kernel("nngp", weight_std_bounds, bias_std_bounds, dtype)

    def _kernel(
        self, kind: str, weight_std_bounds: Bounds, bias_std_bounds: Bounds, dtype: DTypeLike
    ) -> NetworkKernel:
        scales = (self.weight_std, self.bias_std, weight_std_bounds, bias_std_bounds)
        return NetworkKernel(self, kind, *scales, dtype=dtype_name(dtype, self))

    def __repr__(self) -> str:
        return f"Network({self._label}, weight_std={self.weight_std:.3g}, bias_std={self.bias_std:.3g})"

    def __getstate__(self) -> State:
        return {**without_cached(self), "_steps": [tuple(step) for step in self._steps]}

    def __setstate__(self, state: State) -> None:
        vars(self).update(state, _steps=tuple(Step(*step) for step in state["_steps"]))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Network) and self._identity() == other._identity()

    def _identity(self) -> State:
        state = self.__getstate__()
        if self._steps:  # they define the network, and old pickles lack the layers and the shape
            state.update(_layers=(), _shape=())
        return state


def _is_standard(parameterization: object, width: object) -> bool:
    if parameterization not in ("ntk", "standard"):
        raise ValueError(f"parameterization must be 'ntk' or 'standard', not {parameterization!r}.")
    if parameterization == "standard" and width is None:
        raise ValueError("The standard parameterisation depends on the layers' width; give that.")
    if parameterization == "ntk" and width is not None:
        raise ValueError("Only parameterization='standard' takes a width; leave it out.")
    return parameterization == "standard"


def _per_layer(scales: Data, name: str, depth: int) -> tuple[list[float | None], float]:
    """Return the hidden layers' own scales, and the network's."""
    if np.size(scales) == 1:
        return [None] * depth, np.ravel(scales)[0] if np.ndim(scales) else scales
    if np.shape(scales) != (depth + 1,):
        raise ValueError(
            f"{name} has shape {np.shape(scales)}, but must be one number, or {depth + 1}: "
            "one for each hidden layer, and one for the read-out."
        )
    *hidden, read_out = scales
    return hidden, read_out


def _needed(nodes: dict[Hashable, Node], last: Sequence[Hashable]) -> dict[Hashable, Node]:
    """Drop the nodes that a stride skips. Parents precede their children in `nodes`."""
    needed = set(last)
    for name, node in reversed(nodes.items()):
        if name in needed and isinstance(node, Layer):
            needed.update(node.parents)
    return {name: node for name, node in nodes.items() if name in needed}
