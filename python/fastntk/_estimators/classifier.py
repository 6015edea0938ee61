"""Classification."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import numpy as np
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from .._gp import fitting
from .._gp.problem import Problem
from .._gp.settings import Settings
from .._util import arrays, checks, dask_arrays, memory
from .._util.typing import Data, Floats, Ints, RandomState, Result, Rows
from . import labels
from .base import ROWS, NTKEstimator, documented
from .calibration import calibrate
from .raw import naming_raw_columns

_MOST_CALIBRATION_ROWS = 10_000
_FEWEST_CALIBRATION_ROWS = 200


def _problem(
    y: Data,
    sample_weight: Data | None,
    classes: Data | None,
    model: "NTKClassifier",
    X: Data,
    settings: Settings,
    is_first: bool,
) -> Problem:
    """With its first three arguments, this is a `Reader`. Without `classes`, y gives them."""
    if settings.per_target:
        raise ValueError("noise='per_target' is for NTKRegressor; all classes share one noise.")
    feature_names = checks.column_names(X)
    with naming_raw_columns(X):
        X, y = validate_data(model, X, checks.present(y, "y"), reset=is_first, **ROWS)
    check_classification_targets(y)
    if is_first:
        model.classes_ = np.unique(y if classes is None else classes)
    codes = labels.codes(y, model.classes_)
    weights = checks.sample_weight(sample_weight, len(y), may_all_be_zero=not is_first)
    if is_first:
        seen = codes[weights > 0] if classes is None else model.classes_
        if len(np.unique(seen)) < 2 or not weights.any():
            raise ValueError(
                "y has only one class with any weight; a classifier needs at least two."
            )
        _require_room(X, weights, len(model.classes_), settings)
    Y = labels.indicators(codes, len(model.classes_))
    return Problem(X, Y, weights, feature_names, indicators=True)


def _require_room(X: Rows, weights: Floats, classes: int, settings: Settings) -> None:
    if classes == 2:
        return
    try:
        fitting.require_room(X, weights, classes, settings)
    except MemoryError as error:
        raise MemoryError(
            f"{error} Each of y's {classes:,} classes is a target; if y is a quantity, use NTKRegressor."
        ) from None


@documented
class NTKClassifier(ClassifierMixin, NTKEstimator):
    """Classification with a neural tangent kernel that tunes itself.

    One Gaussian process regresses on the indicators of all classes. A softmax,
    fitted to its leave-one-out predictions, turns the scores into probabilities.
    Features are not rescaled, so standardise them first. See docs/estimators.md.

    {parameters}
    classes_ : the sorted labels.

    Examples
    --------
    >>> from fastntk import NTKClassifier
    >>> model = NTKClassifier().fit([[0, 1], [0, 2], [3, 0], [4, 0]], ["a", "a", "b", "b"])
    >>> model.predict([[5, 1]]).tolist()
    ['b']
    """

    _OWN_PARAMETERS = """
    class_weight : None, "balanced" or dict, default=None
        A factor on each class's probability, as if its rows were so many times as
        frequent. "balanced" makes all classes equally frequent."""

    class_weight: str | Mapping[object, float] | None = None  # for pickles of format 1
    classes_: Result

    def __init__(
        self,
        *,
        depth: str | int | Sequence[int] = "auto",
        input_bias: str | float | Sequence[float] = "auto",
        bias: str | float = "auto",
        noise: str | float = "auto",
        feature_scales: Data | None = None,
        kernel: Kernel | str | None = None,
        solver: str = "auto",
        max_memory: str | float | None = None,
        n_neighbors: int = 63,
        tol: str | float = "auto",
        max_iter: int = 300,
        random_state: RandomState = 0,
        verbose: bool = False,
        tune_kernel: bool = False,
        warm_start: bool = False,
        class_weight: str | Mapping[object, float] | None = None,
    ) -> None:
        super().__init__(
            depth=depth,
            input_bias=input_bias,
            bias=bias,
            noise=noise,
            feature_scales=feature_scales,
            kernel=kernel,
            solver=solver,
            max_memory=max_memory,
            n_neighbors=n_neighbors,
            tol=tol,
            max_iter=max_iter,
            random_state=random_state,
            verbose=verbose,
            tune_kernel=tune_kernel,
            warm_start=warm_start,
        )
        self.class_weight = class_weight

    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> "NTKClassifier":
        """Tune the kernel, condition on the rows, and calibrate. A failure changes nothing.

        Parameters
        ----------
        X : array of shape (n, d)
            For a Dask array, the iterative solver's products, or a costly kernel's
            matrix, are computed on the cluster.
        y : labels of shape (n,)
        sample_weight : array of shape (n,), optional
            Each divides its row's noise variance, and weighs it in the calibration.

        Returns
        -------
        NTKClassifier
            This estimator.

        Examples
        --------
        >>> from fastntk import NTKClassifier
        >>> NTKClassifier().fit([[1, 1], [3, 4]], ["a", "b"]).classes_.tolist()
        ['a', 'b']
        """
        return self._fit_by(partial(_problem, y, sample_weight, None), X)

    def partial_fit(
        self, X: Data, y: Data, classes: Data | None = None, sample_weight: Data | None = None
    ) -> "NTKClassifier":
        """Add rows at the hyperparameters and the calibration already found, or else `fit`.

        The exact solver takes O(n²) time for each row. A failure changes nothing.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        classes : array of labels, optional
            All that will ever occur. An unfitted estimator needs them; later they must be the same.

        Returns
        -------
        NTKClassifier
            This estimator.

        Examples
        --------
        >>> from fastntk import NTKClassifier
        >>> model = NTKClassifier().partial_fit([[0, 1], [1, 0]], [0, 1], classes=[0, 1, 2])
        >>> model.partial_fit([[-3, -3]], [2]).predict([[-3, -2]])
        array([2])
        """
        labels.check_for_partial_fit(classes, getattr(self, "classes_", None), self.class_weight)
        return self._partial_fit_by(partial(_problem, y, sample_weight, classes), X)

    def _tune(self, problem: Problem, settings: Settings) -> None:
        codes = labels.per_class(problem.Y).argmax(axis=1)
        shifts = labels.log_class_weights(self.class_weight, self.classes_, codes, problem.weights)
        super()._tune(problem, settings)
        self._calibrate(codes, problem.weights, settings)
        self._offsets += shifts

    def _calibrate(self, codes: Ints, weights: Floats, settings: Settings) -> None:
        (process,) = self._processes
        classes = len(self.classes_)
        used, data = process.given.used_rows(), process.solver.data
        if labels.are_often_alone(codes[used], process.given.places[used], data.copies):
            # With this slope, a perfect score gives a probability of 0.98 or more.
            self._slope = 4 + 2 * math.log(classes / 2)
            self._offsets = np.zeros(classes)
            return
        # Calibration holds about ten arrays of all scores, and may take half of the budget.
        affordable = settings.budget() / (2 * 10 * 8 * classes)
        count = int(np.clip(affordable, _FEWEST_CALIBRATION_ROWS, _MOST_CALIBRATION_ROWS))
        rows = used[settings.controls.sampler.order(len(used))[:count]]
        # The weights are scaled to count the observations, as the evidence counts them.
        counts = weights[rows] * np.sum(1 + data.copies) / data.weights.sum()
        scores = labels.per_class(process.leave_out(rows).means)
        truth = labels.per_class(process.given.Y[rows])
        self._slope, self._offsets = calibrate(scores, truth, counts[:, None])

    def _calibrated(self, means: Floats) -> Floats:
        return self._slope * labels.per_class(means) + self._offsets

    def _logits(self, X: Rows) -> Iterator[tuple[slice, Floats]]:
        """Yield the logits of a few rows at a time."""
        (process,) = self._processes
        for rows in arrays.blocks(X.shape[0], 2 * len(self.classes_)):
            yield rows, self._calibrated(self._means(process, X[rows]))

    def _from_logits(self, X: Data, transform: Callable[[Floats], Floats]) -> Floats:
        X = self._test_rows(X)
        shape = (X.shape[0], len(self.classes_))
        what = f"A score for each of {shape[0]:,} rows and {shape[1]:,} classes"
        memory.require(8 * shape[0] * shape[1], what, "Use predict, or pass fewer rows at a time.")
        result = np.empty(shape)
        for rows, logits in self._logits(X):
            result[rows] = transform(logits)
        return result

    def decision_function(self, X: Data) -> Floats:
        """Return the calibrated logits.

        Parameters
        ----------
        X : array of shape (m, d)
            Or whatever else `fit` took: images, graphs, sequences, or a precomputed (m, n).

        Returns
        -------
        ndarray of shape (m, classes)
            For two classes, the log odds of the second, (m,).

        Examples
        --------
        >>> from fastntk import NTKClassifier
        >>> model = NTKClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
        >>> model.decision_function([[1], [8]]) > 0
        array([False,  True])
        """
        if dask_arrays.is_dask(X):
            return self._lazily("decision_function", X)
        logits = self._from_logits(X, np.asarray)
        return logits if len(self.classes_) > 2 else logits[:, 1] - logits[:, 0]

    def predict_proba(self, X: Data) -> Floats:
        """Return the probability of each class.

        Parameters
        ----------
        X : array of shape (m, d)
            Or whatever else `fit` took: images, graphs, sequences, or a precomputed (m, n).

        Returns
        -------
        ndarray of shape (m, classes)
            In the order of `classes_`.

        Examples
        --------
        >>> from fastntk import NTKClassifier
        >>> model = NTKClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
        >>> model.predict_proba([[1]]) > 0.5
        array([[ True, False]])
        """
        if dask_arrays.is_dask(X):
            return self._lazily("predict_proba", X)
        return self._from_logits(X, lambda logits: softmax(logits, axis=1))

    def predict_log_proba(self, X: Data) -> Floats:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : array of shape (m, d)
            Or whatever else `fit` took: images, graphs, sequences, or a precomputed (m, n).

        Returns
        -------
        ndarray of shape (m, classes)

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NTKClassifier
        >>> model = NTKClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
        >>> np.exp(model.predict_log_proba([[1]])).sum(axis=1).round(9)
        array([1.])
        """
        if dask_arrays.is_dask(X):
            return self._lazily("predict_log_proba", X)
        return self._from_logits(X, lambda logits: log_softmax(logits, axis=1))

    def predict(self, X: Data) -> Result:
        """Return the most probable label of each row.

        Parameters
        ----------
        X : array of shape (m, d)
            Or whatever else `fit` took: images, graphs, sequences, or a precomputed (m, n).

        Returns
        -------
        ndarray of shape (m,)

        Examples
        --------
        >>> from fastntk import NTKClassifier
        >>> model = NTKClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
        >>> model.predict([[1.5], [7.5]]).tolist()
        ['a', 'b']
        """
        if dask_arrays.is_dask(X):
            return self._lazily("predict", X)
        best = [logits.argmax(axis=1) for _, logits in self._logits(self._test_rows(X))]
        return self.classes_[np.concatenate(best)]

    def loo_predict(self, return_proba: bool = False) -> Result:
        """Predict the label of each row given to `fit` from the others, in closed form.

        The hyperparameters and the calibration stay as fitted. A row is left out together
        with its repeats if all have its label. Unless the solver is "cholesky", each row is
        predicted from its neighbours only.

        Parameters
        ----------
        return_proba : bool, default=False

        Returns
        -------
        labels : ndarray of shape (n,)
        probabilities : ndarray of shape (n, classes)
            Only with `return_proba`.

        Examples
        --------
        >>> from fastntk import NTKClassifier
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> bool((NTKClassifier().fit(X, y).loo_predict() == y).mean() > 0.9)
        True
        """
        check_is_fitted(self)
        (process,) = self._processes
        logits = self._calibrated(process.leave_one_out(include_noise=False).means)
        predicted = self.classes_[logits.argmax(axis=1)]
        return (predicted, softmax(logits, axis=1)) if return_proba else predicted

    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Return the share of the labels y that are predicted at X.

        Parameters
        ----------
        X : array of shape (m, d)
            Or whatever else `fit` took: images, graphs, sequences, or a precomputed (m, n).
        y : array of shape (m,)
        sample_weight : array of shape (m,), optional

        Returns
        -------
        float

        Examples
        --------
        >>> from fastntk import NTKClassifier
        >>> model = NTKClassifier().fit([[0], [1], [2], [7], [8], [9]], list("aaabbb"))
        >>> model.score([[1.5], [7.5]], ["a", "a"])
        0.5
        """
        return super().score(
            X, checks.present(y, "y"), checks.present(sample_weight, "sample_weight")
        )
