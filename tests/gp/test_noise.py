"""The tuned noise on few rows, on pure noise and on repeated rows."""

import numpy as np
import pytest
from fastntk import NTKRegressor
from numpy.testing import assert_allclose
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern
from smooth_problem import NOISE, A, truth

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
each_solver = pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])


def hartmann(X):
    sharpness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = [
        [1312, 1696, 5569, 124, 8283, 5886],
        [2329, 4135, 8307, 3736, 1004, 9991],
        [2348, 1451, 3522, 2883, 3047, 6650],
        [4047, 8828, 8732, 5743, 1091, 381],
    ]
    offsets = X[:, None] - 1e-4 * np.array(centres)
    return -np.exp(-np.sum(sharpness * offsets**2, axis=2)) @ [1, 1.2, 3, 3.2]


@each_solver
@pytest.mark.parametrize("seed", range(6))
def test_few_rows_keep_their_signal(solver, seed):
    X, new = np.split(np.random.default_rng(seed).uniform(size=(530, 6)), [30])
    y, expected = hartmann(X), hartmann(new)
    model = NTKRegressor(solver=solver).fit(X, y)
    mean, deviation = model.predict(new, return_std=True)

    # The targets have no noise, but the evidence alone takes all of them for it.
    assert model.noise_ < 0.6
    assert model.score(X, y) > 0.5

    # With fewer rows than neighbours, every solver is exact.
    fixed = {"optimizer": None, "normalize_y": True}
    peer = GaussianProcessRegressor(model.kernel_, alpha=0, **fixed).fit(X, y)
    assert_allclose([mean, deviation], peer.predict(new, return_std=True), atol=1e-5)

    # A Laplace kernel resembles the NTK. Its interpolant correlates at 0.5 to 0.64 on these seeds.
    interpolant = GaussianProcessRegressor(Matern(nu=0.5), **fixed).fit(X, y)
    attainable = np.corrcoef(interpolant.predict(new), expected)[0, 1]
    assert np.corrcoef(mean, expected)[0, 1] > attainable - 0.15
    assert np.mean((mean - expected) ** 2) < np.mean((y.mean() - expected) ** 2)
    assert np.mean(abs(mean - expected) < 1.96 * deviation) > 0.85


def test_enough_rows_of_noise_overrule_the_prior():
    assert NTKRegressor().fit(A, NOISE).noise_ > 0.9


REPEATED = np.r_[A[:100], A[:40]]
REPEATED_TARGETS = truth(REPEATED) + 0.1 * NOISE[:140]


def test_without_noise_the_scatter_leaves_the_scales_alone():
    agreeing = REPEATED_TARGETS.copy()
    agreeing[:40] = agreeing[100:] = (agreeing[:40] + agreeing[100:]) / 2
    got, want = (
        NTKRegressor(noise=0, feature_scales="auto").fit(REPEATED, targets).feature_scales_
        for targets in (REPEATED_TARGETS, agreeing)
    )
    assert_allclose(got, want, rtol=0.1)
    assert got[3] < 0.5 * got[:3].min()
