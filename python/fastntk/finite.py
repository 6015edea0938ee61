"""Networks of finite width, sampled from the descriptions behind the kernels."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ._kernels.ntk import NeuralTangentKernel
from ._util import arrays, checks, memory
from ._util.typing import Data, Floats, RandomState
from .networks import _graph
from .networks._behind import behind, network_inputs, rows_for, tangent_kernel
from .networks._network import Network
from .networks._sampled_layers import SampledLayers
from .networks._serial import Shape, flattened

__all__ = ["Convergence", "FiniteNetwork", "convergence"]


class _Dense(NamedTuple):
    """Computes Σ scales[k]·parent[k] @ weights[k] + bias_scale·biases."""

    weights: list[Floats]
    scales: list[float]
    biases: Floats
    bias_scale: float

    def apply(self, parents: list[Floats]) -> Floats:
        terms = zip(parents, self.weights, self.scales, strict=True)
        products = sum(scale * (parent @ weights) for parent, weights, scale in terms)
        return products + self.bias_scale * self.biases


class FiniteNetwork:
    """A random network with one output, and `width` units in each hidden layer.

    Parameters
    ----------
    description : a Network, or a NeuralTangentKernel for the ReLU network behind it,
        scaled so that its NTK tends to that kernel.
    n_features, width : the sizes of the input and of the hidden layers. For a convolutional
        network, the size of a flattened image and the number of channels.
    random_state : an integer, a RandomState, a Generator or None.

    Attributes
    ----------
    parameters : the list of weight and bias arrays. Change them in place to train.
    """

    # Only convolutional networks have these.
    _convolutions: SampledLayers | None = None
    _shape: Shape = ()

    def __init__(
        self,
        description: Network | NeuralTangentKernel,
        n_features: int,
        width: int,
        random_state: RandomState = 0,
    ) -> None:
        self.n_features = checks.whole(n_features, "n_features", 1)
        width = checks.whole(width, "width", 1)
        found = behind(description, self.n_features)
        if found is None:
            raise TypeError(
                f"description must be a Network or a NeuralTangentKernel, not {description!r}."
            )
        if not found.output_scale:
            raise ValueError("No finite network has an infinite bias; use a large one.")
        network, self._output_scale, self._kernel = found
        if network.n_features not in (None, self.n_features):
            raise ValueError(f"The network takes {network.n_features} features, not {n_features}.")
        if not network._steps:
            self._shape = network._shape
            self._convolutions = SampledLayers(network, width, checks.seed(random_state))
            self.parameters = self._convolutions.parameters
            return
        self._steps = network._steps
        self._layers = self._draw(network, width, checks.seed(random_state))
        self.parameters = [
            array for layer in self._layers.values() for array in (*layer.weights, layer.biases)
        ]

    def _draw(self, network: Network, width: int, seed: int) -> dict[int, _Dense]:
        """Return the dense layers, by their steps' positions."""
        example = self._rows(np.zeros((1, self.n_features)))
        widths = [
            _graph.select(step, example).shape[1] if step.kind == "input" else width
            for step in self._steps
        ]
        widths[-1] = 1
        inputs_of = {
            index: [widths[parent] for parent in step.parents]
            for index, step in enumerate(self._steps)
            if step.kind == "dense"
        }
        count = sum(sum(inputs) * widths[index] for index, inputs in inputs_of.items())
        memory.require(8 * count, "This network", "Lower its width.")

        normal = np.random.default_rng(seed).standard_normal
        behind_kernel = self._kernel is not None
        layers = {}
        for index, inputs in inputs_of.items():
            scales = [network.weight_std / math.sqrt(len(inputs) * size) for size in inputs]
            layers[index] = _Dense(
                weights=[normal((size, widths[index])) for size in inputs],
                scales=[1.0] if behind_kernel and index == 1 else scales,
                biases=np.zeros(widths[index]) if behind_kernel else normal(widths[index]),
                bias_scale=network.bias_std,
            )
        return layers

    def _rows(self, X: Data) -> Floats:
        rows = checks.array(flattened(X, "X", self._shape) if self._shape else X, "X")
        if rows.shape[1] != self.n_features:
            raise ValueError(
                f"X has {rows.shape[1]} features, but the network takes {self.n_features}."
            )
        return network_inputs(self._kernel, rows)

    def _units(self) -> int:
        """Return how many numbers one row takes in all steps, at most."""
        widest = max(len(layer.biases) for layer in self._layers.values())
        inputs = sum(len(s.columns or range(self.n_features)) for s in self._steps if not s.parents)
        return widest * len(self._steps) + inputs

    def _in_blocks(self, rows: Floats) -> Iterator[slice]:
        return arrays.blocks(len(rows), self._units())

    def _forward(self, rows: Floats) -> tuple[list[Floats], list[Floats]]:
        """Return each step's values before and after its activation."""
        memory.require(
            32 * len(rows) * self._units(),
            f"This network's state for {len(rows):,} rows",
            "Pass fewer rows, or lower its width.",
        )
        before: list[Floats] = []
        after: list[Floats] = []
        for index, step in enumerate(self._steps):
            parents = [after[parent] for parent in step.parents]
            if index in self._layers:
                value = self._layers[index].apply(parents)
            elif parents:
                value = sum(parents[1:], parents[0])
            else:
                value = _graph.select(step, rows)
            before.append(value)
            after.append(step.activation(value) if step.activation else value)
        if not np.isfinite(after[-1]).all():
            raise ValueError(
                "The network's output is not finite; rescale the features or train more slowly."
            )
        return before, after

    def _backward(self, rows: Floats) -> tuple[list[Floats], dict[int, Floats]]:
        """Return each step's values, and the output's derivatives in each dense layer's result."""
        before, after = self._forward(rows)
        pending = {len(after) - 1: np.full_like(after[-1], self._output_scale)}
        found = {}
        for index, step in reversed(list(enumerate(self._steps))):
            if step.kind == "input":
                continue
            slope = pending.pop(index)
            if step.activation:
                slope = slope * step.activation.derivative(before[index])
            if layer := self._layers.get(index):
                found[index] = slope
            for k, parent in enumerate(step.parents):
                share = layer.scales[k] * (slope @ layer.weights[k].T) if layer else slope
                pending[parent] = pending.get(parent, 0) + share
        return after, found

    def __call__(self, X: Data) -> Floats:
        """Return the outputs, shape (n,), for X (n, d)."""
        rows = self._rows(X)
        if self._convolutions:
            return self._convolutions.outputs(rows)
        outputs = np.empty(len(rows))
        for block in self._in_blocks(rows):
            _, after = self._forward(rows[block])
            outputs[block] = after[-1][:, 0]
        return self._output_scale * outputs

    def ntk(self, X: Data, Y: Data | None = None) -> Floats:
        """Return the empirical NTK, (n, m): the products of the outputs' parameter gradients.

        A layer's gradient is the outer product of its input and a back-propagated
        vector, so it adds the product of two Gram matrices; no Jacobian is formed.
        """
        rows = self._rows(X)
        others = rows if Y is None else self._rows(Y)
        memory.require(32 * len(rows) * len(others), "The empirical NTK", "Pass fewer rows.")
        if self._convolutions:
            return self._convolutions.ntk(rows, others)
        left, left_slopes = found = self._backward(rows)
        right, right_slopes = found if Y is None else self._backward(others)
        gram = np.zeros((len(rows), len(others)))
        for index, layer in self._layers.items():
            parents = zip(self._steps[index].parents, layer.scales, strict=True)
            inputs = layer.bias_scale**2 + sum(s**2 * (left[p] @ right[p].T) for p, s in parents)
            gram += inputs * (left_slopes[index] @ right_slopes[index].T)
        return gram

    def gradient(self, X: Data, weights: Data) -> list[Floats]:
        """Return the gradient of Σ weights[i]·output[i], as one array for each of `parameters`.

        For the loss |outputs - y|²/(2n), the weights are (outputs - y)/n.
        """
        rows = self._rows(X)
        factors = checks.floats(weights, "weights")
        if factors.shape != (len(rows),):
            raise ValueError(
                f"weights has shape {factors.shape}, but needs one entry per row of X."
            )
        size = sum(array.nbytes for array in self.parameters)
        memory.require(2 * size, "This network's gradient", "Lower its width.")
        if self._convolutions:
            return self._convolutions.gradient(rows, factors)
        totals = [np.zeros_like(array) for array in self.parameters]
        for block in self._in_blocks(rows):
            for total, part in zip(
                totals, self._gradient(rows[block], factors[block]), strict=True
            ):
                total += part
        return totals

    def _gradient(self, rows: Floats, factors: Floats) -> Iterator[Floats]:
        values, slopes = self._backward(rows)
        for index, layer in self._layers.items():
            slope = factors[:, None] * slopes[index]
            for parent, scale in zip(self._steps[index].parents, layer.scales, strict=True):
                yield values[parent].T @ (scale * slope)
            yield layer.bias_scale * slope.sum(axis=0)


