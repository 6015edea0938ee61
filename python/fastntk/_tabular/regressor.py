"""Regression on a raw table."""

import numpy as np
from sklearn.base import RegressorMixin

from .._native.call import Arguments
from .._util import checks
from .._util.arrays import plain
from .._util.typing import Bools, Data, Floats, Result
from . import cells
from .base import TabularEstimator, documented
from .model import TableModel
from .schema import Schema
from .table import Column


@documented
class TabularRegressor(RegressorMixin, TabularEstimator):
    """Regression on a table as it comes, with calibrated intervals and nothing to tune.

    It learns a warp and a weight for each column, inside a kernel that a Gaussian process
    then uses. Numbers of any scale, text, categories, dates and empty cells are all
    welcome, and columns are matched by name. See docs/tables.md.

    {parameters}
    outliers_ : ndarray
        The rows that the fit has left out, since their targets lie far beyond all others.

    Examples
    --------
    >>> import pandas as pd
    >>> from fastntk import TabularRegressor
    >>> frame = pd.DataFrame({"area": range(30, 130), "town": ["Ayr", "Rye"] * 50})
    >>> price = frame.area * frame.town.map({"Ayr": 2, "Rye": 3})
    >>> model = TabularRegressor().fit(frame, price)
    >>> model.predict(pd.DataFrame({"town": ["Rye"], "area": [80]})).round()
    array([240.])
    """

    _ERROR = "root mean square error"

    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> "TabularRegressor":
        """Learn the kernels, solve, and calibrate. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : DataFrame, or array of shape (n, d)
            Of pandas, Polars or PyArrow. Rows that are empty in both X and y are left out.
        y : numbers of shape (n,)
        sample_weight : array of shape (n,), optional
            Each divides its row's own noise variance. Whole numbers equal repeats.

        Returns
        -------
        TabularRegressor
            This estimator.

        Examples
        --------
        >>> from fastntk import TabularRegressor
        >>> from sklearn.datasets import load_diabetes
        >>> model = TabularRegressor().fit(*load_diabetes(return_X_y=True, scaled=False))
        >>> 50 < model.estimated_error_ < 60
        True
        """
        return self._fit(X, y, sample_weight)

    def _adopt(self, model: TableModel, given: Schema) -> None:
        super()._adopt(model, given)
        self.outliers_ = np.array(model.description.get("outliers", ()), np.int64)

    def _read_target(self, y: Column, has_target: Bools) -> Arguments:
        remedy = (
            "A target must be a finite number; convert dates to one, "
            "and for class labels use TabularClassifier."
        )
        values = cells.as_numbers(y, remedy)
        if (marked := np.isnan(values) & ~cells.empty_rows(y)).any():
            raise y.fault(int(marked.argmax()), "has", "Drop the rows without a target.")
        return ("number", plain(values))

    def predict(self, X: Data, return_std: bool = False) -> Result:
        """Return the expected target of each row.

        Parameters
        ----------
        X : DataFrame, or array of shape (m, d)
            If both this and the fitted table have column names, they are matched by
            those, and further columns are ignored. Otherwise they are matched by position.
        return_std : bool, default=False

        Returns
        -------
        means : ndarray of shape (m,)
        deviations : ndarray of shape (m,)
            Only with `return_std`: the root mean square error to expect at each row.

        Examples
        --------
        >>> from fastntk import TabularRegressor
        >>> model = TabularRegressor().fit([[k, "ab"[k % 2]] for k in range(40)], range(40))
        >>> model.predict([[20.2, "a"]]).round()
        array([20.])
        """
        columns = self._test_columns(X)
        if return_std:
            return self._model.means_and_deviations(columns)
        return self._model.means(columns)

    def predict_quantiles(self, X: Data, quantiles: Data = (0.05, 0.5, 0.95)) -> Floats:
        """Return the values that each row's target stays below with these probabilities.

        Parameters
        ----------
        X : DataFrame, or array of shape (m, d)
        quantiles : float or list of q floats, default=(0.05, 0.5, 0.95)
            Each lies strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (m,) or (m, q)

        Examples
        --------
        >>> from fastntk import TabularRegressor
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> TabularRegressor().fit(X, y).predict_quantiles(X[:5], [0.25, 0.75]).shape
        (5, 2)
        """
        levels = _probabilities(quantiles, "quantiles")
        columns = self._test_columns(X)
        result = self._model.quantiles(columns, np.ravel(levels))
        return result if levels.ndim else result[:, 0]

    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Return the R² of the predictions at X.

        Parameters
        ----------
        X : DataFrame, or array of shape (m, d)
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
        X : DataFrame, or array of shape (m, d)
        coverage : float, default=0.9
            Strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (m, 2)
            The lower and the upper ends.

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
