"""Regression on a raw table."""

import numpy as np

from .._estimators.calibrated import CalibratedRegressor
from .._native.call import Arguments
from .._util.arrays import plain
from .._util.typing import Bools, Data
from . import targets
from .base import TabularEstimator, documented
from .model import TableModel
from .schema import Schema
from .table import Column


@documented
class TabularRegressor(CalibratedRegressor, TabularEstimator):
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
        return ("number", plain(targets.numbers(y, "TabularClassifier")))
