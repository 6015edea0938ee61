"""Each finding as a sentence and a figure, both computed from the outcomes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern

from .. import plotting
from .._kernels.ntk import NeuralTangentKernel
from ..matching import LaplaceMatch
from ..spectrum import angle_profile, sphere_spectrum
from . import _synthetic
from ._cases import FRIEDMAN, REAL, SPACES, SURFACES, Case, Outcome, Scan, our_figures

NAMES = {"ntk": "NTK", "laplace": "Laplace", "gaussian": "Gaussian"}
_AVERAGED = {"concrete": ("cement", "strength"), "fire": ("temperature", "log(1 + area)")}
Outcomes = dict[Case, Outcome]


class Finding(NamedTuple):
    title: str
    sentence: str
    figure: Figure
    tables: tuple[str, ...]


def _panels(columns: int, rows: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(min(3.8 * columns, 11.5), 3.1 * rows), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def _values(outcomes: Outcomes, metric: str, **wanted: str) -> list[float]:
    rows = our_figures(outcomes).items()
    return [
        v for key, v in rows if key.metric == metric and wanted.items() <= key._asdict().items()
    ]


def _span(values: list[float], digits: int = 4) -> str:
    if not values:
        return "(not run)"
    ends = dict.fromkeys(f"{v:.{digits}f}" for v in (min(values), max(values)))
    return " to ".join(ends)


def _correlations(outcomes: Outcomes, **wanted: str) -> str:
    """Return the range of the matched means' correlations, without noise."""
    return _span(_values(outcomes, "match_corr", noise="no", **wanted))


def _match(depth: int, scan: Scan) -> LaplaceMatch:
    return LaplaceMatch(
        bias=scan["bias"],
        length_scale=scan["length_scale"],
        variance=scan["variance"],
        ntk=NeuralTangentKernel(depth, scan["bias"]),
        laplace=Matern(scan["length_scale"], nu=0.5),
        biases=np.array(scan["biases"]),
        length_scales=np.array(scan["length_scales"]),
        variances=np.array(scan["variances"]),
    )


def _pointwise(outcomes: Outcomes) -> Iterator[Finding]:
    matches = {case.depth: _match(case.depth or 0, o["scan"]) for case, o in outcomes.items()}
    figure, axes = _panels(len(matches))
    for ax, (depth, match) in zip(axes, matches.items(), strict=True):
        plotting.plot_match(match, ax=ax).set(title=f"depth {depth}", ylabel="")
        _, top = ax.get_ylim()
        ax.set_ylim(top=top * (top / match.variance) ** 0.2)  # room for the legend
        ax.legend(fontsize="small", loc="upper center")
    axes[0].set_ylabel("variance of ℓ")
    depth, best = min(matches.items(), key=lambda item: item[1].variance)
    yield Finding(
        "On the sphere, one length scale fits nearly every pair",
        f"At depth {depth}, with bias {best.bias:.4g}, the length scales that make the Laplace "
        f"kernel equal the NTK on 1,000 pairs have mean {best.length_scale:.4f} "
        f"and variance {best.variance:.2g}.",
        figure,
        ("4.1", "Fig4.2"),
    )

    kernels = {"NTK": best.ntk, "Laplace": best.laplace, "Gaussian": RBF(best.length_scale)}
    spectra = {name: sphere_spectrum(kernel, 3, 100) for name, kernel in kernels.items()}
    figure, axes = _panels(3)
    plotting.plot_profiles({name: angle_profile(k) for name, k in kernels.items()}, ax=axes[0])
    plotting.plot_spectra(spectra, ax=axes[1])
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)
    circle = np.c_[np.cos(angles), np.sin(angles)]
    draws = GaussianProcessRegressor(best.ntk).sample_y(circle, 3)
    plotting.plot_samples(angles, draws, ax=axes[2]).set(
        xlabel="angle on the circle", ylabel="NTK prior samples"
    )
    decays = ", ".join(f"{s.decay:.1f} ({name})" for name, s in spectra.items())
    yield Finding(
        "The two kernels share a cusp and a spectrum; the Gaussian has neither",
        f"On the sphere in three dimensions, eigenvalues fall with the degree at the powers {decays}.",
        figure,
        (),
    )


def _parametric(outcomes: Outcomes) -> Iterator[Finding]:
    shown = {case.noisy: case for case in outcomes}  # the deepest, with and without noise
    figure, axes = _panels(len(shown))
    for ax, case in zip(axes, shown.values(), strict=True):
        means = {NAMES[kernel]: mean for kernel, mean in outcomes[case]["means"].items()}
        plotting.plot_means(_synthetic.parametric(case).y_test, means, ax=ax)
        ax.set(
            title=f"depth {case.depth}, {'with' if case.noisy else 'no'} noise",
            xlabel="position on the curve",
        )
    laplace = _correlations(outcomes, kernel="laplace")
    gaussian = _correlations(outcomes, kernel="gaussian")
    yield Finding(
        "On a curve, the Laplace mean follows the NTK's",
        f"Without noise, the NTK's posterior mean has correlation {laplace} with the matched Laplace mean, "
        f"and {gaussian} with the Gaussian.",
        figure,
        ("5.2", "5.3"),
    )


