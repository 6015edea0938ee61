"""What the six estimators share."""

import pickle

import fastntk
import numpy as np
import pandas as pd
import pytest
from item_problems import KINDS
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.utils import _safe_indexing as take
from sklearn.utils import estimator_checks, estimator_html_repr

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
each_kind = pytest.mark.parametrize(("make", "Regressor", "Classifier"), KINDS.values(), ids=KINDS)


@each_kind
def test_intervals_and_the_estimated_error_hold(make, Regressor, Classifier):
    (X, truth), (new, new_truth) = make(120, 0), make(300, 1)
    noise = 0.1 * np.random.default_rng(2).normal(size=420)
    y, new_y = truth + noise[:120], new_truth + noise[120:]
    model = Regressor().fit(X, y)
    mean, deviation = model.predict(new, return_std=True)
    error = np.sqrt(np.mean((mean - new_y) ** 2))
    low, high = model.predict_interval(new, 0.9).T
    assert error < 0.14
    assert model.estimated_error_ == pytest.approx(error, rel=0.25)
    assert np.mean(deviation) == pytest.approx(error, rel=0.25)
    assert 0.82 < np.mean((low <= new_y) & (new_y <= high)) < 0.97
    assert sum(model.blend_.values()) == pytest.approx(1)


@each_kind
def test_probabilities_and_the_estimated_loss_hold(make, Regressor, Classifier):
    (X, chance), (new, new_chance) = make(200, 0), make(300, 1)
    draws = np.random.default_rng(2).random(500)
    model = Classifier().fit(X, np.where(draws[:200] < chance, "yes", "no"))
    probabilities = model.predict_proba(new)
    assert model.classes_.tolist() == ["no", "yes"]
    assert np.mean(abs(probabilities[:, 1] - new_chance)) < 0.12
    found = log_loss(draws[200:] < new_chance, probabilities)
    assert model.estimated_error_ == pytest.approx(found, rel=0.2)


@each_kind
def test_pickles_and_files_predict_the_same(make, Regressor, Classifier, tmp_path):
    (X, y), (new, _) = make(20, 0), make(5, 1)
    for model, method in [
        (Regressor(random_state=3).fit(X, y), "predict_interval"),
        (Classifier(class_weight="balanced").fit(X, (3 * y).astype(int)), "predict_proba"),
    ]:
        model.save(tmp_path / "model.ntk")
        stored = pickle.dumps(model)
        assert b"fastntk._" not in stored
        for loaded in (pickle.loads(stored), fastntk.load(tmp_path / "model.ntk")):
            assert (type(loaded), loaded.get_params()) == (type(model), model.get_params())
            assert loaded.blend_ == model.blend_
            assert_allclose(getattr(loaded, method)(new), getattr(model, method)(new), atol=1e-10)
            assert_array_equal(loaded.predict(new), model.predict(new))


@each_kind
def test_copies_equal_weights_and_leave_the_estimates(make, Regressor, Classifier):
    (X, truth), (new, _) = make(40, 0), make(20, 1)
    y = truth + 0.1 * np.random.default_rng(2).normal(size=40)
    rows = np.repeat(np.arange(40), 3)
    copied = Regressor().fit(take(X, rows), y[rows])
    weighted = Regressor().fit(X, y, sample_weight=np.full(40, 3))
    assert_allclose(copied.predict(new, True), weighted.predict(new, True), atol=1e-4)
    assert copied.estimated_error_ == pytest.approx(Regressor().fit(X, y).estimated_error_, 0.05)


@each_kind
def test_a_prediction_depends_on_its_own_item_alone(make, Regressor, Classifier):
    model, (new, _) = Regressor().fit(*make(30, 0)), make(20, 1)
    alone = [model.predict(new[k : k + 1])[0] for k in (0, 19)]
    assert_allclose(model.predict(new)[[0, 19]], alone, atol=1e-4)  # images take float32


@each_kind
def test_a_gross_target_is_left_out(make, Regressor, Classifier):
    X, y = make(60, 0)
    with pytest.warns(UserWarning, match="row 4 "):
        model = Regressor().fit(X, np.where(np.arange(60) == 4, -999, y))
    assert model.outliers_.tolist() == [4]
    assert model.score(*make(50, 1)) > 0.8


@each_kind
def test_the_smallest_fits(make, Regressor, Classifier):
    X, y = make(6, 0)
    assert_allclose(Regressor().fit(X[:1], y[:1]).predict(X), y[0])
    assert_allclose(Regressor().fit(X, np.full(6, 7.0)).predict_interval(X), 7)
    assert Classifier().fit(X[:2], ["a", "b"]).predict(X[:2]).tolist() == ["a", "b"]
    alike = Classifier().fit(take(X, [0] * 12), list("aaab") * 3)
    assert_allclose(alike.predict_proba(X[:1]), [[0.75, 0.25]], atol=0.15)


@each_kind
def test_scikit_learns_tools_take_them(make, Regressor, Classifier):
    X, y = make(45, 0)
    assert is_regressor(Regressor())
    assert is_classifier(Classifier())
    assert cross_val_score(Regressor(), X, pd.Series(y), cv=3).mean() > 0.7
    assert cross_val_score(Classifier(), X, y > 0.5, cv=3, scoring="roc_auc").mean() > 0.9
    for Estimator in (Regressor, Classifier):
        estimator_checks.check_no_attributes_set_in_init("", Estimator())
        estimator_checks.check_parameters_default_constructible("", Estimator())
        estimator_checks.check_set_params("", Estimator())
        with pytest.raises(NotFittedError):
            Estimator().predict(X)
    assert Regressor.__name__ in estimator_html_repr(Regressor().fit(X, y))


@each_kind
def test_a_failed_fit_changes_nothing(make, Regressor, Classifier):
    X, y = make(20, 0)
    model = Regressor().fit(X, y)
    want = model.predict(X)
    for items, targets, error, cause in [
        (X, y[:5], ValueError, "20.*5|5.*20"),
        (X, np.where(np.arange(20) == 3, np.nan, y), ValueError, "missing for item 3"),
        (X, ["a", "b"] * 10, ValueError, "classifier"),
        ([], [], ValueError, "X holds no"),
        (None, y, TypeError, "must be a list"),
    ]:
        with pytest.raises(error, match=cause):
            model.fit(items, targets)
    with pytest.raises(MemoryError, match="max_memory; fit fewer"):
        clone(model).set_params(max_memory=1000).fit(X, y)
    with pytest.raises(ValueError, match="only one class"):
        Classifier().fit(X, ["a"] * 20)
    assert_array_equal(model.predict(X), want)


@each_kind
def test_progress(make, Regressor, Classifier, capsys):
    Regressor(verbose=True).fit(*make(20, 0))
    shown = capsys.readouterr().err
    assert "Kernel matrix: 100%" in shown
    assert "Blending" in shown
