"""Shapley values, similar rows, importances and effects, each against a slow and plain computation."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
from fastntk import TabularClassifier, TabularRegressor, plotting
from numpy.testing import assert_allclose, assert_array_equal
from paths import STORED
from scipy.special import factorial

pytestmark = pytest.mark.filterwarnings("ignore:The fit leaves out")


def draw(n, columns, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n, columns))).add_prefix("x")
    X["x2"] = rng.choice(list("abc"), n)
    y = np.sin(2 * X.x0) + X.x0 * X.x1 * (X.x2 == "a") + 2 * X.x3 + 0.1 * rng.normal(size=n)
    return X, y


def brute_force(predict, row, background):
    """Return the Shapley values of a frame of one row by their definition."""
    names, count = list(row), row.shape[1]
    sets = [own for size in range(count + 1) for own in itertools.combinations(names, size)]
    mixed = pd.concat([background.assign(**row.iloc[0][list(own)]) for own in sets])
    outputs = predict(mixed)
    worth = outputs.reshape(len(sets), len(background), *outputs.shape[1:]).mean(axis=1)
    worth = dict(zip(map(frozenset, sets), worth, strict=True))
    return np.array(
        [
            sum(
                factorial(len(own))
                * factorial(count - len(own) - 1)
                * (worth[own | {name}] - value)
                for own, value in worth.items()
                if name not in own
            )
            for name in names
        ]
    ) / factorial(count)


@pytest.mark.parametrize("has_classes", [False, True])
def test_values_of_few_columns_are_exact(has_classes):
    X, y = draw(150, 4)
    if has_classes:
        model = TabularClassifier().fit(X, np.digitize(y, [-1, 1]))
    else:
        model = TabularRegressor().fit(X, y)
    predict = model.predict_proba if has_classes else model.predict
    found = model.explain(X[:2], background=X[10:17])
    assert_allclose(found.values[1], brute_force(predict, X[1:2], X[10:17]), atol=1e-9)
    assert_allclose(found.base_values[0], predict(X[10:17]).mean(axis=0))


@pytest.mark.parametrize(("columns", "tolerance"), [(4, 0.03), (8, 0.1)])
def test_the_default_background_stands_for_all_rows(columns, tolerance):
    X, y = draw(200, columns)
    model = TabularRegressor().fit(X, y)
    want = np.array([brute_force(model.predict, X[k : k + 1], X) for k in range(2)])
    assert_allclose(model.explain(X[:2]).values, want, atol=tolerance * y.std())


def test_values_add_up_whatever_the_columns():
    X, y = draw(120, 9)
    words = np.random.default_rng(1).choice(["red", "old", "big", "new", "wet"], (120, 6))
    X = X.assign(day=pd.date_range("2020", periods=120), note=list(map(" ".join, words)), one=1)
    model = TabularRegressor().fit(X, np.c_[y.clip(0), y], groups=np.arange(120) // 3)
    new = X[:4].drop(columns="one").assign(x0=[np.nan, 9, 0, 1], x2="new")
    new.loc[3, "day"] = pd.Timestamp("2021-01-01")
    found = model.explain(new)
    assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(new), atol=1e-9)
    assert_array_equal(found.values[:, -1], 0)
    assert_allclose(model.explain(new[1:2]).values, found.values[1:2], atol=1e-9)
    assert found.feature_names == list(X)
    assert found.data[3, 9] == pd.Timestamp("2021-01-01")
    assert set({**found}) == {"values", "base_values", "data", "feature_names", "output_names"}


def test_similar_rows_go_by_the_columns_that_matter(rng):
    X = rng.normal(size=(300, 6)) * [1, 1000, 1000, 1, 1, 1]
    weights = np.r_[np.zeros(10), np.ones(290)]
    X[299] = X[20]
    model = TabularRegressor().fit(X, np.sin(2 * X[:, 0]) + X[:, 0], weights)
    positions, similarities = model.similar_rows(X[:100], 290)
    assert_array_equal(np.sort(positions), np.tile(np.arange(10, 300), (100, 1)))
    assert np.all(np.diff(similarities) <= 0)
    assert_array_equal(positions[10:, 0], np.arange(10, 100))
    assert_allclose(similarities[10:, 0], 1)
    assert positions[20, :2].tolist() == [20, 299]
    assert abs(similarities.mean()) < 0.2
    assert_array_equal(model.similar_rows(X[:100], 4)[0], positions[:, :4])
    assert np.abs(X[positions[:, 1:4], 0] - X[:100, :1]).mean() < 0.15
    for k in (0, 291):
        with pytest.raises(ValueError, match=r"k must|from 1 to 290"):
            model.similar_rows(X, k)


def test_a_released_model_explains_but_lacks_the_positions_of_its_rows():
    with (STORED / "levels-0.2.0.pkl").open("rb") as file:
        model, _ = pickle.load(file)
    unknown = pd.DataFrame([dict.fromkeys(model.feature_names_in_)])
    found = model.explain(unknown)
    assert_allclose(found.base_values + found.values.sum(axis=1), model.predict(unknown))
    with pytest.raises(ValueError, match="fit it again"):
        model.similar_rows(unknown)


@pytest.mark.parametrize("has_classes", [False, True])
def test_importances_are_those_of_shuffling(has_classes, rng):
    X, y = draw(400, 6)
    model = TabularClassifier().fit(X, y > 0) if has_classes else TabularRegressor().fit(X, y)
    predict = model.predict_proba if has_classes else model.predict
    many = pd.concat([X] * 5)
    shuffled = (many.assign(**{name: rng.permutation(many[name])}) for name in X)
    changes = np.array([np.mean((predict(own) - predict(many)) ** 2) for own in shuffled])
    assert_allclose(model.feature_importances_, changes / changes.sum(), atol=0.04)


def test_the_band_of_an_effect_holds_the_true_curve():
    inside, widths = [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.uniform(-2, 2, (150, 3))
        y = np.sin(2 * X[:, 0]) + X[:, 1] + 0.5 * rng.normal(size=150)
        (ax,) = plotting.plot_effects(TabularRegressor().fit(X, y), [0])
        (cells, means), outline = ax.lines[0].get_data(), ax.collections[0].get_paths()[0].vertices
        band = np.array([np.ptp(outline[outline[:, 0] == cell, 1]) / 2 for cell in cells])
        misses = means - np.sin(2 * cells)
        inside.append(np.mean(abs(misses - misses.mean()) < band))
        widths.append(band.mean())
    assert np.mean(inside) > 0.8
    assert np.mean(widths) < 0.35


def test_plots_keep_names_and_cells_as_text():
    X, y = draw(90, 14)
    X = X.assign(x2=X.x2.map("$ {} $_".format), x4=pd.date_range("2020", periods=90))
    X = X.rename(columns={"x3": "$ per $_"})
    model = TabularClassifier().fit(X, np.where(y > 0, "$ up $_", "down"))
    axes = plotting.plot_effects(model, ["$ per $_", "x2", "x4"], output="$ up $_")
    axes[0].figure.canvas.draw()
    assert np.diff(axes[0].lines[0].get_ydata()[[0, -1]]) > 0.5
    ax = plotting.plot_reasons(model.explain(X[:2]), 1, output="$ up $_")
    ax.figure.canvas.draw()
    assert ax.get_yticklabels()[0].get_text() == "3 other columns"
    top = ax.patches[-1]
    assert top.get_x() + top.get_width() == pytest.approx(model.predict_proba(X[1:2])[0, 0])
    with pytest.raises(ValueError, match="output must be one of"):
        plotting.plot_effects(model, output="sideways")
