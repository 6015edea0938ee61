"""Explicit features of a kernel, as a transformer."""

import math
from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._kernels import structure
from .._kernels.interface import adapt
from .._kernels.ntk import NeuralTangentKernel
from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._native.model import Description, Model, described
from .._util import checks, dask_arrays, memory
from .._util.copies import shallow_copy
from .._util.typing import Data, RandomState, Rows, State
from .storage import Migration, PickledEstimator

_MOST_LANDMARKS = 1 << 14  # featuremap.MostLandmarks


class FeatureModel(Model):
    """A featuremap.Map. Its kernel may hold code, and so is no part of the description."""

    _OPEN = "open_features"

    def __init__(self, description: Description, kernel: Kernel, no_rows: Rows) -> None:
        super().__init__(description)
        self.kernel = kernel
        self.no_rows = no_rows  # but as wide as the fitted ones

    @classmethod
    def fit(cls, kernel: Kernel, rows: Rows, width: int, seed: int) -> "FeatureModel":
        """Take the landmarks from checked rows."""
        arguments = (*adapt(kernel).describe(rows).arguments, *tables.rows(rows), width, seed)
        description = described(lambda receive: call("fit_features", *arguments, receive))
        return cls(description, kernel, rows[:0].copy())

    def _further_arguments(self) -> Arguments:
        return adapt(self.kernel).describe(self.no_rows).arguments

    def state(self) -> State:
        """Return the arguments that build it again."""
        return {"description": self.description, "kernel": self.kernel, "no_rows": self.no_rows}

    def transform(self, X: Data) -> NDArray[np.float32]:
        """Return the features of flattened rows."""
        rows = checks.rows(X)
        count, features = rows.shape[0], self.description["features"]
        what = f"An array of {features:,} features for {count:,} rows"
        memory.require(4 * count * features, what, "Pass fewer rows at a time, or lower the width.")
        words = memory.empty((count * features + 1) // 2)
        self.handle.call("transform_features", *tables.rows(rows), Out(words))
        result = words.view(np.float32)[: count * features].reshape(count, features)
        result *= math.sqrt(adapt(self.kernel).factor)
        return result


class NTKFeatures(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PickledEstimator):
    """Features in float32 whose dot products approach a network's NTK or NNGP kernel as they widen.

    Their cost is linear in the number of rows. A network that pools, and any graph network, gets
    landmarks in each layer, from the patches or the nodes of the data. Any other kernel gets whole
    rows as landmarks, so with no more fitted rows than `width`, their features are exact.

    Parameters
    ----------
    kernel : kernel, optional
        Such as `Network.myrtle((32, 32, 3)).ntk()`. By default `NeuralTangentKernel()`.
    width : int, default=256
        The most landmarks in each layer, up to 16,384. Between distinct rows the error falls at least
        with its root; a row's product with itself stays too low for longer. The time grows with its square.
        It is also about the number of features, unless the fit has fewer rows, patches or nodes.
        A `Flatten` after a pool gives that many for each place, and a graph network with jumping
        for each block.
    random_state : int, RandomState or None, default=0
        Draws the landmarks.

    Attributes
    ----------
    kernel_ : the kernel that was fitted.
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn, for flattened rows.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import Network, NTKFeatures
    >>> images = np.random.default_rng(0).normal(size=(40, 8, 8, 1))
    >>> kernel = Network.myrtle((8, 8, 1)).ntk()
    >>> features = NTKFeatures(kernel, width=128).fit_transform(images)
    >>> features.shape
    (40, 128)
    >>> bool(np.isclose(features[0] @ features[1], kernel(images)[0, 1], rtol=0.2))
    True
    """

    _MODEL = FeatureModel
    _MIGRATIONS: ClassVar[Mapping[int, Migration]] = {}
    _model: FeatureModel

    def __init__(
        self, kernel: Kernel | None = None, width: int = 256, *, random_state: RandomState = 0
    ) -> None:
        self.kernel = kernel
        self.width = width
        self.random_state = random_state

    def fit(self, X: Data, y: Data | None = None) -> "NTKFeatures":
        """Take the landmarks from X. If that fails, the transformer stays as it was.

        Parameters
        ----------
        X : n rows, images, series or graphs
            As the kernel takes them. Of a Dask array it computes a sample.
        y : ignored

        Returns
        -------
        NTKFeatures
            This transformer.

        Examples
        --------
        >>> from fastntk import NTKFeatures
        >>> len(NTKFeatures(width=2).fit([[0, 1], [1, 0], [1, 1]]).get_feature_names_out())
        2
        """
        kernel = NeuralTangentKernel() if self.kernel is None else self.kernel
        width = checks.whole(self.width, "width", 1, _MOST_LANDMARKS)
        seed = checks.seed(self.random_state)
        draft = shallow_copy(self)
        draft.kernel_ = clone(structure.noise_free(kernel))
        if dask_arrays.is_dask(X):
            sample = np.random.default_rng(seed).permutation(len(X))[: max(2 * width, 2000)]
            X = X[np.sort(sample)].compute()
        draft._model = FeatureModel.fit(draft.kernel_, draft._rows(X, reset=True), width, seed)
        self.__dict__ = draft.__dict__
        return self

    def transform(self, X: Data) -> NDArray[np.float32]:
        """Return the features. Each row's depend on that row alone.

        Parameters
        ----------
        X : m rows, images, series or graphs
            A Dask array gives a lazy result.

        Returns
        -------
        ndarray of shape (m, features), in float32

        Examples
        --------
        >>> from fastntk import NTKFeatures
        >>> features = NTKFeatures().fit([[0, 1], [1, 0]]).transform([[0, 1]])
        >>> round(float(features[0] @ features[0]), 4)
        1.0
        """
        check_is_fitted(self)
        if dask_arrays.is_dask(X):
            return dask_arrays.by_rows(self, "transform", structure.flattened(self.kernel_, X))
        return self._model.transform(self._rows(X, reset=False))

    def _rows(self, X: Data, reset: bool) -> Rows:
        flat = structure.flattened(self.kernel_, X)
        try:
            return checks.rows(validate_data(self, flat, reset=reset, accept_sparse="csr"))
        except (TypeError, ValueError) as error:
            if self.kernel is not None or not reset:
                raise
            remedy = "Images, series and graphs need their kernel, such as Network.graph().ntk()."
            raise type(error)(f"{error} {remedy}") from None

    @property
    def _n_features_out(self) -> int:
        return int(self._model.description["features"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags
