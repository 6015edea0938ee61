"""New or given axes. Matplotlib is imported on first use."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def new_figure(size: tuple[float, float] | None = None) -> Figure:
    try:
        import matplotlib.pyplot as plt
    except ImportError as error:
        raise ImportError("Plots need Matplotlib: pip install matplotlib") from error
    return plt.figure(figsize=size, layout="constrained")


def one_axes(ax: Axes | None) -> Axes:
    return new_figure().add_subplot() if ax is None else ax


def panels_for(count: int, axes: Sequence[Axes] | None, size: tuple[float, float]) -> list[Axes]:
    """Return the first `count` of `axes`, or else `count` new panels of `size` inches each."""
    if axes is not None:
        given = list(np.ravel(np.array(axes, dtype=object)))
        if len(given) < count:
            raise ValueError(
                f"This plot has {count} panels, but only {len(given)} axes were given."
            )
        return given[:count]
    across = min(count, 4)
    down = -(-count // across)
    figure = new_figure((size[0] * across, size[1] * down))
    return [figure.add_subplot(down, across, k + 1) for k in range(count)]
