"""Gaussian processes on learned kernels, and their predictions of rows that taught them nothing.

A Recipe is one form of the targets. For each fold it gives a Lesson, from which the core learns a
kernel. The process on that kernel is a Member, and a recipe's members make an Expert.
"""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._gp.controls import Controls
from .._gp.observations import Observations, Originals, TargetScale, merge
from .._gp.prior import Prior
from .._gp.solvers.base import mean_handle
from .._gp.solvers.cholesky import Cholesky
from .._gp.solvers.neighbors import Neighbors
from .._native import tables
from .._native.abi import Out
from .._native.call import Handle, call
from .._util.once import once
from .._util.progress import Stages
from .._util.typing import Floats, Ints
from . import kernel
from .folds import BLOCK_ROWS, Fold, Plan

_NEIGHBORS = 63
_EVIDENCE_STEPS = 22
_LOG_LOSS_STEPS = 15
_FEWEST_REPEATS = 5  # of the typical row, for copies that agree to count as observations


class Recipe(NamedTuple):
    """Targets (n, t), and how to learn kernels for them; see tabular.Lesson."""

    Y: Floats
    are_classes: bool = False
    log_loss: bool = False


class Rows(NamedTuple):
    """The distinct encoded rows, in an order that depends on the seed but not on how they were given."""

    X: Floats
    numbers: int  # how many of the first columns are numeric
    order: Ints  # of the rows that `merge` gives
    places: Ints  # of the given rows in X

    @classmethod
    def of(cls, X: Floats, numbers: int, controls: Controls) -> "Rows":
        """Merge and shuffle the given rows."""
        distinct, places = merge(X, np.empty((len(X), 0)), np.ones(len(X)))
        order = np.lexsort(distinct.X.T)[controls.sampler.order(len(distinct))]
        return cls(distinct.X[order], numbers, order, np.argsort(order)[places])

    def observe(self, Y: Floats, weights: Floats) -> tuple[Observations, Originals]:
        """Merge the given rows' targets, with the weights scaled so that the typical one is 1.

        Copies that agree usually come from a join or from resampling, and count as one observation.
        In a table that lists few cases many times, they are what new rows will be like.
        """
        merged = merge(self.places[:, None].astype(float), Y, weights)[0].take(self.order)
        repeats = np.bincount(self.places).astype(np.float64)
        copies = repeats - 1 if np.median(repeats) >= _FEWEST_REPEATS else merged.copies
        unit = np.median(merged.weights / (1 + copies))
        data = Observations(self.X, merged.Y, merged.weights / unit, copies, merged.scatter / unit)
        return data, Originals(self.places, Y, weights / unit)


@dataclasses.dataclass(eq=False)
class Member:
    """The mean of an exact process on some of the rows X."""

    prior: Prior
    X: Floats
    rows: Ints
    alpha: Floats

    @once
    def _mean(self) -> Handle:
        return mean_handle(self.prior, self.X[self.rows], self.alpha)

    def predict(self, X: Floats) -> Floats:
        """Return the means of the standardised targets."""
        means = np.empty((len(X), self.alpha.shape[1]))
        work = self.prior.adapter.describe(X).work(X, len(X) * len(self.rows))
        arguments = (*tables.rows(X), *tables.out_matrix(means), Out(np.empty(0)))
        call("predict", self._mean, *arguments, work=work)
        return means


class Expert(NamedTuple):
    """The mean of some members. Where they saw only part of the rows, neighbours predict what they miss."""

    targets: TargetScale
    members: list[Member]
    local: Neighbors | None

    def trend(self, X: Floats) -> Floats:
        """Return the members' mean, for standardised targets."""
        return np.mean([member.predict(X) for member in self.members], axis=0)

    def opinions(self, X: Floats) -> list[Floats]:
        """Return the trend and any locally corrected one, each (m, t), in the recipe's units."""
        trend = self.trend(X)
        local = [] if self.local is None else [trend + self.local.predict(X, False).means]
        return [self.targets.restore(means) for means in (trend, *local)]


