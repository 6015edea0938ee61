"""What every kernel computed by the core has in common."""

from abc import abstractmethod
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._util import checks, dask_arrays, memory
from .._util.arrays import dense, stored_width
from .._util.typing import Data, Floats, Result, Rows
from .gradients import WithInputGradient, native_gradient


def checked_pair(X: Data, Y: Data | None) -> tuple[Rows, Rows | None]:
    """Check both arguments of a kernel. Y comes back as None if it is X itself."""
    left = checks.rows(X, "X")
    if Y is None or Y is X:
        return left, None
    right = checks.rows(Y, "Y")
    if left.shape[1] != right.shape[1]:
        raise ValueError(
            f"Y has {right.shape[1]} features but X has {left.shape[1]}; give both the same columns."
        )
    if sparse.issparse(left) != sparse.issparse(right):
        return sparse.csr_array(left, dtype=float), sparse.csr_array(right, dtype=float)
    return left, right


class Geometry(NamedTuple):
    """How a kernel sees rows: it subtracts any origin, and then applies any scales."""

    origin: Floats | None = None
    scales: Floats | None = None
    scales_known: bool = True
    origin_matters: bool = True

    def fields(self) -> dict[str, object]:
        """Return it as the core's gp.Geometry."""
        return {
            "Origin": self.origin,
            "Scales": self.scales,
            "AnyScales": not self.scales_known,
            "AnyOrigin": not self.origin_matters,
        }


#: Pixels share one unit and keep their zero, so no warning about scales or the origin applies.
PIXELS = Geometry(scales_known=False, origin_matters=False)


def scaled_distance(scales: Floats | None) -> Arguments:
    """Describe the Euclidean distance between rows with any scales; see ntkcore/binding/hostkernel.go."""
    return ("scaled", tables.optional_vector(scales))


class Description(NamedTuple):
    """A kernel as the core reads it (ntkcore/binding/decode.go), and what it costs in multiply-adds."""

    arguments: Arguments
    entry_work: float  # beyond the dot product
    setup_work: float
    derivatives: int = 0

    def work(self, X: Rows, entries: int) -> float:
        """Return the work for this many entries between rows like X's."""
        dot_product = stored_width(X) * (1 if isinstance(X, np.ndarray) else 10)
        return self.setup_work + entries * (self.entry_work + dot_product)


class OwnKernel(WithInputGradient):
    """One of fastntk's kernels, which can tell the estimators more than scikit-learn's do."""

    def _flatten(self, X: Data, name: str) -> Data:
        """Return unchecked input, such as images, as rows. Rows must pass, and Dask stay lazy."""
        return X

    def _input(self) -> str:
        """Say what its flattened rows stand for. Only kernels that agree in this can share them."""
        return "rows"

    def _view(self, features: int) -> tuple[int, int]:
        """Return the first column and the width of its own view in rows this wide, or (0, 0) for all."""
        return 0, 0

    def _own_view(self, rows: Rows) -> Rows:
        """Return that view."""
        return rows

    def _beside_others(self, X: Data, name: str) -> Rows | None:
        """As `_flatten`, in rows with room for other views of the items; or None if there can be none."""
        return None

    def _identity(self) -> dict[str, object]:
        """Return the parameters, in a form that has the same fingerprint in every process."""
        return self.get_params(deep=False)

    def _inspect_new_rows(self, fitted: Rows, rows: Data) -> None:
        """Warn if a model of the fitted rows would misread these flattened ones."""

    def _wants_its_matrix_kept(self) -> bool:
        """Return whether a fit should treat it as costly, whatever the core would say."""
        return False


