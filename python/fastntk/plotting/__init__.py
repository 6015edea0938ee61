"""Draw fastntk's results. Needs Matplotlib, from the extra `plot`.

Each function takes finished results and an optional `ax`, or `axes` for several panels, and returns the axes.
Where it takes a mapping, the keys label the curves. Masked values are not drawn.
"""

from ._results import (
    plot_averaged,
    plot_blend,
    plot_convergence,
    plot_feature_scales,
    plot_flow,
    plot_match,
    plot_means,
    plot_profiles,
    plot_samples,
    plot_spectra,
    plot_training,
)
from ._tables import plot_effects, plot_reasons, plot_warps

__all__ = [
    "plot_averaged",
    "plot_blend",
    "plot_convergence",
    "plot_effects",
    "plot_feature_scales",
    "plot_flow",
    "plot_match",
    "plot_means",
    "plot_profiles",
    "plot_reasons",
    "plot_samples",
    "plot_spectra",
    "plot_training",
    "plot_warps",
]
