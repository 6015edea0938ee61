"""The one interface through which solvers, tuning and products use a kernel.

The core computes our kernels itself, and calls back for any other. So every kernel
gets every solver.
"""

from typing import Protocol

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, WhiteKernel

from .._native import tables
from .._native.call import LONG
from .._native.host import Function
from .._util.typing import Data, Floats, Rows
from . import structure
from .base import Description, NativeKernel
from .products import BlockProduct, FusedProduct, Product, SumProduct


class Adapter(Protocol):
    """A kernel, for checked rows."""

    def describe(self, X: Rows) -> Description:
        """Describe the kernel to the core, or raise if it cannot take rows like these."""

    def product(self, X: Rows, Y: Rows | None) -> Product:
        """Return K(X, Y) or, without Y, K(X), for products only."""


def adapt(kernel: Kernel) -> Adapter:
    """Return the interface to any scikit-learn kernel."""
    return _Ours(kernel) if structure.is_native(kernel) else _Foreign(kernel)


class _Ours:
    def __init__(self, kernel: NativeKernel) -> None:
        self._kernel = kernel

    def describe(self, X: Rows) -> Description:
        return self._kernel._describe(X.shape[1])

    def product(self, X: Rows, Y: Rows | None) -> Product:
        return FusedProduct(self.describe(X), X, Y)


class _Foreign:
    def __init__(self, kernel: Kernel) -> None:
        self._kernel = kernel

    def describe(self, X: Rows) -> Description:
        _check_sparse_support(self._kernel, X)
        functions = map(Function, (self._fill, self._diagonal, self._apply))
        return Description(("host", *functions), entry_work=0, setup_work=LONG)

    def product(self, X: Rows, Y: Rows | None) -> Product:
        terms: list[tuple[float, Product]] = []
        constant = white = 0.0
        for scale, term in structure.terms(self._kernel):
            if structure.is_native(term):
                terms.append((scale, _Ours(term).product(X, Y)))
            elif type(term) is WhiteKernel:
                white += scale * term.noise_level * (Y is None)
            elif type(term) is ConstantKernel:
                constant += scale * term.constant_value
            else:
                _check_sparse_support(term, X)
                terms.append((scale, BlockProduct(term, X, Y)))
        return SumProduct(X.shape[0], terms, constant, white)

    # The core calls these three; see cabi/hostkernel.go.

    def _fill(self, *arguments: Data) -> None:
        X, Y, (result,) = _read_pair(arguments)
        _store(result, self._kernel(X, X if Y is None else Y))

    def _diagonal(self, *arguments: Data) -> None:
        _store(arguments[-1], self._kernel.diag(tables.read_rows(iter(arguments))))

    def _apply(self, *arguments: Data) -> None:
        X, Y, (targets, V, result) = _read_pair(arguments)
        _store(result, self.product(X, Y).times(V.reshape(-1, targets).copy()))


def _read_pair(arguments: tuple[Data, ...]) -> tuple[Rows, Rows | None, list[Data]]:
    rest = iter(arguments)
    X = tables.read_rows(rest)
    Y = tables.read_rows(rest)
    return X, Y, list(rest)


def _store(result: Floats, values: Data) -> None:
    if np.size(values) != result.size:
        raise ValueError(
            f"The kernel returned shape {np.shape(values)}, where {result.size} values were due."
        )
    result[:] = np.ravel(values)
    if not np.isfinite(result).all():
        raise ValueError("The kernel is not finite; check the kernel, or rescale the features.")


def _check_sparse_support(kernel: Kernel, X: Rows) -> None:
    if not sparse.issparse(X):
        return
    few = sparse.csr_array(X)[:2].astype(float)
    try:
        kernel(few, few)
    except (ValueError, TypeError, IndexError) as error:
        raise TypeError(f"{kernel} fails on sparse rows ({error}); pass X.toarray().") from error
