"""Self-attention, as a layer of a serial network."""

import dataclasses
from collections.abc import Callable

import numpy as np

from .._native import tables
from .._native.call import Arguments
from .._util import checks
from .._util.typing import Data, Floats
from ._activations import ActivationLike
from ._layer import Shape, WeightedLayer


@dataclasses.dataclass(frozen=True)
class Attention(WeightedLayer):
    """Self-attention between all places, with linear scaling (Hron et al., 2020), and then any activation.

    Queries and keys share their weights, so each place attends most to those that are like it.
    An entry costs the cube of the places, of which there can be 2,048.

    Parameters
    ----------
    activation : str, callable, Activation or None, default=None
    weight_std, bias_std : float, optional
        This layer's own scales. The first is the product of those of the values and of the output.
    score_std : float, default=1
        The product of the scales of the queries and the keys. A larger one sharpens the attention.
    position_std : float, default=0
        The scale of a random embedding of each place, which is added to it for the queries and the keys.
    position_decay : callable or array, optional
        The covariance of two places' embeddings: a function of an array of squared distances, or its
        value for each distance along the axes, in the shape of the input's places. By default the
        embeddings are independent.
    positions_in_values : bool, default=False
        Whether the values get the embeddings too.
    width : int, optional
        As for `Conv`. The layer itself is the same in both parameterisations.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Attention, Dense, GlobalAvgPool, LayerNorm, Residual
    >>> attend = Residual([LayerNorm(), Attention(position_std=1)])
    >>> feed_forward = Residual([LayerNorm(), Dense("gelu"), Dense(None)])
    >>> net = Network.serial((16, 4), [Dense(None), attend, feed_forward, GlobalAvgPool()])
    """

    activation: ActivationLike | None = None
    weight_std: float | None = None
    bias_std: float | None = None
    _: dataclasses.KW_ONLY
    score_std: float = 1.0
    position_std: float = 0.0
    position_decay: Callable[[Floats], Floats] | Data | None = None
    positions_in_values: bool = False
    width: int | None = None

    def __post_init__(self) -> None:
        self._check_weights()
        checks.real(self.score_std, "score_std", positive=True)
        checks.real(self.position_std, "position_std")
        checks.flag(self.positions_in_values, "positions_in_values")
        if self.position_decay is not None and not callable(self.position_decay):
            values = checks.floats(self.position_decay, "position_decay")
            self._set("position_decay", tuple(values.ravel().tolist()))

    def _decay(self, shape: Shape) -> Floats | None:
        """Return the embeddings' covariance for each distance along the axes, flattened."""
        if not callable(self.position_decay):
            return None if self.position_decay is None else np.array(self.position_decay)
        squared_distances = np.sum(np.indices(shape[:-1], float) ** 2, axis=0).ravel()
        return checks.floats(self.position_decay(squared_distances), "position_decay").ravel()

    def _arguments(self, shape: Shape) -> Arguments:
        scales = float(self.score_std), float(self.position_std)
        positions = bool(self.positions_in_values), tables.optional_vector(self._decay(shape))
        return ("attention", *self._weight_arguments(), *scales, *positions)

    def _details(self) -> list[object]:
        positions = [f"position_std={self.position_std:g}"] if self.position_std else []
        return [*self._activation_details("linear"), *positions]
