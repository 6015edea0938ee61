"""One view of an exactly fitted Gaussian process, ours or scikit-learn's."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Kernel

from .._gp.factor import Factor
from .._util.typing import Floats, Rows
from .base import NTKEstimator


class Fitted(NamedTuple):
    """Standardised targets Y at rows X, with the covariance kernel(X) + diag(extra).

    `kernel` may hold white noise, which only `kernel(X)` shows. Ours does not: with
    large weights, it would cancel against `extra`.
    """

    kernel: Kernel
    whole_kernel: Kernel  # as the model shows it
    X: Rows
    Y: Floats
    extra: Floats
    new_extra: float  # of a row that is yet to be observed
    means: Floats  # the targets are these plus the deviations times Y
    deviations: Floats
    whiten: Callable[[Floats], Floats]  # by the factor of that covariance


def view(model: BaseEstimator) -> Fitted:
    """Read a fitted estimator of ours, or a GaussianProcessRegressor."""
    if not isinstance(model, NTKEstimator | GaussianProcessRegressor):
        raise TypeError(
            f"Expected NTKRegressor, NTKClassifier or GaussianProcessRegressor, "
            f"not a {type(model).__name__}. "
            "From a pipeline, pass the last step and rows that the earlier steps have transformed."
        )
    if not hasattr(model, "kernel_"):
        raise NotFittedError(f"This {type(model).__name__} is not fitted yet; call fit first.")
    return _ours(model) if isinstance(model, NTKEstimator) else _scikit_learns(model)


def _ours(model: NTKEstimator) -> Fitted:
    model._require_kernel("choice of queries or matching", "the new rows' own kernel")
    if len(model._model.processes) > 1:
        raise ValueError(
            "This needs one posterior, but these targets have processes of their own; "
            "fit a model to the target that matters."
        )
    if model.solver_ != "cholesky":
        raise ValueError(
            f"This needs the exact posterior, but solver_ is {model.solver_!r}; "
            "fit with solver='cholesky'."
        )
    process = model._model
    (prior,) = process.priors
    Y, noises, new_noise = process.observations()
    return Fitted(
        kernel=prior._replace(noise=0.0, shared_noise=0.0).as_kernel(),
        whole_kernel=prior.as_kernel(),
        X=process.rows,
        Y=Y,
        extra=noises,
        new_extra=new_noise,
        means=np.array(process.processes[0]["scale"]["means"]),
        deviations=process.deviations,
        whiten=process.whiten,
    )


def _scikit_learns(model: GaussianProcessRegressor) -> Fitted:
    Y = np.reshape(model.y_train_, (len(model.y_train_), -1))
    extra = np.broadcast_to(model.alpha, len(Y))
    return Fitted(
        kernel=model.kernel_,
        whole_kernel=model.kernel_,
        X=model.X_train_,
        Y=Y,
        extra=extra,
        new_extra=float(np.mean(extra)),
        means=model._y_train_mean,
        deviations=model._y_train_std,
        whiten=Factor(np.ascontiguousarray(model.L_.T)).whiten,
    )
