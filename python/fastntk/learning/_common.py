"""What the two transformers share: their input, their default kernel, and the core's tuning.RowLoss."""

from typing import NamedTuple, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._estimators.raw import naming_raw_columns
from .._gp import inspection
from .._gp.exact import Exact, tune
from .._gp.observations import Observations, Originals, merge, standardized
from .._gp.prior import Prior
from .._kernels import structure
from .._kernels.ntk import NeuralTangentKernel
from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._util import checks
from .._util.copies import shallow_copy
from .._util.typing import Data, Floats, Ints

Transformer = TypeVar("Transformer", bound="RowMover")

_TRIAL_ROWS = 600  # on which integer targets are tried as classes and as values
_FEWEST_ROWS = 8


class RowSlopes(NamedTuple):
    """A loss, and its gradients with respect to the rows and to (log amplitude, log noise)."""

    value: float
    by_rows: Floats
    by_logs: Floats


def row_loss(objective: Arguments, prior: Prior, X: Floats, Y: Floats) -> RowSlopes:
    """Evaluate an objective of ntkcore/binding/analysis.go. Rows beyond those of Y are unlabelled."""
    by_rows, summary = np.empty(X.shape), np.empty(3)
    arguments = (*objective, *prior.arguments(X), *tables.matrix(Y), *tables.rows(X))
    call("row_loss", *arguments, Out(by_rows), Out(summary))
    return RowSlopes(float(summary[0]), by_rows, summary[1:])


def sorted_labels(y: Data) -> tuple[Data, Ints]:
    """Return the distinct labels, and each row's position among them."""
    try:
        return np.unique(y, return_inverse=True)
    except TypeError:
        raise ValueError(
            "y mixes text with numbers or None; give all labels one type, and drop missing ones."
        ) from None


def _without_copies(X: Floats, Y: Floats) -> Ints:
    """Return the rows that remain without duplicates whose targets all agree, as in the estimators.

    Copies on both sides of a split would make the held-out rows reward overfitting.
    """
    merged, places = merge(X, Y)
    kept = merged.copies[places] > 0  # the rows whose targets disagree
    firsts = np.unique(places, return_index=True)[1]
    kept[firsts] = True
    return np.flatnonzero(kept) if kept.sum() >= _FEWEST_ROWS else np.arange(len(X))


def _checked_targets(y: Data) -> Data:
    y = checks.array(y, "y", dtype=None, ensure_2d=False)
    if y.dtype == object and not any(isinstance(value, str) for value in y.flat):
        y = checks.array(np.array(y.tolist()), "y", dtype="numeric", ensure_2d=False)
    if len(sorted_labels(y)[0]) < 2:
        raise ValueError(
            "y has only one class or value, so there is nothing to learn a kernel from."
        )
    return y


def _with_plain_integers(y: Data) -> Data:
    """Return a series of integers as an array. scikit-learn would make floats of pandas' nullable ones."""
    series = nw.from_native(y, series_only=True, pass_through=True)
    is_whole = isinstance(series, nw.Series) and series.dtype.is_integer()
    return series.to_numpy() if is_whole else y


def _values(y: Data) -> Floats:
    """Return real targets with mean 0 and variance 1."""
    return standardized(checks.floats(y, "y").reshape(len(y), -1))


def _indicators(y: Data) -> Floats:
    """Return those of the classes, with mean 0 and on average variance 1."""
    distinct, codes = sorted_labels(y)
    indicated = np.arange(len(distinct)) if len(distinct) > 2 else [1]  # of two, one says it all
    return standardized(np.equal.outer(codes.ravel(), indicated).astype(float), one_scale=True)


def _explained(kernel: Kernel, X: Floats, Y: Floats) -> float:
    """Return the leave-one-out R² of a Gaussian process on standardised targets."""
    data = Observations.unmerged(X, Y)
    each_row = Originals(np.arange(len(Y)), Y, data.weights)
    predicted = Exact(tune(kernel, data).prior, data).leave_one_out(each_row).means
    return float(1 - np.mean((Y - predicted) ** 2))


def _are_class_codes(kernel: Kernel, X: Floats, y: Ints) -> bool:
    """Decide whether integers name classes, or measure something.

    The indicators of k values have k - 1 directions, and the value is one of them. Of class
    codes, the others are predicted about as well as that one, and of a quantity far worse.
    """
    # A fixed seed leaves random_state to the fit, which so equals that to text or to floats.
    sample = np.random.default_rng(0).permutation(len(y))[:_TRIAL_ROWS]
    X, y = X[sample], y[sample]
    count = len(np.unique(y))
    if count <= 2:  # both readings are the same
        return False
    of_value = _explained(kernel, X, _values(y))
    of_indicators = _explained(kernel, X, _indicators(y))
    if max(of_value, of_indicators) <= 0:  # indicators lose little if each value has many rows
        return count**2 <= len(y)
    of_others = ((count - 1) * of_indicators - of_value) / (count - 2)
    return of_others > of_value / 2


def held_out(n: int, fraction: object, most: int, source: np.random.Generator) -> tuple[Data, Data]:
    """Return the positions of the training rows, and of up to `most` validation rows."""
    share = checks.real(fraction, "validation_fraction", positive=True)
    if share > 0.5:
        raise ValueError(f"validation_fraction must be at most 0.5, not {fraction}.")
    count, order = int(np.clip(share * n, _FEWEST_ROWS // 2, most)), source.permutation(n)
    return order[count:], order[:count]


class RowMover(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """A transformer that learns where to put the rows, so that a kernel suits their targets."""

    kernel: Kernel | None
    kernel_: Kernel

    def _draft(self: Transformer, X: Data, y: Data) -> tuple[Transformer, Floats, Floats]:
        """Return a copy of this transformer, and the checked rows and targets.

        `fit` works on the copy, so that a failure changes nothing.
        """
        draft, names = shallow_copy(self), checks.column_names(X)
        with naming_raw_columns(X):
            X, y = validate_data(
                draft,
                checks.present(X, "X"),
                _with_plain_integers(checks.present(y, "y")),
                dtype=np.float64,
                multi_output=True,
                ensure_min_samples=_FEWEST_ROWS,
            )
        y = _checked_targets(y)
        is_single = y.size == len(y)
        Y = _indicators(y) if is_single and y.dtype.kind not in "fiu" else _values(y)
        if not np.ptp(X, axis=0).any():
            raise ValueError("All rows of X are equal, so there is nothing to move.")
        kept = _without_copies(X, Y)
        X, Y = X[kept], Y[kept]
        if self.kernel is None:
            centre = X.mean(axis=0)
            norm = Observations.unmerged(X - centre, Y).typical_norm()
            draft.kernel_ = NeuralTangentKernel(1, norm, input_bias=norm, origin=centre)
        else:
            draft.kernel_ = clone(structure.noise_free(self.kernel))
        inspection.inspect_for(draft.kernel_, X, names)
        if is_single and y.dtype.kind in "iu" and _are_class_codes(draft.kernel_, X, y[kept]):
            Y = _indicators(y)[kept]
        return draft, X, Y

    def _rows(self, X: Data) -> Floats:
        check_is_fitted(self)
        with naming_raw_columns(X):
            return validate_data(self, checks.present(X, "X"), reset=False, dtype=np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
