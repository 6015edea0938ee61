"""Choose a kernel, its feature scales, and what to measure next."""

from .._util.pickling import by_public_path as _by_public_path
from ._compare import Comparison, compare_kernels
from ._criteria import (
    fit_norm,
    kernel_flows_rho,
    local_rademacher_bound,
    log_evidence,
    loo_error,
    margin,
    predictive_variance,
    rademacher_bound,
    spectral_entropy,
)
from ._linear import LinearPosterior
from ._queries import select_queries
from ._scales import learn_feature_scales

__all__ = [
    "Comparison",
    "LinearPosterior",
    "compare_kernels",
    "fit_norm",
    "kernel_flows_rho",
    "learn_feature_scales",
    "local_rademacher_bound",
    "log_evidence",
    "loo_error",
    "margin",
    "predictive_variance",
    "rademacher_bound",
    "select_queries",
    "spectral_entropy",
]

_by_public_path(__name__, __all__)
