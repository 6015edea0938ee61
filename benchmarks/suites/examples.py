"""The figures that two of the examples print."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from .. import datasets
from ..figures import Figure

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


def found(pattern: str, example: str, *arguments: str) -> list[tuple[str, ...]]:
    """Run an example, and return the groups of each match in its output."""
    command = [sys.executable, str(EXAMPLES / example), *arguments]
    environment = os.environ | {"MPLBACKEND": "Agg", "PYTHONUTF8": "1"}
    with tempfile.TemporaryDirectory() as folder:  # takes the example's plot
        output = subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")
    if not (matches := re.findall(pattern, output, re.MULTILINE)):
        raise RuntimeError(f"{example} printed no figures:\n{output}")
    return matches


def optimization() -> Iterator[Figure]:
    line = r"^(.+), (.+): median regret (\S+) \(quartiles (\S+) and (\S+)\)"
    regrets: dict[str, list[float]] = {}
    for problem, model, median, lower, upper in found(line, "bayesian_optimization.py"):
        regrets.setdefault(problem, []).append(float(median))
        yield Figure(problem, model, float(median), note=f"quartiles {lower} and {upper}")
    for problem, (network, matern, _) in regrets.items():
        yield Figure(problem, "regret over Matérn's", network / matern, "×", high=10)


def distillation() -> Iterator[Figure]:
    path = datasets.folder().resolve() / "images/fashion_mnist.npz"
    lines = r"^class means: (\S+)%\nlearned images: (\S+)%, after (\d+) s"
    means, learned, seconds = map(float, found(lines, "distillation.py", str(path))[0])
    yield Figure("Fashion-MNIST", "class means", means, "%")
    yield Figure("Fashion-MNIST", "learned images", learned, "%", low=78)
    yield Figure("Fashion-MNIST", "time", seconds, "s", high=300)
