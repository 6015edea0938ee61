"""What both estimators promise: scikit-learn's checks, errors, atomic fits and pickles."""

import pickle
import pickletools

import numpy as np
import pandas as pd
import pytest
from fastntk import NTKClassifier, NTKRegressor
from fastntk._estimators import storage
from fastntk._util.progress import Stages
from numpy.testing import assert_allclose, assert_array_equal
from paths import STORED
from sklearn.base import BaseEstimator, clone
from sklearn.exceptions import NotFittedError
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted

X = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["u", "v", "w"])
y = (X.u > 0).astype(int) + (X.v > 0)
both = pytest.mark.parametrize("Estimator", [NTKRegressor, NTKClassifier])


@parametrize_with_checks(
    [
        NTKRegressor(),
        NTKClassifier(),
        NTKRegressor(solver="neighbors", feature_scales="auto"),
        NTKClassifier(solver="iterative", tol=1e-10),
    ]
)
def test_scikit_learn_checks(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # or the array API check skips
    check(estimator)


@both
def test_feature_names(Estimator):
    model = Estimator().fit(X, y)
    assert list(model.feature_names_in_) == ["u", "v", "w"]
    with pytest.raises(ValueError, match="feature names"):
        model.predict(X[["w", "v", "u"]])
    assert not hasattr(model.fit(X.to_numpy(), y), "feature_names_in_")


@both
@pytest.mark.parametrize(
    "parameters",
    [
        {"depth": -1},
        {"depth": []},
        {"depth": "deep"},
        {"input_bias": [1, -1]},
        {"bias": [1]},
        {"noise": -1},
        {"solver": "qr"},
        {"max_memory": "lots"},
        {"n_neighbors": 128},
        {"tol": 0},
    ],
)
def test_bad_parameters_are_named(Estimator, parameters):
    with pytest.raises((ValueError, TypeError), match=next(iter(parameters))):
        Estimator(**parameters).fit(X, y)


@both
def test_an_interrupted_fit_changes_nothing(Estimator, monkeypatch):
    fresh, fitted = Estimator(verbose=True), Estimator(verbose=True).fit(X, y)
    want = fitted.predict(X)

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Stages, "report", interrupt)
    for model in (fresh, fitted):
        with pytest.raises(KeyboardInterrupt):
            model.fit(X[["u"]], y + 5)
    with pytest.raises(NotFittedError):
        check_is_fitted(fresh)
    assert_array_equal(fitted.predict(X), want)


@both
def test_a_fit_too_large_is_refused(Estimator):
    rows = np.arange(400_000.0)[:, None]
    with pytest.raises(MemoryError, match=r"400,000 rows needs 2,56\d.\d GB"):
        Estimator(solver="cholesky").fit(rows, rows[:, 0] % 2)


@both
def test_progress_only_when_asked(Estimator, capsys):
    Estimator().fit(X, y)
    assert capsys.readouterr() == ("", "")
    Estimator(verbose=True).fit(X, y)
    assert "Tuning" in capsys.readouterr().err


@both
def test_pickles_are_plain_and_versioned(Estimator):
    model = Estimator().fit(X, y)
    stored = pickle.dumps(model)
    names = {arg for _, arg, _ in pickletools.genops(stored) if isinstance(arg, str)}
    assert {name for name in names if name.startswith(("fastntk", "sklearn"))} == {"fastntk"}
    assert pickle.loads(stored).kernel_ == model.kernel_
    with pytest.raises(ValueError, match=r"format 99.*upgrade"):
        Estimator().__setstate__(model.__getstate__() | {"format_version": 99})


def assert_same_result(got, want):
    if isinstance(want, tuple):
        for got_part, wanted_part in zip(got, want, strict=True):
            assert_same_result(got_part, wanted_part)
    elif np.asarray(want).dtype == np.float32:  # whose rounding differs by back end
        assert_allclose(got, want, atol=1e-5 * abs(want).max())
    elif np.asarray(want).dtype.kind in "fiub":
        assert_allclose(got, want, rtol=1e-6, atol=1e-9)
    else:  # labels, names and parameters
        assert_array_equal(got, want)


def has_an_unknown_cell(rows):
    """Format 2 took the missing date in the last row of its mixed table for the median."""
    return isinstance(rows, list) and isinstance(rows[-1], list) and None in rows[-1]


def first_rows(result):
    return tuple(map(first_rows, result)) if isinstance(result, tuple) else result[:-1]


@pytest.mark.parametrize("path", sorted(STORED.glob("format-*.pickle")), ids=lambda path: path.stem)
def test_stored_models_still_open(path):
    """Each file holds (object, method, keywords, rows, result) from the release that wrote it."""
    for model, method, keywords, rows, want in pickle.loads(path.read_bytes()):
        for version in (model, pickle.loads(pickle.dumps(model))):
            got = getattr(version, method)(rows, **keywords)
            if path.stem == "format-2-wide" and has_an_unknown_cell(rows):
                assert_same_result(first_rows(got), first_rows(want))
            elif path.stem == "format-2-wide" and str(rows) == "feature_importances_":
                assert_allclose(got, want, atol=0.01)  # which now leave out the neighbours' part
            else:
                assert_same_result(got, want)
            if isinstance(version, GaussianProcessRegressor):
                clone(version.kernel)  # scikit-learn does not migrate its own parameters
            elif isinstance(version, BaseEstimator):
                clone(version)  # fails if a parameter is missing


def test_every_format_has_a_sample():
    for version in range(1, storage.FORMAT_VERSION + 1):
        assert (STORED / f"format-{version}.pickle").exists()
