"""Selection on repeated and weighted rows."""

import numpy as np
import pytest
from fastntk import NTKRegressor, selection
from numpy.testing import assert_array_equal
from smooth_problem import NEW_NOISE, NOISE, NTK, QUICK, A, B, truth, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


REPEATED = np.r_[A[:100], A[:40]]
REPEATED_TARGETS = truth(REPEATED) + 0.1 * NOISE[:140]


def test_the_comparison_treats_repeats_as_the_estimators_do():
    table = selection.compare_kernels([NTK], REPEATED, REPEATED_TARGETS)
    model = NTKRegressor(kernel=NTK).fit(REPEATED, REPEATED_TARGETS)
    weights = np.r_[np.full(40, 0.5), np.ones(60), np.full(40, 0.5)]  # a distinct row counts once
    deviation = np.sqrt(np.cov(REPEATED_TARGETS, aweights=weights, ddof=0))
    errors = (model.loo_predict() - REPEATED_TARGETS) / deviation
    assert table["log_evidence"][0] == pytest.approx(model.log_marginal_likelihood_value_)
    assert table["loo_error"][0] == pytest.approx(np.sqrt(np.mean(errors**2)))


@pytest.mark.parametrize("weight", [1e-18, 1e18])
def test_queries_ignore_the_scale_of_the_weights(weight):
    models = (
        NTKRegressor(**QUICK).fit(A[:80], y[:80] + 0.3 * NEW_NOISE[:80], np.full(80, w))
        for w in (1, weight)
    )
    want, got = (selection.select_queries(model, B, 10, strategy="reduction") for model in models)
    assert_array_equal(got, want)
