"""Plots of kernels, processes and analyses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from sklearn.utils import Bunch, check_consistent_length
from sklearn.utils.validation import check_is_fitted

from .._structured.base import StructuredEstimator
from .._util.typing import Data
from ..finite import Convergence
from ..learning import KernelFlow
from ..matching import LaplaceMatch, PosteriorMatch
from ..spectrum import AngleProfile, Spectrum
from ._canvas import one_axes, panels_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Curves often coincide, so they differ in more than colour.
_STYLES = ("-", "--", ":", "-.")


def _curves(
    ax: Axes | None, curves: Mapping[str, tuple[Data, Data]], marker: str = "", **labels: object
) -> Axes:
    ax = one_axes(ax)
    for index, (name, (x, y)) in enumerate(curves.items()):
        order = np.argsort(np.ravel(x))
        ax.plot(
            np.ravel(x)[order], np.asanyarray(y)[order], _STYLES[index % 4] + marker, label=name
        )
    ax.set(**labels)
    ax.legend()
    return ax


def _observed(ax: Axes | None, train: tuple[Data, Data] | None) -> Axes:
    ax = one_axes(ax)
    if train is not None:
        ax.plot(np.ravel(train[0]), train[1], "k.", label="training rows", zorder=3)
    return ax


def plot_profiles(profiles: Mapping[str, AngleProfile], *, ax: Axes | None = None) -> Axes:
    """Draw kernels against the angle, from `spectrum.angle_profile`.

    Parameters
    ----------
    profiles : mapping of str to AngleProfile
        The keys label the curves.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.plotting import plot_profiles
    >>> from fastntk.spectrum import angle_profile
    >>> ax = plot_profiles({"NTK": angle_profile(NeuralTangentKernel())})
    """
    curves = {name: (np.degrees(p.angles), p.values) for name, p in profiles.items()}
    return _curves(ax, curves, xlabel="angle, degrees", ylabel="kernel", xticks=range(0, 181, 45))


def plot_spectra(spectra: Mapping[str, Spectrum], *, ax: Axes | None = None) -> Axes:
    """Draw the positive eigenvalues against their degree, from `spectrum.sphere_spectrum`.

    Parameters
    ----------
    spectra : mapping of str to Spectrum
        The keys label the curves.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastntk import NeuralTangentKernel
    >>> from fastntk.plotting import plot_spectra
    >>> from fastntk.spectrum import sphere_spectrum
    >>> ax = plot_spectra({"NTK": sphere_spectrum(NeuralTangentKernel(), 3, 30)})
    """
    curves = {}
    for name, s in spectra.items():
        shown = (s.degrees > 0) & (s.eigenvalues > 0)
        label = name if s.decay is None else f"{name}, decay {s.decay:.1f}"
        curves[label] = (s.degrees[shown], s.eigenvalues[shown])
    return _curves(ax, curves, xlabel="degree", ylabel="eigenvalue", xscale="log", yscale="log")


def plot_match(match: LaplaceMatch | PosteriorMatch, *, ax: Axes | None = None) -> Axes:
    """Draw the curve that `match_laplace` or `match_posterior` minimised, and its minimum.

    Parameters
    ----------
    match : LaplaceMatch or PosteriorMatch
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastntk.matching import match_laplace
    >>> from fastntk.plotting import plot_match
    >>> ax = plot_match(match_laplace(depth=3))
    """
    ax = one_axes(ax)
    if isinstance(match, LaplaceMatch):
        ax.plot(match.biases, match.variances)
        best = (match.bias, match.variance)
        label = f"β = {match.bias:.3g}, ℓ = {match.length_scale:.4g}"
        if match.biases.max() > 20:
            ax.set_xscale("symlog", linthresh=0.1)
            ax.set_xlim(left=0)
        ax.set(xlabel="bias β", ylabel="variance of the pairs' ℓ", yscale="log")
    else:
        ax.plot(match.length_scales, match.rmses)
        best = (match.length_scale, match.rmse)
        label = f"ℓ = {match.length_scale:.4g}"
        ax.set(xlabel="length scale ℓ", ylabel="RMSE between the means", xscale="log", yscale="log")
    ax.plot(*best, "o", label=label, clip_on=False)
    ax.legend()
    return ax


def plot_samples(
    x: Data,
    samples: Data | None = None,
    *,
    mean: Data | None = None,
    std: Data | None = None,
    train: tuple[Data, Data] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw samples of a prior or a posterior, and the mean with its 95% band.

    Parameters
    ----------
    x : array of shape (n,)
    samples : array of shape (n, draws), optional
    mean, std : array of shape (n,), optional
    train : pair of arrays, optional
        The training inputs and targets, which are drawn as dots.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NTKRegressor
    >>> from fastntk.plotting import plot_samples
    >>> x = np.linspace(-1, 1, 50)
    >>> model = NTKRegressor().fit(x[::5, None], np.sin(3 * x[::5]))
    >>> mean, std = model.predict(x[:, None], return_std=True)
    >>> ax = plot_samples(x, model.sample_y(x[:, None], 3), mean=mean, std=std)
    """
    if std is not None and mean is None:
        raise ValueError("A band needs mean as well as std.")
    ax = _observed(ax, train)
    order = np.argsort(np.ravel(x))
    x = np.ravel(x)[order]
    if samples is not None:
        ax.plot(x, np.asanyarray(samples)[order], linewidth=0.7, alpha=0.8)
    if mean is not None:
        centre = np.asanyarray(mean)[order]
        ax.plot(x, centre, color="C0", linewidth=2, label="mean")
        if std is not None:
            half = 1.96 * np.asanyarray(std)[order]
            ax.fill_between(
                x, centre - half, centre + half, color="C0", alpha=0.15, label="95% band"
            )
    if mean is not None or train is not None:
        ax.legend()
    ax.set(xlabel="x", ylabel="y")
    return ax


