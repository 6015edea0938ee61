"""Open a model file."""

import os

from ._estimators.classifier import NTKClassifier
from ._estimators.regressor import NTKRegressor
from ._estimators.storage import StoredEstimator
from ._native.model import Description, Path, read_file
from ._structured.graphs import GraphClassifier, GraphRegressor
from ._structured.images import ImageClassifier, ImageRegressor
from ._structured.series import SeriesClassifier, SeriesRegressor
from ._tabular.classifier import TabularClassifier
from ._tabular.regressor import TabularRegressor
from ._util.typing import Result

#: By the file's kind or that of its items, and by whether its model has classes.
_ESTIMATORS: dict[tuple[str, bool], type[StoredEstimator]] = {
    ("gp", False): NTKRegressor,
    ("gp", True): NTKClassifier,
    ("tabular", False): TabularRegressor,
    ("tabular", True): TabularClassifier,
    ("images", False): ImageRegressor,
    ("images", True): ImageClassifier,
    ("series", False): SeriesRegressor,
    ("series", True): SeriesClassifier,
    ("graphs", False): GraphRegressor,
    ("graphs", True): GraphClassifier,
}


def _estimator(kind: str, description: Description) -> type[StoredEstimator]:
    if kind == "structured":
        (kind,) = description["encoder"]
        description = description.get("feature_process") or description["process"]
    return _ESTIMATORS[kind, "classes" in description]


def load(path: Path) -> Result:
    """Return the fitted estimator that its `save` method, or `Save` in Go, wrote to a file.

    Unlike a pickle, the file runs no code.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    estimator
        Of the class that was saved.

    Raises
    ------
    ValueError
        If the file is cut short, damaged, or from a newer fastntk.

    Examples
    --------
    >>> import fastntk, pathlib, tempfile
    >>> model = fastntk.TabularRegressor().fit([[k, "ab"[k % 2]] for k in range(40)], range(40))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(pathlib.Path(folder, "model.ntk"))
    ...     fastntk.load(pathlib.Path(folder, "model.ntk")).predict([[20.2, "a"]]).round()
    array([20.])
    """
    kind, python, description = read_file(path)
    try:
        return _estimator(kind, description)._from_file(description, python)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
        raise ValueError(
            f"The file {os.fsdecode(path)} is damaged: its fields describe no estimator ({error!r}). "
            "Copy or save it again."
        ) from error
