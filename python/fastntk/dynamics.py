"""How an infinitely wide network's predictions change during training.

A model is a Network, a NeuralTangentKernel, or any scikit-learn kernel to serve as
the NTK. Only the first two also describe the random outputs at initialisation,
which deviations need. `GradientDescent` also takes a FiniteNetwork, or "precomputed".
The formulas are those of Lee et al. (2019).
"""

import copy
import itertools
import math
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import expit, log_softmax, softmax
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import check_classification_targets

from ._util import arrays, checks, memory
from ._util.interrupt import interruptibly
from ._util.typing import Data, Floats, Result
from .finite import FiniteNetwork
from .networks._equivalent import equivalent_network, rows_for, tangent_kernel
from .networks._network import Network

__all__ = ["CrossEntropyPath", "GradientDescent", "cross_entropy_path"]

_MAX_EVALUATIONS = 100_000


def _initial_covariance(model: object, X: Floats, Y: Floats | None) -> Floats:
    network = equivalent_network(model, X.shape[1])
    if network is None:
        raise ValueError(
            "A kernel alone, or one sampled network, does not give the initial outputs' spread; "
            "pass a Network instead."
        )
    return network.initial_covariance(X, Y)


def _times(times: Data) -> Floats:
    values = checks.floats(times, "times")
    if values.ndim > 1 or not values.size or not np.all(values >= 0):
        raise ValueError("times must be a number or a list of numbers, none negative or NaN.")
    return values


Model: TypeAlias = Network | Kernel | FiniteNetwork | str


def _rows(model: Model, X: Data) -> Floats:
    if isinstance(model, FiniteNetwork):
        model(X)  # checks the rows, which may be images
        return checks.floats(X, "X")
    return checks.array(X, "X") if isinstance(model, str) else rows_for(model, X)


def _gram(model: Model, X: Floats, training: Floats | None) -> Floats:
    """Return the NTK between some rows and the training rows, or among the training rows.

    For a finite network, the matrix has a row for each pair of a data row and an output.
    """
    if isinstance(model, FiniteNetwork):
        return model.ntk(X, training, full=True).reshape(len(X) * model.n_outputs, -1)
    if not isinstance(model, str):
        return tangent_kernel(model)(X, training)
    if X.shape[1] != len(X if training is None else training):
        raise ValueError(
            f"A precomputed matrix needs a column for each training row, but has shape {X.shape}."
        )
    if training is None and not np.allclose(X, X.T, atol=1e-5 * abs(X).max()):
        raise ValueError(
            "The precomputed matrix is not symmetric; pass the kernel among the training rows."
        )
    return X


def _was_float32(matrix: Floats) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(matrix, matrix.astype(np.float32))


