"""The study's way to fit a process and to search for a length scale."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Kernel, WhiteKernel

from .._kernels.ntk import NeuralTangentKernel
from .._util.typing import Floats
from ._cases import Case
from ._synthetic import Split

JITTER = 1e-5
BOUNDS = (1e-4, 1e5)  # of a matched length scale
SMOOTHNESS = {"laplace": 0.5, "gaussian": math.inf}

#: Each start's evidence and log parameters.
Optima = list[tuple[float, Floats]]
Loss = Callable[[Floats], tuple[float, Floats]]


def fit(
    kernel: Kernel, data: Split, seed: int, scale_y: bool = True
) -> tuple[GaussianProcessRegressor, Optima]:
    """Fit from ten starts."""
    optima: Optima = []

    def optimizer(objective: Loss, start: Floats, bounds: Floats) -> tuple[Floats, float]:
        found = minimize(objective, start, method="L-BFGS-B", jac=True, bounds=bounds)
        optima.append((-float(found.fun), found.x))
        return found.x, found.fun

    model = GaussianProcessRegressor(
        kernel,
        alpha=JITTER,
        optimizer=optimizer,
        n_restarts_optimizer=9,
        normalize_y=scale_y,
        random_state=seed,
    )
    return model.fit(data.X, data.y).set_params(optimizer=None), optima


def fit_synthetic(case: Case, data: Split) -> tuple[GaussianProcessRegressor, Optima]:
    """Fit constant * NTK, with white noise if the data has any."""
    kernel = ConstantKernel(1, (1e-9, 1e5)) * NeuralTangentKernel(case.depth or 0, 0.1, (1e-9, 1e5))
    if case.noisy:
        kernel += WhiteKernel(1, (1e-4, 1e4))
    return fit(kernel, data, 3480795, scale_y=case.treatment not in ("none", "x"))


def refit(model: GaussianProcessRegressor, kernel: Kernel, data: Split) -> GaussianProcessRegressor:
    """Condition a process like `model` on the data, with this kernel as it is."""
    twin = GaussianProcessRegressor(
        kernel, alpha=JITTER, optimizer=None, normalize_y=model.normalize_y
    )
    return twin.fit(data.X, data.y)


def search(objective: Callable[[float], float]) -> float:
    """Run Brent's method up to each power of ten, and return the best length scale."""
    with np.errstate(invalid="ignore"):
        runs = [
            minimize_scalar(
                objective, bounds=(BOUNDS[0], 10.0**k), options={"xatol": 1e-5, "maxiter": 10_000}
            )
            for k in range(-3, 6)
        ]
    return float(min(runs, key=lambda run: run.fun).x)
