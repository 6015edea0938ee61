"""Any kernel, on rescaled features."""

import math

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import Kernel

from .._util import checks
from .._util.arrays import dense
from .._util.typing import Data, Floats, Result, Rows
from .gradients import input_gradient
from .wrapped import WrappedKernel


class ScaledKernel(WrappedKernel):
    """k(s·x, s·z), for a kernel k and one fixed scale per feature.

    An estimator's `kernel_` holds one if `feature_scales` was given beside `kernel`.
    Its hyperparameters are those of k.

    Parameters
    ----------
    kernel : scikit-learn kernel
    feature_scales : array of shape (features,)
        Positive factors.

    Examples
    --------
    >>> from fastntk import ScaledKernel
    >>> from sklearn.gaussian_process.kernels import DotProduct
    >>> ScaledKernel(DotProduct(0), [1, 10])([[1, 1]])
    array([[101.]])
    """

    def __init__(self, kernel: Kernel, feature_scales: Data) -> None:
        self.kernel = kernel
        self.feature_scales = feature_scales

    def _scales(self, features: int) -> Floats:
        return checks.scales(self.feature_scales, features)

    def _scaled(self, X: Data) -> Rows:
        if checks.has_images(X):
            images = checks.floats(X, "X")
            return images * self._scales(images[0].size).reshape(images.shape[1:])
        rows = checks.rows(X)
        scales = self._scales(rows.shape[1])
        if sparse.issparse(rows):
            return sparse.csr_array(rows).multiply(scales).tocsr()
        return rows * scales

    def __call__(self, X: Data, Y: Data | None = None, eval_gradient: bool = False) -> Result:
        """Return the inner kernel's matrix of the scaled rows.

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
        >>> from fastntk import ScaledKernel
        >>> from sklearn.gaussian_process.kernels import RBF
        >>> kernel = ScaledKernel(RBF(), [2.0])
        >>> kernel([[0.0], [0.5]]).round(2)
        array([[1.  , 0.61],
               [0.61, 1.  ]])
        """
        others = None if Y is None else self._scaled(Y)
        return self.kernel(self._scaled(X), others, eval_gradient=eval_gradient)

    def _input_gradient(self, X: Data, Y: Data | None, W: Data | None) -> Floats:
        scaled = dense(self._scaled(X))
        gradient = input_gradient(self.kernel, scaled, None if Y is None else self._scaled(Y), W)
        return gradient * self._scales(math.prod(scaled.shape[1:])).reshape(scaled.shape[1:])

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
        >>> from fastntk import ScaledKernel
        >>> from sklearn.gaussian_process.kernels import RBF
        >>> kernel = ScaledKernel(RBF(), [2.0])
        >>> kernel.diag([[0.0], [0.5]]).round(2)
        array([1., 1.])
        """
        return self.kernel.diag(self._scaled(X))

    def is_stationary(self) -> bool:
        """Return whether the inner kernel depends only on the difference of its arguments.

        Returns
        -------
        bool

        Examples
        --------
        >>> from fastntk import ScaledKernel
        >>> from sklearn.gaussian_process.kernels import RBF
        >>> kernel = ScaledKernel(RBF(), [2.0])
        >>> kernel.is_stationary()
        True
        """
        return bool(self.kernel.is_stationary())

    def __repr__(self) -> str:
        scales = np.ravel(self.feature_scales)
        text = np.array2string(scales, precision=3, separator=", ", threshold=10)
        return f"ScaledKernel({self.kernel!r}, {text})"


def unscaled(kernel: Kernel) -> Kernel:
    """Return the kernel inside a ScaledKernel, or any other as it is."""
    return kernel.kernel if isinstance(kernel, ScaledKernel) else kernel
