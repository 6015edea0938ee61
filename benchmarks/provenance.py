"""The machine and the commit on which a suite runs (Linux)."""

import contextlib
import io
import os
import platform
import re
import subprocess
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_info

from .storage import Machine

_PACKAGES = ("fastntk", "numpy", "scipy", "scikit-learn")


def machine() -> Machine:
    backend = _backend()  # also loads the BLAS libraries
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    packages = ", ".join(f"{name} {version(name)}" for name in _PACKAGES)
    return Machine(
        processor=_processor(),
        cores=len(os.sched_getaffinity(0)),
        memory_gb=round(memory / 2**30),
        backend=backend,
        blas=_blas(),
        software=f"Python {platform.python_version()}, {packages}",
    )


def commit() -> str:
    """Return the checkout's commit, with "-dirty" if anything but results and docs has changed."""
    try:
        head = _git("rev-parse", "--short", "HEAD")
        changes = _git(
            "diff", "--name-only", "HEAD", "--", ":!benchmarks/results", ":!*.md", ":!docs"
        )
    except (FileNotFoundError, subprocess.CalledProcessError):
        return "unknown"
    return f"{head}-dirty" if changes else head


def _git(*arguments: str) -> str:
    root = Path(__file__).parents[1]
    process = subprocess.run(["git", *arguments], cwd=root, capture_output=True, check=True)
    return process.stdout.decode().strip()


def _processor() -> str:
    """Virtual machines often give only a brand, so add the family and the model."""
    text = Path("/proc/cpuinfo").read_text()
    fields = dict(re.findall(r"^(model name|cpu family|model)\s*: (.*)$", text, re.MULTILINE))
    if len(fields) < 3:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def _backend() -> str:
    import fastntk  # not at the top: listing the suites and writing the docs need no build

    with contextlib.redirect_stdout(io.StringIO()) as output:
        fastntk.show_config()
    found = re.search(r"back end: (\w+)", output.getvalue())
    if not found:
        raise RuntimeError("fastntk.show_config() names no back end.")
    return found[1]


def _blas() -> str:
    pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    names = {f"{pool['internal_api']} {pool.get('architecture', '')}".strip() for pool in pools}
    return ", ".join(sorted(names))
