"""Learn a kernel from the data, by moving or by magnifying them."""

from .._util.pickling import by_public_path as _by_public_path
from ._conformal import ConformalKernel
from ._flow import KernelFlow
from ._neural import NeuralFeatureMap

__all__ = ["ConformalKernel", "KernelFlow", "NeuralFeatureMap"]

_by_public_path(__name__, __all__)
