"""Timing, peak memory, and other processes."""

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

PEER_ENVIRONMENT = Path(__file__).parents[1] / ".venv-peer"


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


def ask_peer(script: str, *arguments: str) -> Any:
    """Run a script of this folder where neural-tangents is installed, and return its JSON output."""
    if not (PEER_ENVIRONMENT / ".installed").exists():
        raise FileNotFoundError(f"{PEER_ENVIRONMENT} is missing or incomplete; run `make peer`")
    python = PEER_ENVIRONMENT / "bin" / "python"
    command = [str(python), str(Path(__file__).with_name(script)), *arguments]
    return json.loads(subprocess.check_output(command))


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