class Taught(NamedTuple):
    """An expert, its observations, and its honest `opinions` of the given rows that the plan tests."""

    expert: Expert
    data: Observations
    originals: Originals  # of those rows
    opinions: list[Floats]

    def counts(self) -> Floats:
        """Return those rows' weights, scaled to count the observations as the evidence does."""
        return self.originals.weights * (np.sum(1 + self.data.copies) / self.data.weights.sum())


def teach(
    rows: Rows, weights: Floats, recipes: Sequence[Recipe], plan: Plan, controls: Controls
) -> list[Taught]:
    """Learn a kernel for each recipe and fold, and condition on it."""
    scales = [TargetScale.of(recipe.Y, weights, recipe.are_classes) for recipe in recipes]
    observed = [
        rows.observe(scale.standardize(recipe.Y), weights)
        for recipe, scale in zip(recipes, scales, strict=True)
    ]
    lessons = [
        _lesson(recipe, scale, data.take(fold.learned))
        for recipe, scale, (data, _) in zip(recipes, scales, observed, strict=True)
        for fold in plan.folds
    ]
    priors = iter(kernel.learn(rows.X, rows.numbers, lessons, controls))
    tested = plan.tested(rows.places)
    results = []
    with Stages(controls.verbose) as stages:
        for k, (scale, (data, everyone)) in enumerate(zip(scales, observed, strict=True)):
            originals = _some(everyone, tested)
            members, means = [], np.empty(originals.Y.shape)
            for f, fold in enumerate(plan.folds):
                stages.report("Solving", "kernels", k * len(plan.folds) + f, len(lessons))
                members.append(_condition(next(priors), data, fold, originals, means))
            expert = Expert(scale, members, None)
            if plan.is_exact:
                results.append(Taught(expert, data, originals, [scale.restore(means)]))
            else:
                results.append(_with_neighbors(expert, data, originals))
        stages.report("Solving", "kernels", len(lessons), len(lessons))
    return results


def _lesson(recipe: Recipe, scale: TargetScale, data: Observations) -> kernel.Lesson:
    classes = scale if recipe.are_classes else None
    steps = _LOG_LOSS_STEPS if recipe.log_loss else _EVIDENCE_STEPS
    return kernel.Lesson(data, BLOCK_ROWS, steps if data.Y.any() else 0, classes, recipe.log_loss)


def _some(originals: Originals, which: Ints) -> Originals:
    return Originals(originals.places[which], originals.Y[which], originals.weights[which])


def _condition(
    prior: Prior, data: Observations, fold: Fold, originals: Originals, means: Floats
) -> Member:
    """Solve on the fold's rows, and fill in the leave-one-out means of those that it holds out."""
    solver = Cholesky.solve(prior, data.take(fold.solved))
    own = np.flatnonzero(np.isin(originals.places, fold.held_out))
    if len(own):
        positions = np.empty(len(data), np.int64)
        positions[fold.solved] = np.arange(len(fold.solved))
        held_out = _some(originals._replace(places=positions[originals.places]), own)
        means[own] = solver.leave_one_out(held_out).means
    return Member(prior, data.X, fold.solved, solver.alpha)


def neighbors_of(prior: Prior, data: Observations) -> Neighbors:
    """Return the process on each row's neighbours."""
    return Neighbors(prior, data, log_evidence=0.0, n_neighbors=_NEIGHBORS)


def _with_neighbors(expert: Expert, data: Observations, originals: Originals) -> Taught:
    trend = expert.trend(data.X)
    local = neighbors_of(expert.members[0].prior, dataclasses.replace(data, Y=data.Y - trend))
    tested = trend[originals.places]
    missed = local.leave_one_out(originals._replace(Y=originals.Y - tested))
    opinions = [expert.targets.restore(means) for means in (tested, tested + missed.means)]
    return Taught(expert._replace(local=local), data, originals, opinions)
