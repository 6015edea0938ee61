"""How an infinitely wide network's predictions change during training.

A model is a Network, a NeuralTangentKernel, or any scikit-learn kernel to serve as
the NTK. Only the first two also describe the random outputs at initialisation,
which deviations need. The formulas are those of Lee et al. (2019).
"""

import copy
import itertools
import math
from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp
from scipy.special import expit, log_softmax, softmax
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import check_consistent_length
from sklearn.utils.multiclass import check_classification_targets

from ._util import arrays, checks, memory
from ._util.interrupt import interruptibly
from ._util.typing import Data, Floats, Result
from .networks._behind import behind, rows_for, tangent_kernel
from .networks._network import Network

__all__ = ["CrossEntropyPath", "GradientDescent", "cross_entropy_path"]

_MAX_EVALUATIONS = 100_000


def _initial_covariance(model: Network | Kernel, X: Floats, Y: Floats | None) -> Floats:
    network = behind(model, X.shape[1])
    if network is None:
        raise ValueError(
            "A kernel alone does not give the initial outputs' spread; pass a Network instead."
        )
    return network.initial_covariance(X, Y)


def _times(times: Data) -> Floats:
    values = checks.floats(times, "times")
    if values.ndim > 1 or not values.size or not np.all(values >= 0):
        raise ValueError("times must be a number or a list of numbers, none negative or NaN.")
    return values


class GradientDescent:
    """Full-batch training on the loss |f(X) - y|²/(2n), solved by one eigendecomposition.

    Parameters
    ----------
    model : see the module.
    X, y : the training rows (n, d) and targets, (n,) or (n, t).
    learning_rate : the step size. The loss sums over targets, where that of
        neural-tangents averages: with t targets, its rate r is `learning_rate=r / t`.
    discrete : if true, times count whole steps. By default time is continuous (gradient
        flow), which steps of a small learning rate follow.

    Attributes
    ----------
    max_learning_rate : discrete steps diverge from this rate on.
    """

    def __init__(
        self,
        model: Network | Kernel,
        X: Data,
        y: Data,
        learning_rate: float = 1.0,
        *,
        discrete: bool = False,
    ) -> None:
        kernel = tangent_kernel(model)
        self._model = copy.deepcopy(model)
        self._X = rows_for(model, X).copy()
        y = checks.array(y, "y", ensure_2d=False)
        check_consistent_length(self._X, y)
        n = len(y)
        self._target_shape = y.shape[1:]
        self._discrete = checks.flag(discrete, "discrete")
        rate = checks.real(learning_rate, "learning_rate", positive=True)
        memory.require(40 * n * n, f"The eigendecomposition for {n:,} rows", "Pass fewer rows.")
        values, self._vectors = arrays.eigh(kernel(self._X))
        # Directions lost in rounding, as with repeated rows, are never learned.
        self._values = np.where(values > 1e-13 * max(values[-1], 0), values, 0.0)
        self.max_learning_rate = 2 * n / float(values[-1]) if values[-1] > 0 else math.inf
        if discrete and rate >= self.max_learning_rate:
            raise ValueError(
                f"Steps diverge at learning_rate={rate:g}; keep it below {self.max_learning_rate:.4g}."
            )
        self._rates = rate * self._values / n
        self._y = self._vectors.T @ y.reshape(n, -1)

    def _learned(self, times: Floats) -> Floats:
        """Return the share of each eigendirection's error that is gone, (times, n)."""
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
        """Return the mean output at X (m, d) over initialisations: (times, m) or (times, m, t).

        Also return, if asked, the deviations (times, m) or the covariance (times, m, m),
        which all targets share. A single time gives no first axis. One network with
        initial outputs f₀ follows f₀(X) plus the mean for the targets y - f₀.
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or return_cov, not both.")
        X = rows_for(self._model, X)
        times = _times(times)
        gains = self._learned(times) / np.where(self._values > 0, self._values, 1)
        m, n = len(X), len(self._X)
        size = len(gains) * m * (m if return_cov else self._y.shape[1]) + 4 * m * n
        memory.require(8 * size, "This prediction", "Pass fewer rows or times.")
        cross = self._rotated(tangent_kernel(self._model)(X, self._X))
        means = cross @ (gains[:, :, None] * self._y)
        means = means.reshape(*times.shape, m, *self._target_shape)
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
        """Return the training loss of the mean output or, if `expected`, the mean of the networks' losses."""
        times = _times(times)
        energy = np.sum(self._y**2, axis=1)
        if expected:
            initial_variances = np.maximum(self._rotated_covariance().diagonal(), 0)
            energy += self._y.shape[1] * initial_variances
        left = (1 - self._learned(times)) ** 2
        return (left @ energy / (2 * len(energy))).reshape(times.shape)


class CrossEntropyPath(NamedTuple):
    """At each time: the logits and probabilities (times, m, classes), and the training loss.

    With two classes the network has one output, so the logits are (times, m).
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
    """Integrate gradient flow on the mean cross-entropy of the labels y, and report it at X_test.

    `initial` holds one network's logits at X and at X_test at time 0; by default
    they are zero. Times must be finite, since the logits grow for ever.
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

    # The logits anywhere are their start plus the kernel times coefficients on the training rows.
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

    # Late times are stiff. LSODA copes, but its Jacobian suits small problems only.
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
