"""What the estimators with nothing to tune predict, whatever their input."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from .._util import checks
from .._util.typing import Data, Floats, Result
from . import labels


class _Calibrated:
    #: Takes the name of a method of the model, X, and any further arguments. It reads X, and calls that.
    _ask: Callable[..., Any]


class CalibratedClassifier(ClassifierMixin, _Calibrated):
    """Probabilities and labels."""

    classes_: Data

    def predict_log_proba(self, X: Data) -> Floats:
        """Return the logarithm of `predict_proba`.

        Parameters
        ----------
        X : m rows or items, as for `fit`

        Returns
        -------
        ndarray of shape (m, classes)

        Examples
        --------
        >>> from fastntk import TabularClassifier
        >>> TabularClassifier().fit([[1], [2], [8], [9]], list("aabb")).predict_log_proba([[0]]).shape
        (1, 2)
        """
        return self._ask("log_probabilities", X)

    def predict_proba(self, X: Data) -> Floats:
        """Return the probability of each class in `classes_`.

        Parameters
        ----------
        X : m rows or items, as for `fit`
            If both a table and the fitted one have column names, they are matched by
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
        X : m rows or items, as for `fit`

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
        X : m rows or items, as for `fit`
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


class CalibratedRegressor(RegressorMixin, _Calibrated):
    """Means, deviations, quantiles and intervals."""

    def predict(self, X: Data, return_std: bool = False) -> Result:
        """Return the expected target of each row.

        Parameters
        ----------
        X : m rows or items, as for `fit`
            If both a table and the fitted one have column names, they are matched by
            those, and further columns are ignored. Otherwise they are matched by position.
        return_std : bool, default=False

        Returns
        -------
        means : ndarray of shape (m,), or (m, targets) for several
        deviations : ndarray of the same shape
            Only with `return_std`: the root mean square error to expect at each row.

        Examples
        --------
        >>> from fastntk import TabularRegressor
        >>> model = TabularRegressor().fit([[k, "ab"[k % 2]] for k in range(40)], range(40))
        >>> model.predict([[20.2, "a"]]).round()
        array([20.])
        """
        return self._ask("means_and_deviations" if return_std else "means", X)

    def predict_quantiles(self, X: Data, quantiles: Data = (0.05, 0.5, 0.95)) -> Floats:
        """Return the values that each row's target stays below with these probabilities.

        Parameters
        ----------
        X : m rows or items, as for `fit`
        quantiles : float or list of q floats, default=(0.05, 0.5, 0.95)
            Each lies strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (m,) or (m, q)
            With several targets, (m, targets) or (m, targets, q).

        Examples
        --------
        >>> from fastntk import TabularRegressor
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> TabularRegressor().fit(X, y).predict_quantiles(X[:5], [0.25, 0.75]).shape
        (5, 2)
        """
        levels = _probabilities(quantiles, "quantiles")
        result = self._ask("quantiles", X, np.ravel(levels))
        return result if levels.ndim else result[..., 0]

    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Return the R² of the predictions at X.

        Parameters
        ----------
        X : m rows or items, as for `fit`
        y : array of shape (m,)
        sample_weight : array of shape (m,), optional

        Returns
        -------
        float

        Examples
        --------
        >>> from fastntk import TabularRegressor
        >>> X = [[k] for k in range(40)]
        >>> TabularRegressor().fit(X, range(40)).score(X, range(40)) > 0.99
        True
        """
        weights = checks.present(sample_weight, "sample_weight")
        return super().score(X, checks.present(y, "y"), weights)

    def predict_interval(self, X: Data, coverage: float = 0.9) -> Floats:
        """Return an interval that holds each row's target with this probability.

        It leaves equal probabilities below and above, so it need not be centred on the mean.

        Parameters
        ----------
        X : m rows or items, as for `fit`
        coverage : float, default=0.9
            Strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (m, 2)
            The lower and the upper ends. With several targets, (m, targets, 2).

        Examples
        --------
        >>> from fastntk import TabularRegressor
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> low, high = TabularRegressor().fit(X[:300], y[:300]).predict_interval(X[300:]).T
        >>> bool(0.85 < ((low <= y[300:]) & (y[300:] <= high)).mean() < 0.95)
        True
        """
        outside = (1 - _probabilities(checks.real(coverage, "coverage"), "coverage")) / 2
        return self.predict_quantiles(X, [outside, 1 - outside])


def _probabilities(values: Data, name: str) -> Floats:
    levels = checks.floats(values, name)
    if levels.ndim > 1 or not np.all((levels > 0) & (levels < 1)):
        raise ValueError(
            f"{name} must lie strictly between 0 and 1, such as 0.9 for 90%, but is {values!r}."
        )
    return levels
