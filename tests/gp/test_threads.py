"""One model, used from several threads."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest
from counting import Counted, spent
from fastntk import NTKRegressor
from numpy.testing import assert_allclose
from smooth_problem import A, B, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_threads_share_one_factorisation_of_a_loaded_model():
    model = NTKRegressor(kernel=Counted()).fit(A, y)
    loaded = pickle.loads(pickle.dumps(model))
    spent()
    want = model.predict(B, True)
    for_one_prediction = spent()
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: loaded.predict(B, True), range(8)))
    assert 0 < spent() - 8 * for_one_prediction <= len(A) ** 2
    assert_allclose(results, [want] * 8)
