"""The solvers for many rows, against dense algebra on few."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
from fastntk import NTKClassifier, NTKRegressor
from fastntk._util import memory
from hard_data import HARD
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.datasets import make_friedman1
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.preprocessing import normalize, scale

X, y = make_friedman1(700, 5, noise=2.0, random_state=0)
X, X_new = np.split(scale(X), [600])
y, weights = y[:600], np.random.default_rng(0).uniform(0.5, 2, 600)
TYPICAL = np.median(weights)
approximate = pytest.mark.parametrize("solver", ["iterative", "neighbors"])


def exact(model, rows, targets, weights, new):
    """Return the posterior under the model's own prior, for targets normalised as in its fit."""
    signal = model.kernel_.k1
    centre, scale = (np.array(values) for values in model._model.processes[0]["scale"].values())
    own = model.noise_ - model.shared_noise_
    noises = np.diag(model.shared_noise_ + own / weights)
    solved = np.linalg.solve(signal(rows) + noises, signal(rows, new))
    explained = np.sum(solved * signal(rows, new), axis=0)
    variance = signal.diag(new) - explained + model.shared_noise_ + own / TYPICAL
    return (centre + solved.T @ (targets - centre)), np.sqrt(variance)[:, None] * scale


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_iterative_means_are_exact_and_deviations_bound_the_exact(form):
    targets = np.c_[y, X[:, 0] ** 2, np.ones(600), X[:, 1:3]]
    model = NTKRegressor(solver="iterative", tol=1e-9, noise=0.1).fit(form(X), targets, weights)
    (mean, deviation), want = model.predict(X_new, True), exact(model, X, targets, weights, X_new)
    assert_allclose(mean, want[0], atol=1e-6)
    assert np.all((deviation >= want[1]) & (deviation < 1.05 * want[1]))
    assert 2 < model.n_iter_ < 40


@pytest.mark.parametrize("count", [1, 20, 127])
def test_neighbors_solve_a_process_on_the_nearest_directions(count):
    model = NTKRegressor(solver="neighbors", n_neighbors=count, input_bias=2).fit(X, y, weights)
    directions = normalize(np.c_[X, np.full(600, 2)])
    for rows, (means, deviations), skip in [
        (X_new, model.predict(X_new, True), 0),
        (X, model.loo_predict(True), 1),
    ]:
        for i in (0, 99):
            near = np.argsort(-directions @ np.r_[rows[i], 2])[skip : count + skip]
            want = exact(model, X[near], y[near, None], weights[near], rows[[i]])
            assert_allclose([means[i], deviations[i]], np.ravel(want), rtol=1e-7)


@approximate
def test_tuning_comes_near_the_exact(solver):
    def evidence(model):
        peer = GaussianProcessRegressor(model.kernel_, optimizer=None, normalize_y=True)
        return peer.fit(X, y).log_marginal_likelihood_value_

    want = NTKRegressor(solver="cholesky", depth=1, input_bias=2).fit(X, y)
    fits = [NTKRegressor(solver=solver, depth=1, input_bias=2, random_state=k) for k in range(5)]
    got = sorted((model.fit(X, y) for model in fits), key=evidence)[2]  # the median random order
    assert got.solver_ == solver
    # Within 1 of the best log evidence, the data cannot tell two priors apart.
    assert evidence(got) == pytest.approx(evidence(want), abs=1)
    assert got.noise_ == pytest.approx(want.noise_, rel=0.1)
    # Each of Vecchia's terms sees fewer rows, so the estimate is low: here by 0.06 a row.
    assert 0 < evidence(got) - got.log_marginal_likelihood_value_ < 0.07 * len(y)
    share = {"iterative": 0.003, "neighbors": 0.09}[solver]
    assert np.std(got.predict(X_new) - want.predict(X_new)) < share * y.std()


@approximate
def test_probabilities_come_near_the_exact(solver):
    labels = np.digitize(y, [11, 17])
    want, got = (NTKClassifier(solver=s).fit(X, labels) for s in ("cholesky", solver))
    assert np.mean(abs(got.predict_proba(X_new) - want.predict_proba(X_new))) < 0.04
    assert_array_equal(
        pickle.loads(pickle.dumps(got)).predict_proba(X_new), got.predict_proba(X_new)
    )


@approximate
@pytest.mark.parametrize("parameters", [{}, {"noise": 0, "input_bias": 0}])
@pytest.mark.parametrize("case", HARD)
def test_hard_data(solver, case, parameters):
    rows, target = HARD[case]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore" if parameters else "error", ConvergenceWarning)
        model = NTKRegressor(solver=solver, **parameters).fit(rows, target)
    mean, deviation = model.predict(rows, True)
    assert np.isfinite([mean, deviation, *model.loo_predict(True)]).all()
    assert np.all(np.mean((mean - target) ** 2, axis=0) <= target.var(axis=0) * 1.01 + 1e-20)


@approximate
def test_joint_covariance_is_refused(solver):
    model = NTKRegressor(solver=solver).fit(X[:40], y[:40])
    with pytest.raises(ValueError, match="solver='cholesky'"):
        model.sample_y(X_new)


def test_stopping_short_gives_the_residual():
    with pytest.warns(ConvergenceWarning, match=r"after 1 passes at a relative residual of 0\.\d"):
        NTKRegressor(solver="iterative", max_iter=1).fit(X, y)


def test_memory_limits_change_the_choice(rng, monkeypatch):
    rows = rng.normal(size=(4000, 2))
    target = np.sin(rows[:, 0]) + 0.1 * rng.normal(size=4000)
    tracemalloc.start()
    with pytest.warns(UserWarning, match="needs 2.* MB, but only 90 MB.*approximate"):
        model = NTKRegressor(max_memory="90MB").fit(rows, target)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (model.solver_, peak < 90e6) == ("iterative", True)
    monkeypatch.setattr(memory, "available_bytes", lambda: 10**6)
    with pytest.raises(MemoryError, match="only 1 MB"):
        NTKRegressor().fit(rows, target)


def test_progress(capsys):
    NTKRegressor(solver="iterative", verbose=True).fit(X[:99], y[:99])
    assert "residual" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_an_inconsistent_system_does_not_diverge():
    line = X[:200, :1]
    model = NTKRegressor(solver="iterative", noise=0, input_bias=0).fit(
        line, line[:, 0] + 0.1 * X[:200, 1]
    )
    assert np.std(model.predict(line) - line[:, 0]) < 0.5 * line.std()


def test_sparse_rows_need_a_kernel_that_takes_them():
    with pytest.raises(TypeError, match="toarray"):
        NTKRegressor(kernel=RBF()).fit(sparse.csr_array(X), y)


def test_iterative_deviations_and_left_out_means_hold_with_many_features():
    X, y = make_friedman1(4000, 40, noise=1, random_state=0)
    X = (X - 0.5) * 12**0.5
    model = NTKRegressor(solver="iterative").fit(X[:2000], y[:2000])
    mean, deviation = model.predict(X[2000:], return_std=True)
    assert 0.91 < np.mean(abs(mean - y[2000:]) < 1.96 * deviation) < 0.98
    left_out = np.sqrt(np.mean((model.loo_predict() - y[:2000]) ** 2))
    assert left_out == pytest.approx(np.sqrt(np.mean((mean - y[2000:]) ** 2)), rel=0.1)
