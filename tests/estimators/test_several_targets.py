"""Several targets, with unequal noise or missing values."""

import pickle

import numpy as np
import pandas as pd
import pytest
from fastntk import NTKClassifier, NTKRegressor, selection
from numpy.testing import assert_allclose
from smooth_problem import NEW_NOISE, NOISE, QUICK, A, B, truth, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
each_solver = pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])


TWO_TARGETS = np.c_[truth(A) + 0.01 * NOISE, truth(A) + 2 * NEW_NOISE]


@each_solver
@pytest.mark.parametrize("seed", range(3))
def test_each_target_is_as_good_as_alone(solver, seed):
    source = np.random.default_rng(seed)
    deviations = source.permutation([0.01, 0.01, 0.4, 3])
    Y = truth(A)[:, None] + deviations * source.normal(size=(len(A), 4))
    mean, deviation = NTKRegressor(**QUICK, solver=solver).fit(A, Y).predict(B, return_std=True)
    for k, target in enumerate(Y.T):
        alone = NTKRegressor(**QUICK, solver=solver).fit(A, target).predict(B, return_std=True)
        assert np.std(mean[:, k] - truth(B)) < 1.2 * np.std(alone[0] - truth(B))
        assert np.median(deviation[:, k]) == pytest.approx(np.median(alone[1]), rel=0.25)


def test_targets_of_like_noise_share_one_process():
    Y = truth(A)[:, None] * [1, 100, -3] + [0.3, 30, 1] * np.random.default_rng(5).normal(
        size=(len(A), 3)
    )
    model = NTKRegressor(**QUICK).fit(A, Y)
    assert isinstance(model.noise_, float)


@each_solver
def test_each_target_can_have_its_own_noise(solver):
    model = pickle.loads(
        pickle.dumps(NTKRegressor(noise="per_target", solver=solver).fit(A, TWO_TARGETS))
    )
    mean, deviation = model.predict(B, return_std=True)
    new = truth(B)[:, None] + [0.01, 2] * np.random.default_rng(1).normal(size=(300, 2))
    assert np.all(np.mean(abs(new - mean) < 1.96 * deviation, axis=0) > 0.9)
    for k, target in enumerate(TWO_TARGETS.T):
        alone = NTKRegressor(solver=solver).fit(A, target)
        assert (model.noise_[k], model.kernel_[k]) == (alone.noise_, alone.kernel_)
        assert_allclose([mean[:, k], deviation[:, k]], alone.predict(B, True))
        assert_allclose(model.loo_predict()[:, k], alone.loo_predict())
        assert_allclose(model.predict_gradient(B[:3])[..., k], alone.predict_gradient(B[:3]))


def test_per_target_covariances_samples_and_refusals():
    model = NTKRegressor(**QUICK, noise="per_target").fit(A, TWO_TARGETS)
    _, covariance = model.predict(B[:2], return_cov=True)
    draws = model.sample_y(B[:2], 4000)
    assert_allclose(draws.var(axis=2), np.einsum("iit->it", covariance), rtol=0.1)
    assert abs(np.corrcoef(draws[0])[0, 1]) < 0.06
    with pytest.raises(ValueError, match="processes of their own"):
        selection.select_queries(model, B, 1)
    with pytest.raises(ValueError, match="is for NTKRegressor"):
        NTKClassifier(noise="per_target").fit(A, y > 0)


@pytest.mark.parametrize(
    ("form", "name"),
    [(np.asarray, "1"), (lambda Y: pd.DataFrame(Y, columns=["a", "b"], dtype="Float64"), "'b'")],
)
def test_a_missing_target_is_named(form, name):
    incomplete = TWO_TARGETS.copy()
    incomplete[4, 1] = np.nan
    with pytest.raises(ValueError, match=f"target {name}, first in row 4"):
        NTKRegressor().fit(A, form(incomplete))
