"""Feature scales by a choice of objectives."""

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._gp import inspection
from .._kernels import structure
from .._kernels.interface import adapt
from .._native import tables
from .._native.abi import Out
from .._native.call import Arguments, budget, call
from .._native.progress import progress
from .._util import checks
from .._util.typing import Data, Floats, RandomState
from . import _inputs

_OBJECTIVES = ("evidence", "loo", "kernel_flows", "semi_supervised")


def learn_feature_scales(
    X: Data,
    y: Data,
    objective: str = "evidence",
    *,
    kernel: Kernel | None = None,
    X_unlabeled: Data | None = None,
    variance_weight: float = 1.0,
    random_state: RandomState = 0,
    verbose: bool = False,
) -> Floats:
    """Return one scale per feature, learned on up to 2,000 rows under the estimators' prior.

    Pass the result to an estimator as `feature_scales`, or multiply X by it.

    Parameters
    ----------
    X : array of shape (n, d)
    y : array of shape (n,) or (n, t)
        Real targets, or two classes.
    objective : str, default="evidence"
        Or "loo", the leave-one-out error; "kernel_flows", its ρ; or "semi_supervised".
    kernel : Kernel, optional
        By default the NTK of depth 1, whose biases are fitted too; the scales then
        have geometric mean 1. Kernels other than fastntk's are differentiated
        numerically, at the cost of two matrices for each feature.
    X_unlabeled : array of shape (m, d), optional
    variance_weight : float, default=1
        "semi_supervised" is the evidence per row, less this times the mean
        predictive variance at `X_unlabeled`.
    random_state : int, RandomState, Generator or None, default=0
    verbose : bool, default=False

    Returns
    -------
    ndarray of shape (d,)

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk.selection import learn_feature_scales
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> print(learn_feature_scales(X, np.sin(2 * X[:, 1])).argmax())
    1
    """
    if objective not in _OBJECTIVES:
        raise ValueError(f"objective must be one of {list(_OBJECTIVES)}, not {objective!r}.")
    if (objective == "semi_supervised") != (X_unlabeled is not None):
        raise ValueError("X_unlabeled goes with objective='semi_supervised'; give both or neither.")
    penalty = checks.real(variance_weight, "variance_weight")
    seed = checks.seed(random_state)
    X = checks.present(X, "X")
    rows = _inputs.rows(kernel, X)
    names = checks.column_names(X)
    origin = None
    if kernel is None:
        origin = inspection.origin_for(rows, names)
    else:
        structure.noise_free(kernel)
        if not checks.has_images(X):
            inspection.inspect_for(kernel, rows, names)
    data = _inputs.standardized(rows, y).data
    unlabelled = rows[:0]
    if X_unlabeled is not None:
        unlabelled = _inputs.rows(kernel, X_unlabeled, "X_unlabeled", rows)

    # The core draws the halves for ρ itself.
    further: dict[str, Arguments] = {
        "kernel_flows": (1, np.empty(0, np.int64)),
        "semi_supervised": (penalty,),
    }
    dense_row = np.zeros((1, rows.shape[1]))  # the core makes its sample dense
    given = (False,) if kernel is None else (True, *adapt(kernel).describe(dense_row).arguments)
    scales = np.empty(rows.shape[1])
    with progress(bool(verbose)) as bars:
        call(
            "learn_scales",
            bars,
            objective,
            *further.get(objective, ()),
            *data.arguments(),
            *tables.rows(unlabelled),
            tables.optional_vector(origin),
            budget(),
            seed,
            *given,
            Out(scales),
        )
    return scales
