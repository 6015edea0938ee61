"""Columns and targets that would spoil a fit are named, and ordinary data gets no warning."""

import warnings

import numpy as np
import pandas as pd
import pytest
from fastntk import NTKClassifier, NTKRegressor
from scipy import sparse
from sklearn import datasets
from sklearn.gaussian_process.kernels import RBF
from sklearn.preprocessing import scale
from smooth_problem import NEW_NOISE, QUICK, A, truth, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
both = pytest.mark.parametrize("Estimator", [NTKRegressor, NTKClassifier])


@both
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_columns_that_drown_the_others_are_named(Estimator, form):
    with pytest.warns(UserWarning, match=r"of column 3 .* drowns columns 0, 1, 2,.*StandardScaler"):
        Estimator(**QUICK).fit(form(A * [1e-6, 1, 1e3, 1e9]), y > 0)


@both
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_default_kernel_standardises_them(Estimator, form):
    X, labels = datasets.load_wine(return_X_y=True)
    model = Estimator().fit(form(X[::2]), labels[::2])
    assert model.score(form(X[1::2]), labels[1::2]) > 0.85
    np.testing.assert_allclose(model.feature_scales_, 1 / X[::2].std(axis=0))


def test_faint_columns_without_signal_stay_faint():
    X = A * [1, 1e-3, 1e-3, 1e-3]
    assert NTKRegressor().fit(X, np.sin(2 * X[:, 0]) + 0.1 * NEW_NOISE).feature_scales_ is None


def test_drowning_goes_by_the_kernels_own_scales():
    units = np.array([1, 1, 1, 100])
    frame = pd.DataFrame(A * units, columns=["u", "v", "w", "price"])
    for model in (NTKRegressor(**QUICK), NTKRegressor(kernel=RBF(100.0))):
        with pytest.warns(UserWarning, match="column 'price' .* columns 'u', 'v', 'w'"):
            model.fit(frame, y)
    NTKRegressor(**QUICK, feature_scales=1 / units).fit(frame, y)
    NTKRegressor(kernel=RBF(units)).fit(frame, y)


@pytest.mark.parametrize(
    "problem",
    [
        lambda: datasets.load_digits(return_X_y=True),
        lambda: datasets.load_iris(return_X_y=True),
        lambda: datasets.load_diabetes(return_X_y=True),
        lambda: datasets.make_friedman1(200, random_state=0),
        lambda: (scale(datasets.load_breast_cancer().data), datasets.load_breast_cancer().target),
        lambda: (np.c_[A, np.eye(300, 20)], np.exp(y)),
        lambda: (sparse.random_array((300, 500), density=0.02, random_state=0), y),
        lambda: (A, np.c_[y, truth(A[:, ::-1]) + 0.15 * NEW_NOISE, np.ones(300)]),
    ],
)
def test_ordinary_data_neither_warns_nor_moves(problem):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert NTKRegressor(**QUICK).fit(*problem()).origin_ is None
