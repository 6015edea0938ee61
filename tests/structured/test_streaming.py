"""The process on features. A small max_memory brings its start down from thousands of items to hundreds."""

import pickle

import dask.array as da
import fastntk
import numpy as np
import pytest
from distributed import Client, LocalCluster
from fastntk import GraphRegressor, ImageClassifier, SeriesClassifier, SeriesRegressor
from item_problems import KINDS, discs, networks, waves
from numpy.testing import assert_allclose
from sklearn.metrics import log_loss

pytestmark = pytest.mark.filterwarnings("ignore:Only .* is available or allowed")
each_kind = pytest.mark.parametrize(("make", "Regressor", "Classifier"), KINDS.values(), ids=KINDS)
SMALL = "40MB"


def streams(model):
    return "feature_process" in model._model.description


def noisy(values, seed):
    return values + 0.1 * np.random.default_rng(seed).normal(size=len(values))


@each_kind
def test_intervals_hold_and_the_model_is_stored(make, Regressor, Classifier, tmp_path):
    (X, truth), (new, new_truth) = make(900, 0), make(1500, 1)
    with pytest.warns(UserWarning, match="fewer features"):
        model = Regressor(max_memory=SMALL).fit(X, noisy(truth, 2))
    assert streams(model)
    new_y, (low, high) = noisy(new_truth, 3), model.predict_interval(new, 0.9).T
    error = np.sqrt(np.mean((model.predict(new) - new_y) ** 2))
    assert error < 0.125
    assert model.estimated_error_ == pytest.approx(error, rel=0.2)
    assert 0.84 < np.mean((low <= new_y) & (new_y <= high)) < 0.96
    model.save(tmp_path / "model.ntk")
    for loaded in (pickle.loads(pickle.dumps(model)), fastntk.load(tmp_path / "model.ntk")):
        assert loaded.blend_ == model.blend_
        assert_allclose(loaded.predict(new[:9], True), model.predict(new[:9], True), atol=1e-9)


def test_a_rare_class_keeps_its_frequency():
    (X, share), (new, new_share) = waves(2600, 0), waves(2000, 1)
    draws = np.random.default_rng(2).random(4600)
    model = SeriesClassifier(max_memory=SMALL).fit(X, draws[:2600] < 0.1 * share**3)
    chances = model.predict_proba(new)[:, 1]
    assert streams(model)
    assert chances.mean() == pytest.approx(0.025, rel=0.4)
    found = log_loss(draws[2600:] < 0.1 * new_share**3, chances)
    assert model.estimated_error_ == pytest.approx(found, rel=0.3)


@pytest.mark.parametrize("seed", [10, 12])
def test_a_class_of_four_items_is_learned_from_a_small_pilot(seed):
    X, _ = waves(600, 0)
    phases = np.linspace(0, 1, 6)[:, None]
    squares = 3 * np.sign(np.sin(np.linspace(0, 9, X.shape[-1]) + phases))
    X[:4] = squares[:4]
    model = SeriesClassifier(max_memory="12MB", random_state=seed).fit(X, np.arange(600) < 4)
    assert streams(model)
    assert model.predict(squares[4:]).all()


def test_one_more_item_than_the_exact_process_takes_is_no_worse():
    (X, truth), (new, new_truth) = waves(1000, 0), waves(500, 1)
    y, errors = noisy(truth, 2), {}
    for count in range(200, 1000, 50):
        model = SeriesRegressor(max_memory="40MB").fit(X[:count], y[:count])
        errors[streams(model)] = np.sqrt(np.mean((model.predict(new) - new_truth) ** 2))
        if streams(model):
            break
    assert errors[True] < 1.1 * errors[False]


def test_copies_weights_and_gross_targets():
    X, truth = waves(700, 0)
    y = noisy(truth, 1)
    y[[5, 650]] = -999
    rows = np.concatenate([np.arange(700), np.arange(100, 400)])
    with pytest.warns(UserWarning, match="rows 5, 650 "):
        copied = SeriesRegressor(max_memory=SMALL).fit(X[rows], y[rows])
    with pytest.warns(UserWarning, match="rows 5, 650 "):
        weighted = SeriesRegressor(max_memory=SMALL).fit(X, y, sample_weight=np.bincount(rows))
    assert streams(copied)
    assert copied.outliers_.tolist() == [5, 650]
    assert copied.estimated_error_ == pytest.approx(0.11, abs=0.02)
    assert_allclose(copied.predict(X[90:110], True), weighted.predict(X[90:110], True), atol=1e-3)
    assert abs(copied.predict(X[100:400]) - y[100:400]).mean() < 0.05  # they were seen twice


def test_many_nodes_get_features_if_those_are_as_good():
    X, truth = networks(2700, 0)
    model = GraphRegressor().fit(X, noisy(truth, 1))
    assert model._model.description["encoder"]["graphs"]["networks"]
    new, new_truth = networks(200, 2)
    assert pickle.loads(pickle.dumps(model)).score(new, new_truth) > 0.97


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with LocalCluster(dashboard_address=None, **settings) as cluster, Client(cluster) as own:
        yield own


@pytest.mark.parametrize("count", [40, 700])
def test_a_dask_array_gives_the_local_result(client, count):
    for make, model in [(discs, ImageClassifier), (waves, SeriesClassifier)]:
        (X, share), (new, _) = make(count, 0), make(30, 1)
        local = model(max_memory=SMALL).fit(X, share > 0.5)
        remote = model(max_memory=SMALL).fit(da.from_array(X, 37), share > 0.5)
        assert streams(remote) == (count > 100)
        want = local.predict_proba(new)
        assert_allclose(remote.predict_proba(da.from_array(new, 11)), want, atol=1e-4)


def test_dask_gives_deviations_and_names_a_bad_item(client):
    X, y = waves(60, 0)
    model = SeriesRegressor().fit(X, y)
    assert_allclose(model.predict(da.from_array(X, 25), True), model.predict(X, True), atol=1e-9)
    X[53, 4] = np.inf
    with pytest.raises(ValueError, match=r"Series 3 contains infinity.* from 50 on"):
        model.fit(da.from_array(X, 25), y)
