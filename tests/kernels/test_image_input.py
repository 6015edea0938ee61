"""Images give what their flattened rows give, wherever a kernel meets data."""

import dask.array as da
import numpy as np
import pytest
from counting import SHAPE, ImageKernel
from fastntk import (
    NeuralTangentKernel,
    NTKClassifier,
    NTKRegressor,
    gram,
    kernel_operator,
    selection,
)
from fastntk.matching import match_posterior
from numpy.testing import assert_allclose
from sklearn.gaussian_process.kernels import RBF

pytestmark = pytest.mark.filterwarnings("error")

IMAGES = np.random.default_rng(0).integers(256, size=(20, *SHAPE), dtype=np.uint8)
ROWS = IMAGES.reshape(20, -1).astype(float)
y = ROWS[:, 5] - ROWS[:, 9]
PLAIN = NeuralTangentKernel()

USES = {
    "call": lambda k, X: k(X, X[:3]),
    "diag": lambda k, X: k.diag(X),
    "gram": lambda k, X: gram(RBF(300) + 2 * k, X, X[:3]),
    "operator": lambda k, X: kernel_operator(RBF(300) * k**2, X) @ y,
    "regressor": lambda k, X: NTKRegressor(kernel=2 * k).fit(X, y).predict(X, return_std=True),
    "classifier": lambda k, X: NTKClassifier(kernel=k).fit(X, y > 0).predict_proba(X),
    "criterion": lambda k, X: selection.predictive_variance(k, X[:9], X[9:], 1.0),
    "compare": lambda k, X: selection.compare_kernels([RBF(300), k], X, y, X[:3])["loo_error"],
    "linear": lambda k, X: selection.LinearPosterior(k, X, np.eye(20), y).predict(X[:3]),
    "queries": lambda k, X: selection.select_queries(
        NTKRegressor(kernel=k, noise=0.1).fit(X[:9], y[:9]), X[9:], 3
    ),
    "match": lambda k, X: (
        match_posterior(NTKRegressor(kernel=k, noise=0.1).fit(X[:9], y[:9]), X[9:]).length_scale
    ),
}


@pytest.mark.parametrize("use", USES)
@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist, da.from_array])
@pytest.mark.filterwarnings("ignore:.*length scale")
def test_images_are_rows(use, form):
    found = USES[use](ImageKernel(), form(IMAGES))
    assert_allclose(np.asarray(found), USES[use](PLAIN, ROWS), rtol=1e-6)


def test_predictions_use_the_fitted_kernel():
    model = NTKRegressor(kernel=ImageKernel()).fit(IMAGES, y).set_params(kernel=None)
    assert_allclose(model.predict(IMAGES), model.predict(ROWS))
    with pytest.raises(ValueError, match="X has the wrong shape"):
        model.predict(IMAGES.transpose(0, 3, 1, 2))


def test_pixels_raise_no_warning():
    faint_borders = IMAGES[:6] / 255
    faint_borders[:, [0, 1, 3]] *= 1e-3
    bright = 250 + IMAGES[:6] % 4
    for images in (faint_borders, bright):
        NTKClassifier(kernel=ImageKernel()).fit(images, [0, 1] * 3)
