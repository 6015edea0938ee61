"""What the regressor and the classifier for tables share."""

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .._estimators import settings
from .._gp.controls import Controls
from .._gp.sampler import Sampler
from .._util import arrays, checks, memory
from .._util.copies import shallow_copy
from .._util.once import once, without_cached
from .._util.typing import Data, Floats, RandomState, State
from . import cells, encoding, experts, folds, storage, table
from .experts import Expert, Recipe, Rows, Taught
from .table import Column

Estimator = TypeVar("Estimator", bound="TabularEstimator")

_IMPORTANCE_ROWS = 400
_MOST_COORDINATES = 64  # of a category; as in ntkcore/tabular/layout.go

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


class Training(NamedTuple):
    """The given rows that count, and how the fit goes through them."""

    rows: Rows
    weights: Floats
    encoding: encoding.Encoding
    controls: Controls

    def plan(self, targets: int) -> folds.Plan:
        """Plan a fit to so many targets, or raise MemoryError."""
        features = self.encoding.features
        coordinates = sum(min(len(feature.levels), _MOST_COORDINATES) or 1 for feature in features)
        size = folds.Size(len(self.weights), len(self.rows.X), len(features), coordinates, targets)
        return folds.plan(size, self.controls.budget)

    def teach(self, recipes: Sequence[Recipe], plan: folds.Plan) -> list[Taught]:
        """Return an expert for each recipe."""
        return experts.teach(self.rows, self.weights, recipes, plan, self.controls)


class TabularEstimator(BaseEstimator):
    """Experts on learned kernels, whose opinions subclasses combine."""

    _OWN_PARAMETERS = ""
    _ERROR = ""
    _encoding: encoding.Encoding
    _experts: list[Expert]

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

    def _read_targets(self, y: Column) -> NDArray[Any]:
        """Return one checked target for each row, or anything for an empty cell."""
        raise NotImplementedError

    def _learn(self, training: Training, y: NDArray[Any]) -> None:
        """Set the experts, and whatever combines them."""
        raise NotImplementedError

    def _outputs(self, X: Floats) -> Floats:
        """Return the predictions or the probabilities at encoded rows."""
        raise NotImplementedError

    def _fit(self: Estimator, X: Data, y: Data, sample_weight: Data | None) -> Estimator:
        """Fit a copy, so that a failure changes nothing."""
        budget = min(settings.read_bytes(self.max_memory), memory.available_bytes())
        sampler = Sampler(checks.seed(self.random_state))
        controls = Controls(budget=budget, sampler=sampler, verbose=bool(self.verbose))
        given = table.read(X)
        target = table.read_target(y, len(given), type(self).__name__)
        weights = checks.sample_weight(sample_weight, len(given))
        used = (weights > 1e-30 * weights.max()) & ~_blank_rows(given, target)
        if not used.any():
            raise ValueError("Every row of X and y is empty; check how the file was read.")
        targets = self._read_targets(target)[used]
        fitted = encoding.fit(given, used, self.categorical_features)
        encoded = fitted.encode(given, type(self).__name__)
        rows = Rows.of(encoded if used.all() else encoded[used], fitted.numbers, controls)
        del encoded

        draft = shallow_copy(self)
        draft.__dict__ = without_cached(draft)
        draft._adopt(fitted)
        draft._learn(Training(rows, weights[used], fitted, controls), targets)
        self.__dict__ = draft.__dict__
        return self

    def _adopt(self, fitted: encoding.Encoding) -> None:
        self._encoding = fitted
        names = [source.name for source in fitted.sources]
        self.n_features_in_ = len(names)
        self.feature_kinds_ = np.array([source.kind for source in fitted.sources], dtype=object)
        self.__dict__.pop("feature_names_in_", None)
        if all(isinstance(name, str) for name in names):
            self.feature_names_in_ = np.array(names, dtype=object)

    def _encoded(self, X: Data) -> Floats:
        check_is_fitted(self)
        return self._encoding.encode(table.read(X), type(self).__name__)

    def _opinions(self, X: Floats) -> list[list[Floats]]:
        return [expert.opinions(X) for expert in self._experts]

    def _in_blocks(self, X: Floats, width: int) -> list[Floats]:
        """Cut encoded rows into blocks, for work that holds so many numbers per row."""
        return [X[rows] for rows in arrays.blocks(len(X), width)]

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the squared change in the predictions when it alone is shuffled.

        It is computed on first use, on up to 400 training rows. Columns that tell the same split their share.
        """
        check_is_fitted(self)
        squares = (self._effects / (self._effects.max() or 1)) ** 2
        return squares / (squares.sum() or 1)

    @once
    def _effects(self) -> Floats:
        """Return the root mean square change in the outputs when each column alone is shuffled."""
        X = self._experts[0].members[0].X[:_IMPORTANCE_ROWS]  # they are in random order
        before, changes = self._outputs(X), np.zeros(self.n_features_in_)
        unit = np.ptp(before) or 1
        sources = np.array([feature.source for feature in self._encoding.features])
        for source in np.unique(sources):
            shuffled = np.where(sources == source, np.roll(X, 1, axis=0), X)
            change = (self._outputs(shuffled) - before) / unit
            changes[source] = unit * np.sqrt(np.mean(change**2))
        return changes

    @property
    def warps_(self) -> dict[Hashable, tuple[NDArray[Any], Floats]]:
        """Each numeric column's knots, and the mean over all kernels of its warp there, from 0 to 1.

        The prediction may change quickly where a warp is steep. `plotting.plot_warps` draws them.
        """
        check_is_fitted(self)
        kernels = [member.prior.kernel for expert in self._experts for member in expert.members]
        warps = {}
        for k, feature in enumerate(self._encoding.features):
            if feature.part == "value":
                source = self._encoding.sources[feature.source]
                (knots, *_), heights = zip(*(kernel.warp(k) for kernel in kernels), strict=True)
                shown = (1e3 * knots).astype("datetime64[ms]") if source.kind == "time" else knots
                warps[source.name] = (shown.copy(), np.mean(heights, axis=0))
        return warps

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_experts")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def __getstate__(self) -> State:
        return storage.dump(without_cached(self))

    def __setstate__(self, state: State) -> None:
        self.__dict__.update(storage.load(state))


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
