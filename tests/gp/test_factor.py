"""The factor, and so the binding of SciPy's routines, against NumPy."""

import numpy as np
import pytest
from fastntk._gp.factor import Factor, solve_once
from fastntk._native.call import SingularError
from numpy.testing import assert_allclose
from scipy.linalg import LinAlgWarning


@pytest.mark.parametrize("n", [1, 8, 9, 40, 2100])  # gonum's, SciPy's, and in two blocks
@pytest.mark.parametrize("columns", [1, 3])
def test_matches_numpy(rng, n, columns):
    root = rng.normal(size=(n, 5))
    gram = root @ root.T + np.eye(n)
    right = rng.normal(size=(n, columns))
    factor = Factor.of(gram.copy())
    assert_allclose(np.triu(factor.U).T, np.linalg.cholesky(gram), atol=1e-11)
    assert_allclose(gram @ factor.solve(right), right, atol=1e-10)
    assert_allclose(factor.whiten(right.T) @ np.triu(factor.U), right.T, atol=1e-11)


@pytest.mark.parametrize("corner", [-1, np.nan])
def test_a_matrix_that_is_no_covariance_is_refused(corner):
    with pytest.raises(SingularError, match="not positive definite"):
        Factor.of(np.diag([*np.ones(20), corner]))


def test_jitter_is_added_only_if_allowed():
    with pytest.raises(SingularError):
        solve_once(np.ones((20, 20)), np.ones((20, 1)))
    with pytest.warns(LinAlgWarning, match="jitter of 1.0e-11"):
        root = np.triu(Factor.of(np.ones((20, 20))).U).T
    assert_allclose(root @ root.T, np.ones((20, 20)) + 1e-11 * np.eye(20), rtol=1e-14)
