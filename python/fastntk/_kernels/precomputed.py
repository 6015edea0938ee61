"""What stands for the kernel of a fit to a precomputed matrix."""

from typing import NoReturn

from sklearn.gaussian_process.kernels import Kernel

from .._util.typing import Data


class Precomputed(Kernel):
    """Stands for a kernel of which only a matrix is known. Its rows are positions in that."""

    def __init__(self) -> None:
        pass  # scikit-learn reads the parameters from this signature

    def __call__(self, X: Data, Y: Data | None = None, eval_gradient: bool = False) -> NoReturn:
        raise ValueError("A precomputed kernel cannot be evaluated; call the kernel that made it.")

    def diag(self, X: Data) -> NoReturn:
        self(X)

    def is_stationary(self) -> bool:
        return False

    def __repr__(self) -> str:
        return "precomputed"
