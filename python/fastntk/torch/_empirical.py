"""The empirical NTK of a PyTorch model."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._estimators.settings import read_bytes
from .._kernels.base import OwnKernel
from .._kernels.gradients import checked_weights
from .._util import arrays, checks, memory
from .._util.typing import Data, Floats, Result
from ._library import load

#: Two blocks of gradients are held at a time, and making one takes about two more.
_BLOCKS = 4
_MOST_ROWS = 256  # per block, since the budget does not count activations


@contextmanager
def _with_autograd() -> Iterator[None]:
    """Leave any `torch.inference_mode` of the caller, in which some releases give gradients of zero."""
    with load().inference_mode(False):
        yield


def _checked(module: Any) -> Any:
    if not isinstance(module, load().nn.Module):
        raise TypeError(f"module must be a torch.nn.Module, not a {type(module).__name__}.")
    return module


def _layer_identity(layer: Any) -> list[object]:
    """Return one module's class, settings and tensors, without its children, its mode or its hooks."""
    common = vars(load().nn.Module())
    settings = {name: value for name, value in vars(layer).items() if name not in common}
    parameters = dict(layer.named_parameters(recurse=False))
    return [type(layer), settings, parameters, dict(layer.named_buffers(recurse=False))]


class _Gradients:
    """A copy of a module in float64, on the CPU and in evaluation mode, and its Jacobians."""

    @_with_autograd()
    def __init__(self, module: Any, shape: tuple[int, ...], budget: float) -> None:
        torch = load()
        self._module = copy.deepcopy(_checked(module)).to("cpu", torch.float64).eval()
        named = self._module.named_parameters()
        self._parameters = {name: value.detach() for name, value in named if value.requires_grad}
        if not self._parameters:
            raise ValueError("The module has no parameter with requires_grad, so it has no NTK.")
        self._shape = shape
        try:
            outputs = self._outputs(
                self._parameters, torch.zeros(shape, dtype=torch.float64)
            ).numel()
        except (RuntimeError, AttributeError, ValueError) as error:
            raise ValueError(
                f"The module does not turn float inputs of shape {(1, *shape)} into one tensor ({error}). "
                "Check X's width, or give input_shape. It runs in float64, so it must not cast to float32."
            ) from error
        per_row = 8 * _BLOCKS * outputs * sum(value.numel() for value in self._parameters.values())
        if per_row > budget:
            raise MemoryError(
                f"The gradients of one row need {memory.readable(per_row)}, but only "
                f"{memory.readable(budget)} is available or allowed by max_memory. "
                "Allow more, or freeze some parameters."
            )
        self._rows = int(min(budget / per_row, _MOST_ROWS))

    def _outputs(self, parameters: dict[str, Any], row: Any) -> Any:
        return load().func.functional_call(self._module, parameters, (row[None],)).reshape(-1)

    def blocks(self, count: int) -> list[slice]:
        """Split `count` rows into blocks that fit the memory budget."""
        return [slice(first, first + self._rows) for first in range(0, count, self._rows)]

    @_with_autograd()
    def slopes(self, X: Floats, pulls: list[Any]) -> Floats:
        """Return the gradient in X of the sum of its matrices times these."""
        torch = load()
        with torch.enable_grad():
            inputs = torch.tensor(X, requires_grad=True)
            total: Any = sum(
                (own * pull).sum() for own, pull in zip(self._of(inputs), pulls, strict=True)
            )
            if not total.requires_grad:  # a bias alone has constant gradients
                return np.zeros(X.shape)
            return torch.autograd.grad(total, inputs)[0].numpy()

    @_with_autograd()
    def of(self, X: Floats) -> list[Any]:
        """Return a matrix for each parameter: each row's gradients of all outputs, side by side."""
        return self._of(load().tensor(X))

    def _of(self, X: Any) -> list[Any]:
        torch, inputs = load(), X.reshape(len(X), *self._shape)
        of_row = torch.func.jacrev(self._outputs)
        try:
            found = torch.func.vmap(of_row, (None, 0))(self._parameters, inputs).values()
        except RuntimeError:  # vmap cannot take recurrent layers, or branches on the data
            by_row = (of_row(self._parameters, row).values() for row in inputs)
            found = map(torch.stack, zip(*by_row, strict=True))
        return [jacobian.reshape(len(X), -1) for jacobian in found]


