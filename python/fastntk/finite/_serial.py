"""A serial network of finite width."""

import math
import zlib

import numpy as np

from .._util import arrays, memory
from .._util.typing import Floats, State
from ..networks._layers import Dense
from ..networks._network import Network
from ._drawing import Drawing, Supply
from ._steps import Backward, Chain, Factors, Found, Items
from ._training import NotFiniteError


class SampledLayers:
    """A draw of a serial network with `width` channels, for flattened images."""

    def __init__(self, network: Network, width: int, outputs: int, seed: int) -> None:
        source = np.random.default_rng(seed)

        def draw(shape: tuple[int, ...], deviation: float) -> Floats:
            memory.require(8 * math.prod(shape), "This network", "Lower its width.")
            return deviation * source.standard_normal(shape)

        self._network, self._width, self._seed = network, width, seed
        self.parameters = self._build(outputs, draw)

    def _build(self, outputs: int, supply: Supply) -> list[Floats]:
        drawing = Drawing(self._network, supply)
        hidden = drawing.chain(self._network._layers, self._width)
        self._chain = Chain([hidden, drawing.chain([Dense(None)], outputs)])
        self._units = drawing.units
        return drawing.parameters

    def __getstate__(self) -> State:
        return {name: vars(self)[name] for name in ("_network", "_width", "_seed", "parameters")}

    def __setstate__(self, state: State) -> None:
        self._network, self.parameters = state["_network"], state["parameters"]
        self._width = state.get("_width", self.parameters[0].shape[1])  # which format 2 lacks
        self._seed, stored = state.get("_seed", 0), iter(self.parameters)
        self._build(len(self.parameters[-1]), lambda *_: next(stored))

    def _forward(self, rows: Floats) -> tuple[Floats, Backward]:
        what = f"This network's state for {len(rows):,} rows"
        memory.require(24 * len(rows) * self._units, what, "Pass fewer rows, or lower its width.")
        shape = self._network._shape
        lengths = rows[:, -1].astype(int) if self._network._is_ragged else np.ones(len(rows), int)
        seeds = [zlib.crc32((row + 0.0).tobytes(), self._seed % 2**32) for row in rows]
        values = rows[:, : math.prod(shape)].reshape(len(rows), -1, shape[-1])
        outputs, backward = self._chain(values, Items(lengths, seeds))
        if not np.isfinite(outputs).all():
            raise NotFiniteError
        return outputs, backward

    def _factors(self, rows: Floats, slopes: Floats) -> list[Factors]:
        """Return those of each parameter."""
        outputs, backward = self._forward(rows)
        found: Found = {}
        backward(np.broadcast_to(slopes, outputs[:, 0].shape).reshape(outputs.shape), found)
        return [found[position] for position in range(len(self.parameters))]

    def outputs(self, rows: Floats) -> Floats:
        """Return the outputs, (n, t)."""
        blocks = arrays.blocks(len(rows), self._units)
        return np.concatenate([self._forward(rows[block])[0][:, 0] for block in blocks])

    def gradient(self, rows: Floats, factors: Floats) -> list[Floats]:
        """Return the gradient of Σ factors·outputs in each of `parameters`."""
        totals = [np.zeros_like(array) for array in self.parameters]
        for block in arrays.blocks(len(rows), self._units):
            for total, own in zip(totals, self._factors(rows[block], factors[block]), strict=True):
                total += np.tensordot(own.inputs, own.slopes, ((0, 1), (0, 1))).reshape(total.shape)
        return totals

    def change(self, rows: Floats, output: Floats, moves: list[Floats]) -> Floats:
        """Return the derivative along `moves` of the output that the one-hot `output` selects."""
        change = np.zeros(len(rows))
        for block in arrays.blocks(len(rows), self._units):
            for move, own in zip(moves, self._factors(rows[block], output), strict=True):
                change[block] += np.sum(
                    (own.inputs @ np.atleast_2d(move)) * own.slopes, axis=(1, 2)
                )
        return change

    def ntk(self, rows: Floats, output: Floats, others: Floats, other_output: Floats) -> Floats:
        """Return the NTK between two outputs, each selected by a one-hot vector."""
        lefts = self._factors(rows, output)
        is_same = others is rows and other_output is output
        rights = lefts if is_same else self._factors(others, other_output)
        gram = np.zeros((len(rows), len(others)))
        for left, right in zip(lefts, rights, strict=True):
            _, places, inputs = left.inputs.shape
            if places == 1:  # each gradient is one outer product
                input_products = left.inputs[:, 0] @ right.inputs[:, 0].T
                gram += input_products * (left.slopes[:, 0] @ right.slopes[:, 0].T)
                continue
            size = 8 * (len(rows) + len(others)) * inputs * left.slopes.shape[2]
            memory.require(size, "A layer's gradients", "Pass fewer rows, or lower the width.")
            gram += left.by_row() @ right.by_row().T
        return gram
