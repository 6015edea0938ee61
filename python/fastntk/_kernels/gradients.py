"""The gradient of Σ W·K(X, Y) in X, for any scikit-learn kernel."""

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import (
    ConstantKernel,
    Exponentiation,
    Kernel,
    Product,
    Sum,
    WhiteKernel,
)

from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._util import arrays, checks, memory
from .._util.typing import Data, Floats

_STEP = 1e-5  # of central differences, as a share of a feature's spread


class WithInputGradient(Kernel):
    """A kernel that has its own gradients in its inputs."""

    def _input_gradient(self, X: Data, Y: Data | None, W: Data | None) -> Data:
        """Do the work of `input_gradient`, on its unchecked arguments."""
        raise TypeError(
            f"{type(self).__name__} takes no arrays of numbers, so it has no gradient in them."
        )

    def input_gradient(self, X: Data, Y: Data | None = None, W: Data | None = None) -> Data:
        """Return the gradient of Σ W[i, j]·k(X[i], Y[j]) in X.

        It goes back through the network once, in float64, and holds no derivative of the matrix. An
        activation with a kink gives the kernel a cusp where two rows or patches are parallel. There the
        result is the mean of the slopes on either side, which for k(x, x) is the true gradient.

        Parameters
        ----------
        X : array of shape (n, d), or of n images or sequences
        Y : array of m such, optional
            It stays still. By default it is X, which then moves on both sides.
        W : array of shape (n, m), optional
            Such as the gradient of a loss in the kernel matrix. By default all are 1.

        Returns
        -------
        ndarray in the shape of X
            For sequences of unequal length, a list.

        Examples
        --------
        >>> from fastntk import Network
        >>> kernel = Network.dense(depth=0).nngp()
        >>> kernel.input_gradient([[1.0, 2.0]], [[4.0, 6.0]], [[10.0]])
        array([[20., 30.]])
        """
        return input_gradient(self, X, Y, W)


def input_gradient(kernel: Kernel, X: Data, Y: Data | None = None, W: Data | None = None) -> Data:
    """Return the gradient of Σ W[i, j]·kernel(X[i], Y[j]) in X, for any scikit-learn kernel.

    This is the method `input_gradient` of fastntk's kernels, for their sums, products and powers too.
    Any other kernel takes central differences, at two matrices for each feature.

    Parameters
    ----------
    kernel : scikit-learn kernel
    X : array of shape (n, d), or of n images or sequences
    Y : array of m such, optional
        It stays still. By default it is X, which then moves on both sides.
    W : array of shape (n, m), optional
        By default all are 1.

    Returns
    -------
    ndarray in the shape of X
        For sequences of unequal length, a list.

    Examples
    --------
    >>> from fastntk import Network, input_gradient
    >>> input_gradient(10 * Network.dense(depth=0).nngp(), [[1.0, 2.0]], [[4.0, 6.0]])
    array([[20., 30.]])
    """
    if not isinstance(kernel, Kernel):
        raise TypeError(f"kernel must be a scikit-learn kernel, such as net.ntk(), not {kernel!r}.")
    gradient = _gradient(kernel, X, Y, W)
    return np.zeros(np.shape(X)) if gradient is None else gradient


def _gradient(kernel: Kernel, X: Data, Y: Data | None, W: Data | None) -> Data | None:
    """Return None for a kernel that does not depend on X."""
    has_our_formula = type(kernel).__call__.__module__.partition(".")[0] == "fastntk"
    if isinstance(kernel, WithInputGradient) and has_our_formula:
        return kernel._input_gradient(X, Y, W)
    W = checked_weights(W, _count(X), _count(X if Y is None else Y))
    if type(kernel) in (ConstantKernel, WhiteKernel):
        return None
    if type(kernel) is Sum:
        return _added(_gradient(kernel.k1, X, Y, W), _gradient(kernel.k2, X, Y, W))
    if type(kernel) is Product:
        first = _of_factor(kernel.k1, kernel.k2, X, Y, W)
        return _added(first, _of_factor(kernel.k2, kernel.k1, X, Y, W))
    if type(kernel) is Exponentiation:
        return _gradient(kernel.kernel, X, Y, W * _slopes_of_power(kernel, X, Y))
    X = checks.floats(X, "X")
    return _by_differences(kernel, X, *((X, W + W.T) if Y is None else (Y, W)))


def _count(items: Data) -> int:
    return items.shape[0] if sparse.issparse(items) else len(items)


def _added(first: Data | None, second: Data | None) -> Data | None:
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, list):
        return [one + other for one, other in zip(first, second, strict=True)]
    return first + second


def _of_factor(kernel: Kernel, other: Kernel, X: Data, Y: Data | None, W: Floats) -> Data | None:
    if type(kernel) is ConstantKernel:
        return None
    factors = other.constant_value if type(other) is ConstantKernel else other(X, Y)
    return _gradient(kernel, X, Y, W * factors)


def _slopes_of_power(power: Exponentiation, X: Data, Y: Data | None) -> Floats:
    with np.errstate(divide="ignore", invalid="ignore"):
        slopes = power.exponent * power.kernel(X, Y) ** (power.exponent - 1)
    if not np.isfinite(slopes).all():
        raise ValueError(
            f"The power {power.exponent} has no slope where its kernel is 0 or negative, as at a "
            "zero row; add a constant to that kernel."
        )
    return slopes


def _by_differences(kernel: Kernel, X: Floats, Y: Data, W: Floats) -> Floats:
    gradient, both = np.empty(X.shape), np.concatenate([X, np.reshape(Y, (-1, *X.shape[1:]))])
    for feature in np.ndindex(X.shape[1:]):
        column, step = (slice(None), *feature), np.zeros(X.shape[1:])
        step[feature] = _STEP * (both[column].std() or 1)
        change = kernel(X + step, Y) - kernel(X - step, Y)
        gradient[column] = np.sum(W * change, axis=1) / (2 * step[feature])
    return gradient


def checked_weights(W: Data | None, rows: int, columns: int) -> Floats:
    """Return the weights of a matrix's entries."""
    if W is None:
        memory.require(8 * rows * columns, "The default W", "Pass fewer rows at a time.")
        return np.ones((rows, columns))
    if sparse.issparse(W):
        memory.require(8 * rows * columns, "W as a dense array", "Pass fewer rows at a time.")
        W = W.toarray()
    weights = checks.floats(W, "W")
    if weights.shape != (rows, columns):
        raise ValueError(
            f"W has shape {weights.shape}, but needs that of the kernel matrix, {(rows, columns)}."
        )
    return weights


def native_gradient(
    operation: str, kernel: Arguments, X: Floats, Y: Floats | None, W: Data | None
) -> Floats:
    """Run `inputGradient` in ntkcore/binding/kernels.go, or its sibling, on dense rows."""
    weights = checked_weights(W, len(X), len(X if Y is None else Y))
    other, gradient = (False,) if Y is None else (True, *tables.rows(Y)), np.zeros(X.shape)
    if not weights.size:
        return gradient
    try:
        call(operation, *kernel, *tables.rows(X), *other, arrays.plain(weights), Out(gradient))
        if not np.isfinite(gradient).all():
            raise ValueError("The kernel's gradient overflows float64; rescale the features or W.")
    except ValueError:  # finding the cause beforehand would take another pass over W
        for name, values in {"X": X, "Y": Y, "W": weights}.items():
            if values is not None and not np.isfinite(values).all():
                raise ValueError(
                    f"{name} contains NaN or infinity; impute or drop such values."
                ) from None
        raise
    return gradient
