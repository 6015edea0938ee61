"""The estimators for images."""

from collections.abc import Callable, Mapping
from functools import partial

from sklearn.utils import Tags

from .._inputs import images
from .._inputs.items import Items, channel_setting
from .._util.typing import Data, RandomState, State
from .base import StructuredClassifier, StructuredEstimator, StructuredRegressor, documented
from .model import StructuredModel


class _OfImages(StructuredEstimator):
    _INPUT_PARAMETERS = """image_size : "auto", int or (height, width), default="auto"
        The size to which all images are scaled, of up to 4,096 pixels. "auto" is their typical
        size, brought down to 1,024 pixels. The time grows with that number.
    channels : "auto", "first" or "last", default="auto"
        Which axis of an array holds the channels. "auto" raises if the shape leaves doubt."""
    _LEAST_AXES = 3
    image_size: Data
    channels: str

    def _read_first(self, X: Data) -> tuple[Items, State]:
        channels, size = channel_setting(self.channels), images.size_setting(self.image_size)
        given = images.as_list(X)
        return images.read(given, images.working_shape(given, channels, size), channels), {}

    def _chunk_reader(self, first_items: Data) -> tuple[Callable[[Data], Items], State]:
        channels, size = channel_setting(self.channels), images.size_setting(self.image_size)
        shape = images.working_shape(first_items, channels, size)
        return partial(images.read, shape=shape, channels=channels), {}

    def _read_later(self, X: Data) -> Items:
        given = images.as_list(X, self.image_shape_)
        return images.read(given, self.image_shape_, channel_setting(self.channels))

    def _adopt(self, model: StructuredModel) -> None:
        super()._adopt(model)
        encoder = model.description["encoder"]["images"]
        self.image_shape_ = (encoder["height"], encoder["width"], encoder["channels"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


@documented
class ImageClassifier(StructuredClassifier, _OfImages):
    """Classification of images, with calibrated probabilities and nothing to tune.

    X is an array, or a list of arrays or of PIL images: grey or in colour, of any size and unit.
    It whitens them, and blends the features of a convolutional network with the NTKs of dense
    ones. The time is linear in the images' number, at a few milliseconds each.

    {parameters}
    image_shape_ : the height, the width and the channels at which it sees images.

    Examples
    --------
    >>> from fastntk import ImageClassifier
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> model = ImageClassifier().fit(digits.images[:100], digits.target[:100])
    >>> model.predict(digits.images[100:105]).tolist()
    [4, 0, 5, 3, 6]
    """

    def __init__(
        self,
        *,
        image_size: Data = "auto",
        channels: str = "auto",
        class_weight: str | Mapping[object, float] | None = None,
        max_memory: str | float | None = None,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.image_size = image_size
        self.channels = channels
        self.class_weight = class_weight
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose


@documented
class ImageRegressor(StructuredRegressor, _OfImages):
    """Regression on images, with calibrated intervals and nothing to tune.

    X is an array, or a list of arrays or of PIL images: grey or in colour, of any size and unit.
    It whitens them, and blends the features of a convolutional network with the NTKs of dense
    ones. The time is linear in the images' number, at a few milliseconds each.

    {parameters}
    image_shape_ : the height, the width and the channels at which it sees images.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import ImageRegressor
    >>> radii, distances = np.linspace(2, 7, 30), np.hypot(*np.mgrid[-8:8, -8:8])
    >>> model = ImageRegressor().fit([distances < radius for radius in radii], radii)
    >>> model.predict([distances < 5]).round()
    array([5.])
    """

    def __init__(
        self,
        *,
        image_size: Data = "auto",
        channels: str = "auto",
        max_memory: str | float | None = None,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.image_size = image_size
        self.channels = channels
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose
