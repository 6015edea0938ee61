"""Regression on a raw table."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import RegressorMixin

from .._gp import inspection
from .._gp.observations import TargetScale
from .._gp.solvers.neighbors import Neighbors
from .._util import checks
from .._util.typing import Data, Floats, Result
from . import cells, experts
from .base import TabularEstimator, Training, documented
from .experts import Recipe
from .spread import Clues, Spread
from .stacking import Average, Logarithm
from .table import Column


@documented
class TabularRegressor(RegressorMixin, TabularEstimator):
    """Regression on a table as it comes, with honest intervals and nothing to tune.

    It learns a warp and a weight for each column, inside a kernel that a Gaussian process
    then uses. Numbers of any scale, text, categories, dates and empty cells are all
    welcome, and columns are matched by name. See docs/tables.md.

    {parameters}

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
    _logarithm: Logarithm | None
    _average: Average
    _nearby: Neighbors  # its deviations say how far a row lies from the training rows
    _spread: Spread

    def fit(self, X: Data, y: Data, sample_weight: Data | None = None) -> "TabularRegressor":
        """Learn the kernels, solve, and calibrate. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : DataFrame, or array of shape (n, d)
            Of pandas, Polars or PyArrow. Rows that are empty in both X and y are left out.
        y : numbers of shape (n,)
        sample_weight : array of shape (n,), optional
            Each divides its row's noise variance, and weighs it in the calibration.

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

    def _read_targets(self, y: Column) -> NDArray[Any]:
        remedy = (
            "A target must be a finite number; convert dates to one, "
            "and for class labels use TabularClassifier."
        )
        values = cells.as_numbers(y, remedy)
        if (marked := np.isnan(values) & ~cells.empty_rows(y)).any():
            raise y.fault(int(marked.argmax()), "has", "Drop the rows without a target.")
        return values

    def _learn(self, training: Training, y: NDArray[Any]) -> None:
        plan, weights, Y = training.plan(1), training.weights, y[:, None]
        self._logarithm = Logarithm.if_skewed(y, weights)
        forms = [Y] if self._logarithm is None else [Y, np.log(Y + self._logarithm.shift)]
        inspection.inspect_targets(TargetScale.of(Y, weights).standardize(Y), weights, ())
        taught = training.teach([Recipe(form) for form in forms], plan)
        self._experts = [each.expert for each in taught]

        first, truth = taught[0], y[plan.tested(training.rows.places)]
        opinions, counts = self._in_units([each.opinions for each in taught]), first.counts()
        self._average = Average.fit(opinions, truth, counts, self._logarithm is not None)
        honest = self._average(opinions)
        self._nearby = experts.neighbors_of(first.expert.members[0].prior, first.data)
        variances = self._nearby.leave_one_out(first.originals).variances
        clues = Clues(first.data.X[first.originals.places], honest, self._deviations(variances))
        self._spread = Spread.fit(clues, training.rows.numbers, truth - honest, counts)

        scale = TargetScale.of(truth[:, None], counts).scale[0]
        unexplained = np.average(((truth - honest) / scale) ** 2, weights=counts)
        self.estimated_error_ = float(scale * np.sqrt(unexplained))
        self.estimated_score_ = float(1 - unexplained)

    def _in_units(self, opinions: list[list[Floats]]) -> list[Floats]:
        """Return all experts' opinions as vectors in the target's units."""
        plain = [opinion[:, 0] for opinion in opinions[0]]
        if self._logarithm is None:
            return plain
        return plain + [self._logarithm.undo(opinion[:, 0]) for opinion in opinions[1]]

    def _deviations(self, variances: Floats) -> Floats:
        return np.sqrt(np.maximum(variances, 0) + self._nearby.prior.noise)

    def _outputs(self, X: Floats) -> Floats:
        return self._average(self._in_units(self._opinions(X)))

    def _means_and_scales(self, X: Data) -> tuple[Floats, Floats]:
        encoded, means, scales = self._encoded(X), [], []
        for rows in self._in_blocks(encoded, 8 * encoded.shape[1] + 10):
            means.append(self._outputs(rows))
            deviations = self._deviations(self._nearby.predict(rows, True).variances)
            scales.append(self._spread.scales(Clues(rows, means[-1], deviations)))
        return np.concatenate(means), self._widened(np.concatenate(scales), encoded)

    def _widened(self, scales: Floats, X: Floats) -> Floats:
        """Add to the scales how much the known levels differ, wherever a row's level is new."""
        for source, is_new in self._encoding.new_levels(X):
            deviation = self._effects[source] / np.sqrt(2)  # of one level, not between two
            scales[is_new] = np.hypot(scales[is_new], deviation / (self._spread.deviation or 1))
        return scales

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
        if not return_std:
            return self._outputs(self._encoded(X))
        means, scales = self._means_and_scales(X)
        return means, scales * self._spread.deviation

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
        means, scales = self._means_and_scales(X)
        result = means[:, None] + scales[:, None] * self._spread.quantiles(np.ravel(levels))
        if self._logarithm is not None:  # such as counts and prices
            result = result.clip(0)
        return result if levels.ndim else result[:, 0]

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
