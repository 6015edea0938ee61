"""The kernel by its published recursion, in 60 digits. Imports nothing from fastntk.

`python tests/helpers/oracle.py` prints ntkcore/internal/engine/testdata/mpmath.json.
"""

import json

import mpmath as mp
import numpy as np

mp.mp.dps = 60


def _parts(x, z, depth):
    """Return Θ at bias 0, and its coefficient of bias²."""
    x, z = [mp.mpf(float(v)) for v in x], [mp.mpf(float(v)) for v in z]
    norms = mp.norm(x) * mp.norm(z)
    cosine = mp.fdot(x, z) / norms if norms else mp.mpf(not any(x) and not any(z))
    plain, biased = norms * cosine, mp.mpf(1)
    for _ in range(depth):
        cosine = max(min(cosine, 1), -1)
        kappa0 = 1 - mp.acos(cosine) / mp.pi
        cosine = cosine * kappa0 + mp.sqrt(1 - cosine**2) / mp.pi
        plain, biased = plain * kappa0 + norms * cosine, biased * kappa0 + 1
    return plain, biased


def _entry(plain, biased, depth, bias, normalize):
    def kernel(log_bias):
        square = mp.exp(2 * log_bias)
        return (plain + square * biased) / ((depth + 1) * (1 + square) if normalize else 1)

    return float(kernel(mp.log(bias))), float(mp.diff(kernel, mp.log(bias)))


def gram(X, depth, bias, normalize=True):
    """Return K(X) and its derivative in log(bias), the latter by numerical differentiation."""
    result = np.empty((2, len(X), len(X)))
    for i, j in zip(*np.triu_indices(len(X)), strict=True):
        entry = _entry(*_parts(X[i], X[j], depth), depth, bias, normalize)
        result[:, i, j] = result[:, j, i] = entry
    return result


def awkward_rows(features=3):
    """Random, equal, parallel, opposite and zero rows, and rows at every small angle."""
    x, z, other = np.random.RandomState(0).normal(size=(3, features))
    near = [x + step * z for step in (1e-15, 1e-11, 1e-8, 1e-5, 1e-3, 0.04, 0.1)]
    return np.array([x, x, 3 * x, -x, 0 * x, 0 * x, z, other, *near, -near[2], -near[4]])


def go_cases():
    rows = awkward_rows()[[0, 1, 3, 4, 6, 8, 10, 12, 13, 15]]
    return [
        {"Depth": depth, "Bias": 0.5, "Rows": (scale * rows).ravel().tolist()}
        | {"Want": gram(scale * rows, depth, 0.5).ravel().tolist()}
        for depth, scale in [(0, 1), (1, 1e-100), (3, 1), (10, 1e100), (100, 1)]
    ]


if __name__ == "__main__":
    print(json.dumps(go_cases()))
