"""Run cases on all cores, and save each as soon as it is done."""

import json
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed, parallel_config
from tqdm.auto import tqdm

from .._config import __version__
from .._util.typing import Floats
from . import _experiments
from ._cases import REAL, SURFACES, Case, Outcome


def write_whole(path: Path, text: str) -> None:
    """Write a file so that an interruption never leaves half of it."""
    draft = path.with_name(path.name + ".part")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def _stamp(table: Floats | None) -> list[object]:
    return [__version__, None if table is None else float(table.sum())]


def stored(case: Case, folder: Path, table: Floats | None = None) -> Outcome | None:
    """Return a case's outcome, unless it is missing, damaged, or from other code or data."""
    try:
        outcome: Outcome = json.loads((folder / f"{case.name}.json").read_text(encoding="utf-8"))
        version, total = outcome["stamp"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return outcome if _stamp(table) in ([version, total], [version, None]) else None


def _run_and_store(case: Case, folder: Path, table: Floats | None) -> None:
    outcome = _experiments.run(case, table)
    outcome["stamp"] = _stamp(table)
    text = json.dumps(outcome, default=lambda array: np.asarray(array).tolist())
    write_whole(folder / f"{case.name}.json", text)


def run(cases: list[Case], folder: Path, tables: dict[str, Floats], jobs: int) -> None:
    """Run the cases that `folder` does not hold yet."""
    waiting = [c for c in cases if stored(c, folder, tables.get(c.experiment)) is None]
    # The slow ones go first, so that all cores stay busy until the end.
    waiting.sort(key=lambda case: case.experiment not in (*REAL, *SURFACES))
    tasks = (delayed(_run_and_store)(case, folder, tables.get(case.experiment)) for case in waiting)
    with tqdm(desc="Study", unit=" cases", total=len(cases)) as progress, parallel_config("loky"):
        progress.update(len(cases) - len(waiting))
        for _ in Parallel(jobs, batch_size=1, return_as="generator_unordered")(tasks):
            progress.update()
