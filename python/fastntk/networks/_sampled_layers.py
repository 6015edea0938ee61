"""A convolutional network of finite width, with its backward pass."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, Protocol

import numpy as np

from .._util import arrays, memory
from .._util.typing import Floats, Ints
from ._activations import Activation, as_activation
from ._layers import AvgPool, Conv, Dense, Flatten, GlobalAvgPool, Residual, SerialLayer
from ._network import Network
from ._serial import per_axis


class NotFiniteError(ValueError):
    """A sampled network's output has overflowed."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "The network's output is not finite; rescale the features or train more slowly."
        )


class _Factors(NamedTuple):
    """Row i's gradient in a layer's weights is inputs[i]ᵀ slopes[i], both (rows, places, ·)."""

    inputs: Floats
    slopes: Floats
    bias_std: float

    def for_weights(self) -> Floats:
        return (self.inputs.transpose(0, 2, 1) @ self.slopes).reshape(len(self.inputs), -1)

    def for_biases(self) -> Floats:
        return self.bias_std * self.slopes.sum(axis=1)


#: Maps the gradient at a layer's output to the gradient at its input.
#: A layer with weights also appends its _Factors to the list, so the last layer comes first.
Backward = Callable[[Floats, list[_Factors]], Floats]


class _Step(Protocol):
    def __call__(self, h: Floats) -> tuple[Floats, Backward]:
        """Apply the step to values (rows, height, width, channels)."""


class _Windows(NamedTuple):
    """For each axis, the input indices (outputs, window) that each output position reads.

    An index equal to the axis's length stands for zero padding.
    """

    down: Ints
    across: Ints

    def gather(self, h: Floats) -> Floats:
        """Return (rows, height, width, taps down, taps across, channels)."""
        padded = np.pad(h, ((0, 0), (0, 1), (0, 1), (0, 0)))
        return padded[:, self.down[:, None, :, None], self.across[None, :, None, :]]

    def scatter(self, slopes: Floats, shape: tuple[int, ...]) -> Floats:
        """The transpose of `gather`."""
        rows, height, width, channels = shape
        padded = np.zeros((rows, height + 1, width + 1, channels))
        for a, b in np.ndindex(slopes.shape[3:5]):
            padded[:, self.down[:, a, None], self.across[:, b]] += slopes[:, :, :, a, b]
        return padded[:, :-1, :-1]


def _taps(places: int, window: int, stride: int, padding: str) -> Ints:
    outputs = (places - window) // stride + 1 if padding == "valid" else math.ceil(places / stride)
    before = max((outputs - 1) * stride + window - places, 0) // 2
    taps = np.add.outer(stride * np.arange(outputs), np.arange(window)) - before
    if padding == "circular":
        return taps % places
    return np.where((taps >= 0) & (taps < places), taps, places)


class _Convolution(NamedTuple):
    windows: _Windows
    weights: Floats  # (taps · channels, width)
    biases: Floats
    scale: float
    bias_std: float

    def __call__(self, h: Floats) -> tuple[Floats, Backward]:
        patches = self.windows.gather(h)
        inputs = self.scale * patches.reshape(len(h), -1, len(self.weights))
        result = inputs @ self.weights + self.bias_std * self.biases
        shape, patches_shape = h.shape, patches.shape

        def backward(slopes: Floats, found: list[_Factors]) -> Floats:
            slopes = slopes.reshape(result.shape)
            found.append(_Factors(inputs, slopes, self.bias_std))
            by_patch = self.scale * (slopes @ self.weights.T)
            return self.windows.scatter(by_patch.reshape(patches_shape), shape)

        return result.reshape(*patches.shape[:3], -1), backward


class _Pool(NamedTuple):
    windows: _Windows

    def __call__(self, h: Floats) -> tuple[Floats, Backward]:
        patches = self.windows.gather(h)
        shape, patches_shape = h.shape, patches.shape

        def backward(slopes: Floats, _: list[_Factors]) -> Floats:
            shares = slopes[:, :, :, None, None] / math.prod(patches_shape[3:5])
            return self.windows.scatter(np.broadcast_to(shares, patches_shape), shape)

        return patches.mean(axis=(3, 4)), backward


class _Activate(NamedTuple):
    activation: Activation

    def __call__(self, h: Floats) -> tuple[Floats, Backward]:
        return self.activation(h), lambda slopes, _: slopes * self.activation.derivative(h)


def _flatten(h: Floats) -> tuple[Floats, Backward]:
    return h.reshape(len(h), 1, 1, -1), lambda slopes, _: slopes.reshape(h.shape)


class _Chain(NamedTuple):
    steps: list[_Step]
    is_residual: bool

    def __call__(self, h: Floats) -> tuple[Floats, Backward]:
        result, backwards = h, []
        for step in self.steps:
            result, step_backward = step(result)
            backwards.append(step_backward)

        def backward(slopes: Floats, found: list[_Factors]) -> Floats:
            inner = slopes
            for step_backward in reversed(backwards):
                inner = step_backward(inner, found)
            return inner + slopes if self.is_residual else inner

        return (result + h if self.is_residual else result), backward


