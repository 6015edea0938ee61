"""ImageClassifier on thousands of images, and the features of a network."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from fastntk import ImageClassifier, Network, NTKFeatures
from numpy.typing import NDArray
from scipy import ndimage

from .. import datasets, harness
from ..datasets import Split
from ..figures import Figure, speedup, time_ratio
from ..fits import Classification, classify
from .images import SHAPE, seconds_per_entry, standardized

SWITCH = 2048  # the most images that get an exact process


def beside_myrtle() -> Iterator[Figure]:
    data = datasets.image_pool("cifar10")
    ours, (n, m) = classify(ImageClassifier(), data), (len(data.y), len(data.y_test))
    entry = seconds_per_entry("myrtle", standardized("cifar10", 512), "float32")
    case = f"{n:,} images and {m:,} to predict, against Myrtle-5's matrices"
    yield from speedup(case, ours.time, entry * (n * (n + 1) / 2 + n * m), 30)
    yield from ours.figures(f"CIFAR-10, {n:,} images", "fastntk", least_accuracy=59)


def augmented(data: Split, count: int) -> Split:
    """Fill up to `count` images with copies, turned by up to 12 degrees and moved by up to a pixel."""
    source = np.random.default_rng(0)
    images: NDArray[Any] = np.empty((count, *data.X.shape[1:]), np.uint8)
    images[: len(data.X)] = data.X[:count]
    for k in range(len(data.X), count):
        turned = ndimage.rotate(
            data.X[k % len(data.X)], source.uniform(-12, 12), reshape=False, order=1
        )
        images[k] = np.roll(turned, source.integers(-1, 2, 2), (0, 1))
    return data._replace(X=images, y=np.resize(data.y, count))


def fit_and_peak(name: str, count: int) -> tuple[Classification, float]:
    result = classify(ImageClassifier(), augmented(datasets.image_pool(name), count))
    return result, harness.peak() / 1e9


def fit_figures(name: str, count: int, most_memory: float | None = None) -> list[Figure]:
    result, peak = harness.in_fresh_process(fit_and_peak, name, count)
    case = f"{datasets.IMAGES[name]}, {count:,} images"
    return [
        Figure(case, "peak memory", peak, "GB", high=most_memory),
        *result.figures(case, "fastntk"),
    ]


def growth() -> Iterator[Figure]:
    few, many = fit_figures("cifar10", 2000), fit_figures("cifar10", 20_000)
    yield from few + many
    times = [
        next(f.value for f in figures if f.measure == "fastntk time") for figures in (many, few)
    ]
    yield from time_ratio("20,000 images against 2,000", times[0], times[1], 14)


def across_the_switch() -> Iterator[Figure]:
    for count in (SWITCH, SWITCH + 1, 2800):
        yield from fit_figures("fashion_mnist", count)


def sixty_thousand() -> Iterator[Figure]:
    yield from fit_figures("fashion_mnist", 60_000, most_memory=3)


def features() -> Iterator[Figure]:
    """The error is relative, in the Frobenius norm, between 32 distinct images that were not fitted."""
    images, kernel = standardized("cifar10", 232), Network.myrtle(SHAPE).ntk()
    fitted, unseen, pairs = images[:200], images[200:], np.triu_indices(32, 1)
    want = kernel(unseen)[pairs]
    for width in (16, 64, 256):
        fit_time, transformer = harness.timed(partial(NTKFeatures(kernel, width).fit, fitted))
        time, found = harness.timed(partial(transformer.transform, unseen))
        error = np.linalg.norm((found @ found.T)[pairs] - want) / np.linalg.norm(want)
        yield Figure(f"{width}", "error", float(100 * error), "%")
        yield Figure(f"{width}", "fit time", fit_time, "s")
        yield Figure(f"{width}", "time per image", time / len(unseen), "s")
