"""A kernel that is built around one other, and has that one's hyperparameters."""

from sklearn.gaussian_process.kernels import Hyperparameter, Kernel

from .._util.typing import Floats
from .gradients import WithInputGradient


class WrappedKernel(WithInputGradient):
    """Its other parameters stay fixed."""

    kernel: Kernel

    def get_params(self, deep: bool = True) -> dict[str, object]:
        """Return the parameters.

        Parameters
        ----------
        deep : bool, default=True
            Whether to add those of the inner kernel, as `kernel__name`.

        Returns
        -------
        dict

        Examples
        --------
        >>> from fastntk import NeuralTangentKernel, ScaledKernel
        >>> ScaledKernel(NeuralTangentKernel(depth=5), [2.0]).get_params()["kernel__depth"]
        5
        """
        inner = self.kernel.get_params() if deep else {}
        nested = {f"kernel__{name}": value for name, value in inner.items()}
        return {**super().get_params(deep=False), **nested}

    @property
    def hyperparameters(self) -> list[Hyperparameter]:
        """Those of the inner kernel."""
        return [h._replace(name=f"kernel__{h.name}") for h in self.kernel.hyperparameters]

    @property
    def theta(self) -> Floats:
        """That of the inner kernel."""
        return self.kernel.theta

    @theta.setter
    def theta(self, theta: Floats) -> None:
        self.kernel.theta = theta

    @property
    def bounds(self) -> Floats:
        """Those of the inner kernel."""
        return self.kernel.bounds
