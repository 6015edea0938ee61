"""Regression."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from scipy import sparse
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import assert_all_finite, check_array
from sklearn.utils.validation import check_is_fitted

from .._gp.model import Prediction, ProcessModel
from .._gp.settings import Problem
from .._native.model import Description
from .._util import arrays, checks, dask_arrays, memory
from .._util.typing import Data, Floats, RandomState, Result, State
from . import precomputed, settings
from .base import NTKEstimator, documented


def _refuse_incomplete_targets(y: Data, names: Sequence[object]) -> None:
    """Name the target of several that has no finite value in some row."""
    if getattr(y, "ndim", None) == 1:
        return
    try:
        Y = check_array(y, dtype=np.float64, ensure_all_finite=False)
    except (TypeError, ValueError):  # one target, or another fault, which is named later
        return
    if Y.shape[1] > 1 and not np.isfinite(Y).all():
        row, column = np.argwhere(~np.isfinite(Y))[0].tolist()
        raise ValueError(
            f"y contains NaN or infinity in target {names[column] if names else column!r}, first in "
            f"row {row}. Drop or impute such rows, or fit that target alone on the rows that have it."
        )


def _noise_variances(values: Data, shape: tuple[int, int]) -> Floats:
    """Return one variance for each row and target."""
    variances = checks.floats(values, "noise_variance")
    if variances.shape not in ((), shape[:1], shape, (1, shape[1])):
        raise ValueError(
            f"noise_variance has shape {variances.shape}, but must be one number, one per row "
            f"{shape[:1]}, one per target {(1, shape[1])}, or one for each of both {shape}."
        )
    if not np.all((variances >= 0) & np.isfinite(variances)):
        raise ValueError(
            "noise_variance must be finite and at least 0; to ignore a row, give it a sample_weight of 0."
        )
    return np.broadcast_to(variances[:, None] if variances.ndim == 1 else variances, shape)


def _problem(
    y: Data,
    sample_weight: Data | None,
    noise_variance: Data | None,
    model: "NTKRegressor",
    X: Data,
    is_first: bool,
) -> Problem:
    """With its first three arguments, this is a `Reader`."""
    y = checks.present(y, "y")
    feature_names, target_names = checks.column_names(X), checks.column_names(y)
    _refuse_incomplete_targets(y, target_names)
    X, y = model._validated(X, y, is_first, multi_output=True, y_numeric=True)
    if sparse.issparse(y) or y.dtype.kind not in "fiub":
        raise ValueError("y must be a dense array of numbers; for class labels use NTKClassifier.")
    if is_first:
        model._one_target = y.ndim == 1
    Y = y.reshape(len(y), -1).astype(np.float64, copy=False)
    assert_all_finite(Y, input_name="y")  # scikit-learn lets None through in object arrays
    weights = checks.sample_weight(sample_weight, len(Y), may_all_be_zero=not is_first)
    variances = None if noise_variance is None else _noise_variances(noise_variance, Y.shape)
    return Problem(X, Y, weights, feature_names, target_names, noise_variances=variances)


@documented
class NTKRegressor(MultiOutputMixin, RegressorMixin, NTKEstimator):
    """Gaussian process regression with a neural tangent kernel that tunes itself.

    Whatever is "auto" maximises the evidence. Targets are normalised inside, and
    several targets share one kernel if their noises are alike. Features are rescaled
    only if some drown others, so standardise them first. For a raw table, take `TabularRegressor`.

    {parameters}
    outliers_ : ndarray
        The rows that the fit has left out, since their targets lie far beyond all others.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NTKRegressor
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> model = NTKRegressor().fit(X, X[:, 0] ** 2)
    >>> model.predict([[0.5]]).round(2)
    array([0.25])
    """

    _one_target: bool

    def fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data | None = None,
        noise_variance: Data | None = None,
    ) -> "NTKRegressor":
        """Tune the kernel, and condition on the rows. If that fails, the estimator stays as it was.

        Parameters
        ----------
        X : array of shape (n, d)
            For a Dask array, the iterative solver's products, or a costly kernel's
            matrix, are computed on the cluster.
        y : array of shape (n,) or (n, t)
        sample_weight : array of shape (n,), optional
            Each divides its row's own noise variance. Whole numbers equal repeats.
        noise_variance : float, or array of shape (n,), (1, t) or (n, t), optional
            The known variance of the measurement errors, in the square of y's unit. It
            takes the place of `noise`, and each of several targets gets its own kernel.
            A new observation is taken to have the median noise.

        Returns
        -------
        NTKRegressor
            This estimator.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NTKRegressor
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> model = NTKRegressor().fit(X, X[:, 0], noise_variance=0.01)
        >>> bool(model.predict([[0]], return_std=True, include_noise=False)[1] < 0.1)
        True
        """
        return self._fit_by(partial(_problem, y, sample_weight, noise_variance), X)

    def partial_fit(
        self,
        X: Data,
        y: Data,
        sample_weight: Data | None = None,
        noise_variance: Data | None = None,
    ) -> "NTKRegressor":
        """Add rows, and tune again whenever they have doubled; on an unfitted estimator, `fit`.

        The exact solver takes O(n²) time for each row, on average.
        If a call fails, the estimator stays as it was.

        Parameters
        ----------
        X, y, sample_weight, noise_variance
            As for `fit`. Give `noise_variance` in every call, or in none.

        Returns
        -------
        NTKRegressor
            This estimator.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NTKRegressor
        >>> X = np.linspace(-1, 1, 40)[:, None]
        >>> model = NTKRegressor().fit(X, X[:, 0] ** 2)
        >>> model.partial_fit([[3]], [9]).predict([[3]]).round(1)
        array([9.])
        """
        return self._partial_fit_by(partial(_problem, y, sample_weight, noise_variance), X)

    def _adopt(self, model: ProcessModel) -> None:
        super()._adopt(model)
        self.outliers_ = np.array(model.description.get("outliers", ()), np.int64)

    def _shaped(self, values: Floats) -> Floats:
        """Drop the last axis, the targets', if y had none."""
        return values[..., 0] if self._one_target else values

    def _result(self, prediction: Prediction, return_std: bool) -> Result:
        means = self._shaped(prediction.means)
        return (means, self._shaped(prediction.deviations)) if return_std else means

    def _file_fields(self) -> State:
        return {**super()._file_fields(), "one_target": self._one_target}

    def _adopt_file(self, description: Description, fields: State) -> None:
        super()._adopt_file(description, fields)
        self._one_target = self._model.targets == 1 and bool(fields.get("one_target", True))

    def predict(
        self,
        X: Data,
        return_std: bool = False,
        return_cov: bool = False,
        include_noise: bool = True,
        diagonal: Data | None = None,
    ) -> Result:
        """Return the posterior mean and, if asked, its uncertainty.

        Parameters
        ----------
        X : array of shape (m, d)
            Or whatever else `fit` took: images, graphs, sequences, or a precomputed (m, n).
            A Dask array gives lazy means and deviations.
        return_std, return_cov : bool, default=False
            At most one of them.
        include_noise : bool, default=True
            Whether to describe a new observation, or else the function itself.
        diagonal : array of shape (m,), optional
            With kernel="precomputed", each new row's kernel with itself, which `return_std` needs.

        Returns
        -------
        mean : ndarray of shape (m,), or (m, t) for t targets
        std : ndarray in the shape of the mean
            Only with `return_std`.
        cov : ndarray of shape (m, m) or (m, m, t)
            Only with `return_cov`.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NTKRegressor
        >>> X = np.linspace(-1, 1, 50)[:, None]
        >>> model = NTKRegressor().fit(X, X[:, 0] ** 2)
        >>> mean, std = model.predict([[0.5], [3.0]], return_std=True)
        >>> print(mean[0].round(2), std[1] > 10 * std[0])
        0.25 True
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or return_cov, not both.")
        if return_cov:
            self._require_kernel("covariance", "the kernel between the new rows")
        if return_std and diagonal is None and settings.is_precomputed(self):
            raise ValueError(
                "With kernel='precomputed', return_std needs the new rows' own kernel; "
                "pass diagonal=kernel.diag(X_new)."
            )
        if dask_arrays.is_dask(X) and not return_cov and diagonal is None:
            return self._lazily("predict", X, return_std=return_std, include_noise=include_noise)
        X = self._test_rows(X)
        if not return_cov:
            own = None if diagonal is None else precomputed.check_diagonal(diagonal, X.shape[0])
            prediction = self._model.predict(X, bool(return_std), include_noise, own)
            return self._result(prediction, return_std)
        means, covariances = self._model.joint(X, include_noise)
        of_targets = (
            covariances if len(covariances) == 1 else covariances[self._model.process_of_target]
        )
        covariance = np.moveaxis(of_targets, 0, -1) * self._model.deviations**2
        return self._shaped(means), self._shaped(covariance)

    def predict_gradient(
        self, X: Data, return_std: bool = False, include_noise: bool = True
    ) -> Result:
        """Return the mean's derivative in each feature.

        The kernel has a cusp at each training row, where the result is the mean of the
        slopes on either side, as a central difference would give; a deviation of 0 has
        slope 0. With solver="neighbors" the mean jumps where the neighbours change, and
        this is its derivative between the jumps.

        Parameters
        ----------
        X : array of shape (m, d)
        return_std : bool, default=False
            Whether to differentiate `predict`'s deviation too.
        include_noise : bool, default=True
            Whether to describe a new observation, or else the function itself.

        Returns
        -------
        mean_gradient : ndarray of shape (m, d), or (m, d, t) for t targets
        std_gradient : ndarray of the same shape
            Only with `return_std`.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NTKRegressor
        >>> X = np.linspace(-1, 1, 50)[:, None]
        >>> model = NTKRegressor().fit(X, X[:, 0] ** 2)
        >>> model.predict_gradient([[0.5]]).round(1)
        array([[1.]])
        """
        self._require_kernel("gradients", "features")
        if self._takes_items:
            raise ValueError("Graphs, sequences and nodes have no features, so no gradients.")
        gradients = self._model.gradients(self._test_rows(X), bool(return_std), include_noise)
        return self._result(gradients, return_std)

    def sample_y(
        self, X: Data, n_samples: int = 1, random_state: RandomState = 0, include_noise: bool = True
    ) -> Floats:
        """Draw from the posterior.

        Parameters
        ----------
        X : array of shape (m, d)
            Or whatever else `fit` took: images, graphs, sequences, or a precomputed (m, n).
        n_samples : int, default=1
        random_state : int, RandomState, Generator or None, default=0
        include_noise : bool, default=True
            Whether to describe a new observation, or else the function itself.

        Returns
        -------
        ndarray of shape (m, n_samples), or (m, t, n_samples) for t targets

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NTKRegressor
        >>> X = np.linspace(-1, 1, 50)[:, None]
        >>> model = NTKRegressor().fit(X, X[:, 0] ** 2)
        >>> model.sample_y([[0.5], [3.0]], n_samples=4).shape
        (2, 4)
        """
        self._require_kernel("samples", "the new rows' own kernel")
        X = self._test_rows(X)
        count = checks.whole(n_samples, "n_samples", 1)
        source = np.random.default_rng(checks.seed(random_state))
        shape = (count, X.shape[0], self._model.targets)
        memory.require(32 * math.prod(shape), "These samples", "Draw fewer, or at fewer rows.")
        means, covariances = self._model.joint(X, include_noise)
        draws = np.empty(shape)
        for process, covariance in zip(self._model.processes, covariances, strict=True):
            normal = source.normal(size=(*shape[:2], len(process["targets"])))
            draws[..., process["targets"]] = _root(covariance) @ normal
        samples = means + self._model.deviations * draws
        return np.moveaxis(self._shaped(samples), 0, -1)

    def score(self, X: Data, y: Data, sample_weight: Data | None = None) -> float:
        """Return R², the share of y's variance that the predictions at X explain.

        Parameters
        ----------
        X : array of shape (m, d)
            Or whatever else `fit` took: images, graphs, sequences, or a precomputed (m, n).
        y : array of shape (m,) or (m, t)
        sample_weight : array of shape (m,), optional

        Returns
        -------
        float

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NTKRegressor
        >>> X = np.linspace(-1, 1, 50)[:, None]
        >>> model = NTKRegressor().fit(X, X[:, 0] ** 2)
        >>> round(model.score([[0.1], [0.7]], [0.01, 0.49]), 2)
        1.0
        """
        return super().score(
            X, checks.present(y, "y"), checks.present(sample_weight, "sample_weight")
        )

    def loo_predict(self, return_std: bool = False, include_noise: bool = True) -> Result:
        """Predict each row given to `fit` from the others, in closed form.

        The hyperparameters and the targets' mean stay as fitted. A row is left out
        together with its repeats if all have the same target. Unless the solver is
        "cholesky", each row is predicted from its neighbours only.

        Parameters
        ----------
        return_std : bool, default=False
        include_noise : bool, default=True
            Whether to describe a new observation, or else the function itself.

        Returns
        -------
        mean : ndarray of shape (n,), or (n, t) for t targets
        std : ndarray of the same shape
            Only with `return_std`.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NTKRegressor
        >>> X = np.linspace(-1, 1, 50)[:, None]
        >>> model = NTKRegressor().fit(X, X[:, 0] ** 2)
        >>> print(X[37, 0].round(2), model.loo_predict()[37].round(2))
        0.51 0.26
        """
        check_is_fitted(self)
        return self._result(self._model.leave_one_out(include_noise), return_std)


def _root(covariance: Floats) -> Floats:
    """Return R with R Rᵀ = covariance, which may be singular."""
    values, vectors = arrays.eigh(covariance)
    return vectors * np.sqrt(np.maximum(values, 0))
