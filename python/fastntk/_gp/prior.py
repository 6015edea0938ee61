"""The covariance that a Gaussian process assumes."""

from typing import NamedTuple

from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, WhiteKernel

from .._kernels.interface import Adapter, adapt
from .._kernels.known import KnownEntries
from .._kernels.ntk import bounds_around
from .._native.call import Arguments
from .._util.typing import Floats, Rows


class Prior(NamedTuple):
    """The function has covariance amplitude·kernel; a row of weight w adds noise/w."""

    amplitude: float
    kernel: Kernel
    noise: float
    #: As for `adapt`. It is set for the fits of format 1, which chose their neighbours so.
    plain_distance: bool = False
    #: The kernel's matrix on the training rows, if that is kept.
    known: KnownEntries | None = None

    @property
    def adapter(self) -> Adapter:
        """The interface to the kernel."""
        return adapt(self.kernel, plain_distance=self.plain_distance, known=self.known)

    def arguments(self, X: Rows) -> Arguments:
        """Describe it to the core, for rows like X."""
        adapter = self.adapter
        return (self.amplitude * adapter.factor, *adapter.describe(X).arguments, self.noise)

    def extended(self, X: Rows) -> "Prior":
        """Return the same prior for more training rows. Any kept matrix gains their entries."""
        if self.known is None:
            return self
        return self._replace(known=KnownEntries(self.kernel, X, self.known(X)))

    def variances(self, X: Rows) -> Floats:
        """Return the function's variance at each row."""
        return self.amplitude * self.adapter.diagonal(X)

    def signal(self, X: Rows) -> Floats:
        """Return the function's covariance at some rows."""
        return self.amplitude * self.kernel(X)

    def as_kernel(self) -> Kernel:
        """Return the same covariance, for unit weights, as a scikit-learn kernel."""
        signal = ConstantKernel(self.amplitude, bounds_around(self.amplitude)) * self.kernel
        return signal + WhiteKernel(self.noise, bounds_around(self.noise)) if self.noise else signal
