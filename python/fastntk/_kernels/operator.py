"""A kernel matrix as a SciPy LinearOperator."""

import copy
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse.linalg import LinearOperator
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel

from .._util import checks, dask_arrays
from .._util.typing import Data, Floats, Result, Rows
from . import structure
from .interface import adapt
from .products import Product

if TYPE_CHECKING:
    from .cluster import ClusterProduct


class KernelOperator(LinearOperator):
    """K(X, Y) for checked rows, here or on a Dask cluster."""

    def __init__(self, kernel: Kernel, X: Rows, Y: Rows | None, on_cluster: bool = False) -> None:
        super().__init__(np.float64, (X.shape[0], (X if Y is None else Y).shape[0]))
        self._definition = (kernel, X, Y, on_cluster)
        self._flipped: KernelOperator | None = None
        self._product: Product | ClusterProduct
        if on_cluster:
            from . import cluster

            self._product = cluster.ClusterProduct(kernel, X, Y)
        else:
            self._product = adapt(kernel).product(X, Y)

    def dot(self, x: Data) -> Result:
        return super().dot(checks.present(x, "The vector"))  # SciPy's drops a mask

    def _matmat(self, V: Data) -> Result:
        V = np.asarray(checks.present(V, "The vector"))
        if V.ndim > 2:  # SciPy 1.18's batches, (..., m, t), share one pass over the entries
            columns = np.moveaxis(V, -2, 0)
            product = self._matmat(columns.reshape(len(columns), -1))
            return np.moveaxis(product.reshape(self.shape[0], *columns.shape[1:]), 0, -2)
        if np.iscomplexobj(V):
            return self._matmat(V.real) + 1j * self._matmat(V.imag)
        if not np.isfinite(V).all():
            raise ValueError("The vector contains NaN or infinity; impute or drop such values.")
        result: Floats = self._product.times(V.astype(np.float64, copy=False))
        if not np.isfinite(result).all():
            raise ValueError(
                "The product is not finite; check the rows for NaN, or rescale the vector."
            )
        return result

    def _adjoint(self) -> "KernelOperator":
        kernel, X, Y, on_cluster = self._definition
        if Y is None:
            return self
        if self._flipped is None:
            self._flipped = KernelOperator(kernel, Y, X, on_cluster)
        return self._flipped

    def _rmatmat(self, V: Data) -> Result:
        return self._adjoint()._matmat(V)

    def __getstate__(self) -> dict[str, object]:
        return {"_definition": self._definition}

    def __setstate__(self, state: dict[str, tuple[Kernel, Rows, Rows | None, bool]]) -> None:
        KernelOperator.__init__(self, *state["_definition"])


def kernel_operator(kernel: Kernel, X: Data, Y: Data | None = None) -> LinearOperator:
    """Return `kernel(X, Y)` as an operator that never stores the matrix.

    Each product computes the entries again.

    Parameters
    ----------
    kernel : Kernel
        fastntk's kernels, also when scaled, summed or with white noise added, are fused
        in Go. Any other scikit-learn kernel goes by blocks of rows.
    X : array of shape (n, d)
        If X or Y is a Dask array, the blocks run on Dask's current scheduler or cluster.
    Y : array of shape (m, d), optional
        By default X, and then each product uses the symmetry.

    Returns
    -------
    scipy.sparse.linalg.LinearOperator of shape (n, m)

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel, kernel_operator
    >>> kernel, X = NeuralTangentKernel(), np.arange(12.0).reshape(4, 3)
    >>> np.allclose(kernel_operator(kernel, X) @ np.ones(4), kernel(X).sum(axis=1))
    True
    """
    left, right = structure.checked_rows(kernel, X, Y)
    on_cluster = dask_arrays.is_dask(X) or dask_arrays.is_dask(Y)
    own_left = left.copy()
    own_right = own_left if right is left else copy.deepcopy(right)
    return KernelOperator(clone(structure.checked(kernel)), own_left, own_right, on_cluster)
