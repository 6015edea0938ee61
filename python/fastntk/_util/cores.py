"""The processor cores."""

from functools import cache

import joblib


@cache
def usable_cores() -> int:
    """Return their number, within the process's affinity and its container's quota."""
    return int(joblib.cpu_count())
