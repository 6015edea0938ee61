"""Amounts, dates, durations and text as people write them give the result of the clean column."""

import datetime
import io
import pickle
import unicodedata

import fastntk
import numpy as np
import pandas as pd
import polars as pl
import pytest
from fastntk import TabularClassifier, TabularRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import roc_auc_score

N = 60
source = np.random.default_rng(0)
OTHER = source.normal(size=N)
AMOUNTS = source.uniform(-2000, 9000, N).round(2)
DAYS = pd.Timestamp("2021-01-01") + pd.to_timedelta(source.permutation(1200)[:N], "D")
TIMES = DAYS + pd.to_timedelta(source.integers(1440, size=N), "min")
SPANS = pd.to_timedelta(source.integers(60, 300_000, N), "s")
Y = OTHER + np.arange(N) % 3


def frame_of(column):
    return pd.DataFrame({"cells": list(column), "other": OTHER[: len(column)]})


def fit(column, y=Y):
    return TabularRegressor().fit(frame_of(column), y)


def assert_read_as(cells, clean):
    """The knots of a warp are cells of its column, and the predictions depend on all of them."""
    model, expected = fit(cells), fit(clean)
    assert_array_equal(model.feature_kinds_, expected.feature_kinds_)
    assert_array_equal(model.warps_["cells"][0], expected.warps_["cells"][0])
    want = expected.predict(frame_of(clean))
    assert_allclose(model.predict(frame_of(cells)), want)
    one_by_one = [model.predict(frame_of(cells)[k : k + 1])[0] for k in range(0, N, 6)]
    assert_allclose(one_by_one, want[::6])


def swapped(text):
    return text.translate(str.maketrans(".,", ",."))


AMOUNT_SPELLINGS = {
    "dollars": lambda v: f"${v:,.2f}",
    "sign first": lambda v: f"{'-' * int(v < 0)}£{abs(v):,.2f}",
    "accounting": lambda v: f"${v:,.2f}" if v > 0 else f"(${-v:,.2f})",
    "Excel": lambda v: f"${v:,.2f}" if v > 0 else f"$({-v:,.2f})",
    "thousands": lambda v: f"${v / 1000:.5f}K" if v > 1000 else f"${v}",
    "inches": lambda v: f"{v} inch" + "es" * (v > 0),
    "sign last": lambda v: swapped(f"{abs(v):,.2f}") + "-" * int(v < 0),
    "francs": lambda v: f"CHF {v:,.2f}".replace(",", "’"),
    "euros": lambda v: swapped(f"{v:,.2f} €"),
    "reais": lambda v: swapped(f"R$ {v:,.2f}"),
    "spaces": lambda v: f"{v:,.2f} zł".replace(",", "\u202f").replace(".", ",").replace("-", "−"),
    "decimal comma": lambda v: swapped(f"{v}"),
    "per cent": lambda v: f"{v}%",
    "unit": lambda v: f"{v}kg",
    "square metres": lambda v: f"{v} m²",
    "metres": lambda v: f"{v} m",
    "some with a sign": lambda v: f"${v}" if v > 3000 else str(v),
}


@pytest.mark.parametrize("spell", AMOUNT_SPELLINGS.values(), ids=AMOUNT_SPELLINGS)
def test_amounts(spell):
    assert_read_as([spell(float(v)) for v in AMOUNTS], AMOUNTS)


@pytest.mark.parametrize(
    "spell",
    ["${:,}".format, "{:,}".format, lambda v: swapped(f"{v:,} €"), lambda v: swapped(f"{v:,}")],
)
def test_whole_amounts_of_which_some_are_small(spell):
    clean = np.abs(AMOUNTS).astype(int)
    assert_read_as([spell(v) for v in clean], clean)


@pytest.mark.parametrize("name", ["dollars", "euros", "per cent"])
def test_amounts_as_the_target(name):
    X, y = frame_of(AMOUNTS), [AMOUNT_SPELLINGS[name](float(v)) for v in AMOUNTS]
    model = TabularRegressor().fit(X, y)
    assert_allclose(model.predict(X), fit(AMOUNTS, AMOUNTS).predict(X))
    assert model.score(X, y) > 0.99


