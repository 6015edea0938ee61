"""Series, as users have them."""

import numpy as np
import pandas as pd
import pytest
from fastntk import SeriesClassifier, SeriesRegressor
from item_problems import waves
from numpy.testing import assert_allclose

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SIGNAL, y = waves(90, 0)
#: A channel with the signal between two without.
X = np.stack([waves(90, 1)[0], SIGNAL, waves(90, 2)[0]], axis=2)


def predictions(series, **parameters):
    return SeriesRegressor(**parameters).fit(series[:60], y[:60]).predict(series[60:])


def score(series, **parameters):
    return 1 - np.mean((predictions(series, **parameters) - y[60:]) ** 2) / y.var()


@pytest.mark.parametrize(
    "series",
    [
        X.transpose(0, 2, 1),
        [one.tolist() for one in X],
        [pd.DataFrame(one, columns=list("abc")) for one in X],
        pd.DataFrame({name: [pd.Series(one[:, k]) for one in X] for k, name in enumerate("abc")}),
        np.concatenate([X, np.full((90, 7, 3), np.nan)], axis=1),
    ],
    ids=["channels first", "lists", "frames", "nested frame", "padded"],
)
def test_the_form_makes_no_difference(series):
    assert_allclose(predictions(series), predictions(X), atol=1e-9)


def test_one_channel_in_any_form():
    want = predictions(SIGNAL)
    for series in (SIGNAL[:, :, None], SIGNAL[:, None], pd.DataFrame(SIGNAL), list(SIGNAL)):
        assert_allclose(predictions(series), want, atol=1e-9)


def test_units_gaps_and_unequal_lengths(rng):
    assert score(X * [1e9, 1e-9, 1] + [0, 0, 1e6]) > 0.85
    assert score(np.where(rng.random(X.shape) < 0.2, np.nan, X)) > 0.8
    assert score(np.ma.masked_array(SIGNAL, rng.random(SIGNAL.shape) < 0.2)) > 0.85
    ragged = [one[: rng.integers(25, 50)] for one in X]
    assert score(ragged) > 0.8
    assert_allclose(predictions([one.T for one in ragged]), predictions(ragged), atol=1e-9)


def test_one_channel_among_many(rng):
    series = 0.3 * rng.normal(size=(90, 50, 20)).cumsum(axis=1)
    series[:, :, 17] = SIGNAL
    assert score(series) > 0.6


def test_the_level_and_the_length_can_be_the_target(rng):
    noise = rng.normal(size=(90, 60))
    assert score(noise + 10 * y[:, None]) > 0.95
    assert score([one[: int(20 + 40 * share)] for one, share in zip(noise, y, strict=True)]) > 0.7


@pytest.mark.parametrize("steps", [1, 2, 5])
def test_very_short_series(steps):
    assert score(np.tile(y[:, None], steps)) > 0.99


def test_frames_are_matched_by_name():
    frames = [pd.DataFrame(one, columns=list("abc")) for one in X]
    model = SeriesRegressor().fit(frames, y)
    assert_allclose(model.predict([frames[0][list("cab")]]), model.predict(frames[:1]))
    with pytest.raises(ValueError, match=r"lacks the channels \['b'\]"):
        model.predict([frames[0][list("ac")]])


def test_a_prediction_may_have_the_other_layout():
    model = SeriesRegressor().fit(X, y)
    assert_allclose(model.predict(X[:3].transpose(0, 2, 1)), model.predict(X[:3]))
    with pytest.raises(ValueError, match="has 2 channels"):
        model.predict(X[:3, :, :2])


@pytest.mark.parametrize(("steps", "channels"), [(20, 30), (12, 60), (6, 40), (25, 25)])
def test_many_channels_are_never_taken_for_steps(rng, steps, channels):
    walks = rng.normal(size=(30, steps, channels)).cumsum(axis=1)
    for series, layout in ((walks, "last"), (walks.transpose(0, 2, 1), "first")):
        with pytest.raises(ValueError, match=r"channels='last'.*channels='first'"):
            SeriesRegressor().fit(series, y[:30])
        assert SeriesRegressor(channels=layout).fit(series[:4], y[:4]).n_channels_ == channels


@pytest.mark.parametrize(
    ("series", "cause"),
    [
        ([1.0, 2.0], "put a single one in a list"),
        ([[1, 2], []], "eries 1 has no values"),
        ([[1, 2], [np.nan]], "eries 1 has no values"),
        ([[1, 2], [np.inf]], "eries 1 contains infinity"),
        ([[1, 2], ["a"]], "Series 1 must be an array of real numbers"),
        (pd.DataFrame({"a": range(4)}, pd.MultiIndex.from_product([[0, 1]] * 2)), "groupby"),
    ],
)
def test_bad_series(series, cause):
    with pytest.raises(ValueError, match=cause):
        SeriesClassifier().fit(series, [0, 1])


def test_a_nested_frame_goes_by_its_names():
    nested = pd.DataFrame({name: list(X[:, :, k]) for k, name in enumerate("abc")})
    model = SeriesRegressor(channels="first").fit(nested, y)
    assert model.n_channels_ == 3
    assert_allclose(model.predict(nested[list("cab")]), model.predict(nested))


def test_a_frame_of_steps_goes_by_its_names():
    frame = pd.DataFrame(SIGNAL).add_prefix("t")
    model = SeriesRegressor().fit(frame, y)
    assert_allclose(model.predict(frame.sort_index(axis=1)), model.predict(frame))
    with pytest.raises(ValueError, match=r"\['id'\] are only here"):
        model.predict(frame.assign(id=1))
    with pytest.raises(ValueError, match="single series"):
        model.predict(SIGNAL[0][:, None])
    with pytest.warns(UserWarning, match="unit differs"):
        model.predict(1000 * SIGNAL)


def test_noise_needs_a_plain_shape(rng):
    assert SeriesRegressor().fit(rng.normal(size=(20, 3, 60)), y[:20]).n_channels_ == 3
    with pytest.raises(ValueError, match="leaves open"):
        SeriesRegressor().fit(rng.normal(size=(80, 40, 8)), y[:80])
