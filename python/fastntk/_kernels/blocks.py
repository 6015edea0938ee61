"""A kernel matrix, cut into square blocks that each take seconds at most."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._util import arrays, memory
from .._util.progress import Stages
from .._util.typing import Floats, Rows
from . import structure

_PANEL = 16  # the core packs rows in panels of this many
_BLOCK_WORK = 1e11  # multiply-adds: a few seconds
_COSTLY_SIDE = 128  # a convolutional kernel keeps up to 350 kB for each image of a block
_FOREIGN_SIDE = 256  # nothing is known of such a kernel's cost
_CHEAP_SIDE = 1024


class Block(NamedTuple):
    """Some rows and columns of a matrix, and their place in the order of all blocks."""

    number: int
    rows: slice
    columns: slice

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.stop - self.rows.start, self.columns.stop - self.columns.start


class Matrix(NamedTuple):
    """kernel(X, Y) for checked rows, yet to be computed. White noise counts if Y is None."""

    kernel: Kernel
    X: Rows
    Y: Rows | None

    @property
    def shape(self) -> tuple[int, int]:
        return self.X.shape[0], (self.X if self.Y is None else self.Y).shape[0]

    @property
    def is_symmetric(self) -> bool:
        return self.Y is None or self.Y is self.X

    def part(self, rows: slice, columns: slice) -> "Matrix":
        """Return a part that lies either evenly on the diagonal, or clear of it."""
        left = self.X[rows]
        if self.is_symmetric and rows == columns:
            return Matrix(self.kernel, left, None if self.Y is None else left)
        return Matrix(self.kernel, left, (self.X if self.Y is None else self.Y)[columns])

    def at_once(self) -> Floats:
        """Compute it in one call of the kernel."""
        left = _without_integers(self.X)
        if self.Y is None:
            values = self.kernel(left)
        else:
            values = self.kernel(left, left if self.is_symmetric else _without_integers(self.Y))
        if np.shape(values) != self.shape:
            raise ValueError(
                f"The kernel returned shape {np.shape(values)}, where {self.shape} was due."
            )
        if not np.isfinite(values).all():
            raise ValueError("The kernel is not finite; check the kernel, and the rows for NaN.")
        return values

    def block_side(self, fewest_blocks: int = 1) -> int:
        """Return the side of its blocks, of which there should be this many if it is large enough."""
        if not structure.natives(self.kernel):
            side = float(_FOREIGN_SIDE)
        else:
            features = self.X.shape[1]
            work = structure.entry_work(self.kernel, features) + arrays.stored_width(self.X)
            largest = _COSTLY_SIDE if work > structure.COSTLY_WORK else _CHEAP_SIDE
            side = min(math.sqrt(_BLOCK_WORK / work), largest)
        if fewest_blocks > 1:
            entries = math.prod(self.shape) / (2 if self.is_symmetric else 1)
            side = min(side, math.sqrt(entries / fewest_blocks))
        return _PANEL * max(int(side / _PANEL), 1)

    def blocks(self, side: int) -> Iterator[Block]:
        """Yield its blocks row by row; if it is symmetric, those up to the diagonal."""
        height, width = self.shape
        number = 0
        for rows in _cut(height, side):
            for columns in _cut(rows.stop if self.is_symmetric else width, side):
                yield Block(number, rows, columns)
                number += 1

    def entries(self, block: Block) -> int:
        """Return how many distinct entries a block has."""
        height, width = block.shape
        is_triangle = self.is_symmetric and block.rows == block.columns
        return height * (height + 1) // 2 if is_triangle else height * width


def _cut(size: int, side: int) -> Iterator[slice]:
    return (slice(first, min(first + side, size)) for first in range(0, size, side))


def _without_integers(X: Rows) -> Rows:
    """Return numbers as float64: scikit-learn's kernels would overflow in a type like uint8."""
    return X.astype(np.float64, copy=False) if X.dtype.kind in "fiub" else X


class Target:
    """An array to be filled by blocks of some side."""

    def __init__(self, values: Floats, side: int) -> None:
        self.values = values
        self.side = side

    def has(self, block: Block) -> bool:
        """Return whether an earlier run has finished this block."""
        return False

    def finish(self, block: Block) -> None:
        """Note that a block's values have been written."""


#: Computes blocks of a matrix, and yields each with its values, in any order.
Runner = Callable[[Matrix, Iterable[Block]], Iterator[tuple[Block, Floats]]]


def run_here(matrix: Matrix, blocks: Iterable[Block]) -> Iterator[tuple[Block, Floats]]:
    """Compute one block after another."""
    for block in blocks:
        yield block, matrix.part(block.rows, block.columns).at_once()


class Workers(NamedTuple):
    """Who computes the blocks, and how many blocks it takes to keep them busy to the end."""

    run: Runner = run_here
    fewest_blocks: int = 1


def fill(matrix: Matrix, target: Target, workers: Workers, verbose: bool) -> None:
    """Compute the blocks that the target lacks."""

    def missing() -> Iterator[Block]:
        return (block for block in matrix.blocks(target.side) if not target.has(block))

    total = sum(map(matrix.entries, missing()))
    done = 0
    with Stages(verbose and total > 0) as stages:
        stages.report("Kernel matrix", "entries", done, total)
        for block, values in workers.run(matrix, missing()):
            target.values[block.rows, block.columns] = values
            if matrix.is_symmetric and block.rows != block.columns:
                target.values[block.columns, block.rows] = np.transpose(values)
            target.finish(block)
            done += matrix.entries(block)
            stages.report("Kernel matrix", "entries", done, total)


def in_memory(matrix: Matrix, workers: Workers | None = None, verbose: bool = False) -> Floats:
    """Compute a matrix into a new array."""
    workers = workers or Workers()
    height, width = matrix.shape
    memory.require(
        8 * height * width,
        f"A {height:,} by {width:,} kernel matrix",
        "Write it to a file, with fastntk.gram(..., out=path).",
    )
    target = Target(memory.empty(height, width), matrix.block_side(workers.fewest_blocks))
    fill(matrix, target, workers, verbose)
    return target.values
