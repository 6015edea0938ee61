"""Data and kernels that invite a wrong answer: each gets the right one, or a word."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from fastntk import (
    Network,
    NeuralTangentKernel,
    NTKClassifier,
    NTKRegressor,
    kernel_operator,
    selection,
)
from fastntk._gp.solvers import cholesky
from fastntk.dynamics import GradientDescent, cross_entropy_path
from fastntk.finite import FiniteNetwork, convergence
from fastntk.matching import match_laplace, match_posterior
from fastntk.networks import Activation
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF
from sklearn.preprocessing import scale

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
each_solver = pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])
both = pytest.mark.parametrize("Estimator", [NTKRegressor, NTKClassifier])

source = np.random.default_rng(0)
A, B = source.normal(size=(2, 300, 4))
NOISE, NEW_NOISE = source.normal(size=(2, 300))
NTK = NeuralTangentKernel(2, 0.5, input_bias=1.0)
QUICK = {"depth": 1, "input_bias": 2.0}


def truth(rows):
    return np.sin(rows[:, 0]) + rows[:, 1] * rows[:, 2] / 2


y = truth(A) + 0.1 * NOISE


# Where the rows lie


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


def test_an_origin_is_a_shift_of_the_rows():
    settings = {"input_bias": 1.0, "feature_scales": [1, 2, 3, 4]}
    shifted, plain = NeuralTangentKernel(**settings, origin=B[0]), NeuralTangentKernel(**settings)
    rows = A[:9] * (A[:9] > 0)
    for got, want in zip(
        shifted(sparse.csr_array(rows), None, True), plain(rows - B[0], None, True), strict=True
    ):
        assert_allclose(got, want, atol=1e-12)
    assert_allclose(FiniteNetwork(shifted, 4, 5)(rows), FiniteNetwork(plain, 4, 5)(rows - B[0]))
    with pytest.raises(ValueError, match="origin has shape"):
        shifted.set_params(origin=[1])(rows)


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
def test_one_wild_row_spoils_nothing(solver):
    rows = A.copy()
    rows[7] *= 1e9
    clean, wild = (NTKRegressor(solver=solver).fit(X, y).score(B, truth(B)) for X in (A, rows))
    assert wild > max(clean - 0.02, 0.93)


# Scales and targets


@both
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_that_drown_the_others_are_named(Estimator, form):
    with pytest.warns(UserWarning, match=r"of column 3 .* drowns columns 0, 1, 2,.*StandardScaler"):
        Estimator(**QUICK).fit(form(A * [1e-6, 1, 1e3, 1e9]), y > 0)


def test_drowning_goes_by_the_kernels_own_scales():
    units = np.array([1, 1, 1, 100])
    frame = pd.DataFrame(A * units, columns=["u", "v", "w", "price"])
    for model in (NTKRegressor(**QUICK), NTKRegressor(kernel=RBF(100.0))):
        with pytest.warns(UserWarning, match="column 'price' .* columns 'u', 'v', 'w'"):
            model.fit(frame, y)
    NTKRegressor(**QUICK, feature_scales=1 / units).fit(frame, y)
    NTKRegressor(kernel=RBF(units)).fit(frame, y)


def test_a_wild_target_is_named():
    wild = np.r_[y[:5], 1e4, y[6:]]
    with pytest.warns(UserWarning, match=r"1 of the 300 values of y, .* row 5,"):
        NTKRegressor(**QUICK).fit(A, wild)
    with pytest.warns(UserWarning, match="of target 'cost'"):
        NTKRegressor(**QUICK, noise=0.1).fit(A, pd.DataFrame({"fine": y, "cost": wild}))
    NTKRegressor(**QUICK).fit(A, wild, sample_weight=wild < 1e4)


@pytest.mark.parametrize(
    "problem",
    [
        lambda: datasets.load_digits(return_X_y=True),
        lambda: datasets.load_iris(return_X_y=True),
        lambda: datasets.load_diabetes(return_X_y=True),
        lambda: datasets.make_friedman1(200, random_state=0),
        lambda: (scale(datasets.load_breast_cancer().data), datasets.load_breast_cancer().target),
        lambda: (np.c_[A, np.eye(300, 20)], np.exp(y)),
        lambda: (sparse.random_array((300, 500), density=0.02, random_state=0), y),
        lambda: (A, np.c_[y, truth(A[:, ::-1]) + 0.15 * NEW_NOISE, np.ones(300)]),
    ],
)
def test_ordinary_data_neither_warns_nor_moves(problem):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert NTKRegressor(**QUICK).fit(*problem()).origin_ is None


TWO_TARGETS = np.c_[truth(A) + 0.01 * NOISE, truth(A) + 2 * NEW_NOISE]


@each_solver
def test_unequal_noise_warns(solver):
    with pytest.warns(UserWarning, match="target 1 is .* as target 0.*noise='per_target'"):
        NTKRegressor(**QUICK, solver=solver).fit(A, TWO_TARGETS)


@each_solver
def test_each_target_can_have_its_own_noise(solver):
    model = pickle.loads(
        pickle.dumps(NTKRegressor(noise="per_target", solver=solver).fit(A, TWO_TARGETS))
    )
    mean, deviation = model.predict(B, return_std=True)
    new = truth(B)[:, None] + [0.01, 2] * np.random.default_rng(1).normal(size=(300, 2))
    assert np.all(np.mean(abs(new - mean) < 1.96 * deviation, axis=0) > 0.9)
    for k, target in enumerate(TWO_TARGETS.T):
        alone = NTKRegressor(solver=solver).fit(A, target)
        assert (model.noise_[k], model.kernel_[k]) == (alone.noise_, alone.kernel_)
        assert_allclose([mean[:, k], deviation[:, k]], alone.predict(B, True))
        assert_allclose(model.loo_predict()[:, k], alone.loo_predict())
        assert_allclose(model.predict_gradient(B[:3])[..., k], alone.predict_gradient(B[:3]))


def test_per_target_covariances_samples_and_refusals():
    model = NTKRegressor(**QUICK, noise="per_target").fit(A, TWO_TARGETS)
    _, covariance = model.predict(B[:2], return_cov=True)
    draws = model.sample_y(B[:2], 4000)
    assert_allclose(draws.var(axis=2), np.einsum("iit->it", covariance), rtol=0.1)
    assert abs(np.corrcoef(draws[0])[0, 1]) < 0.06
    with pytest.raises(ValueError, match="each target has its own"):
        selection.select_queries(model, B, 1)
    with pytest.raises(ValueError, match="is for NTKRegressor"):
        NTKClassifier(noise="per_target").fit(A, y > 0)


@pytest.mark.parametrize(
    ("form", "name"),
    [(np.asarray, "1"), (lambda Y: pd.DataFrame(Y, columns=["a", "b"], dtype="Float64"), "'b'")],
)
def test_a_missing_target_is_named(form, name):
    incomplete = TWO_TARGETS.copy()
    incomplete[4, 1] = np.nan
    with pytest.raises(ValueError, match=f"target {name}, first in row 4"):
        NTKRegressor().fit(A, form(incomplete))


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
    model = NTKRegressor(solver=solver).fit(X, hartmann(X))
    assert model.noise_ <= 0.1
    assert np.corrcoef(model.predict(new), hartmann(new))[0, 1] > 0.25


def test_enough_rows_of_noise_overrule_the_prior():
    assert NTKRegressor().fit(A, NOISE).noise_ > 0.9


# Masked cells and frames


def masked(values):
    result = np.ma.array(values, copy=True)
    result[(1,) * result.ndim] = np.ma.masked
    return result


X9, y9, ONES = A[:9], y[:9], np.ones(9)
FITTED = NTKRegressor(**QUICK).fit(A[:60], y[:60])


@pytest.mark.parametrize(
    "use",
    [
        lambda: NTKRegressor().fit(X9, masked(y9)),
        lambda: NTKRegressor().fit(masked(X9), y9),
        lambda: NTKRegressor().fit(list(masked(X9)), y9),
        lambda: NTKRegressor().fit(X9, da.from_array(masked(y9))),
        lambda: NTKRegressor().fit(X9, y9, masked(ONES)),
        lambda: NTKRegressor(feature_scales=masked(ONES[:4])).fit(X9, y9),
        lambda: NTKClassifier().fit(X9, masked(y9 > 0)),
        lambda: NTKClassifier().fit(X9, y9 > 0).predict_proba(masked(X9)),
        lambda: NTKClassifier().fit(X9, y9 > 0).score(X9, masked(y9 > 0)),
        lambda: FITTED.predict(masked(X9)),
        lambda: FITTED.predict_gradient(masked(X9)),
        lambda: FITTED.score(X9, masked(y9)),
        lambda: NTK(list(masked(X9))),
        lambda: selection.select_queries(FITTED, masked(X9), 1),
        lambda: selection.compare_kernels([NTK], X9, masked(y9)),
        lambda: selection.log_evidence(NTK, masked(X9), y9),
        lambda: selection.margin(NTK, X9, masked(np.sign(y9))),
        lambda: selection.predictive_variance(NTK, X9, masked(X9)),
        lambda: selection.learn_feature_scales(X9, masked(y9)),
        lambda: selection.LinearPosterior(NTK, X9, masked(np.eye(9)), y9),
        lambda: selection.LinearPosterior(NTK, X9, np.eye(9), masked(y9)),
        lambda: GradientDescent(NTK, X9, masked(y9)),
        lambda: GradientDescent(NTK, X9, y9).loss(masked(ONES)),
        lambda: cross_entropy_path(NTK, X9, masked(y9 > 0), X9, 1),
        lambda: FiniteNetwork(NTK, 4, 3)(masked(X9)),
        lambda: FiniteNetwork(NTK, 4, 3).gradient(X9, masked(y9)),
        lambda: convergence(NTK, masked(X9)),
        lambda: Activation("erf").dual(masked(ONES), 1, 0),
        lambda: match_laplace(2, masked(X9)),
        lambda: match_posterior(FITTED, masked(X9)),
    ],
)
def test_masked_cells_are_missing(use):
    with pytest.raises(ValueError, match="has masked values"):
        use()


def test_a_mask_that_hides_nothing_is_no_error():
    assert_array_equal(FITTED.predict(np.ma.masked_equal(X9, -9999)), FITTED.predict(X9))


@both
def test_a_dask_frame_keeps_its_column_names(Estimator):
    frame = pd.DataFrame(A[:60], columns=list("abcd"))
    lazy = dd.from_pandas(frame, npartitions=3)
    model = Estimator(**QUICK).fit(lazy, lazy.a > 0)
    assert list(model.feature_names_in_) == list("abcd")
    assert_array_equal(model.predict(lazy), model.predict(frame))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[list("bacd")])


# Kernels


class Cubed(NeuralTangentKernel):
    def __call__(self, X, Y=None, eval_gradient=False):
        return super().__call__(X, Y) ** 3


def test_a_model_of_format_1_with_such_a_subclass_warns():
    class AsSubclass(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            is_kernel = name == "NetworkKernel"
            return type(name, (found,), {"__call__": Cubed.__call__}) if is_kernel else found

    sample = Path(__file__).with_name("stored") / "format-1-wide.pickle"
    with sample.open("rb") as file, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        AsSubclass(file).load()
    assert any("fit it again" in str(warning.message) for warning in caught)


@each_solver
@pytest.mark.parametrize("wrap", [lambda k: k, lambda k: 2 * k + 1], ids=["alone", "in a sum"])
def test_a_subclass_keeps_its_own_formula(solver, wrap):
    subclass, same = wrap(Cubed(2, 0.5, input_bias=1.0)), wrap(NTK**3)
    settings = {"solver": solver, "n_neighbors": 50, "tol": 1e-10, "noise": 0.1}
    got, want = (NTKRegressor(kernel=k, **settings).fit(A[:30], y[:30]) for k in (subclass, same))
    assert_allclose(got.predict(B[:9], True), want.predict(B[:9], True), rtol=1e-6)
    assert_allclose(kernel_operator(subclass, A) @ y, same(A) @ y)
    assert selection.rademacher_bound(subclass, A) == pytest.approx(
        selection.rademacher_bound(same, A)
    )


@pytest.mark.parametrize("solver", ["iterative", "neighbors"])
@pytest.mark.parametrize("same", [2 * NTK, NTK * 1e-3, NTK + NTK, NTK**1], ids=range(4))
def test_a_multiple_of_a_kernel_predicts_the_same(solver, same):
    want, got = (
        NTKRegressor(kernel=k, solver=solver, n_neighbors=9, tol=1e-9).fit(A[:99], y[:99])
        for k in (NTK, same)
    )
    assert_allclose(got.predict(B[:20], True), want.predict(B[:20], True), atol=1e-7)
    assert_allclose(got.kernel_(B[:5]), want.kernel_(B[:5]), rtol=1e-7)


def test_neighbours_follow_a_kernels_length_scales():
    units = np.array([1, 1, 1, 1e3])
    settings = {"solver": "neighbors", "n_neighbors": 9}
    got = NTKRegressor(kernel=RBF(units), **settings).fit(A * units, y).predict(B * units)
    assert_allclose(got, NTKRegressor(kernel=RBF(), **settings).fit(A, y).predict(B), atol=1e-7)


def test_whatever_keeps_a_kernel_or_an_array_keeps_a_copy():
    scales, rows, targets = np.ones(4), A[:40].copy(), y[:40].copy()
    kernel, network = NeuralTangentKernel(feature_scales=scales), Network.dense(1, "erf")
    tuned = NTKRegressor(feature_scales=scales).fit(rows, targets)
    lazy = kernel(da.from_array(rows), rows)
    uses = [
        GradientDescent(kernel, rows, targets).predict,
        GradientDescent(network, rows, targets).predict,
        NTKRegressor(kernel=kernel).fit(rows, targets).predict,
        selection.LinearPosterior(kernel, rows, np.eye(40), targets).predict,
        FiniteNetwork(kernel, 4, 5),
        lambda X: pickle.loads(pickle.dumps(tuned)).predict(X),
        lambda _: lazy.compute(scheduler="sync"),
    ]
    want = [use(B) for use in uses]
    for array in (scales, rows, targets, tuned.feature_scales_):
        array *= 3
    kernel.set_params(depth=9)
    network.weight_std = 5.0
    for use, expected in zip(uses, want, strict=True):
        assert_array_equal(use(B), expected)


REPEATED = np.r_[A[:100], A[:40]]
REPEATED_TARGETS = truth(REPEATED) + 0.1 * NOISE[:140]


def test_the_comparison_treats_repeats_as_the_estimators_do():
    table = selection.compare_kernels([NTK], REPEATED, REPEATED_TARGETS)
    model = NTKRegressor(kernel=NTK).fit(REPEATED, REPEATED_TARGETS)
    errors = (model.loo_predict() - REPEATED_TARGETS) / REPEATED_TARGETS.std()
    assert table["log_evidence"][0] == pytest.approx(model.log_marginal_likelihood_value_)
    assert table["loo_error"][0] == pytest.approx(np.sqrt(np.mean(errors**2)))


def test_without_noise_the_scatter_leaves_the_scales_alone():
    agreeing = REPEATED_TARGETS.copy()
    agreeing[:40] = agreeing[100:] = (agreeing[:40] + agreeing[100:]) / 2
    got, want = (
        NTKRegressor(noise=0, feature_scales="auto").fit(REPEATED, targets).feature_scales_
        for targets in (REPEATED_TARGETS, agreeing)
    )
    assert_allclose(got, want, rtol=0.1)
    assert got[3] < 0.5 * got[:3].min()


@pytest.mark.parametrize("weight", [1e-18, 1e18])
def test_queries_ignore_the_scale_of_the_weights(weight):
    models = (
        NTKRegressor(**QUICK).fit(A[:80], y[:80] + 0.3 * NEW_NOISE[:80], np.full(80, w))
        for w in (1, weight)
    )
    want, got = (selection.select_queries(model, B, 10, strategy="reduction") for model in models)
    assert_array_equal(got, want)


def test_thousands_of_feature_scales_have_a_gradient(rng):
    kernel, rows = NeuralTangentKernel(feature_scales=np.ones(2100)), rng.normal(size=(5, 2100))
    step = 1e-4 * np.eye(2101)[-1]
    up, down = (kernel.clone_with_theta(kernel.theta + s)(rows) for s in (step, -step))
    assert_allclose(kernel(rows, eval_gradient=True)[1][..., -1], (up - down) / 2e-4, atol=1e-7)


def test_a_jump_has_no_ntk():
    with pytest.raises(ValueError, match="no NTK"):
        Network.dense(1, np.sign).ntk()(X9)


def test_threads_share_one_factorisation_of_a_loaded_model(monkeypatch):
    model = NTKRegressor(**QUICK).fit(A, y)
    loaded, solve, calls = pickle.loads(pickle.dumps(model)), cholesky._solve, []
    monkeypatch.setattr(cholesky, "_solve", lambda *a, **k: calls.append(1) or solve(*a, **k))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: loaded.predict(B, True), range(8)))
    assert len(calls) == 1
    assert_allclose(results, [model.predict(B, True)] * 8)


@pytest.mark.parametrize("factor", [1e3, 1e9])
def test_a_wild_row_does_not_flatten_the_probabilities(factor):
    rows = np.random.default_rng(0).normal(size=(400, 4))
    labels = np.sin(rows[:, 0]) + rows[:, 1] * rows[:, 2] / 2 > 0
    rows[:6] *= factor
    assert NTKClassifier().fit(rows[:300], labels[:300]).score(rows[300:], labels[300:]) > 0.85
