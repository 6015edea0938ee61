"""What a fit is given: an estimator's checked parameters, and its checked data."""

from collections.abc import Sequence
from typing import NamedTuple

from sklearn.gaussian_process.kernels import Kernel

from .._util.typing import Data, Floats, Rows


class Settings(NamedTuple):
    """What a fit may choose and use; see gp.Config. None, or no candidates, leaves a choice open."""

    depths: Sequence[int]
    input_biases: Sequence[float]
    bias: float | None
    noise: float | None
    kernel: Kernel | None  # takes the place of the first three
    tune_kernel: bool
    per_target: bool
    learn_scales: bool
    given_scales: Data | None  # checked once the number of features is known
    solver: str
    max_memory: float
    n_neighbors: int
    tol: float | None
    max_iter: int
    seed: int
    verbose: bool
    on_cluster: bool
    #: Whether to warn of rows that suit the given kernel badly. Pixels are taken as they are.
    inspect_rows: bool


class Problem(NamedTuple):
    """Rows X (n, d), targets Y (n, t) and weights (n,), with any names of their columns."""

    X: Rows
    Y: Floats  # for classes, one column of their positions
    weights: Floats
    feature_names: Sequence[object] = ()
    target_names: Sequence[object] = ()
    #: Those of Y, (n, t) and in its units, if they are known.
    noise_variances: Floats | None = None
    classes: Sequence[object] = ()
    #: A factor for each class, or "balanced".
    class_weights: Floats | str | None = None