def plot_means(
    x: Data,
    means: Mapping[str, Data],
    *,
    train: tuple[Data, Data] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw several posterior means side by side.

    Parameters
    ----------
    x : array of shape (n,)
    means : mapping of str to arrays of shape (n,)
        The keys label the curves.
    train : pair of arrays, optional
        The training inputs and targets, which are drawn as dots.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import NTKRegressor
    >>> from fastntk.plotting import plot_means
    >>> x = np.linspace(-1, 1, 50)
    >>> model = NTKRegressor().fit(x[::5, None], np.sin(3 * x[::5]))
    >>> ax = plot_means(x, {"NTK": model.predict(x[:, None]), "truth": np.sin(3 * x)})
    """
    curves = {name: (x, mean) for name, mean in means.items()}
    return _curves(_observed(ax, train), curves, xlabel="x", ylabel="posterior mean")


def plot_averaged(
    results: Mapping[str, Bunch], *, feature: str = "feature", ax: Axes | None = None
) -> Axes:
    """Draw averaged predictions along one feature, from `sklearn.inspection.partial_dependence`.

    Parameters
    ----------
    results : mapping of str to Bunch
        The keys label the curves.
    feature : str, default="feature"
        The label of the x axis.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastntk import NTKRegressor
    >>> from fastntk.plotting import plot_averaged
    >>> from sklearn.datasets import make_friedman1
    >>> from sklearn.inspection import partial_dependence
    >>> X, y = make_friedman1(50, random_state=0)
    >>> ax = plot_averaged({"NTK": partial_dependence(NTKRegressor().fit(X, y), X, [3])})
    """
    curves = {name: (r["grid_values"][0], r["average"][0]) for name, r in results.items()}
    return _curves(ax, curves, xlabel=feature, ylabel="averaged prediction")


def plot_convergence(results: Mapping[str, Convergence], *, ax: Axes | None = None) -> Axes:
    """Draw the empirical NTK's error against the width, from `finite.convergence`.

    Parameters
    ----------
    results : mapping of str to Convergence
        The keys label the curves.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import Network
    >>> from fastntk.finite import convergence
    >>> from fastntk.plotting import plot_convergence
    >>> ax = plot_convergence({"ReLU": convergence(Network.dense(), np.eye(3), [16, 64])})
    """
    curves = {f"{name}, rate {r.rate:.2f}": (r.widths, r.errors) for name, r in results.items()}
    return _curves(
        ax,
        curves,
        "o",
        xlabel="width",
        ylabel="relative error of the NTK",
        xscale="log",
        yscale="log",
    )


def plot_training(
    times: Data,
    mean: Data,
    *,
    std: Data | None = None,
    observed: Data | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw predicted outputs or losses against time.

    Parameters
    ----------
    times : array of shape (times,)
    mean : array of shape (times,) or (times, curves)
    std : array of the same shape, optional
        It adds a 95% band.
    observed : array of the same shape, optional
        A real network's values, which are drawn as dots.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np
    >>> from fastntk import Network
    >>> from fastntk.dynamics import GradientDescent
    >>> from fastntk.plotting import plot_training
    >>> training = GradientDescent(Network.dense(depth=2), np.eye(3), [1, 0, -1])
    >>> times = np.geomspace(0.1, 1000)
    >>> ax = plot_training(times, training.loss(times))
    """
    ax = one_axes(ax)
    for k, centre in enumerate(np.reshape(mean, (len(times), -1)).T):
        ax.plot(times, centre, color=f"C{k}", label=None if k else "infinite width")
        if std is not None:
            half = 1.96 * np.reshape(std, (len(times), -1))[:, k]
            ax.fill_between(times, centre - half, centre + half, color=f"C{k}", alpha=0.15)
        if observed is not None:
            dots = np.reshape(observed, (len(times), -1))[:, k]
            ax.plot(times, dots, ".", color=f"C{k}", label=None if k else "finite network")
    ax.set_xscale("symlog", linthresh=min((t for t in times if t > 0), default=1))
    ax.set(xlabel="training time", ylabel="output")
    ax.legend()
    return ax


def plot_feature_scales(scales: Data, names: Data | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw an estimator's `feature_scales_` as bars, the largest on top.

    Parameters
    ----------
    scales : array of shape (d,)
    names : list of d names, optional
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastntk.plotting import plot_feature_scales
    >>> ax = plot_feature_scales([0.5, 2.0, 1.0], names=["age", "dose", "weight"])
    """
    labels = np.array([f"x{k}" for k in range(len(scales))] if names is None else names, dtype=str)
    if len(labels) != len(scales):
        raise ValueError(f"There are {len(labels)} names for {len(scales)} scales; give one each.")
    ax = one_axes(ax)
    order = np.argsort(scales)
    ax.barh(range(len(order)), np.asanyarray(scales)[order], tick_label=labels[order])
    ax.set(xlabel="feature scale")
    return ax


def plot_blend(model: StructuredEstimator, *, ax: Axes | None = None) -> Axes:
    """Draw each kernel's share in the blend that a model of images, series or graphs has chosen.

    Parameters
    ----------
    model : a fitted estimator, such as an ImageClassifier or a GraphRegressor
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastntk import ImageClassifier
    >>> from fastntk.plotting import plot_blend
    >>> from sklearn.datasets import load_digits
    >>> digits = load_digits()
    >>> plot_blend(ImageClassifier().fit(digits.images[:50], digits.target[:50])).get_xlabel()
    'share in the blend'
    """
    if not isinstance(model, StructuredEstimator):
        raise TypeError(
            f"Expected an estimator for images, series or graphs, not a {type(model).__name__}."
        )
    check_is_fitted(model)
    ax = one_axes(ax)
    bars = ax.barh(list(model.blend_), list(model.blend_.values()))
    ax.bar_label(bars, fmt="{:.0%}", padding=3)
    ax.invert_yaxis()
    ax.set(xlabel="share in the blend", xticks=[])
    ax.margins(x=0.2)
    return ax


def plot_flow(
    flow: KernelFlow, X: Data, y: Data, *, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    """Draw the paths of some rows along a flow, and how its ρ fell.

    Parameters
    ----------
    flow : a fitted KernelFlow
    X : array of shape (n, d)
        Its first 500 rows are drawn: beyond two features, in the two directions
        along which they end up varying most.
    y : array of shape (n,)
        It colours the rows.
    axes : two Axes, optional

    Returns
    -------
    list of Axes

    Examples
    --------
    >>> from fastntk.learning import KernelFlow
    >>> from fastntk.plotting import plot_flow
    >>> from sklearn.datasets import make_moons
    >>> X, y = make_moons(60, random_state=0)
    >>> paths, rho = plot_flow(KernelFlow(max_steps=10).fit(X, y), X, y)
    """
    check_consistent_length(X, y)
    paths = np.array(list(flow.staged_transform(X[:500])))
    if paths.shape[2] > 2:
        paths = (
            paths @ np.linalg.svd(paths[-1] - paths[-1].mean(axis=0), full_matrices=False)[2][:2].T
        )
    elif paths.shape[2] == 1:  # the vertical axis shows the steps
        paths = np.dstack([paths, np.indices(paths.shape)[0]])
    colours = np.unique(np.asarray(y)[:500], return_inverse=True)[1]
    rows, curves = panels_for(2, axes, size=(4.5, 3.6))
    rows.plot(paths[..., 0], paths[..., 1], color="0.75", linewidth=0.6, zorder=1)
    rows.scatter(
        paths[0, :, 0], paths[0, :, 1], c=colours, s=6, alpha=0.4, cmap="coolwarm", label="start"
    )
    rows.scatter(
        paths[-1, :, 0],
        paths[-1, :, 1],
        c=colours,
        s=22,
        cmap="coolwarm",
        edgecolor="black",
        linewidth=0.4,
        label="end",
    )
    rows.legend()
    curves.plot(flow.rho_, label="batch")
    curves.plot(flow.validation_rho_, "--", label="held-out rows")
    curves.axvline(flow.n_steps_, color="black", linestyle=":", label="kept")
    curves.set(xlabel="step", ylabel="ρ", ylim=(0, None))
    curves.legend()
    return [rows, curves]
