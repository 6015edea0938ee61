"""Images, as users have them."""

import numpy as np
import pytest
from fastntk import ImageClassifier, ImageRegressor, NTKClassifier
from numpy.testing import assert_allclose
from PIL import Image
from sklearn.datasets import load_digits

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

DIGITS = load_digits()
GREY = (15 * DIGITS.images).astype(np.uint8)
COLOUR = np.stack([GREY, GREY // 2, 255 - GREY], axis=3)[:60]
LABELS = DIGITS.target


def probabilities(images, **parameters):
    return ImageClassifier(**parameters).fit(images[:40], LABELS[:40]).predict_proba(images[40:60])


@pytest.mark.parametrize(
    "images",
    [
        COLOUR / 255,
        1e9 + 1e3 * COLOUR,
        COLOUR * [1e-6, 1, 1e6],
        np.moveaxis(COLOUR, 3, 1),
        [image.tolist() for image in COLOUR],
        [Image.fromarray(image) for image in COLOUR],
        [Image.fromarray(image).convert("RGBA") for image in COLOUR],
    ],
    ids=["unit", "offset", "channels' units", "channels first", "lists", "PIL", "RGBA"],
)
def test_the_form_makes_no_difference(images):
    assert_allclose(
        probabilities(images), probabilities(COLOUR), atol=0.05
    )  # another sample of patches


def test_digits_beat_the_dense_kernel():
    model = ImageClassifier().fit(GREY[:100], LABELS[:100])
    dense = NTKClassifier().fit(DIGITS.data[:100], LABELS[:100])
    assert model.score(GREY[100:600], LABELS[100:600]) > dense.score(
        DIGITS.data[100:600], LABELS[100:600]
    )


def test_mirror_images_count_as_alike_only_where_that_helps(rng):
    shapes = np.array([np.triu(np.ones((4, 4))), np.eye(4), np.ones((4, 4))])
    kinds, are_mirrored = rng.integers(3, size=150), rng.random(150) < 0.5
    images = 0.4 * rng.normal(size=(150, 12, 12))
    for image, kind, is_mirrored, (y, x) in zip(
        images, kinds, are_mirrored, rng.integers(9, size=(150, 2)), strict=True
    ):
        image[y : y + 4, x : x + 4] += shapes[kind][:, :: -1 if is_mirrored else 1]
    by_kind = ImageClassifier().fit(images, kinds).blend_
    by_side = ImageClassifier().fit(images[kinds < 2], are_mirrored[kinds < 2]).blend_
    with_mirrors = [
        sum(share for name, share in blend.items() if "mirror" in name)
        for blend in (by_kind, by_side)
    ]
    assert with_mirrors[0] > 0.6
    assert with_mirrors[1] < 0.4


def test_brightness_can_be_the_target(rng):
    brightness = rng.random(80)
    images = brightness[:, None, None] + 0.2 * rng.normal(size=(80, 8, 8))
    assert (
        ImageRegressor().fit(images[:50], brightness[:50]).score(images[50:], brightness[50:])
        > 0.95
    )


def test_large_and_unequal_images_are_scaled(rng):
    sizes = rng.integers(100, 140, (40, 2))
    images = [Image.fromarray(GREY[k]).resize(tuple(size)) for k, size in enumerate(sizes)]
    images[0] = images[0].convert("P")
    model = ImageClassifier().fit(images[:30], LABELS[:30])
    assert model.image_shape_ == (32, 32, 3)
    assert model.score(images[30:], LABELS[30:40]) >= 0.7
    assert model.score(GREY[30:40], LABELS[30:40]) >= 0.7
    assert ImageClassifier(image_size=(6, 9)).fit(GREY[:9], LABELS[:9]).image_shape_ == (6, 9, 1)


@pytest.mark.parametrize("shape", [(1, 1), (1, 30), (5, 3), (3, 2000), (2000, 3), (16, 16, 7)])
def test_odd_shapes(rng, shape):
    levels = np.linspace(0, 1, 20)
    images = [level + 0.01 * rng.normal(size=shape) for level in levels]
    assert (
        ImageRegressor().fit(images[::2], levels[::2]).score(images[1:-1:2], levels[1:-1:2]) > 0.9
    )


def test_transparent_pixels_are_white():
    drawings = [Image.fromarray(np.dstack([0 * image] * 3 + [image])) for image in GREY[:60]]
    on_white = np.stack([255 - GREY[:60]] * 3, axis=3)
    assert_allclose(probabilities(drawings), probabilities(on_white), atol=1e-9)


def test_another_unit_in_a_prediction_gets_a_warning():
    model = ImageClassifier().fit(GREY[:20], LABELS[:20])
    with pytest.warns(UserWarning, match="unit differs"):
        model.predict(GREY[20:25] / 255)
    assert np.isfinite(model.predict_proba(np.zeros((1, 8, 8)))).all()


@pytest.mark.parametrize(
    ("images", "error", "cause"),
    [
        (DIGITS.data[:2], ValueError, "Reshape flattened"),
        (np.ones((2, 8, 8, 8)), ValueError, "channels='first' or channels='last'"),
        ([GREY[0], np.full((8, 8), np.nan)], ValueError, "mage 1 contains NaN"),
        ([GREY[0], np.full((9, 9), np.inf)], ValueError, "mage 1 contains NaN"),
        ([COLOUR[0], np.ones((8, 8, 4))], ValueError, "Image 0 has 3 channels"),
        (["cat.png", "dog.png"], TypeError, "PIL.Image.open"),
        (Image.fromarray(GREY[0]), TypeError, "single one in a list"),
    ],
)
def test_bad_images(images, error, cause):
    with pytest.raises(error, match=cause):
        ImageClassifier().fit(images, [0, 1])


@pytest.mark.parametrize("seed", range(3))
def test_classes_may_differ_in_contrast_alone(seed):
    labels = np.arange(120) % 2
    images = (1 + labels)[:, None, None] * np.random.default_rng(seed).normal(size=(120, 12, 12))
    assert ImageClassifier().fit(images[:60], labels[:60]).score(images[60:], labels[60:]) > 0.95


def test_a_single_image_is_no_batch():
    model = ImageClassifier().fit(COLOUR[:20], LABELS[:20])
    for image in (COLOUR[0], np.moveaxis(COLOUR[0], 2, 0)):
        with pytest.raises(ValueError, match="single image"):
            model.predict(image)
