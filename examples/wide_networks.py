"""
Wide networks
=============

A finite network approaches its kernel, and trains along the path that the kernel predicts.
"""

import matplotlib.pyplot as plt
import numpy as np
from fastntk import Network, plotting
from fastntk.dynamics import GradientDescent
from fastntk.finite import FiniteNetwork, convergence

rng = np.random.default_rng(0)
X = rng.uniform(-2, 2, (8, 1))
grid = np.linspace(-3, 3, 121)[:, None]
y = np.sin(2 * X[:, 0])
net = Network.dense(depth=2, activation="erf", weight_std=1.5, bias_std=0.5)
figure, axes = plt.subplots(1, 3, figsize=(12, 3.4), layout="constrained")

# 1. The wider a sampled network, the nearer its NTK is to the infinite one's.
shapes = {"dense erf": net, "residual ReLU": Network.residual(2, "relu", 1.0, 0.5)}
plotting.plot_convergence({name: convergence(n, X) for name, n in shapes.items()}, ax=axes[0])

# 2. So the kernel predicts every step of one network's training.
rate = GradientDescent(net, X, y).max_learning_rate / 4
finite = FiniteNetwork(net, n_features=1, width=700)
probes = grid[20:101:25]
steps = np.unique(np.geomspace(1, 301, 25).astype(int)) - 1
change = GradientDescent(net, X, y - finite(X), rate, discrete=True)
predicted = finite(probes) + change.predict(probes, steps)
observed = []
for step in range(steps[-1] + 1):
    if step in steps:
        observed.append(finite(probes))
    gradient = finite.gradient(X, (finite(X) - y) / len(y))
    for array, slope in zip(finite.parameters, gradient, strict=True):
        array -= rate * slope
plotting.plot_training(steps, predicted, observed=observed, ax=axes[1])
print(f"Largest gap between the network and its prediction: {abs(predicted - observed).max():.3f}")

# 3. And it gives the spread of all such networks, without training any.
training = GradientDescent(net, X, y, rate, discrete=True)
mean, std = training.predict(grid, steps[-1], return_std=True)
plotting.plot_samples(grid, finite(grid), mean=mean, std=std, train=(X, y), ax=axes[2])
titles = ("Width", "Training, at four test points", "All networks, and this one")
for ax, title in zip(axes, titles, strict=True):
    ax.set_title(title)
figure.savefig("wide_networks.png", dpi=100)
