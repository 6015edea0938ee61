"""Time one fit and its predictions, in any version: `python one_fit.py SPLIT.npz SOLVER`."""

import json
import sys
import time

import numpy as np
from fastntk import NTKRegressor

data = np.load(sys.argv[1])
X, X_test, y, y_test = (data[name] for name in ("X", "X_test", "y", "y_test"))
NTKRegressor().fit(X[:20], y[:20])  # loads the core
started, processor = time.perf_counter(), time.process_time()
model = NTKRegressor(solver=sys.argv[2]).fit(X, y)
fitted = time.perf_counter()
mean, std = model.predict(X_test, return_std=True)
report = {
    "fit": fitted - started,
    "time": time.perf_counter() - started,
    "processor": time.process_time() - processor,
    "passes": model.n_iter_,
    "rmse": np.sqrt(np.mean((mean - y_test) ** 2)),
    "coverage": 100 * np.mean(abs(mean - y_test) <= 1.96 * std),
}
print(json.dumps(report))
