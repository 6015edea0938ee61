"""What the two transformers share: their input, their default kernel, and the core's tuning.RowLoss."""

from typing import NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._estimators.raw import naming_raw_columns
from .._gp import inspection
from .._gp.observations import Observations, merge, standardized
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

_MOST_CLASSES = 20  # integer targets with more distinct values count as regression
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


def _without_copies(X: Floats, Y: Floats) -> tuple[Floats, Floats]:
    """Drop duplicate rows whose targets all agree, as the estimators do.

    Copies on both sides of a split would make the held-out rows reward overfitting.
    """
    merged, places = merge(X, Y)
    kept = merged.copies[places] > 0  # the rows whose targets disagree
    firsts = np.unique(places, return_index=True)[1]
    kept[firsts] = True
    return (X[kept], Y[kept]) if kept.sum() >= _FEWEST_ROWS else (X, Y)


def _standardized(y: Data) -> Floats:
    """Return real targets, or the indicators of classes, with mean 0 and variance 1."""
    if y.dtype == object and not any(isinstance(value, str) for value in y.flat):
        y = checks.array(np.array(y.tolist()), "y", dtype="numeric", ensure_2d=False)
    distinct, codes = sorted_labels(y)
    if len(distinct) < 2:
        raise ValueError(
            "y has only one class or value, so there is nothing to learn a kernel from."
        )
    is_quantity = y.dtype.kind == "f" or (y.dtype.kind in "iu" and len(distinct) > _MOST_CLASSES)
    are_classes = y.size == len(y) and not is_quantity
    if not are_classes:
        return standardized(checks.floats(y, "y").reshape(len(y), -1))
    indicated = np.arange(len(distinct)) if len(distinct) > 2 else [1]  # of two, one says it all
    return standardized(np.equal.outer(codes.ravel(), indicated).astype(float), one_scale=True)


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
                checks.present(y, "y"),
                dtype=np.float64,
                multi_output=True,
                ensure_min_samples=_FEWEST_ROWS,
            )
        Y = _standardized(checks.array(y, "y", dtype=None, ensure_2d=False))
        if not np.ptp(X, axis=0).any():
            raise ValueError("All rows of X are equal, so there is nothing to move.")
        X, Y = _without_copies(X, Y)
        if self.kernel is None:
            centre = X.mean(axis=0)
            norm = Observations.unmerged(X - centre, Y).typical_norm()
            draft.kernel_ = NeuralTangentKernel(1, norm, input_bias=norm, origin=centre)
        else:
            draft.kernel_ = clone(structure.noise_free(self.kernel))
        inspection.inspect_for(draft.kernel_, X, names)
        return draft, X, Y

    def _rows(self, X: Data) -> Floats:
        check_is_fitted(self)
        with naming_raw_columns(X):
            return validate_data(self, checks.present(X, "X"), reset=False, dtype=np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
