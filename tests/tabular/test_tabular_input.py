"""A table as it comes gives the result of a clean one, or a message that names the cause."""

import datetime
import decimal
import io
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
from fastntk import NTKClassifier, NTKRegressor, TabularClassifier, TabularRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

N = 90
source = np.random.default_rng(0)
CLEAN = pd.DataFrame(
    {
        "size": source.uniform(20, 200, N).round(1),
        "rooms": source.integers(1, 6, N),
        "town": source.choice(["Ayr", "Rye", "St Ives"], N),
        "garden": source.random(N) < 0.5,
        "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(source.integers(0, 900, N), "D"),
    }
)
CLEAN.loc[::9, "size"] = np.nan
CLEAN.loc[::11, "town"] = None
Y = (CLEAN["size"].fillna(90) + 50 * (CLEAN.town == "Rye") + 20 * CLEAN.garden).to_numpy()
Y = Y + (CLEAN.sold - CLEAN.sold.min()).dt.days.to_numpy() / 10


@pytest.fixture(scope="module")
def model():
    return TabularRegressor().fit(CLEAN, Y)


def as_polars(frame):
    cells = frame.astype(object).where(frame.notna(), None)
    columns = {name: cells[name].tolist() for name in cells}
    return pl.DataFrame({**columns, "sold": frame.sold.dt.date.tolist()})


def spelled(spelling):
    return lambda frame: frame.assign(sold=frame.sold.dt.strftime(spelling))