class EmpiricalKernel(OwnKernel):
    """The products of a PyTorch model's gradients in its parameters, summed over its outputs.

    It is a scikit-learn kernel without hyperparameters. It sees the module as it is at each
    call, in float64 and in evaluation mode, and never changes it. Frozen parameters do not count.

    Parameters
    ----------
    module : torch.nn.Module
        It must take a batch of float inputs, return one tensor, and work under `torch.func`.
    input_shape : tuple of int, optional
        The shape of one input, such as (channels, height, width). By default it is a row.
        X may then come in that shape, or flattened.
    max_memory : int or str, default="1GB"
        A budget for the gradients. With less than all rows' gradients take, some are computed again.

    Examples
    --------
    >>> import torch
    >>> from fastntk.torch import EmpiricalKernel
    >>> EmpiricalKernel(torch.nn.Linear(2, 1))([[1, 2], [3, 0]])
    array([[ 6.,  4.],
           [ 4., 10.]])
    """

    def __init__(
        self, module: Any, input_shape: Sequence[int] | None = None, max_memory: str | float = "1GB"
    ) -> None:
        self.module = module
        self.input_shape = input_shape
        self.max_memory = max_memory

    def _wants_its_matrix_kept(self) -> bool:
        return True

    def _identity(self) -> dict[str, object]:
        layers = _checked(self.module).named_modules()
        described = {name: _layer_identity(layer) for name, layer in layers}
        parameters = {**super()._identity(), "module": described}
        del parameters["max_memory"]  # a run that ran out of memory may resume with less
        return parameters

    def _shape(self) -> tuple[int, ...]:
        sizes = () if self.input_shape is None else np.ravel(self.input_shape)
        return tuple(checks.whole(size, "input_shape", 1) for size in sizes)

    def _flatten(self, X: Data, name: str) -> Data:
        if self.input_shape is None or np.shape(X)[1:] != self._shape():
            return X
        return np.reshape(np.asarray(X), (len(X), -1))

    def _rows(self, X: Data, name: str) -> Floats:
        X = X.detach().cpu().numpy() if hasattr(X, "detach") else checks.present(X, name)
        X = self._flatten(X, name)
        wanted = None if self.input_shape is None else (math.prod(self._shape()),)
        if np.ndim(X) > 2 or (wanted and np.shape(X)[1:] != wanted):
            raise ValueError(
                f"{name} has shape {np.shape(X)}, but input_shape is {self.input_shape}; "
                "set that to the shape of one input."
            )
        return arrays.dense(checks.array(X, name, accept_sparse="csr", ensure_min_samples=0))

    def _input_gradient(self, X: Data, Y: Data | None, W: Data | None) -> Floats:
        left = self._rows(X, "X")
        right = left if Y is None else self._rows(Y, "Y")
        weights = checked_weights(W, len(left), len(right))
        factors = load().tensor(weights + weights.T if Y is None else weights)
        gradients, result = self._gradients(left.shape[1], share=0.5), np.zeros(left.shape)
        for rows in gradients.blocks(len(left) if len(right) else 0):
            pulls: list[Any] = []
            for columns in gradients.blocks(len(right)):
                own = [factors[rows, columns] @ part for part in gradients.of(right[columns])]
                pulls = [a + b for a, b in zip(pulls, own, strict=True)] if pulls else own
            result[rows] = gradients.slopes(left[rows], pulls)
        return _finite(result).reshape(np.shape(X))

    def _gradients(self, features: int, share: float = 1.0) -> _Gradients:
        budget = share * min(read_bytes(self.max_memory), memory.available_bytes())
        return _Gradients(self.module, self._shape() or (features,), budget)

    def __call__(self, X: Data, Y: Data | None = None, eval_gradient: bool = False) -> Result:
        """Return the kernel matrix.

        Parameters
        ----------
        X : array of shape (n, d)
        Y : array of shape (m, d), optional
            By default X.
        eval_gradient : bool, default=False
            Only without Y.

        Returns
        -------
        K : ndarray of shape (n, m)
        gradient : ndarray of shape (n, n, 0)
            Only with `eval_gradient`. It is empty, as there are no hyperparameters.

        Examples
        --------
        >>> import torch
        >>> from fastntk.torch import EmpiricalKernel
        >>> kernel = EmpiricalKernel(torch.nn.Linear(2, 1))
        >>> kernel([[1, 0], [1, 2]]).round(2)
        array([[2., 2.],
               [2., 6.]])
        """
        left = self._rows(X, "X")
        is_symmetric = Y is None or Y is X
        right = left if is_symmetric else self._rows(Y, "Y")
        if right.shape[1] != left.shape[1]:
            raise ValueError(f"Y has {right.shape[1]} features but X has {left.shape[1]}.")
        memory.require(8 * len(left) * len(right), "This kernel matrix", "Pass fewer rows.")
        gradients, gram = self._gradients(left.shape[1]), np.zeros((len(left), len(right)))
        for rows in gradients.blocks(len(left)):
            own = gradients.of(left[rows])
            for columns in gradients.blocks(
                min(rows.stop, len(left)) if is_symmetric else len(right)
            ):
                other = own if is_symmetric and columns == rows else gradients.of(right[columns])
                gram[rows, columns] = sum(
                    (a @ b.T).numpy() for a, b in zip(own, other, strict=True)
                )
                del other
        if is_symmetric:
            arrays.mirror_lower(gram)
        return (_finite(gram), np.empty((*gram.shape, 0))) if eval_gradient else _finite(gram)

    def diag(self, X: Data) -> Floats:
        """Return the diagonal of K(X), in time linear in n.

        Parameters
        ----------
        X : array of shape (n, d)

        Returns
        -------
        ndarray of shape (n,)

        Examples
        --------
        >>> import torch
        >>> from fastntk.torch import EmpiricalKernel
        >>> kernel = EmpiricalKernel(torch.nn.Linear(2, 1))
        >>> kernel.diag([[1, 0], [1, 2]]).round(2)
        array([2., 6.])
        """
        rows = self._rows(X, "X")
        gradients, squares = self._gradients(rows.shape[1]), np.zeros(len(rows))
        for block in gradients.blocks(len(rows)):
            squares[block] = sum(part.square().sum(1).numpy() for part in gradients.of(rows[block]))
        return _finite(squares)

    def is_stationary(self) -> bool:
        """Return False: the kernel depends on more than the difference of its arguments.

        Returns
        -------
        bool

        Examples
        --------
        >>> import torch
        >>> from fastntk.torch import EmpiricalKernel
        >>> kernel = EmpiricalKernel(torch.nn.Linear(2, 1))
        >>> kernel.is_stationary()
        False
        """
        return False

    def __repr__(self) -> str:
        return f"EmpiricalKernel({type(self.module).__name__})"


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError("The module's gradients are not finite; check its weights, and rescale X.")
    return values
