"""Learning from a few images."""

from collections.abc import Iterator

import numpy as np
from fastntk import Network, NTKClassifier
from fastntk.preprocessing import ZCA
from sklearn.svm import SVC

from .. import datasets
from ..datasets import Split
from ..figures import Figure
from ..fits import classify

TEST_IMAGES = 400
#: The number of training images at which float64 and whitening are tried.
MIDDLE_SIZE = 160


def case_name(name: str, size: int) -> str:
    return f"{datasets.IMAGES[name]}, {size} images"


def image_shape(name: str) -> tuple[int, ...]:
    images, _ = datasets.images(name)
    return images.shape[1:]


def few_images(name: str, size: int) -> Split:
    """Return as many training images of each class, and the set's last ones to test, as rows."""
    images, labels = datasets.images(name)
    rows = images.reshape(len(images), -1).astype(float)
    pool = labels[:-TEST_IMAGES]
    chosen = np.concatenate([np.flatnonzero(pool == label)[: size // 10] for label in range(10)])
    rows = (rows - rows[chosen].mean()) / rows[chosen].std()
    return Split(rows[chosen], rows[-TEST_IMAGES:], labels[chosen], labels[-TEST_IMAGES:])


def myrtle(name: str, dtype: str) -> NTKClassifier:
    return NTKClassifier(kernel=Network.myrtle(image_shape(name)).ntk(dtype=dtype))


def baselines(case: str, data: Split) -> Iterator[Figure]:
    yield from classify(NTKClassifier(), data).figures(case, "dense NTK")
    yield from classify(SVC(C=10), data).figures(case, "RBF SVM")


def curve(name: str, sizes: tuple[int, ...]) -> Iterator[Figure]:
    for size in sizes:
        case = case_name(name, size)
        data = few_images(name, size)
        yield from classify(myrtle(name, "float32"), data).figures(case, "Myrtle-5")
        yield from baselines(case, data)


def precisions(name: str) -> Iterator[Figure]:
    case = case_name(name, MIDDLE_SIZE)
    data = few_images(name, MIDDLE_SIZE)
    single = classify(myrtle(name, "float32"), data)
    yield from single.figures(case, "Myrtle-5")
    yield from baselines(case, data)
    double = classify(myrtle(name, "float64"), data)
    yield from double.figures(f"{case}, float64", "Myrtle-5")
    change = abs(single.accuracy - double.accuracy)
    yield Figure(case, "change in accuracy by float32", change, "points", high=0.5)


def whitened(name: str) -> Iterator[Figure]:
    """Whiten by the training images alone."""
    data = few_images(name, MIDDLE_SIZE)
    zca = ZCA().fit(data.X.reshape(-1, *image_shape(name)))
    data = data._replace(X=zca.transform(data.X), X_test=zca.transform(data.X_test))
    case = f"{case_name(name, MIDDLE_SIZE)}, after `ZCA`"
    yield from classify(myrtle(name, "float32"), data).figures(case, "Myrtle-5")
