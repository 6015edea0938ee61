"""Turn regression scores into class probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from .._util.typing import Floats

# Priors that keep separable and tiny data sets from giving certainties. Scores
# estimate probabilities, and at a slope of 4 the softmax has their gradient at ½.
_LOG_SLOPE = np.log(4)
_LOG_SLOPE_DEVIATION = 1.0
_OFFSET_DEVIATION = 0.5
# A wild row has a wild score. On the wrong side, that alone would flatten the slope.
_SCORE_RANGE = (-1, 2)


def calibrate(scores: Floats, labels: Floats, weights: Floats) -> tuple[float, Floats]:
    """Fit softmax(slope·scores + offsets) to one-hot labels; both are (n, classes), weights (n, 1)."""
    classes = scores.shape[1]
    scores = np.clip(scores, *_SCORE_RANGE)
    centre = np.r_[_LOG_SLOPE, np.zeros(classes)]
    deviations = np.r_[_LOG_SLOPE_DEVIATION, np.full(classes, _OFFSET_DEVIATION)]

    def loss(parameters: Floats) -> tuple[float, Floats]:
        slope = np.exp(parameters[0])
        offsets = parameters[1:]
        log_probabilities = log_softmax(slope * scores + offsets, axis=1)
        log_likelihood = np.sum(weights * labels * log_probabilities)
        errors = weights * (np.exp(log_probabilities) - labels)
        gradient = np.r_[slope * np.sum(errors * scores), errors.sum(axis=0)]
        pull = (parameters - centre) / deviations**2
        penalty = pull @ (parameters - centre) / 2
        return float(penalty - log_likelihood), pull + gradient

    bounds = [(-10, 10)] + [(None, None)] * classes
    best = minimize(loss, centre, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-13).x
    return float(np.exp(best[0])), best[1:]