@pytest.mark.parametrize(
    "spelling",
    [
        "%b %d %Y",
        "%B %d, %Y",
        "%A, %d %B %Y",
        "%d-%b-%y",
        "%Y.%m.%d",
        "%Y年%m月%d日",
        "%d/%m/%y",
        "%a %m/%d/%Y",
        "%d.%m.%Y %H:%M",
        "%m/%d/%y %I:%M %p",
        "%Y/%m/%d %H:%M:%S UTC",
        "%a %b %d %H:%M:%S %Y",
        "%d. %m. %Y",
        "%Y%m%d %H:%M",
        "%d%b%Y:%H:%M:%S",
        "%d/%b/%Y:%H:%M:%S +0000",
        "%Y:%m:%d %H:%M:%S",
        "%Y-%m-%d %H.%M.%S",
    ],
)
def test_dates(spelling):
    clean = TIMES if "%M" in spelling else DAYS
    assert_read_as(clean.strftime(spelling), clean)


def test_months_quarters_and_other_languages():
    months = pd.date_range("2001-01", periods=N, freq="MS")
    for spelling in ("%Y-%m", "%m/%Y", "%m.%Y", "%B %Y", "%b-%y", "%b '%y"):
        assert_read_as(months.strftime(spelling), months)
    quarters = pd.period_range("2001", periods=N, freq="Q")
    assert_read_as(quarters.strftime("Q%q %Y"), quarters.start_time)
    names = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember"
    assert_read_as([f"{d.day}. {names.split()[d.month - 1]} {d.year}" for d in DAYS], DAYS)


@pytest.mark.parametrize("first", [1921, 1945, 1975])
def test_years_of_two_digits_stay_in_the_past_and_in_order(first):
    births = pd.date_range(f"{first}-03-14", periods=N, freq="263D")
    assert_read_as(births.strftime("%d/%m/%y"), births)


def test_due_dates_stay_in_this_century():
    due = pd.date_range(f"{datetime.date.today().year - 2}-01-20", periods=N, freq="29D")
    assert_read_as(due.strftime("%m/%d/%y"), due)


def test_a_forecast_may_have_a_later_year_of_two_digits():
    days = pd.date_range(end=datetime.date.today(), periods=N, freq="9D")
    model, later = fit(days.strftime("%d.%m.%y")), days + pd.Timedelta(days=900)
    assert_allclose(
        model.predict(frame_of(later.strftime("%d.%m.%y"))), model.predict(frame_of(later))
    )


DURATION_SPELLINGS = {
    "pandas": str,
    "Python": lambda span: str(span.to_pytimedelta()),
    "ISO": lambda span: span.isoformat(),
    "words": lambda span: "{}d {}h {} min {}s".format(*span.components),
    "hours": lambda span: "{}:{:02}:{:02}".format(span // pd.Timedelta("1h"), *span.components[2:]),
}


@pytest.mark.parametrize("spell", DURATION_SPELLINGS.values(), ids=DURATION_SPELLINGS)
def test_durations(spell):
    assert_read_as([spell(span) for span in SPANS], SPANS)


def test_negative_durations_race_times_and_times_of_day():
    spans = SPANS - pd.Timedelta(days=2)
    assert_read_as(pd.read_csv(io.StringIO(spans.to_frame().to_csv())).iloc[:, 1], spans)
    seconds = np.arange(2400, 2400 + 37 * N, 37)
    races = [str(datetime.timedelta(seconds=int(own))).removeprefix("0:") for own in seconds]
    assert_read_as(races, seconds)
    assert_read_as(TIMES.strftime("%I:%M %p"), TIMES.time)


def test_whole_days_may_come_back_as_durations():
    days = pd.to_timedelta(np.arange(N), "D")
    model = fit([f"{k} days" for k in range(N)])
    assert_allclose(model.predict(frame_of(days)), model.predict(frame_of(np.arange(N))))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        ([f"{1 + k % 9},{100 + k}" for k in range(N)], "ambiguous.*decimal or a thousands"),
        ([f"{1 + k % 9}.{100 + k} €" for k in range(N)], "ambiguous"),
        ([f"0{1 + k % 9}/0{1 + k % 7}/2024" for k in range(N)], "ambiguous.*d/m/y or m/d/y"),
        (DAYS.strftime("%y-%m-%d"), "ambiguous.*y-m-d"),
        ([f"{'$€'[k % 2]}{k}.50" for k in range(N)], "mixes currencies or units"),
        ([f"{k + 1}{['kg', 'g'][k % 2]}" for k in range(N)], "mixes currencies or units"),
        ([f"{k}.5{['k', ''][k % 2]}" for k in range(N)], "mixes currencies or units"),
        ([f"{k}.5{['%', ''][k % 2]}" for k in range(N)], "mixes currencies or units"),
        ([f"{k + 1}{'KM'[k % 2]}" for k in range(N)], "mixes currencies or units"),
        ([str(k) if k != 7 else "1O" for k in range(N)], "'1o'"),
        ([str(k) if k != 7 else "12-14" for k in range(N)], "'12-14', in row 7"),
        (pd.date_range("2020", periods=N).strftime("%b-%d"), "ambiguous.*a year or in a day"),
        (["1:02:15", *(f"11:{k:02}" for k in range(1, N))], "ambiguous.*hours or with minutes"),
        ([f"${k}.50" if k != 7 else "ask" for k in range(N)], "'ask', in row 7"),
        ([*TIMES[1:].strftime("%Y-%m-%d %H:%M"), "2024-01-01T10:00Z"], "and others without"),
    ],
)
def test_what_is_in_doubt_gets_an_error(cells, message):
    with pytest.raises(ValueError, match=f"'cells'.*{message}"):
        fit(cells)


