"""The neural tangent kernel of a fully connected ReLU network."""

import math

import numpy as np
from sklearn.gaussian_process.kernels import Hyperparameter

from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, call
from .._util import checks, memory
from .._util.typing import Data, Floats, Result, Rows
from .base import Description, Geometry, NativeKernel

MAX_DEPTH = 10_000


class NeuralTangentKernel(NativeKernel):
    """The neural tangent kernel of an infinitely wide, fully connected ReLU network.

    With `a` and `b` two functions of the cosine of the rows x and z::

        Θ(x, z) = |x| |z| a(cosine) + bias² b(cosine)
        k(x, z) = Θ / ((depth + 1) (1 + bias²))

    so k(x, x) = 1 for a row of norm 1. An entry costs O(features) at any depth.

    Parameters
    ----------
    depth : int, default=3
        The number of hidden layers, from 0 to 10,000.
    bias : float, default=0.1
        The scale β of the network's biases, which start at zero. If fixed, it may
        be 0 or, when `normalize` is true, infinite.
    bias_bounds : pair of floats or "fixed", default=(1e-5, 1e5)
        The range in which a Gaussian process tunes `bias`.
    normalize : bool, default=True
        Whether to return k, or Θ itself.
    input_bias : float, default=0.0
        A constant appended to every row. Without it the kernel is linear along
        each ray from the origin, and cannot fit most data with few features.
        About the norm of a typical row works well.
    feature_scales : array of shape (features,), optional
        Positive factors for the features, applied before `input_bias` is appended.
        They follow `bias` in `theta`.
    feature_scales_bounds : pair of floats or "fixed", default=(1e-3, 1e3)
        The range in which a Gaussian process tunes them.
    origin : array of shape (features,), optional
        A point that is subtracted from every row, before anything else. The kernel
        sees directions from it, so it should lie among the rows.
    input_bias_bounds : pair of floats or "fixed", default="fixed"
        The range in which a Gaussian process tunes an `input_bias` above 0. It then comes last in `theta`.

    References
    ----------
    Jacot, Gabriel and Hongler (2018); Lencevicius (2022), arXiv:2208.03761.

    Examples
    --------
    >>> from fastntk import NeuralTangentKernel
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.svm import SVC
    >>> X, y = load_iris(return_X_y=True)
    >>> kernel = NeuralTangentKernel(depth=3, input_bias=1)
    >>> kernel(X).shape
    (150, 150)
    >>> SVC(kernel=kernel).fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    # For kernels that were pickled without them.
    origin: Data | None = None
    input_bias_bounds: tuple[float, float] | str = "fixed"

    def __init__(
        self,
        depth: int = 3,
        bias: float = 0.1,
        bias_bounds: tuple[float, float] | str = (1e-5, 1e5),
        *,
        normalize: bool = True,
        input_bias: float = 0.0,
        feature_scales: Data | None = None,
        feature_scales_bounds: tuple[float, float] | str = (1e-3, 1e3),
        origin: Data | None = None,
        input_bias_bounds: tuple[float, float] | str = "fixed",
    ) -> None:
        self.depth = depth
        self.bias = bias
        self.bias_bounds = bias_bounds
        self.normalize = normalize
        self.input_bias = input_bias
        self.feature_scales = feature_scales
        self.feature_scales_bounds = feature_scales_bounds
        self.origin = origin
        self.input_bias_bounds = input_bias_bounds

    @property
    def hyperparameter_bias(self) -> Hyperparameter:
        """The specification of `bias`, for scikit-learn's optimisers."""
        return Hyperparameter("bias", "numeric", self.bias_bounds)

    @property
    def hyperparameter_feature_scales(self) -> Hyperparameter:
        """The specification of `feature_scales`."""
        count = np.size(self.feature_scales)  # type: ignore[arg-type]
        return Hyperparameter("feature_scales", "numeric", self.feature_scales_bounds, count)

    @property
    def hyperparameter_input_bias(self) -> Hyperparameter:
        """The specification of `input_bias`. One of 0 has no logarithm, so it counts as fixed."""
        bounds = self.input_bias_bounds if self.input_bias else "fixed"
        return Hyperparameter("input_bias", "numeric", bounds)

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        """The specifications of `bias`, of any `feature_scales`, and of an `input_bias` that is free."""
        scales = [] if self.feature_scales is None else [self.hyperparameter_feature_scales]
        input_bias = self.hyperparameter_input_bias
        return [self.hyperparameter_bias, *scales, *([] if input_bias.fixed else [input_bias])]

    def __call__(
        self, X: Data, Y: Data | None = None, eval_gradient: bool = False, *, Z: Data | None = None
    ) -> Result:
        """Return the kernel matrix.

        Parameters
        ----------
        X : array of shape (n, d)
        Y : array of shape (m, d), optional
            By default X.
        eval_gradient : bool, default=False
            Only without Y.
        Z : array of shape (m, d), optional
            scikit-ntk's name for `Y`.

        Returns
        -------
        K : ndarray of shape (n, m)
        gradient : ndarray of shape (n, n, len(theta))
            Only with `eval_gradient`: the derivatives in the logarithms of the free hyperparameters.

        Examples
        --------
        >>> from fastntk import NeuralTangentKernel
        >>> kernel = NeuralTangentKernel(depth=3)
        >>> kernel([[1, 0], [0, 1]]).round(2)
        array([[1.  , 0.27],
               [0.27, 1.  ]])
        """
        if Y is not None and Z is not None:
            raise TypeError("Y and Z are two names for one argument; pass only one.")
        return super().__call__(X, Y if Z is None else Z, eval_gradient)

    def _settings(self, features: int) -> Arguments:
        """Return the checked parameters, as `relu` in ntkcore/binding/decode.go reads them."""
        depth = checks.whole(self.depth, "depth", 0, MAX_DEPTH)
        normalize = checks.flag(self.normalize, "normalize")
        bias = checks.real(self.bias, "bias", infinite=True)
        if bias == math.inf and not normalize:
            raise ValueError("An infinite bias needs normalize=True.")
        input_bias = checks.real(self.input_bias, "input_bias")
        geometry = self._geometry(features)
        vectors = map(tables.optional_vector, (geometry.scales, geometry.origin))
        return (depth, bias, normalize, input_bias, *vectors)

    def _geometry(self, features: int) -> Geometry:
        origin, scales = self.origin, self.feature_scales
        return Geometry(
            origin=None if origin is None else checks.per_feature(origin, "origin", features),
            scales=None if scales is None else checks.scales(scales, features),
        )

    def _distance(self, features: int) -> Arguments:
        return ("relu", *self._settings(features))

    def _describe(self, features: int, gradient: bool = False) -> Description:
        free_bias = gradient and not self.hyperparameter_bias.fixed
        arguments = ("relu with derivative" if free_bias else "relu", *self._settings(features))
        return Description(arguments, 30, 3e4 * self.depth, derivatives=int(free_bias))

    def _matrices(self, X: Rows, Y: Rows | None, gradient: bool) -> tuple[Floats, Floats]:
        free = [h.name for h in self.hyperparameters if not h.fixed] if gradient else []
        if set(free) <= {"bias"}:
            return super()._matrices(X, Y, gradient)
        n, features = X.shape
        scales = features if "feature_scales" in free else 0
        description = self._describe(features, gradient)
        memory.require(
            8 * n * n * scales,
            "The gradient in every scale",
            "Use NTKRegressor(feature_scales='auto').",
        )
        starts = np.cumsum([description.derivatives, scales, "input_bias" in free])
        gram, derivatives = self._room_for(n, n, int(starts[-1]))
        by_bias, *others = np.split(derivatives, starts[:-1])
        self._fill(description, X, None, gram, by_bias)
        for operation, own in zip(
            ("scale_derivatives", "input_bias_derivative"), others, strict=True
        ):
            if len(own):
                arguments = (*self._settings(features), *tables.rows(X), Out(own))
                call(operation, *arguments, work=description.work(X, own.size))
        return gram, derivatives

    def _output_scale(self, features: int) -> float:
        """Return the factor on the output of the network whose NTK this is."""
        result = np.empty(1)
        call("output_scale", *self._settings(features), Out(result), work=0)
        return float(result[0])

    def __repr__(self) -> str:
        bias = f"{self.bias:.3g}" if isinstance(self.bias, float) else repr(self.bias)
        parts = [f"depth={self.depth}", f"bias={bias}"]
        if not self.normalize:
            parts.append("normalize=False")
        if self.input_bias:
            parts.append(f"input_bias={self.input_bias:.3g}")
        for name in ("feature_scales", "origin"):
            if (values := getattr(self, name)) is not None:
                text = np.array2string(np.ravel(values), precision=3, separator=", ", threshold=10)
                parts.append(f"{name}={text}")
        return f"{type(self).__name__}({', '.join(parts)})"


def bounds_around(value: float) -> tuple[float, float]:
    """Return scikit-learn's default bounds, widened to hold this value."""
    return min(1e-5, value / 10), max(1e5, value * 10)


def tuned_ntk(
    depth: int,
    bias: float,
    input_bias: float,
    scales: Floats | None = None,
    origin: Floats | None = None,
) -> NeuralTangentKernel:
    """Return the kernel, with bounds that hold its bias."""
    bounds = bounds_around(bias) if 0 < bias < math.inf else "fixed"
    return NeuralTangentKernel(
        depth, bias, bounds, input_bias=input_bias, feature_scales=scales, origin=origin
    )
