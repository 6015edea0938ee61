"""The types of pandas, Polars and PyArrow mean the same as plain Python's."""

import datetime
import pickle
from decimal import Decimal

import fastntk
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from fastntk import NTKClassifier, NTKRegressor, TabularClassifier, TabularRegressor
from fastntk._tabular.model import TableModel
from numpy.testing import assert_allclose, assert_array_equal
from paths import STORED
from sklearn.model_selection import cross_val_score
from sklearn.utils import estimator_html_repr, get_tags

GROUPS = np.arange(48) % 4
ROWS = GROUPS[:, None] + np.random.default_rng(0).normal(size=(48, 2)) / 20
LARGE = [2**60, 2**60 + 1, 2**60 + 2, None] * 12


def dictionary(cells):
    """Return a column of two chunks, each with its own dictionary."""
    return pa.chunked_array([pa.array(part).dictionary_encode() for part in (cells[:5], cells[5:])])


def one_column(cells):
    if isinstance(cells, pa.Array | pa.ChunkedArray):
        return pa.table({"code": cells})
    return (pl if isinstance(cells, pl.Series) else pd).DataFrame({"code": cells})


def fit_levels(cells):
    return TabularRegressor(categorical_features=["code"]).fit(one_column(cells), GROUPS)


@pytest.mark.parametrize(
    "cells",
    [
        dictionary([5, 6, 7, None] * 12),
        dictionary([0.5, 1.5, 2.5, None] * 12),
        dictionary([*(datetime.date(2020, 1, day) for day in (1, 2, 3)), None] * 12),
        dictionary(LARGE),
        pa.array(LARGE),
        pa.array([2**64 - 1, 2**64 - 2, 1, None] * 12, pa.uint64()),
        pa.array(LARGE, pa.decimal128(20)),
        pl.Series(LARGE),
        pd.Series(LARGE, dtype="Int64"),
        pd.Series(LARGE, dtype="int64[pyarrow]"),
        pd.Series(LARGE, dtype="Int64").astype("category"),
    ],
)
def test_nulls_and_large_integers_are_levels_of_their_own(cells):
    model = fit_levels(cells)
    assert_allclose(model.predict(one_column(cells)), GROUPS, atol=0.05)
    assert_allclose(model.predict(one_column(cells[:3])), GROUPS[:3], atol=0.05)


@pytest.mark.parametrize(
    "Estimator", [TabularRegressor, TabularClassifier, NTKRegressor, NTKClassifier]
)
@pytest.mark.parametrize("form", [lambda y: y, one_column])
@pytest.mark.filterwarnings("ignore:A column-vector")
def test_a_null_in_a_dictionary_is_a_missing_target(Estimator, form):
    y = form(dictionary([5, 6, 7, None] * 12))
    with pytest.raises(ValueError, match="y contains NaN"):
        Estimator().fit(ROWS, y)
    with np.errstate(invalid="ignore"), pytest.raises(ValueError, match="contains NaN"):
        Estimator().fit(ROWS, GROUPS).score(ROWS, y)


def test_a_null_in_a_dictionary_is_no_number():
    with pytest.raises(ValueError, match="'code' has empty cells"):
        NTKRegressor().fit(one_column(dictionary([5, 6, 7, None] * 12)), GROUPS)


@pytest.mark.parametrize(
    "y",
    [
        pa.array(LARGE),
        pl.Series(LARGE),
        pd.array(LARGE, "Int64"),
        pd.DataFrame({"y": pd.array(LARGE, "Int64")}),
        pa.array([2**64 - 1, 2**64 - 2, 1, None] * 12, pa.uint64()),
    ],
)
@pytest.mark.filterwarnings("ignore:A column-vector")
def test_large_labels_beside_empty_rows(y):
    model = TabularClassifier().fit(np.where(GROUPS[:, None] == 3, np.nan, ROWS), y)
    assert len(model.classes_) == 3
    assert model.classes_.dtype.kind in "iu"


@pytest.mark.parametrize("Estimator", [TabularRegressor, NTKRegressor])
def test_a_record_batch_keeps_its_names(Estimator, tmp_path):
    batch = pa.record_batch({"a": ROWS[:, 0], "b": -ROWS[:, 1]})
    Estimator().fit(batch, GROUPS).save(tmp_path / "model.ntk")
    model = fastntk.load(tmp_path / "model.ntk")
    assert model.feature_names_in_.tolist() == ["a", "b"]
    if Estimator is TabularRegressor:
        assert_array_equal(model.predict(batch.select(["b", "a"])), model.predict(batch))


