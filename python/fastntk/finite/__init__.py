"""Networks of finite width, sampled from the descriptions behind the kernels."""

from ._convergence import Convergence, convergence
from ._linearized import LinearizedNetwork
from ._network import FiniteNetwork, _Dense
from ._training import TrainingPath

__all__ = ["Convergence", "FiniteNetwork", "LinearizedNetwork", "TrainingPath", "convergence"]

# Pickles then name the public path, and survive a move of the private modules.
for _class in (Convergence, FiniteNetwork, LinearizedNetwork, TrainingPath, _Dense):
    _class.__module__ = __name__
