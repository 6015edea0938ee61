"""Later changes to an argument do not change the object that was given it."""

import pickle

import dask.array as da
import numpy as np
import pytest
from fastntk import Network, NeuralTangentKernel, NTKRegressor, selection
from fastntk.dynamics import GradientDescent
from fastntk.finite import FiniteNetwork
from numpy.testing import assert_array_equal
from smooth_problem import A, B, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_whatever_keeps_a_kernel_or_an_array_keeps_a_copy():
    scales, rows, targets = np.ones(4), A[:40].copy(), y[:40].copy()
    kernel, network = NeuralTangentKernel(feature_scales=scales), Network.dense(1, "erf")
    tuned = NTKRegressor(feature_scales=scales).fit(rows, targets)
    lazy = kernel(da.from_array(rows), rows)
    uses = [
        GradientDescent(kernel, rows, targets).predict,
        GradientDescent(network, rows, targets).predict,
        NTKRegressor(kernel=kernel).fit(rows, targets).predict,
        selection.LinearPosterior(kernel, rows, np.eye(40), targets).predict,
        FiniteNetwork(kernel, 4, 5),
        lambda X: pickle.loads(pickle.dumps(tuned)).predict(X),
        lambda _: lazy.compute(scheduler="sync"),
    ]
    want = [use(B) for use in uses]
    for array in (scales, rows, targets, tuned.feature_scales_):
        array *= 3
    kernel.set_params(depth=9)
    network.weight_std = 5.0
    for use, expected in zip(uses, want, strict=True):
        assert_array_equal(use(B), expected)
