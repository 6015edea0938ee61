"""A network's kernels, as scikit-learn kernels."""

import numpy as np
from numpy.typing import DTypeLike
from sklearn.gaussian_process.kernels import Hyperparameter

from .._kernels.base import Description, Geometry, NativeKernel, checked_pair
from .._util import checks
from .._util.typing import Data, Floats, Rows
from . import _ragged
from ._architecture import Architecture

Bounds = tuple[float, float] | str

_LOG_STEP = 1e-4  # of central differences, whose error is then about 1e-7


def dtype_name(dtype: DTypeLike, network: Architecture | None = None) -> str:
    """Return "float64", or "float32" unless a given network cannot compute in that."""
    names = [
        name
        for name in ("float64", "float32")
        if dtype in (name, np.dtype(name).type, np.dtype(name))
    ]
    if not names:
        raise ValueError(f"dtype must be 'float64' or 'float32', not {dtype!r}.")
    if names[0] == "float32" and network is not None and not network._layers:
        raise ValueError(
            "Only convolutional and graph networks compute in float32; leave dtype out."
        )
    return names[0]


class NetworkKernel(NativeKernel):
    """The NTK or the NNGP kernel of a Network. Make one with `net.ntk()` or `net.nngp()`.

    Its hyperparameters are `bias_std` and `weight_std`, in that order in `theta`.
    A `bias_std` of 0 has no logarithm, so it counts as fixed. Layers with scales of
    their own keep those. The gradients are exact and in float64, but for an
    activation that is given by its dual, which takes central differences.

    Parameters
    ----------
    network : Network
    kind : "ntk" or "nngp"
    weight_std, bias_std : float
        They replace the network's.
    weight_std_bounds, bias_std_bounds, dtype
        As for `Network.ntk`.

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import Network
    >>> kernel = Network.dense(depth=2, weight_std=1.5, bias_std=0.1).ntk()
    >>> np.exp(kernel.theta).round(9)
    array([0.1, 1.5])
    """

    dtype = "float64"  # for kernels that were pickled without it

    def __init__(
        self,
        network: Architecture,
        kind: str,
        weight_std: float,
        bias_std: float,
        weight_std_bounds: Bounds,
        bias_std_bounds: Bounds,
        *,
        dtype: str = "float64",
    ) -> None:
        self.network = network
        self.kind = kind
        self.weight_std = weight_std
        self.bias_std = bias_std
        self.weight_std_bounds = weight_std_bounds
        self.bias_std_bounds = bias_std_bounds
        self.dtype = dtype

    @property
    def hyperparameter_bias_std(self) -> Hyperparameter:
        """The specification of `bias_std`."""
        return Hyperparameter(
            "bias_std", "numeric", self.bias_std_bounds if self.bias_std else "fixed"
        )

    @property
    def hyperparameter_weight_std(self) -> Hyperparameter:
        """The specification of `weight_std`."""
        return Hyperparameter("weight_std", "numeric", self.weight_std_bounds)

    def _describe(self, features: int, gradient: bool = False) -> Description:
        if self.kind not in ("ntk", "nngp"):
            raise ValueError(f"kind must be 'ntk' or 'nngp', not {self.kind!r}.")
        weight_std = checks.real(self.weight_std, "weight_std", positive=True)
        bias_std = checks.real(self.bias_std, "bias_std")
        if self.network.n_features not in (None, features):
            raise ValueError(
                f"X has {features} features, but the network takes {self.network.n_features}."
            )
        dtype = dtype_name(self.dtype, self.network)
        free = [h.name for h in self.hyperparameters if not h.fixed] if gradient else []
        # Dense layers in a row are also steps, whose derivatives are the quicker.
        goes_by_steps = self.network._steps and (gradient or not self.network._layers)
        if goes_by_steps:
            return self.network._compiled.describe(self.kind, weight_std, bias_std, free)
        return self.network._compiled_layers.describe(self.kind, weight_std, bias_std, dtype, free)

    def at_every_depth(self, X: Data, Y: Data | None = None) -> Floats:
        """Return the kernel matrix of the network cut off after each activation, all from one pass.

        For `Network.dense(L)`, those are the depths from 1 to L. It takes up to 256, and no convolutions.

        Parameters
        ----------
        X : array of shape (n, d)
        Y : array of shape (m, d), optional
            By default X.

        Returns
        -------
        ndarray of shape (activations, n, m)

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.dense(3, weight_std=2**0.5).ntk().at_every_depth([[1.0]]).ravel().round(9)
        array([4., 6., 8.])
        """
        network = self.network
        if not network._steps or network._shape:
            raise ValueError(
                "Only dense and residual networks and skeletons have a sweep of depths."
            )
        rows, others = checked_pair(X, Y)
        self._describe(rows.shape[1])  # checks the parameters
        scales = (float(self.weight_std), float(self.bias_std))
        return self._sweep(network._compiled.at_every_depth(self.kind, *scales), rows, others)

    def _flatten(self, X: Data, name: str) -> Data:
        return self.network._flatten(X, name)

    def _shaped_like(self, rows: Floats, X: Data) -> Data:
        if self.network._is_ragged:
            return _ragged.shaped_like(rows, X, self.network._shape)
        return super()._shaped_like(rows, X)

    def _wants_its_matrix_kept(self) -> bool:
        # Only a stored matrix can be corrected for float32's rounding errors.
        return dtype_name(self.dtype, self.network) == "float32"

    def _geometry(self, features: int) -> Geometry:
        has_pixels = len(self.network._shape) > 1  # whose low variance needs no warning
        return Geometry(scales_known=not has_pixels)

    def _by_differences(self, X: Rows) -> tuple[Floats, Floats]:
        gram, derivatives = self._room_for(X.shape[0], X.shape[0], len(self.theta))
        gram[:] = self._matrices(X, None, False)[0]
        for derivative, step in zip(derivatives, _LOG_STEP * np.eye(len(self.theta)), strict=True):
            up, down = (
                self.clone_with_theta(self.theta + s)._matrices(X, None, False)[0]
                for s in (step, -step)
            )
            derivative[:] = (up - down) / (2 * _LOG_STEP)
        return gram, derivatives

    def _matrices(self, X: Rows, Y: Rows | None, gradient: bool) -> tuple[Floats, Floats]:
        if gradient and self.network._has_given_dual:
            return self._by_differences(X)
        gram, derivatives = super()._matrices(X, Y, gradient)
        # The core checks each row's own kernel, which bounds the matrix but not its derivatives.
        if derivatives.size and not np.isfinite([derivatives.min(), derivatives.max()]).all():
            raise ValueError(
                "The kernel's gradient overflows float64; rescale the features or lower weight_std."
            )
        return gram, derivatives

    def __repr__(self) -> str:
        scales = f"weight_std={self.weight_std:.3g}, bias_std={self.bias_std:.3g}"
        dtype = "" if self.dtype == "float64" else f", dtype={self.dtype}"
        return f"{self.kind}({self.network._label}, {scales}{dtype})"
