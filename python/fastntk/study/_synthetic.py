"""The study's synthetic data, drawn from the author's seeds."""

from typing import NamedTuple

import numpy as np
from sklearn.datasets import make_friedman1, make_friedman2, make_friedman3
from sklearn.preprocessing import scale

from .._kernels.sphere import project
from .._util.typing import Floats
from ._cases import Case


class Split(NamedTuple):
    X: Floats
    y: Floats
    X_test: Floats
    y_test: Floats

    def within(self, space: str) -> "Split":
        if space != "sphere":
            return self
        return self._replace(X=project(self.X), X_test=project(self.X_test))


def parametric(case: Case) -> Split:
    """A curve that winds twice round the origin; `y_test` has no noise."""
    height = np.linspace(-2, 2, 100)
    angle = np.linspace(-2 * np.pi, 2 * np.pi, 100)
    X = (1 + height**2)[:, None] * np.column_stack([np.sin(angle), np.cos(angle)])
    source = np.random.RandomState(12435908)
    train, test = np.sort(source.permutation(100).reshape(2, 50))
    y = height + case.noisy * 0.15 * source.normal(size=100)
    return Split(X[train], y[train], X[test], height[test]).within(case.space)


def _ackley(u: Floats, v: Floats) -> Floats:
    ripples = (np.cos(2 * np.pi * u) + np.cos(2 * np.pi * v)) / 2
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((u**2 + v**2) / 2)) - np.exp(ripples)


def _franke(u: Floats, v: Floats) -> Floats:
    s, t = 9 * u, 9 * v
    return (
        0.75 * np.exp(-((s - 2) ** 2 + (t - 2) ** 2) / 4)
        + 0.75 * np.exp(-((s + 1) ** 2) / 49 - (t + 1) / 10)
        + 0.5 * np.exp(-((s - 7) ** 2 + (t - 3) ** 2) / 4)
        + 0.2 * np.exp(-((s - 4) ** 2) - (t - 7) ** 2)  # the usual function subtracts this term
    )


def _nonpoly(u: Floats, v: Floats) -> Floats:
    return ((30 + 5 * u * np.sin(5 * u)) * (4 + np.exp(-5 * v)) - 100) / 6


# The function, the ends of its square, the seed and the noise's deviation.
_SURFACES = {
    "ackley": (_ackley, 1, 7, 452032234, 0.75),
    "franke": (_franke, -0.5, 1, 6734986, 0.1),
    "nonpoly": (_nonpoly, 0, 2, 652902, 1.0),
}


def surface(case: Case) -> Split:
    """Two Latin hypercubes of 500 points, spelled out because SciPy's stream may change."""
    function, low, high, seed, deviation = _SURFACES[case.experiment]
    source = np.random.default_rng(seed)

    def hypercube() -> Floats:
        offsets = source.uniform(size=(500, 2))
        cells = np.column_stack([source.permutation(500) + 1 for _ in range(2)])
        return low + (high - low) * (cells - offsets) / 500

    X = hypercube()
    X_test = hypercube()
    # The author's noise had no seed, so this draw is ours.
    y = function(*X.T) + case.noisy * deviation * np.random.default_rng(0).normal(size=500)
    return Split(X, y, X_test, function(*X_test.T)).within(case.space)


_FRIEDMAN = {
    "friedman1": (make_friedman1, 1.5),
    "friedman2": (make_friedman2, 5.0),
    "friedman3": (make_friedman3, 0.15),
}


def friedman(case: Case) -> Split:
    """As in the study, the test inputs are standardised by their own statistics."""
    make, deviation = _FRIEDMAN[case.experiment]
    parts: list[Floats] = []
    for seed in (18397425, 30189745):
        X, y = make(100, noise=case.noisy * deviation, random_state=seed)
        parts += [scale(X) if "x" in case.treatment else X, y]
    return Split(*parts).within(case.space)
