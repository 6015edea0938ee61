"""Where the evidence takes the indicators of classes for noise, although they can be predicted."""

import numpy as np

from .observations import Observations
from .process import Process

_DOUBTFUL_NOISE = 0.9  # as a share of the targets' variance
_FEW_ROWS = 2000  # for which a second fit is cheap


def are_tiny(data: Observations) -> bool:
    """Return whether classes have two rows or fewer: their indicators then look like noise."""
    classes = max(data.Y.shape[1], 2)
    return bool(np.sum(1 + data.copies) <= 2 * classes)


def deserve_second_fit(process: Process) -> bool:
    """Return whether to try a small noise too, with a kernel whose matrix is kept.

    Images and graphs give kernels with a few huge eigenvalues that say nothing of the class.
    To avoid those, the evidence may drop the whole kernel, and with it a good classifier.
    """
    tuning = process.tuning
    return tuning.rows <= _FEW_ROWS and tuning.noise_share >= _DOUBTFUL_NOISE


def labels_right(process: Process) -> int:
    """Count the rows whose class the other rows predict."""
    rows = process.given.used_rows()
    scores = process.leave_out(rows).means
    indicators = process.given.Y[rows]
    if indicators.shape[1] == 1:
        return int(np.sum((scores > 0.5) == (indicators > 0.5)))
    return int(np.sum(scores.argmax(axis=1) == indicators.argmax(axis=1)))
