"""Tune and solve a small Gaussian process, for the analysis of kernels."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import Kernel

from .._kernels.interface import adapt
from .._native import tables
from .._native.abi import Out
from .._native.call import Handle, call
from .._util import arrays
from .._util.typing import Floats, Rows
from .observations import Observations, Originals
from .prior import Prior


class Tuned(NamedTuple):
    """The prior of the highest evidence, and its signal as a share of the targets' variance."""

    prior: Prior
    signal: float


def tune(kernel: Kernel, data: Observations) -> Tuned:
    """Find the kernel's amplitude and the noise."""
    adapter, found = adapt(kernel), np.empty(4)
    call("tune", *data.arguments(), *adapter.describe(data.X).arguments, Out(found))
    amplitude, noise, shared_noise, signal = found.tolist()
    return Tuned(Prior(amplitude / adapter.factor, kernel, noise, shared_noise), signal)


class Moments(NamedTuple):
    """The function's means (m, t) and its variances (m,), which are empty unless they were asked for."""

    means: Floats
    variances: Floats


class Exact:
    """The posterior of a prior on some observations, from one dense factorisation."""

    def __init__(self, prior: Prior, data: Observations) -> None:
        self.data = data
        self.alpha, log_evidence = np.empty(data.Y.shape), np.empty(1)
        results = (Out(self.alpha), Out(log_evidence))
        self._handle = Handle("new_exact", *prior.arguments(data.X), *data.arguments(), *results)
        self.log_evidence = float(log_evidence[0])

    def predict(self, X: Rows, with_variances: bool) -> Moments:
        """Return the moments at some rows."""
        m = X.shape[0]
        rows = sparse.csr_array(X) if sparse.issparse(self.data.X) else arrays.dense(X)
        result = Moments(np.empty((m, self.data.Y.shape[1])), np.empty(m * with_variances))
        outputs = (*tables.out_matrix(result.means), Out(result.variances))
        call("exact_predict", self._handle, *tables.rows(rows), *outputs)
        if not all(np.isfinite(values).all() for values in result):
            raise ValueError("The prediction overflows float64; scale X as the training rows were.")
        return result

    def leave_one_out(self, originals: Originals) -> Moments:
        """Predict some observations, each from all the others."""
        result = Moments(np.empty(originals.Y.shape), np.empty(len(originals.Y)))
        given = (originals.places, *tables.matrix(originals.Y), originals.weights)
        outputs = (*tables.out_matrix(result.means), Out(result.variances))
        call("exact_leave_one_out", self._handle, *given, *outputs)
        return result
