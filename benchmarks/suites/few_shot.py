"""Learning from a few images.

The defaults were chosen on cifar10.npz and on the first 1,200 images of fashion_mnist.npz.
No draw here has any of those.
"""

from collections.abc import Iterator

import numpy as np
from fastntk import ImageClassifier, Network, NTKClassifier
from fastntk.networks import AvgPool, Conv, GlobalAvgPool
from fastntk.preprocessing import ZCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from .. import datasets
from ..datasets import Split
from ..figures import Figure
from ..fits import Classification, calibrated_svm, classify, mean_of

#: Myrtle-5 on whitened CIFAR-10, by the number of images (Shankar et al., 2020).
PUBLISHED = {10: 17.2, 80: 32.6, 320: 46.0, 1280: 60.5}
TARGETS = {("cifar10", 320): 48}


def case_name(name: str, size: int) -> str:
    return f"{datasets.IMAGES[name]}, {size:,} images"


def draws(name: str, size: int, count: int, tested: int) -> Iterator[Split]:
    """Yield random draws with as many images of each class, and the same ones to test."""
    pool = datasets.image_pool(name)
    pool = pool._replace(X_test=pool.X_test[:tested], y_test=pool.y_test[:tested])
    for seed in range(count):
        order = np.random.default_rng(seed).permutation(len(pool.y))
        chosen = np.concatenate(
            [order[pool.y[order] == label][: size // 10] for label in range(10)]
        )
        yield pool._replace(X=pool.X[chosen], y=pool.y[chosen])


def standardized(data: Split) -> Split:
    mean, deviation = data.X.mean(), data.X.std()
    return data._replace(X=(data.X - mean) / deviation, X_test=(data.X_test - mean) / deviation)


def as_rows(data: Split) -> Split:
    return data._replace(
        X=data.X.reshape(len(data.y), -1), X_test=data.X_test.reshape(len(data.y_test), -1)
    )


def baselines(data: Split) -> dict[str, Classification]:
    rows = as_rows(standardized(data))
    return {
        "dense NTK": classify(NTKClassifier(), rows),
        "RBF SVM": classify(calibrated_svm(rows.y), rows),
        "logistic": classify(LogisticRegression(max_iter=1000), rows),
    }


def curve(name: str, tested: int, *sizes_and_draws: tuple[int, int]) -> Iterator[Figure]:
    for size, count in sizes_and_draws:
        case = case_name(name, size)
        runs = [
            {"fastntk": classify(ImageClassifier(), data), **baselines(data)}
            for data in draws(name, size, count, tested)
        ]
        means = {model: mean_of([run[model] for run in runs]) for model in runs[0]}
        ours, dense, svm, logistic = means.values()
        peers_loss = float(np.nanmin([svm.log_loss, logistic.log_loss]))
        yield Figure(case, "draws", count)
        yield Figure(case, "test images", tested)
        yield from ours.figures(case, "fastntk", least_accuracy=TARGETS.get((name, size)))
        yield from dense.figures(case, "dense NTK")
        yield from svm.figures(case, "RBF SVM")
        yield Figure(
            case, "lead over the dense NTK", ours.accuracy - dense.accuracy, "points", low=0
        )
        yield Figure(
            case,
            "peers' log loss",
            peers_loss,
            note="The lower of the SVM's and a logistic regression's.",
        )
        yield Figure(case, "lead in log loss", peers_loss - ours.log_loss, low=0)
        if name == "cifar10" and size in PUBLISHED:
            yield Figure(case, "published", PUBLISHED[size], "%", note="Not measured here.")


def whitened() -> Iterator[Figure]:
    """`ZCA`, fitted to the training images alone, before a strided network."""
    layers: list[Conv | AvgPool | GlobalAvgPool] = [
        Conv(3, stride=2),
        Conv(3),
        AvgPool(2),
        Conv(3),
        GlobalAvgPool(),
    ]
    for name in datasets.IMAGES:
        for size, count in ((10, 6), (160, 2)):
            runs = []
            for data in draws(name, size, count, 300):
                model = NTKClassifier(
                    kernel=Network.serial(data.X.shape[1:], layers).ntk(dtype="float32")
                )
                runs.append(
                    [
                        classify(model, standardized(data)).accuracy,
                        classify(make_pipeline(ZCA(), model), data).accuracy,
                    ]
                )
            without, after = np.mean(runs, axis=0)
            yield Figure(case_name(name, size), "without", without, "%")
            yield Figure(case_name(name, size), "after ZCA", after, "%", low=without - 1)
