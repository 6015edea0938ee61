"""Kernel Flows (Owhadi and Yoo, 2019)."""

import collections
from collections.abc import Iterator

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._gp.factor import solve_once
from .._gp.observations import random_halves
from .._gp.prior import Prior
from .._kernels.interface import adapt
from .._native.call import Arguments, SingularError
from .._util import arrays, checks
from .._util.progress import Stages
from .._util.typing import Data, Floats, RandomState
from ._common import RowMover, held_out, row_loss

_HALVES = 16  # random halves of the batch, over which each step averages ρ
_VALIDATION_HALVES = 32
_PATIENCE = 50  # stop after this many steps without a lower validation ρ


def _rho(rows: int, halves: int, seed: int) -> Arguments:
    drawn = random_halves(rows, halves, seed)
    return ("kernel_flows", drawn.shape[1], drawn)


class KernelFlow(RowMover):
    """Move the rows, in many small steps, until half of them predict about as well as all.

    Each step lowers ρ on a batch: the share of yᵀK⁻¹y that is lost with a random half of its rows.
    The step is the kernel's interpolant of the batch's moves, so any new row can follow it.
    Standardise the features first.

    Parameters
    ----------
    kernel : scikit-learn kernel, optional
        By default an NTK of depth 1 that suits the rows' size. Kernels other than
        fastntk's are differentiated numerically, at two matrices for each feature.
    max_steps : int, default=300
    step_size : float, default=0.02
        The largest move in a step, as a share of the rows' root mean square distance from their centre.
    batch_size : int, default=200
        The rows of each step, and the most that are held out.
    noise : float, default=1.0
        The ridge in ρ and in the interpolant, as a share of the kernel's mean diagonal. With
        much less, a few rows on the wrong side decide ρ, and the flow soon overfits.
    validation_fraction : float, default=0.25
        The rows that only follow the flow. It ends where their ρ was lowest.
    random_state : int, RandomState or None, default=0
    verbose : bool, default=False
        Whether to show a progress bar.

    Attributes
    ----------
    kernel_ : Kernel
    noise_ : float
        The ridge in use, as `selection.kernel_flows_rho` takes it.
    n_steps_ : int
        The steps that were kept.
    rho_, validation_rho_ : ndarray
        That of the batch and of the held-out rows, before each step that was tried.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> from fastntk.learning import KernelFlow
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(200, noise=0.1, random_state=0)
    >>> flow = KernelFlow().fit(X, y)
    >>> bool(flow.validation_rho_[flow.n_steps_] < 0.8 * flow.validation_rho_[0])
    True
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        max_steps: int = 300,
        step_size: float = 0.02,
        batch_size: int = 200,
        noise: float = 1.0,
        validation_fraction: float = 0.25,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.max_steps = max_steps
        self.step_size = step_size
        self.batch_size = batch_size
        self.noise = noise
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Data, y: Data) -> "KernelFlow":
        """Find the flow. If that fails, the transformer stays as it was.

        Parameters
        ----------
        X : array of shape (n, d)
        y : array of shape (n,) or (n, t)
            Text and booleans are classes, and floats are values. Integers are whichever
            the rows suggest; `y.astype(str)` or `y.astype(float)` forces either.

        Returns
        -------
        KernelFlow
            This transformer.

        Examples
        --------
        >>> from fastntk.learning import KernelFlow
        >>> from sklearn.datasets import load_iris
        >>> KernelFlow(max_steps=5).fit(*load_iris(return_X_y=True)).rho_.shape
        (6,)
        """
        draft, X, Y = self._draft(X, y)
        try:
            draft._flow(X, Y)
        except SingularError:
            raise ValueError(
                "The flow diverges, or the kernel is no covariance: its matrix is not positive "
                "definite. Lower step_size, or raise noise."
            ) from None
        self.__dict__ = draft.__dict__
        return self

    def _flow(self, X: Floats, Y: Floats) -> None:
        steps = checks.whole(self.max_steps, "max_steps", 1)
        size = checks.whole(self.batch_size, "batch_size", 4)
        largest_move = checks.real(self.step_size, "step_size", positive=True) * np.sqrt(
            X.var(axis=0).sum()
        )
        if self.step_size > 1:
            raise ValueError(
                f"A step_size of {self.step_size} would scatter the rows; keep it well below 1."
            )
        variance = np.mean(adapt(self.kernel_).diagonal(X))
        self.noise_ = float(variance * checks.real(self.noise, "noise", positive=True))
        prior = Prior(1.0, self.kernel_, self.noise_)
        seed = checks.seed(self.random_state)
        source = np.random.default_rng(seed)
        training, others = held_out(len(X), self.validation_fraction, size, source)
        of_others = _rho(len(others), _VALIDATION_HALVES, seed)
        self._steps: list[tuple[Floats, Floats]] = []  # each step's centres and coefficients
        rhos, validation_rhos = [], []
        with Stages(bool(self.verbose)) as stages:
            for step in range(steps + 1):
                batch = source.choice(training, min(size, len(training)), replace=False)
                slopes = row_loss(
                    _rho(len(batch), _HALVES, checks.seed(source)), prior, X[batch], Y[batch]
                )
                rhos.append(slopes.value / Y[batch].size)
                validation_rhos.append(
                    row_loss(of_others, prior, X[others], Y[others]).value / Y[others].size
                )
                stages.report(
                    "Flowing", "steps", step, steps, f"held-out ρ {validation_rhos[-1]:.3f}"
                )
                if step == steps or step > np.argmin(validation_rhos) + _PATIENCE:
                    break
                covariance = self.kernel_(X[batch]) + prior.noise * np.eye(len(batch))
                coefficients = solve_once(covariance, -slopes.by_rows)
                moves = self._moves(X, X[batch], coefficients)
                factor = largest_move / (np.linalg.norm(moves[batch], axis=1).max() or 1)
                self._steps.append((X[batch], factor * coefficients))
                X = X + factor * moves
        self.rho_ = np.array(rhos)
        self.validation_rho_ = np.array(validation_rhos)
        self.n_steps_ = int(np.argmin(validation_rhos))
        del self._steps[self.n_steps_ :]

    def _moves(self, X: Floats, centres: Floats, coefficients: Floats) -> Floats:
        moves = adapt(self.kernel_).product(X, centres).times(arrays.plain(coefficients))
        if not np.isfinite(moves).all():
            raise ValueError(
                "The flow diverges on these rows; scale them as the training rows were."
            )
        return moves

    def staged_transform(self, X: Data) -> Iterator[Floats]:
        """Yield the rows as they are, and after each step.

        Parameters
        ----------
        X : array of shape (m, d)

        Yields
        ------
        ndarray of shape (m, d)

        Examples
        --------
        >>> from fastntk.learning import KernelFlow
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> flow = KernelFlow(max_steps=5).fit(X, y)
        >>> len(list(flow.staged_transform(X))) - flow.n_steps_
        1
        """
        rows = self._rows(X).copy()
        yield rows
        for centres, coefficients in self._steps:
            rows = rows + self._moves(rows, centres, coefficients)
            yield rows

    def transform(self, X: Data) -> Floats:
        """Carry any rows along the flow.

        Parameters
        ----------
        X : array of shape (m, d)

        Returns
        -------
        ndarray of shape (m, d)

        Examples
        --------
        >>> from fastntk.learning import KernelFlow
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> KernelFlow(max_steps=5).fit(X, y).transform(X[:2]).shape
        (2, 4)
        """
        (last,) = collections.deque(self.staged_transform(X), maxlen=1)
        return last
