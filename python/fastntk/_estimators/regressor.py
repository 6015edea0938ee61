"""Regression."""

import numpy as np
from scipy import linalg, sparse
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.utils import assert_all_finite
from sklearn.utils.validation import check_is_fitted, validate_data

from .._gp.fitting import Settings
from .._gp.process import Prediction
from .._util import checks, lazy
from .._util.typing import Data, Floats, RandomState, Result
from .base import ROWS, NTKEstimator, documented


@documented
class NTKRegressor(MultiOutputMixin, RegressorMixin, NTKEstimator):
    """Gaussian process regression with a neural tangent kernel that tunes itself.

    Whatever is "auto" maximises the evidence. Targets are normalised inside, and
    several targets share one kernel. Features are used as given, so standardise
    them first. See docs/estimators.md.

    {parameters}
    """

    def _fit(self, X: Data, y: Data, sample_weight: Data | None, *, settings: Settings) -> None:
        X, y = validate_data(self, X, y, multi_output=True, y_numeric=True, **ROWS)
        if sparse.issparse(y) or y.dtype.kind not in "fiub":
            raise ValueError(
                "y must be a dense array of numbers; for class labels use NTKClassifier."
            )
        self._one_target = y.ndim == 1
        Y = y.reshape(len(y), -1).astype(np.float64)
        assert_all_finite(Y, input_name="y")  # scikit-learn lets None through in object arrays
        self._fit_process(X, Y, checks.sample_weight(sample_weight, len(Y)), settings)

    def _shaped(self, values: Floats) -> Floats:
        """Drop the last axis, the targets', if y had none."""
        return values[..., 0] if self._one_target else values

    def _shaped_pair(self, prediction: Prediction) -> tuple[Floats, Floats]:
        return self._shaped(prediction.means), self._shaped(prediction.deviations)

    def predict(
        self,
        X: Data,
        return_std: bool = False,
        return_cov: bool = False,
        include_noise: bool = True,
    ) -> Result:
        """Return the posterior mean at X (m, d): shape (m,), or (m, t) for t targets.

        With `return_std`, also return the standard deviations, in the same shape;
        with `return_cov`, the covariance, (m, m) or (m, m, t). They describe a new
        observation or, without `include_noise`, the function itself.
        A Dask array gives lazy means and deviations.
        """
        if return_std and return_cov:
            raise ValueError("Ask for return_std or return_cov, not both.")
        if lazy.is_dask(X) and not return_cov:
            return lazy.by_rows(
                self, "predict", X, return_std=return_std, include_noise=include_noise
            )
        X = self._test_rows(X)
        process = self._process
        if return_std:
            return self._shaped_pair(process.predict(X, include_noise))
        means = self._shaped(process.means(X))
        if not return_cov:
            return means
        covariance = process.covariance(X, include_noise)[..., None] * process.targets.scale**2
        return means, self._shaped(covariance)

    def predict_gradient(
        self, X: Data, return_std: bool = False, include_noise: bool = True
    ) -> Result:
        """Return the mean's derivative in each feature at X (m, d): shape (m, d), or (m, d, t).

        With `return_std`, also return that of `predict`'s deviation. The kernel has a
        cusp at each training row, where the result is the mean of the slopes on
        either side, as a central difference would give; a deviation of 0 has slope 0.
        With solver="neighbors" the mean jumps where the neighbours change, and this is
        its derivative between the jumps.
        """
        X = self._test_rows(X)
        if return_std:
            return self._shaped_pair(self._process.gradients(X, include_noise))
        return self._shaped(self._process.mean_gradients(X))

    def sample_y(
        self, X: Data, n_samples: int = 1, random_state: RandomState = 0, include_noise: bool = True
    ) -> Floats:
        """Draw from the posterior at X (m, d): shape (m, n_samples), or (m, t, n_samples)."""
        X = self._test_rows(X)
        count = checks.whole(n_samples, "n_samples", 1)
        process = self._process
        values, vectors = linalg.eigh(process.covariance(X, include_noise), overwrite_a=True)
        root = vectors * np.sqrt(np.maximum(values, 0))
        means = process.means(X)
        normal = np.random.default_rng(checks.seed(random_state)).normal(size=(count, *means.shape))
        draws = means + process.targets.scale * (root @ normal)
        return np.moveaxis(self._shaped(draws), 0, -1)

    def loo_predict(self, return_std: bool = False, include_noise: bool = True) -> Result:
        """Predict each row given to `fit` from the others, in closed form; shapes as in `predict`.

        The hyperparameters and the targets' mean stay as fitted. A row is left
        out together with its repeats if all have the same target. Unless the solver is "cholesky", each
        row is predicted from its neighbours only.
        """
        check_is_fitted(self)
        means, deviations = self._shaped_pair(self._process.leave_one_out(include_noise))
        return (means, deviations) if return_std else means
