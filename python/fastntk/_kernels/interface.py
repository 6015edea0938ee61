"""The one interface through which solvers, tuning and products use a kernel.

The core computes our kernels itself, and calls back for any other. So every kernel
gets every solver.
"""

from typing import Protocol

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, WhiteKernel

from .._native import tables
from .._native.call import LONG, Arguments
from .._native.host import Function
from .._util.arrays import stored_width
from .._util.typing import Data, Floats, Rows
from . import structure
from .base import Description, Geometry, NativeKernel, scaled_distance
from .products import BlockProduct, FusedProduct, Product, SumProduct
from .scaled import ScaledKernel

_DIAGONAL_BLOCK = 64


class Adapter(Protocol):
    """A kernel, for checked rows."""

    #: The kernel is this multiple of what `describe` gives.
    factor: float

    def describe(self, X: Rows) -> Description:
        """Describe the kernel to the core, or raise if it cannot take rows like these."""

    def geometry(self, features: int) -> Geometry:
        """Say how the kernel sees rows, as far as that is known."""

    def diagonal(self, X: Rows) -> Floats:
        """Return the diagonal of K(X)."""

    def product(self, X: Rows, Y: Rows | None) -> Product:
        """Return K(X, Y) or, without Y, K(X), for products only."""


def adapt(kernel: Kernel, distance_scales: Floats | None = None) -> Adapter:
    """Return the interface to any scikit-learn kernel.

    With `distance_scales`, the Euclidean distance of the rows times those says which are near.
    """
    if distance_scales is not None:
        return _Foreign(kernel, distance_scales)
    if structure.is_native(kernel):
        return _Ours(kernel, 1.0)
    if type(kernel) is ScaledKernel:
        return _Scaled(kernel)
    (factor, first), *others = structure.terms(kernel)
    if structure.is_native(first) and factor > 0 and not others:
        return _Ours(first, float(factor))
    return Sum(kernel) if structure.is_weighted_sum(kernel) else _Foreign(kernel)


class _Ours:
    def __init__(self, kernel: NativeKernel, factor: float) -> None:
        self._kernel = kernel
        self.factor = factor

    def describe(self, X: Rows) -> Description:
        return self._kernel._describe(X.shape[1])

    def geometry(self, features: int) -> Geometry:
        return self._kernel._geometry(features)

    def diagonal(self, X: Rows) -> Floats:
        return self.factor * self._kernel.diag(X)

    def product(self, X: Rows, Y: Rows | None) -> Product:
        X = self._kernel._own_view(X)
        fused = FusedProduct(self.describe(X), X, None if Y is None else self._kernel._own_view(Y))
        return fused if self.factor == 1 else SumProduct(X.shape[0], [(self.factor, fused)], 0, 0)


class _Scaled:
    def __init__(self, kernel: ScaledKernel) -> None:
        self._kernel = kernel
        self._inner = adapt(kernel.kernel)
        self.factor = self._inner.factor

    def describe(self, X: Rows) -> Description:
        inner = self._inner.describe(X)
        arguments = ("scaled", *inner.arguments, self._kernel._scales(X.shape[1]))
        return inner._replace(arguments=arguments)

    def geometry(self, features: int) -> Geometry:
        inner, scales = self._inner.geometry(features), self._kernel._scales(features)
        return inner._replace(
            origin=None if inner.origin is None else inner.origin / scales,
            scales=scales if inner.scales is None else inner.scales * scales,
        )

    def diagonal(self, X: Rows) -> Floats:
        return self._inner.diagonal(self._kernel._scaled(X))

    def product(self, X: Rows, Y: Rows | None) -> Product:
        scaled = self._kernel._scaled
        return self._inner.product(scaled(X), None if Y is None else scaled(Y))


class _Foreign:
    factor = 1.0

    def __init__(self, kernel: Kernel, distance_scales: Floats | None = None) -> None:
        self._kernel = kernel
        self._distance_scales = distance_scales
        self._parts = structure.parts(kernel)
        self._ours = next(filter(structure.is_native, self._parts), None)

    def describe(self, X: Rows) -> Description:
        _check_sparse_support(self._kernel, X)
        functions = map(Function, (self._fill, self._diagonal, self._apply))
        arguments = ("host", *functions, *self._distance(X.shape[1]))
        return Description(arguments, entry_work=0, setup_work=LONG)

    def _distance(self, features: int) -> Arguments:
        if self._distance_scales is not None:
            return scaled_distance(self._distance_scales)
        if self._ours is not None:
            return self._ours._distance(features)
        return scaled_distance(self.geometry(features).scales)

    def geometry(self, features: int) -> Geometry:
        if self._ours is not None:
            return self._ours._geometry(features)
        lengths = [np.ravel(p.length_scale) for p in self._parts if hasattr(p, "length_scale")]
        known = len(lengths) == 1 and len(lengths[0]) in (1, features) and lengths[0].min() > 0
        return Geometry(
            scales=lengths[0].min() / lengths[0] if known and len(lengths[0]) > 1 else None,
            scales_known=bool(known),
            origin_matters=not self._kernel.is_stationary(),
        )

    def diagonal(self, X: Rows) -> Floats:
        if not any(map(structure.inherits_wrong_diagonal, self._parts)):
            return self._kernel.diag(X)
        starts = range(0, X.shape[0], _DIAGONAL_BLOCK)
        blocks = (self._kernel(X[first : first + _DIAGONAL_BLOCK]) for first in starts)
        return np.concatenate([np.empty(0), *map(np.diagonal, blocks)])

    def product(self, X: Rows, Y: Rows | None) -> Product:
        terms: list[tuple[float, Product]] = []
        constant = white = 0.0
        for scale, term in structure.terms(self._kernel):
            if structure.is_native(term):
                terms.append((scale, _Ours(term, 1.0).product(X, Y)))
            elif type(term) is WhiteKernel:
                white += scale * term.noise_level * (Y is None)
            elif type(term) is ConstantKernel:
                constant += scale * term.constant_value
            else:
                _check_sparse_support(term, X)
                terms.append((scale, BlockProduct(term, X, Y)))
        return SumProduct(X.shape[0], terms, constant, white)

    # The core calls these three; see ntkcore/binding/hostkernel.go.

    def _fill(self, *arguments: Data) -> None:
        X, Y, (result,) = _read_pair(arguments)
        _store(result, self._kernel(X, X if Y is None else Y))

    def _diagonal(self, *arguments: Data) -> None:
        _store(arguments[-1], self.diagonal(tables.read_rows(iter(arguments))))

    def _apply(self, *arguments: Data) -> None:
        X, Y, (targets, V, result) = _read_pair(arguments)
        _store(result, self.product(X, Y).times(V.reshape(-1, targets).copy()))


class Sum(_Foreign):
    """A sum of kernels, which the core adds up, and whose weights it can choose."""

    def describe(self, X: Rows, is_open: bool = False) -> Description:
        """With `is_open`, a fit chooses the weights."""
        terms = list(structure.terms(self._kernel))
        arguments: Arguments = ("blend", is_open, *self._distance(X.shape[1]), len(terms))
        entry_work = setup_work = 0.0
        for scale, term in terms:
            adapter = adapt(term)
            own = adapter.describe(X)
            view = term._view(X.shape[1]) if structure.is_native(term) else (0, 0)
            arguments += (float(scale * adapter.factor), *view, *own.arguments)
            entry_work += own.entry_work + stored_width(X)
            setup_work = max(setup_work, own.setup_work)
        return Description(arguments, entry_work, setup_work)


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
