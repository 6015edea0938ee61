"""Read the estimators' parameters."""

import math
import re
from collections.abc import Callable, Iterable
from typing import TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.gaussian_process.kernels import Kernel

from .._gp.settings import Settings
from .._kernels import structure
from .._kernels.ntk import MAX_DEPTH
from .._kernels.precomputed import Precomputed
from .._util import checks, dask_arrays
from .._util.typing import Data
from .._util.warn import warn
from . import precomputed

T = TypeVar("T")

_SOLVERS = ("cholesky", "iterative", "neighbors")
_MAX_NEIGHBORS = 127  # solver.MaxNeighbors


def _is_auto(value: object, name: str) -> bool:
    if isinstance(value, str) and value != "auto":
        raise ValueError(f"{name} must be 'auto' or numeric, not {value!r}.")
    return isinstance(value, str)


def _candidates(value: object, name: str, read: Callable[[object, str], T]) -> list[T]:
    """Return the checked candidates, or none for "auto"."""
    if _is_auto(value, name):
        return []
    values = list(value) if isinstance(value, Iterable) and np.iterable(value) else [value]
    if not values:
        raise ValueError(f"{name} is an empty list; give at least one candidate, or 'auto'.")
    return [read(candidate, name) for candidate in values]


def _number(value: object, name: str, infinite: bool = False) -> float | None:
    """Return the checked number, or None for "auto"."""
    return None if _is_auto(value, name) else checks.real(value, name, infinite=infinite)


def _depth(value: object, name: str) -> int:
    return checks.whole(value, name, 0, MAX_DEPTH)


def read_bytes(value: object) -> float:
    """Read `max_memory`."""
    if value is None:
        return math.inf
    if not isinstance(value, str):
        return checks.real(value, "max_memory", positive=True, infinite=True)
    found = re.fullmatch(r"\s*(\d+\.?\d*)\s*([KMGT])(I?)B?\s*", value.upper())
    if not found:
        raise ValueError(
            f"max_memory must be None, a number of bytes or a size like '2GB', not {value!r}."
        )
    number, prefix, binary = found.groups()
    return float(number) * (1024 if binary else 1000) ** (1 + "KMGT".index(prefix))


def is_precomputed(estimator: BaseEstimator) -> bool:
    """Return whether the estimator's parameters ask for a matrix in the place of rows."""
    return isinstance(estimator.kernel, str) and estimator.kernel == precomputed.NAME


def _given_kernel(estimator: BaseEstimator) -> Kernel | None:
    if estimator.kernel is None:
        return None
    for name in ("depth", "input_bias", "bias"):
        if not _is_auto(getattr(estimator, name), name):
            raise ValueError(f"{name} cannot be given beside kernel; set it in the kernel instead.")
    if not is_precomputed(estimator):
        return clone(structure.noise_free(estimator.kernel))
    if estimator.feature_scales is not None or estimator.tune_kernel:
        raise ValueError(
            "feature_scales and tune_kernel need the rows and the kernel itself, "
            "which kernel='precomputed' lacks; leave them out, or pass the kernel."
        )
    if estimator.solver not in ("auto", "cholesky"):
        raise ValueError(
            f"solver={estimator.solver!r} looks for each row's neighbours, but with "
            "kernel='precomputed' there are no rows; use solver='auto', or the kernel itself."
        )
    return Precomputed()


def read(estimator: BaseEstimator, X: Data) -> Settings:
    """Check an estimator's parameters, for X as the user gave it."""
    if estimator.solver not in ("auto", *_SOLVERS):
        raise ValueError(
            f"solver must be 'auto' or one of {list(_SOLVERS)}, not {estimator.solver!r}."
        )
    checks.flag(estimator.warm_start, "warm_start")
    learn_scales = _is_auto(estimator.feature_scales, "feature_scales")
    per_target = isinstance(estimator.noise, str) and estimator.noise == "per_target"
    is_tol_open = _is_auto(estimator.tol, "tol")
    kernel = _given_kernel(estimator)
    takes_items = kernel is not None and structure.takes_items(kernel)
    if estimator.tune_kernel and kernel is not None and not kernel.n_dims:
        warn("tune_kernel changes nothing, since this kernel has no free hyperparameters.")
    settings = Settings(
        depths=_candidates(estimator.depth, "depth", _depth),
        input_biases=_candidates(estimator.input_bias, "input_bias", checks.real),
        bias=_number(estimator.bias, "bias", infinite=True),
        noise=None if per_target else _number(estimator.noise, "noise"),
        kernel=kernel,
        tune_kernel=checks.flag(estimator.tune_kernel, "tune_kernel"),
        per_target=per_target,
        learn_scales=learn_scales,
        given_scales=None if learn_scales else estimator.feature_scales,
        solver=estimator.solver,
        max_memory=read_bytes(estimator.max_memory),
        n_neighbors=checks.whole(estimator.n_neighbors, "n_neighbors", 1, _MAX_NEIGHBORS),
        tol=None if is_tol_open else checks.real(estimator.tol, "tol", positive=True),
        max_iter=checks.whole(estimator.max_iter, "max_iter", 1),
        seed=checks.seed(estimator.random_state),
        verbose=bool(estimator.verbose),
        on_cluster=dask_arrays.is_dask(X),
        inspect_rows=not (takes_items or checks.has_images(X)),
    )
    return _for_items(settings) if takes_items else settings


def _for_items(settings: Settings) -> Settings:
    """Return the settings for graphs, sequences or nodes, which have no features and no neighbours."""
    if settings.learn_scales or settings.given_scales is not None:
        raise ValueError("Graphs, sequences and nodes have no feature_scales; leave them out.")
    if settings.solver not in ("auto", "cholesky"):
        raise ValueError(
            f"solver={settings.solver!r} looks for each row's neighbours, which graphs, sequences "
            "and nodes lack; use solver='auto'."
        )
    return settings._replace(solver="cholesky")
