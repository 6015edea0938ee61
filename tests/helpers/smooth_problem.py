"""A smooth function of four features, with training rows A and new rows B."""

import numpy as np
from fastntk import NeuralTangentKernel

source = np.random.default_rng(0)
A, B = source.normal(size=(2, 300, 4))
NOISE, NEW_NOISE = source.normal(size=(2, 300))
NTK = NeuralTangentKernel(2, 0.5, input_bias=1.0)
QUICK = {"depth": 1, "input_bias": 2.0}


def truth(rows):
    return np.sin(rows[:, 0]) + rows[:, 1] * rows[:, 2] / 2


y = truth(A) + 0.1 * NOISE