def test_a_duration_is_one_level_in_any_unit():
    spans = [datetime.timedelta(*span) for span in [(0, 1), (0, 2, 300_000), (9000, 0, 1000)]]
    spans = [*spans, None] * 12
    forms = [pa.array(spans, pa.duration(unit)) for unit in ("ms", "us", "ns")]
    forms += [pl.Series(spans), pd.Series(spans), pd.Series(spans, dtype=object)]
    model = fit_levels(forms[0])
    for form in forms:
        assert_allclose(model.predict(one_column(form)), GROUPS, atol=0.05)


@pytest.mark.parametrize("frequency", ["Q", "Q-MAR", "M", "W", "2D", "h"])
def test_a_period_is_its_start(frequency):
    periods = pd.period_range("2000-01", periods=47, freq=frequency).insert(5, pd.NaT)
    y, starts = np.sqrt(np.arange(48)), one_column(periods.start_time)
    model = TabularRegressor().fit(one_column(periods), y)
    assert_allclose(model.predict(starts), TabularRegressor().fit(starts, y).predict(starts))


def test_released_models_find_their_levels():
    """See stored/write_levels.py."""
    with (STORED / "levels-0.2.0.pkl").open("rb") as file:
        model, predictions = pickle.load(file)
    frame = pd.DataFrame(
        {
            "span": pd.to_timedelta(np.arange(60) % 3, "s").as_unit("ms"),
            "code": pd.array([2**60 + 1, 2**61 + 1, 2**62 + 1, None] * 15, "Int64"),
            "quarter": pd.period_range("2000", periods=5, freq="Q").repeat(12),
            "year": pd.period_range("2000", periods=60, freq="Y"),
            "month": pd.period_range("2000", periods=60, freq="M")[::-1],
        }
    )
    assert_allclose(model.predict(frame), predictions, rtol=1e-9)


@pytest.mark.parametrize("Estimator", [TabularClassifier, NTKClassifier])
@pytest.mark.parametrize(
    "texts", [["1", "2", "10", "-3"], ["0.10", "0.1000000000000000001", "2", "1e30"]]
)
def test_decimal_labels(Estimator, texts, tmp_path):
    y = [Decimal(texts[group]) for group in GROUPS]
    Estimator(class_weight={y[0]: 1.5}).fit(ROWS, y).save(tmp_path / "model.ntk")
    model = fastntk.load(tmp_path / "model.ntk")
    assert model.class_weight == {y[0]: 1.5}
    assert model.predict(ROWS).tolist() == y
    assert model.score(ROWS, [Decimal(7), *y[1:]], [2] + [1] * 47) == pytest.approx(47 / 49)
    assert cross_val_score(Estimator(), ROWS, pd.Series(y), cv=2).min() > 0.9


@pytest.mark.parametrize("Estimator", [TabularRegressor, TabularClassifier])
def test_tags_and_display(Estimator, monkeypatch):
    tags = get_tags(Estimator()).input_tags
    assert (tags.string, tags.categorical, tags.allow_nan) == (True, True, True)
    model = Estimator().fit(ROWS, GROUPS)
    monkeypatch.setattr(TableModel, "importances", lambda _: pytest.fail("It was computed."))
    assert Estimator.__name__ in estimator_html_repr(model)
    assert {"predict", "warps_", "estimated_error_"} <= set(dir(model))


def test_a_few_rows_of_a_frame_predict_as_they_do_among_many():
    frame = pd.DataFrame(
        {
            "large": 2**60 + GROUPS,
            "single": ROWS[:, 0].astype(np.float32),
            "truth": GROUPS > 1,
            "text": pd.array(["a", "b", "c", None] * 12, "string"),
            "mixed": pd.Series(["a", 1, 2.5, np.nan] * 12, dtype=object),
            "time": pd.to_datetime(np.where(GROUPS == 0, np.nan, 1e9 * ROWS[:, 1]), unit="s"),
            "level": pd.Categorical(["x", "y", None] * 16),
        }
    )
    model = TabularRegressor(categorical_features=["large"]).fit(frame, GROUPS + ROWS[:, 0])
    unseen = frame.assign(single=frame.single + np.float32(0.1))
    one_by_one = [model.predict(unseen[k : k + 1])[0] for k in range(8)]
    assert_allclose(one_by_one, model.predict(unseen)[:8], rtol=1e-9)
