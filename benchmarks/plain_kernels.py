"""The graph and recurrent kernels in plain NumPy: the tests' oracle, and the benchmark's baseline.

It imports nothing from fastntk. Each function returns the NNGP and the NTK.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Pair = tuple[Floats, Floats]
#: From two variances and a covariance to E[φφ] and E[φ′φ′].
Dual = Callable[[Floats, Floats, Floats], Pair]


def relu(p: Floats, q: Floats, c: Floats) -> Pair:
    """Return the dual of √2·ReLU, which keeps the variances."""
    norms = np.sqrt(p * q)
    cosine = np.clip(c / np.maximum(norms, 1e-300), -1, 1)
    kappa0 = 1 - np.arccos(cosine) / np.pi
    return norms * (cosine * kappa0 + np.sqrt(1 - cosine**2) / np.pi), kappa0


def erf(p: Floats, q: Floats, c: Floats) -> Pair:
    product = (1 + 2 * p) * (1 + 2 * q)
    return 2 / np.pi * np.arcsin(2 * c / np.sqrt(product)), 4 / np.pi / np.sqrt(product - 4 * c**2)


class Prepared(NamedTuple):
    """A graph, with its nodes' variances before each activation."""

    aggregation: Floats
    features: Floats
    variances: list[Floats]


class Graphs(NamedTuple):
    blocks: int
    layers: int
    aggregate: str
    jumping: bool

    def aggregation(self, adjacency: Floats) -> Floats:
        linked = np.array(adjacency, float)
        np.fill_diagonal(linked, 1)
        totals = linked.sum(axis=1)
        divisors = {"sum": 1, "mean": totals[:, None], "symmetric": np.outer(totals, totals) ** 0.5}
        return linked / divisors[self.aggregate]

    def prepare(self, adjacency: Floats, features: Floats) -> Prepared:
        graph = Prepared(self.aggregation(adjacency), features, [])
        self.between_nodes(graph, graph)
        return graph

    def between_nodes(self, x: Prepared, z: Prepared) -> Pair:
        """Run the recursion. On a graph with itself, it records the variances that are not yet known."""
        sigma = theta = x.features @ z.features.T
        sigmas, thetas = [sigma], [theta]
        for block in range(self.blocks):
            sigma = x.aggregation @ sigma @ z.aggregation.T
            theta = x.aggregation @ theta @ z.aggregation.T
            for layer in range(block * self.layers, (block + 1) * self.layers):
                if layer == len(x.variances):
                    x.variances.append(sigma.diagonal())
                sigma, gain = relu(x.variances[layer][:, None], z.variances[layer], sigma)
                theta = theta * gain + sigma
            sigmas.append(sigma)
            thetas.append(theta)
        return (
            (sum(sigmas[1:], sigmas[0]), sum(thetas[1:], thetas[0]))
            if self.jumping
            else (sigma, theta)
        )

    def entry(self, x: Prepared, z: Prepared) -> tuple[float, float]:
        sigma, theta = self.between_nodes(x, z)
        return sigma.sum(), theta.sum()

    def gram(self, graphs: Sequence[Pair]) -> Floats:
        prepared = [self.prepare(*graph) for graph in graphs]
        return np.array([[self.entry(x, z) for z in prepared] for x in prepared]).transpose(2, 0, 1)


class Sequences(NamedTuple):
    """Its methods take n or m sequences of one length, as an array (n, steps, channels)."""

    dual: Dual
    weight_std: float
    input_std: float
    bias_std: float

    def _covariance(self, products: Floats, inputs: Floats, channels: int) -> Floats:
        return (
            self.weight_std**2 * products + self.input_std**2 / channels * inputs + self.bias_std**2
        )

    def _variances(self, X: Floats) -> list[Floats]:
        products, variances = np.zeros(len(X)), []
        for step in X.swapaxes(0, 1):
            variances.append(self._covariance(products, np.sum(step**2, axis=1), X.shape[2]))
            products, _ = self.dual(variances[-1], variances[-1], variances[-1])
        return variances

    def _diagonal(self, X: Floats, Z: Floats, lag: int) -> Iterator[Pair]:
        """Yield E[φφ] and E[φ′φ′]·Θ at each step t of X, and step t - lag of Z."""
        p, q = self._variances(X), self._variances(Z)
        products = carried = np.zeros((len(X), len(Z)))
        for t in range(max(lag, 0), min(len(p), len(q) + lag)):
            sigma = self._covariance(products, X[:, t] @ Z[:, t - lag].T, X.shape[2])
            products, gain = self.dual(p[t][:, None], q[t - lag], sigma)
            carried = gain * (sigma + self.weight_std**2 * carried)
            yield products, carried

    def _read_out(self, products: Floats, carried: Floats) -> Pair:
        conjugate = self.weight_std**2 * products + self.bias_std**2
        return conjugate, conjugate + self.weight_std**2 * carried

    def last(self, X: Floats, Z: Floats) -> Pair:
        (state,) = deque(self._diagonal(X, Z, X.shape[1] - Z.shape[1]), maxlen=1)
        return self._read_out(*state)

    def mean(self, X: Floats, Z: Floats) -> Pair:
        lags = range(1 - Z.shape[1], X.shape[1])
        states = [state for lag in lags for state in self._diagonal(X, Z, lag)]
        return self._read_out(*np.mean(states, axis=0))
