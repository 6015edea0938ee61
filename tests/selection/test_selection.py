"""Criteria, queries and linear observations, against their plain definitions."""

import numpy as np
import pandas as pd
import pytest
from fastntk import NeuralTangentKernel, NTKClassifier, NTKRegressor, selection
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct, WhiteKernel
from sklearn.preprocessing import scale

X, POOL = np.split(np.random.default_rng(0).normal(size=(180, 2)), [30])
y = np.sin(2 * X[:, 0]) + 0.2 * np.random.default_rng(1).normal(size=30)
NTK = NeuralTangentKernel(2, 0.5, input_bias=1)
each_kernel = pytest.mark.parametrize("kernel", [NTK, 2 * RBF(0.7)], ids=["ntk", "rbf"])


@each_kernel
def test_criteria(kernel):
    gram, labels = kernel(X), np.sign(y)
    noisy = gram + 0.1 * np.eye(30)
    alpha, signed = np.linalg.solve(noisy, y), np.linalg.solve(noisy, labels)
    rests = [np.delete(np.arange(30), i) for i in range(30)]
    left_out = [
        gram[i, r] @ np.linalg.solve(noisy[np.ix_(r, r)], y[r]) for i, r in enumerate(rests)
    ]
    eigenvalues, cross = np.linalg.eigvalsh(gram / 30), kernel(X, POOL)
    for got, want in [
        (selection.log_evidence(kernel, X, y, 0.1), stats.multivariate_normal(cov=noisy).logpdf(y)),
        (selection.loo_error(kernel, X, y, 0.1), np.sqrt(np.mean((left_out - y) ** 2))),
        (selection.fit_norm(kernel, X, y, 0.1), np.sqrt(alpha @ gram @ alpha)),
        (
            selection.margin(kernel, X, labels, 0.1),
            min(labels * (gram @ signed)) / np.sqrt(signed @ gram @ signed),
        ),
        (selection.rademacher_bound(kernel, X, 3), 3 * np.sqrt(np.trace(gram)) / 30),
        (
            selection.local_rademacher_bound(kernel, X, 0.02),
            np.sqrt(np.minimum(eigenvalues, 0.02).sum() / 15),
        ),
        (selection.spectral_entropy(kernel, X), stats.entropy(eigenvalues)),
        (
            selection.predictive_variance(kernel, X, POOL, 0.1),
            np.mean(np.diag(kernel(POOL) - cross.T @ np.linalg.solve(noisy, cross))),
        ),
    ]:
        assert got == pytest.approx(want)


