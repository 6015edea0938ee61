"""What the estimators for images, series and graphs share."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

import numpy as np
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._estimators import labels, settings
from .._estimators.calibrated import CalibratedClassifier, CalibratedRegressor
from .._estimators.storage import Migration, StoredEstimator
from .._inputs.items import Items
from .._native.call import budget
from .._native.model import Description
from .._tabular import cells, table, targets
from .._tabular.table import Column
from .._util import checks, dask_arrays
from .._util.copies import shallow_copy
from .._util.typing import Data, Floats, RandomState, State
from .model import StructuredModel

Estimator = TypeVar("Estimator", bound="StructuredEstimator")

_FIRST_ITEMS = 200  # of a Dask array, which show its layout

PARAMETERS = """Parameters
    ----------
    {input_parameters}{task_parameters}
    max_memory : None, int or str, default=None
        A budget for the fit, in bytes or like "2GB". The items, and the encoding of up to
        2,000 of them, come on top. The memory that is available always limits it too.
    random_state : int, RandomState or None, default=0
        Draws the samples that prepare the items and weigh the kernels.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    blend_ : dict
        Each kernel's share in the variance, by its name. `plotting.plot_blend` draws it.
    estimated_error_ : float
        The {error} to expect on new items like the given ones.
    estimated_score_ : float
        The same for `score`.
    {task_attributes}"""


def documented(cls: type[Estimator]) -> type[Estimator]:
    """Put the shared parameters into a class's docstring."""
    parameters = PARAMETERS.format(input_parameters=cls._INPUT_PARAMETERS, **cls._TASK_TEXTS)
    cls.__doc__ = (cls.__doc__ or "").replace("{parameters}", parameters)
    return cls


class StructuredEstimator(StoredEstimator):
    """scikit-learn's conventions over a structured.Model."""

    _INPUT_PARAMETERS: ClassVar[str]
    _TASK_TEXTS: ClassVar[dict[str, str]]
    #: The axes of an array of items, at least. Graphs come in no array of numbers.
    _LEAST_AXES: ClassVar[float] = math.inf
    _MODEL = StructuredModel
    _MIGRATIONS: ClassVar[Mapping[int, Migration]] = {}
    _model: StructuredModel
    #: How Python read the fitted items, in plain types. It is empty if Go has fitted the model.
    _reading: State
    max_memory: str | float | None
    random_state: RandomState
    verbose: bool

    def _read_first(self, X: Data) -> tuple[Items, State]:
        """Return the items of a fit, and the `_reading` of later ones."""
        raise NotImplementedError

    def _read_later(self, X: Data) -> Items:
        """Return the items of a prediction."""
        raise NotImplementedError

    def _chunk_reader(self, first_items: Data) -> tuple[Callable[[Data], Items], State]:
        """Return what reads each chunk of a Dask array that starts with these items, and the `_reading`."""
        raise NotImplementedError

    def _is_chunked(self, X: Data) -> bool:
        """Return whether X is a Dask array whose items can stay on the cluster."""
        return dask_arrays.is_dask(X) and X.dtype.kind in "biuf" and X.ndim >= self._LEAST_AXES

    def _training_items(self, X: Data) -> tuple[Items, State]:
        if not self._is_chunked(X):
            return self._read_first(X)
        from . import cluster  # which needs Dask

        chunks = cluster.Chunks(X)
        read, reading = self._chunk_reader(X[:_FIRST_ITEMS].compute())
        return cluster.Source(chunks, read).items(), reading

    def _read_targets(self, y: Column) -> tuple[Floats, State]:
        """Return the targets, and the fields of a structured.Config that depend on them."""
        raise NotImplementedError

    def fit(self: Estimator, X: Data, y: Data, sample_weight: Data | None = None) -> Estimator:
        """Prepare the items, blend the kernels, and calibrate. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : n images, series, graphs or molecules
            In the forms that the class lists. The chunks of a Dask array of images or
            series stay on the cluster, but for a few thousand items.
        y : targets or labels of shape (n,)
        sample_weight : array of shape (n,), optional
            Each divides its item's own noise variance. Whole numbers equal repeats.

        Returns
        -------
        estimator
            This one.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import SeriesRegressor
        >>> periods = np.linspace(5, 15, 30)
        >>> waves = np.sin(2 * np.pi * np.arange(60) / periods[:, None])
        >>> SeriesRegressor().fit(waves, periods).estimated_score_ > 0.9
        True
        """
        draft = shallow_copy(self)
        limit, seed = settings.read_bytes(self.max_memory), checks.seed(self.random_state)
        items, draft._reading = draft._training_items(X)
        column = table.read_target(y, items.length, type(self).__name__)
        if (is_empty := cells.empty_rows(column)).any():
            raise ValueError(f"y is missing for item {is_empty.argmax()}; drop such items.")
        values, config = draft._read_targets(column)
        weights = checks.sample_weight(sample_weight, items.length)
        config.update(MaxMemory=budget(limit), Seed=seed)
        draft._adopt(StructuredModel.fit(items, values, weights, config, bool(self.verbose)))
        self.__dict__ = draft.__dict__
        return self

    def _adopt(self, model: StructuredModel) -> None:
        self._model = model
        self.blend_ = model.shares()
        self.estimated_error_ = float(model.description["estimated_error"])
        self.estimated_score_ = float(model.description["estimated_score"])

    def _ask(self, method: str, X: Data, *arguments: object) -> Any:
        """The chunks of a Dask array go to the model on the cluster."""
        check_is_fitted(self)
        if not self._is_chunked(X):
            return getattr(self._model, method)(self._read_later(X), *arguments)
        from . import cluster

        chunks = cluster.Chunks(X)
        self._ask(method, X[:_FIRST_ITEMS].compute(), *arguments)  # so that any warning shows here
        parts = chunks.map(_ask_about_chunk, (shallow_copy(self), method, arguments))
        if isinstance(parts[0], tuple):
            return tuple(map(np.concatenate, zip(*parts, strict=True)))
        return np.concatenate(parts)

    def _file_fields(self) -> State:
        return {"parameters": self.get_params(deep=False), "reading": self._reading}

    def _adopt_file(self, description: Description, fields: State) -> None:
        self._reading = dict(fields.get("reading", {}))
        self._adopt(StructuredModel(description))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags


def _ask_about_chunk(
    question: tuple[StructuredEstimator, str, tuple[object, ...]], chunk: Data
) -> Any:
    estimator, method, arguments = question
    return estimator._ask(method, chunk, *arguments)


class StructuredClassifier(CalibratedClassifier, StructuredEstimator):
    """Classes, of any kind of items."""

    _TASK_TEXTS: ClassVar[dict[str, str]] = {
        "error": "log loss",
        "task_parameters": """
    class_weight : None, "balanced" or dict, default=None
        A factor on each class's probability, as if its items were that many times as
        frequent. "balanced" makes all classes equally frequent.""",
        "task_attributes": "classes_ : the sorted labels.",
    }
    class_weight: str | Mapping[object, float] | None

    def _read_targets(self, y: Column) -> tuple[Floats, State]:
        self.classes_, codes = np.unique(targets.checked_labels(y.values), return_inverse=True)
        weights = labels.class_weights(self.class_weight, self.classes_)
        is_balanced = isinstance(weights, str)
        config = {
            "Classes": [str(label) for label in self.classes_],
            "ClassWeights": None if is_balanced else weights,
            "BalanceClasses": is_balanced,
        }
        return codes.astype(np.float64), config

    def _file_fields(self) -> State:
        return {**super()._file_fields(), "classes": self.classes_}

    def _adopt_file(self, description: Description, fields: State) -> None:
        super()._adopt_file(description, fields)
        self.classes_ = labels.from_file(self._model.process, fields)


class StructuredRegressor(CalibratedRegressor, StructuredEstimator):
    """A quantity, of any kind of items."""

    _TASK_TEXTS: ClassVar[dict[str, str]] = {
        "error": "root mean square error",
        "task_parameters": "",
        "task_attributes": """outliers_ : ndarray
        The items that the fit has left out, since their targets lie far beyond all others.""",
    }

    def _read_targets(self, y: Column) -> tuple[Floats, State]:
        return targets.numbers(y, "the classifier of the same items")[0], {}

    def _adopt(self, model: StructuredModel) -> None:
        super()._adopt(model)
        self.outliers_ = np.array(model.process.get("outliers", ()), np.int64)
