"""The covariance that a Gaussian process assumes."""

from typing import NamedTuple

from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, WhiteKernel

from .._kernels.interface import adapt
from .._kernels.ntk import bounds_around
from .._native.call import Arguments
from .._util.typing import Floats, Rows


class Prior(NamedTuple):
    """The function has covariance amplitude·kernel; a row of weight w adds shared_noise + noise/w."""

    amplitude: float
    kernel: Kernel
    noise: float
    shared_noise: float = 0.0

    def arguments(self, X: Rows) -> Arguments:
        """Describe it to the core, for rows like X."""
        adapter = adapt(self.kernel)
        noises = (float(self.noise), float(self.shared_noise))
        return (self.amplitude * adapter.factor, *adapter.describe(X).arguments, *noises)

    @property
    def unit_noise(self) -> float:
        """The noise variance of a row of weight 1."""
        return self.shared_noise + self.noise

    def signal(self, X: Rows) -> Floats:
        """Return the function's covariance at some rows."""
        return self.amplitude * self.kernel(X)

    def as_kernel(self) -> Kernel:
        """Return the same covariance, for unit weights, as a scikit-learn kernel."""
        signal = ConstantKernel(self.amplitude, bounds_around(self.amplitude)) * self.kernel
        noise = self.unit_noise
        return signal + WhiteKernel(noise, bounds_around(noise)) if noise else signal
