"""Class labels as real targets, and their weights."""

from collections.abc import Mapping

import numpy as np

from .._util import checks
from .._util.typing import Data, Floats, Ints

_LEAST_CLASS_WEIGHT = 1e-100  # which keeps the logits finite


def codes(y: Data, classes: Data) -> Ints:
    """Return each label's position among the sorted classes."""
    distinct, inverse = np.unique(y, return_inverse=True)
    positions = {label: at for at, label in enumerate(classes.tolist())}
    if unknown := [label for label in distinct.tolist() if label not in positions]:
        raise ValueError(
            f"y has the labels {unknown[:5]}, which are not among the classes {classes}; "
            "name all classes in the first call of partial_fit, or call fit on all the rows."
        )
    return np.array([positions[label] for label in distinct.tolist()])[inverse]


def indicators(codes: Ints, classes: int) -> Floats:
    """Return a column of 0 and 1 for each class. With two, the second one's says it all."""
    columns = np.arange(classes) if classes > 2 else [1]
    return np.equal.outer(codes, columns).astype(float)


def per_class(scores: Floats) -> Floats:
    """Return one column per class, also where one indicator stood for two."""
    return scores if scores.shape[1] > 1 else np.hstack([1 - scores, scores])


def are_often_alone(codes: Ints, places: Ints, copies: Floats) -> bool:
    """Return whether a quarter of the rows are the only ones of their class, even among their copies.

    Such rows cannot be predicted from the others, and would teach a calibration that scores mean nothing.
    """
    classes = codes.max() + 1
    rows_per_class = np.bincount(np.unique(places * classes + codes) % classes)
    return bool(np.mean((rows_per_class[codes] == 1) & (copies[places] == 0)) >= 0.25)


def log_class_weights(setting: object, classes: Data, codes: Ints, weights: Floats) -> Floats:
    """Return what an estimator's `class_weight` adds to each class's logit.

    As weights of the rows, they would say that a rare class's indicators are the least noisy,
    when they are the most. The evidence then tunes the noise to zero.
    """
    factors = _class_weights(setting, classes, codes, weights)
    if not factors.any():
        raise ValueError("class_weight is 0 for every class; give at least one a positive weight.")
    return np.log(np.maximum(factors / factors.max(), _LEAST_CLASS_WEIGHT))


def _class_weights(setting: object, classes: Data, codes: Ints, weights: Floats) -> Floats:
    if setting is None:
        return np.ones(len(classes))
    if isinstance(setting, str) and setting == "balanced":
        totals = np.bincount(codes, weights, len(classes))
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.zeros(len(classes)), where=totals > 0)
    if not isinstance(setting, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {setting!r}.")
    labels = classes.tolist()
    # As in scikit-learn, further keys pass if all classes are named: a fold may lack a class.
    unknown = [label for label in setting if label not in labels]
    if unknown and any(label not in setting for label in labels):
        raise ValueError(f"class_weight names {unknown}, but the classes are {classes}.")
    return np.array([checks.real(setting.get(label, 1), "class_weight") for label in labels])


def check_for_partial_fit(classes: Data | None, fitted: Data | None, class_weight: object) -> None:
    """Hold the arguments of `partial_fit` to scikit-learn's rules."""
    if isinstance(class_weight, str) and class_weight == "balanced":
        raise ValueError(
            "class_weight='balanced' needs all the labels, which partial_fit never sees; pass a dict, "
            "as from sklearn.utils.class_weight.compute_class_weight."
        )
    if classes is None and fitted is None:
        raise ValueError("classes must be passed on the first call to partial_fit.")
    if (
        classes is not None
        and fitted is not None
        and not np.array_equal(np.unique(classes), fitted)
    ):
        raise ValueError(
            f"classes={classes!r} is not the same as on the last call to partial_fit, {fitted!r}."
        )
