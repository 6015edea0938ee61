"""What Python needs under Wine 8, where this file is its sitecustomize."""

import sys
import time
from functools import partial

WINDOWS_TICK = 1 / 64


def in_ticks(clock):
    return clock() // WINDOWS_TICK * WINDOWS_TICK


# The module platform asks WMI, in which Wine crashes.
sys.modules["_wmi"] = None
# Dask waits for five equal readings of the clock, which Wine's fine one never gives.
time.time = partial(in_ticks, time.time)
time.monotonic = partial(in_ticks, time.monotonic)
