"""Kernels for tests: one that takes images, and some that count their entries."""

from typing import ClassVar

import numpy as np
from fastntk import NeuralTangentKernel
from fastntk._util import dask_arrays

SHAPE = (4, 4, 2)


class ImageKernel(NeuralTangentKernel):
    def _flatten(self, X, name):
        X = X if dask_arrays.is_dask(X) else np.asarray(X)
        if X.ndim == 2:
            return X
        if X.shape[1:] != SHAPE:
            raise ValueError(f"{name} has the wrong shape")
        return X.reshape(len(X), 32)


class NativeCostly(NeuralTangentKernel):
    def _describe(self, features, gradient=False):
        return super()._describe(features, gradient)._replace(entry_work=1e8)


class Counted(NeuralTangentKernel):
    calls: ClassVar[list[int]] = []  # the entries of each

    def __call__(self, X, Y=None, eval_gradient=False):
        n = X.shape[0]
        self.calls.append(triangle(n) if Y is None or Y is X else n * Y.shape[0])
        return super().__call__(X, Y, eval_gradient)

    def diag(self, X):
        self.calls.append(X.shape[0])
        return super().diag(X)


class Costly(Counted, NativeCostly):
    pass


def triangle(n):
    return n * (n + 1) // 2


def spent():
    """Return the entries computed since the last call."""
    total = sum(Counted.calls)
    Counted.calls.clear()
    return total
