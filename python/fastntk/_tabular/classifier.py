"""Classification on a raw table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin

from .._estimators import labels
from .._native.call import Arguments
from .._native.model import Description
from .._util.typing import Bools, Data, Floats, RandomState, Result, State
from .._util.warn import warn
from . import cells, schema
from .base import TabularEstimator, documented
from .table import Column


@documented
class TabularClassifier(ClassifierMixin, TabularEstimator):
    """Classification on a table as it comes, with calibrated probabilities and nothing to tune.

    It learns a warp and a weight for each column, inside a kernel that a Gaussian process
    then uses. Numbers of any scale, text, categories, dates and empty cells are all
    welcome, and columns are matched by name. See docs/tables.md.

    {parameters}
    classes_ : the sorted labels.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastntk import TabularClassifier
    >>> frame = pd.DataFrame({"age": range(60), "ticket": ["day", "year", None] * 20})
    >>> model = TabularClassifier().fit(frame, (frame.age >= 18) & (frame.ticket == "year"))
    >>> model.predict(pd.DataFrame({"age": [9, 40], "ticket": "Year"})).tolist()
    [False, True]
    """

    _OWN_PARAMETERS = """
    class_weight : None, "balanced" or dict, default=None
        A factor on each class's probability, as if its rows were that many times as
        frequent. "balanced" makes all classes equally frequent."""
    _ERROR = "log loss"

    def __init__(
        self,
        *,
        categorical_features: Data | None = None,
        max_memory: str | float | None = None,
        random_state: RandomState = 0,
        verbose: bool = False,
        class_weight: str | Mapping[object, float] | None = None,
    ) -> None:
        super().__init__(
            categorical_features=categorical_features,
            max_memory=max_memory,
            random_state=random_state,
            verbose=verbose,
        )
        self.class_weight = class_weight

    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> "TabularClassifier":
        """Learn the kernels, solve, and calibrate. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : DataFrame, or array of shape (n, d)
            Of pandas, Polars or PyArrow. Rows that are empty in both X and y are left out.
        y : labels of shape (n,)
        sample_weight : array of shape (n,), optional
            Each divides its row's own noise variance. Whole numbers equal repeats.

        Returns
        -------
        TabularClassifier
            This estimator.

        Examples
        --------
        >>> from fastntk import TabularClassifier
        >>> from sklearn.datasets import load_wine
        >>> TabularClassifier().fit(*load_wine(return_X_y=True)).estimated_score_ > 0.95
        True
        """
        return self._fit(X, y, sample_weight)

    def _read_target(self, y: Column, has_target: Bools) -> Arguments:
        codes = np.zeros(len(has_target), np.int64)
        self.classes_, codes[has_target] = np.unique(
            _labels(y.values[has_target]), return_inverse=True
        )
        return schema.category([str(label) for label in self.classes_], codes)

    def _config(self) -> State:
        config, weights = super()._config(), labels.class_weights(self.class_weight, self.classes_)
        if isinstance(weights, np.ndarray):
            config["ClassWeights"] = dict(zip(map(str, self.classes_), weights, strict=True))
        return {**config, "BalanceClasses": isinstance(weights, str)}

    def _file_fields(self) -> State:
        return {**super()._file_fields(), "classes": self.classes_}

    def _adopt_file(self, description: Description, fields: State) -> None:
        super()._adopt_file(description, fields)
        self.classes_ = labels.from_file(description, fields)

    def predict_log_proba(self, X: Data) -> Floats:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : DataFrame, or array of shape (m, d)

        Returns
        -------
        ndarray of shape (m, classes)

        Examples
        --------
        >>> from fastntk import TabularClassifier
        >>> TabularClassifier().fit([[1], [2], [8], [9]], list("aabb")).predict_log_proba([[0]]).shape
        (1, 2)
        """
        columns = self._test_columns(X)
        return self._model.log_probabilities(columns)

    def predict_proba(self, X: Data) -> Floats:
        """Return the probability of each class in `classes_`.

        Parameters
        ----------
        X : DataFrame, or array of shape (m, d)
            If both this and the fitted table have column names, they are matched by
            those, and further columns are ignored. Otherwise they are matched by position.

        Returns
        -------
        ndarray of shape (m, classes)

        Examples
        --------
        >>> from fastntk import TabularClassifier
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> TabularClassifier().fit(X, y).predict_proba(X[:1]).round(1)
        array([[1., 0., 0.]])
        """
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Data) -> Result:
        """Return the most probable label of each row.

        Parameters
        ----------
        X : DataFrame, or array of shape (m, d)

        Returns
        -------
        ndarray of shape (m,)

        Examples
        --------
        >>> from fastntk import TabularClassifier
        >>> TabularClassifier().fit([[1], [2], [8], [9]], list("aabb")).predict([[7]]).tolist()
        ['b']
        """
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Return the share of the labels y that are predicted at X.

        Parameters
        ----------
        X : DataFrame, or array of shape (m, d)
        y : labels of shape (m,)
        sample_weight : array of shape (m,), optional

        Returns
        -------
        float

        Examples
        --------
        >>> from fastntk import TabularClassifier
        >>> TabularClassifier().fit([[1], [2], [8], [9]], list("aabb")).score([[0], [7]], ["a", "a"])
        0.5
        """
        return labels.accuracy(y, self.predict(X), sample_weight)


def _labels(y: NDArray[Any]) -> NDArray[Any]:
    """Return checked labels. Empty rows, now gone, may have made objects of numbers or of booleans."""
    if y.dtype == object and not all(isinstance(label, str) for label in y):
        if any(isinstance(label, str) for label in y):
            raise ValueError("y mixes text with other labels; convert them all to one type.")
        y = _typed(y.tolist())
    if y.dtype.kind == "f" and np.isinf(y).any():
        raise ValueError("y contains infinity, which is no label; drop such rows.")
    labels.check(y)
    _warn_of_spellings(np.unique(y).tolist())
    return y


def _typed(values: list[Any]) -> NDArray[Any]:
    """Return an array of the values' own type. NumPy makes floats of integers on both sides of 2**63."""
    array = np.array(values)
    are_unsigned = all(isinstance(value, int) and value >= 0 for value in values)
    return np.array(values, np.uint64) if are_unsigned and array.dtype.kind == "f" else array


def _warn_of_spellings(classes: list[object]) -> None:
    """Warn of labels that differ only as a typing slip would. Single letters may be meant so."""
    seen: dict[str, object] = {}
    for label in classes:
        if not isinstance(label, str) or len(label) < 2:
            continue
        if (other := seen.setdefault(cells.folded(label), label)) is not label:
            warn(
                f"y has both {other!r} and {label!r}, which count as two classes. "
                "If they are one, tidy the labels first, say with str.strip and str.lower."
            )
            return
