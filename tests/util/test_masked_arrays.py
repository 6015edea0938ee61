"""Every entry point refuses masked cells."""

import dask.array as da
import numpy as np
import pytest
from fastntk import NTKClassifier, NTKRegressor, selection
from fastntk.dynamics import GradientDescent, cross_entropy_path
from fastntk.finite import FiniteNetwork, convergence
from fastntk.matching import match_laplace, match_posterior
from fastntk.networks import Activation
from numpy.testing import assert_array_equal
from smooth_problem import NTK, QUICK, A, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def masked(values):
    result = np.ma.array(values, copy=True)
    result[(1,) * result.ndim] = np.ma.masked
    return result


X9, y9, ONES = A[:9], y[:9], np.ones(9)
FITTED = NTKRegressor(**QUICK).fit(A[:60], y[:60])


@pytest.mark.parametrize(
    "use",
    [
        lambda: NTKRegressor().fit(X9, masked(y9)),
        lambda: NTKRegressor().fit(masked(X9), y9),
        lambda: NTKRegressor().fit(list(masked(X9)), y9),
        lambda: NTKRegressor().fit(X9, da.from_array(masked(y9))),
        lambda: NTKRegressor().fit(X9, y9, masked(ONES)),
        lambda: NTKRegressor(feature_scales=masked(ONES[:4])).fit(X9, y9),
        lambda: NTKClassifier().fit(X9, masked(y9 > 0)),
        lambda: NTKClassifier().fit(X9, y9 > 0).predict_proba(masked(X9)),
        lambda: NTKClassifier().fit(X9, y9 > 0).score(X9, masked(y9 > 0)),
        lambda: FITTED.predict(masked(X9)),
        lambda: FITTED.predict_gradient(masked(X9)),
        lambda: FITTED.score(X9, masked(y9)),
        lambda: NTK(list(masked(X9))),
        lambda: selection.select_queries(FITTED, masked(X9), 1),
        lambda: selection.compare_kernels([NTK], X9, masked(y9)),
        lambda: selection.log_evidence(NTK, masked(X9), y9),
        lambda: selection.margin(NTK, X9, masked(np.sign(y9))),
        lambda: selection.predictive_variance(NTK, X9, masked(X9)),
        lambda: selection.learn_feature_scales(X9, masked(y9)),
        lambda: selection.LinearPosterior(NTK, X9, masked(np.eye(9)), y9),
        lambda: selection.LinearPosterior(NTK, X9, np.eye(9), masked(y9)),
        lambda: GradientDescent(NTK, X9, masked(y9)),
        lambda: GradientDescent(NTK, X9, y9).loss(masked(ONES)),
        lambda: cross_entropy_path(NTK, X9, masked(y9 > 0), X9, 1),
        lambda: FiniteNetwork(NTK, 4, 3)(masked(X9)),
        lambda: FiniteNetwork(NTK, 4, 3).gradient(X9, masked(y9)),
        lambda: convergence(NTK, masked(X9)),
        lambda: Activation("erf").dual(masked(ONES), 1, 0),
        lambda: match_laplace(2, masked(X9)),
        lambda: match_posterior(FITTED, masked(X9)),
    ],
)
def test_masked_cells_are_missing(use):
    with pytest.raises(ValueError, match="has masked values"):
        use()


def test_a_mask_that_hides_nothing_is_no_error():
    assert_array_equal(FITTED.predict(np.ma.masked_equal(X9, -9999)), FITTED.predict(X9))
