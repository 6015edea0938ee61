"""Learn a kernel from the data, by moving or by magnifying them. See docs/learning.md."""

from ._conformal import ConformalKernel
from ._flow import KernelFlow
from ._neural import NeuralFeatureMap

__all__ = ["ConformalKernel", "KernelFlow", "NeuralFeatureMap"]

# Pickles then name the public path, and survive a move of the private modules.
for _name in __all__:
    globals()[_name].__module__ = __name__