FORMS = {
    "polars": as_polars,
    "polars, lazy and categorical": lambda f: as_polars(f).cast({"town": pl.Categorical}).lazy(),
    "nullable": lambda f: f.convert_dtypes(),
    "categorical": lambda f: f.astype({"town": "category"}),
    "objects": lambda f: f.astype(object),
    "object array": lambda f: f.convert_dtypes().to_numpy(),
    "lists": lambda f: f.to_numpy().tolist(),
    "all text": lambda f: pd.read_csv(
        io.StringIO(f.to_csv(index=False)), dtype=str, na_filter=False
    ),
    "question marks": lambda f: f.assign(size=f["size"].astype(object).fillna("?")),
    "decimals": lambda f: f.assign(rooms=[decimal.Decimal(int(k)) for k in f.rooms]),
    "case and spaces": lambda f: f.assign(town=f.town.mask(f.rooms > 2, " " + f.town.str.upper())),
    "in UTC": lambda f: f.assign(sold=f.sold.dt.tz_localize("UTC")),
    "decimal commas": lambda f: pd.read_csv(
        io.StringIO(f.to_csv(index=False, sep=";", decimal=",")), sep=";"
    ),
    "day first": spelled("%d.%m.%Y"),
    "month first": spelled("%m/%d/%Y %I:%M %p"),
    "month by name": spelled("%d %b %Y"),
    "reversed index": lambda f: f.set_axis(f.index[::-1]),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_every_form_of_a_table_gives_one_model(model, form):
    other = TabularRegressor().fit(form(CLEAN), Y)
    assert other.feature_kinds_.tolist() == ["number", "number", "category", "number", "time"]
    assert_allclose(other.predict(form(CLEAN)), model.predict(CLEAN))
    assert_allclose(other.predict(CLEAN), model.predict(CLEAN))


def test_useless_columns_and_empty_rows_change_nothing(model):
    messy = CLEAN.assign(one=1, nothing=np.nan, id=[f"row {k}" for k in range(N)], y=Y)
    messy = messy.reindex([*range(40), -1, *range(40, N), -2])
    other = TabularRegressor().fit(messy.drop(columns="y"), messy.y)
    assert other.feature_kinds_[5:].tolist() == ["constant", "constant", "identifier"]
    assert_allclose(other.predict(CLEAN), model.predict(CLEAN))
    assert_array_equal(other.feature_importances_[5:], 0)


def test_the_order_and_the_units_of_the_rows_change_nothing(model):
    order = source.permutation(N)
    scaled = CLEAN.assign(size=CLEAN["size"] * 2.0**-200, rooms=CLEAN.rooms + 10**9)
    other = TabularRegressor().fit(scaled.iloc[order], Y[order] * 2.0**300)
    assert_allclose(other.predict(scaled) / 2.0**300, model.predict(CLEAN), rtol=1e-4)


def test_columns_are_matched_by_name(model):
    shuffled = CLEAN.iloc[:, ::-1].assign(extra="x").rename(columns={"town": " Town"})
    assert_array_equal(model.predict(shuffled), model.predict(CLEAN))
    with pytest.raises(ValueError, match=r"lacks the columns \['town'\]"):
        model.predict(CLEAN.drop(columns="town"))


def test_new_levels_gaps_and_far_values_get_wider_intervals(model):
    row = CLEAN.iloc[[1]]
    new = pd.concat([row, row.assign(town="Wick"), row.assign(size=1e9), row.assign(garden=None)])
    mean, std = model.predict(new, return_std=True)
    assert np.all((mean > 0) & (mean < 10 * Y.max()))
    assert np.all(std[1:3] > std[0])


@pytest.mark.parametrize("declared", [["code"], [0], "code", [True, False]])
def test_numeric_codes_can_be_declared(rng, declared):
    codes, effects = rng.integers(100, size=800), rng.normal(size=100)
    frame = pd.DataFrame({"code": codes, "x": rng.normal(size=800)})
    fitted = TabularRegressor(categorical_features=declared).fit(frame[:400], effects[codes[:400]])
    assert fitted.feature_kinds_[0] == "category"
    assert fitted.score(frame[400:].astype(str), effects[codes[400:]]) > 0.9


def test_the_cycles_of_a_time_are_learned(rng):
    times = pd.Series(
        pd.Timestamp("2024-01-01") + pd.to_timedelta(np.sort(rng.uniform(0, 100, 400)), "D")
    )
    y = 3 * (times.dt.day_of_week >= 5) + np.sin(2 * np.pi * times.dt.hour / 24)
    frame = times.to_frame("when")
    assert TabularRegressor().fit(frame[:300], y[:300]).score(frame[300:], y[300:]) > 0.9


def test_durations_and_times_of_day_are_numbers(rng):
    minutes = rng.integers(1440, size=60)
    forms = [
        pd.to_timedelta(minutes, "min"),
        [datetime.time(*divmod(k, 60)) for k in minutes],
        [f"{k // 60}:{k % 60:02}" for k in minutes],
    ]
    for frame in (pd.DataFrame({"at": form}) for form in forms):
        assert (
            TabularRegressor().fit(frame[:50], minutes[:50]).score(frame[50:], minutes[50:]) > 0.99
        )


def with_cell(column, value, row=5):
    frame = CLEAN.astype({column: object})
    frame.at[row, column] = value
    return frame


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (CLEAN.assign(size=np.r_[1, np.inf, np.arange(N - 2)]), "'size' has inf, in row 1"),
        (with_cell("size", "large"), "'size' holds numbers, but has 'large', in row 5"),
        (with_cell("size", "<5"), "'<5', in row 5. Correct or empty"),
        (with_cell("sold", "soon"), "'sold' holds times, but has 'soon'"),
        (with_cell("town", ["Ayr"]), "'town' has a list in row 5"),
    ],
)
def test_a_bad_cell_is_named_in_a_fit_and_in_a_prediction(model, frame, message):
    for call in (model.predict, lambda X: model.fit(X, Y)):
        with pytest.raises((TypeError, ValueError), match=message):
            call(frame)
    assert model.score(CLEAN, Y) > 0.9


