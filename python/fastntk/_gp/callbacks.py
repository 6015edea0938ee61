"""What a fit in the core asks of Python: a kernel at other hyperparameters, and a Dask cluster.

ntkcore/binding/fit.go has the arguments of these functions.
"""

import json

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._kernels import blocks
from .._kernels.gram import choose_workers
from .._kernels.interface import adapt
from .._kernels.operator import KernelOperator
from .._native import tables
from .._native.call import Arguments, Handle
from .._native.host import Function
from .._util.arrays import plain
from .._util.typing import Data, Floats, Ints, Rows
from .kernels import Family


class Tunable:
    """A kernel as a function of its `theta`, for rows like X."""

    def __init__(self, kernel: Kernel, X: Rows) -> None:
        self._kernel = kernel
        self._X = X
        self._handles: list[Handle] = []  # the core uses them until the fit ends
        self._has_worked = False
        self._gram = self._derivatives = np.empty(0)  # lent to the core

    def arguments(self) -> Arguments:
        start_and_bounds = map(plain, (self._kernel.theta, *self._kernel.bounds.T))
        lenders = (Function(self._gram_at), Function(lambda: self._derivatives))
        return (*start_and_bounds, Function(self._kernel_at), *lenders)

    def _kernel_at(self, theta: Floats, handle: Ints) -> None:
        kernel = self._kernel.clone_with_theta(theta.copy())
        self._handles.append(Handle("new_kernel", *adapt(kernel).describe(self._X).arguments))
        handle[0] = self._handles[-1].current().number

    def _gram_at(self, *arguments: Data) -> Floats:
        X, theta = tables.read_rows(iter(arguments)), arguments[-1].copy()
        self._gram = self._derivatives = np.empty(0)
        try:
            gram, derivatives = self._kernel.clone_with_theta(theta)(X, eval_gradient=True)
        except ValueError:  # such as an overflow, at a far trial
            if not self._has_worked:
                raise
            return self._gram
        self._has_worked = True
        self._gram, self._derivatives = plain(gram), plain(derivatives)
        return self._gram


class Cluster:
    """Dask's current cluster or scheduler. It computes the core's kernel, which lacks any constant factor."""

    def __init__(self, family: Family, verbose: bool) -> None:
        self._family = family
        self._verbose = verbose

    def arguments(self) -> Arguments:
        return Function(self._gram), Function(self._send), Function(self._multiply)

    def _read(self, arguments: tuple[Data, ...]) -> tuple[Kernel, Rows, list[Floats]]:
        rest = iter(arguments)
        X = tables.read_rows(rest)
        description, theta, *results = rest
        return self._family.member(json.loads(description), theta), X, results

    def _gram(self, *arguments: Data) -> None:
        kernel, X, (result,) = self._read(arguments)
        matrix, workers = blocks.Matrix(kernel, X, None), choose_workers(on_cluster=True)
        side = matrix.block_side(workers.fewest_blocks)
        target = blocks.Target(result.reshape(matrix.shape), side)
        blocks.fill(matrix, target, workers, self._verbose)
        result /= adapt(kernel).factor

    def _send(self, *arguments: Data) -> None:
        kernel, X, _ = self._read(arguments)
        self._operator = KernelOperator(kernel, X, None, on_cluster=True)
        self._factor = adapt(kernel).factor

    def _multiply(self, targets: int, V: Floats, result: Floats) -> None:
        result[:] = self._operator.matmat(V.reshape(-1, targets).copy()).ravel() / self._factor
