"""Feature scales by a choice of objectives."""

from sklearn.gaussian_process.kernels import Kernel

from .._gp import inspection, scales
from .._gp.controls import Controls
from .._gp.sampler import Sampler
from .._gp.tuning import AnyNTK, GivenKernel, Space, tune
from .._kernels import structure
from .._native.call import Arguments
from .._util import arrays, checks
from .._util.typing import Data, Floats, RandomState
from . import _inputs

_OBJECTIVES = ("evidence", "loo", "kernel_flows", "semi_supervised")
_MOST_UNLABELED = 1000
_HALVES = 8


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
    sampler = Sampler(checks.seed(random_state))
    X = checks.present(X, "X")
    rows = _inputs.rows(kernel, X)
    names = checks.column_names(X)
    origin = None
    if kernel is None:
        origin = inspection.origin_for(rows, None, names)
    else:
        structure.noise_free(kernel)
        if not checks.has_images(X):
            inspection.inspect_for(kernel, rows, names)
    data = scales.dense_sample(
        _inputs.standardized(rows, y).data, origin, Controls(sampler=sampler)
    )
    unlabelled = None
    if X_unlabeled is not None:
        extra = _inputs.rows(kernel, X_unlabeled, "X_unlabeled", rows)
        unlabelled = arrays.dense(extra[sampler.order(extra.shape[0])[:_MOST_UNLABELED]])
        unlabelled = unlabelled if origin is None else unlabelled - origin

    default = AnyNTK(depths=[1], input_biases=[data.typical_norm()])
    space: Space = default if kernel is None else GivenKernel(kernel)
    halves = sampler.halves(len(data), _HALVES)
    objectives: dict[str, Arguments] = {
        "evidence": scales.EVIDENCE,
        "loo": ("loo",),
        "kernel_flows": ("kernel_flows", halves.shape[1], halves),
        "semi_supervised": ("semi_supervised", penalty),
    }
    start = tune(data, space, None, Controls())
    loss = scales.ScaleLoss(
        objectives[objective], start, data, free_size=True, free_noise=True, unlabelled=unlabelled
    )
    found = scales.learn_scales(loss, verbose=verbose)
    return scales.balanced(found) if kernel is None else found