class NativeKernel(OwnKernel):
    """A kernel whose matrices the core computes. Parameters are checked at each call."""

    @abstractmethod
    def _describe(self, features: int, gradient: bool = False) -> Description:
        """Describe the kernel on rows of this width, with its derivatives in `theta` if asked."""

    def _geometry(self, features: int) -> Geometry:
        return Geometry()

    def _distance(self, features: int) -> Arguments:
        """Describe which rows are near, for a kernel that is built from this one."""
        return scaled_distance(None)

    def _room_for(self, rows: int, columns: int, derivatives: int) -> tuple[Floats, Floats]:
        memory.require(
            8 * rows * columns * (1 + derivatives),
            f"A {rows:,} by {columns:,} kernel matrix",
            "Use fastntk.kernel_operator, or compute it in blocks of rows.",
        )
        return memory.empty(rows, columns), memory.empty(derivatives, rows, columns)

    def _fill(
        self, description: Description, X: Rows, Y: Rows | None, gram: Floats, derivatives: Floats
    ) -> None:
        other = (False,) if Y is None else (True, *tables.rows(Y))
        arguments = (*description.arguments, *tables.rows(X), *other, Out(gram), Out(derivatives))
        work = description.work(X, gram.size + derivatives.size + 10 * sum(gram.shape))
        call("fill", *arguments, work=work)

    def _matrices(self, X: Rows, Y: Rows | None, gradient: bool) -> tuple[Floats, Floats]:
        """Return K(X, Y) and any derivatives, (p, n, m), for a checked pair."""
        description = self._describe(X.shape[1], gradient)
        columns = (X if Y is None else Y).shape[0]
        gram, derivatives = self._room_for(X.shape[0], columns, description.derivatives)
        self._fill(description, X, Y, gram, derivatives)
        return gram, derivatives

    def _shaped_like(self, rows: Floats, X: Data) -> Data:
        """Undo `_flatten` for other numbers."""
        return rows.reshape(np.shape(X))

    def _input_gradient(self, X: Data, Y: Data | None, W: Data | None) -> Data:
        if not self.requires_vector_input:
            return super()._input_gradient(X, Y, W)
        X = dask_arrays.computed(X)
        rows = dense(checks.rows(self._flatten(X, "X"), "X"))
        others = None if Y is None else dense(checks.rows(self._flatten(Y, "Y"), "Y"))
        checked_pair(rows, others)
        kernel = self._describe(rows.shape[1]).arguments
        return self._shaped_like(native_gradient("input_gradient", kernel, rows, others, W), X)

    def _sweep(self, description: Description, X: Rows, Y: Rows | None) -> Floats:
        """Return all outputs of a kernel that has one for each depth, for a checked pair."""
        depths, rows, columns = (
            1 + description.derivatives,
            X.shape[0],
            (X if Y is None else Y).shape[0],
        )
        memory.require(
            8 * depths * rows * columns, f"A sweep of {depths} depths", "Pass fewer rows."
        )
        result = memory.empty(depths, rows, columns)
        self._fill(description, X, Y, result[0], result[1:])
        return result

    def __call__(self, X: Data, Y: Data | None = None, eval_gradient: bool = False) -> Result:
        """Return the kernel matrix.

        The kernels of images, graphs and sequences take those in the place of rows.
        Dask arrays give a lazy result, unless the gradient is wanted.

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
        gradient : ndarray of shape (n, n, len(theta))
            Only with `eval_gradient`: the derivatives in the logarithms of the free hyperparameters.

        Examples
        --------
        >>> from fastntk import Network
        >>> kernel = Network.dense(depth=1, weight_std=2).nngp()
        >>> kernel([[1.0], [-1.0]]).round(2)
        array([[8., 0.],
               [0., 8.]])
        """
        if eval_gradient and Y is not None:
            raise ValueError("The gradient can only be evaluated when Y is None; leave Y out.")
        Y = None if Y is None or Y is X else self._flatten(Y, "Y")
        X = self._flatten(X, "X")
        if not eval_gradient and (dask_arrays.is_dask(X) or dask_arrays.is_dask(Y)):
            return dask_arrays.pairwise(self, X, X if Y is None else Y)
        gram, derivatives = self._matrices(*checked_pair(X, Y), bool(eval_gradient))
        return (gram, derivatives.transpose(1, 2, 0)) if eval_gradient else gram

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
        >>> from fastntk import Network
        >>> kernel = Network.dense(depth=1, weight_std=2).nngp()
        >>> kernel.diag([[1.0], [-1.0]]).round(2)
        array([8., 8.])
        """
        X = self._flatten(X, "X")
        if dask_arrays.is_dask(X):
            return dask_arrays.by_rows(self, "diag", X)
        rows = checks.rows(X)
        description = self._describe(rows.shape[1])
        result = np.empty(rows.shape[0])
        work = description.work(rows, 10 * len(result))
        call("diagonal", *description.arguments, *tables.rows(rows), Out(result), work=work)
        return result

    def is_stationary(self) -> bool:
        """Return False: the kernel depends on more than the difference of its arguments.

        Returns
        -------
        bool

        Examples
        --------
        >>> from fastntk import Network
        >>> kernel = Network.dense(depth=1, weight_std=2).nngp()
        >>> kernel.is_stationary()
        False
        """
        return False
