"""A small network in front of a kernel, trained through the evidence (Wilson et al., 2016)."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._gp.exact import Exact, tune
from .._gp.observations import Observations
from .._gp.prior import Prior
from .._native.call import SingularError
from .._util import arrays, checks
from .._util.progress import Stages
from .._util.typing import Data, Floats, Ints, RandomState
from .._util.warn import warn
from ._common import RowMover, held_out, row_loss

_CHECK_EVERY = 5  # steps
_PATIENCE = 12  # stop after this many checks without a lower validation error
_SIGNIFICANCE = 2.0  # keep the map if the validation error falls by this many standard errors
_FIRST_WEIGHTS = 0.3  # the deviation of a hidden unit's input at the start
_DECAY = 0.5  # the weights' prior precision
# Lower bounds, as shares of the target's variance. The gradient with respect to the rows
# vanishes without signal and is erratic without noise, so training starts with some of both.
_LEAST_FIRST_SIGNAL = 0.3
_LEAST_FIRST_NOISE = 0.05
_LEAST_NOISE = 1e-4
# Warn if the unlabelled rows lie this many times farther from the centre than the labelled ones.
_FAR = 3.0


class _Weights(NamedTuple):
    """The map is centre + e^skip·(x - centre) + spread·tanh(standardised x·inner + biases)·outer."""

    inner: Floats
    biases: Floats
    outer: Floats
    skip: Floats  # a scalar
    logs: Floats  # the logarithms of the factors on the prior's amplitude and noise


class _Map(NamedTuple):
    """What stays fixed while the weights are trained."""

    centre: Floats
    deviations: Floats
    spread: float

    def hidden(self, weights: _Weights, X: Floats) -> Floats:
        standardized = (X - self.centre) / self.deviations
        return np.tanh(arrays.product(standardized, weights.inner) + weights.biases)

    def __call__(self, weights: _Weights, X: Floats) -> Floats:
        bent = self.spread * arrays.product(self.hidden(weights, X), weights.outer)
        return self.centre + np.exp(weights.skip) * (X - self.centre) + bent

    def backward(self, weights: _Weights, X: Floats, by_rows: Floats, by_logs: Floats) -> _Weights:
        """Back-propagate a loss's gradient from the mapped rows to the weights."""
        hidden = self.hidden(weights, X)
        by_inputs = self.spread * arrays.product(by_rows, weights.outer.T) * (1 - hidden**2)
        return _Weights(
            inner=arrays.product(((X - self.centre) / self.deviations).T, by_inputs),
            biases=by_inputs.sum(axis=0),
            outer=self.spread * arrays.product(hidden.T, by_rows),
            skip=np.exp(weights.skip) * np.sum(by_rows * (X - self.centre)),
            logs=by_logs,
        )