class Convergence(NamedTuple):
    """The empirical NTK's relative `errors` at some `widths`; they fall as width^-rate."""

    widths: Floats
    errors: Floats
    rate: float


def convergence(
    description: Network | NeuralTangentKernel,
    X: Data,
    widths: Data = (16, 64, 256, 1024),
    n_draws: int = 10,
    random_state: RandomState = 0,
) -> Convergence:
    """Measure the root mean square distance of sampled networks' NTKs on X from their limit."""
    X = rows_for(description, X)
    limit = tangent_kernel(description)(X)
    source = np.random.default_rng(checks.seed(random_state))
    draws = checks.whole(n_draws, "n_draws", 1)
    if len(set(widths)) < 2 or not limit.any():
        raise ValueError(
            "Convergence needs at least two different widths, and rows whose kernel is not zero."
        )

    def squared_error(width: int) -> float:
        network = FiniteNetwork(description, X.shape[1], width, source)
        return float(np.sum((network.ntk(X) - limit) ** 2))

    squares = [[squared_error(width) for _ in range(draws)] for width in widths]
    errors = np.sqrt(np.mean(squares, axis=1)) / np.linalg.norm(limit)
    rate = -np.polyfit(np.log(widths), np.log(np.maximum(errors, 1e-16)), 1)[0]
    return Convergence(np.array(widths, dtype=float), errors, float(rate))
