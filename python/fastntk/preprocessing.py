"""Prepare images for convolutional kernels."""

import math
from functools import cached_property

import numpy as np
from scipy import fft, ndimage
from scipy.optimize import brentq
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ._util import arrays, checks, memory
from ._util.interrupt import interruptibly
from ._util.typing import Data, Floats

__all__ = ["ZCA"]

_RANK_TOLERANCE = 1e-13  # as a share of the largest variance
_ROWS_PER_DIRECTION = 10


class ZCA(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Regularised whitening that keeps images looking like images.

    With U Λ Uᵀ the covariance of the flattened training rows, it subtracts their mean
    and applies U (Λ + ε·mean(Λ))^(-1/2) Uᵀ. The result does not depend on the pixels'
    unit. With n rows of d values, it stores min(n, d) × d numbers.

    Whitening more directions than the rows support would set new rows apart from the fitted
    ones. So ε rises until there are 10 rows for each whitened direction, and on a few rows it
    does little. If they are images, their statistics then also count as alike at all places:
    U is the cosine transform, and the mean is each channel's.

    Parameters
    ----------
    epsilon : float, default=0.1
        The least ε, as a share of the mean variance. Larger values whiten less. 0 whitens
        fully, and needs a covariance of full rank.

    Attributes
    ----------
    mean_ : ndarray of shape (d,)
        The mean that is subtracted from the flattened rows.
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

    # Those of the cosine transform, in its own order, if that is in use.
    _variances: Floats | None = None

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
        least = epsilon * float(variances.sum()) / features if rank else 1.0
        supported = _supported(least, variances[:rank], len(rows)) if epsilon and rank else least
        self.__dict__.pop("components_", None)
        if supported > least and len(image_shape) > 1:
            self.mean_, self._channel_axes, self._variances = _cosine_model(rows, image_shape)
            self.explained_variance_ = np.sort(self._variances)[::-1]
            least = epsilon * float(self._variances.mean())
            self.regularization_ = _supported(least, self._variances, len(rows))
        else:
            self._variances = None
            self.mean_ = mean
            self.components_ = np.ascontiguousarray(directions[:rank])
            self.explained_variance_ = variances[:rank]
            self.regularization_ = supported
        self.image_shape_ = image_shape
        return self

    @cached_property
    def components_(self) -> Floats:
        """The directions of the cosine transform, as a matrix. It is built on first use."""
        if self._variances is None:
            raise AttributeError("components_")
        features = len(self._variances)
        memory.require(32 * features**2, "The components of ZCA", "Use transform instead.")
        units = np.eye(features)[np.argsort(self._variances)[::-1]]
        return _from_cosines(units, self.image_shape_, self._channel_axes)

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

    def _apply_power(self, rows: Floats, power: float) -> None:
        """Multiply rows, in place, by a power of the regularised covariance."""
        if self._variances is not None:
            basis = (self.image_shape_, self._channel_axes)
            gains = (self._variances + self.regularization_) ** power
            for part in arrays.blocks(*rows.shape):
                rows[part] = _from_cosines(gains * _to_cosines(rows[part], *basis), *basis)
            return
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


def _supported(least: float, variances: Floats, rows: int) -> float:
    """Return the least r, from `least` on, at which the rows suffice for Σ λ/(λ + r) directions."""

    def excess(logarithm: float) -> float:
        directions = np.sum(variances / (variances + math.exp(logarithm)))
        return float(directions) - rows / _ROWS_PER_DIRECTION

    if excess(math.log(least)) <= 0:
        return least
    most = _ROWS_PER_DIRECTION * float(variances.sum())
    return math.exp(brentq(excess, math.log(least), math.log(most), xtol=1e-14))


def _by_channel(rows: Floats, shape: tuple[int, ...]) -> Floats:
    """Return images with an axis for the channels. Those of two axes have one channel."""
    return rows.reshape(len(rows), *shape, *(1,) * (len(shape) == 2))


def _to_cosines(rows: Floats, shape: tuple[int, ...], channel_axes: Floats) -> Floats:
    images = _by_channel(rows, shape) @ channel_axes
    return fft.dctn(images, axes=range(1, images.ndim - 1), norm="ortho").reshape(rows.shape)


def _from_cosines(rows: Floats, shape: tuple[int, ...], channel_axes: Floats) -> Floats:
    spectra = _by_channel(rows, shape)
    images = fft.idctn(spectra, axes=range(1, spectra.ndim - 1), norm="ortho")
    return (images @ channel_axes.T).reshape(rows.shape)


def _cosine_model(rows: Floats, shape: tuple[int, ...]) -> tuple[Floats, Floats, Floats]:
    """Return the mean, the channels' principal axes, and the smoothed variance of each cosine."""
    images = _by_channel(rows.astype(np.float64), shape)
    pixels = images.reshape(-1, images.shape[-1])
    mean = np.resize(pixels.mean(axis=0), rows.shape[1])
    channel_axes = arrays.eigh(np.atleast_2d(np.cov(pixels, rowvar=False)))[1]
    squares = np.mean(_to_cosines(rows - mean, shape, channel_axes) ** 2, axis=0)
    window = (3,) * (images.ndim - 2) + (1,)
    variances = ndimage.uniform_filter(squares.reshape(images.shape[1:]), window)
    return mean, channel_axes, np.maximum(variances.ravel(), 0)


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
