"""Measured figures, their targets, and how they are printed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measured number. Its case and measure identify it within a suite.

    `low` and `high` are the limits of its target, if it has one. The note holds what a
    developer needs beside the number, such as the profile that explains a missed target.
    """

    case: str
    measure: str
    value: float
    unit: str = ""
    low: float | None = None
    high: float | None = None
    note: str = ""

    @property
    def has_target(self) -> bool:
        return self.low is not None or self.high is not None

    @property
    def is_met(self) -> bool:
        """Whether the value lies within the limits. NaN meets no target."""
        is_high_enough = self.low is None or self.value >= self.low
        is_low_enough = self.high is None or self.value <= self.high
        return bool(is_high_enough and is_low_enough)

    def __str__(self) -> str:
        text = f"{self.case}: {self.measure} = {quantity(self.value, self.unit)}"
        if not self.has_target:
            return text
        limits = {"≥": self.low, "≤": self.high}
        target = [f"{sign} {quantity(x, self.unit)}" for sign, x in limits.items() if x is not None]
        verdict = "met" if self.is_met else "MISSED"
        return f"{text} (target {', '.join(target)}: {verdict})"


def speedup(case: str, time: float, baseline: float, low: float, note: str = "") -> list[Figure]:
    """Return two times, and the target that the first is at least `low` times as fast."""
    return [
        Figure(case, "time", time, "s"),
        Figure(case, "baseline time", baseline, "s"),
        Figure(case, "speed-up", baseline / time, "×", low=low, note=note),
    ]


def time_ratio(
    case: str, time: float, baseline: float, high: float, note: str = ""
) -> list[Figure]:
    """Return two times, and the target that the first is at most `high` times the second."""
    return [
        Figure(case, "time", time, "s"),
        Figure(case, "baseline time", baseline, "s"),
        Figure(case, "time ratio", time / baseline, "×", high=high, note=note),
    ]


def quantity(value: float, unit: str = "") -> str:
    """Format a value with about three digits, and its unit."""
    if unit == "s":
        return _duration(value)
    if unit == "%":
        return f"{round(value, 1) + 0.0:.1f}%"  # adding 0 turns -0.0 into 0.0
    if unit in ("", "×"):
        return _number(value) + unit
    return f"{_number(value)} {unit}"


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{_number(seconds)} s"
    if seconds >= 1e-3:
        return f"{_number(seconds * 1e3)} ms"
    return f"{_number(seconds * 1e6)} µs"
