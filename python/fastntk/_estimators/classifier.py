"""Classification."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils.validation import check_is_fitted

from .._gp.settings import Problem
from .._native.model import Description
from .._util import checks, dask_arrays
from .._util.typing import Data, Floats, RandomState, Result, State
from . import labels
from .base import NTKEstimator, documented


def _problem(
    y: Data,
    sample_weight: Data | None,
    classes: Data | None,
    model: "NTKClassifier",
    X: Data,
    is_first: bool,
) -> Problem:
    """With its first three arguments, this is a `Reader`. Without `classes`, y gives them."""
    if isinstance(model.noise, str) and model.noise == "per_target":
        raise ValueError("noise='per_target' is for NTKRegressor; all classes share one noise.")
    feature_names = checks.column_names(X)
    X, y = model._validated(X, checks.present(y, "y"), is_first)
    labels.check(y)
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
    return Problem(
        X,
        codes[:, None].astype(np.float64),
        weights,
        feature_names,
        classes=model.classes_,
        class_weights=labels.class_weights(model.class_weight, model.classes_),
    )


@documented
class NTKClassifier(ClassifierMixin, NTKEstimator):
    """Classification with a neural tangent kernel that tunes itself.

    One Gaussian process regresses on the indicators of all classes. A softmax,
    fitted to its leave-one-out predictions, turns the scores into probabilities.
    Features are rescaled only if some drown others, so standardise them first.
    For a raw table, take `TabularClassifier`.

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
        A factor on each class's probability, as if its rows were that many times as
        frequent. "balanced" makes all classes equally frequent."""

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
            Each divides its row's own noise variance. Whole numbers equal repeats.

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
        """Add rows, and tune and calibrate again whenever they have doubled; or else `fit`.

        The exact solver takes O(n²) time for each row, on average. A failure changes nothing.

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

    def _class_values(self, X: Data, values: str) -> Floats:
        rows = self._test_rows(X)
        return self._model.classify(rows, values).values

    def _file_fields(self) -> State:
        return {**super()._file_fields(), "classes": self.classes_}

    def _adopt_file(self, description: Description, fields: State) -> None:
        super()._adopt_file(description, fields)
        self.classes_ = labels.from_file(description, fields)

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
        logits = self._class_values(X, "logits")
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
        return self._class_values(X, "probabilities")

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
        return self._class_values(X, "log probabilities")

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
        rows = self._test_rows(X)
        return self.classes_[self._model.classify(rows).best]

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
        best, probabilities = self._model.classify(None, "probabilities" if return_proba else None)
        return (self.classes_[best], probabilities) if return_proba else self.classes_[best]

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
        return labels.accuracy(y, self.predict(X), sample_weight)
