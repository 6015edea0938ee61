"""Intervals hold in the future, for new groups, within bounds, and for several targets."""

import pickle

import fastntk
import numpy as np
import pandas as pd
import pytest
import sklearn
from fastntk import TabularClassifier, TabularRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss
from sklearn.model_selection import GroupKFold, cross_validate


def coverage(model, X, y):
    low, high = model.predict_interval(X, 0.9).T
    return np.mean((low <= y) & (y <= high))


def rmse(a, b):
    return np.sqrt(np.mean((a - b) ** 2))


def stored(model, folder):
    model.save(folder / "model.ntk")
    return fastntk.load(folder / "model.ntk"), pickle.loads(pickle.dumps(model))


def drifting(seed, as_years=False):
    """Return 60 times of 5 shops, whose sales are random walks."""
    rng, time = np.random.default_rng(seed), np.repeat(np.arange(60), 5)
    when = 1950 + time if as_years else pd.Timestamp("2022-01-03") + pd.to_timedelta(7 * time, "D")
    sales = 20 + np.arange(5) * 5 + rng.normal(0.2, 1, (60, 5)).cumsum(axis=0)
    return pd.DataFrame({"shop": list("abcde") * 60, "when": when}), sales.ravel()


@pytest.mark.parametrize("as_years", [False, True])
def test_forecasts_cover_and_widen_with_the_horizon(as_years):
    covered, ratios = [], []
    for seed in range(8):
        X, y = drifting(seed, as_years)
        model = TabularRegressor().fit(X[:250], y[:250])
        covered.append(coverage(model, X[250:], y[250:]))
        ratios.append(model.estimated_forecast_error_ / rmse(model.predict(X[250:]), y[250:]))
        widths = np.ptp(model.predict_interval(X[245:]), axis=1).reshape(-1, 5).mean(axis=1)
        assert widths[0] < widths[2] < widths[-1]
    assert 0.82 < np.mean(covered) < 0.99
    assert 0.6 < np.median(ratios) < 1.7


def test_a_date_without_drift_costs_little_width(rng):
    X = pd.DataFrame({"day": pd.date_range("2020", periods=600), "x": rng.normal(size=600)})
    y = X.x + 0.3 * rng.normal(size=600)
    model = TabularRegressor().fit(X[:500], y[:500])
    assert np.ptp(model.predict_interval(X[500:]), axis=1).mean() < 1.35 * 2 * 1.645 * 0.3


@pytest.mark.parametrize("columns", [["month", "lag 1", "lag 2"], ["lag 1", "lag 2"]])
@pytest.mark.parametrize("drift", [3, -3])
def test_a_trend_with_lags_does_not_lose_to_the_last_value(columns, drift, rng, tmp_path):
    y = pd.Series(600 + rng.normal(drift, 2, 150).cumsum())
    months = pd.date_range("2005", periods=150, freq="MS")
    X = pd.DataFrame({"month": months, "lag 1": y.shift(1), "lag 2": y.shift(2)})[columns]
    model = TabularRegressor().fit(X[:120], y[:120])
    assert rmse(model.predict(X[120:]), y[120:]) < 0.85 * rmse(X["lag 1"][120:], y[120:])
    assert coverage(model, X[120:], y[120:]) > 0.75
    for loaded in stored(model, tmp_path):
        assert_allclose(loaded.predict_interval(X[110:]), model.predict_interval(X[110:]))


def test_without_a_timeline_there_is_no_forecast(rng):
    model = TabularRegressor().fit(rng.normal(size=(30, 2)), rng.normal(size=30))
    assert np.isnan(model.estimated_forecast_error_)


def subjects(count, visits, seed):
    """Return rows whose columns all but identify their subject, the targets, and the subjects."""
    rng, subject = np.random.default_rng(seed), np.repeat(np.arange(count), visits)
    X = rng.normal(size=(count, 3))[subject] + 0.03 * rng.normal(size=(len(subject), 3))
    y = 2 * X[:, 0] + rng.normal(size=count)[subject] + 0.1 * rng.normal(size=len(subject))
    return X, y, subject


@pytest.mark.parametrize(("visits", "max_memory"), [(6, None), (60, "22MB")])
@pytest.mark.filterwarnings("ignore:Solving on")
def test_estimates_and_intervals_hold_for_new_groups(visits, max_memory, tmp_path):
    (X, y, groups), (new, new_y, _) = subjects(60, visits, 0), subjects(500, 1, 1)
    model = TabularRegressor(max_memory=max_memory).fit(X, y, groups=groups)
    assert ("residuals" in model._model.description["experts"][0]) == bool(max_memory)
    error = rmse(model.predict(new), new_y)
    assert error < 1.25
    assert model.estimated_error_ == pytest.approx(error, rel=0.25)
    assert 0.8 < coverage(model, new, new_y) < 0.98
    for loaded in stored(model, tmp_path):
        assert_allclose(loaded.predict(new, True), model.predict(new, True))


def test_probabilities_hold_for_new_groups():
    (X, y, groups), (new, new_y, _) = subjects(200, 4, 0), subjects(500, 1, 1)
    model = TabularClassifier().fit(X, y > 0, groups=[f"subject {k}" for k in groups])
    found = log_loss(new_y > 0, model.predict_proba(new))
    assert model.estimated_error_ == pytest.approx(found, rel=0.35)
    assert found < log_loss(new_y > 0, TabularClassifier().fit(X, y > 0).predict_proba(new))


