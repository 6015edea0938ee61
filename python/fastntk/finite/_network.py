"""A sampled network: its outputs, its gradients and its NTK."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._kernels.ntk import NeuralTangentKernel
from .._util import arrays, checks, memory
from .._util.typing import Data, Floats, RandomState
from ..networks import _graph
from ..networks._equivalent import equivalent_network, network_inputs
from ..networks._network import Network
from ._linearized import LinearizedNetwork
from ._serial import SampledLayers
from ._training import NotFiniteError, Trainable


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

    def in_standard_form(self, growths: list[float]) -> "_Dense":
        """Move the scales into the parameters, but for each parent's growth over its standard width."""
        scales = [growth**-0.5 for growth in growths]
        triples = zip(self.weights, self.scales, scales, strict=True)
        weights = [own * old / new for own, old, new in triples]
        return _Dense(weights, scales, self.bias_scale * self.biases, float(self.bias_scale > 0))


#: Each step's values, and an output's derivatives with respect to each dense layer's result.
_Slopes = tuple[list[Floats], dict[int, Floats]]


class FiniteNetwork(Trainable):
    """A random network with `width` units in each hidden layer.

    Parameters
    ----------
    description : Network or NeuralTangentKernel
        A kernel stands for a ReLU network, scaled so that its NTK tends to that kernel.
    n_features : int
        The size of the input; an image counts flattened.
    width : int
        That of the hidden layers; for a convolution, the number of channels.
    random_state : int, RandomState, Generator or None, default=0
    n_outputs : int, default=1

    Attributes
    ----------
    parameters : list of ndarray
        The weights and biases. `train` changes them in place, and so may you.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.finite import FiniteNetwork
    >>> FiniteNetwork(Network.dense(2), n_features=3, width=50, n_outputs=2)([[1, 2, 3]]).shape
    (1, 2)
    """

    n_outputs = 1  # for networks that were pickled without it
    _convolutions: SampledLayers | None = None  # of a serial network

    def __init__(
        self,
        description: Network | NeuralTangentKernel,
        n_features: int,
        width: int,
        random_state: RandomState = 0,
        *,
        n_outputs: int = 1,
    ) -> None:
        self.n_outputs = checks.whole(n_outputs, "n_outputs", 1)
        self.n_features = checks.whole(n_features, "n_features", 1)
        width = checks.whole(width, "width", 1)
        equivalent = equivalent_network(description, self.n_features)
        if equivalent is None:
            raise TypeError(
                f"description must be a Network or a NeuralTangentKernel, not {description!r}."
            )
        if not equivalent.output_scale:
            raise ValueError("No finite network has an infinite bias; use a large one.")
        network, self._output_scale, self._kernel = equivalent
        if network._is_ragged and self.n_features == math.prod(network._shape):
            self.n_features += 1  # for the length
        if network.n_features not in (None, self.n_features):
            raise ValueError(f"The network takes {network.n_features} features, not {n_features}.")
        if not network._steps:
            self._convolutions = SampledLayers(
                network, width, self.n_outputs, checks.seed(random_state)
            )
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
        widths[-1] = self.n_outputs
        inputs_of = {
            index: [widths[parent] for parent in step.parents]
            for index, step in enumerate(self._steps)
            if step.kind == "dense"
        }
        count = sum(sum(inputs) * widths[index] for index, inputs in inputs_of.items())
        memory.require(8 * count, "This network", "Lower its width.")

        normal = np.random.default_rng(seed).standard_normal
        from_kernel = self._kernel is not None
        layers = {}
        for index, inputs in inputs_of.items():
            step = self._steps[index]
            weight_std = network.weight_std if step.weight_std is None else step.weight_std
            scales = [weight_std / math.sqrt(len(inputs) * size) for size in inputs]
            layers[index] = _Dense(
                weights=[normal((size, widths[index])) for size in inputs],
                scales=[1.0] if from_kernel and index == 1 else scales,
                biases=np.zeros(widths[index]) if from_kernel else normal(widths[index]),
                bias_scale=network.bias_std if step.bias_std is None else step.bias_std,
            )
            if network._width:
                bases = [
                    _graph.standard_width(self._steps, network._widths, p) for p in step.parents
                ]
                growths = [size / (base or size) for size, base in zip(inputs, bases, strict=True)]
                layers[index] = layers[index].in_standard_form(growths)
        return layers

    def _rows(self, X: Data) -> Floats:
        if self._convolutions:
            X = self._convolutions._network._flatten(X, "X")
        rows = checks.array(X, "X")
        if rows.shape[1] != self.n_features:
            raise ValueError(
                f"X has {rows.shape[1]} features, but the network takes {self.n_features}."
            )
        return network_inputs(self._kernel, rows)

    def _units(self) -> int:
        """Return an upper bound on the values that a forward pass holds for one row."""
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
            raise NotFiniteError
        return before, after

    def _backward(self, rows: Floats, factors: Floats) -> _Slopes:
        """Back-propagate Σ factors·outputs for each row. `factors` broadcasts to (n, t)."""
        before, after = self._forward(rows)
        pending = {len(after) - 1: np.broadcast_to(self._output_scale * factors, after[-1].shape)}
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

    def _shaped(self, outputs: Floats) -> Floats:
        return outputs[:, 0] if self.n_outputs == 1 else outputs

    def __call__(self, X: Data) -> Floats:
        """Return the outputs.

        Parameters
        ----------
        X : array of shape (n, d)

        Returns
        -------
        ndarray of shape (n,), or (n, t) for t outputs

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> from fastntk.finite import FiniteNetwork
        >>> net = FiniteNetwork(Network.dense(2), n_features=3, width=10)
        >>> net(np.ones((5, 3))).shape
        (5,)
        """
        rows = self._rows(X)
        if self._convolutions:
            return self._shaped(self._convolutions.outputs(rows))
        outputs = np.empty((len(rows), self.n_outputs))
        for block in self._in_blocks(rows):
            _, after = self._forward(rows[block])
            outputs[block] = after[-1]
        return self._shaped(self._output_scale * outputs)

    def ntk(self, X: Data, Y: Data | None = None, *, full: bool = False) -> Floats:
        """Return the empirical NTK: the products of the outputs' gradients in the parameters.

        A layer's gradient is the outer product of its input and a back-propagated
        vector, so it adds the product of two Gram matrices; no Jacobian is formed.

        Parameters
        ----------
        X : array of shape (n, d)
        Y : array of shape (m, d), optional
            By default X.
        full : bool, default=False
            Whether to return all pairs of the t outputs. Otherwise each output meets only
            itself, and those t matrices are summed, which tends to t times the infinite network's kernel.

        Returns
        -------
        ndarray of shape (n, m), or (n, t, m, t) if `full`

        Examples
        --------
        >>> from fastntk import Network
        >>> from fastntk.finite import FiniteNetwork
        >>> net = FiniteNetwork(Network.dense(0), n_features=1, width=1, n_outputs=2)
        >>> net.ntk([[3.0]]), net.ntk([[3.0]], full=True).shape
        (array([[18.]]), (1, 2, 1, 2))
        """
        rows = self._rows(X)
        others = rows if Y is None else self._rows(Y)
        outputs, n, m = np.eye(self.n_outputs), len(rows), len(others)
        size = 8 * n * m * (4 + full * outputs.size)
        memory.require(size, "The empirical NTK", "Pass fewer rows.")
        if not full:
            own = (self._products(rows, output, others, output) for output in outputs)
            return sum(own, np.zeros((n, m)))
        gram = np.empty((n, len(outputs), m, len(outputs)))
        for left, right in np.ndindex(outputs.shape):
            gram[:, left, :, right] = self._products(rows, outputs[left], others, outputs[right])
        return gram

    def _products(
        self, rows: Floats, output: Floats, others: Floats, other_output: Floats
    ) -> Floats:
        """Return the NTK between two outputs, each selected by a one-hot vector."""
        if self._convolutions:
            return self._convolutions.ntk(rows, output, others, other_output)
        left, left_slopes = found = self._backward(rows, output)
        is_same = others is rows and other_output is output
        right, right_slopes = found if is_same else self._backward(others, other_output)
        gram = np.zeros((len(rows), len(others)))
        for index, layer in self._layers.items():
            parents = zip(self._steps[index].parents, layer.scales, strict=True)
            inputs = layer.bias_scale**2 + sum(s**2 * (left[p] @ right[p].T) for p, s in parents)
            gram += inputs * (left_slopes[index] @ right_slopes[index].T)
        return gram

    def linearized(self) -> LinearizedNetwork:
        """Return the first-order expansion in the parameters, about their present values.

        Returns
        -------
        LinearizedNetwork

        Examples
        --------
        >>> from fastntk import Network
        >>> from fastntk.finite import FiniteNetwork
        >>> linear = FiniteNetwork(Network.dense(2), n_features=1, width=50).linearized()
        >>> linear.train([[1.0]], [2.0], steps=200).outputs.round(6)
        array([[2.]])
        """
        return LinearizedNetwork(self)

    def _change(self, X: Data, moves: list[Floats]) -> Floats:
        """Return the outputs' directional derivative along `moves`, one for each parameter."""
        rows = self._rows(X)
        changes = np.empty((len(rows), self.n_outputs))
        for change, output in zip(changes.T, np.eye(self.n_outputs), strict=True):
            if self._convolutions:
                change[:] = self._convolutions.change(rows, output, moves)
                continue
            for block in self._in_blocks(rows):
                change[block] = self._output_change(
                    self._backward(rows[block], output), iter(moves)
                )
        return self._shaped(changes)

    def _output_change(self, found: _Slopes, moves: Iterator[Floats]) -> Floats:
        values, slopes = found
        change = np.zeros(len(values[0]))
        for index, layer in self._layers.items():
            moved = layer._replace(weights=[next(moves) for _ in layer.weights], biases=next(moves))
            results = moved.apply([values[parent] for parent in self._steps[index].parents])
            change += np.sum(results * slopes[index], axis=1)
        return change

    def gradient(self, X: Data, weights: Data) -> list[Floats]:
        """Return the gradient of Σ weights·outputs in the parameters.

        Parameters
        ----------
        X : array of shape (n, d)
        weights : array in the shape of the outputs
            For the loss ‖outputs - y‖²/(2n), they are (outputs - y)/n.

        Returns
        -------
        list of ndarray
            One for each of `parameters`.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> from fastntk.finite import FiniteNetwork
        >>> net = FiniteNetwork(Network.dense(2), n_features=3, width=10)
        >>> len(net.gradient(np.eye(3), [1, 0, -1])) == len(net.parameters)
        True
        """
        rows = self._rows(X)
        factors = checks.floats(weights, "weights")
        if factors.shape != self._shaped(np.empty((len(rows), self.n_outputs))).shape:
            raise ValueError(
                f"weights has shape {factors.shape}, but needs one entry per row of X and output."
            )
        factors = factors.reshape(len(rows), self.n_outputs)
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
        values, slopes = self._backward(rows, factors)
        for index, layer in self._layers.items():
            slope = slopes[index]
            for parent, scale in zip(self._steps[index].parents, layer.scales, strict=True):
                yield values[parent].T @ (scale * slope)
            yield layer.bias_scale * slope.sum(axis=0)
