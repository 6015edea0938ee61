"""Timing, peak memory and the table of targets."""

import json
import multiprocessing
import os
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from distributed import Client, LocalCluster

T = TypeVar("T")


def timed(action: Callable[[], T]) -> tuple[float, T]:
    start = time.perf_counter()
    result = action()
    return time.perf_counter() - start, result


def seconds(action: Callable[[], object], budget: float = 3.0, least: int = 1) -> float:
    """Return the best time of as many runs as start within the budget, and of at least `least`."""
    time.sleep(0.2)  # BLAS threads spin for a while after a call
    times: list[float] = []
    while sum(times) < budget or len(times) < least:
        times.append(timed(action)[0])
    return min(times)


def interrupt_delay(action: Callable[[], object]) -> float:
    """Return how long a slow action takes to answer Ctrl-C."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    sent = time.perf_counter() + 0.5
    try:
        action()
    except KeyboardInterrupt:
        return time.perf_counter() - sent
    raise RuntimeError("The call ended before the signal.")


def ask_peer(script: str, *arguments: str, environment: str = "peer") -> Any:
    """Run a script where neural-tangents, or the "released" fastntk, is installed; see `ask`."""
    python = Path(f".venv-{environment}/bin/python")
    if not python.exists():
        raise FileNotFoundError(f"{python} is missing; run `make {environment}`")
    return ask(str(python), script, *arguments)


def ask(python: str, script: str, *arguments: str) -> Any:
    """Run a script of this folder, and return the JSON that it prints."""
    command = [python, str(Path(__file__).with_name(script)), *arguments]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@contextmanager
def cluster(workers: int) -> Iterator[Client]:
    """Run Dask on local processes of one thread each."""
    local = LocalCluster(
        n_workers=workers, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    )
    with local, Client(local) as client:
        yield client


def _status_bytes(field: str) -> int:
    found = re.search(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    assert found
    return 1024 * int(found[1])


def resident() -> int:
    """Return the process's resident bytes, and start a new peak there (Linux)."""
    Path("/proc/self/clear_refs").write_text("5")
    return _status_bytes("VmRSS")


def peak() -> int:
    """Return the most resident bytes since `resident`, Go's and BLAS's included."""
    return _status_bytes("VmHWM")


def in_fresh_process(function: Callable[..., T], *arguments: object) -> T:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def duration(value: float) -> str:
    if value >= 1:
        return f"{value:.3g} s"
    if value >= 1e-3:
        return f"{value * 1e3:.3g} ms"
    return f"{value * 1e6:.3g} µs"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def header(*cells: str) -> None:
    row(*cells)
    row(*["---"] * len(cells))


def targets() -> None:
    header("case", "measured", "target", "met", "detail")


def target(
    case: str,
    value: float,
    unit: str = "",
    *,
    low: float | None = None,
    high: float | None = None,
    detail: str = "",
) -> None:
    """Print one line of `targets`: the value must lie between the limits given."""
    limits = [f"{sign} {number(x)}{unit}" for sign, x in (("≥", low), ("≤", high)) if x is not None]
    met = (low is None or value >= low) and (high is None or value <= high)
    row(case, number(value) + unit, ", ".join(limits), "yes" if met else "**no**", detail)


def speedup(case: str, ours: float, peer: float, low: float) -> None:
    target(case, peer / ours, "×", low=low, detail=f"{duration(ours)} against {duration(peer)}")


def cost(case: str, ours: float, base: float, high: float) -> None:
    target(case, ours / base, "×", high=high, detail=f"{duration(ours)} against {duration(base)}")
