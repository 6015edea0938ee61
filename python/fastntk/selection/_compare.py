"""All criteria of several kernels, in one table."""

from collections.abc import Iterator, Mapping, Sequence

from sklearn.gaussian_process.kernels import Kernel

from .._gp import inspection
from .._gp.exact import tune
from .._kernels import structure
from .._util import checks
from .._util.typing import Data, RandomState
from . import _inputs
from ._criteria import Criteria, rademacher_bound


class Comparison(dict[str, list[str | float]]):
    """A dict of columns, with an entry for each kernel.

    It prints as a table, and suits `pandas.DataFrame`.

    Examples
    --------
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import compare_kernels
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.gaussian_process.kernels import RBF
    >>> kernels = {"ntk": NeuralTangentKernel(), "rbf": RBF(0.1)}
    >>> table = compare_kernels(kernels, *make_friedman1(100, random_state=0))
    >>> table["kernel"]
    ['ntk', 'rbf']
    """

    def __repr__(self) -> str:
        lines = [
            [name, *(f"{v:.4g}" if isinstance(v, float) else str(v) for v in values)]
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

    The Rademacher bound is that of the ball of the fit's norm, and the local one has radius 0.1.

    Parameters
    ----------
    kernels : mapping of names to kernels, or a list of kernels
    X : array of shape (n, d)
        Repeated rows are merged as in NTKRegressor.
    y : array of shape (n,) or (n, t)
        Real targets are standardised. Two classes become ±1, and add the margin.
    X_unlabeled : array of shape (m, d), optional
        It adds the predictive variance.
    random_state : int, RandomState, Generator or None, default=0

    Returns
    -------
    Comparison

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.selection import compare_kernels
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.gaussian_process.kernels import RBF
    >>> kernels = {"ntk": NeuralTangentKernel(), "rbf": RBF(0.1)}
    >>> table = compare_kernels(kernels, *make_friedman1(100, random_state=0))
    >>> table["kernel"][np.argmax(table["log_evidence"])]
    'ntk'
    """
    if isinstance(kernels, Kernel) or not len(kernels):
        raise ValueError("kernels must be a list or a dictionary with at least one kernel.")
    if isinstance(kernels, Mapping):
        named = list(kernels.items())
    else:
        named = [(repr(kernel), kernel) for kernel in kernels]
    X = checks.present(X, "X")
    are_pixels = checks.has_images(X)
    for _, kernel in named:  # one kernel that takes images flattens them for all
        X = structure.flattened(kernel, X)
        if X_unlabeled is not None:
            X_unlabeled = structure.flattened(kernel, X_unlabeled, "X_unlabeled")
    rows = _inputs.rows(None, X)
    for _, kernel in named:
        _inputs.require_dense_fit(kernel, rows)
        if not are_pixels:
            inspection.inspect_for(kernel, rows, checks.column_names(X))
    training = _inputs.standardized(rows, y)
    seed = checks.seed(random_state)
    table = Comparison()
    for name, kernel in named:
        table.setdefault("kernel", []).append(str(name))
        for column, value in _measure(kernel, training, X_unlabeled, seed):
            table.setdefault(column, []).append(value)
    return table


def _measure(
    kernel: Kernel, training: _inputs.Standardized, X_unlabeled: Data | None, seed: int
) -> Iterator[tuple[str, float]]:
    data = training.data
    prior = tune(kernel, data).prior
    criteria = Criteria(prior, data, training.originals)
    yield "amplitude", prior.amplitude
    yield "noise", prior.unit_noise
    yield "log_evidence", criteria.log_evidence()
    yield "loo_error", criteria.loo_error()
    yield "fit_norm", criteria.fit_norm()
    if training.is_binary:
        yield "margin", criteria.margin()
    signal = prior.amplitude * kernel
    yield "rademacher_bound", rademacher_bound(signal, data.X, criteria.fit_norm())
    yield "local_rademacher_bound", criteria.local_rademacher_bound(0.1)
    yield "kernel_flows_rho", criteria.kernel_flows_rho(10, seed)
    yield "spectral_entropy", criteria.spectral_entropy()
    if X_unlabeled is not None:
        yield "predictive_variance", criteria.predictive_variance(X_unlabeled)
