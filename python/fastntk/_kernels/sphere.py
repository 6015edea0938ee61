"""Points on the unit sphere."""

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._util.typing import Floats


def project(X: Floats) -> Floats:
    """Divide each row, none of which is zero, by its norm."""
    return X / np.linalg.norm(X, axis=-1, keepdims=True)


def at_angles(kernel: Kernel, angles: Floats, dim: int = 2, plane: Floats | None = None) -> Floats:
    """Return the kernel of unit rows at these angles, in the span of two orthonormal rows."""
    plane = np.eye(2, dim) if plane is None else plane
    return kernel(np.column_stack([np.cos(angles), np.sin(angles)]) @ plane, plane[:1])[:, 0]
