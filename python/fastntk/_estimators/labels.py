"""Class labels, and their weights."""

from collections.abc import Mapping
from decimal import Decimal

import numpy as np
from sklearn.metrics import accuracy_score
from sklearn.utils import column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._native.model import Description
from .._util import checks
from .._util.typing import Data, Floats, Ints, State


def _are_decimals(y: Data) -> bool:
    return y.dtype == object and all(isinstance(label, Decimal) for label in y)


def check(y: Data) -> None:
    """Raise unless a vector holds labels. Decimals are exact, and so count, though not in scikit-learn."""
    if _are_decimals(y):
        if not all(label.is_finite() for label in y):
            raise ValueError("y contains NaN or infinity, which is no label; drop such rows.")
        y = np.unique(y, return_inverse=True)[1]
    check_classification_targets(y)


def accuracy(y: Data, predicted: Data, sample_weight: Data | None) -> float:
    """Return the weighted share of the labels y that were predicted."""
    y = checks.present(y, "y")
    predicted = checks.present(predicted, "The prediction")
    weights = checks.present(sample_weight, "sample_weight")
    if _are_decimals(predicted):
        y = column_or_1d(y)
        check(y)
        places: dict[object, int] = {}
        y = [places.setdefault(label, len(places)) for label in y.tolist()]
        predicted = [places.setdefault(label, len(places)) for label in predicted]
    return float(accuracy_score(y, predicted, sample_weight=weights))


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


def class_weights(setting: object, classes: Data) -> Floats | str | None:
    """Check an estimator's `class_weight`. A dict becomes a factor for each class."""
    if setting is None or (isinstance(setting, str) and setting == "balanced"):
        return setting
    if not isinstance(setting, Mapping):
        raise ValueError(f"class_weight must be None, 'balanced' or a dict, not {setting!r}.")
    labels = classes.tolist()
    # As in scikit-learn, further keys pass if all classes are named: a fold may lack a class.
    unknown = [label for label in setting if label not in labels]
    if unknown and any(label not in setting for label in labels):
        raise ValueError(f"class_weight names {unknown}, but the classes are {classes}.")
    return np.array([checks.real(setting.get(label, 1), "class_weight") for label in labels])


def from_file(description: Description, fields: State) -> Data:
    """Return the labels that Python has saved, or else the names of the described classes."""
    classes = np.asarray(fields.get("classes", description["classes"]))
    if classes.shape != (len(description["classes"]),):
        raise ValueError("its labels are not those of its classes")
    return classes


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
