"""Feature scales beside scikit-learn's process with an anisotropic Matérn ½ kernel.

A whole fit of the peer takes over ten minutes. So it is stopped early, which makes the speed-up a
lower bound, and its error comes from the same model and optimiser with a cheaper, equal gradient.
"""

import signal
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from fastntk import NTKRegressor
from scipy.linalg import cho_solve, cholesky
from scipy.spatial.distance import pdist, squareform
from sklearn.base import RegressorMixin
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern, WhiteKernel

from .. import datasets, harness
from ..datasets import Floats
from ..figures import Figure, speedup

SEEDS = range(5)
PEER_SECONDS = 150
KERNEL = ConstantKernel() * Matern(np.full(20, 5.0), nu=0.5) + WhiteKernel()


class QuickMatern(GaussianProcessRegressor):
    """The peer, with the same gradient computed without its n × n × d array."""

    def log_marginal_likelihood(
        self, theta: Floats, eval_gradient: bool = False, clone_kernel: bool = True
    ) -> float | tuple[float, Floats]:
        if not eval_gradient:
            return super().log_marginal_likelihood(theta, False, clone_kernel)
        amplitude, *lengths, noise = np.exp(theta)
        X = self.X_train_ / lengths
        y = self.y_train_
        identity = np.eye(len(y))
        distances = squareform(pdist(X))
        gram = amplitude * np.exp(-distances)
        L = cholesky(gram + (noise + self.alpha) * identity, lower=True)
        inverse = cho_solve((L, True), identity)
        alpha = inverse @ y
        log_det = 2 * np.log(L.diagonal()).sum()
        loss = (y @ alpha + len(y) * np.log(2 * np.pi) + log_det) / 2
        by_gram = (inverse - np.outer(alpha, alpha)) / 2
        weights = by_gram * gram / np.where(distances > 0, distances, np.inf)
        by_lengths = 2 * (weights.sum(axis=1) @ X**2 - np.sum(X * (weights @ X), axis=0))
        return -loss, -np.r_[np.sum(by_gram * gram), by_lengths, noise * np.trace(by_gram)]


def check_quick_gradient() -> None:
    data = datasets.wide_split(0)
    gradients = []
    for make in (QuickMatern, GaussianProcessRegressor):
        model = make(KERNEL, optimizer=None).fit(data.X[:50], data.y[:50])
        _, gradient = model.log_marginal_likelihood(KERNEL.theta, True)
        gradients.append(gradient)
    np.testing.assert_allclose(gradients[0], gradients[1], rtol=1e-6)


def first_split_error(model: RegressorMixin) -> float:
    data = datasets.wide_split(SEEDS[0])
    model.fit(data.X, data.y)
    return datasets.rmse(model.predict(data.X_test), data.y_test)


def error() -> Iterator[Figure]:
    """Compare on one split only, since even the quick peer takes minutes for each."""
    warnings.simplefilter("ignore")
    check_quick_gradient()
    theirs = first_split_error(QuickMatern(KERNEL, normalize_y=True))
    ours = first_split_error(NTKRegressor(feature_scales="auto"))
    yield Figure("feature scales", "RMSE", ours, high=theirs)
    yield Figure("anisotropic Matérn ½", "RMSE", theirs)


def raise_timeout(*_: object) -> None:
    raise TimeoutError


def fit_time(model: RegressorMixin, seed: int, limit: int) -> float:
    """Stop the fit after `limit` seconds, unless that is 0."""
    warnings.simplefilter("ignore")
    data = datasets.wide_split(seed)
    signal.signal(signal.SIGALRM, raise_timeout)
    signal.alarm(limit)
    try:
        return harness.timed(partial(model.fit, data.X, data.y))[0]
    except TimeoutError:
        return limit
    finally:
        signal.alarm(0)


def time() -> Iterator[Figure]:
    """Time the peer on one split only, since it reaches the limit on all five."""
    model = NTKRegressor(feature_scales="auto")
    times = [harness.in_fresh_process(fit_time, model, seed, 0) for seed in SEEDS]
    peer = GaussianProcessRegressor(KERNEL, normalize_y=True)
    peer_time = harness.in_fresh_process(fit_time, peer, SEEDS[0], PEER_SECONDS)
    case = "feature scales, against an anisotropic Matérn ½"
    yield from speedup(case, float(np.mean(times)), peer_time, 20)
