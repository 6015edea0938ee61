"""
Digits from a few images
========================

Learn handwritten digits from a few images of each, with and without convolutions.
"""

import matplotlib.pyplot as plt
import numpy as np
from fastntk import Network, NTKClassifier
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

digits = load_digits()
X = digits.data / 16  # 8 × 8 images as rows; the network takes (n, 8, 8) too
y = digits.target
network = Network.myrtle((8, 8, 1), depth=5)
models = {
    "Myrtle-5 NTK": NTKClassifier(kernel=network.ntk(dtype="float32")),
    "dense NTK": NTKClassifier(),
    "RBF SVM": SVC(C=10),
}


def error(model: NTKClassifier | SVC, size: int, seed: int) -> float:
    X_train, X_test, y_train, y_test = train_test_split(
        X, y, train_size=size, test_size=500, stratify=y, random_state=seed
    )
    return 100 * (1 - model.fit(X_train, y_train).score(X_test, y_test))


sizes = [20, 50, 100, 200]
figure, axes = plt.subplots(figsize=(5.5, 3.5), layout="constrained")
for name, model in models.items():
    errors = [np.mean([error(model, size, seed) for seed in range(3)]) for size in sizes]
    print(f"{name}: {errors[-1]:.1f}% errors with {sizes[-1]} training images")
    axes.plot(sizes, errors, "o-", label=name)
axes.set(xlabel="training images", ylabel="test errors, %", ylim=(0, None))
axes.legend()
figure.savefig("digits.png", dpi=100)
