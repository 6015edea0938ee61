"""Rows that occur more than once, and uneven weights."""

from functools import partial

import numpy as np
import pytest
from fastntk import NTKClassifier, NTKRegressor, TabularClassifier, TabularRegressor
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics import log_loss
from split_problems import split

REGRESSORS = {
    "table": TabularRegressor,
    "cholesky": NTKRegressor,
    "iterative": partial(NTKRegressor, solver="iterative"),
    "neighbors": partial(NTKRegressor, solver="neighbors"),
}
each_regressor = pytest.mark.parametrize("Regressor", REGRESSORS.values(), ids=REGRESSORS)
each_classifier = pytest.mark.parametrize("Classifier", [TabularClassifier, NTKClassifier])


def copied(seed, rows):
    """Return the positions of the rows of a table in which each occurs, evenly or not, up to 9 times."""
    source = np.random.default_rng(seed)
    counts = source.integers(1, 10, rows) if seed // 2 % 2 else np.full(rows, 2 + 3 * seed)
    return source.permutation(np.repeat(np.arange(rows), counts))


@each_regressor
@pytest.mark.parametrize("seed", range(4))
def test_new_rows_get_what_the_distinct_rows_would_give(Regressor, seed):
    data = split(seed)
    rows = copied(seed, len(data.y))
    model = Regressor().fit(data.X[rows], data.y[rows])
    distinct = Regressor().fit(data.X, data.y)
    assert data.error(model) < 1.1 * data.error(distinct)
    assert data.width(model) == pytest.approx(data.width(distinct), rel=0.15)
    assert data.coverage(model) > data.coverage(distinct) - 0.04
    if Regressor is TabularRegressor:
        assert model.estimated_error_ == pytest.approx(distinct.estimated_error_, rel=0.1)


@each_classifier
@pytest.mark.parametrize("seed", range(4))
def test_copies_leave_the_probabilities_of_new_rows(Classifier, seed):
    data = split(seed)
    labels, new_labels = data.y > np.median(data.y), data.y_new > np.median(data.y)
    rows = copied(seed, len(labels))
    losses = [
        log_loss(new_labels, Classifier().fit(data.X[k], labels[k]).predict_proba(data.X_new))
        for k in (rows, slice(None))
    ]
    assert losses[0] < 1.15 * losses[1]


@each_classifier
def test_an_oversampled_class_is_not_learned_by_heart(Classifier):
    data = split(1)
    limit = np.quantile(data.y, 0.85)
    labels, new_labels = data.y > limit, data.y_new > limit
    rows = np.r_[: len(labels), np.tile(np.flatnonzero(labels), 5)]
    probabilities = Classifier().fit(data.X[rows], labels[rows]).predict_proba(data.X_new)
    assert probabilities[new_labels, 1].mean() > 0.3
    assert log_loss(new_labels, probabilities) < 0.55


@pytest.mark.parametrize("Regressor", [TabularRegressor, NTKRegressor])
@pytest.mark.parametrize("seed", range(4))
def test_a_row_number_does_not_hide_copies(Regressor, seed):
    data = split(seed)
    rows = np.sort(copied(seed, len(data.y)))
    numbers = np.linspace(-1, 1, len(rows) + len(data.y_new))
    model = Regressor().fit(np.c_[data.X[rows], numbers[: len(rows)]], data.y[rows])
    numbered = data._replace(X_new=np.c_[data.X_new, numbers[len(rows) :]])
    distinct = Regressor().fit(data.X, data.y)
    assert numbered.coverage(model) > data.coverage(distinct) - 0.05
    assert numbered.error(model) < 1.2 * data.error(distinct)


@each_regressor
def test_a_row_that_was_seen_gains_from_its_copies(Regressor):
    data = split(1)
    rows = copied(1, len(data.y))
    model = Regressor().fit(data.X[rows], data.y[rows])
    assert np.std(model.predict(data.X) - data.y) < 0.2 * data.error(model)


@each_regressor
@pytest.mark.parametrize("seed", [2, 3])
def test_a_whole_weight_equals_repeats(Regressor, seed):
    data = split(seed, 100)
    rows = np.sort(copied(seed, len(data.y)))
    repeated = Regressor().fit(data.X[rows], data.y[rows])
    weighted = Regressor().fit(data.X, data.y, sample_weight=np.bincount(rows))
    both = np.r_[data.X[:20], data.X_new]
    assert_allclose(weighted.predict(both, True), repeated.predict(both, True), rtol=1e-5)


@each_regressor
@pytest.mark.parametrize("seed", range(4))
def test_uneven_weights_keep_the_coverage(Regressor, seed):
    data = split(seed)
    even = data.coverage(Regressor().fit(data.X, data.y))
    source = np.random.default_rng(seed)
    one_heavy = np.ones(len(data.y))
    one_heavy[seed] = 10 ** source.uniform(3, 9)
    for weights in (one_heavy, one_heavy.round(), source.lognormal(0, 2, len(data.y))):
        model = Regressor().fit(data.X, data.y, sample_weight=weights)
        assert data.coverage(model) >= min(0.8, even - 0.03)


def test_a_shuffled_row_number_in_sparse_rows():
    data = split(2)
    rows = copied(2, len(data.y))
    numbers = np.random.default_rng(0).permutation(np.linspace(-1, 1, 2000))
    X = sparse.csr_array(np.c_[data.X[rows], numbers[: len(rows)]])
    numbered = data._replace(X_new=np.c_[data.X_new, numbers[-len(data.y_new) :]])
    assert numbered.coverage(NTKRegressor().fit(X, data.y[rows])) > 0.85


@each_classifier
@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_measurement_is_no_row_number(Classifier, seed, is_sorted):
    source = np.random.default_rng(seed)
    site, reading = source.integers(30, size=1000), source.normal(size=1000)
    if is_sorted:
        reading[:500].sort()
    X = np.c_[source.normal(size=(30, 2))[site], reading]
    labels = np.where(reading > 1.8, 1, site % 2)
    assert Classifier().fit(X[:500], labels[:500]).score(X[500:], labels[500:]) > 0.9
