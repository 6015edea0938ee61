"""Plots of a model for tables. Users' names and cells are drawn as plain text."""

from __future__ import annotations

import datetime
from collections.abc import Hashable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._tabular.base import TabularEstimator
from .._tabular.explanation import Explanation
from .._tabular.reasons import Effect
from .._util import checks
from .._util.typing import Data
from ._canvas import new_figure, panels_for

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_COLUMNS = 12
_BAND = 1.645  # deviations, for 90%


def _importances(model: TabularEstimator) -> dict[Hashable, float]:
    if not isinstance(model, TabularEstimator):
        raise TypeError(
            f"Expected a TabularRegressor or TabularClassifier, not a {type(model).__name__}."
        )
    shares = model.feature_importances_.tolist()
    return dict(zip((source.name for source in model._schema.sources), shares, strict=True))


def _chosen(
    columns: Data | None, importances: Mapping[Hashable, float], what: str
) -> list[Hashable]:
    """Return the columns that were asked for, or else the most important of those that can be drawn."""
    if columns is None:
        columns = sorted(importances, key=lambda name: -importances[name])[:_MOST_COLUMNS]
    shown: list[Hashable] = [columns] if isinstance(columns, str) else list(columns)
    if not shown or not set(shown) <= set(importances):
        raise ValueError(
            f"Cannot draw {what} for {shown}; the columns that have one are {list(importances)}."
        )
    return shown


def _position(output: object, names: Sequence[str]) -> int:
    if str(output) not in names:
        raise ValueError(f"output must be one of {list(names)}, but is {output!r}.")
    return names.index(str(output))


def _scale_for(ax: Axes, quantiles: NDArray[Any]) -> None:
    if quantiles.dtype.kind == "M":
        from matplotlib import dates

        ax.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=5))
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator, show_offset=False))
    elif quantiles[0] > 0 and quantiles[-1] > 30 * np.median(quantiles):
        ax.set_xscale("log")


def _brief(cell: object, width: int = 24) -> str:
    if cell is None or cell == "" or cell != cell:
        return "(empty)"
    if isinstance(cell, datetime.datetime):
        return cell.strftime("%Y-%m-%d %H:%M").removesuffix(" 00:00")
    text = f"{cell:.6g}" if isinstance(cell, float) else " ".join(str(cell).split())
    return text if len(text) <= width else f"{text[: width - 1]}…"


def plot_warps(
    model: TabularEstimator, columns: Data | None = None, *, axes: Sequence[Axes] | None = None
) -> list[Axes]:
    """Draw what a model for tables has made of its numeric columns, each titled with its importance.

    Where a warp is steep, the prediction may change quickly. Each dot is a knot, at a quantile of the column.

    Parameters
    ----------
    model : a fitted TabularRegressor or TabularClassifier
    columns : list of names, optional
        By default the 12 most important columns of numbers or times. Categories have no warp.
    axes : list of Axes, optional

    Returns
    -------
    list of Axes
        One for each column.

    Examples
    --------
    >>> from fastntk import TabularRegressor
    >>> from fastntk.plotting import plot_warps
    >>> from sklearn.datasets import load_diabetes
    >>> model = TabularRegressor().fit(*load_diabetes(return_X_y=True, as_frame=True, scaled=False))
    >>> len(plot_warps(model, ["bmi", "bp"]))
    2
    """
    importances, warps = _importances(model), model.warps_
    shown = _chosen(columns, {name: importances[name] for name in warps}, "warps")
    panels = panels_for(len(shown), axes, size=(2.7, 2.3))
    for ax, name in zip(panels, shown, strict=True):
        knots, heights = warps[name]
        ax.plot(knots, heights, ".-")
        ax.set_title(f"{name}: {importances[name]:.0%}", parse_math=False, fontsize="medium")
        _scale_for(ax, knots)
    panels[0].set_ylabel("warp")
    return panels


def plot_effects(
    model: TabularEstimator,
    columns: Data | None = None,
    *,
    output: object = None,
    axes: Sequence[Axes] | None = None,
) -> list[Axes]:
    """Draw the mean prediction of typical rows as one column changes, which is its partial dependence.

    The band holds the true shape with a probability of about 90% at each point: it is the process's
    uncertainty of the curve's distance from its own mean.
    For a time, the curve shows the trend without the cycles.

    Parameters
    ----------
    model : a fitted TabularRegressor or TabularClassifier
    columns : list of names, optional
        By default the 12 most important ones.
        Free text has no curve, and a category shows its 12 most frequent levels.
    output : label or name, optional
        The class or the target to draw. By default the last class, or the first target.
    axes : list of Axes, optional

    Returns
    -------
    list of Axes
        One for each column, all on one scale.

    Examples
    --------
    >>> from fastntk import TabularRegressor
    >>> from fastntk.plotting import plot_effects
    >>> from sklearn.datasets import load_diabetes
    >>> model = TabularRegressor().fit(*load_diabetes(return_X_y=True, as_frame=True, scaled=False))
    >>> len(plot_effects(model, ["bmi", "sex"]))
    2
    """
    importances, names = _importances(model), model._output_names()
    has_classes = hasattr(model, "classes_")
    chosen = -1 if has_classes else 0
    if output is not None:
        chosen = _position(output, names or [])
    target, place = (0, chosen) if has_classes else (chosen, 0)
    kinds = [column["kind"] for column in model._model.targets[target]["columns"]]
    pairs = zip(importances.items(), kinds, strict=True)
    drawable = dict(item for item, kind in pairs if kind in ("number", "time", "category"))
    shown = _chosen(columns, drawable, "effects")
    panels = panels_for(len(shown), axes, size=(2.9, 2.6))
    for ax, name in zip(panels, shown, strict=True):
        if effect := model._effect(list(importances).index(name), target):
            _draw_effect(ax, effect, place)
        ax.set_title(f"{name}: {importances[name]:.0%}", parse_math=False, fontsize="medium")
    limits = np.array([ax.get_ylim() for ax in panels])
    low, high = np.clip(
        [limits.min(), limits.max()], *((0, 1) if has_classes else (-np.inf, np.inf))
    )
    for ax in panels:
        ax.set_ylim(low, high)
    label = "prediction" if names is None else names[chosen]
    panels[0].set_ylabel(f"probability of {label}" if has_classes else label, parse_math=False)
    return panels


