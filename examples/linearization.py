"""
A network and its linearisation
===============================

Does my network follow its kernel? Train it, its linearisation, and the infinite one.
"""

import matplotlib.pyplot as plt
import numpy as np
from fastntk import Network
from fastntk.dynamics import GradientDescent
from fastntk.finite import FiniteNetwork
from sklearn.datasets import load_iris
from sklearn.preprocessing import scale

rows, labels = load_iris(return_X_y=True)
X, probes = scale(rows)[::5], scale(rows)[[51, 133]]
Y = np.eye(3)[labels[::5]]
description = Network.dense(depth=2, activation="erf", weight_std=1.5, bias_std=0.3)
rate = GradientDescent(description, X, Y).max_learning_rate / 4
steps = np.unique(np.geomspace(1, 301, 30).astype(int)) - 1
figure, (outputs, losses, moves) = plt.subplots(1, 3, figsize=(12, 3.5), layout="constrained")

net = FiniteNetwork(description, n_features=4, width=64, n_outputs=3)
# The infinite network starts from the same outputs.
infinite = GradientDescent(description, X, Y - net(X), rate, discrete=True)
paths = {"infinite width": (infinite.loss(steps), net(probes) + infinite.predict(probes, steps))}
for name, trained in (("linearisation", net.linearized()), ("network of width 64", net)):
    path = trained.train(X, Y, steps, rate, X_test=probes)
    paths[name] = (path.losses, path.outputs)
for (name, (loss, output)), style in zip(paths.items(), ("C0-", "C1--", "C2."), strict=True):
    outputs.plot(steps, output[:, :, 1], style)
    losses.semilogy(steps, loss, style, label=name)
    print(f"{name}: final loss {loss[-1]:.4f}")
for ax, label in ((outputs, "an output at two new rows"), (losses, "training loss")):
    ax.set_xscale("symlog", linthresh=1)
    ax.set(xlabel="step", ylabel=label)
losses.legend()

widths, changes = np.array([16, 64, 256, 512]), []
for width in widths:
    draws = []
    for seed in range(3):
        net = FiniteNetwork(description, 4, width, seed, n_outputs=3)
        before = net.ntk(X)
        net.train(X, Y, 100, rate)
        draws.append(np.linalg.norm(net.ntk(X) - before) / np.linalg.norm(before))
    changes.append(np.mean(draws))
power = np.polyfit(np.log(widths), np.log(changes), 1)[0]
print(f"The NTK moves as width^{power:.1f}")
moves.loglog(widths, changes, "o-")
moves.set_xticks(widths, map(str, widths))
moves.set_xticks([], minor=True)
moves.set(xlabel="width", ylabel="relative change of the NTK in 100 steps")
figure.savefig("linearization.png", dpi=100)
