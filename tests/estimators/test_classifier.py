import numpy as np
import pytest
from fastntk import NTKClassifier
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import log_loss
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale

X, y = load_wine(return_X_y=True)
X = scale(X)


@pytest.mark.parametrize(
    "names", [["b", "c", "a"], [10, -1, 3], [True, False, False], [2.0, 1.0, 1.0]]
)
def test_any_labels(names):
    labels = np.array(names)[y]
    model = NTKClassifier().fit(X[::2], labels[::2])
    probabilities = model.predict_proba(X[1::2])
    assert model.score(X[1::2], labels[1::2]) > 0.93
    assert log_loss(labels[1::2], probabilities) < 0.2
    assert_array_equal(model.classes_[probabilities.argmax(axis=1)], model.predict(X[1::2]))


@pytest.mark.parametrize("offset", [0, -2.5])
def test_probabilities_approach_the_true_ones(rng, offset):
    rows, new = rng.normal(size=(2, 900, 3))
    model = NTKClassifier().fit(rows, rng.random(900) < expit(2 * rows[:, 0] + offset))
    assert np.mean(abs(model.predict_proba(new)[:, 1] - expit(2 * new[:, 0] + offset))) < 0.07
    assert_allclose(expit(model.decision_function(new)), model.predict_proba(new)[:, 1])


def test_random_labels_give_the_base_rates(rng):
    labels = rng.choice(3, len(X), p=[0.7, 0.2, 0.1])
    probabilities = NTKClassifier().fit(X, labels).predict_proba(X)
    assert np.mean(abs(probabilities - np.bincount(labels) / len(X))) < 0.07


def test_a_class_with_one_member():
    labels = np.r_[3, y[1:]]
    model = NTKClassifier().fit(X, labels)
    assert model.predict_proba(X).shape == (len(X), 4)
    assert model.predict_proba(X).min() > 0
    assert model.score(X, labels) > 0.98


@pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])
@pytest.mark.parametrize("rows", [[[1, 1], [3, 4]], [[0], [1]], [[1, 1], [1, 1], [3, 4], [3, 4]]])
def test_two_rows_are_told_apart(solver, rows):
    labels = np.repeat(["a", "b"], len(rows) // 2)
    model = NTKClassifier(solver=solver).fit(rows, labels)
    assert_array_equal(model.predict(rows), labels)
    assert model.predict_proba(rows).max(axis=1).min() > 0.8


@pytest.mark.parametrize("per_class", [[1] * 10, [2] * 10, [1, 2] * 5, [1, 4] * 5])
def test_tiny_classes_give_informative_probabilities(per_class):
    images, digits = load_digits(return_X_y=True)
    few = np.concatenate([np.flatnonzero(digits == d)[:count] for d, count in enumerate(per_class)])
    model = NTKClassifier().fit(images[few], digits[few])
    nearest = KNeighborsClassifier(1).fit(images[few], digits[few])
    assert model.score(images[few], digits[few]) == 1
    assert model.score(images, digits) > nearest.score(images, digits) - 0.08
    assert log_loss(digits, model.predict_proba(images)) < 0.8 * np.log(10)


def test_bad_labels():
    with pytest.raises(ValueError, match="only one class"):
        NTKClassifier().fit(X, y, sample_weight=y == 1)
    with pytest.raises(ValueError, match="continuous"):
        NTKClassifier().fit(X, X[:, 0])


def rare_class(rng, n):
    X = rng.normal(size=(n, 3))
    return X, np.where(X[:, 0] + 0.7 * rng.normal(size=n) > 1.6, "rare", "usual")


def test_class_weights_multiply_the_odds(rng):
    X, y = rare_class(rng, 300)
    weights = rng.uniform(0.5, 2, 300)
    totals = {label: weights[y == label].sum() for label in ("rare", "usual")}
    balanced = {label: weights.sum() / 2 / total for label, total in totals.items()}
    plain = NTKClassifier().fit(X, y, weights).predict_proba(X + 1)
    for setting, factors in (({"rare": 4}, {"rare": 4, "usual": 1}), ("balanced", balanced)):
        model = NTKClassifier(class_weight=setting).fit(X, y, weights)
        want = plain * [factors["rare"], factors["usual"]]
        np.testing.assert_allclose(model.predict_proba(X + 1), want / want.sum(1, keepdims=True))


def test_balanced_weights_find_a_rare_class(rng):
    X, y = rare_class(rng, 400)
    new, truth = rare_class(rng, 3000)
    plain, balanced = (NTKClassifier(class_weight=w).fit(X, y) for w in (None, "balanced"))
    recalls = [
        np.mean(model.predict(new[truth == "rare"]) == "rare") for model in (plain, balanced)
    ]
    assert recalls[0] < 0.55
    assert recalls[1] > 0.75


@pytest.mark.parametrize(
    "setting", ["even", [1, 2], {"rare": -1}, {"Rare": 2}, {"rare": 0, "usual": 0}]
)
def test_bad_class_weights(rng, setting):
    with pytest.raises(ValueError, match="class_weight"):
        NTKClassifier(class_weight=setting).fit(*rare_class(rng, 100))


def test_loo_predict_leaves_each_row_out(rng):
    X, y = rare_class(rng, 120)
    model = NTKClassifier().fit(np.vstack([X, X[:1] + 1]), [*y, "rare"], np.r_[np.ones(120), 0])
    predicted, probabilities = model.loo_predict(return_proba=True)
    K, indicator = model.kernel_(X), (y == "usual") * 1.0
    softmax = model._model.description["softmax"]
    (slope,), offsets = softmax["slopes"], softmax["offsets"]
    for i in (0, 50, 119):
        rest = np.arange(120) != i
        alpha = np.linalg.solve(K[np.ix_(rest, rest)], indicator[rest] - indicator.mean())
        score = indicator.mean() + K[i, rest] @ alpha
        log_odds = slope * (2 * score - 1) + np.diff(offsets)[0]
        np.testing.assert_allclose(probabilities[i, 1], 1 / (1 + np.exp(-log_odds)))
    np.testing.assert_allclose(probabilities[120:], model.predict_proba(X[:1] + 1))
    assert list(predicted) == list(model.classes_[probabilities.argmax(axis=1)])
    assert list(model.loo_predict()) == list(predicted)