def _draw_effect(ax: Axes, effect: Effect, output: int) -> None:
    means, band = effect.means[:, output], _BAND * effect.deviations
    if effect.cells.dtype.kind == "U":
        order = np.argsort(means)
        ax.errorbar(range(len(order)), means[order], band[order], fmt="o")
        labels = [_brief(str(level), 14) for level in effect.cells[order]]
        ax.set_xticks(range(len(order)), labels, rotation=45, ha="right", parse_math=False)
        ax.set_xlim(-0.5, len(order) - 0.5)
        return
    ax.plot(effect.cells, means, ".-")
    ax.fill_between(effect.cells, means - band, means + band, alpha=0.25, linewidth=0)
    _scale_for(ax, effect.cells)


def plot_reasons(
    explanation: Explanation, row: int = 0, *, output: object = None, ax: Axes | None = None
) -> Axes:
    """Draw how one row's columns take the prediction from the base value to its own, the largest at the top.

    Parameters
    ----------
    explanation : the result of a model's `explain`
    row : int, default=0
        Its position among the explained rows.
    output : label or name, optional
        The class or the target to draw. By default the most probable class, or the first target.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> from fastntk import TabularRegressor
    >>> from fastntk.plotting import plot_reasons
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = plot_reasons(TabularRegressor().fit(X, y).explain(X[:1]))
    >>> len(ax.patches)
    10
    """
    if not isinstance(explanation, Explanation):
        raise TypeError(f"Expected the result of explain, not a {type(explanation).__name__}.")
    row = checks.whole(row, "row", 0, len(explanation.values) - 1)
    values, base, label = _one_output(explanation, row, output)
    cells = zip(explanation.feature_names, explanation.data[row], strict=True)
    names = [f"{_brief(name, 30)} = {_brief(cell)}" for name, cell in cells]
    order = np.argsort(np.abs(values), kind="stable")
    if len(order) > _MOST_COLUMNS:
        rest, order = np.split(order, [1 - _MOST_COLUMNS])
        values, order = np.r_[values, values[rest].sum()], np.r_[len(values), order]
        names.append(f"{len(rest)} other columns")
    steps = values[order]
    ends = base + np.cumsum(steps)

    ax = ax or new_figure((7, 1.3 + 0.32 * len(steps))).add_subplot()
    ax.use_sticky_edges = False
    colours = np.where(steps > 0, "C3", "C0").tolist()
    bars = ax.barh(range(len(steps)), steps, left=ends - steps, color=colours)
    ax.bar_label(bars, [_rounded(step, steps, "+") for step in steps], padding=3, fontsize="small")
    ax.set_yticks(range(len(steps)), [names[k] for k in order], parse_math=False)
    ax.axvline(base, color="grey", linestyle=":", zorder=0)
    ax.axvline(ends[-1], color="grey", zorder=0)
    ax.margins(x=0.15)
    ends_shown = [_rounded(value, steps) for value in (ends[-1], base)]
    ax.set_title(f"{label}: {ends_shown[0]}, from a base of {ends_shown[1]}", parse_math=False)
    return ax


def _one_output(explanation: Explanation, row: int, output: object) -> tuple[Data, float, str]:
    """Return a row's values, base value and name for one class or target."""
    values, base, names = (
        explanation.values[row],
        explanation.base_values[row],
        explanation.output_names,
    )
    if names is None and output is None:
        return values, base, "prediction"
    predictions = base + values.sum(axis=0)
    are_probabilities = np.isclose(predictions.sum(), 1) and np.isclose(base.sum(), 1)
    chosen = predictions.argmax() if are_probabilities else 0
    if output is not None:
        chosen = _position(output, names or [])
    name = (names or [])[chosen]
    return values[:, chosen], base[chosen], f"probability of {name}" if are_probabilities else name


def _rounded(value: float, steps: Data, sign: str = "") -> str:
    """Write a value to the third digit of the largest step."""
    decimals = 2 - int(np.floor(np.log10(np.abs(steps).max() or 1)))
    return f"{value:{sign},.{max(decimals, 0)}f}" if -9 < decimals < 9 else f"{value:{sign}.3g}"
