"""What each script in examples/ must print. `CHECKS` has a function of its output for each.

The bounds come from the known truth, or from a peer that the script also runs.
"""

import math
import re

import pytest

CHECKS = {}

# The noise has variance 1 and Friedman's first function about 24, so no R² is far above 0.96.
BEST_FRIEDMAN_SCORE = 0.97


def check(function):
    CHECKS[function.__name__] = function
    return function


def numbers(output, pattern):
    """Return the numbers at each {} of a pattern, for all of its matches."""
    expression = re.escape(pattern).replace(r"\{\}", r"(-?\d+(?:\.\d+)?(?:e[-+]\d+)?)")
    matches = list(re.finditer(expression, output))
    assert matches, f"{pattern!r} is not in:\n{output}"
    return [float(group) for match in matches for group in match.groups()]


@check
def bayesian_optimization(output):
    regrets = numbers(output, "median regret {}")
    for network, matern, random in (regrets[:3], regrets[3:]):
        assert 0 <= network < random / 20
        assert 0 <= matern < random / 20


@check
def distillation(output):
    means, learned = numbers(output, ": {}%")
    assert learned > means + 3


@check
def choosing(output):
    random, by_variance, by_reduction = numbers(output, "R² = {}")
    assert 0.85 < random < min(by_variance, by_reduction)
    mean, deviation = numbers(output, "f(0.35) = {} ± {}")
    assert mean == pytest.approx(math.sin(1.05), abs=0.02)
    assert 0 < deviation < 0.2


@check
def digits(output):
    blend, dense, svm = numbers(output, ": {}% errors")
    assert blend < min(dense, svm)
    assert dense < svm + 2


@check
def feature_scales(output):
    unscaled, learned = numbers(output, "R² = {}")
    assert unscaled > 0.85
    assert unscaled + 0.03 < learned < BEST_FRIEDMAN_SCORE


@check
def graphs(output):
    whole_graphs, sequences, nodes = numbers(output, ": {}% right")
    assert min(whole_graphs, sequences, nodes) >= 95


@check
def kernel_flow(output):
    before, after = numbers(output, "steps: {}")
    assert 0 < after < 0.7 * before


@check
def laplace(output):
    laplace_error, gaussian_error = numbers(output, "mean {}")
    assert 0 < laplace_error < gaussian_error / 2


@check
def linearization(output):
    infinite, linear, finite = numbers(output, "final loss {}")
    assert 0 < infinite < 0.02  # an output of 0 has the loss 0.5
    assert [linear, finite] == pytest.approx([infinite, infinite], rel=0.6)
    (power,) = numbers(output, "width^{}")
    assert -1 <= power <= -0.4  # theory gives -1/2 as a bound, and -1 for smooth activations


@check
def many_rows(output):
    (score,) = numbers(output, "solver_ = neighbors, R² = {}")
    assert 0.94 < score < BEST_FRIEDMAN_SCORE
    assert "equals the local one: True" in output


@check
def molecules(output):
    error, expected = numbers(output, "RMSE {}; the model expected {}")
    assert error < 10  # kelvin; the boiling points have a deviation of about 65
    assert error < expected < 20  # the fitted molecules include the smallest, which are hardest


@check
def quickstart(output):
    table, trees = numbers(output, "R² {}; boosted trees {}")
    (process,) = numbers(output, "R² {} with")
    assert min(table, process) > trees
    (coverage,) = numbers(output, "cover {}%")
    assert coverage == pytest.approx(90, abs=7)  # the standard error on 111 rows is 3
    convolutional, svm, on_series, on_graphs = numbers(output, " {}% right")
    assert convolutional >= svm > 80
    assert min(on_series, on_graphs) > 55  # guessing gives 10
    # The wave's noise has variance 0.15², and its targets about 0.5.
    _, noise = numbers(output, "noise_level={}")
    assert noise == pytest.approx(0.15**2 / 0.5, rel=0.5)


@check
def series(output):
    blend, neighbour = numbers(output, ": {}% right")
    assert blend > max(90, neighbour + 20)


@check
def skeleton(output):
    accuracies = numbers(output, "accuracy {}")
    assert len(accuracies) == 4
    assert min(accuracies) > 0.95


@check
def tables(output):
    for kind in ("'listing': 'identifier'", "'district': 'category'", "'sold': 'time'"):
        assert kind in output
    error, expected = numbers(output, "RMSE on new rows {}; the model expected {}")
    assert 45 < error < 65  # the noise alone gives 49 on these rows
    assert expected == pytest.approx(error, rel=0.3)
    (coverage,) = numbers(output, "cover {}%")
    assert coverage == pytest.approx(90, abs=4)  # the standard error on 600 rows is 1.2


@check
def wide_networks(output):
    (gap,) = numbers(output, "prediction: {}")
    assert 0 < gap < 3 / math.sqrt(700)  # it shrinks as the root of the width
