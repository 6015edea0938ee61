"""Networks of finite width, sampled from the same descriptions as the kernels."""

from .._util.pickling import by_public_path as _by_public_path
from ._convergence import Convergence, convergence
from ._linearized import LinearizedNetwork
from ._network import FiniteNetwork, _Dense  # noqa: F401  (pickles name it)
from ._training import TrainingPath

__all__ = ["Convergence", "FiniteNetwork", "LinearizedNetwork", "TrainingPath", "convergence"]

_by_public_path(__name__, [*__all__, "_Dense"])
