"""Kernels inside PyTorch's losses, and the empirical NTK of its models. This needs the extra `torch`."""

from .._util.pickling import by_public_path as _by_public_path
from ._empirical import EmpiricalKernel
from ._function import differentiable

__all__ = ["EmpiricalKernel", "differentiable"]

_by_public_path(__name__, __all__)
