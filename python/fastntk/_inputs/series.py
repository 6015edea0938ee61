"""Series of any lengths and layouts, as steps by channels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._native import tables
from .._util import checks
from .._util.typing import Data, Floats
from .items import Items, listed, starts

_SAMPLE = 200  # series, which show which axis is smooth
_SMOOTH = 0.6  # a roughness below which an axis is plainly one of time
_SMOOTHER = 0.85  # a ratio of two axes' roughness that is beyond chance
_FEW_CHANNELS = 8


class Layout(NamedTuple):
    """How some series hold their channels."""

    channels: int
    are_first: bool = False
    names: tuple[str, ...] = ()  # of the channels, if the series were frames
    steps: tuple[str, ...] = ()  # the names of the columns, if the series were the rows of a frame
    length: int = 0  # of a typical series, once that is known


def read(X: Data, channels: str, fitted: Layout | None) -> tuple[Items, Layout]:
    """Return the series, with their layout. With "auto", that of a fit decides where theirs is in doubt."""
    given, step_names = _each_series(X, fitted)
    # A nested frame's layout is plain, and so is a frame's unless it is said to be the other.
    are_named = isinstance(given[0], dict) or (channels != "first" and _channel_names(given[0]))
    names = _channel_names(given[0]) if fitted is None else fitted.names
    if are_named:
        given = [_in_order(one, names, at) for at, one in enumerate(given)]
    series = [_numbers(one, at) for at, one in enumerate(given)]
    are_first = not are_named and (
        _has_channels_first(series, fitted) if channels == "auto" else channels == "first"
    )
    steps = [one[:, None] if one.ndim == 1 else one.T if are_first else one for one in series]
    count = steps[0].shape[1] if fitted is None else fitted.channels
    for at, one in enumerate(steps):
        if one.shape[1] != count:
            raise ValueError(
                f"Series {at} has {one.shape[1]} channels, but the first or the fitted ones have "
                f"{count}; give all the same, and check which axis holds them."
            )
    arguments = (*tables.matrix(np.concatenate(steps)), starts([len(one) for one in steps]))
    layout = Layout(count, are_first, names if are_named else (), step_names)
    return Items(("series", *arguments), len(steps)), layout


def _each_series(X: Data, fitted: Layout | None) -> tuple[Sequence[Data], tuple[str, ...]]:
    """Return the series and, if they are the rows of a frame, the names of their steps."""
    if getattr(getattr(X, "index", None), "nlevels", 1) > 1:
        raise ValueError(
            "X has a row for each step of each series. Pass a list with a frame for each series, "
            "such as [steps for _, steps in X.groupby(level=0)]."
        )
    series, names = listed(X, "series"), tuple(map(str, _frame_columns(X)))
    if not (isinstance(series, np.ndarray) and series.ndim == 2):
        return series, ()
    if np.ndim(series[0, 0]) == 1:  # sktime's nested frame, in which each cell is one channel
        return [dict(zip(names or range(len(cells)), cells, strict=True)) for cells in series], ()
    if fitted is None:
        return series, names
    if series.shape[1] == 1 and len(series) > 1 and fitted.length > 2:
        raise ValueError(
            f"X has shape {series.shape}, which is {len(series)} series of one step each; "
            "put a single series in a list."
        )
    if names and fitted.steps and names != fitted.steps:
        if sorted(names) != sorted(fitted.steps):
            raise ValueError(
                f"X's columns are its steps, but {sorted(set(names) ^ set(fitted.steps))[:10]} are only "
                "here or only in the fit. Pass those of the fit, or an array for another length."
            )
        return series[:, [names.index(name) for name in fitted.steps]], names
    return series, names


def _channel_names(series: Data) -> tuple[str, ...]:
    return tuple(map(str, series if isinstance(series, dict) else _frame_columns(series)))


def _frame_columns(series: Data) -> list[object]:
    return checks.column_names(series) if hasattr(series, "columns") else []


def _in_order(series: Data, names: tuple[str, ...], at: int) -> Data:
    """Return a frame or a dict of channels as steps by channels, in the order of any names."""
    own = _channel_names(series)
    if not own:
        return series
    if lacking := [name for name in names if name not in own]:
        raise ValueError(f"Series {at} lacks the channels {lacking[:10]}; it has {own[:10]}.")
    keys = list(series) if isinstance(series, dict) else _frame_columns(series)
    channels = [_numbers(series[keys[own.index(name)]], at) for name in names or own]
    steps = np.full((max(map(len, channels)), len(channels)), np.nan)
    for column, values in zip(steps.T, channels, strict=True):
        column[: len(values)] = values
    return steps


def _numbers(series: Data, at: int) -> Floats:
    """Return one series as it lies, with NaN for each gap."""
    try:
        values = np.ma.asarray(series)
        if values.dtype.kind in "cMm":
            raise TypeError(f"it holds {values.dtype}")
        if values.dtype == object:  # pandas' NA is no float
            values[np.vectorize(lambda cell: type(cell).__name__ == "NAType", "?")(values)] = None
        numbers = np.ma.filled(values.astype(np.float64), np.nan)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"Series {at} must be an array of real numbers, without any times or names ({error})."
        ) from None
    if numbers.ndim not in (1, 2):
        raise ValueError(
            f"Series {at} has shape {numbers.shape}, but needs steps and any channels. "
            "X is a list or an array of series; put a single one in a list."
        )
    return numbers


def _has_channels_first(series: Sequence[Floats], fitted: Layout | None) -> bool:
    """Decide by the shapes, and else by which axis is smooth. Raise if that leaves doubt."""
    matrices = [one for one in series if one.ndim == 2]
    if not matrices:
        return False
    heights, widths = ({one.shape[axis] for one in matrices} for axis in (0, 1))
    if fitted is not None:
        fits_first, fits_last = heights == {fitted.channels}, widths == {fitted.channels}
        return fitted.are_first if fits_first == fits_last else fits_first
    if len(heights) > 1 or len(widths) > 1:  # only the steps may vary
        return len(heights) == 1
    height, width = matrices[0].shape
    if min(height, width) <= 1:
        return width > 1
    sample = _standardized(np.stack(matrices[:_SAMPLE]))
    long_axis = 1 if height >= width else 2
    along, across = _roughness(sample, long_axis), _roughness(sample, 3 - long_axis)
    short, long = sorted((height, width))
    is_smooth = along < _SMOOTH and 2 * along < across
    if short <= _FEW_CHANNELS:  # the more unlike the sizes, the less the values need to show
        is_smooth |= 4 * short <= long and along < _SMOOTHER * across
        is_smooth |= 10 * short <= long and _SMOOTHER * along < across
    if 2 * short <= long and is_smooth:
        return long_axis == 2
    raise ValueError(
        f"Each series has shape {(height, width)}, which leaves open which axis holds the steps. "
        "Pass channels='last' for (steps, channels), or channels='first' for (channels, steps) "
        "as in aeon and sktime."
    )


def _standardized(sample: Floats) -> Floats:
    """Give each cell the mean 0 and the mean size 1 over the series, so that no channel's unit counts."""
    masked = np.ma.masked_invalid(sample)
    centred = masked - masked.mean(axis=0)
    return (centred / abs(centred).mean(axis=0)).filled(0)


def _roughness(sample: Floats, axis: int) -> float:
    """Return the squared difference of neighbours along an axis, over that of any two.

    It is about 1 if their order means nothing.
    """
    of_any_two = 2 * sample.var(axis=axis, ddof=1).mean()
    return float(np.mean(np.diff(sample, axis=axis) ** 2) / of_any_two) if of_any_two else 1.0
