"""One model, used from several threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from fastntk import NTKRegressor
from fastntk._gp.solvers import cholesky
from numpy.testing import assert_allclose
from smooth_problem import QUICK, A, B, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_threads_share_one_factorisation_of_a_loaded_model(monkeypatch):
    model = NTKRegressor(**QUICK).fit(A, y)
    loaded, solve, calls = pickle.loads(pickle.dumps(model)), cholesky._solve, []
    monkeypatch.setattr(cholesky, "_solve", lambda *a, **k: calls.append(1) or solve(*a, **k))
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: loaded.predict(B, True), range(8)))
    assert len(calls) == 1
    assert_allclose(results, [model.predict(B, True)] * 8)
