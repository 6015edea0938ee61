"""ZCA against its definition."""

import numpy as np
import pytest
from fastntk.preprocessing import ZCA
from numpy.testing import assert_allclose
from scipy.linalg import fractional_matrix_power
from scipy.ndimage import gaussian_filter
from sklearn.utils.estimator_checks import parametrize_with_checks


@parametrize_with_checks([ZCA()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("count", [500, 2000])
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
    assert ZCA().fit_transform(rng.normal(size=(5, 200, 200, 3))).shape == (5, 200, 200, 3)
    with pytest.raises(ValueError, match="epsilon above 0"):
        ZCA(0).fit(images[:5])
    with pytest.raises(ValueError, match=r"fitted to \(2, 2, 3\)"):
        ZCA().fit(images).transform(images.transpose(0, 3, 1, 2))


def smooth_images(rng, count, shape):
    return gaussian_filter(rng.normal(size=(count, *shape)), (0, 1, 1, 0)[: 1 + len(shape)])


@pytest.mark.parametrize("count", [2, 10, 60])
@pytest.mark.parametrize("shape", [(12, 12), (8, 10, 3)])
@pytest.mark.parametrize("is_flat", [False, True])
def test_few_images_leave_new_ones_like_the_fitted(rng, count, shape, is_flat):
    images = smooth_images(rng, count + 200, shape)
    fitted, new = np.split(images.reshape(len(images), -1) if is_flat else images, [count])
    zca = ZCA().fit(fitted)
    swelling = zca.transform(new).std() / zca.transform(fitted).std()
    assert swelling < (2.2 if count == 2 else 1.4)  # two rows lie nearer to their own mean
    assert_allclose(zca.inverse_transform(zca.transform(new)), new, atol=1e-9)

    rows = new.reshape(200, -1) - zca.mean_
    along = rows @ zca.components_.T
    gains = (zca.explained_variance_ + zca.regularization_) ** -0.5
    outside = (rows - along @ zca.components_) / np.sqrt(zca.regularization_)
    assert_allclose(
        zca.transform(new).reshape(200, -1), gains * along @ zca.components_ + outside, atol=1e-8
    )


def test_images_are_whitened_as_far_as_their_number_allows(rng):
    def neighbours(images):
        return np.corrcoef(images[:, 1:].ravel(), images[:, :-1].ravel())[0, 1]

    images, new = np.split(smooth_images(rng, 650, (16, 16, 1)), [600])
    few, many = (neighbours(ZCA().fit(images[:count]).transform(new)) for count in (10, 600))
    assert few == pytest.approx(neighbours(new), abs=0.03)
    assert many < few - 0.15
