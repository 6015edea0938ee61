"""Learning from a few images, and from short series."""

from typing import NamedTuple

import numpy as np
from fastntk import Network, NTKClassifier
from fastntk._util.typing import Floats
from fastntk.preprocessing import ZCA
from matplotlib.figure import Figure
from sklearn.base import ClassifierMixin
from sklearn.svm import SVC

from . import datasets, harness
from .datasets import Split

SIZES = (10, 40, 160, 320)
TEST_IMAGES = 400
FLOAT64_SIZE = 160
MYRTLE = "Myrtle-5, float32"


class Outcome(NamedTuple):
    accuracy: float  # per cent
    time: float  # to fit and predict

    def __str__(self) -> str:
        return f"{self.accuracy:.1f}% in {harness.duration(self.time)}"


def outcome(model: ClassifierMixin, data: Split) -> Outcome:
    time, labels = harness.timed(lambda: model.fit(data.X, data.y).predict(data.X_test))
    return Outcome(100 * np.mean(labels == data.y_test), time)


def few_images(name: str, size: int) -> Split:
    """Return as many training images of each class, and the set's last ones to test, as rows."""
    images, labels = datasets.images(name)
    rows = images.reshape(len(images), -1).astype(float)
    pool = labels[:-TEST_IMAGES]
    chosen = np.concatenate([np.flatnonzero(pool == label)[: size // 10] for label in range(10)])
    rows = (rows - rows[chosen].mean()) / rows[chosen].std()
    return Split(rows[chosen], rows[-TEST_IMAGES:], labels[chosen], labels[-TEST_IMAGES:])


def whitened(data: Split, shape: tuple[int, ...]) -> Split:
    """Whiten by the training images alone."""
    zca = ZCA().fit(data.X.reshape(-1, *shape))
    return data._replace(X=zca.transform(data.X), X_test=zca.transform(data.X_test))


def image_curves(name: str) -> tuple[dict[str, list[Outcome]], Outcome, Outcome]:
    """Return each model's outcome at each size; then, at one, Myrtle's in float64 and whitened."""
    shape = datasets.images(name)[0].shape[1:]
    myrtle = Network.myrtle(shape)
    models = {
        MYRTLE: NTKClassifier(kernel=myrtle.ntk(dtype="float32")),
        "dense NTK": NTKClassifier(),
        "RBF SVM": SVC(C=10),
    }
    curves = {
        title: [outcome(model, few_images(name, size)) for size in SIZES]
        for title, model in models.items()
    }
    data = few_images(name, FLOAT64_SIZE)
    double = outcome(NTKClassifier(kernel=myrtle.ntk()), data)
    return curves, double, outcome(models[MYRTLE], whitened(data, shape))


def plot_curves(results: dict[str, dict[str, list[Outcome]]], path: str) -> None:
    figure = Figure(figsize=(9, 6), layout="constrained")
    columns = figure.subplots(2, len(results), sharex=True).T
    for (name, curves), (top, bottom) in zip(results.items(), columns, strict=True):
        for title, outcomes in curves.items():
            accuracies, times = zip(*outcomes, strict=True)
            top.semilogx(SIZES, accuracies, "o-", label=title)
            bottom.loglog(SIZES, times, "o-")
        top.set(title=datasets.IMAGES[name], ylabel="test accuracy, %")
        top.legend()
        bottom.set(xlabel="training images", ylabel=f"seconds to fit, and predict {TEST_IMAGES}")
        bottom.set_xticks(SIZES, map(str, SIZES))
        bottom.minorticks_off()
    figure.savefig(path, dpi=100)


def images() -> None:
    results = {name: image_curves(name) for name in datasets.IMAGES}
    harness.header("training images", *map(str, SIZES))
    for name, (curves, _, _) in results.items():
        for title, outcomes in curves.items():
            harness.row(f"{datasets.IMAGES[name]}, {title}", *outcomes)
    print()
    harness.targets()
    for name, (curves, double, white) in results.items():
        single = curves[MYRTLE][SIZES.index(FLOAT64_SIZE)]
        harness.target(
            f"{datasets.IMAGES[name]}, {FLOAT64_SIZE} images: change in accuracy by float32",
            abs(single.accuracy - double.accuracy),
            " points",
            high=0.5,
            detail=f"float64 {double}; float32 after `ZCA` {white}",
        )
    plot_curves({name: result[0] for name, result in results.items()}, "few_shot.png")


def series_models(X: Floats) -> dict[str, ClassifierMixin]:
    def convolutional(readout: str) -> NTKClassifier:
        shape = (X.shape[1], 1)
        network = Network.convolutional(
            shape, 5, window=9, readout=readout, weight_std=1.4, bias_std=0.1
        )
        return NTKClassifier(kernel=network.ntk())

    return {
        "5 layers, pool": convolutional("pool"),
        "5 layers, flatten": convolutional("flatten"),
        "dense NTK": NTKClassifier(),
        "RBF SVM": SVC(C=10),
    }


def series() -> None:
    for number, name in enumerate(datasets.SERIES):
        data = datasets.series(name)
        models = series_models(data.X)
        if number == 0:
            harness.header("series", *models)
        harness.row(name, *(outcome(model, data) for model in models.values()))


def run() -> None:
    series()
    print()
    images()
