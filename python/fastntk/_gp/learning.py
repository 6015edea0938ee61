"""Learn what Newton's method cannot: feature scales, and a given kernel's own hyperparameters.

Both go by the exact evidence of a sample, whatever the solver.
"""

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._kernels import structure
from .._kernels.scaled import ScaledKernel, feature_scales_of
from .._util.typing import Floats
from . import hyperparameters, scales
from .observations import Observations
from .settings import Settings
from .tuning import AnyNTK, GivenKernel, Space, Start, tune

#: Learning computes a matrix at each of its many steps, so a costly kernel gets a small sample.
_MOST_COSTLY_ROWS = 100


def learned(
    space: Space, data: Observations, noise: float | None, settings: Settings, start: Start | None
) -> Space:
    """Return the space with all that the settings leave to be learned."""
    if isinstance(space, AnyNTK) and settings.learn_scales:
        return space._replace(scales=_scales_for_ntk(space, data, noise, settings, start))
    if isinstance(space, GivenKernel) and settings.learns_kernel:
        return GivenKernel(_learned_kernel(space.kernel, data, noise, settings, start))
    return space


def _earlier_scales(start: Start | None, features: int) -> Floats | None:
    earlier = None if start is None else feature_scales_of(start.kernel)
    return earlier if earlier is not None and len(earlier) == features else None


def _scales_for_ntk(
    space: AnyNTK, data: Observations, noise: float | None, settings: Settings, start: Start | None
) -> Floats:
    features, controls = data.X.shape[1], settings.controls
    if not data.Y.size or features == 1:
        return np.ones(features)
    data = scales.dense_sample(data, space.origin, controls)
    earlier = _earlier_scales(start, features)
    space = space._replace(origin=None, scales=earlier)
    rough = tune(data, space, noise, controls, rough=True, start=start)
    plain = rough.prior._replace(kernel=rough.prior.kernel.set_params(feature_scales=None))
    # The scales' common size stands in for the input bias, which is chosen again afterwards.
    free_size = not space.input_biases and space.any_bias
    loss = scales.ScaleLoss(
        scales.EVIDENCE, rough._replace(prior=plain), data, free_size, free_noise=noise is None
    )
    return scales.balanced(scales.learn_scales(loss, earlier, verbose=controls.verbose))


def _learned_kernel(
    kernel: Kernel, data: Observations, noise: float | None, settings: Settings, start: Start | None
) -> Kernel:
    features, controls = data.X.shape[1], settings.controls
    if not data.Y.size:
        return ScaledKernel(kernel, np.ones(features)) if settings.learn_scales else kernel
    if structure.is_costly(kernel, features):
        data = data.sample(_MOST_COSTLY_ROWS, controls.sampler)
    earlier = _earlier_scales(start, features) if settings.learn_scales else None
    if settings.tune_kernel and start is not None:
        kernel = hyperparameters.resumed(kernel, start.kernel)
    if settings.tune_kernel and earlier is None:
        kernel = hyperparameters.tuned(kernel, data, noise, controls)
    if not settings.learn_scales:
        return kernel

    sample = scales.dense_sample(data, None, controls)
    rough = tune(sample, GivenKernel(kernel), noise, controls, rough=True)
    loss = scales.ScaleLoss(
        scales.EVIDENCE, rough, sample, free_size=True, free_noise=noise is None
    )
    found = scales.learn_scales(loss, earlier, verbose=controls.verbose)
    kernel = ScaledKernel(kernel, found)
    return hyperparameters.tuned(kernel, data, noise, controls) if settings.tune_kernel else kernel
