"""The layers of a sampled serial network, each with its backward pass.

Values have the shape (rows, places, channels).
"""

import math
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special

from .._util.typing import Bools, Floats, Ints
from ..networks._activations import Activation


class Items(NamedTuple):
    """What the layers know of the rows, besides their values."""

    lengths: Ints  # of ragged sequences; otherwise 1
    seeds: list[int]  # which equal rows share

    def have(self, origins: Ints) -> Bools:
        """Return (rows, places, 1): whether each sequence has the step that each place needs."""
        return origins[:, None] < self.lengths[:, None, None]


class Factors(NamedTuple):
    """Row i's gradient in a parameter is inputs[i]ᵀ slopes[i], both (rows, places, ·)."""

    inputs: Floats
    slopes: Floats

    def by_row(self) -> Floats:
        return (self.inputs.transpose(0, 2, 1) @ self.slopes).reshape(len(self.inputs), -1)


#: The factors of each parameter, by its position.
Found = dict[int, Factors]
#: Maps the gradient at a layer's output to that at its input, and adds the factors of its parameters.
Backward = Callable[[Floats, Found], Floats]


class Step(Protocol):
    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]: ...


class Product(NamedTuple):
    """scale·h @ values, for the parameter at some position. A vector of values counts as one row."""

    position: int
    values: Floats
    scale: float

    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]:
        inputs, matrix = self.scale * h, np.atleast_2d(self.values)

        def backward(slopes: Floats, found: Found) -> Floats:
            found[self.position] = Factors(inputs, slopes)
            return self.scale * (slopes @ matrix.T)

        return inputs @ matrix, backward


class Shift(NamedTuple):
    """Adds a product of constant inputs (places, ·): the biases, or the embeddings of the places."""

    inputs: Floats
    product: Product

    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]:
        inputs = np.broadcast_to(self.inputs, (*h.shape[:2], self.inputs.shape[1]))
        shift, through_product = self.product(inputs, items)

        def backward(slopes: Floats, found: Found) -> Floats:
            through_product(slopes, found)
            return slopes

        return h + shift, backward


class Windows(NamedTuple):
    """Gives each place the channels of all places in its window or, if it sums, their sum."""

    taps: Ints  # (places, window); one beyond the input's places stands for zeros
    sums: bool

    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]:
        padded = np.pad(h, ((0, 0), (0, 1), (0, 0)))
        patches = padded[:, self.taps]
        shape, patches_shape = padded.shape, patches.shape

        def backward(slopes: Floats, _: Found) -> Floats:
            by_tap = slopes.reshape(*slopes.shape[:2], -1, shape[2])
            by_tap, result = np.broadcast_to(by_tap, patches_shape), np.zeros(shape)
            for tap, places in enumerate(self.taps.T):
                result[:, places] += by_tap[:, :, tap]
            return result[:, :-1]

        return patches.sum(2) if self.sums else patches.reshape(*patches_shape[:2], -1), backward


class Scale(NamedTuple):
    """Multiplies by factors that depend on the items and the values' shape alone."""

    factors: Callable[[Items, tuple[int, ...]], Floats | Bools | float]

    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]:
        factors = self.factors(items, h.shape)
        return factors * h, lambda slopes, _: factors * slopes


class Activate(NamedTuple):
    activation: Activation

    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]:
        return self.activation(h), lambda slopes, _: slopes * self.activation.derivative(h)


class Normalize(NamedTuple):
    epsilon: float

    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]:
        deviations = np.sqrt(h.var(axis=2, keepdims=True) + self.epsilon)
        deviations[deviations == 0] = math.inf
        result = (h - h.mean(axis=2, keepdims=True)) / deviations

        def backward(slopes: Floats, _: Found) -> Floats:
            along = np.mean(slopes * result, axis=2, keepdims=True)
            return (slopes - slopes.mean(axis=2, keepdims=True) - along * result) / deviations

        return result, backward


class Chain(NamedTuple):
    steps: list[Step]

    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]:
        backwards = []
        for step in self.steps:
            h, step_backward = step(h, items)
            backwards.append(step_backward)

        def backward(slopes: Floats, found: Found) -> Floats:
            for step_backward in reversed(backwards):
                slopes = step_backward(slopes, found)
            return slopes

        return h, backward


class Add(NamedTuple):
    """The sum of two paths."""

    main: Step
    shortcut: Step

    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]:
        first, through_main = self.main(h, items)
        second, through_shortcut = self.shortcut(h, items)

        def backward(slopes: Floats, found: Found) -> Floats:
            return through_main(slopes, found) + through_shortcut(slopes, found)

        return first + second, backward


class Attend(NamedTuple):
    """One head, whose queries are its keys."""

    embedding: Step
    keys: Step
    values: Step
    embeds_values: bool
    score_std: float
    origins: Ints

    def __call__(self, h: Floats, items: Items) -> tuple[Floats, Backward]:
        embedded, through_embedding = self.embedding(h, items)
        keys, through_keys = self.keys(embedded, items)
        values, through_values = self.values(embedded if self.embeds_values else h, items)
        sharpness = self.score_std / keys.shape[2]
        scores = np.where(items.have(self.origins), sharpness * keys @ _flipped(keys), -math.inf)
        weights = _flipped(special.softmax(scores, axis=1))

        def backward(slopes: Floats, found: Found) -> Floats:
            by_weights = slopes @ _flipped(values)
            by_scores = weights * (by_weights - np.sum(weights * by_weights, axis=2, keepdims=True))
            by_keys = through_keys(sharpness * (by_scores + _flipped(by_scores)) @ keys, found)
            by_values = through_values(_flipped(weights) @ slopes, found)
            if self.embeds_values:
                return through_embedding(by_keys + by_values, found)
            return through_embedding(by_keys, found) + by_values

        return weights @ values, backward


def _flipped(matrices: Floats) -> Floats:
    return matrices.transpose(0, 2, 1)
