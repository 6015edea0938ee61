"""Random draws. They come from NumPy, so that `random_state` decides them."""

from typing import NamedTuple

import numpy as np

from .._native.call import Arguments
from .._native.host import Function
from .._util.typing import Ints


class Sampler(NamedTuple):
    """A gp.Sampler. Each draw starts afresh from the seed."""

    seed: int

    def sample(self, n: int, size: int) -> Ints:
        """Return `size` distinct numbers below n."""
        return np.random.default_rng(self.seed).choice(n, size, replace=False)

    def order(self, n: int) -> Ints:
        """Return a permutation."""
        return np.random.default_rng(self.seed).permutation(n)

    def halves(self, n: int, count: int) -> Ints:
        """Return `count` random halves of n rows, one per line."""
        source = np.random.default_rng(self.seed)
        return np.array([source.permutation(n)[: (n + 1) // 2] for _ in range(count)])

    def arguments(self) -> Arguments:
        """Describe it to the core."""
        return Function(self._fill_sample), Function(self._fill_shuffle)

    def _fill_sample(self, n: int, rows: Ints) -> None:
        rows[:] = self.sample(n, len(rows))

    def _fill_shuffle(self, order: Ints, terms: Ints) -> None:
        source = np.random.default_rng(self.seed)
        order[:] = source.permutation(len(order))
        terms[:] = np.sort(source.choice(len(order), len(terms), replace=False))
