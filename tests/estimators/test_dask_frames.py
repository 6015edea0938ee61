"""Dask frames as the input of an estimator."""

import dask.dataframe as dd
import pandas as pd
import pytest
from fastntk import NTKClassifier, NTKRegressor
from numpy.testing import assert_array_equal
from smooth_problem import QUICK, A

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
both = pytest.mark.parametrize("Estimator", [NTKRegressor, NTKClassifier])


@both
def test_a_dask_frame_keeps_its_column_names(Estimator):
    frame = pd.DataFrame(A[:60], columns=list("abcd"))
    lazy = dd.from_pandas(frame, npartitions=3)
    model = Estimator(**QUICK).fit(lazy, lazy.a > 0)
    assert list(model.feature_names_in_) == list("abcd")
    assert_array_equal(model.predict(lazy), model.predict(frame))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[list("bacd")])
