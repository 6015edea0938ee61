"""Neural tangent kernels for scikit-learn, with a Go core."""

import importlib
from types import ModuleType

from . import _moved
from ._config import __version__, show_config
from ._estimators.classifier import NTKClassifier
from ._estimators.features import NTKFeatures
from ._estimators.regressor import NTKRegressor
from ._kernels.gradients import input_gradient
from ._kernels.gram import gram
from ._kernels.ntk import NeuralTangentKernel
from ._kernels.operator import kernel_operator
from ._kernels.scaled import ScaledKernel
from ._loading import load
from ._structured.graphs import GraphClassifier, GraphRegressor
from ._structured.images import ImageClassifier, ImageRegressor
from ._structured.series import SeriesClassifier, SeriesRegressor
from ._tabular.classifier import TabularClassifier
from ._tabular.regressor import TabularRegressor
from ._util.pickling import _new  # noqa: F401  (pickles name it)
from ._util.pickling import by_public_path as _by_public_path
from .networks._network import Network

__all__ = [
    "GraphClassifier",
    "GraphRegressor",
    "ImageClassifier",
    "ImageRegressor",
    "NTKClassifier",
    "NTKFeatures",
    "NTKRegressor",
    "Network",
    "NeuralTangentKernel",
    "ScaledKernel",
    "SeriesClassifier",
    "SeriesRegressor",
    "TabularClassifier",
    "TabularRegressor",
    "__version__",
    "gram",
    "input_gradient",
    "kernel_operator",
    "load",
    "show_config",
]

_by_public_path(__name__, __all__)

_moved.register()

_SUBMODULES = (
    "dynamics",
    "finite",
    "learning",
    "matching",
    "plotting",
    "preprocessing",
    "selection",
    "spectrum",
    "torch",
)


def __getattr__(name: str) -> ModuleType:
    """Import a submodule on first use."""
    if name not in _SUBMODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