class _Training(NamedTuple):
    """The data and the settings of one training run."""

    map: _Map
    prior: Prior  # at the start
    X: Floats
    Y: Floats
    unlabelled: Floats
    variance_weight: float
    batch_size: int
    learning_rate: float

    def prior_at(self, weights: _Weights) -> Prior:
        amplitude, noise = np.exp(weights.logs) * (self.prior.amplitude, self.prior.noise)
        return self.prior._replace(amplitude=float(amplitude), noise=float(noise))

    def loss(self, weights: _Weights, rows: Ints, unlabelled: Ints) -> tuple[float, _Weights]:
        """Return the loss per row and target, including weight decay, and its gradient."""
        objective = ("semi_supervised", self.variance_weight) if len(unlabelled) else ("evidence",)
        X, Y = np.vstack([self.X[rows], self.unlabelled[unlabelled]]), self.Y[rows]
        found = row_loss(objective, self.prior_at(weights), self.map(weights, X), Y)
        slopes = self.map.backward(weights, X, found.by_rows / Y.size, found.by_logs / Y.size)
        decay = _DECAY / self.Y.size
        squares = np.sum(weights.inner**2) + np.sum(weights.outer**2)
        slopes.inner[:] += decay * weights.inner
        slopes.outer[:] += decay * weights.outer
        return float(found.value / Y.size + decay * squares / 2), slopes

    def descend(
        self, weights: _Weights, rows: Ints, source: np.random.Generator
    ) -> Iterator[_Weights]:
        """Yield the initial weights, then those after each step of Adam (Kingma and Ba, 2015)."""
        means, squares = ([np.zeros_like(part) for part in weights] for _ in range(2))
        least_log_noise = np.log(_LEAST_NOISE / self.prior.noise)
        for step in itertools.count(1):
            yield weights
            batch = source.permutation(rows)[: self.batch_size]
            extra = source.permutation(len(self.unlabelled))[: self.batch_size // 2]
            _, slopes = self.loss(weights, batch, extra)
            means = [0.9 * old + 0.1 * new for old, new in zip(means, slopes, strict=True)]
            squares = [0.99 * old + 0.01 * new**2 for old, new in zip(squares, slopes, strict=True)]
            rate = self.learning_rate * np.sqrt(1 - 0.99**step) / (1 - 0.9**step)
            moves = (
                rate * mean / (np.sqrt(square) + 1e-8)
                for mean, square in zip(means, squares, strict=True)
            )
            weights = _Weights(*(part - move for part, move in zip(weights, moves, strict=True)))
            weights.logs[1] = max(weights.logs[1], least_log_noise)

    def squared_errors(self, weights: _Weights, seen: Ints, others: Ints) -> Floats:
        """Return the squared error at each of the rows `others`, predicted from the rows `seen`."""
        data = Observations.unmerged(self.map(weights, self.X[seen]), self.Y[seen])
        process = Exact(self.prior_at(weights), data)
        means = process.predict(self.map(weights, self.X[others]), False).means
        return np.mean((means - self.Y[others]) ** 2, axis=1)


def _inspect_unlabelled(X: Floats, unlabelled: Floats) -> None:
    centre = X.mean(axis=0)
    typical = np.sqrt(X.var(axis=0).sum())
    if len(unlabelled) and np.median(np.linalg.norm(unlabelled - centre, axis=1)) > _FAR * typical:
        warn(
            "Most rows of X_unlabeled lie far from those of X. Scale them as X was scaled: "
            "a pipeline's earlier steps do not see them."
        )


class NeuralFeatureMap(RowMover):
    """Bend the rows by a small network, so that a kernel on them has a high evidence.

    The map is a multiple of x plus one tanh layer, and starts as the identity. It finds the
    few directions that a target depends on. Held-out rows say how long to train, and unless
    they gain clearly, the rows stay as they are.
    Standardise the features first.

    Parameters
    ----------
    kernel : scikit-learn kernel, optional
        By default an NTK of depth 1 that suits the rows' size. Kernels other than
        fastntk's are differentiated numerically, at two matrices for each feature.
    width : int, default=16
        The number of tanh units.
    max_steps : int, default=300
        At least 5, since the held-out rows are checked every 5 steps.
    learning_rate : float, default=0.02
        That of Adam.
    batch_size : int, default=400
        The labelled rows of each step, and the most that are held out. Half as many
        unlabelled ones join them.
    variance_weight : float, default=1.0
        The factor on the unlabelled rows' mean posterior variance (Jean, Xie and Ermon, 2018).
    validation_fraction : float, default=0.25
        The rows that are held out to choose the number of steps. The map is then trained again on all.
    random_state : int, RandomState or None, default=0
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    kernel_ : Kernel
    n_steps_ : int
        The steps that were taken; with 0, the map is the identity.
    validation_errors_ : ndarray
        The held-out rows' RMSE, in units of the target's deviation, every 5 steps.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NTKRegressor
    >>> from fastntk.learning import NeuralFeatureMap
    >>> from sklearn.pipeline import make_pipeline
    >>> X = np.random.default_rng(0).normal(size=(400, 10))
    >>> y = np.sin(X.sum(axis=1) / 2)
    >>> model = make_pipeline(NeuralFeatureMap(), NTKRegressor()).fit(X[:200], y[:200])
    >>> model.score(X[200:], y[200:]) > 0.95
    True
    """

    def __init__(
        self,
        kernel: Kernel | None = None,
        *,
        width: int = 16,
        max_steps: int = 300,
        learning_rate: float = 0.02,
        batch_size: int = 400,
        variance_weight: float = 1.0,
        validation_fraction: float = 0.25,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.kernel = kernel
        self.width = width
        self.max_steps = max_steps
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.variance_weight = variance_weight
        self.validation_fraction = validation_fraction
        self.random_state = random_state
        self.verbose = verbose

    def fit(self, X: Data, y: Data, X_unlabeled: Data | None = None) -> "NeuralFeatureMap":
        """Train the map. If that fails, the transformer stays as it was.

        Parameters
        ----------
        X : array of shape (n, d)
        y : array of shape (n,) or (n, t)
            Text and booleans are classes, and floats are values. Integers are whichever
            the rows suggest; `y.astype(str)` or `y.astype(float)` forces either.
        X_unlabeled : array of shape (m, d), optional
            Rows without targets, which the map should keep near the labelled ones. Scale them as X.

        Returns
        -------
        NeuralFeatureMap
            This transformer.

        Examples
        --------
        >>> from fastntk.learning import NeuralFeatureMap
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> NeuralFeatureMap(max_steps=10).fit(X[::3], y[::3], X_unlabeled=X).validation_errors_.shape
        (3,)
        """
        draft, X, Y = self._draft(X, y)
        unlabelled = X[:0] if X_unlabeled is None else checks.array(X_unlabeled, "X_unlabeled")
        if unlabelled.shape[1] != X.shape[1]:
            raise ValueError(
                f"X_unlabeled has {unlabelled.shape[1]} features, but X has {X.shape[1]}; "
                "give both the same columns."
            )
        if hasattr(X_unlabeled, "columns") and hasattr(draft, "feature_names_in_"):
            draft._rows(X_unlabeled)  # checks the column names
        _inspect_unlabelled(X, unlabelled)
        try:
            with np.errstate(over="raise", invalid="raise"):
                draft._train(X, Y, unlabelled)
        except (SingularError, FloatingPointError):
            raise ValueError(
                f"The steps diverge at learning_rate={self.learning_rate:g}, or the kernel is "
                "no covariance; lower that rate."
            ) from None
        self.__dict__ = draft.__dict__
        return self

    def _first_prior(self, X: Floats, Y: Floats) -> Prior:
        rough = tune(self.kernel_, Observations.unmerged(X, Y))
        signal = max(rough.signal, 1e-12)
        amplitude = rough.prior.amplitude * max(1, _LEAST_FIRST_SIGNAL / signal)
        return Prior(amplitude, self.kernel_, max(rough.prior.unit_noise, _LEAST_FIRST_NOISE))

    def _set_up(self, X: Floats, Y: Floats, unlabelled: Floats, seen: Ints, size: int) -> _Training:
        prior = self._first_prior(X[seen[:size]], Y[seen[:size]])
        deviations = X.std(axis=0)
        varies = deviations > 1e-12 * np.abs(X).max(axis=0)  # by more than rounding error
        spread = np.sqrt(np.mean(deviations**2))
        mapping = _Map(X.mean(axis=0), np.where(varies, deviations, np.inf), spread)
        rate = checks.real(self.learning_rate, "learning_rate", positive=True)
        if rate > 1:
            raise ValueError(
                f"The steps would diverge at learning_rate={rate:g}; keep it well below 1."
            )
        weight = checks.real(self.variance_weight, "variance_weight")
        return _Training(mapping, prior, X, Y, unlabelled, weight, size, rate)

    def _train(self, X: Floats, Y: Floats, unlabelled: Floats) -> None:
        features, width = X.shape[1], checks.whole(self.width, "width", 1)
        steps = checks.whole(self.max_steps, "max_steps", _CHECK_EVERY)
        size = checks.whole(self.batch_size, "batch_size", 4)
        source = np.random.default_rng(checks.seed(self.random_state))
        seen, others = held_out(len(X), self.validation_fraction, size, source)
        training = self._set_up(X, Y, unlabelled, seen, size)
        inner = source.normal(0, _FIRST_WEIGHTS / np.sqrt(features), (features, width))
        start = _Weights(
            inner,
            source.normal(0, _FIRST_WEIGHTS, width),
            np.zeros((width, features)),
            np.zeros(()),
            np.zeros(2),
        )

        errors: list[Floats] = []
        with Stages(bool(self.verbose)) as stages:
            for weights in itertools.islice(
                training.descend(start, seen, source), 0, steps + 1, _CHECK_EVERY
            ):
                stages.report("Choosing the steps", "steps", len(errors) * _CHECK_EVERY, steps)
                errors.append(training.squared_errors(weights, seen[:size], others))
                best = int(np.mean(errors, axis=1).argmin())
                if len(errors) > best + _PATIENCE:
                    break
            # Compare absolute errors, since a few outliers would dominate the squared ones.
            gains = np.sqrt(errors[0]) - np.sqrt(errors[best])
            is_significant = gains.mean() > _SIGNIFICANCE * gains.std() / np.sqrt(len(gains))
            self.n_steps_ = best * _CHECK_EVERY if is_significant else 0
            on_all = training.descend(start, np.arange(len(X)), source)
            for step in range(self.n_steps_ + 1):
                stages.report("Training on all rows", "steps", step, self.n_steps_)
                weights = next(on_all)
        self.validation_errors_ = np.sqrt(np.mean(errors, axis=1))
        self._map = training.map._asdict()
        self._weights = weights._asdict()

    def transform(self, X: Data) -> Floats:
        """Map any rows.

        Parameters
        ----------
        X : array of shape (m, d)

        Returns
        -------
        ndarray of shape (m, d)

        Examples
        --------
        >>> from fastntk.learning import NeuralFeatureMap
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> NeuralFeatureMap(max_steps=10).fit(X, y).transform(X[:2]).shape
        (2, 4)
        """
        rows = self._rows(X)
        return _Map(**self._map)(_Weights(**self._weights), rows)
