"""All criteria of several kernels, in one table."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.gaussian_process.kernels import Kernel

from .._gp.controls import Controls
from .._gp.tuning import GivenKernel, tune
from .._util import checks
from .._util.typing import Data, RandomState
from . import _inputs
from ._criteria import Criteria, rademacher_bound


class Comparison(dict[str, list[Any]]):
    """Columns by name, with an entry for each kernel. It prints as a table, and suits `pandas.DataFrame`."""

    def __repr__(self) -> str:
        lines = [
            [name, *(f"{v:.4g}" if isinstance(v, float) else v for v in values)]
            for name, values in self.items()
        ]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in lines
        )


def compare_kernels(
    kernels: Mapping[str, Kernel] | Sequence[Kernel],
    X: Data,
    y: Data,
    X_unlabeled: Data | None = None,
    *,
    random_state: RandomState = 0,
) -> Comparison:
    """Fit each kernel's amplitude and noise by the evidence, and then measure every criterion.

    Real targets are standardised. Two classes become ±1, and add the margin.
    Repeated rows are merged as in NTKRegressor. The Rademacher bound is that of the
    ball of the fit's norm, and the local one has radius 0.1. `X_unlabeled` adds the
    predictive variance.
    """
    if isinstance(kernels, Kernel) or not len(kernels):
        raise ValueError("kernels must be a list or a dictionary with at least one kernel.")
    named = (
        list(kernels.items()) if isinstance(kernels, Mapping) else [(repr(k), k) for k in kernels]
    )
    for _, kernel in named:
        rows = _inputs.dense_problem(kernel, X)
    (data, binary), seed, table = (
        _inputs.normalized(rows, y),
        checks.seed(random_state),
        Comparison(),
    )
    for name, kernel in named:
        prior = tune(data, GivenKernel(kernel), None, Controls()).prior
        criteria = Criteria(prior, data)
        line = {
            "kernel": str(name),
            "amplitude": prior.amplitude,
            "noise": prior.noise,
            "log_evidence": criteria.log_evidence(),
            "loo_error": criteria.loo_error(),
            "fit_norm": criteria.fit_norm(),
            "margin": criteria.margin() if binary else None,
            "rademacher_bound": rademacher_bound(
                prior.amplitude * kernel, data.X, criteria.fit_norm()
            ),
            "local_rademacher_bound": criteria.local_rademacher_bound(0.1),
            "kernel_flows_rho": criteria.kernel_flows_rho(10, seed),
            "spectral_entropy": criteria.spectral_entropy(),
            "predictive_variance": None
            if X_unlabeled is None
            else criteria.predictive_variance(X_unlabeled),
        }
        for column, value in line.items():
            if value is not None:
                table.setdefault(column, []).append(value)
    return table
