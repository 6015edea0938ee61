"""Run benchmark suites, and print each as Markdown."""

import argparse
import importlib
from pathlib import Path

import fastntk
from threadpoolctl import threadpool_info

from . import datasets

SUITES = (
    "kernel",
    "fitting",
    "accuracy",
    "matching",
    "scaling",
    "speed",
    "tables",
    "networks",
    "images",
    "few_shot",
    "selection",
    "learning",
    "graphs",
)
ON_REQUEST = ("large",)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    known = SUITES + ON_REQUEST
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(known))
    parser.add_argument("--data", type=Path, help=f"the data sets' folder ({datasets.folder()})")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - set(known):
        parser.error(f"unknown suite {min(unknown)}; choose from {', '.join(known)}")
    if arguments.data:
        datasets.use_folder(arguments.data)
    fastntk.show_config()
    blas = {
        f"{p['internal_api']} {p.get('architecture')}"
        for p in threadpool_info()
        if p["user_api"] == "blas"
    }
    print("BLAS:", ", ".join(sorted(blas)))
    for suite in arguments.suites or SUITES:
        print(f"\n## {suite}\n", flush=True)
        try:
            importlib.import_module(f"benchmarks.{suite}").run()
        except FileNotFoundError as error:
            print(f"\nThe rest of this suite is left out: {error}")


if __name__ == "__main__":
    main()
