"""Fit real data without tuning anything, and draw a fit with its error band."""

import time

import fastntk
import matplotlib.pyplot as plt
import numpy as np
from fastntk import NeuralTangentKernel, NTKClassifier, NTKRegressor
from sklearn.datasets import load_diabetes, load_digits
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, WhiteKernel
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import scale

fastntk.show_config()
print()

# The kernel also works in scikit-learn's own estimators, which then tune its bias.
kernel = ConstantKernel() * NeuralTangentKernel(depth=3) + WhiteKernel()
for load, model, measure in [
    (load_diabetes, GaussianProcessRegressor(kernel, normalize_y=True), "R²"),
    (load_diabetes, NTKRegressor(), "R²"),
    (load_digits, NTKClassifier(), "accuracy"),
]:
    X, y = load(return_X_y=True)
    X_train, X_test, y_train, y_test = train_test_split(scale(X), y, random_state=1)
    start = time.perf_counter()
    model.fit(X_train, y_train)
    print(f"{type(model).__name__} on {load.__name__[5:]}, {time.perf_counter() - start:.2f} s")
    print(f"    {model.kernel_}\n    held-out {measure}: {model.score(X_test, y_test):.3f}")

rng = np.random.default_rng(0)
x = rng.uniform(-1, 1, (80, 1))
grid = np.linspace(-1.3, 1.3, 400)
y = np.sin(6 * x[:, 0]) + 0.15 * rng.normal(size=len(x))
mean, std = NTKRegressor().fit(x, y).predict(grid[:, None], return_std=True)

figure, ax = plt.subplots(figsize=(7, 3), layout="constrained")
ax.fill_between(grid, mean - 1.96 * std, mean + 1.96 * std, alpha=0.2, label="95% band")
ax.plot(grid, mean, label="NTKRegressor()")
ax.plot(x, y, "k.", label="sin 6x + noise")
ax.set(xlabel="x", ylabel="y")
ax.legend(ncols=3, frameon=False, loc="upper center")
figure.savefig("quickstart.png", dpi=110)
print("\nWrote quickstart.png")
