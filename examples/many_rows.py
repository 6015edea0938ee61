"""
Many rows
=========

Fit 100,000 rows, and multiply by a kernel matrix without storing it, here and with Dask.
"""

import time

import dask.array as da
import numpy as np
from distributed import Client, LocalCluster
from fastntk import NeuralTangentKernel, NTKRegressor, kernel_operator
from sklearn.datasets import make_friedman1
from sklearn.preprocessing import scale

if __name__ == "__main__":  # Dask's worker processes import this file
    X, y = make_friedman1(101_000, 8, noise=1.0, random_state=0)
    X = scale(X)
    start = time.perf_counter()
    model = NTKRegressor().fit(X[1000:], y[1000:])
    score = model.score(X[:1000], y[:1000])
    print(f"solver_ = {model.solver_}, R² = {score:.3f}, {time.perf_counter() - start:.1f} s")

    kernel = NeuralTangentKernel()
    rows = X[:20_000]
    vector = y[:20_000]
    product = kernel_operator(kernel, rows) @ vector  # the matrix would take 3.2 GB
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster),
    ):
        spread = kernel_operator(kernel, da.from_array(rows)) @ vector
    print("The cluster's product equals the local one:", np.allclose(spread, product))
