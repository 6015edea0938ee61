"""An estimator's checked parameters."""

from typing import NamedTuple

from sklearn.gaussian_process.kernels import Kernel

from .._kernels.known import KnownEntries
from .._util import checks, memory
from .._util.typing import Data
from .controls import Controls
from .tuning import AnyNTK


class Settings(NamedTuple):
    """What a fit may choose, and what it may use."""

    ntk: AnyNTK
    kernel: Kernel | None  # takes the place of `ntk`
    tune_kernel: bool  # whether the given kernel's own hyperparameters are free
    noise: float | None  # None to tune it
    per_target: bool  # whether each target gets a process of its own
    learn_scales: bool
    given_scales: Data | None  # checked once the number of features is known
    solver: str
    controls: Controls
    #: Whether to warn of rows that suit the given kernel badly. Pixels are taken as they are.
    inspect_rows: bool = True
    #: The kernel's matrix on the training rows, once that is known.
    known: KnownEntries | None = None

    @property
    def learns_kernel(self) -> bool:
        """Whether a given kernel depends on the targets in the end."""
        return self.kernel is not None and (self.tune_kernel or self.learn_scales)

    def for_input(self, X: Data) -> "Settings":
        """Return the settings for X as the user gave it."""
        return self._replace(inspect_rows=self.inspect_rows and not checks.has_images(X))

    def budget(self) -> float:
        """Return the bytes that a fit may take now."""
        return min(self.controls.budget, memory.available_bytes())

    def keeping(self, known: KnownEntries) -> "Settings":
        """Return the settings for a fit that holds this matrix, within the same budget."""
        controls = self.controls._replace(budget=max(self.controls.budget - known.matrix.nbytes, 0))
        return self._replace(known=known, controls=controls)
