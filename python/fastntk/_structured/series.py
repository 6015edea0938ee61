"""The estimators for series."""

from collections.abc import Callable, Mapping
from functools import partial

from sklearn.utils import Tags

from .._inputs import series
from .._inputs.items import Items, channel_setting
from .._util.typing import Data, RandomState, State
from .base import StructuredClassifier, StructuredEstimator, StructuredRegressor, documented
from .model import StructuredModel


def _reading_of(layout: series.Layout) -> State:
    return {"are_first": layout.are_first, "names": layout.names, "steps": layout.steps}


def _read_like(layout: series.Layout, X: Data) -> Items:
    return series.read(X, "first" if layout.are_first else "last", layout)[0]


class _OfSeries(StructuredEstimator):
    _INPUT_PARAMETERS = """channels : "auto", "first" or "last", default="auto"
        Whether each series is (steps, channels), which is "last", or (channels, steps) as
        in aeon and sktime. "auto" raises if its shape and its smoothness leave doubt."""
    _LEAST_AXES = 2
    channels: str

    def _read_first(self, X: Data) -> tuple[Items, State]:
        items, layout = series.read(X, channel_setting(self.channels), None)
        return items, _reading_of(layout)

    def _chunk_reader(self, first_items: Data) -> tuple[Callable[[Data], Items], State]:
        _, layout = series.read(first_items, channel_setting(self.channels), None)
        return partial(_read_like, layout), _reading_of(layout)

    def _read_later(self, X: Data) -> Items:
        length = self._model.description["encoder"]["series"]["length"]
        fitted = series.Layout(self.n_channels_, length=length, **self._reading)
        return series.read(X, channel_setting(self.channels), fitted)[0]

    def _adopt(self, model: StructuredModel) -> None:
        super()._adopt(model)
        self.n_channels_ = len(model.description["encoder"]["series"]["scale"]["means"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        return tags


@documented
class SeriesClassifier(StructuredClassifier, _OfSeries):
    """Classification of series, with calibrated probabilities and nothing to tune.

    X is an array (n, steps) or (n, steps, channels), or a list of series of any lengths, each an
    array or a frame. NaN is a gap, and channels may have unlike units. It blends the NTKs
    of convolutional networks at six dilations with those of dense ones.

    {parameters}
    n_channels_ : int

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import SeriesClassifier
    >>> waves = [np.sin(np.arange(steps) / 2) for steps in range(40, 50)]
    >>> model = SeriesClassifier().fit(waves + [np.sign(w) for w in waves], ["sine"] * 10 + ["square"] * 10)
    >>> model.predict([np.sign(np.cos(np.arange(70) / 2))]).tolist()
    ['square']
    """

    def __init__(
        self,
        *,
        channels: str = "auto",
        class_weight: str | Mapping[object, float] | None = None,
        max_memory: str | float | None = None,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.channels = channels
        self.class_weight = class_weight
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose


@documented
class SeriesRegressor(StructuredRegressor, _OfSeries):
    """Regression of one number on each whole series, with calibrated intervals and nothing to tune.

    X is an array (n, steps) or (n, steps, channels), or a list of series of any lengths, each an
    array or a frame. NaN is a gap, and channels may have unlike units. It blends the NTKs
    of convolutional networks at six dilations with those of dense ones.

    {parameters}
    n_channels_ : int

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import SeriesRegressor
    >>> periods = np.linspace(5, 15, 30)
    >>> model = SeriesRegressor().fit(np.sin(2 * np.pi * np.arange(60) / periods[:, None]), periods)
    >>> model.predict([np.sin(2 * np.pi * np.arange(60) / 10)]).round()
    array([10.])
    """

    def __init__(
        self,
        *,
        channels: str = "auto",
        max_memory: str | float | None = None,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.channels = channels
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose
