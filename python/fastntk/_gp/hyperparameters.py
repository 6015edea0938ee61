"""Tune a scikit-learn kernel's `theta`: SciPy's L-BFGS-B on the core's gp.ParameterLoss."""

import itertools
import math

import numpy as np
from scipy.optimize import minimize
from sklearn.exceptions import ConvergenceWarning
from sklearn.gaussian_process.kernels import Kernel

from .._kernels.scaled import unscaled
from .._native import tables
from .._native.abi import Out
from .._native.call import call
from .._util import memory
from .._util.progress import Stages
from .._util.typing import Floats
from .._util.warn import warn
from .controls import Controls
from .observations import Observations
from .tuning import GivenKernel, tune

_MOST_ROWS = 2000
_FEWEST_ROWS = 100
_LOG_BOUNDS = (math.log(1e-8), math.log(1e8))  # of the amplitude and the noise
_MAX_EVALUATIONS = 200
_OUT_OF_EVALUATIONS = 1  # SciPy's status


def resumed(kernel: Kernel, earlier: Kernel) -> Kernel:
    """Return the kernel with an earlier one's `theta`, if that has the same hyperparameters."""
    names = [
        [(h.name, h.n_elements) for h in unscaled(k).hyperparameters if not h.fixed]
        for k in (kernel, earlier)
    ]
    if not names[0] or names[0] != names[1]:
        return kernel
    return kernel.clone_with_theta(np.clip(earlier.theta, *kernel.bounds.T))


def _sample(data: Observations, parameters: int, controls: Controls) -> Observations:
    budget = min(controls.budget, memory.available_bytes())
    per_entry = 8 * (3 * parameters + 5)  # kernels hold temporaries of their gradient's size
    rows, fewest = math.isqrt(int(budget / per_entry)), min(_FEWEST_ROWS, len(data))
    if rows < fewest:
        raise MemoryError(
            f"Tuning {parameters:,} hyperparameters needs {memory.readable(per_entry * fewest**2)}, "
            f"but only {memory.readable(budget)} is available or left of max_memory. "
            "Fix some of them, use feature_scales='auto' for length scales, or allow more memory."
        )
    return data.sample(min(rows, _MOST_ROWS), controls.sampler)


def loss(
    kernel: Kernel, data: Observations, point: Floats, free_noise: bool
) -> tuple[float, Floats]:
    """Return the negative log evidence and its gradient, at `theta` and the logarithms of two amplitudes."""
    gram, derivatives = kernel.clone_with_theta(point[:-2])(data.X, eval_gradient=True)
    gradient, value = np.empty(len(point)), np.empty(1)
    call(
        "parameter_loss",
        *data.arguments(),
        *tables.matrix(gram),
        *tables.matrix(derivatives.reshape(gram.size, -1)),
        not free_noise,
        *np.exp(point[-2:]).tolist(),
        Out(gradient),
        Out(value),
    )
    return float(value[0]), gradient


def tuned(kernel: Kernel, data: Observations, noise: float | None, controls: Controls) -> Kernel:
    """Return the kernel at the maximum of the evidence that is nearest to its own `theta`."""
    if not kernel.n_dims:
        return kernel
    data = _sample(data, kernel.n_dims, controls)
    amplitude, found_noise = tune(data, GivenKernel(kernel), noise, controls, rough=True).amplitudes
    # An amplitude near zero has no slope in its logarithm, so it starts well above.
    logs = np.log([max(amplitude, 0.1), max(found_noise, 0.01) if noise is None else found_noise])
    noise_bounds = _LOG_BOUNDS if noise is None else (logs[1], logs[1])
    bounds = np.vstack([kernel.bounds, _LOG_BOUNDS, noise_bounds])
    values: list[float] = []
    steps = itertools.count(1)

    def per_number(point: Floats) -> tuple[float, Floats]:
        """In these units, the first step is a short one."""
        stages.report("Tuning the kernel's hyperparameters", "steps", next(steps))
        try:
            value, gradient = loss(kernel, data, point, noise is None)
        except ValueError:  # such as an overflow, at a far trial
            if not values:
                raise
            value, gradient = max(values) + data.Y.size, np.zeros(len(point))
        values.append(value)
        return value / data.Y.size, gradient / data.Y.size

    with Stages(controls.verbose) as stages:
        found = minimize(
            per_number,
            np.r_[kernel.theta, logs],
            jac=True,
            method="L-BFGS-B",
            bounds=bounds,
            options={"maxfun": _MAX_EVALUATIONS, "ftol": 1e-7, "gtol": 1e-5},
        )
    if found.status == _OUT_OF_EVALUATIONS:
        warn(
            "The kernel's hyperparameters stopped short of their optimum; start them nearer to it.",
            ConvergenceWarning,
        )
    return kernel.clone_with_theta(found.x[:-2])
