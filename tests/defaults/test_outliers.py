"""Targets that are gross errors, and long tails that are none."""

import numpy as np
import pytest
from fastntk import NTKRegressor, TabularRegressor
from numpy.testing import assert_allclose
from split_problems import split

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
each_regressor = pytest.mark.parametrize("Regressor", [TabularRegressor, NTKRegressor])


def spoiled(y, seed):
    """Return targets of which a few are a code or have slipped, and the positions of those."""
    source = np.random.default_rng(seed)
    large = np.flatnonzero(y > np.median(y))
    rows = np.sort(source.choice(large, 1 + seed % 3, replace=False))
    y = y.copy()
    y[rows] = -9999 if seed // 2 % 2 else 100 * y[rows]
    return y, rows


@each_regressor
@pytest.mark.parametrize("seed", range(6))
def test_the_fit_is_that_without_them(Regressor, seed):
    data = split(seed)
    y, rows = spoiled(data.y, seed)
    with pytest.warns(UserWarning, match=rf"in rows? {rows[0]}\b.*outliers_"):
        model = Regressor().fit(data.X, y)
    assert model.outliers_.tolist() == rows.tolist()
    without = Regressor().fit(np.delete(data.X, rows, 0), np.delete(y, rows))
    assert_allclose(model.predict(data.X_new, True), without.predict(data.X_new, True), rtol=1e-4)


@pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])
@pytest.mark.parametrize("seed", range(4))
def test_an_update_leaves_them_out_too(solver, seed):
    data = split(seed)
    y, rows = spoiled(data.y[150:], seed)
    model = NTKRegressor(solver=solver).fit(data.X[:150], data.y[:150])
    before = data.error(model)
    with pytest.warns(UserWarning, match="outliers_"):
        model.partial_fit(data.X[150:], y)
    assert model.outliers_.tolist() == (150 + rows).tolist()
    assert data.error(model) < 1.05 * before


@each_regressor
@pytest.mark.parametrize("seed", range(6))
def test_a_long_tail_keeps_all_its_rows(Regressor, seed):
    source = np.random.default_rng(seed)
    X = source.normal(size=(400, 3))
    incomes = np.exp(X[:, 0] / 2 + source.normal(size=400))
    claims = (source.random(400) < 0.2) * (1 + source.pareto(2, 400))
    assert len(Regressor().fit(X, claims if seed % 2 else incomes).outliers_) == 0


def test_a_far_target_at_a_far_row_is_kept():
    X = np.r_[np.linspace(-1, 1, 60), 4][:, None]
    model = NTKRegressor().fit(X, X[:, 0] ** 2)
    assert model.predict([[4]]) == pytest.approx(16, rel=0.01)


def test_without_noise_or_with_known_noise_the_targets_stand():
    data = split(0)
    y, (row,) = spoiled(data.y, 0)
    exact = NTKRegressor(noise=0).fit(data.X, y)
    known = NTKRegressor().fit(data.X, y, noise_variance=1e-3)
    for model in (exact, known):
        assert model.predict(data.X[[row]]) == pytest.approx(y[row], rel=1e-3)


def test_a_row_without_weight_is_no_outlier():
    data = split(0)
    y, rows = spoiled(data.y, 0)
    weights = np.ones(len(y))
    weights[rows] = 0
    assert len(NTKRegressor().fit(data.X, y, weights).outliers_) == 0


@each_regressor
def test_a_twentieth_of_the_rows_go_and_more_get_a_warning(Regressor):
    data = split(0, 300)
    with pytest.warns(UserWarning, match="outliers_"):
        model = Regressor().fit(data.X, np.where(np.arange(300) < 14, 100, 1) * data.y)
    assert model.outliers_.tolist() == list(range(14))
    with pytest.warns(UserWarning, match="30 of the 300 targets, such as -999, .* too many"):
        Regressor().fit(data.X, np.where(np.arange(300) < 30, -999, data.y))


def test_a_stream_keeps_its_outliers_out():
    data = split(0, 210)
    model = NTKRegressor().fit(data.X[:200], data.y[:200])
    for i in range(200, 208):
        with pytest.warns(UserWarning, match=f"row {i} "):
            model.partial_fit(data.X[[i]], 100 * data.y[[i]])
    assert model.outliers_.tolist() == list(range(200, 208))


@each_regressor
def test_a_code_among_targets_that_are_mostly_zero(Regressor):
    data = split(0, 300)
    claims = np.maximum(data.y - np.quantile(data.y, 0.85), 0)
    claims[5] = -999
    with pytest.warns(UserWarning, match="row 5 "):
        Regressor().fit(data.X, claims)


@each_regressor
@pytest.mark.parametrize("size", [3, 5])
def test_a_rare_group_that_a_column_marks_is_kept(Regressor, size):
    data = split(0, 300)
    is_marked = np.arange(300) < size
    assert len(Regressor().fit(np.c_[data.X, is_marked], data.y + 200 * is_marked).outliers_) == 0
