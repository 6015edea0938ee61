"""Full-batch gradient descent, for a network and for its linearisation."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from .._util import checks, memory
from .._util.progress import Stages
from .._util.typing import Data, Floats, Ints

#: Training has diverged once the loss exceeds the initial loss by this factor.
_DIVERGED = 1e8
#: The same factor for the last step. It is lower, since an earlier rise may be temporary.
_DIVERGED_AT_THE_END = 10


class NotFiniteError(ValueError):
    """A sampled network's output has overflowed."""

    def __init__(self, *_: object) -> None:
        super().__init__(
            "The network's output is not finite; rescale the features or train more slowly."
        )


class TrainingPath(NamedTuple):
    """What `FiniteNetwork.train` recorded.

    Attributes
    ----------
    steps : ndarray of int
        The numbers of steps after which it did.
    losses : ndarray
        The training loss at each.
    outputs : ndarray
        The outputs at the test rows, at each.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import Network
    >>> from fastntk.finite import FiniteNetwork
    >>> net = FiniteNetwork(Network.dense(2), n_features=3, width=10)
    >>> path = net.train(np.eye(3), [1, 0, -1], [0, 50])
    >>> print(path.losses[1] < path.losses[0])
    True
    """

    steps: Ints
    losses: Floats
    outputs: Floats


class Trainable(ABC):
    """A function of rows, whose `parameters` can be changed in place."""

    parameters: list[Floats]

    @abstractmethod
    def __call__(self, X: Data) -> Floats:
        """Return the outputs."""

    @abstractmethod
    def gradient(self, X: Data, weights: Data) -> list[Floats]:
        """Return the gradient of the weighted sum of the outputs."""

    def train(
        self,
        X: Data,
        y: Data,
        steps: Data,
        learning_rate: float = 1.0,
        *,
        X_test: Data | None = None,
        verbose: bool = False,
    ) -> TrainingPath:
        """Change the parameters by full-batch gradient descent on ‖f(X) - y‖²/(2n).

        If the steps diverge, or are interrupted, the parameters return to what they were.

        Parameters
        ----------
        X : array of shape (n, d)
        y : array in the shape of the outputs at X
        steps : int or list of int
            How many steps to take; or all the counts at which to report, of which the largest is taken.
        learning_rate : float, default=1.0
            As in `GradientDescent`, whose `max_learning_rate` says how far it may go.
        X_test : array of shape (m, d), optional
            Where to report the outputs; by default at X.
        verbose : bool, default=False
            Whether to show a progress bar.

        Returns
        -------
        TrainingPath
            Its first axis follows `steps`, also for a single count.

        Examples
        --------
        >>> from fastntk import Network
        >>> from fastntk.finite import FiniteNetwork
        >>> net = FiniteNetwork(Network.dense(1, "erf", 1.5, 0.5), n_features=1, width=100)
        >>> path = net.train([[-1], [1]], [3, 5], steps=[0, 100], learning_rate=0.3)
        >>> path.outputs[-1].round(3)
        array([3., 5.])
        """
        counts = np.array([checks.whole(count, "steps") for count in np.ravel(steps)], np.int64)
        rate = checks.real(learning_rate, "learning_rate", positive=True)
        X_test = X if X_test is None else X_test
        targets, outputs, tested = checks.array(y, "y", ensure_2d=False), self(X), self(X_test)
        if targets.size != outputs.size or len(targets) != len(outputs) or not counts.size:
            raise ValueError(
                f"Training needs at least one count of steps, and y in the outputs' shape "
                f"{outputs.shape}; it has {targets.shape}."
            )
        size = sum(array.nbytes for array in self.parameters) + counts.size * tested.nbytes
        memory.require(size, "This training", "Lower the width, or report fewer steps.")
        path = TrainingPath(counts, np.empty(len(counts)), np.empty((len(counts), *tested.shape)))
        before = [array.copy() for array in self.parameters]
        try:
            with Stages(verbose) as stages, np.errstate(over="ignore", invalid="ignore"):
                self._descend(X, targets.reshape(outputs.shape), rate, X_test, path, stages)
        except BaseException as error:
            for array, values in zip(self.parameters, before, strict=True):
                array[...] = values
            if isinstance(error, NotFiniteError):
                raise ValueError(
                    f"The steps diverge at learning_rate={rate:g}. Keep it below the "
                    "max_learning_rate of GradientDescent for this network."
                ) from None
            raise
        return path

    def _descend(
        self, X: Data, y: Floats, rate: float, X_test: Data, path: TrainingPath, stages: Stages
    ) -> None:
        last, first = int(path.steps.max()), np.sum((self(X) - y) ** 2) + np.sum(y**2)
        for step in range(last + 1):
            stages.report("Training", "steps", step, last)
            errors = self(X) - y
            limit = first * (_DIVERGED if step < last else _DIVERGED_AT_THE_END)
            if not (squares := np.sum(errors**2)) <= limit:
                raise NotFiniteError
            if (reported := path.steps == step).any():
                path.losses[reported] = squares / (2 * len(y))
                path.outputs[reported] = self(X_test)
            if step < last:
                slopes = self.gradient(X, errors / len(y))
                for array, slope in zip(self.parameters, slopes, strict=True):
                    array -= rate * slope
