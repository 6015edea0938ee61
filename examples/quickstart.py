"""
Quick start
===========

The main jobs, on data that comes with scikit-learn: a table, images, series, graphs, and a network to study.
"""

import fastntk
import matplotlib.pyplot as plt
import numpy as np
from fastntk import (
    GraphClassifier,
    ImageClassifier,
    Network,
    NeuralTangentKernel,
    NTKRegressor,
    SeriesClassifier,
    TabularRegressor,
)
from sklearn.datasets import load_diabetes, load_digits
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel
from sklearn.model_selection import train_test_split
from sklearn.neighbors import radius_neighbors_graph
from sklearn.preprocessing import scale
from sklearn.svm import SVC

fastntk.show_config()

X, y = load_diabetes(return_X_y=True, scaled=False)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=1)
table = TabularRegressor().fit(X_train, y_train)
trees = HistGradientBoostingRegressor().fit(X_train, y_train)
low, high = table.predict_interval(X_test, 0.9).T
print("\nA raw table: diabetes")
print(f"    R² {table.score(X_test, y_test):.2f}; boosted trees {trees.score(X_test, y_test):.2f}")
print(f"    90% intervals cover {np.mean((low <= y_test) & (y_test <= high)):.0%}")

X_train, X_test, y_train, y_test = train_test_split(scale(X), y, random_state=1)
kernel = ConstantKernel() * NeuralTangentKernel(depth=3) + WhiteKernel()
process = GaussianProcessRegressor(kernel, normalize_y=True).fit(X_train, y_train)
print("The same in scikit-learn's Gaussian process, as with scikit-ntk")
print(f"    R² {process.score(X_test, y_test):.2f} with {process.kernel_}")

pixels, labels = load_digits(return_X_y=True)
train, test = train_test_split(range(len(labels)), train_size=100, test_size=300, random_state=0)
images = pixels.reshape(-1, 8, 8)
print("Images: 100 handwritten digits")
for model, inputs in ((ImageClassifier(), images), (SVC(C=10), pixels)):
    model.fit(inputs[train], labels[train])
    print(f"    {model}: {model.score(inputs[test], labels[test]):.0%} right")

on_series = SeriesClassifier(channels="last").fit(images[train], labels[train])
print("Series: the same digits, each read as 8 steps of 8 channels")
print(f"    {on_series.score(images[test], labels[test]):.0%} right")

inked = [np.argwhere(image.reshape(8, 8) > 8) - 3.5 for image in pixels]
graphs = [(radius_neighbors_graph(points, 1.0), np.c_[points, points**2]) for points in inked]
on_graphs = GraphClassifier().fit([graphs[i] for i in train], labels[train])
print("Graphs: the same digits, as their dark pixels and which of those touch")
print(f"    {on_graphs.score([graphs[i] for i in test], labels[test]):.0%} right")

rng = np.random.default_rng(0)
x, grid = rng.uniform(-1, 1, (80, 1)), np.linspace(-1.3, 1.3, 400)
y = np.sin(6 * x[:, 0]) + 0.15 * rng.normal(size=len(x))
network = Network.dense(depth=2, activation="erf", weight_std=2.0, bias_std=1.0)
smooth = NTKRegressor(kernel=network.ntk(), tune_kernel=True).fit(x, y)
mean, std = smooth.predict(grid[:, None], return_std=True, include_noise=False)
print(f"A network to study, fitted to a wave\n    {smooth.kernel_}")

figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
ax.fill_between(grid, mean - 1.96 * std, mean + 1.96 * std, alpha=0.2, label="95% band")
ax.plot(grid, mean, label="infinite erf network")
ax.plot(grid, np.sin(6 * grid), "k:", label="truth")
ax.plot(x, y, "k.", markersize=4, label="data")
ax.set(xlabel="x", ylabel="y", ylim=(-1.7, 2.1))
ax.legend(ncols=4, frameon=False, loc="upper center")
figure.savefig("quickstart.png", dpi=110)
print("\nWrote quickstart.png")
