"""Neural tangent kernels for scikit-learn, with a Go core."""

from . import _moved
from ._config import __version__, show_config
from ._estimators.classifier import NTKClassifier
from ._estimators.regressor import NTKRegressor
from ._kernels.gram import gram
from ._kernels.ntk import NeuralTangentKernel
from ._kernels.operator import kernel_operator
from ._kernels.scaled import ScaledKernel
from .networks._network import Network

__all__ = [
    "NTKClassifier",
    "NTKRegressor",
    "Network",
    "NeuralTangentKernel",
    "ScaledKernel",
    "__version__",
    "gram",
    "kernel_operator",
    "show_config",
]

# Pickles then name the public path, and survive a move of the private modules.
for _class in (Network, NeuralTangentKernel, NTKClassifier, NTKRegressor, ScaledKernel):
    _class.__module__ = __name__

_moved.register()
