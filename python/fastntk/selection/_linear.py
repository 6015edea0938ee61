"""Conditioning on averages, integrals and differences."""

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel

from .._gp.factor import Factor
from .._kernels import structure
from .._kernels.interface import adapt
from .._kernels.operator import kernel_operator
from .._util import arrays, checks
from .._util.typing import Data, Floats, Result, Rows
from . import _inputs


def _functionals(weights: Data, X: Rows) -> Floats:
    weights = checks.present(weights, "weights")
    weights = weights if sparse.issparse(weights) else np.atleast_2d(weights)
    checked = checks.array(weights, "weights", accept_sparse=True)
    if checked.shape[1] != X.shape[0]:
        raise ValueError(
            f"weights has {checked.shape[1]} columns, but needs one for each of the {X.shape[0]} rows of X."
        )
    return arrays.dense(checked).copy()


class LinearPosterior:
    """A Gaussian process of mean zero, given the observations y = weights @ f(X) + noise.

    Without noise, ``|f(x) - mean(x)| ≤ std(x)·‖f‖`` for every f in the kernel's function space.

    Parameters
    ----------
    kernel : Kernel
        The prior covariance of f.
    X : array of shape (n, d)
        The rows at which the observations read f, such as quadrature nodes.
    weights : array of shape (k, n)
        A row for each observation: of an average, an integral, a difference.
    y : array of shape (k,)
    noise : float or array of shape (k,), default=0
        The observations' noise variance.

    Examples
    --------
    The mean of f(0) and f(1) is known to be 3:

    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import LinearPosterior
    >>> kernel = NeuralTangentKernel(input_bias=1)
    >>> posterior = LinearPosterior(kernel, [[0], [1]], weights=[[0.5, 0.5]], y=[3])
    >>> print(posterior.predict([[0], [1]]).mean().round(6))
    3.0
    """

    def __init__(
        self, kernel: Kernel, X: Data, weights: Data, y: Data, noise: float | Data = 0.0
    ) -> None:
        self._kernel = clone(structure.noise_free(kernel))
        self._X = _inputs.rows(kernel, X).copy()
        self._weights = _functionals(weights, self._X)
        Y = _inputs.targets(self._weights, np.atleast_1d(checks.present(y, "y")))
        noises = np.ravel(checks.present(noise, "noise"))
        variances = np.array([checks.real(value, "noise") for value in noises])
        if Y.shape[1] != 1 or len(variances) not in (1, len(Y)):
            raise ValueError(
                f"y needs one value for each of the {len(Y)} observations, and noise one or as many."
            )
        gram = self._weights @ kernel_operator(kernel, self._X).matmat(self._weights.T)
        factor = Factor.of(gram + variances * np.eye(len(Y)))
        self._factor = factor.U  # pickles hold the plain array
        self._alpha = factor.solve(Y)[:, 0]

    def predict(self, X: Data, return_std: bool = False, *, weights: Data | None = None) -> Result:
        """Return the posterior of f(X), or of linear quantities of it.

        Parameters
        ----------
        X : array of shape (m, d)
        return_std : bool, default=False
        weights : array of shape (k, m), optional
            With these, the result describes weights @ f(X).

        Returns
        -------
        mean : ndarray of shape (m,), or (k,) with `weights`
        std : ndarray of the same shape
            Only with `return_std`.

        Examples
        --------
        >>> from fastntk import NeuralTangentKernel
        >>> from fastntk.selection import LinearPosterior
        >>> kernel = NeuralTangentKernel(input_bias=1)
        >>> posterior = LinearPosterior(kernel, [[0], [1]], weights=[[0.5, 0.5]], y=[3])
        >>> posterior.predict([[0], [1]], weights=[[1, 1]]).round(6)
        array([6.])
        """
        rows = _inputs.rows(self._kernel, X, like=self._X)
        cross = kernel_operator(self._kernel, rows, self._X).matmat(self._weights.T)
        if weights is not None:
            weights = _functionals(weights, rows)
            cross = weights @ cross
        mean = cross @ self._alpha
        if not return_std:
            return mean
        if weights is None:
            prior = adapt(self._kernel).diagonal(rows)
        else:
            images = kernel_operator(self._kernel, rows).matmat(weights.T)
            prior = np.einsum("kn,nk->k", weights, images)
        explained = np.sum(Factor(self._factor).whiten(cross) ** 2, axis=1)
        return mean, np.sqrt(np.maximum(prior - explained, 0))
