"""Costly kernels compute no entry twice, and a precomputed matrix gives the kernel's own fit."""

import pickle

import dask.array as da
import numpy as np
import pytest
from counting import Costly, NativeCostly, spent, triangle
from fastntk import NeuralTangentKernel, NTKClassifier, NTKRegressor
from fastntk.selection import select_queries
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.gaussian_process.kernels import RBF
from sklearn.model_selection import cross_val_score

pytestmark = pytest.mark.filterwarnings("error")

source = np.random.default_rng(0)
X = source.normal(size=(160, 4))
X[150:] = X[:10]
y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * source.normal(size=160)
labels = np.digitize(y, [-0.5, 0.5])
weights = np.r_[0, source.uniform(0.5, 2, 159)]
NEW = source.normal(size=(70, 4))
PLAIN = NeuralTangentKernel()
K = PLAIN(X)
CROSS = PLAIN(NEW, X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("solver", ["auto", "iterative", "neighbors"])
def test_a_fit_is_one_triangle(solver, form):
    spent()
    options = {"solver": solver, "tol": 1e-9, "n_neighbors": 20}
    model = NTKClassifier(kernel=3 * Costly(), **options).fit(form(X), labels, weights)
    trial = 0 if form is np.asarray else triangle(2)  # a probe for sparse support
    assert spent() == triangle(150) + trial
    model.predict_proba(NEW)
    assert spent() <= 70 * 150 + 6  # two trials of whether the kernel takes sparse rows
    assert type(model.kernel_.k1.k2.k2) is Costly
    kept, recomputed = (
        NTKClassifier(kernel=3 * kernel, **options).fit(form(X), labels, weights)
        for kernel in (NativeCostly(), PLAIN)
    )
    assert_allclose(kept.predict_proba(NEW), recomputed.predict_proba(NEW), atol=1e-5)


def test_a_prediction_is_one_block():
    fitted = NTKRegressor(kernel=Costly() + RBF()).fit(X, y)
    expected = NTKRegressor(kernel=PLAIN + RBF()).fit(X, y)
    spent()
    stored = pickle.dumps(fitted)
    assert b"fastntk._" not in stored
    model = pickle.loads(stored)
    for option, own in [("return_std", 70), ("return_cov", triangle(70))]:
        found = model.predict(NEW, **{option: True})
        assert spent() == 70 * 150 + own
        for part, truth in zip(found, expected.predict(NEW, **{option: True}), strict=True):
            assert_allclose(part, truth, atol=1e-6)
    model.predict(da.from_array(NEW, chunks=30)).compute(scheduler="synchronous")
    assert spent() == 70 * 150
    assert_allclose(model.loo_predict(), expected.loo_predict(), atol=1e-6)
    model.predict(X, return_std=True)
    assert spent() == 0
    assert_allclose(model.predict_gradient(NEW[:2]), expected.predict_gradient(NEW[:2]), atol=1e-4)


def test_targets_share_the_matrix():
    spent()
    model = NTKRegressor(kernel=Costly(), noise="per_target").fit(X, np.c_[y, X[:, 3] ** 2])
    pickle.loads(pickle.dumps(model)).loo_predict()
    assert spent() == triangle(150)


def test_precomputed_equals_the_kernel():
    zero_last = np.r_[weights[:20], 0, weights[21:]]
    model = NTKRegressor(kernel="precomputed").fit(K, y, zero_last)
    stored = pickle.dumps(model)
    assert b"fastntk._" not in stored
    model = pickle.loads(stored)
    expected = NTKRegressor(kernel=PLAIN).fit(X, y, zero_last)
    assert model.n_features_in_ == 160
    assert "precomputed" in repr(model.kernel_)
    assert_allclose(model.noise_, expected.noise_, rtol=1e-5)
    assert_allclose(model.predict(CROSS), expected.predict(NEW), atol=1e-6)
    with_errors = model.predict(CROSS, return_std=True, diagonal=PLAIN.diag(NEW))
    assert_allclose(with_errors, expected.predict(NEW, return_std=True), atol=1e-6)
    for diagonal, cause in ((np.ones(3), "each of the 70"), (np.zeros(70), "needs at least")):
        with pytest.raises(ValueError, match=cause):
            model.predict(CROSS, return_std=True, diagonal=diagonal)
    assert_allclose(model.predict(da.from_array(CROSS)), expected.predict(NEW), atol=1e-6)
    # Row 0 has no weight, and a copy. Only a model that has the rows can see that.
    got, want = np.array(model.loo_predict(True)), np.array(expected.loo_predict(True))
    assert_allclose(got[:, 1:], want[:, 1:], atol=1e-6)


def test_precomputed_cross_validation():
    found = cross_val_score(NTKClassifier(kernel="precomputed"), K, labels, scoring="neg_log_loss")
    expected = cross_val_score(NTKClassifier(kernel=PLAIN), X, labels, scoring="neg_log_loss")
    assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (K[:, :9], "square"),
        (np.triu(K), "not symmetric"),
        (K * np.nan, "unfinished"),
        (1 - RBF()(X), "semi-definite"),
        (sparse.csr_array(K), "dense"),
        (K[None], "must be a kernel matrix"),
    ],
)
def test_bad_matrices(matrix, message):
    with pytest.raises((TypeError, ValueError), match=message):
        NTKRegressor(kernel="precomputed").fit(matrix, y)


def test_what_a_matrix_cannot_do():
    model = NTKRegressor(kernel="precomputed").fit(K, y)
    for attempt in (
        lambda: model.predict(CROSS, return_std=True),
        lambda: model.predict(CROSS, return_cov=True),
        lambda: model.predict(CROSS.T),
        lambda: model.predict_gradient(CROSS),
        lambda: model.sample_y(CROSS),
        lambda: select_queries(model, CROSS, 2),
        lambda: NTKRegressor(kernel="precomputed", solver="neighbors").fit(K, y),
    ):
        with pytest.raises(ValueError, match="kernel='precomputed'"):
            attempt()


class Rounded(Costly):
    def __call__(self, X, Y=None, eval_gradient=False):
        return RBF(3.0)(X, Y).astype(np.float32)

    def diag(self, X):
        return np.ones(len(X))


@pytest.mark.parametrize("noise", ["auto", 0])
def test_float32_rounding(noise, rng):
    rows, new = rng.normal(size=(400, 2)), rng.uniform(-1, 1, size=(50, 2))
    targets, truth = np.sin(rows[:, 0]), np.sin(new[:, 0])
    kernel = Rounded()
    assert np.linalg.eigvalsh(kernel(rows).astype(float))[0] < -1e-7
    costly = NTKRegressor(kernel=kernel, noise=noise).fit(rows, targets)
    given = NTKRegressor(kernel="precomputed", noise=noise).fit(kernel(rows), targets)
    assert_allclose(costly.predict(new), truth, atol=3e-3)
    assert_allclose(given.predict(kernel(new, rows)), truth, atol=3e-3)


@pytest.mark.parametrize("weight", [1, 0.01, 100])
def test_a_huge_direction_without_signal_does_not_hide_the_classes(rng, weight):
    labels = np.arange(400) % 10
    features = rng.normal(size=(400, 300)) + 0.25 * rng.normal(size=(10, 300))[labels]
    features *= np.arange(1, 301) ** -1.5
    K = features @ features.T
    model = NTKClassifier(kernel="precomputed").fit(K[:150, :150], labels[:150], [weight] * 150)
    assert model.score(K[150:, :150], labels[150:]) > 0.4
