"""What the estimators for tables say about their predictions."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.validation import check_is_fitted

from .._util import checks
from .._util.typing import Data, Floats, Ints
from . import table
from .explanation import Explanation
from .model import Columns, TableModel
from .schema import Schema


class Effect(NamedTuple):
    """The mean prediction as one column changes."""

    cells: NDArray[Any]  # numbers, times, or the names of levels
    means: Floats  # (cells, outputs)
    deviations: Floats  # of each one's difference from the mean of all


class Reasons:
    """A part of TabularEstimator."""

    _model: TableModel
    _output_names: Callable[[], list[str] | None]

    @property
    def _schema(self) -> Schema:
        raise NotImplementedError

    def _described(self, given: table.Table) -> Columns:
        check_is_fitted(self)
        return Columns(self._schema.arguments(given, type(self).__name__), len(given))

    def explain(self, X: Data, background: Data | None = None) -> Explanation:
        """Say how much each column moves each row's prediction, by its Shapley value.

        A row's values and its base value add up to `predict`, or to `predict_proba`. They are exact
        for up to six columns in use. For more they come from random orders of the columns, which is
        exact where those interact only in pairs. The time grows with the square of their number.

        Parameters
        ----------
        X : m rows, as for `predict`
        background : rows, optional
            What the predictions are compared with; the time grows with their number. By
            default 8 to 128 training rows, which are chosen to stand for all.

        Returns
        -------
        Explanation
            With the attributes `values` (m, columns), `base_values` (m,), `data` (m, columns),
            `feature_names` and `output_names`. For classes or several targets, the first two have a
            last axis for those. `shap.Explanation(**explanation)` and `plotting.plot_reasons` take it.

        Examples
        --------
        >>> import pandas as pd
        >>> from fastntk import TabularRegressor
        >>> frame = pd.DataFrame({"area": range(30, 130), "town": ["Ayr", "Rye"] * 50})
        >>> model = TabularRegressor().fit(frame, frame.area + 20 * (frame.town == "Rye"))
        >>> model.explain(frame[51:52], background=frame[10:11]).values.round()
        array([[41., 20.]])
        """
        given = table.read(X)
        columns = self._described(given)
        others = None if background is None else self._described(table.read(background))
        values, base = self._model.explain(columns, others)
        if (output_names := self._output_names()) is None:
            values, base = values[..., 0], base[0]
        base_values = np.broadcast_to(base, (len(given), *base.shape)).copy()
        data = self._schema.cells_of(given, type(self).__name__)
        return Explanation(values, base_values, data, self._schema.distinct_names(), output_names)

    def similar_rows(self, X: Data, k: int = 5) -> tuple[Ints, Floats]:
        """Find the training rows that the learned kernels take to be nearest.

        So a column counts as much as it does for the target, whatever its scale.

        Parameters
        ----------
        X : m rows, as for `predict`
        k : int, default=5
            How many for each row.

        Returns
        -------
        positions : ndarray of shape (m, k)
            In the table that was fitted, as for `iloc`, the nearest first.
            Rows that the fit left out never appear.
        similarities : ndarray of shape (m, k)
            1 for an equal row, and about 0 for one at random.

        Examples
        --------
        >>> from fastntk import TabularRegressor
        >>> model = TabularRegressor().fit([[k] for k in range(40)], range(40))
        >>> positions, similarities = model.similar_rows([[7]], 1)
        >>> positions.tolist(), similarities.round(3).tolist()
        ([[7]], [[1.0]])
        """
        columns = self._described(table.read(X))
        return self._model.similar_rows(columns, checks.whole(k, "k", 1))

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the squared change in the predictions when it alone is shuffled.

        It is computed on first use, on up to 400 training rows. Columns that tell the same split their share.
        """
        check_is_fitted(self)
        return self._model.importances()

    @property
    def warps_(self) -> dict[Hashable, tuple[NDArray[Any], Floats]]:
        """Each numeric column's knots, and the mean over all kernels of its warp there, from 0 to 1.

        The prediction may change quickly where a warp is steep. `plotting.plot_warps` draws them.
        """
        check_is_fitted(self)
        sources = self._schema.sources
        return {
            sources[position].name: (sources[position].shown(knots), heights)
            for position, (knots, heights) in self._model.warps().items()
        }

    def _effect(self, position: int, target: int) -> Effect | None:
        """Return that of a column of numbers, times or levels, if the target's model uses it."""
        most_levels = 12
        for k, feature in enumerate(self._model.targets[target]["features"]):
            if feature["column"] != position or feature["part"] not in ("value", "level"):
                continue
            if feature["part"] == "level":
                shown = np.array(feature["levels"][:most_levels])
                values = np.arange(len(shown), dtype=float)
            else:
                values = self._model.knots(target, k)
                shown = self._schema.sources[position].shown(values)
            return Effect(shown, *self._model.effect(target, k, values))
        return None