class GradientDescent:
    """Full-batch training on the loss ‖f(X) - y‖²/(2n), solved by one eigendecomposition.

    Parameters
    ----------
    model : Network, Kernel, FiniteNetwork or "precomputed"
        A FiniteNetwork gives its empirical NTK and its present outputs, and so the exact
        path of its linearisation; y then needs the shape of its outputs.
    X : array of shape (n, d)
        With "precomputed", the NTK's matrix; `predict` then takes its (m, n) block for new rows.
    y : array of shape (n,) or (n, t)
    learning_rate : float, default=1
        The loss sums over targets, where that of neural-tangents averages: with t
        targets, its rate r is `learning_rate=r / t`.
    discrete : bool, default=False
        Whether times count whole steps. Otherwise time is continuous (gradient flow),
        which steps of a small learning rate follow.
    ridge : float, default=0
        Adds ridge·‖θ - θ₀‖²/(2n) to the loss, and so `ridge` to the NTK's diagonal.
        Training then ends at the mean of a Gaussian process with that noise.

    Attributes
    ----------
    max_learning_rate : float
        Discrete steps diverge from this rate on.

    Examples
    --------
    >>> from fastntk.dynamics import GradientDescent
    >>> training = GradientDescent("precomputed", [[3.0]], [8.0], ridge=1.0)
    >>> training.predict([[3.0]], times=[0, float("inf")]).ravel()
    array([0., 6.])
    """

    _ridge = 0.0  # for instances that were pickled without it

    def __init__(
        self,
        model: Model,
        X: Data,
        y: Data,
        learning_rate: float = 1.0,
        *,
        discrete: bool = False,
        ridge: float = 0.0,
    ) -> None:
        if not isinstance(model, Network | Kernel | FiniteNetwork) and str(model) != "precomputed":
            raise TypeError(
                "model must be a Network or a scikit-learn kernel, a FiniteNetwork (which stands "
                f"for its linearisation) or 'precomputed', not {model!r}."
            )
        self._X = _rows(model, X).copy()
        self._model = copy.deepcopy(model)
        self._ridge = checks.real(ridge, "ridge")
        y = checks.array(y, "y", ensure_2d=False)
        check_consistent_length(self._X, y)
        n = len(y)
        self._target_shape = y.shape[1:]
        self._discrete = checks.flag(discrete, "discrete")
        rate = checks.real(learning_rate, "learning_rate", positive=True)
        goals = self._goals(y)
        what = f"The eigendecomposition for {len(goals):,} rows"
        memory.require(40 * len(goals) ** 2, what, "Pass fewer rows.")
        values, self._vectors = arrays.eigh(_gram(model, self._X, None))
        if isinstance(model, str) and values[0] < -1e-3 * abs(values[-1]):
            raise ValueError("The precomputed matrix has negative eigenvalues, so it is no NTK.")
        # Directions lost in rounding, as with repeated rows, are never learned.
        rounding = 1e-7 if isinstance(model, str) and _was_float32(self._X) else 1e-13
        self._values = np.where(values > rounding * max(values[-1], 0), values + self._ridge, 0.0)
        self.max_learning_rate = 2 * n / float(self._values[-1]) if values[-1] > 0 else math.inf
        if discrete and rate >= self.max_learning_rate:
            raise ValueError(
                f"Steps diverge at learning_rate={rate:g}; keep it below {self.max_learning_rate:.4g}."
            )
        self._rates = rate * self._values / n
        self._y = self._vectors.T @ goals

    def _goals(self, y: Floats) -> Floats:
        """Return the targets less any initial outputs, with one row per row of the NTK matrix."""
        if not isinstance(self._model, FiniteNetwork):
            return y.reshape(len(y), -1)
        outputs = self._model(self._X)
        if outputs.size != y.size:
            raise ValueError(
                f"y has shape {y.shape}, but the network's outputs have {outputs.shape}."
            )
        return (y.ravel() - outputs.ravel())[:, None]

    def _learned(self, times: Floats) -> Floats:
        """Return the fraction of the error removed along each eigenvector, shape (times, n)."""
        t = times.reshape(-1, 1)
        rates = self._rates
        if self._discrete and np.any(t[np.isfinite(t)] % 1):
            raise ValueError("With discrete=True, times must be whole numbers of steps.")
        finite = np.where(np.isinf(t), 0, t)
        shares = 1 - (1 - rates) ** finite if self._discrete else -np.expm1(-rates * finite)
        return np.where(np.isinf(t), rates > 0, shares)

    def _rotated_covariance(self) -> Floats:
        covariance = _initial_covariance(self._model, self._X, self._X)
        return interruptibly(lambda: self._vectors.T @ covariance @ self._vectors)

    def _rotated(self, cross: Floats) -> Floats:
        return interruptibly(lambda: cross @ self._vectors)

    def predict(
        self, X: Data, times: Data = math.inf, return_std: bool = False, return_cov: bool = False
    ) -> Result:
        """Return the mean output over initialisations, at some times of the training.

        One network with initial outputs f₀ follows f₀(X) plus the mean for the targets
        y - f₀, which is what a FiniteNetwork as the model gives.

        Parameters
        ----------
        X : array of shape (m, d)
        times : float or array, default=inf
            A single time gives results without their first axis.
        return_std, return_cov : bool, default=False
            At most one of them. All targets share the result.

        Returns
        -------
        mean : ndarray of shape (times, m), or (times, m, t) for t targets
        std : ndarray of shape (times, m)
            Only with `return_std`.
        cov : ndarray of shape (times, m, m)
            Only with `return_cov`.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> from fastntk.dynamics import GradientDescent
        >>> training = GradientDescent(Network.dense(depth=2), np.eye(3), [1, 0, -1])
        >>> training.predict([[1, 0, 0]], times=[0, np.inf]).round(6)
        array([[0.],
               [1.]])
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or return_cov, not both.")
        X = _rows(self._model, X)
        times = _times(times)
        gains = self._learned(times) / np.where(self._values > 0, self._values, 1)
        n = len(self._y)
        m = len(X) * n // len(self._X)
        size = len(gains) * m * (m if return_cov else self._y.shape[1]) + 4 * m * n
        memory.require(8 * size, "This prediction", "Pass fewer rows or times.")
        cross = self._rotated(_gram(self._model, X, self._X))
        means = cross @ (gains[:, :, None] * self._y)
        means = means.reshape(*times.shape, len(X), *self._target_shape)
        if isinstance(self._model, FiniteNetwork):
            means += self._model(X).reshape(len(X), *self._target_shape)
        if not (return_std or return_cov):
            return means
        own = _initial_covariance(self._model, X, X if return_cov else None)
        shared = self._rotated(_initial_covariance(self._model, X, self._X))
        inner = self._rotated_covariance()
        spreads = np.empty((len(gains), *own.shape))
        for gain, spread in zip(gains, spreads, strict=True):
            smoother = cross * gain
            half = smoother @ inner / 2 - shared
            if return_cov:
                change = smoother @ half.T
                spread[:] = own + (change + change.T)
                arrays.diagonal(spread)[:] = np.maximum(spread.diagonal(), 0)
            else:
                spread[:] = np.sqrt(np.maximum(own + 2 * np.einsum("mn,mn->m", smoother, half), 0))
        return means, spreads.reshape(*times.shape, *own.shape)

    def loss(self, times: Data, *, expected: bool = False) -> Floats:
        """Return the training loss, without the ridge's own term.

        Parameters
        ----------
        times : float or array
        expected : bool, default=False
            Whether to return the mean of the networks' losses, or else the loss of their mean output.

        Returns
        -------
        ndarray in the shape of `times`

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import Network
        >>> from fastntk.dynamics import GradientDescent
        >>> training = GradientDescent(Network.dense(depth=2), np.eye(3), [1, 0, -1])
        >>> training.loss([0, np.inf]).round(3)
        array([0.333, 0.   ])
        """
        times = _times(times)
        energy = np.sum(self._y**2, axis=1)
        if expected:
            initial_variances = np.maximum(self._rotated_covariance().diagonal(), 0)
            energy += self._y.shape[1] * initial_variances
        fitted = 1 - self._ridge / np.where(self._values > 0, self._values, np.inf)
        left = (1 - fitted * self._learned(times)) ** 2
        return (left @ energy / (2 * len(self._X))).reshape(times.shape)


class CrossEntropyPath(NamedTuple):
    """A training on cross-entropy, at each of its times.

    Attributes
    ----------
    classes : ndarray
    logits : ndarray of shape (times, m, classes)
        With two classes the network has one output, and they are (times, m).
    probabilities : ndarray of shape (times, m, classes)
    losses : ndarray of shape (times,)
        The training loss.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import Network
    >>> from fastntk.dynamics import cross_entropy_path
    >>> X, y = np.eye(3), ["a", "b", "c"]
    >>> path = cross_entropy_path(Network.dense(depth=2), X, y, X, times=[0, 100])
    >>> path.probabilities[0, 0].round(2)
    array([0.33, 0.33, 0.33])
    """

    classes: Result
    logits: Floats
    probabilities: Floats
    losses: Floats


def cross_entropy_path(
    model: Network | Kernel,
    X: Data,
    y: Data,
    X_test: Data,
    times: Data,
    learning_rate: float = 1.0,
    *,
    initial: tuple[Data, Data] | None = None,
) -> CrossEntropyPath:
    """Integrate gradient flow on the mean cross-entropy.

    Parameters
    ----------
    model : Network or Kernel
    X : array of shape (n, d)
    y : array of n labels
    X_test : array of shape (m, d)
        The rows at which the path is reported.
    times : array
        They must be finite, since the logits grow for ever.
    learning_rate : float, default=1
    initial : pair of arrays, optional
        One network's logits at X and at X_test at time 0; by default zero.

    Returns
    -------
    CrossEntropyPath

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import Network
    >>> from fastntk.dynamics import cross_entropy_path
    >>> X, y = np.eye(3), ["a", "b", "c"]
    >>> path = cross_entropy_path(Network.dense(depth=2), X, y, X, times=[0, 100])
    >>> path.classes[path.logits[-1].argmax(axis=1)].tolist()
    ['a', 'b', 'c']
    """
    times = np.atleast_1d(_times(times))
    if np.isinf(times).any():
        raise ValueError("Cross-entropy has no limit at infinite time; give finite times.")
    X = checks.present(X, "X")
    y = checks.present(y, "y")
    X_test = checks.present(X_test, "X_test")
    check_consistent_length(X, y)
    check_classification_targets(y)
    classes, codes = np.unique(y, return_inverse=True)
    if len(classes) < 2 or codes.ndim > 1:
        raise ValueError("y must be one column of labels, with at least two classes.")
    labels = np.equal.outer(codes, np.arange(len(classes)) if len(classes) > 2 else [1])
    kernel = tangent_kernel(model)
    gram, cross = kernel(X), kernel(X_test, X)
    starts = [np.zeros((len(m), labels.shape[1])) for m in (gram, cross)]
    for start, given in zip(starts, initial or (), strict=False):
        given = checks.present(given, "initial")
        if np.size(given) != start.size or not np.isfinite(given).all():
            raise ValueError(
                "initial needs a finite logit for each row and output, of X and of X_test."
            )
        start[:] = np.reshape(given, start.shape)
    rate = checks.real(learning_rate, "learning_rate", positive=True) / len(gram)

    # logits(x) = initial logits + K(x, X) @ coefficients, so the ODE is in the coefficients.
    evaluations = itertools.count()

    def velocity(time: float, coefficients: Floats) -> Floats:
        if next(evaluations) > _MAX_EVALUATIONS:
            raise RuntimeError(
                f"The integration stalled at time {time:.3g}; ask for earlier times."
            )
        logits = starts[0] + gram @ coefficients.reshape(labels.shape)
        probabilities = softmax(logits, axis=1) if len(classes) > 2 else expit(logits)
        return rate * (labels - probabilities).ravel()

    def per_class(logits: Floats) -> Floats:
        if len(classes) > 2:
            return logits
        return np.concatenate([np.zeros_like(logits), logits], axis=-1)

    # The ODE is stiff at late times. LSODA handles that, but its Jacobian suits small problems only.
    method = "LSODA" if labels.size <= 2000 else "RK45"
    stops = np.unique(times)
    tolerance = 1e-9 / (float(abs(gram).max()) or 1)
    run = solve_ivp(
        velocity,
        (0, stops[-1] or 1),
        np.zeros(labels.size),
        method,
        stops,
        rtol=1e-7,
        atol=tolerance,
    )
    if not run.success:
        raise RuntimeError(f"The integration failed ({run.message}); ask for earlier times.")
    coefficients = run.y.T[np.searchsorted(stops, times)].reshape(-1, *labels.shape)
    logits = starts[1] + cross @ coefficients
    fitted = per_class(starts[0] + gram @ coefficients)
    losses = -log_softmax(fitted, axis=2)[:, np.arange(len(codes)), codes].mean(axis=1)
    probabilities = softmax(per_class(logits), axis=2)
    return CrossEntropyPath(
        classes, logits if len(classes) > 2 else logits[..., 0], probabilities, losses
    )