def test_rho_averages_over_halves():
    gram, halves = NTK(X[:4]), [[i, j] for i in range(4) for j in range(i)]
    kept = np.mean([y[h] @ np.linalg.solve(gram[np.ix_(h, h)], y[h]) for h in halves])
    want = 1 - kept / (y[:4] @ np.linalg.solve(gram, y[:4]))
    assert selection.kernel_flows_rho(NTK, X[:4], y[:4], n_draws=1500) == pytest.approx(
        want, abs=0.02
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_table_fits_first_and_so_ignores_scale():
    table = pd.DataFrame(
        selection.compare_kernels({"a": RBF(), "b": 50 * RBF(), "c": NTK}, X, 7 * y, POOL)
    )
    assert_allclose(table.iloc[0, 2:].astype(float), table.iloc[1, 2:].astype(float), rtol=1e-5)
    peer = GaussianProcessRegressor(
        ConstantKernel() * RBF(1, "fixed") + WhiteKernel(), normalize_y=True
    ).fit(X, y)
    assert table.log_evidence[0] == pytest.approx(peer.log_marginal_likelihood_value_, abs=1e-3)
    fitted, noise = table.amplitude[2] * NTK, table.noise[2]
    for name in ("loo_error", "fit_norm", "kernel_flows_rho"):
        assert table[name][2] == pytest.approx(getattr(selection, name)(fitted, X, scale(y), noise))
    assert "margin" not in table
    classes = selection.compare_kernels([NTK], X, np.where(y > 0, "up", "down"))
    assert repr(classes).splitlines()[6].startswith("margin")


@pytest.mark.parametrize("strategy", ["variance", "reduction"])
@pytest.mark.parametrize(
    "model",
    [
        NTKRegressor(noise=0.1),
        NTKClassifier(noise=0.1),
        GaussianProcessRegressor(RBF() + WhiteKernel(0.1), optimizer=None),
        GaussianProcessRegressor(RBF() + WhiteKernel(0.001), alpha=0.099, optimizer=None),
    ],
    ids=range(4),
)
def test_queries_match_greedy_refits(model, strategy):
    signal = model.fit(X, np.where(y > 0, 1.0, 0.0)).kernel_.k1
    picks = []
    for _ in range(8):
        known = np.r_[X, POOL[picks]]
        cross = signal(known, POOL)
        covariance = signal(POOL) - cross.T @ np.linalg.solve(
            signal(known) + 0.1 * np.eye(len(known)), cross
        )
        variances = np.diag(covariance).copy()
        scores = (
            variances
            if strategy == "variance"
            else np.sum(covariance**2, axis=0) / (variances + 0.1)
        )
        scores[picks] = -1
        picks.append(scores.argmax())
    assert_array_equal(selection.select_queries(model, POOL, 8, strategy=strategy), picks)


@pytest.mark.parametrize("strategy", ["variance", "reduction"])
def test_a_pool_of_known_rows_is_exhausted_without_repeats(strategy):
    picks = selection.select_queries(
        NTKRegressor(noise=0).fit(X, y), np.r_[X, X], 60, strategy=strategy
    )
    assert sorted(picks) == list(range(60))


@each_kernel
def test_linear_observations_obey_the_error_bound(rng, kernel):
    """Averages and differences of a function whose norm is known."""
    weights = np.r_[np.kron(np.eye(6), np.full(5, 0.2)), np.diff(np.eye(30), axis=0)[::3]]
    for _ in range(5):
        centres, coefficients = rng.normal(size=(6, 2)), rng.normal(size=6)
        norm = np.sqrt(coefficients @ kernel(centres) @ coefficients)
        observed = weights @ kernel(X, centres) @ coefficients
        posterior = selection.LinearPosterior(kernel, X, sparse.csr_array(weights), observed)
        mean, deviation = posterior.predict(POOL, return_std=True)
        ratios = abs(kernel(POOL, centres) @ coefficients - mean) / (deviation * norm)
        assert ratios.max() <= 1
        assert_allclose(
            posterior.predict(X, True, weights=weights), [observed, 0 * observed], atol=1e-6
        )
    # The bound is sharp: this function is invisible to the observations, and attains it.
    centres = np.r_[POOL[:1], X]
    solved = np.linalg.solve(weights @ kernel(X) @ weights.T, weights @ kernel(X, POOL[:1])[:, 0])
    worst = np.r_[1, -solved @ weights]
    norm = np.sqrt(worst @ kernel(centres) @ worst)
    assert kernel(POOL[:1], centres)[0] @ worst == pytest.approx(deviation[0] * norm)


def test_point_observations_give_the_plain_process():
    noise = np.linspace(0.1, 0.2, 30)
    want = GaussianProcessRegressor(NTK, alpha=noise, optimizer=None).fit(X, y)
    posterior = selection.LinearPosterior(NTK, X, np.eye(30), y, noise)
    assert_allclose(posterior.predict(POOL, True), want.predict(POOL, True))
    mean, covariance = want.predict(POOL, return_cov=True)
    average = posterior.predict(POOL, True, weights=np.full((1, 150), 1 / 150))
    assert_allclose(np.ravel(average), [mean.mean(), np.sqrt(covariance.mean())])


@pytest.mark.parametrize(
    ("use", "error", "cause"),
    [
        (lambda: selection.select_queries(NTKRegressor(), POOL, 1), NotFittedError, "not fitted"),
        (
            lambda: selection.select_queries(NTKRegressor().fit(X, y), POOL, 151),
            ValueError,
            "pool of 150",
        ),
        (
            lambda: selection.select_queries(NTKRegressor(solver="neighbors").fit(X, y), POOL, 1),
            ValueError,
            "cholesky",
        ),
        (lambda: NTKRegressor().predict_gradient(X), NotFittedError, "not fitted"),
        (lambda: selection.compare_kernels([], X, y), ValueError, "at least one"),
        (lambda: selection.compare_kernels([NTK + WhiteKernel()], X, y), ValueError, "WhiteKernel"),
        (lambda: selection.compare_kernels([NTK], X, 0 * y), ValueError, "constant"),
        (lambda: selection.margin(NTK, X, y), ValueError, "-1 or 1"),
        (
            lambda: selection.learn_feature_scales(X, y, "semi_supervised"),
            ValueError,
            "X_unlabeled",
        ),
        (lambda: selection.learn_feature_scales(X, y, "luck"), ValueError, "objective"),
        (
            lambda: selection.LinearPosterior(NTK, X, np.eye(3), y[:3]),
            ValueError,
            "each of the 30 rows",
        ),
    ],
)
def test_bad_input(use, error, cause):
    with pytest.raises(error, match=cause):
        use()


def test_the_norm_of_a_low_rank_fit():
    slopes = np.linalg.lstsq(np.c_[X, np.ones(30)], y, rcond=None)[0]
    for noise in (0, 1e-10):
        assert selection.fit_norm(DotProduct(), X, y, noise) == pytest.approx(
            np.linalg.norm(slopes)
        )


def test_missing_labels_are_no_class():
    with pytest.raises(ValueError, match="NaN"):
        selection.compare_kernels([NTK], X, np.where(y > 0, 1, np.nan))


def test_a_model_that_sees_only_noise_warns():
    model = GaussianProcessRegressor(1e-3 * RBF() + WhiteKernel(), optimizer=None).fit(X, y)
    with pytest.warns(UserWarning, match="more noise than signal"):
        selection.select_queries(model, POOL, 3)
