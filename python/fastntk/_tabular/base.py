"""What the regressor and the classifier for tables share."""

from collections.abc import Hashable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._estimators import settings
from .._estimators.storage import StoredEstimator
from .._native.call import Arguments, budget
from .._native.model import Description
from .._util import checks
from .._util.copies import shallow_copy
from .._util.typing import Bools, Data, Floats, RandomState, State
from . import cells, migrations, schema, table
from .model import Columns, TableModel
from .schema import Schema, Source
from .table import Column

Estimator = TypeVar("Estimator", bound="TabularEstimator")

PARAMETERS = """Parameters
    ----------
    categorical_features : list of names or positions, or boolean mask, optional
        The columns whose numbers are mere codes. Text and categorical dtypes need no mention.
    max_memory : None, int or str, default=None
        A budget for the fit beyond the table, in bytes or like "2GB". The memory
        that is available always limits it too.
    random_state : int, RandomState or None, default=0
        Deals the rows into folds.
    verbose : bool, default=False
        Whether to show progress bars.{own_parameters}

    Attributes
    ----------
    estimated_error_ : float
        The {error} to expect on new rows like the given ones.
    estimated_score_ : float
        The same for `score`.
    feature_importances_ : ndarray
        Each column's share in the variation of the predictions.
    feature_kinds_ : sequence of str
        What each column was taken for: "number", "time" or "category"; or, if it is
        not used, "constant" or "identifier".
    warps_ : dict
        For each column of numbers or times, by name, its knots and what the kernel makes of them.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn."""


def documented(cls: type[Estimator]) -> type[Estimator]:
    """Put the shared parameters into a class's docstring."""
    parameters = PARAMETERS.format(own_parameters=cls._OWN_PARAMETERS, error=cls._ERROR)
    cls.__doc__ = (cls.__doc__ or "").replace("{parameters}", parameters)
    return cls


class TabularEstimator(StoredEstimator):
    """scikit-learn's conventions over a tabular.Model."""

    _OWN_PARAMETERS = ""
    _ERROR = ""
    _MODEL = TableModel
    _MIGRATIONS = migrations.MIGRATIONS
    _model: TableModel
    # The Schema, in plain types for a pickle.
    _columns: list[tuple[Hashable, str, str, bool]]
    _has_names: bool

    def __init__(
        self,
        *,
        categorical_features: Data | None = None,
        max_memory: str | float | None = None,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.categorical_features = categorical_features
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose

    def _read_target(self, y: Column, has_target: Bools) -> Arguments:
        """Check the target, and describe it to the core. Only blank rows have none."""
        raise NotImplementedError

    def _config(self) -> State:
        """Return the plain fields of a tabular.Config."""
        limit = settings.read_bytes(self.max_memory)
        return {"MaxMemory": budget(limit), "Seed": checks.seed(self.random_state)}

    def _fit(self: Estimator, X: Data, y: Data, sample_weight: Data | None) -> Estimator:
        """Fit a copy, so that a failure changes nothing."""
        draft, name = shallow_copy(self), type(self).__name__
        given = table.read(X)
        labels = table.read_target(y, len(given), name)
        weights = checks.sample_weight(sample_weight, len(given))
        has_target = ~_blank_rows(given, labels)
        used = (weights > 1e-30 * weights.max()) & has_target
        if not used.any():
            raise ValueError("Every row of X and y is empty; check how the file was read.")
        inferred = schema.infer(given, used, self.categorical_features)
        columns = Columns(inferred.arguments(given, name), len(given))
        target = draft._read_target(labels, has_target)
        names = inferred.distinct_names()
        config, verbose = draft._config(), bool(self.verbose)
        model = TableModel.fit(names, columns, target, weights * used, config, verbose)
        draft._adopt(model, inferred)
        self.__dict__ = draft.__dict__
        return self

    def _adopt(self, model: TableModel, given: Schema) -> None:
        """Take a model of these columns, whose kinds it has settled."""
        self._model = model
        kinds = [column["kind"] for column in model.description["columns"]]
        pairs = zip(given.sources, kinds, strict=True)
        self._columns = [(*source._replace(kind=kind),) for source, kind in pairs]
        self._has_names = given.has_names
        names = [source.name for source in given.sources]
        self.n_features_in_ = len(names)
        self.feature_kinds_ = np.array(kinds, dtype=object)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        self.estimated_error_ = float(model.description["estimated_error"])
        self.estimated_score_ = float(model.description["estimated_score"])

    @property
    def _schema(self) -> Schema:
        return Schema([Source(*column) for column in self._columns], self._has_names)

    def _ask(self, method: str, X: Data, *arguments: object) -> Any:
        check_is_fitted(self)
        given = table.read(X)
        columns = Columns(self._schema.arguments(given, type(self).__name__), len(given))
        return getattr(self._model, method)(columns, *arguments)

    def _file_fields(self) -> State:
        parameters = self.get_params(deep=False)
        return {"parameters": parameters, "columns": self._columns, "has_names": self._has_names}

    def _adopt_file(self, description: Description, fields: State) -> None:
        described = [(column["name"], column["kind"]) for column in description["columns"]]
        sources = [Source(*column) for column in fields.get("columns", described)]
        self._adopt(TableModel(description), Schema(sources, fields.get("has_names", True)))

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
        warps, sources = {}, self._schema.sources
        for position, (knots, heights) in self._model.warps().items():
            name, kind, *_ = sources[position]
            shown = (1e3 * knots).astype("datetime64[ms]") if kind == "time" else knots
            warps[name] = (shown, heights)
        return warps

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.categorical = True
        tags.input_tags.string = True
        return tags

    def __dir__(self) -> list[str]:
        """Leave the importances out: scikit-learn's `dir` and HTML display compute all that is listed."""
        names = set(object.__dir__(self)) - {"feature_importances_"}
        return [name for name in names if hasattr(self, name)]


def _blank_rows(given: table.Table, target: Column) -> NDArray[np.bool_]:
    """Return the rows that are empty throughout, or raise if only a target is."""
    blank = cells.empty_rows(target)
    rows = np.flatnonzero(blank)
    for column in given.columns if len(rows) else []:
        has_value = ~cells.empty_rows(column._replace(values=column.values[rows]))
        if has_value.any():
            raise ValueError(
                f"y contains NaN or an empty cell, in row {rows[has_value.argmax()]}; "
                "drop the rows without a target."
            )
    return blank
