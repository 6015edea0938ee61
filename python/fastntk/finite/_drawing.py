"""Turn the layers of a serial network into steps with parameters."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._util import arrays
from .._util.typing import Floats, Ints
from ..networks._activations import Activation, as_activation
from ..networks._attention import Attention
from ..networks._layer import SerialLayer, WeightedLayer, checked_layers, per_axis
from ..networks._layers import Conv, Dense, Dropout, Flatten, LayerNorm, Residual
from ..networks._network import Network
from ..networks._pools import AvgPool, GlobalAvgPool, GlobalSumPool, WindowPool
from . import _steps
from ._steps import Chain, Items, Product, Scale, Step

#: Returns the next parameter, given its shape and its deviation.
Supply = Callable[[tuple[int, ...], float], Floats]


def _taps(places: int, window: int, stride: int, dilation: int, padding: str) -> Ints:
    """Return the input places (outputs, window) along one axis, which may lie beyond the edge."""
    span = (window - 1) * dilation + 1
    outputs = (places - span) // stride + 1 if padding == "valid" else math.ceil(places / stride)
    before = 0 if padding == "valid" else max((outputs - 1) * stride + span - places, 0) // 2
    return np.add.outer(stride * np.arange(outputs), dilation * np.arange(window)) - before


class _State(NamedTuple):
    """What comes out of a layer."""

    sides: tuple[int, ...]
    channels: int
    standard_width: int  # the channels of the network that the standard parameterisation stands for
    origins: Ints  # for each place, the step that a ragged sequence needs; otherwise 0
    has_weights: bool = False


class Drawing:
    """One pass through a network's layers."""

    def __init__(self, network: Network, supply: Supply) -> None:
        self.parameters: list[Floats] = []
        self.units = 0  # the values that a forward pass holds for one row
        self._network, self._supply = network, supply
        *sides, channels = network._shape
        origins = network._is_ragged * np.arange(math.prod(sides))
        self._state = _State(tuple(sides), channels, channels, origins)

    def chain(self, layers: Sequence[SerialLayer], width: int) -> Chain:
        """Return the steps of the next layers."""
        return Chain([step for layer in checked_layers(layers) for step in self._of(layer, width)])

    def _of(self, layer: SerialLayer, width: int) -> Iterator[Step]:
        shape, sides = self._network._shape, self._state.sides
        if isinstance(layer, Activation):
            yield _steps.Activate(layer)
        elif isinstance(layer, Conv):
            sizes = (per_axis(size, shape) for size in (layer.window, layer.stride, layer.dilation))
            yield from self._windows(list(zip(*sizes, strict=True)), layer.padding, sums=False)
        elif isinstance(layer, Attention):
            yield self._attention(layer, width)
        elif isinstance(layer, WindowPool):
            yield from self._pool(layer)
        elif isinstance(layer, Flatten | GlobalAvgPool | GlobalSumPool):
            origins, whole = self._state.origins, [(side, 1, 1) for side in sides]
            yield from self._windows(whole, "valid", sums=not isinstance(layer, Flatten))
            self._state = self._state._replace(origins=origins[:1])
            if isinstance(layer, GlobalAvgPool):
                yield Scale(lambda items, _: 1 / items.have(origins).sum(axis=1, keepdims=True))
        elif isinstance(layer, LayerNorm):
            yield _steps.Normalize(layer.epsilon)
        elif isinstance(layer, Dropout):
            yield _dropout(layer.keep, self.units)
        elif isinstance(layer, Residual):
            yield self._block(layer, width)
        if isinstance(layer, WeightedLayer):
            yield from self._dense(layer, width)
        self.units += 3 * len(self._state.origins) * self._state.channels

    def _mask(self) -> Step:
        origins = self._state.origins
        return Scale(lambda items, _: items.have(origins))

    def _windows(self, axes: Sequence[tuple[int, ...]], padding: str, sums: bool) -> Iterator[Step]:
        """Take a window, a stride and a dilation for each axis."""
        state, sides = self._state, []
        taps, is_inside = np.zeros((1, 1), int), np.ones((1, 1), bool)
        origins = state.origins
        for places, (window, stride, dilation) in zip(state.sides, axes, strict=True):
            own = _taps(places, window, stride, dilation, padding)
            if self._network._is_ragged:
                origins = origins[np.minimum((own[:, 0] + own[:, -1]) // 2, places - 1)]
            own = own % places if padding == "circular" else own
            taps = places * np.kron(taps, np.ones_like(own)) + np.tile(own, taps.shape)
            is_inside = np.kron(is_inside, (own >= 0) & (own < places))
            sides.append(len(own))
        yield self._mask()
        yield _steps.Windows(np.where(is_inside, taps, len(state.origins)), sums)
        self.units += taps.size * state.channels
        growth = 1 if sums else taps.shape[1]
        self._state = state._replace(
            sides=tuple(sides),
            channels=growth * state.channels,
            standard_width=growth * state.standard_width,
            origins=origins if self._network._is_ragged else np.zeros(len(taps), int),
        )

    def _pool(self, layer: WindowPool) -> Iterator[Step]:
        shape, places = self._network._shape, len(self._state.origins)
        sizes = (per_axis(size or 1, shape) for size in (layer.window, layer.stride, 1))
        mask, windows = self._windows(
            list(zip(*sizes, strict=True)), layer.padding or "valid", True
        )
        yield from (mask, windows)
        if isinstance(layer, AvgPool) and isinstance(windows, _steps.Windows):
            counts = np.sum((windows.taps < places) | (not layer.normalize_edges), 1, keepdims=True)
            yield Scale(lambda *_: 1 / counts)

    def _block(self, layer: Residual, width: int) -> Step:
        start, paths, ends = self._state, [], []
        for layers in (layer.layers, layer.shortcut):
            self._state = start
            path = self.chain(layers, start.channels if start.has_weights else width)
            paths.append(Chain([path, self._mask()]))
            ends.append(self._state)
        self._state = ends[0]._replace(origins=np.minimum(ends[0].origins, ends[1].origins))
        return _steps.Add(*paths)

    def _product(self, shape: tuple[int, ...], scale: float, deviation: float = 1.0) -> Product:
        self.parameters.append(self._supply(shape, deviation))
        return Product(len(self.parameters) - 1, self.parameters[-1], scale)

    def _dense(self, layer: WeightedLayer, width: int) -> Iterator[Step]:
        network, state = self._network, self._state
        weight_std = network.weight_std if layer.weight_std is None else layer.weight_std
        bias_std = network.bias_std if layer.bias_std is None else layer.bias_std
        shape = (state.channels, width)
        if network._width and isinstance(layer, Conv | Dense):
            scale = math.sqrt(state.standard_width / state.channels)
            yield self._product(shape, scale, weight_std / math.sqrt(state.standard_width))
            biases = self._product((width,), float(bias_std > 0), bias_std)
        else:
            yield self._product(shape, weight_std / math.sqrt(state.channels))
            biases = self._product((width,), bias_std)
        yield _steps.Shift(np.ones((1, 1)), biases)
        if layer.activation is not None:
            yield _steps.Activate(as_activation(layer.activation))
        standard_width = layer.width or network._width
        self._state = state._replace(
            channels=width, standard_width=standard_width, has_weights=True
        )

    def _attention(self, layer: Attention, width: int) -> Step:
        state, embedding = self._state, Chain([])
        if layer.position_std:
            embeddings = self._product((len(state.origins), state.channels), layer.position_std)
            embedding.steps.append(_steps.Shift(self._position_root(layer), embeddings))
        keys, values = (self._product((state.channels, width), state.channels**-0.5) for _ in "kv")
        self._state = state._replace(channels=width)
        self.units += len(state.origins) * (3 * len(state.origins) + 2 * width)
        settings = layer.positions_in_values, layer.score_std, state.origins
        return _steps.Attend(embedding, keys, values, *settings)

    def _position_root(self, layer: Attention) -> Floats:
        """Return a root of the covariance of the current places' embeddings."""
        shape, places = self._network._shape, len(self._state.origins)
        decay = layer._decay(shape)
        if decay is None:
            return np.eye(places)
        coordinates = np.indices(self._state.sides).reshape(len(shape) - 1, places)
        distances = np.abs(coordinates[:, :, None] - coordinates[:, None])
        covariance = np.broadcast_to(decay.reshape(shape[:-1])[tuple(distances)], (places, places))
        variances, directions = arrays.eigh(covariance.copy())
        return directions * np.sqrt(np.maximum(variances, 0))


def _dropout(keep: float, layer_seed: int) -> Step:
    def factors(items: Items, shape: tuple[int, ...]) -> Floats:
        sources = (np.random.default_rng([seed, layer_seed]) for seed in items.seeds)
        return np.array([source.random(shape[1:]) < keep for source in sources]) / keep

    return Scale(factors)
