"""Reproduce "An Empirical Analysis of the Laplace and Neural Tangent Kernels" (Lencevicius, 2022)."""

import argparse
import csv
import io
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

from .._util.typing import Floats
from . import _published, _real_data, _runner
from ._cases import COLUMNS, EXPERIMENTS, REAL, Case, Key, all_cases, our_figures


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m fastntk.study", description=__doc__)
    parser.add_argument(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="the folder for the results; reuse it to resume",
    )
    parser.add_argument(
        "--only",
        nargs="+",
        metavar="NAME",
        help=f"experiments ({', '.join(EXPERIMENTS)}), or the start "
        "of a case's name, such as concrete-sphere",
    )
    parser.add_argument(
        "--data",
        type=Path,
        metavar="DIR",
        help="a folder with concrete.csv and forestfires.csv; else download them",
    )
    parser.add_argument(
        "--jobs", type=int, default=-1, help="processes to use (default: one per core)"
    )
    return parser


def _select(names: list[str] | None) -> list[Case]:
    given = ",".join(names or ()).split(",")
    starts = tuple(filter(None, given)) or ("",)
    for start in starts:
        if not any(case.name.startswith(start) for case in all_cases()):
            raise ValueError(
                f"there is no experiment {start!r}; choose from {', '.join(EXPERIMENTS)}"
            )
    return [case for case in all_cases() if case.name.startswith(starts)]


def _load(
    cases: list[Case], folder: Path | None, store: Path
) -> tuple[dict[str, Floats], list[str]]:
    """Return the real data sets that the cases need, and notes for the report."""
    tables = {}
    notes = []
    for name in REAL:
        needing = [case for case in cases if case.experiment == name]
        if needing and folder:
            tables[name] = _real_data.read(name, folder)
        elif not all(_runner.stored(case, store) for case in needing):
            try:
                tables[name] = _real_data.download(name)
            except _real_data.DataError as error:
                notes.append(f"The {name} data set was left out: {error}.")
                continue
            if cause := _real_data.difference(name, tables[name]):
                notes.append(f"The downloaded {name} data set is not quite the study's: {cause}.")
    return tables, notes


def _as_csv(values: dict[Key, float]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(COLUMNS)
    writer.writerows([*key, value] for key, value in values.items())
    return text.getvalue()


def main(argv: list[str] | None = None) -> None:
    parser = _parser()
    arguments = parser.parse_args(argv)
    if not find_spec("matplotlib"):
        parser.error("the report needs Matplotlib: pip install matplotlib")
    if arguments.jobs == 0:
        parser.error("--jobs must not be 0")
    from . import _report

    store = arguments.out / "cases"
    try:
        cases = _select(arguments.only)
        tables, notes = _load(cases, arguments.data, store)
        store.mkdir(parents=True, exist_ok=True)
    except (ValueError, OSError) as error:
        parser.error(str(error))
    for note in notes:
        print(note, file=sys.stderr)
    try:
        runnable = [
            case for case in cases if case.experiment not in REAL or case.experiment in tables
        ]
        _runner.run(runnable, store, tables, arguments.jobs)
    except KeyboardInterrupt:
        parser.exit(
            130, "\nInterrupted. Finished cases are kept; run the same command to resume.\n"
        )

    outcomes = {case: o for case in all_cases() if (o := _runner.stored(case, store))}
    values = our_figures(outcomes)
    verdicts = [_published.judge(key, values[key]) for key in _published.figures() if key in values]
    _runner.write_whole(arguments.out / "results.csv", _as_csv(values))
    _runner.write_whole(arguments.out / "report.html", _report.render(outcomes, verdicts, notes))
    for verdict, count in Counter(v.verdict for v in verdicts).most_common():
        print(f"{verdict}: {count}")
    print(f"Wrote {arguments.out / 'results.csv'} and {arguments.out / 'report.html'}")


if __name__ == "__main__":
    main()
