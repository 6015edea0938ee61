"""ZCA against its definition."""

import numpy as np
import pytest
from fastntk.preprocessing import ZCA
from numpy.testing import assert_allclose
from scipy.linalg import fractional_matrix_power
from sklearn.utils.estimator_checks import parametrize_with_checks


@parametrize_with_checks([ZCA()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:ZCA was fitted to rows")
@pytest.mark.parametrize("count", [2, 10, 48, 200])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, bool])
def test_definition(count, dtype, rng):
    images, new = rng.integers(2 if dtype is bool else 256, size=(2, count, 4, 4, 3)).astype(dtype)
    rows = images.reshape(count, 48).astype(float)
    covariance = np.cov(rows.T, bias=True)
    whitener = fractional_matrix_power(
        covariance + 0.3 * np.trace(covariance) / 48 * np.eye(48), -0.5
    )
    expected = (new.reshape(count, 48) - rows.mean(axis=0)) @ whitener.real
    zca = ZCA(0.3).fit(images)
    assert_allclose(zca.transform(new), expected.reshape(new.shape), atol=1e-9)
    assert_allclose(zca.transform(new.reshape(count, 48)), expected, atol=1e-9)
    assert_allclose(zca.inverse_transform(zca.transform(new)), new, atol=1e-9)


def test_edges(rng):
    images = rng.normal(size=(30, 2, 2, 3))
    white = ZCA(0).fit_transform(images).reshape(30, -1)
    assert_allclose(np.cov(white.T, bias=True), np.eye(12), atol=1e-9)
    assert not ZCA().fit_transform(np.full((3, 2, 2), 0.1)).any()
    assert ZCA().fit(rng.normal(size=(5, 200, 200, 3))).components_.shape == (4, 120_000)
    with pytest.raises(ValueError, match="epsilon above 0"):
        ZCA(0).fit(images[:5])
    with pytest.raises(ValueError, match=r"fitted to \(2, 2, 3\)"):
        ZCA().fit(images).transform(images.transpose(0, 3, 1, 2))


@pytest.mark.filterwarnings("error")
def test_warns_if_new_images_swell(rng):
    images, new = rng.normal(size=(2, 200, 4, 4, 3))
    images[:, 0, 0] = new[:, 0, 0] = 0  # a constant corner does no harm
    few = images[:10]
    zca = ZCA().fit(few)
    with pytest.warns(UserWarning, match="only 9 of 48 directions.*more rows"):
        swollen = zca.transform(new)
    assert swollen.std() > 5 * zca.transform(few).std()
    assert ZCA().fit(images).transform(new).std() < 1.2 * ZCA().fit_transform(images).std()
    ZCA(epsilon=100).fit(few).transform(few + 0.1 * new[:10])
