"""The regrets that examples/bayesian_optimization.py prints."""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..figures import Figure

EXAMPLE = Path(__file__).resolve().parents[2] / "examples" / "bayesian_optimization.py"
LINE = re.compile(r"^(.+): median regret (\S+) \(quartiles (\S+) and (\S+)\)", re.MULTILINE)


def hartmann() -> Iterator[Figure]:
    command = [sys.executable, str(EXAMPLE)]
    environment = os.environ | {"MPLBACKEND": "Agg"}
    with tempfile.TemporaryDirectory() as folder:  # takes the example's plot
        output = subprocess.check_output(command, cwd=folder, env=environment, encoding="utf-8")
    lines = LINE.findall(output)
    if not lines:
        raise RuntimeError(f"{EXAMPLE.name} printed no regrets:\n{output}")
    for model, median, lower, upper in lines:
        yield Figure(model, "median regret", float(median))
        yield Figure(model, "lower quartile", float(lower))
        yield Figure(model, "upper quartile", float(upper))
