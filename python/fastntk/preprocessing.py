"""Prepare images for convolutional kernels."""

import math

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ._util import arrays, checks, memory
from ._util.interrupt import interruptibly
from ._util.typing import Data, Floats
from ._util.warn import warn

__all__ = ["ZCA"]

_RANK_TOLERANCE = 1e-13  # as a share of the largest variance
_ROWS_TO_JUDGE = 100  # enough to see whether new rows are unlike the fitted ones


class ZCA(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Regularised whitening that keeps images looking like images.

    With U Λ Uᵀ the covariance of the flattened training rows, it subtracts their mean
    and applies U (Λ + ε·mean(Λ))^(-1/2) Uᵀ. The result does not depend on the pixels'
    unit. With n rows of d values, it stores min(n, d) × d numbers.

    Fit it to more rows than each has values. With fewer, new rows vary in directions that
    the fit never saw, and these get the largest gain; `transform` warns if they dominate.

    Parameters
    ----------
    epsilon : float, default=0.1
        ε, as a share of the mean variance. Larger values whiten less. 0 whitens
        fully, and needs a covariance of full rank.

    Attributes
    ----------
    mean_ : ndarray of shape (d,)
        The mean of the flattened rows.
    components_ : ndarray of shape (rank, d)
        The directions in which they vary.
    explained_variance_ : ndarray of shape (rank,)
        The variance along each, falling, with n as its divisor.
    regularization_ : float
        ε·mean(Λ); or 1 if all rows are equal, so that they are only centred.
    image_shape_ : tuple of int
        The shape of one training image, or (d,) for rows.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn; d counts all values.

    References
    ----------
    Shankar et al. (2020), arXiv:2003.02237; Lee et al. (2020), arXiv:2007.15801.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk.preprocessing import ZCA
    >>> images = np.random.default_rng(0).integers(256, size=(10, 8, 8, 3), dtype=np.uint8)
    >>> ZCA().fit_transform(images).shape
    (10, 8, 8, 3)
    """

    def __init__(self, epsilon: float = 0.1) -> None:
        self.epsilon = epsilon

    def fit(self, X: Data, y: Data | None = None) -> "ZCA":
        """Measure the mean and the covariance.

        Parameters
        ----------
        X : array of shape (n, d) or (n, height, width, channels)
            Rows, or images or series of any shape and real dtype.
        y : ignored

        Returns
        -------
        ZCA
            This transformer.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk.preprocessing import ZCA
        >>> images = np.random.default_rng(0).random((20, 4, 4, 3))
        >>> zca = ZCA().fit(images)
        >>> zca.n_features_in_
        48
        """
        epsilon = checks.real(self.epsilon, "epsilon")
        rows, image_shape = self._rows(X, reset=True)
        features = rows.shape[1]
        # Averaging offsets from the first row gives a constant column its exact mean.
        mean = rows[0] + _mean_offset(rows)
        variances, directions = _principal_axes(rows, mean)
        rank = np.count_nonzero(variances > _RANK_TOLERANCE * variances[0])
        if epsilon == 0 and rank < features:
            raise ValueError(
                f"The {len(rows)} rows vary in only {rank} of {features} directions, "
                "so they cannot be whitened fully; choose an epsilon above 0."
            )
        self.mean_ = mean
        self.components_ = np.ascontiguousarray(directions[:rank])
        self.explained_variance_ = variances[:rank]
        self.regularization_ = epsilon * float(variances.sum()) / features if rank else 1.0
        self.image_shape_ = image_shape
        return self

    def transform(self, X: Data) -> Floats:
        """Whiten rows or images.

        Parameters
        ----------
        X : array of shape (m, d) or (m, height, width, channels)

        Returns
        -------
        ndarray of float64, in the shape of X

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk.preprocessing import ZCA
        >>> images = np.random.default_rng(0).random((200, 4, 4, 3))
        >>> zca = ZCA().fit(images[5:])
        >>> zca.transform(images[:5]).shape
        (5, 4, 4, 3)
        """
        check_is_fitted(self, "mean_")
        rows, image_shape = self._rows(X, reset=False)
        result = _room_like(rows)
        np.subtract(rows, self.mean_, out=result)
        self._warn_of_unseen_directions(result[:_ROWS_TO_JUDGE])
        self._apply_power(result, -0.5)
        return result.reshape(len(rows), *image_shape)

    def inverse_transform(self, X: Data) -> Floats:
        """Undo `transform`.

        Parameters
        ----------
        X : array of shape (m, d) or (m, height, width, channels)

        Returns
        -------
        ndarray of float64, in the shape of X

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk.preprocessing import ZCA
        >>> images = np.random.default_rng(0).random((20, 4, 4, 3))
        >>> zca = ZCA().fit(images)
        >>> np.allclose(zca.inverse_transform(zca.transform(images)), images)
        True
        """
        check_is_fitted(self, "mean_")
        values = checks.array(X, "X", dtype="numeric", allow_nd=True)
        self._require_fitted_shape(values.shape[1:])
        result = _room_like(values)
        result[:] = values.reshape(result.shape)
        self._apply_power(result, 0.5)
        result += self.mean_
        return result.reshape(values.shape)

    def _rows(self, X: Data, reset: bool) -> tuple[Floats, tuple[int, ...]]:
        """Return checked, flattened rows in their own dtype, and the shape that each had."""
        X = checks.present(X, "X")
        if not checks.has_images(X):
            rows = validate_data(self, X, reset=reset, dtype="numeric")
            return rows, rows.shape[1:]
        images = checks.array(X, "X", dtype="numeric", allow_nd=True)
        if not reset:
            self._require_fitted_shape(images.shape[1:])
        rows = validate_data(self, images.reshape(len(images), -1), reset=reset, dtype="numeric")
        return rows, images.shape[1:]

    def _require_fitted_shape(self, shape: tuple[int, ...]) -> None:
        both_are_images = len(shape) > 1 and len(self.image_shape_) > 1
        is_rearranged = both_are_images and shape != self.image_shape_
        if is_rearranged or math.prod(shape) != len(self.mean_):
            raise ValueError(
                f"Each item of X has shape {shape}, but ZCA was fitted to {self.image_shape_}; "
                "pass that shape, with the axes in that order, or flattened rows."
            )

    def _warn_of_unseen_directions(self, centred: Floats) -> None:
        """Warn if the whitened part outside the fitted subspace is larger than a whitened fitted row."""
        rank, features = self.components_.shape
        if rank in (0, features):
            return
        coordinates = arrays.product(centred, self.components_.T)
        unseen = centred - arrays.product(coordinates, self.components_)
        unseen_square = np.sum(unseen**2) / len(centred) / self.regularization_
        variances = self.explained_variance_
        fitted_square = np.sum(variances / (variances + self.regularization_))
        if unseen_square > fitted_square:
            warn(
                f"ZCA was fitted to rows that vary in only {rank:,} of {features:,} directions, "
                "and magnifies the others in these rows, so a model may predict them badly. "
                "Fit it to more rows (they need no labels), raise epsilon, or do not whiten."
            )

    def _apply_power(self, rows: Floats, power: float) -> None:
        """Multiply rows, in place, by a power of the regularised covariance."""
        rank, features = self.components_.shape
        outside = self.regularization_**power if rank < features else 0.0
        gains = (self.explained_variance_ + self.regularization_) ** power - outside
        for part in arrays.blocks(len(rows), features):
            coordinates = arrays.product(rows[part], self.components_.T)
            rows[part] *= outside
            rows[part] += arrays.product(coordinates * gains, self.components_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def _room_like(values: Floats) -> Floats:
    memory.require(8 * values.size, "The result of ZCA", "Pass fewer images at a time.")
    return np.empty((len(values), values[0].size))


def _mean_offset(rows: Floats) -> Floats:
    """Return mean(rows - rows[0])."""
    total = np.zeros(rows.shape[1])
    for part in arrays.blocks(*rows.shape):
        total += np.subtract(rows[part], rows[0], dtype=np.float64).sum(axis=0)
    return total / len(rows)


def _principal_axes(rows: Floats, mean: Floats) -> tuple[Floats, Floats]:
    """Return min(n, d) variances in descending order, and their directions as rows."""
    n, features = rows.shape
    memory.require(
        40 * min(n, features) * features,
        f"ZCA of {n:,} rows of {features:,} values",
        "Fit it to fewer or smaller images.",
    )
    if n < features:
        centred = rows - mean
        vectors, singular, _ = interruptibly(lambda: np.linalg.svd(centred.T, full_matrices=False))
        return singular**2 / n, vectors.T
    covariance = np.zeros((features, features))
    for part in arrays.blocks(n, features):
        centred = rows[part] - mean
        covariance += arrays.product(centred.T, centred)
    variances, vectors = arrays.eigh(covariance / n)
    return np.maximum(variances[::-1], 0), vectors.T[::-1]