def read_back(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (read_back(CLEAN.to_csv(index=False, sep=";")), "separator"),
        (read_back(CLEAN.to_csv(index=False, sep="\t")), "separator"),
        (read_back(CLEAN.to_csv(index=False, header=False, sep="|"), header=None), "separator"),
        (read_back("Sales,,,,\n" + CLEAN[1:].to_csv(index=False)), "skip the title"),
        (CLEAN.assign(sold=[f"0{1 + k % 9}/0{1 + k % 7}/2020" for k in range(N)]), "could be"),
        (CLEAN.iloc[:, :0], "one column"),
        (CLEAN[1:], "inconsistent numbers"),
        (CLEAN.rename(columns={"rooms": "size"}), "size"),
        (sparse.eye_array(N), "[Ss]parse"),
    ],
)
def test_a_table_that_was_read_wrongly(X, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TabularRegressor().fit(X, Y)


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.r_[Y[:-1], np.nan], "empty cell, in row 89"),
        (np.ma.masked_equal(Y, Y[3]), "empty cell, in row 3"),
        (np.r_[Y[:-1], np.inf], "inf, in row 89"),
        ([*Y[:-1], "n/a"], "'n/a', in row 89"),
        (CLEAN.town.fillna("Ayr"), "TabularClassifier"),
    ],
)
def test_bad_targets(y, message):
    with pytest.raises(ValueError, match=message):
        TabularRegressor().fit(CLEAN, y)


def test_unknown_categorical_features():
    with pytest.raises(ValueError, match="'Towns', which is neither"):
        TabularRegressor(categorical_features=["Towns"]).fit(CLEAN, Y)


def test_labels_that_differ_only_in_case_earn_a_warning():
    with pytest.warns(UserWarning, match="'Yes' and 'yes'"):
        TabularClassifier().fit(CLEAN, np.resize(["yes", "no", "Yes"], N))


@pytest.mark.parametrize("Estimator", [NTKRegressor, NTKClassifier])
@pytest.mark.parametrize("column", ["size", "town", "sold"])
@pytest.mark.parametrize("form", [pd.DataFrame.copy, as_polars])
def test_the_plain_estimators_name_the_column_and_point_here(Estimator, column, form):
    if form is as_polars and column == "sold":
        column = "town"  # scikit-learn takes Polars' dates as numbers
    with pytest.raises((TypeError, ValueError), match=f"Column '{column}'.*TabularRegressor"):
        Estimator().fit(form(CLEAN)[["rooms", column]], CLEAN.garden)


def test_intervals_periods_and_uuids():
    steps = np.arange(60)
    frame = pd.DataFrame(
        {
            "band": pd.cut(steps % 7, 3),
            "month": pd.period_range("2000-01", periods=60, freq="M"),
            "key": [uuid.UUID(int=7**30 + int(k)) for k in steps],
        }
    )
    model = TabularRegressor().fit(frame, steps)
    assert model.feature_kinds_.tolist() == ["category", "time", "identifier"]


def test_levels_do_not_depend_on_how_they_are_stored():
    days = pd.to_datetime(["2020-01-01", "2020-03-05", "2021-07-09"] * 20)
    frame = pd.DataFrame({"day": days, "dose": [0.1, 0.3] * 30})
    y = days.month + 10 * frame.dose
    model = TabularRegressor(categorical_features=["day", "dose"]).fit(frame, y)
    for day in (days.date, days.strftime("%Y-%m-%d")):
        other = pd.DataFrame({"day": day, "dose": frame.dose.astype("float32")})
        np.testing.assert_array_equal(model.predict(other), model.predict(frame))


def test_columns_that_only_resemble_numbers():
    frame = pd.DataFrame({"x": range(50), "odd": [f"10.0.{k}.1" for k in range(50)]})
    with pytest.warns(UserWarning, match="'odd' .an identifier"):
        TabularRegressor().fit(frame, range(50))
    with pytest.raises(ValueError, match="'odd' is complex"):
        TabularRegressor().fit(frame.assign(odd=1j * frame.x), range(50))
