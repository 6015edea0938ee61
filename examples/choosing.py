"""
Choosing kernels and data
=========================

Choose a kernel, choose what to measure next, and condition on averages.
"""

import numpy as np
from fastntk import Network, NeuralTangentKernel, NTKRegressor, selection
from sklearn.gaussian_process.kernels import RBF

rng = np.random.default_rng(0)
pool = rng.uniform(-2, 2, (3000, 2))
truth = np.sin(2 * pool[:, 0]) * np.cos(pool[:, 1])
X = pool[:40]
y = truth[:40] + 0.05 * rng.normal(size=40)

kernels = {
    "NTK": NeuralTangentKernel(1, input_bias=1),
    "erf NNGP": Network.dense(2, "erf", 2.0, 1.0).nngp(),
    "RBF": RBF(),
}
print(selection.compare_kernels(kernels, X, y, X_unlabeled=pool), "\n")

model = NTKRegressor().fit(X, y)
for name, picks in {
    "random": rng.choice(len(pool), 40, replace=False),
    "variance": selection.select_queries(model, pool, 40),
    "reduction": selection.select_queries(model, pool, 40, strategy="reduction"),
}.items():
    refitted = NTKRegressor().fit(np.r_[X, pool[picks]], np.r_[y, truth[picks]])
    print(f"40 more rows by {name}: R² = {refitted.score(pool, truth):.3f}")

# Only the averages of sin 3x over ten intervals are known.
nodes = np.linspace(-1, 1, 200)[:, None]
averages = np.kron(np.eye(10), np.full(20, 1 / 20))
observed = averages @ np.sin(3 * nodes[:, 0])
posterior = selection.LinearPosterior(kernels["NTK"], nodes, averages, observed)
mean, std = posterior.predict([[0.35]], return_std=True)
print(f"\nf(0.35) = {mean[0]:.3f} ± {std[0]:.3f}; sin 1.05 = {np.sin(1.05):.3f}")
