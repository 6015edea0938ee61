"""Run benchmark suites; each writes benchmarks/results/SUITE.json. With no argument, list them."""

import argparse
import sys
from pathlib import Path

from . import datasets, page, runner, storage
from .catalog import SUITES


def list_suites() -> None:
    """Print each suite's duration: as last measured, or else as estimated."""
    width = max(map(len, SUITES))
    for name, suite in SUITES.items():
        result = storage.read(name)
        if result and result.duration_seconds is not None:
            minutes = f"{result.duration_seconds / 60:.1f}"
        else:
            minutes = f"~{suite.minutes}"
        print(f"{name:{width}} {minutes:>4} min  {suite.summary}")


def list_missed_targets() -> None:
    for result in filter(None, map(storage.read, SUITES)):
        for figure in result.figures:
            if not figure.is_met:
                print(f"{result.suite}: {figure} {figure.note}".rstrip())


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE")
    parser.add_argument("--all", action="store_true", help="run every suite, which takes hours")
    parser.add_argument("--data", type=Path, help=f"the data sets' folder ({datasets.folder()})")
    parser.add_argument("--docs", action="store_true", help="rewrite the tables of the manual")
    parser.add_argument("--plots", action="store_true", help="redraw the plots of the manual")
    parser.add_argument("--missed", action="store_true", help="list the targets that are missed")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(SUITES):
        parser.error(f"unknown suite {min(unknown)}; choose from {', '.join(SUITES)}")
    if arguments.all:
        arguments.suites = list(SUITES)
    return arguments


def main() -> int:
    arguments = parse_arguments()
    if arguments.data:
        datasets.use_folder(arguments.data)
    if not (arguments.suites or arguments.docs or arguments.plots or arguments.missed):
        list_suites()
    completed = [runner.run(name) for name in arguments.suites]
    if arguments.docs:
        page.update()
    if arguments.plots:
        from . import plots  # Matplotlib is slow to load

        plots.update()
    if arguments.missed:
        list_missed_targets()
    return 0 if all(completed) else 1


if __name__ == "__main__":
    sys.exit(main())