@pytest.mark.parametrize(
    ("spelling", "later", "message"),
    [
        ("${}", "€12.50", "is in '€', but was in '\\$'"),
        ("{} kg", "12 lb", "is in 'lb'"),
        ("{}%", 0.12, "is bare numbers, but was in '%'"),
        ("{}", "12%", "was bare numbers"),
        ("{:.0f}", "1,234", "ambiguous"),
        ("{}", "45k", "was bare numbers"),
        ("{}", "1h 30m", "was bare numbers"),
        ("{}k", 45_000, "is bare numbers"),
        ("{} m", "5 h", "was in 'm'"),
    ],
)
def test_a_unit_cannot_change_unnoticed(spelling, later, message):
    with pytest.raises(ValueError, match=message):
        fit([spelling.format(v) for v in AMOUNTS]).predict(frame_of([later]))


def test_dates_may_change_their_spelling():
    model = fit(DAYS.strftime("%d.%m.%Y"))
    want = model.predict(frame_of([datetime.date(2022, 4, 3)]))
    for cell in ("03.04.2022", "3.4.22", "Apr 3, 2022", "2022-04-03"):
        assert_allclose(model.predict(frame_of([cell])), want)
    with pytest.raises(ValueError, match="ambiguous"):
        model.predict(frame_of(["04/03/2022"]))


def test_levels_that_are_dates_may_change_their_spelling():
    days = pd.to_datetime(["2020-01-25", "2020-03-05", "2021-07-09"] * 20)
    model = TabularRegressor(categorical_features=[0]).fit(frame_of(days.strftime("%d.%m.%Y")), Y)
    for cells in (days, days.strftime("%b %d %Y")):
        assert model.score(frame_of(cells), Y) > 0.95


ZONED = pd.date_range("2023-03-01", periods=N, freq="1277min", tz="Europe/Berlin")


@pytest.mark.parametrize("form", [lambda times: times, lambda times: times.astype(str)])
def test_times_with_a_zone_keep_their_hour(form, tmp_path):
    local = ZONED.tz_localize(None)
    want = fit(local).predict(frame_of(local))
    fit(form(ZONED)).save(tmp_path / "model.ntk")
    model = fastntk.load(tmp_path / "model.ntk")
    for zone in ("Europe/Berlin", "UTC", "Asia/Tokyo"):
        moved = frame_of(ZONED.tz_convert(zone))
        for X in (moved, moved.astype({"cells": str}), pl.from_pandas(moved)):
            assert_allclose(model.predict(X), want)
    with pytest.raises(ValueError, match="without a zone, but was fitted to times in"):
        model.predict(frame_of(local[:1]))
    with pytest.raises(ValueError, match="in Europe/Berlin, but was fitted to times without"):
        fit(local).predict(frame_of(ZONED[:1]))


@pytest.mark.parametrize("zones", [(" +09:00", " -05:00"), (" EST", " PDT")])
def test_times_from_several_places_keep_their_hours(zones):
    cells = [f"{time}{zones[k % 2]}" for k, time in enumerate(TIMES)]
    assert_read_as(cells, TIMES)
    with pytest.raises(ValueError, match="times in UTC"):
        fit(cells).predict(frame_of(["2022-01-01T10:00Z"]))


