"""What the regressor and the classifier for tables share."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, TypeVar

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
from .._util.typing import Bools, Data, RandomState, State
from . import cells, kinds, migrations, table
from .model import Columns, TableModel
from .reasons import Reasons
from .schema import USED_KINDS, Schema, Source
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
        The {error} to expect on new rows like the given ones, or in new `groups`.
    estimated_score_ : float
        The same for `score`.
    feature_importances_ : ndarray
        Each column's share in the variation of the predictions.
    feature_kinds_ : sequence of str
        What each column was taken for: "number", "time", "category" or "text"; or, if it is
        not used, "constant" or "identifier". One warning names all of the last two kinds.
    warps_ : dict
        For each column of numbers or times, by name, its knots and what the kernel makes of them.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn."""


def documented(cls: type[Estimator]) -> type[Estimator]:
    """Put the shared parameters into a class's docstring."""
    parameters = PARAMETERS.format(own_parameters=cls._OWN_PARAMETERS, error=cls._ERROR)
    cls.__doc__ = (cls.__doc__ or "").replace("{parameters}", parameters)
    return cls


class TabularEstimator(Reasons, StoredEstimator):
    """scikit-learn's conventions over a tabular.Model."""

    # Groups that are routed to a splitter come here too, unless `set_fit_request` says otherwise.
    __metadata_request__fit: ClassVar[dict[str, bool]] = {"groups": True}
    _OWN_PARAMETERS = ""
    _ERROR = ""
    _MODEL = TableModel
    _MIGRATIONS = migrations.MIGRATIONS
    _model: TableModel
    # The Schema, in plain types for a pickle.
    _columns: list[tuple[Hashable, str, State | None, bool]]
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

    def _target_columns(self, y: Data, rows: int) -> list[Column]:
        return [table.read_target(y, rows, type(self).__name__)]

    def _read_targets(self, y: Sequence[Column], has_target: Bools) -> dict[str, Arguments]:
        """Check the targets, and describe each to the core, by its name. Only blank rows have none."""
        raise NotImplementedError

    def _config(self) -> State:
        """Return the plain fields of a tabular.Config."""
        limit = settings.read_bytes(self.max_memory)
        return {"MaxMemory": budget(limit), "Seed": checks.seed(self.random_state)}

    def _fit(
        self: Estimator, X: Data, y: Data, sample_weight: Data | None, groups: Data | None
    ) -> Estimator:
        """Fit a copy, so that a failure changes nothing."""
        draft, given = shallow_copy(self), table.read(X)
        labels = self._target_columns(y, len(given))
        weights = checks.sample_weight(sample_weight, len(given))
        has_target = ~_blank_rows(given, labels)
        used = (weights > 1e-30 * weights.max()) & has_target
        if not used.any():
            raise ValueError("Every row of X and y is empty; check how the file was read.")
        inferred = kinds.infer(given, used, self.categorical_features)
        columns = Columns(inferred.arguments(given, type(self).__name__), len(given))
        targets = draft._read_targets(labels, has_target)
        config = {**draft._config(), "Groups": _group_names(groups, len(given))}
        names, verbose = inferred.distinct_names(), bool(self.verbose)
        draft._adopt(
            TableModel.fit(names, columns, targets, weights * used, config, verbose), inferred
        )
        self.__dict__ = draft.__dict__
        return self

    def _adopt(self, model: TableModel, given: Schema) -> None:
        """Take a model of these columns, whose kinds it has settled."""
        self._model = model
        by_target = [[column["kind"] for column in own["columns"]] for own in model.targets]
        settled = [max(own, key=USED_KINDS.__contains__) for own in zip(*by_target, strict=True)]
        pairs = zip(given.sources, settled, strict=True)
        self._columns = [(*source._replace(kind=kind),) for source, kind in pairs]
        self._has_names = given.has_names
        names = [source.name for source in given.sources]
        self.n_features_in_ = len(names)
        self.feature_kinds_ = np.array(settled, dtype=object)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)
        self.estimated_error_ = model.by_target(lambda own: own["estimated_error"])
        self.estimated_score_ = float(np.mean(model.by_target(lambda own: own["estimated_score"])))

    @property
    def _schema(self) -> Schema:
        return Schema([Source(*column) for column in self._columns], self._has_names)

    def _ask(self, method: str, X: Data, *arguments: object) -> Any:
        check_is_fitted(self)
        return self._model.ask(method, self._described(table.read(X)), *arguments)

    def _file_fields(self) -> State:
        parameters = self.get_params(deep=False)
        return {"parameters": parameters, "columns": self._columns, "has_names": self._has_names}

    def _adopt_file(self, description: Description, fields: State) -> None:
        model = TableModel(description)
        described = [
            (own["name"], own["kind"], {"zone": own["zone"]} if "zone" in own else None)
            for own in model.targets[0]["columns"]
        ]
        sources = [Source(*column) for column in fields.get("columns", described)]
        self._adopt(model, Schema(sources, fields.get("has_names", True)))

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


def _blank_rows(given: table.Table, targets: Sequence[Column]) -> NDArray[np.bool_]:
    """Return the rows that are empty throughout, or raise if only a target is."""
    blank = np.any([cells.empty_rows(target) for target in targets], axis=0)
    rows = np.flatnonzero(blank)
    for column in [*given.columns, *targets] if len(rows) else []:
        has_value = ~cells.empty_rows(column._replace(values=column.values[rows]))
        if has_value.any():
            raise ValueError(
                f"y contains NaN or an empty cell, in row {rows[has_value.argmax()]}; "
                "drop the rows without a target."
            )
    return blank


def _group_names(groups: Data | None, rows: int) -> list[str] | None:
    """Return each row's group as the name of a level. An empty one is ""."""
    if groups is None:
        return None
    if (shape := table.shape_of(groups)) not in ((rows,), (rows, 1)):
        raise ValueError(
            f"groups must hold a label for each of the {rows} rows, such as one of a frame's "
            f"columns, but has the shape {shape}."
        )
    distinct, places = cells.distinct(table.read_target(groups, rows, "")._replace(name="groups"))
    names = [cells.level(cell) for cell in distinct]
    return [names[place] for place in places]
