"""The one call that fits a Gaussian process, and the one that extends it: gp.Fit and Model.Extend."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.gaussian_process.kernels import Kernel

from .._kernels import structure
from .._kernels.base import PIXELS
from .._kernels.interface import Sum, adapt
from .._kernels.precomputed import Precomputed
from .._kernels.scaled import ScaledKernel, unscaled
from .._native import tables
from .._native.abi import Out
from .._native.call import LONG, Arguments, budget, call
from .._native.model import Description, described
from .._native.progress import progress
from .._util import checks
from .._util.arrays import plain
from .._util.typing import Rows
from .callbacks import Cluster, Tunable
from .kernels import Family
from .model import ProcessModel
from .settings import Problem, Settings


def fit(problem: Problem, settings: Settings, earlier: ProcessModel | None = None) -> ProcessModel:
    """Tune and condition. Tuning starts from the optima of any `earlier` model."""
    settings = _with_given_scales(settings, problem)
    settings = settings._replace(max_memory=budget(settings.max_memory))
    if settings.kernel is not None:
        settings = settings._replace(kernel=_precise_enough(settings.kernel, problem.X))
    if earlier is not None and settings.tune_kernel and settings.kernel is not None:
        settings = settings._replace(kernel=_resumed(settings.kernel, earlier.kernels[0]))
    family = _family(settings)
    start = 0 if earlier is None else earlier.handle
    with progress(settings.verbose) as bars:
        arguments = (*_data(problem), bars, *_config(problem, settings, family), start)
        description = described(partial(call, "fit_process", *arguments))
    return _with_kernels(description, family)


def extend(model: ProcessModel, problem: Problem, settings: Settings) -> ProcessModel:
    """Return the model with more observations. Once they outgrow its tuning, the core fits them afresh."""
    settings = _with_given_scales(settings, problem)
    if settings.kernel is not None and not structure.in_float32(model.kernels[0]):
        settings = settings._replace(kernel=structure.in_float64(settings.kernel))
    family = _family(settings)
    if settings.on_cluster and not _could_have_fitted(family, model):
        settings = settings._replace(on_cluster=False)
    work = model.extension_work(len(problem.Y))
    if work == LONG:
        settings = settings._replace(max_memory=budget(settings.max_memory))
    with progress(settings.verbose) as bars:
        arguments = (*_data(problem), bars, *_config(problem, settings, family))
        run = partial(model.handle.call, "extend_process", *arguments, work=work, use=None)
        description = described(run, model.description)
    grown = ProcessModel(description, model.kernels, model.distance_scales)
    return grown if grown.tuned_rows == model.tuned_rows else _with_kernels(description, family)


def _family(settings: Settings) -> Family:
    """With `tune_kernel` or learned scales, the weights of a sum are left to those searches."""
    kernel, is_searched = settings.kernel, settings.learn_scales or settings.tune_kernel
    chooses_weights = kernel is not None and not is_searched and structure.has_free_weights(kernel)
    return Family(kernel, settings.learn_scales, chooses_weights)


def _with_kernels(description: Description, family: Family) -> ProcessModel:
    kernels = [
        family.member(process["kernel"], process["tuning"].get("hyperparameters", ()))
        for process in description["processes"]
    ]
    return ProcessModel(description, kernels)


def _could_have_fitted(family: Family, model: ProcessModel) -> bool:
    """Return whether the model's kernels are members of the family. They are not after a `set_params`."""
    try:
        return _with_kernels(model.description, family).kernels == model.kernels
    except (KeyError, ValueError):
        return False


def _precise_enough(kernel: Kernel, X: Rows) -> Kernel:
    """Return the kernel, in float64 if float32 would hide the differences between the rows."""
    if not structure.in_float32(kernel):
        return kernel
    answer = np.empty(1)
    for part in filter(structure.in_float32, structure.natives(kernel)):
        call("needs_float64", *adapt(part).describe(X).arguments, *tables.rows(X), Out(answer))
        if answer[0]:
            return structure.in_float64(kernel)
    return kernel


def _with_given_scales(settings: Settings, problem: Problem) -> Settings:
    """Check any given scales, and make them part of any given kernel."""
    if settings.given_scales is None:
        return settings
    scales = checks.scales(settings.given_scales, problem.X.shape[1])
    if settings.kernel is None:
        return settings._replace(given_scales=scales)
    return settings._replace(kernel=ScaledKernel(settings.kernel, scales), given_scales=None)


def _resumed(kernel: Kernel, earlier: Kernel) -> Kernel:
    """Return the kernel with an earlier one's `theta`, if that has the same hyperparameters."""
    names = [
        [(h.name, h.n_elements) for h in unscaled(k).hyperparameters if not h.fixed]
        for k in (kernel, earlier)
    ]
    if not names[0] or names[0] != names[1]:
        return kernel
    return kernel.clone_with_theta(np.clip(earlier.theta, *kernel.bounds.T))


def _data(problem: Problem) -> Arguments:
    return (*tables.rows(problem.X), *tables.rows(problem.Y))


def _any(arguments: Arguments | None) -> Arguments:
    return (False,) if arguments is None else (True, *arguments)


def _config(problem: Problem, settings: Settings, family: Family) -> Arguments:
    """Return the gp.Config as `config` in ntkcore/binding/fit.go reads it, after the progress."""
    X, variances = problem.X, problem.noise_variances
    kernel = None if isinstance(settings.kernel, Precomputed) else settings.kernel
    described_kernel = tunable = None
    fields = _plain_fields(problem, settings)
    if kernel is not None:
        adapter, features = adapt(kernel), X.shape[1]
        description = (
            Sum(kernel).describe(X, True) if family.chooses_weights else adapter.describe(X)
        )
        described_kernel = description.arguments
        geometry = adapter.geometry(features) if settings.inspect_rows else PIXELS
        fields.update(Geometry=geometry.fields(), EntryCost=structure.entry_cost(kernel, features))
        if settings.tune_kernel and kernel.n_dims:
            tunable = Tunable(kernel, X).arguments()
    return (
        tables.fields(fields),
        plain(problem.weights),
        tables.optional(settings.bias),
        *_any(None if variances is None else tables.rows(variances)),
        *_any(described_kernel),
        *_any(tunable),
        *_any(Cluster(family, settings.verbose).arguments() if settings.on_cluster else None),
    )


def _names(names: Sequence[object], matrix: Rows) -> list[str]:
    """Return a name for each column, or none: an array of xarray has one name for all."""
    return [str(name) for name in names] if len(names) == matrix.shape[1] else []


def _plain_fields(problem: Problem, settings: Settings) -> dict[str, object]:
    is_balanced = isinstance(problem.class_weights, str)
    return {
        "Classes": [str(label) for label in problem.classes],
        "ClassWeights": None if is_balanced else problem.class_weights,
        "BalanceClasses": is_balanced,
        "FeatureNames": _names(problem.feature_names, problem.X),
        "TargetNames": _names(problem.target_names, problem.Y),
        "Space": {
            "Depths": settings.depths,
            "InputBiases": settings.input_biases,
            "Noise": settings.noise,
            "FeatureScales": settings.given_scales,
        },
        "PerTarget": settings.per_target,
        "LearnScales": settings.learn_scales,
        "Precomputed": isinstance(settings.kernel, Precomputed),
        "Solver": settings.solver,
        "Neighbors": settings.n_neighbors,
        "Tolerance": settings.tol,
        "MaxPasses": settings.max_iter,
        "MaxMemory": max(settings.max_memory, 1) if math.isfinite(settings.max_memory) else 0,
        "Seed": settings.seed,
    }
