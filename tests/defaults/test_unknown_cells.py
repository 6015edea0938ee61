"""Cells that are missing in a prediction, in a column that had none in the fit."""

import numpy as np
import pytest
from fastntk import TabularClassifier, TabularRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from split_problems import split


@pytest.mark.parametrize("seed", range(6))
def test_intervals_allow_for_them(seed):
    data = split(seed)
    X = data.X.copy()
    X[: seed // 2] = np.nan  # too few to learn from
    model = TabularRegressor().fit(X, data.y)
    source = np.random.default_rng(seed)
    is_missing = source.random(data.X_new.shape) < 0.2
    is_missing[:, model.feature_importances_.argmax()] = True
    incomplete = data._replace(X_new=np.where(is_missing, np.nan, data.X_new))
    assert incomplete.coverage(model) > 0.8
    assert incomplete.error(model) < data.y_new.std()


def test_an_empty_row_gets_about_the_shares_of_the_classes():
    X, y = load_wine(return_X_y=True)
    probabilities = TabularClassifier().fit(X, y).predict_proba(np.full((1, 13), np.nan))
    assert_allclose(probabilities[0], np.bincount(y) / len(y), atol=0.2)  # it has 32 donors


def test_a_row_does_not_depend_on_the_others():
    data = split(0)
    model = TabularRegressor().fit(data.X, data.y)
    rows = np.where(np.eye(7, 6), np.nan, data.X_new[:7])
    alone = [model.predict(row[None])[0] for row in rows]
    assert_allclose(model.predict(rows), alone, rtol=1e-10)
    assert_array_equal(model.predict(rows)[6], model.predict(data.X_new[:7])[6])