@pytest.mark.parametrize("form", ["NFD", "NFKC"])
def test_normal_forms_of_levels_and_names(form):
    frame = pd.DataFrame({"région": ["São Paulo", "Lima", "ﬁve m²"] * 20, "other": OTHER})
    model = TabularRegressor().fit(frame, Y)
    other = frame.assign(région=frame["région"].str.normalize(form))
    other.columns = [unicodedata.normalize(form, name) for name in other]
    assert_array_equal(model.predict(other), model.predict(frame))


@pytest.mark.parametrize("later", [(False, True), ("N", "Y"), (0, 1), ("FALSE", "TRUE")])
def test_spellings_of_truth_values(later):
    model = fit(["no", "yes", "unknown"] * 20)
    assert_array_equal(model.predict(frame_of(later)), model.predict(frame_of(["no", "yes"])))


def test_words_for_a_column_of_truth_values():
    model = fit(OTHER > 0)
    assert_array_equal(model.predict(frame_of(["No", "Y"])), model.predict(frame_of([False, True])))


@pytest.mark.parametrize("code", ["RM10{}", "TOP-000{}", "34200{}@mail.cn", "100{}-1"])
def test_codes_that_resemble_amounts_or_months(code):
    assert fit([code.format(k % 5) for k in range(N)]).feature_kinds_[0] == "category"


@pytest.mark.parametrize("spelling", ["%b %y", "store %m week %y"])
def test_text_whose_words_settle_a_target_without_noise(spelling):
    X = pd.DataFrame({"cells": pd.date_range("2010", periods=120, freq="MS").strftime(spelling)})
    assert TabularRegressor().fit(X, np.arange(120)).estimated_score_ > 0.9


@pytest.mark.parametrize("code", ["A{}", "{}B", "X-{}"])
def test_codes_of_which_a_few_hold_letters(code):
    levels = np.arange(600) % 60
    cells = [code.format(k) if k % 25 == 0 else str(70_000 + k) for k in levels]
    model = TabularRegressor().fit(np.c_[cells], np.sin(levels))
    assert model.feature_kinds_.tolist() == ["category"]


def notes(count, seed):
    """Return notes whose verdict is one of many rare words, among common ones."""
    own = np.random.default_rng(seed)
    is_bad = own.random(count) < 0.5
    letters = np.array(list("bcdfghjklmnpqrstvwxz"))
    words = ["".join(word) for word in np.random.default_rng(0).choice(letters, (160, 5))]
    filling = own.choice(words[80:], (count, 8))
    verdicts = [words[40 * bad + own.integers(40)] for bad in is_bad]
    cells = [" ".join([*rest, verdict]) for rest, verdict in zip(filling, verdicts, strict=True)]
    return pd.DataFrame({"note": cells, "idle": own.normal(size=count)}), is_bad


def test_free_text_counts_and_is_stored(tmp_path):
    (X, y), (new, new_y) = notes(600, 1), notes(400, 2)
    model = TabularClassifier().fit(X, y)
    chances = model.predict_proba(new)
    assert model.feature_kinds_[0] == "text"
    assert roc_auc_score(new_y, chances[:, 1]) > 0.95
    assert model.estimated_score_ == pytest.approx(model.score(new, new_y), abs=0.06)
    assert_allclose(model.predict_proba(new.assign(note=new.note.str.upper())), chances)
    assert np.isfinite(model.predict_proba(new[:3].assign(note=[None, "", "unheard of"]))).all()
    model.save(tmp_path / "model.ntk")
    for loaded in (fastntk.load(tmp_path / "model.ntk"), pickle.loads(pickle.dumps(model))):
        assert_allclose(loaded.predict_proba(new), chances)


def test_text_claims_no_skill_on_noise(rng):
    X, _ = notes(300, 1)
    assert TabularRegressor().fit(X, rng.normal(size=300)).estimated_score_ < 0.06


def test_one_warning_names_every_column_that_is_left_out():
    frame = frame_of([f"K{7**k % 1000003:x}" for k in range(N)]).assign(one=1, nothing=None)
    with pytest.warns(UserWarning, match="leaves out") as caught:
        TabularRegressor().fit(frame, np.c_[Y, -Y])
    (message,) = [str(warning.message) for warning in caught]
    for part in ("'cells' (an identifier", "'one' (constant)", "'nothing' (empty)"):
        assert part in message