class SampledLayers:
    """A draw of a serial network with `width` channels, for flattened images."""

    def __init__(self, network: Network, width: int, outputs: int, seed: int) -> None:
        self.parameters: list[Floats] = []
        self._network = network
        self._source = np.random.default_rng(seed)
        *sides, self._channels = network._shape
        self._places = (1, sides[0]) if len(sides) == 1 else (sides[0], sides[1])
        self._input_shape = (*self._places, self._channels)
        self._units = 0  # the values that a forward pass holds for one row
        steps = [*self._draw(network._layers, width), *self._draw([Dense(None)], outputs)]
        self._chain = _Chain(steps, is_residual=False)

    def _windows(self, window: tuple[int, int], stride: tuple[int, int], padding: str) -> _Windows:
        axes = zip(self._places, window, stride, strict=True)
        windows = _Windows(*(_taps(*axis, padding) for axis in axes))
        self._places = (len(windows.down), len(windows.across))
        self._units += windows.down.size * windows.across.size * self._channels
        return windows

    def _draw(self, layers: Sequence[SerialLayer], width: int) -> Iterator[_Step]:
        shape = self._network._shape
        for layer in layers:
            if isinstance(layer, Conv | Dense):
                yield self._convolution(
                    layer if isinstance(layer, Conv) else layer._as_conv(), width
                )
                if layer.activation is not None:
                    yield _Activate(as_activation(layer.activation))
            elif isinstance(layer, AvgPool):
                window, stride = per_axis(layer.window, shape), per_axis(layer.stride, shape)
                yield _Pool(self._windows(window, stride, "valid"))
            elif isinstance(layer, Residual):
                block = list(self._draw(layer.layers, self._channels))
                yield _Chain(block, is_residual=True)
            elif isinstance(layer, Activation):
                yield _Activate(layer)
            elif isinstance(layer, Flatten):
                self._channels *= math.prod(self._places)
                self._places = (1, 1)
                yield _flatten
            elif isinstance(layer, GlobalAvgPool):
                yield _Pool(self._windows(self._places, self._places, "valid"))
            else:
                raise TypeError(f"{layer!r} is not a layer from fastntk.networks.")

    def _convolution(self, layer: Conv, width: int) -> _Convolution:
        network = self._network
        window = per_axis(layer.window, network._shape)
        windows = self._windows(window, per_axis(layer.stride, network._shape), layer.padding)
        inputs = math.prod(window) * self._channels
        memory.require(8 * inputs * width, "This network", "Lower its width.")
        weights = self._source.standard_normal((inputs, width))
        biases = self._source.standard_normal(width)
        self.parameters += [weights, biases]
        self._channels = width
        self._units += 3 * math.prod(self._places) * width
        weight_std = network.weight_std if layer.weight_std is None else layer.weight_std
        bias_std = network.bias_std if layer.bias_std is None else layer.bias_std
        return _Convolution(windows, weights, biases, weight_std / math.sqrt(inputs), bias_std)

    def _forward(self, rows: Floats) -> tuple[Floats, Backward]:
        what = f"This network's state for {len(rows):,} rows"
        memory.require(24 * len(rows) * self._units, what, "Pass fewer rows, or lower its width.")
        outputs, backward = self._chain(rows.reshape(len(rows), *self._input_shape))
        if not np.isfinite(outputs).all():
            raise NotFiniteError
        return outputs, backward

    def _factors(self, rows: Floats, slopes: Floats) -> list[_Factors]:
        outputs, backward = self._forward(rows)
        found: list[_Factors] = []
        backward(np.broadcast_to(slopes, outputs[:, 0, 0].shape).reshape(outputs.shape), found)
        return found[::-1]

    def outputs(self, rows: Floats) -> Floats:
        """Return the outputs, (n, t)."""
        blocks = arrays.blocks(len(rows), self._units)
        return np.concatenate([self._forward(rows[block])[0][:, 0, 0] for block in blocks])

    def gradient(self, rows: Floats, factors: Floats) -> list[Floats]:
        """Return the gradient of Σ factors·outputs in each of `parameters`."""
        totals = [np.zeros_like(array) for array in self.parameters]
        for block in arrays.blocks(len(rows), self._units):
            for k, layer in enumerate(self._factors(rows[block], factors[block])):
                totals[2 * k] += np.tensordot(layer.inputs, layer.slopes, ((0, 1), (0, 1)))
                totals[2 * k + 1] += layer.for_biases().sum(axis=0)
        return totals

    def change(self, rows: Floats, output: Floats, moves: list[Floats]) -> Floats:
        """Return the derivative along `moves` of the output that the one-hot `output` selects."""
        change = np.zeros(len(rows))
        for block in arrays.blocks(len(rows), self._units):
            for k, layer in enumerate(self._factors(rows[block], output)):
                results = layer.inputs @ moves[2 * k] + layer.bias_std * moves[2 * k + 1]
                change[block] += np.sum(results * layer.slopes, axis=(1, 2))
        return change

    def ntk(self, rows: Floats, output: Floats, others: Floats, other_output: Floats) -> Floats:
        """Return the NTK between two outputs, each selected by a one-hot vector."""
        lefts = self._factors(rows, output)
        is_same = others is rows and other_output is output
        rights = lefts if is_same else self._factors(others, other_output)
        gram = np.zeros((len(rows), len(others)))
        for left, right in zip(lefts, rights, strict=True):
            gram += left.for_biases() @ right.for_biases().T
            _, places, inputs = left.inputs.shape
            if places == 1:  # each gradient is one outer product
                input_products = left.inputs[:, 0] @ right.inputs[:, 0].T
                gram += input_products * (left.slopes[:, 0] @ right.slopes[:, 0].T)
                continue
            size = 8 * (len(rows) + len(others)) * inputs * left.slopes.shape[2]
            memory.require(size, "A layer's gradients", "Pass fewer rows, or lower the width.")
            gram += left.for_weights() @ right.for_weights().T
        return gram
