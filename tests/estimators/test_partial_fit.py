"""Learning row by row, against scikit-learn's Gaussian process at the same hyperparameters."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from counting import Costly, Counted, spent, triangle
from fastntk import Network, NeuralTangentKernel, NTKClassifier, NTKRegressor, selection
from fastntk._gp import fitting
from numpy.testing import assert_allclose, assert_array_equal
from paths import STORED
from scipy import sparse
from scipy.linalg import LinAlgWarning
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF

source = np.random.default_rng(0)
X, NEW = np.split(source.normal(size=(230, 3)), [200])
y = 5 + np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + 0.3 * source.normal(size=200)
labels = np.array(["low", "middle", "high"])[np.digitize(y, [4.5, 5.5])]


def oracle(kernel, rows, targets):
    return GaussianProcessRegressor(kernel, alpha=0, optimizer=None, normalize_y=True).fit(
        rows, targets
    )


@pytest.mark.parametrize(
    "settings",
    [{}, {"feature_scales": "auto"}, {"kernel": RBF(2)}, {"kernel": Network.dense(2, "erf").ntk()}],
    ids=["ntk", "scales", "rbf", "erf"],
)
def test_added_rows_equal_a_fresh_fit(settings):
    model = NTKRegressor(noise=0.1, **settings).partial_fit(X[:101], y[:101])
    kernel = model.kernel_
    for rows in np.split(np.arange(101, 200), [1, 2, 3, 50, 51]):  # reallocates the factor once
        model.partial_fit(X[rows], y[rows])
    want = oracle(kernel, X, y)
    assert model.kernel_ == kernel
    assert_allclose(model.predict(NEW, return_std=True), want.predict(NEW, True), rtol=1e-8)
    assert_allclose(
        model.predict(NEW, return_cov=True)[1], want.predict(NEW, False, True)[1], atol=1e-9
    )
    assert_allclose(model.log_marginal_likelihood_value_, want.log_marginal_likelihood_value_)
    assert model.sample_y(NEW).shape == (30, 1)
    assert_array_equal(
        selection.select_queries(model, NEW, 3), selection.select_queries(want, NEW, 3)
    )


def test_an_added_row_costs_one_row_of_the_kernel():
    model = NTKRegressor(kernel=Counted(), noise=0.1).fit(X[:100], y[:100])
    spent()
    model.partial_fit(X[100:101], y[100:101])
    assert 101 <= spent() <= 2 * 101


def test_repeats_update_the_factor():
    model = NTKRegressor(kernel=Counted(), noise=0.2).fit(X[:100], y[:100])
    spent()
    rows, targets = X[:100], y[:100]
    for more, offset in (([3], 1), ([3, 100, 100, 99], -1), ([101], 0), ([0], 2)):
        values = y[more] + offset + 0.1 * np.arange(len(more))
        model.partial_fit(X[more], values)
        rows, targets = np.vstack([rows, X[more]]), np.r_[targets, values]
    assert spent() < triangle(100)
    want = oracle(model.kernel_, rows, targets)
    assert_allclose(model.predict(NEW, return_std=True), want.predict(NEW, True), rtol=1e-8)
    inverse = np.linalg.inv(model.kernel_(rows))
    left_out = targets - inverse @ (targets - targets.mean()) / inverse.diagonal()
    assert_allclose(model.loo_predict(), left_out, rtol=1e-8)


def test_many_repeats_at_once_and_repeats_without_noise():
    model = NTKRegressor(noise=0.2).fit(X, y).partial_fit(X, y + 1)
    want = oracle(model.kernel_, np.vstack([X, X]), np.r_[y, y + 1])
    assert_allclose(model.predict(NEW), want.predict(NEW), rtol=1e-8)
    exact = NTKRegressor(noise=0).fit(X, y).partial_fit(X[:1], y[:1] + 1)
    assert_allclose(exact.predict(X[:2]), [y[0] + 0.5, y[1]], rtol=1e-6)


def test_a_row_that_makes_the_matrix_singular_gets_jitter():
    model = NTKRegressor(noise=0, depth=1, input_bias=0, bias=0).fit(X, y)
    with pytest.warns(LinAlgWarning, match="jitter"):
        model.partial_fit(2 * X[:1], y[:1])
    assert np.isfinite(model.predict(NEW)).all()


def test_weights_and_rows_without_weight(rng):
    weights = rng.uniform(0.5, 2, 200) * (np.arange(200) % 7 > 0)
    model = NTKRegressor(noise=0.1).fit(X[:147], y[:147], weights[:147])
    for rows in (slice(147, 148), slice(148, 200)):  # the first has no weight at all
        model.partial_fit(X[rows], y[rows], weights[rows])
    used, mean = weights > 0, np.average(y, weights=weights)
    signal = model.kernel_.k1
    alpha = np.linalg.solve(signal(X[used]) + np.diag(0.1 / weights[used]), y[used] - mean)
    assert_allclose(model.predict(NEW), mean + signal(NEW, X[used]) @ alpha)
    assert_allclose(model.loo_predict()[~used], model.predict(X[~used]))


@pytest.mark.parametrize("solver", ["neighbors", "iterative"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_other_solvers(solver, form):
    model = NTKRegressor(solver=solver, n_neighbors=127, tol=1e-10, noise=0.1)
    model.fit(form(X[:60]), y[:60]).partial_fit(X[60:90], y[60:90])
    model.partial_fit(sparse.csr_array(X[85:120]), y[85:120])
    rows = np.r_[0:90, 85:120]
    want = oracle(model.kernel_, X[rows], y[rows])
    assert model.solver_ == solver
    assert_allclose(model.predict(NEW), want.predict(NEW), rtol=1e-6)


def test_several_targets():
    Y = np.c_[y, 100 * X[:, 0] + y]
    shared = NTKRegressor(noise=0.1).fit(X[:120], Y[:120]).partial_fit(X[120:], Y[120:])
    assert_allclose(shared.predict(NEW), oracle(shared.kernel_, X, Y).predict(NEW), rtol=1e-6)
    each = NTKRegressor(noise="per_target").fit(X[:120], Y[:120]).partial_fit(X[120:], Y[120:])
    for k, kernel in enumerate(each.kernel_):
        assert_allclose(each.predict(NEW)[:, k], oracle(kernel, X, Y[:, k]).predict(NEW), rtol=1e-6)
    with pytest.raises(ValueError, match="y has 1 targets, but the model was fitted to 2"):
        each.partial_fit(X, y)


def test_a_costly_kernel_computes_only_the_new_entries():
    model = NTKRegressor(kernel=Costly(), noise=0.1).fit(X[:20], y[:20])
    spent()
    model.partial_fit(X[20:22], y[20:22])
    assert spent() == triangle(22) - triangle(20)


def test_a_kept_matrix_of_images_grows():
    images = np.random.default_rng(0).normal(size=(24, 8, 8, 1))
    model = NTKRegressor(kernel=Network.myrtle((8, 8, 1)).ntk(), noise=0.1).fit(images[:20], y[:20])
    model.partial_fit(images[20:22], y[20:22])
    rows = images.reshape(24, -1)
    want = oracle(model.kernel_, rows[:22], y[:22]).predict(rows[22:])
    assert_allclose(pickle.loads(pickle.dumps(model)).predict(images[22:]), want)


def test_copies_grow_apart():
    model = NTKRegressor(noise=0.1).fit(X[:50], y[:50]).partial_fit(X[50:51], y[50:51])
    twin = object.__new__(NTKRegressor)
    vars(twin).update(vars(model))  # shares the factor, as a lazy prediction's copy does
    loaded = copy.deepcopy(model)
    for first, grown in ((60, model), (70, twin), (80, loaded)):
        grown.partial_fit(X[first : first + 5], y[first : first + 5])
    for first, grown in ((60, model), (70, twin), (80, loaded)):
        rows = np.r_[0:51, first : first + 5]
        want = oracle(model.kernel_, X[rows], y[rows]).predict(NEW, True)
        assert_allclose(grown.predict(NEW, return_std=True), want, rtol=1e-8)


@pytest.mark.parametrize("row", [0, 150], ids=["repeat", "new"])
def test_a_failed_call_leaves_the_model_whole(monkeypatch, row):
    frame = pd.DataFrame(X, columns=list("uvw"))
    model = NTKRegressor(noise=0.1).fit(frame[:99], y[:99]).partial_fit(frame[99:100], y[99:100])
    want, extend = model.predict(frame, return_std=True), fitting.described

    def interrupted(*arguments):
        extend(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(fitting, "described", interrupted)
        model.partial_fit(frame.iloc[[row]], [9])
    for rows, targets, cause in [
        (frame[["w", "v", "u"]], y, "feature names"),
        (frame * np.nan, y, "NaN"),
        (frame, y[:5], "inconsistent"),
    ]:
        with pytest.raises(ValueError, match=cause):
            model.partial_fit(rows, targets)
    with pytest.raises(MemoryError, match="max_memory"):
        model.set_params(max_memory=1000).partial_fit(frame, y)
    assert_array_equal(model.predict(frame, return_std=True), want)
    model.set_params(max_memory=None).partial_fit(frame[100:], y[100:])
    assert_allclose(model.predict(frame), oracle(model.kernel_, X, y).predict(X))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("batch", [1, 7])
def test_a_stream_from_nothing_is_as_good_as_a_fit(seed, batch):
    order = np.random.default_rng(seed).permutation(200)[:120]
    model = NTKRegressor()
    for first in range(0, 120, batch):
        rows = order[first : first + batch]
        model.partial_fit(X[rows], y[rows])
    mean, deviation = model.predict(NEW, return_std=True)
    fresh_mean, fresh_deviation = NTKRegressor().fit(X[order], y[order]).predict(NEW, True)
    assert np.median(deviation) == pytest.approx(np.median(fresh_deviation), rel=0.35)
    assert np.std(mean - fresh_mean) < 0.4 * np.median(fresh_deviation)


def test_a_stream_tunes_again_at_each_doubling_but_not_what_is_fixed():
    model = NTKRegressor(depth=3, noise=0.2).fit(X[:40], y[:40])
    retuned_at = []
    for i in range(40, 200):
        before = model.kernel_
        model.partial_fit(X[i : i + 1], y[i : i + 1])
        if model.kernel_ != before:
            retuned_at.append(i + 1)
    assert retuned_at == [80, 160]
    assert (model.kernel_.k1.k2.depth, model.noise_) == (3, 0.2)


def test_a_precomputed_kernel_is_refused():
    K = NeuralTangentKernel()(X)
    with pytest.raises(ValueError, match="precomputed"):
        NTKRegressor(kernel="precomputed").fit(K, y).partial_fit(K[:1], y[:1])


def test_the_classifier_keeps_its_calibration():
    model = NTKClassifier().partial_fit(X[:120], labels[:120], classes=["middle", "low", "high"])
    assert_array_equal(
        model.predict_proba(NEW), NTKClassifier().fit(X[:120], labels[:120]).predict_proba(NEW)
    )
    softmax = model._model.description["softmax"]
    (slope,), offsets = softmax["slopes"], softmax["offsets"]
    model.partial_fit(X[120:121], labels[120:121]).partial_fit(
        X[121:], labels[121:], model.classes_
    )
    scores = oracle(model.kernel_, X, np.equal.outer(labels, model.classes_) * 1.0).predict(NEW)
    assert_allclose(model.decision_function(NEW), slope * scores + offsets, rtol=1e-6)


def test_classes_may_come_late():
    order = np.argsort(labels, kind="stable")
    model = NTKClassifier()
    for rows in np.array_split(order, 8):  # the first holds one class
        model.partial_fit(X[rows], labels[rows], classes=np.unique(labels))
    assert model.score(X, labels) > 0.8


def test_scikit_learns_rules_for_classes():
    with pytest.raises(ValueError, match="classes must be passed on the first call"):
        NTKClassifier().partial_fit(X, labels)
    with pytest.raises(ValueError, match="'balanced' needs all the labels"):
        NTKClassifier(class_weight="balanced").partial_fit(X, labels, np.unique(labels))
    model = NTKClassifier().fit(X, labels)
    with pytest.raises(ValueError, match="not the same as on the last call"):
        model.partial_fit(X, labels, classes=["low", "high"])
    with pytest.raises(ValueError, match=r"labels \['other'\], which are not among"):
        model.partial_fit(X[:1], ["other"])


def test_models_of_format_1_grow_and_start_warm():
    records = pickle.loads((STORED / "format-1-wide.pickle").read_bytes())
    grown = 0
    for model, method, keywords, rows, _ in records:
        if type(model) is NTKRegressor and method == "predict" and model.solver_ == "cholesky":
            before = model.predict(rows, return_std=True, include_noise=False)
            model.partial_fit(rows, before[0])
            assert np.all(model.predict(rows, True, include_noise=False)[1] < before[1]), keywords
            model.set_params(warm_start=True).fit(X[:30, [0, 1, 2, 0]], y[:30])
            grown += 1
    assert grown > 3
