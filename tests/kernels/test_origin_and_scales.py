"""The origin and the feature scales of NeuralTangentKernel."""

import numpy as np
import pytest
from fastntk import NeuralTangentKernel
from fastntk.finite import FiniteNetwork
from numpy.testing import assert_allclose
from scipy import sparse
from smooth_problem import A, B

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def test_an_origin_is_a_shift_of_the_rows():
    settings = {"input_bias": 1.0, "feature_scales": [1, 2, 3, 4]}
    shifted, plain = NeuralTangentKernel(**settings, origin=B[0]), NeuralTangentKernel(**settings)
    rows = A[:9] * (A[:9] > 0)
    for got, want in zip(
        shifted(sparse.csr_array(rows), None, True), plain(rows - B[0], None, True), strict=True
    ):
        assert_allclose(got, want, atol=1e-12)
    assert_allclose(FiniteNetwork(shifted, 4, 5)(rows), FiniteNetwork(plain, 4, 5)(rows - B[0]))
    with pytest.raises(ValueError, match="origin has shape"):
        shifted.set_params(origin=[1])(rows)


def test_thousands_of_feature_scales_have_a_gradient(rng):
    kernel, rows = NeuralTangentKernel(feature_scales=np.ones(2100)), rng.normal(size=(5, 2100))
    step = 1e-4 * np.eye(2101)[-1]
    up, down = (kernel.clone_with_theta(kernel.theta + s)(rows) for s in (step, -step))
    assert_allclose(kernel(rows, eval_gradient=True)[1][..., -1], (up - down) / 2e-4, atol=1e-7)
