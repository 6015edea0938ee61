"""A kernel as a function of PyTorch's tensors."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from sklearn.gaussian_process.kernels import Kernel

from .._kernels import structure
from .._kernels.gradients import input_gradient
from .._util.typing import Floats
from ._library import load


def differentiable(kernel: Kernel) -> Callable[..., Any]:
    """Return a kernel as a function of tensors, through which a loss's gradient flows to them.

    It computes in float64 on the CPU. It has first derivatives only, from the kernel's `input_gradient`.

    Parameters
    ----------
    kernel : scikit-learn kernel
        One of fastntk's on arrays, or a sum, product or power with such. Any
        other part is differentiated numerically, at two matrices for each feature.

    Returns
    -------
    callable
        It takes X and optionally Y, in any shape that the kernel takes, and returns
        their matrix, with the device and the floating type of the inputs.

    Examples
    --------
    >>> import torch
    >>> from fastntk import Network
    >>> from fastntk.torch import differentiable
    >>> ntk = differentiable(Network.dense(depth=1, activation="abs").ntk())
    >>> x = torch.tensor([[3.0]], requires_grad=True)
    >>> ntk(x).sum().backward()
    >>> x.grad
    tensor([[12.]])
    """
    load()
    return partial(_matrix, structure.checked(kernel))


def _matrix(kernel: Kernel, X: Any, Y: Any = None) -> Any:
    torch = load()
    return _operation().apply(kernel, torch.as_tensor(X), None if Y is None else torch.as_tensor(Y))


def _array(tensor: Any) -> Floats | None:
    return None if tensor is None else tensor.detach().cpu().double().numpy()


@cache
def _operation() -> Any:
    """Return the subclass of `torch.autograd.Function`."""
    torch: Any = load()

    class KernelMatrix(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, kernel: Kernel, X: Any, Y: Any) -> Any:
            context.kernel = kernel
            context.save_for_backward(X, Y)
            dtype = X.dtype if Y is None else torch.promote_types(X.dtype, Y.dtype)
            dtype = dtype if dtype.is_floating_point else torch.get_default_dtype()
            return torch.as_tensor(kernel(_array(X), _array(Y)), dtype=dtype, device=X.device)

        @staticmethod
        @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
        def backward(context: Any, slopes: Any) -> tuple[Any, ...]:
            X, Y = context.saved_tensors

            def gradient(moving: Any, still: Any, weights: Any) -> Any:
                found = input_gradient(context.kernel, *map(_array, (moving, still, weights)))
                return torch.as_tensor(found).to(moving)

            _, moves_x, moves_y = context.needs_input_grad
            by_x = gradient(X, Y, slopes) if moves_x else None
            return None, by_x, gradient(Y, X, slopes.T) if moves_y else None

    return KernelMatrix
