"""What the estimators for tables learn, and how well they estimate their errors."""

import pickle
import pickletools
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from fastntk import TabularClassifier, TabularRegressor, plotting
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from scipy.stats import norm
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits


def draw(n, seed):
    """Return a table, its true function, and the true deviation of the noise."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "smooth": rng.normal(size=n),
            "skewed": rng.lognormal(0, 2, n),
            "step": rng.uniform(size=n),
            "kind": rng.choice(list("abcd"), n),
            "noisy": rng.uniform(size=n),
            "idle": rng.normal(size=n),
        }
    )
    truth = np.sin(2 * frame.smooth) * (frame.kind < "c") + np.log(frame.skewed) / 4
    truth += 2 * (frame.step > 0.7)
    return frame, truth.to_numpy(), 0.1 + 0.5 * frame.noisy.to_numpy()


def noisy(n, seed):
    frame, truth, deviation = draw(n, seed)
    return frame, truth + deviation * np.random.default_rng(seed + 1).normal(size=n)


def labelled(n, seed):
    frame, truth, _ = draw(n, seed)
    chance = expit(3 * truth - 4)
    return frame, np.random.default_rng(seed + 1).random(n) < chance, chance


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


NEW, NEW_Y = noisy(3000, 10)
_, NEW_TRUTH, NEW_DEVIATION = draw(3000, 10)


@pytest.fixture(scope="module")
def model():
    return TabularRegressor().fit(*noisy(600, 0))


@parametrize_with_checks([TabularRegressor(), TabularClassifier()])
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or the array API check skips
    check(estimator)


def test_it_comes_nearer_to_the_truth_than_boosted_trees(model):
    frame, y = noisy(600, 0)
    trees = HistGradientBoostingRegressor().fit(frame.astype({"kind": "category"}), y)
    theirs = rmse(trees.predict(NEW.astype({"kind": "category"})), NEW_TRUTH)
    assert rmse(model.predict(NEW), NEW_TRUTH) < 0.85 * theirs


def test_it_knows_its_error(model):
    assert model.estimated_error_ == pytest.approx(rmse(model.predict(NEW), NEW_Y), rel=0.15)
    assert model.estimated_score_ == pytest.approx(model.score(NEW, NEW_Y), abs=0.04)


def test_it_claims_no_skill_on_pure_noise(rng):
    X = rng.normal(size=(200, 30))
    assert TabularRegressor().fit(X, rng.normal(size=200)).estimated_score_ < 0.05
    assert TabularClassifier().fit(X, rng.random(200) < 0.5).estimated_error_ > 0.66


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_intervals_cover(model, coverage):
    low, high = model.predict_interval(NEW, coverage).T
    outside = 1 - np.mean((low <= NEW_Y) & (high >= NEW_Y))
    assert abs(norm.ppf(outside) - norm.ppf(1 - coverage)) < 0.35


def test_intervals_are_wider_where_the_noise_is(model):
    _, std = model.predict(NEW, return_std=True)
    assert np.corrcoef(std, NEW_DEVIATION)[0, 1] > 0.6
    low, high = model.predict_interval(NEW, 0.9).T
    assert np.mean(((low <= NEW_Y) & (high >= NEW_Y))[NEW_DEVIATION > 0.5]) > 0.82


def test_a_skewed_target_is_covered_at_its_top(rng):
    X = rng.normal(size=(3500, 3))
    price = np.exp(X[:, 0] + X[:, 1] / 2 + 0.3 * rng.normal(size=3500))
    fitted = TabularRegressor().fit(X[:500], price[:500])
    low, high = fitted.predict_interval(X[500:]).T
    dearest = np.argsort(fitted.predict(X[500:]))[-600:]
    assert np.mean(((low <= price[500:]) & (price[500:] <= high))[dearest]) > 0.82
    assert fitted.predict([[1e6, 1e6, 0]]) < 100 * price.max()


def test_quantiles_rise_and_agree_with_the_intervals(model):
    quantiles = model.predict_quantiles(NEW[:50], [1e-6, 1e-4, 0.05, 0.5, 0.95, 1 - 1e-6])
    assert np.all(np.diff(quantiles) > 0)
    assert_allclose(quantiles[:, [2, 4]], model.predict_interval(NEW[:50]))
    assert_array_equal(model.predict_quantiles(NEW[:50], 0.5), quantiles[:, 3])
    with pytest.raises(ValueError, match=r"0\.9 for 90%"):
        model.predict_interval(NEW, 90)


def test_importances_and_warps_show_what_matters(model):
    importances = dict(zip(model.feature_names_in_, model.feature_importances_, strict=True))
    assert sum(importances.values()) == pytest.approx(1)
    assert max(importances, key=importances.get) == "step"
    assert max(importances["idle"], importances["noisy"]) < 0.01 < importances["kind"]
    assert (
        np.diff(np.interp([0.65, 0.75], *model.warps_["step"])) > 0.35
    )  # a linear warp would give 0.1


def test_the_plot_of_the_warps_keeps_names_as_text():
    frame, y = noisy(60, 0)
    frame = frame.rename(columns={"step": "$ per $_"}).assign(day=pd.date_range("2020", periods=60))
    axes = plotting.plot_warps(TabularRegressor().fit(frame, y))
    axes[0].figure.canvas.draw()
    assert len(axes) == 6
    assert axes[0].get_title().startswith("$ per $_")


def test_probabilities_come_near_the_true_ones():
    frame, y, _ = labelled(600, 0)
    new, truth, chance = labelled(3000, 10)
    fitted = TabularClassifier().fit(frame, y)
    found = log_loss(truth, fitted.predict_proba(new))
    assert found < log_loss(truth, chance) + 0.08
    assert fitted.estimated_error_ == pytest.approx(found, abs=0.06)
    weighted = TabularClassifier(class_weight={True: 5}).fit(frame, y)
    assert_allclose(
        np.diff(weighted.predict_log_proba(new)), np.diff(fitted.predict_log_proba(new)) + np.log(5)
    )


def test_classes_by_a_ratio_of_close_columns(rng):
    size, margin = rng.lognormal(0, 2, 1500), rng.normal(0, 0.03, 1500)
    X, y = np.c_[size, size * (1 + margin), rng.normal(size=(1500, 3))], margin < -0.04
    fitted = TabularClassifier().fit(X[:500], y[:500])
    assert log_loss(y[500:], fitted.predict_proba(X[500:])) < 0.08  # 0.3 by their frequency
    assert fitted.feature_importances_[:2].sum() > 0.95


@pytest.mark.parametrize("seed", [0, 1, 7])
def test_a_new_level_gets_about_the_mean_of_the_known_ones(seed):
    rng = np.random.default_rng(seed)
    levels = rng.integers(50, size=600)
    X = pd.DataFrame({"level": levels.astype(str), "idle": rng.normal(size=600)})
    X, y = X.astype({"level": "category"}), rng.random(600) < np.where(levels % 2, 0.97, 0.03)
    new = pd.DataFrame({"level": ["new"], "idle": [0]})
    assert 0.15 < TabularClassifier().fit(X, y).predict_proba(new)[0, 1] < 0.85
    assert 0.15 < TabularRegressor().fit(X, 1.0 * y).predict(new)[0] < 0.85


def test_very_many_classes_of_one_row_are_refused(rng):
    with pytest.raises(ValueError, match="1,500 classes of one row"):
        TabularClassifier().fit(rng.normal(size=(1500, 3)), np.arange(1500))


def test_weights_say_which_rows_to_trust(rng):
    frame, truth, _ = draw(400, 0)
    deviations = np.resize([0.05, 3], 400)
    y = truth + deviations * rng.normal(size=400)
    plain, weighted = (TabularRegressor().fit(frame, y, w) for w in (None, deviations**-2))
    assert rmse(weighted.predict(NEW), NEW_TRUTH) < 0.7 * rmse(plain.predict(NEW), NEW_TRUTH)


def test_a_table_of_few_distinct_rows(rng):
    X = rng.integers(2, size=(2000, 2))
    chances = np.array([[0.1, 0.7], [0.8, 0.3]])
    y = rng.random(2000) < chances[X[:, 0], X[:, 1]]
    cells = [[0, 0], [0, 1], [1, 0], [1, 1]]
    assert_allclose(
        TabularClassifier().fit(X, y).predict_proba(cells)[:, 1], chances.ravel(), atol=0.07
    )
    assert_allclose(TabularRegressor().fit(X, 1.0 * y).predict(cells), chances.ravel(), atol=0.07)


def test_tiny_tables_and_constant_targets():
    assert TabularClassifier().fit([[1, 1], [3, 4]], ["a", "b"]).predict(
        [[1, 1], [3, 4]]
    ).tolist() == ["a", "b"]
    constant = TabularRegressor().fit(NEW[:20], np.full(20, 7.0))
    assert_allclose(constant.predict_interval(NEW[20:23]), 7)
    assert np.isfinite(TabularRegressor().fit([[0], [1]], [0, 1]).predict_interval([[0.5]])).all()


@pytest.mark.parametrize("Estimator", [TabularRegressor, TabularClassifier])
def test_beyond_the_exact_size_it_goes_on_within_the_budget(Estimator):
    frame, y = noisy(5000, 0)
    y, new_y = (y, NEW_Y) if Estimator is TabularRegressor else (y > 0.5, NEW_Y > 0.5)
    tracemalloc.start()
    with pytest.warns(UserWarning, match="neighbours"), threadpool_limits(1):
        fitted = Estimator(max_memory="25MB").fit(frame, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25e6
    assert fitted.score(NEW, new_y) > 0.85
    assert fitted.estimated_score_ == pytest.approx(fitted.score(NEW, new_y), abs=0.03)
    assert_array_equal(pickle.loads(pickle.dumps(fitted)).predict(NEW), fitted.predict(NEW))
    with pytest.raises(MemoryError, match=r"5,000 rows.*max_memory"):
        Estimator(max_memory="1MB").fit(frame, y)


def test_pickles_hold_only_public_classes(model):
    stored = pickle.dumps(model)
    assert_array_equal(pickle.loads(stored).predict_interval(NEW), model.predict_interval(NEW))
    texts = [text for _, text, _ in pickletools.genops(stored) if isinstance(text, str)]
    assert {text for text in texts if text.startswith("fastntk")} == {"fastntk"}
    with pytest.raises(ValueError, match="upgrade"):
        TabularRegressor().__setstate__({"format_version": 99})


def test_seeds_threads_and_progress(capsys):
    frame, y = noisy(80, 0)
    with threadpool_limits(1):
        first = TabularRegressor().fit(frame, y).predict(NEW)
    assert not capsys.readouterr().err
    with threadpool_limits(3):
        assert_allclose(TabularRegressor(verbose=True).fit(frame, y).predict(NEW), first, atol=1e-9)
    assert "Learning the kernel" in capsys.readouterr().err
    assert 0 < rmse(TabularRegressor(random_state=1).fit(frame, y).predict(NEW), first) < 0.5


def test_pipelines_and_refits():
    frame, y = noisy(150, 0)
    pipeline = make_pipeline(FunctionTransformer(), TabularRegressor())
    assert cross_val_score(pipeline, frame, y, cv=2).mean() > 0.4
    fitted = TabularRegressor().fit(frame, y)
    assert fitted.feature_importances_.argmax() == 2
    assert fitted.fit(frame.to_numpy()[:, 2:], y).feature_importances_.argmax() == 0
    assert not hasattr(fitted, "feature_names_in_")


def test_a_table_that_lists_few_cases_many_times():
    X = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (100, 1))
    classifier = TabularClassifier().fit(X, X[:, 0] ^ X[:, 1])
    assert classifier.predict_proba(X[:4])[range(4), [0, 1, 1, 0]].min() > 0.95
    regressor = TabularRegressor().fit([[level] for level in "abc" * 50], [1, 5, 2] * 50)
    np.testing.assert_allclose(regressor.predict([["a"], ["b"], ["c"]]), [1, 5, 2], atol=0.02)
    assert np.ptp(regressor.predict_interval([["a"]])) < 0.2


def test_a_single_column_of_many_levels():
    X, y = [[f"level {k % 40}"] for k in range(200)], np.arange(200) % 40
    assert TabularRegressor().fit(X, y).score(X, y) > 0.99


def test_intervals_widen_for_a_new_level():
    rng = np.random.default_rng(0)
    effects, towns, x = rng.normal(size=300), np.r_[np.arange(500) % 20, 20:300], rng.random(780)
    y = effects[towns] + x + 0.05 * rng.normal(size=780)
    X = np.column_stack([towns, x])
    model = TabularRegressor(categorical_features=[0]).fit(X[:400], y[:400])
    low, high = model.predict_interval(X[400:]).T
    assert np.mean(((low < y[400:]) & (y[400:] < high))[100:]) > 0.75
    assert np.max((high - low)[:100]) < 0.4
    with pytest.warns(UserWarning, match="none of the levels"):
        model.predict(X[500:])
