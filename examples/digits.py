"""
Digits from a few images
========================

Learn handwritten digits from a few images of each, with and without convolutions.
"""

import matplotlib.pyplot as plt
import numpy as np
from fastntk import ImageClassifier, NTKClassifier, plotting
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC

digits = load_digits()
X, y = digits.images, digits.target
flatten = FunctionTransformer(lambda images: images.reshape(len(images), -1))
models = {
    "ImageClassifier": ImageClassifier(),
    "dense NTK": make_pipeline(flatten, NTKClassifier()),
    "RBF SVM": make_pipeline(flatten, SVC(C=10)),
}


def error(model: ImageClassifier | Pipeline, size: int, seed: int) -> float:
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=size, test_size=500, stratify=y, random_state=seed
    )
    return 100 * (1 - model.fit(X_train, y_train).score(X_test, y_test))


sizes = [20, 50, 100, 200]
figure, (axes, right) = plt.subplots(
    1, 2, figsize=(9, 3.2), width_ratios=(3, 2), layout="constrained"
)
for name, model in models.items():
    errors = [np.mean([error(model, size, seed) for seed in range(3)]) for size in sizes]
    print(f"{name}: {errors[-1]:.1f}% errors with {sizes[-1]} training images")
    axes.plot(sizes, errors, "o-", label=name)
axes.set(xlabel="training images", ylabel="test errors, %", ylim=(0, None))
axes.legend()
plotting.plot_blend(models["ImageClassifier"], ax=right)
figure.savefig("digits.png", dpi=100)
