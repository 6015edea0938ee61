"""Regression on a raw table."""

import math
from collections.abc import Sequence

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._estimators.calibrated import CalibratedRegressor
from .._native.call import Arguments
from .._native.model import Description
from .._util.arrays import plain
from .._util.typing import Bools, Data, State
from . import quantities, table, targets
from .base import TabularEstimator, documented
from .model import TableModel
from .schema import Schema, Source
from .table import Column


@documented
class TabularRegressor(CalibratedRegressor, TabularEstimator):
    """Regression on a table as it comes, with calibrated intervals and nothing to tune.

    It learns a warp and a weight for each column, inside a kernel that a Gaussian process
    then uses. Numbers, amounts, categories, dates, free text and empty cells are all
    welcome, and columns are matched by name. `explain` gives each prediction's reasons.
    `feature_kinds_` says what each column was taken for.

    {parameters}
    estimated_forecast_error_ : float
        The root mean square error of forecasts within the training rows, over up to a quarter
        of their times. It is NaN without a column of times, years or the target's last value.
        With several targets, this and `estimated_error_` are arrays.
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
    _notations: list[State | None]  # the fields of each target's Notation, if they are known

    def fit(
        self, X: Data, y: Data, sample_weight: Data | None = None, groups: Data | None = None
    ) -> "TabularRegressor":
        """Learn the kernels, solve, and calibrate. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : DataFrame, or array of shape (n, d)
            Of pandas, Polars or PyArrow. Rows that are empty in both X and y are left out.
        y : numbers of shape (n,), or (n, targets)
            They may be written as amounts, such as "$1,234.50". Each target gets a model of its own.
        sample_weight : array of shape (n,), optional
            Each divides its row's own noise variance. Whole numbers equal repeats.
        groups : labels of shape (n,), optional
            Such as each row's subject, among repeated measures. The fit and its estimates are then
            for rows of new groups. With metadata routing, it asks for these by default.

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
        return self._fit(X, y, sample_weight, groups)

    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Return the R² of the predictions at X, as a mean over any several targets.

        Parameters
        ----------
        X : m rows, as for `predict`
        y : targets, as for `fit`
        sample_weight : array of shape (m,), optional

        Returns
        -------
        float

        Examples
        --------
        >>> from fastntk import TabularRegressor
        >>> X, y = [[k] for k in range(40)], [f"{k} kg" for k in range(40)]
        >>> TabularRegressor().fit(X, y).score(X, y) > 0.99
        True
        """
        check_is_fitted(self)
        columns = self._target_columns(y, next(iter(table.shape_of(y)), 0))
        if len(columns) != len(self._notations):
            raise ValueError(
                f"y has {len(columns)} targets, but the model was fitted to {len(self._notations)}."
            )
        names = [str(column.name) for column in columns]
        if sorted(names) == sorted(fitted := self._output_names() or []):
            columns = [columns[names.index(name)] for name in fitted]
        values = [
            targets.numbers(
                column, "TabularClassifier", quantities.Notation(**notation) if notation else None
            )[0]
            for column, notation in zip(columns, self._notations, strict=True)
        ]
        return super().score(X, np.transpose(values), sample_weight)

    def _target_columns(self, y: Data, rows: int) -> list[Column]:
        return table.read_targets(y, rows, type(self).__name__)

    def _read_targets(self, y: Sequence[Column], has_target: Bools) -> dict[str, Arguments]:
        read = [targets.numbers(column, "TabularClassifier") for column in y]
        self._notations = [notation._asdict() for _, notation in read]
        names = Schema([Source(column.name, "number") for column in y], True).distinct_names()
        return {name: ("number", plain(own)) for name, (own, _) in zip(names, read, strict=True)}

    def _output_names(self) -> list[str] | None:
        described = self._model.targets
        return [own["target"] for own in described] if len(described) > 1 else None

    def _adopt(self, model: TableModel, given: Schema) -> None:
        super()._adopt(model, given)
        outliers = {row for own in model.targets for row in own.get("outliers", ())}
        self.outliers_ = np.array(sorted(outliers), np.int64)
        self.estimated_forecast_error_ = model.by_target(_forecast_error)

    def _file_fields(self) -> State:
        return {**super()._file_fields(), "notations": self._notations}

    def _adopt_file(self, description: Description, fields: State) -> None:
        super()._adopt_file(description, fields)
        self._notations = fields.get("notations", [None] * len(self._model.targets))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


def _forecast_error(description: Description) -> float:
    return description["regression"].get("forecast", {}).get("estimated_error", math.nan)
