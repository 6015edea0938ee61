"""A network's kernels, as scikit-learn kernels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from sklearn.gaussian_process.kernels import Hyperparameter

from .._kernels.base import Description, NativeKernel
from .._util import checks
from .._util.typing import Floats, Rows

if TYPE_CHECKING:
    from ._network import Network

Bounds = tuple[float, float] | str


class NetworkKernel(NativeKernel):
    """The NTK or the NNGP kernel of a Network. Make one with `net.ntk()` or `net.nngp()`.

    Its hyperparameters are `bias_std` and `weight_std`, in that order in `theta`.
    A `bias_std` of 0 has no logarithm, so it counts as fixed.
    """

    def __init__(
        self,
        network: Network,
        kind: str,
        weight_std: float,
        bias_std: float,
        weight_std_bounds: Bounds,
        bias_std_bounds: Bounds,
    ) -> None:
        self.network = network
        self.kind = kind
        self.weight_std = weight_std
        self.bias_std = bias_std
        self.weight_std_bounds = weight_std_bounds
        self.bias_std_bounds = bias_std_bounds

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
        free = [h.name for h in self.hyperparameters if not h.fixed] if gradient else []
        return self.network._compiled.describe(self.kind, weight_std, bias_std, free)

    def _matrices(self, X: Rows, Y: Rows | None, gradient: bool) -> tuple[Floats, Floats]:
        gram, derivatives = super()._matrices(X, Y, gradient)
        # The core checks each row's own kernel, which bounds the matrix but not its derivatives.
        if derivatives.size and not np.isfinite([derivatives.min(), derivatives.max()]).all():
            raise ValueError(
                "The kernel's gradient overflows float64; rescale the features or lower weight_std."
            )
        return gram, derivatives

    def __repr__(self) -> str:
        scales = f"weight_std={self.weight_std:.3g}, bias_std={self.bias_std:.3g}"
        return f"{self.kind}({self.network._label}, {scales})"