def _surfaces(outcomes: Outcomes) -> Iterator[Finding]:
    shown = {(c.space, c.experiment): c for c in outcomes if not c.noisy and c.depth == 3}
    cases = [shown[key] for key in sorted(shown, reverse=True)] or list(outcomes)[:1]
    figure, axes = _panels(3, 2) if len(cases) == 6 else _panels(len(cases))
    for ax, case in zip(axes, cases, strict=True):
        means = outcomes[case]["means"]
        for kernel, colour in (("gaussian", "C2"), ("laplace", "C1")):
            ax.plot(
                means["ntk"], means[kernel], ".", color=colour, markersize=3, label=NAMES[kernel]
            )
        ax.set(
            title=f"{case.experiment}, {case.space}, depth {case.depth}",
            xlabel="NTK mean",
            ylabel="matched mean",
        )
    axes[0].legend(markerscale=3)
    off = _correlations(outcomes, space="euclidean", kernel="laplace")
    on = _correlations(outcomes, space="sphere", kernel="laplace")
    gaussian = _correlations(outcomes, space="sphere", kernel="gaussian")
    yield Finding(
        "Off the sphere, the kernels part ways",
        f"On noise-free surfaces the Laplace and NTK means have correlation {on} on the sphere, "
        f"but {off} off it; the Gaussian reaches {gaussian} on the sphere.",
        figure,
        ("5.6", "C.1"),
    )


def _friedman(outcomes: Outcomes) -> Iterator[Finding]:
    names = [name for name in FRIEDMAN if any(case.experiment == name for case in outcomes)]
    treatments = ["none", "y", "x", "xy"]
    figure, axes = _panels(len(names))
    for ax, name in zip(axes, names, strict=True):
        for shift, space in zip((-0.1, 0.1), SPACES, strict=True):
            scores = [_values(outcomes, f"r2@{t}", dataset=name, space=space) for t in treatments]
            places = np.repeat(np.arange(4) + shift, [len(s) for s in scores])
            ax.plot(places, np.concatenate(scores), "o", alpha=0.6, label=space)
        ax.set(
            title=name,
            xticks=range(4),
            xticklabels=treatments,
            xlabel="standardised",
            ylabel="NTK's test R²",
        )
    axes[0].legend()
    raw = _span(_values(outcomes, "r2@none", space="euclidean"), 2)
    scaled = _span(_values(outcomes, "r2@xy", space="euclidean"), 2)
    agreement = _span([v for t in treatments for v in _values(outcomes, f"match_corr@{t}")])
    yield Finding(
        "The NTK needs standardised inputs",
        f"Off the sphere its R² is {raw} on raw data and {scaled} on standardised data; "
        f"on the sphere the Laplace mean follows it with correlation {agreement}.",
        figure,
        ("5.9", "C.2", "C.3", "5.10", "C.4", "C.5"),
    )


def _real(outcomes: Outcomes) -> Iterator[Finding]:
    shown = {(c.experiment, c.space): None for c in outcomes}
    figure, axes = _panels(len(shown))
    for ax, (name, space) in zip(axes, shown, strict=True):
        curves = {
            NAMES[c.kernel]: outcome["averaged"]
            for c, outcome in outcomes.items()
            if (c.experiment, c.space) == (name, space)
        }
        feature, target = _AVERAGED[name]
        plotting.plot_averaged(curves, feature=f"{feature}, scaled", ax=ax)
        ax.set(title=f"{name}, {space}", ylabel=f"averaged {target}")
    scores = ", ".join(
        f"{_span(_values(outcomes, 'rmse', dataset='concrete', kernel=k), 2)} ({label})"
        for k, label in NAMES.items()
    )
    yield Finding(
        "On real data the three kernels are close",
        f"Concrete's test RMSE is {scores}; on Forest Fires the true R² is "
        f"{_span(_values(outcomes, 'r2', dataset='fire'), 3)} (the published R² swaps truth and prediction).",
        figure,
        ("6.2", "6.3"),
    )


def findings(outcomes: Outcomes) -> Iterator[Finding]:
    """Yield the findings of those experiments that have run."""
    for names, describe in (
        (("pointwise",), _pointwise),
        (("parametric",), _parametric),
        (SURFACES, _surfaces),
        (FRIEDMAN, _friedman),
        (REAL, _real),
    ):
        if own := {case: o for case, o in outcomes.items() if case.experiment in names}:
            yield from describe(own)
