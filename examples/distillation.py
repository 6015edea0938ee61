"""
Data-set distillation
=====================

Learn ten images, one for each class, that stand in for a whole training set (Nguyen et al., 2021).

By default it takes scikit-learn's digits. For Fashion-MNIST, pass a .npz file
with the images as X and their classes as y.
"""

import sys
import time

import matplotlib.pyplot as plt
import numpy as np
from fastntk import Network
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.datasets import load_digits

Array = NDArray[np.float64]

STEPS, BATCH, LEARNING_RATE = 1000, 128, 0.05
SHARPNESS = 10  # turns the regression's outputs into logits

if sys.argv[1:]:
    data = np.load(sys.argv[1])
    X, y = data["X"].astype(float), data["y"]
else:
    digits = load_digits()
    X, y = digits.images, digits.target
split = len(X) * 4 // 5
X = (X - X[:split].mean()) / X[:split].std()
X, X_test, y, y_test = X[:split], X[split:], y[:split], y[split:]

network = Network.convolutional(
    (*X.shape[1:], 1), 1, readout="flatten", weight_std=1.4, bias_std=0.1
)
kernel = network.ntk()
labels = np.eye(10) - 0.1  # of the learned images: one for each class


def accuracy(images: Array) -> float:
    outputs = kernel(X_test, images) @ np.linalg.solve(kernel(images), labels)
    return float(np.mean(outputs.argmax(axis=1) == y_test))


def gradient(images: Array, batch: Array, classes: NDArray[np.int64]) -> Array:
    """Return that of the cross-entropy on a batch, for the kernel regression on the images."""
    own, cross = kernel(images), kernel(images, batch)
    alpha = np.linalg.solve(own, labels)
    by_outputs = softmax(SHARPNESS * cross.T @ alpha, axis=1) - np.eye(10)[classes]
    by_cross = alpha @ by_outputs.T
    by_own = -np.linalg.solve(own, cross @ by_cross.T)
    return kernel.input_gradient(images, batch, by_cross) + kernel.input_gradient(
        images, None, by_own
    )


started, source = time.perf_counter(), np.random.default_rng(0)
images = means = np.array([X[y == label].mean(axis=0) for label in range(10)])
momentum, squares, history = np.zeros_like(images), np.zeros_like(images), {0: accuracy(means)}
for step in range(1, STEPS + 1):  # Adam, at a falling rate
    rows = source.choice(len(X), BATCH, replace=False)
    slopes = gradient(images, X[rows], y[rows])
    momentum = 0.9 * momentum + 0.1 * slopes
    squares = 0.999 * squares + 0.001 * slopes**2
    rate = LEARNING_RATE * (1 - step / STEPS) * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
    images = images - rate * momentum / (np.sqrt(squares) + 1e-12)
    if step % 50 == 0:
        history[step] = accuracy(images)
print(f"class means: {history[0]:.1%}")
print(f"learned images: {history[STEPS]:.1%}, after {time.perf_counter() - started:.0f} s")

figure, axes = plt.subplot_mosaic(
    [["means", "curve"], ["learned", "curve"]],
    figsize=(11, 2.9),
    width_ratios=(5, 2),
    layout="constrained",
)
for name, title, shown in (("means", "class means", means), ("learned", "learned images", images)):
    axes[name].imshow(np.hstack(list(shown)), cmap="gray_r")
    axes[name].set(title=title, xticks=[], yticks=[])
axes["curve"].plot(list(history), 100 * np.array(list(history.values())))
axes["curve"].set(xlabel="steps", ylabel="test accuracy, %")
figure.savefig("distillation.png", dpi=100)