@pytest.mark.parametrize("gives_groups", [False, True])
@pytest.mark.filterwarnings("ignore:Column 3.* none of the levels", "ignore:Column '3'")
def test_a_column_of_the_subjects_serves_known_and_new_ones(gives_groups):
    X, y, subject = subjects(360, 6, 0)
    X, fitted = np.c_[X, subject], (subject < 60) & (np.arange(len(y)) % 6 > 0)
    model = TabularRegressor(categorical_features=[3])
    model.fit(X[fitted], y[fitted], groups=subject[fitted] if gives_groups else None)
    assert rmse(model.predict(X[:360:6]), y[:360:6]) < 0.3
    assert 0.8 < coverage(model, X[360:], y[360:]) < 0.98


def test_groups_are_routed():
    X, y, groups = subjects(30, 4, 0)
    with sklearn.config_context(enable_metadata_routing=True):
        options = {"cv": GroupKFold(2), "return_estimator": True, "return_indices": True}
        found = cross_validate(TabularRegressor(), X, y, params={"groups": groups}, **options)
    rows = found["indices"]["train"][0]
    direct = TabularRegressor().fit(X[rows], y[rows], groups=groups[rows])
    assert_array_equal(found["estimator"][0].predict(X), direct.predict(X))


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (np.zeros(40), "one group"),
        (np.arange(39), "each of the 40 rows"),
        (np.zeros((40, 2)), "shape"),
        (["a", "b", "b", None] * 10, "Row 3 has no group"),
    ],
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        TabularRegressor().fit(*subjects(10, 4, 0)[:2], groups=groups)


@pytest.mark.parametrize(
    ("squash", "bounds"),
    [
        (lambda z: np.clip(0.9 + 0.2 * z, 0, 1), (0, 1)),
        (lambda z: np.clip(70 + 30 * z, 0, 100), (0, 100)),
        (lambda z: 1 / (1 + np.exp(-2 * z)), (0, 1)),
        (lambda z: 800 * np.clip(z + 0.6, 0, 3), (0, np.inf)),
        (lambda z: np.clip(2 + 2 * z, 1, 5).round(), (1, np.inf)),
        (lambda z: -np.exp(z), (-np.inf, 0)),
    ],
)
def test_plain_bounds_are_kept(squash, bounds, rng):
    X = rng.normal(size=(1500, 1))
    y = squash(X[:, 0] + 0.7 * rng.normal(size=1500))
    model, far = TabularRegressor().fit(X[:300], y[:300]), np.r_[X, 4 * X]
    for values in (model.predict(far), model.predict_quantiles(far, [0.001, 0.999])):
        assert bounds[0] <= values.min()
        assert values.max() <= bounds[1]
    assert coverage(model, X[300:], y[300:]) > 0.85


def test_a_trend_may_pass_a_round_number(rng):
    X = pd.DataFrame({"day": pd.date_range("2020", periods=120)})
    y = np.linspace(50, 110, 120) + 0.1 * rng.normal(size=120)
    assert TabularRegressor().fit(X[:98], y[:98]).predict_interval(X[-1:])[0, 1] > 102


def test_an_anchor_may_take_a_forecast_below_zero(rng):
    y = np.linspace(30, -10, 121) + 0.2 * rng.normal(size=121)
    X = pd.DataFrame({"day": pd.date_range("2020", periods=120), "yesterday": y[:-1]})
    model = TabularRegressor().fit(X[:85], y[1:86])
    assert_allclose(model.predict(X[-10:]), y[-10:], atol=1.5)


def test_small_wide_tables_cover():
    covered = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.normal(size=(360, 60))
        y = X[:, :3].sum(axis=1) + rng.normal(size=360)
        covered.append(coverage(TabularRegressor().fit(X[:60], y[:60]), X[60:], y[60:]))
    assert np.mean(covered) > 0.86


def test_several_targets_are_each_fitted_as_if_alone(rng, tmp_path):
    X = pd.DataFrame({"x": rng.normal(size=80), "kind": list("ab") * 40})
    Y = pd.DataFrame({"price": np.exp(X.x), "share": np.clip(X.x + (X.kind == "a"), 0, 1)})
    written = Y.assign(price=Y.price.map("${!r}".format))
    model, alone = TabularRegressor().fit(X, written), [TabularRegressor().fit(X, Y[k]) for k in Y]
    for own in (model, *stored(model, tmp_path)):
        for ask in (
            lambda m: m.predict(X),
            lambda m: m.predict(X, return_std=True)[1],
            lambda m: m.predict_interval(X),
            lambda m: m.predict_quantiles(X, 0.3),
        ):
            assert_allclose(ask(own), np.stack([ask(each) for each in alone], axis=1))
        assert_allclose(own.estimated_error_, [each.estimated_error_ for each in alone])
        assert own.score(X, written[["share", "price"]]) > 0.9
    with pytest.raises(ValueError, match="in row 3"):
        model.fit(X, Y.assign(share=Y.share.mask(Y.index == 3)))
