"""The solvers for many rows on 40,000 rows of protein, beside a dense solve and other models.

On an Intel Xeon with AVX-512, the iterative fit spends 38% of its time in the kernel's table
look-up, 20% in the preconditioner's BLAS, and 11% in dot products.
"""

from collections.abc import Iterator
from functools import partial

import gpboost
import numpy as np
from fastntk import NTKRegressor
from sklearn.ensemble import RandomForestRegressor

from .. import datasets, fits, harness
from ..datasets import Split
from ..figures import Figure, speedup
from ..harness import timed

ROWS = 40_000
#: The Cholesky time is scaled by n³ from this size.
CHOLESKY_ROWS = 8000


def protein_split() -> Split:
    return datasets.split(datasets.protein(), None, ROWS)


def iterative() -> Iterator[Figure]:
    data = protein_split()
    fit = harness.in_fresh_process(fits.regress, data, "iterative")
    case = "protein, 40,000 × 9, iterative"
    yield from fits.regression_figures(case, fit, max_peak=1.5, max_rmse=3.35)
    model = NTKRegressor(solver="iterative").set_params(**fit.hyperparameters)
    solve, _ = timed(partial(model.fit, data.X, data.y))
    gram = model.kernel_(data.X[:CHOLESKY_ROWS])
    dense = fits.cholesky_time(gram) * (ROWS / CHOLESKY_ROWS) ** 3
    yield from speedup(
        "protein, iterative solve, against a Cholesky factorisation", solve, dense, 4
    )


def gpboost_rmse(data: Split) -> float:
    """Return the RMSE of GPBoost's Vecchia process, which also predicts variances."""
    model = gpboost.GPModel(
        gp_coords=data.X, cov_function="matern", cov_fct_shape=0.5, gp_approx="vecchia"
    )
    model.fit(y=data.y, X=np.ones((len(data.y), 1)))
    constant = np.ones((len(data.y_test), 1))
    prediction = model.predict(gp_coords_pred=data.X_test, X_pred=constant, predict_var=True)
    return datasets.rmse(prediction["mu"], data.y_test)


def neighbors() -> Iterator[Figure]:
    data = protein_split()
    fit = harness.in_fresh_process(fits.regress, data, "neighbors")
    case = "protein, 40,000 × 9, neighbors"
    yield from fits.regression_figures(case, fit, max_rmse=3.4, coverage_limits=(90, 98))
    forest = RandomForestRegressor(n_jobs=-1, random_state=0)
    time, _ = timed(lambda: forest.fit(data.X, data.y).predict(data.X_test))
    yield from speedup("protein, neighbors, against a random forest", fit.time, time, 8)
    time, rmse = timed(partial(gpboost_rmse, data))
    yield from speedup("protein, neighbors, against GPBoost", fit.time, time, 25)
    yield Figure("protein, 40,000 × 9, GPBoost", "total time", time, "s")
    yield Figure("protein, 40,000 × 9, GPBoost", "RMSE", rmse)
