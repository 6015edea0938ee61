"""Rows far from the origin, or from the other rows, get the right fit or a warning."""

import pickle

import numpy as np
import pytest
from fastntk import Network, NTKClassifier, NTKRegressor, selection
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from smooth_problem import NTK, A, B, truth, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
each_solver = pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])
both = pytest.mark.parametrize("Estimator", [NTKRegressor, NTKClassifier])


@each_solver
def test_timestamps_fit_like_centred_times(solver):
    times = np.linspace(0, 3600, 100)[:, None]
    between, wave = times[1:] - 18, np.sin(times[:, 0] / 300)
    model = NTKRegressor(solver=solver).fit(1.7e9 + times, wave)
    assert model.score(1.7e9 + between, np.sin(between[:, 0] / 300)) > 0.999
    assert_allclose(model.origin_, 1.7e9 + 1800, rtol=1e-14)


@each_solver
@both
@pytest.mark.parametrize("scales", [None, "auto"])
def test_far_rows_fit_like_centred_ones(Estimator, solver, scales):
    target = y if Estimator is NTKRegressor else y > 0
    method = "predict" if Estimator is NTKRegressor else "predict_proba"
    far = Estimator(solver=solver, feature_scales=scales, tol=1e-8).fit(A + 1e6, target)
    near = Estimator(solver=solver, feature_scales=scales, tol=1e-8).fit(A - A.mean(0), target)
    assert near.origin_ is None
    got = getattr(pickle.loads(pickle.dumps(far)), method)(B + 1e6)
    assert_allclose(got, getattr(near, method)(B - A.mean(0)), atol=1e-4)


def test_the_centred_kernel_reproduces_the_model():
    model = NTKRegressor().fit(A + 1e6, y)
    peer = GaussianProcessRegressor(model.kernel_, optimizer=None, normalize_y=True).fit(A + 1e6, y)
    assert_allclose(model.predict(B + 1e6, True), peer.predict(B + 1e6, True), atol=1e-5)
    assert_allclose(model.predict(sparse.csr_array(B + 1e6)), model.predict(B + 1e6))
    centred = NTKRegressor().fit(A - A.mean(0), y)
    assert_allclose(
        model.predict_gradient(B + 1e6), centred.predict_gradient(B - A.mean(0)), atol=1e-4
    )


@pytest.mark.parametrize(
    "use",
    [
        lambda X: NTKRegressor().fit(sparse.csr_array(X), y[:50]),
        lambda X: NTKClassifier(kernel=NTK).fit(X, y[:50] > 0),
        lambda X: NTKRegressor(kernel=2 * Network.dense(1).ntk() + 1).fit(X, y[:50]),
        lambda X: selection.compare_kernels([NTK], X, y[:50]),
        lambda X: selection.learn_feature_scales(X, y[:50], kernel=NTK),
    ],
)
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_far_rows_that_cannot_be_centred_warn(use):
    with pytest.warns(UserWarning, match="far from the origin.*Centre"):
        use(A[:50] + 1e3)


def test_a_stationary_kernel_finds_the_neighbours_of_far_rows():
    wide = np.tile(A, 4)  # too wide for a tree
    far, near = (
        NTKRegressor(kernel=RBF(4.0), solver="neighbors", n_neighbors=5).fit(wide + shift, y)
        for shift in (1e8, 0)
    )
    assert_allclose(far.predict(wide[:30] + 0.1 + 1e8), near.predict(wide[:30] + 0.1), atol=1e-5)


@each_solver
def test_one_outlying_row_spoils_nothing(solver):
    rows = A.copy()
    rows[7] *= 1e9
    clean, with_outlier = (
        NTKRegressor(solver=solver).fit(X, y).score(B, truth(B)) for X in (A, rows)
    )
    assert with_outlier > max(clean - 0.02, 0.93)


@pytest.mark.parametrize("factor", [1e3, 1e9])
def test_an_outlying_row_does_not_flatten_the_probabilities(factor):
    rows = np.random.default_rng(0).normal(size=(400, 4))
    labels = np.sin(rows[:, 0]) + rows[:, 1] * rows[:, 2] / 2 > 0
    rows[:6] *= factor
    assert NTKClassifier().fit(rows[:300], labels[:300]).score(rows[300:], labels[300:]) > 0.85
