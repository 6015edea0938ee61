"""A kernel as a function of PyTorch's tensors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import islice
from typing import Any, NoReturn

from sklearn.gaussian_process.kernels import Kernel

from .._kernels import structure
from .._kernels.gradients import input_gradient
from .._util.typing import Data, Floats
from ._library import load


def differentiable(kernel: Kernel) -> Callable[..., Any]:
    """Return a kernel as a function of tensors, through which a loss's gradient flows to them.

    It computes in float64 on the CPU. It has first derivatives in reverse mode, from `input_gradient`.

    Parameters
    ----------
    kernel : scikit-learn kernel
        One of fastntk's on arrays, or a sum, product or power with such. Any
        other part is differentiated numerically, at two matrices for each feature.

    Returns
    -------
    callable
        It takes X and optionally Y, each a tensor or a list of sequences' tensors, and returns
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


@dataclass(frozen=True)
class _Call:
    """A kernel, and how a flat run of tensors makes its one or two sides."""

    kernel: Kernel
    list_lengths: tuple[int | None, ...]  # for each side; None if it is one tensor

    def sides(self, tensors: Sequence[Any]) -> list[Data]:
        arrays = map(_array, tensors)
        return [
            next(arrays) if length is None else list(islice(arrays, length))
            for length in self.list_lengths
        ]

    def gradients(self, tensors: Sequence[Any], slopes: Any, side: int) -> list[Floats]:
        """Return the gradient in each tensor of one side."""
        X, *others = self.sides(tensors)
        Y, W = others[0] if others else None, _array(slopes)
        moving, still, weights = (Y, X, W.T) if side else (X, Y, W)
        found = input_gradient(self.kernel, moving, still, weights)
        return [found] if self.list_lengths[side] is None else list(found)

    def positions(self, side: int) -> slice:
        """Return those of a side's tensors."""
        split = self.list_lengths[0] or 1
        return slice(split, None) if side else slice(split)


def _matrix(kernel: Kernel, X: Any, Y: Any = None) -> Any:
    torch = load()
    tensors: list[Any] = []
    list_lengths: list[int | None] = []
    for side in (X,) if Y is None else (X, Y):
        is_list = isinstance(side, list | tuple) and any(map(torch.is_tensor, side))
        tensors += map(torch.as_tensor, side if is_list else [side])
        list_lengths.append(len(side) if is_list else None)
    return _operation().apply(_Call(kernel, tuple(list_lengths)), *tensors)


def _array(tensor: Any) -> Floats:
    return tensor.detach().cpu().double().numpy()


@cache
def _operation() -> Any:
    """Return the subclass of `torch.autograd.Function`."""
    torch: Any = load()

    class KernelMatrix(torch.autograd.Function):
        @staticmethod
        def forward(call: _Call, *tensors: Any) -> Any:
            dtype = reduce(torch.promote_types, (tensor.dtype for tensor in tensors))
            dtype = dtype if dtype.is_floating_point else torch.get_default_dtype()
            matrix = call.kernel(*call.sides(tensors))
            return torch.as_tensor(matrix, dtype=dtype, device=tensors[0].device)

        @staticmethod
        def setup_context(context: Any, inputs: tuple[Any, ...], output: Any) -> None:
            context.call, *tensors = inputs
            context.save_for_backward(*tensors)

        @staticmethod
        def backward(context: Any, slopes: Any) -> tuple[Any, ...]:
            call, tensors = context.call, context.saved_tensors
            needed, gradients = context.needs_input_grad[1:], [None] * len(tensors)
            for side in range(len(call.list_lengths)):
                own = call.positions(side)
                if any(needed[own]):
                    gradients[own] = SideGradients.apply(call, side, slopes, *tensors)
            return None, *gradients

    class SideGradients(torch.autograd.Function):
        """A function of its own, so that differentiating it again raises, and does not give zeros."""

        @staticmethod
        def forward(call: _Call, side: int, slopes: Any, *tensors: Any) -> tuple[Any, ...]:
            pairs = zip(
                call.gradients(tensors, slopes, side), tensors[call.positions(side)], strict=True
            )
            return tuple(torch.as_tensor(found).to(tensor) for found, tensor in pairs)

        @staticmethod
        def setup_context(context: Any, inputs: tuple[Any, ...], output: Any) -> None:
            pass

        @staticmethod
        def backward(context: Any, *slopes: Any) -> NoReturn:
            raise NotImplementedError(
                "A kernel has first derivatives in reverse mode only, so no Hessian and no jvp. "
                "Detach its gradient before it enters a loss."
            )

    return KernelMatrix
