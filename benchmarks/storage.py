"""The data files, results/NAME.json: one for each suite."""

import json
import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from .figures import Figure

FOLDER = Path(__file__).with_name("results")


@dataclass(frozen=True)
class Machine:
    processor: str
    cores: int
    memory_gb: int
    backend: str
    blas: str
    software: str


@dataclass(frozen=True)
class Result:
    """One run of a suite.

    The date and the duration are None where the figures are copied from elsewhere. The note then
    names their source.
    """

    suite: str
    machine: Machine
    commit: str
    date: str | None
    duration_seconds: float | None
    figures: list[Figure]
    note: str = ""


def path(suite: str) -> Path:
    return FOLDER / f"{suite}.json"


def write(result: Result) -> None:
    """Replace the suite's file in one step. Each figure takes one line, to keep diffs short."""
    fields = asdict(result)
    del fields["figures"]
    if not result.note:
        del fields["note"]
    head = json.dumps(fields, indent=2, ensure_ascii=False).removesuffix("\n}")
    lines = [json.dumps(_encode(figure), ensure_ascii=False) for figure in result.figures]
    figures = ",".join(f"\n    {line}" for line in lines)
    text = f'{head},\n  "figures": [{figures}\n  ]\n}}\n'
    temporary = path(result.suite).with_suffix(".tmp")
    temporary.write_text(text, encoding="utf-8")
    temporary.replace(path(result.suite))


def read(suite: str) -> Result | None:
    """Return the suite's last result, or None if it has never run."""
    if not path(suite).exists():
        return None
    fields = json.loads(path(suite).read_text(encoding="utf-8"))
    fields["machine"] = Machine(**fields["machine"])
    fields["figures"] = [_decode(entry) for entry in fields["figures"]]
    return Result(**fields)


def read_cases(suites: Iterable[str]) -> dict[str, dict[str, Figure]]:
    """Return the stored figures of these suites, by case and then by measure."""
    cases: dict[str, dict[str, Figure]] = {}
    for result in filter(None, map(read, suites)):
        for figure in result.figures:
            cases.setdefault(figure.case, {})[figure.measure] = figure
    return cases


def _rounded(value: float) -> float | None:
    """Keep eight digits. JSON has no NaN or infinity, so those become null."""
    return float(f"{value:.8g}") if math.isfinite(value) else None


def _encode(figure: Figure) -> dict[str, object]:
    entry: dict[str, object] = {
        "case": figure.case,
        "measure": figure.measure,
        "value": _rounded(figure.value),
    }
    if figure.unit:
        entry["unit"] = figure.unit
    if figure.has_target:
        limits = {"low": figure.low, "high": figure.high}
        entry["target"] = {side: _rounded(x) for side, x in limits.items() if x is not None}
        entry["met"] = figure.is_met
    if figure.note:
        entry["note"] = figure.note
    return entry


def _decode(entry: dict[str, Any]) -> Figure:
    return Figure(
        case=entry["case"],
        measure=entry["measure"],
        value=math.nan if entry["value"] is None else entry["value"],
        unit=entry.get("unit", ""),
        note=entry.get("note", ""),
        **entry.get("target", {}),
    )
