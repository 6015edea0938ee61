"""Classification on a raw table."""

from collections.abc import Mapping, Sequence

import numpy as np

from .._estimators import labels
from .._estimators.calibrated import CalibratedClassifier
from .._native.call import Arguments
from .._native.model import Description
from .._util.typing import Bools, Data, RandomState, State
from . import schema, targets
from .base import TabularEstimator, documented
from .table import Column


@documented
class TabularClassifier(CalibratedClassifier, TabularEstimator):
    """Classification on a table as it comes, with calibrated probabilities and nothing to tune.

    It learns a warp and a weight for each column, inside a kernel that a Gaussian process
    then uses. Numbers, amounts, categories, dates, free text and empty cells are all
    welcome, and columns are matched by name. `explain` gives each prediction's reasons.
    `feature_kinds_` says what each column was taken for.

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

    def fit(
        self, X: Data, y: Data, sample_weight: Data | None = None, groups: Data | None = None
    ) -> "TabularClassifier":
        """Learn the kernels, solve, and calibrate. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : DataFrame, or array of shape (n, d)
            Of pandas, Polars or PyArrow. Rows that are empty in both X and y are left out.
        y : labels of shape (n,)
        sample_weight : array of shape (n,), optional
            Each divides its row's own noise variance. Whole numbers equal repeats.
        groups : labels of shape (n,), optional
            Such as each row's subject, among repeated measures. The fit and its estimates are then
            for rows of new groups. With metadata routing, it asks for these by default.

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
        return self._fit(X, y, sample_weight, groups)

    def _read_targets(self, y: Sequence[Column], has_target: Bools) -> dict[str, Arguments]:
        codes = np.zeros(len(has_target), np.int64)
        self.classes_, codes[has_target] = np.unique(
            targets.checked_labels(y[0].values[has_target]), return_inverse=True
        )
        return {"y": schema.category(self._output_names(), codes)}

    def _output_names(self) -> list[str]:
        return [str(label) for label in self.classes_]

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
