"""Run one suite, and store its result."""

import datetime
import time

from . import provenance, storage
from .catalog import LIMIT_MINUTES, SUITES


def run(name: str) -> bool:
    """Print the figures as they come, and return whether the suite ran in full.

    The data file is written only after the last figure, so a failed run leaves the old one.
    """
    print(f"# {name}", flush=True)
    machine = provenance.machine()
    commit = provenance.commit()
    start = time.perf_counter()
    figures = []
    try:
        for figure in SUITES[name].measure():
            print(figure, flush=True)
            figures.append(figure)
    except (FileNotFoundError, ModuleNotFoundError) as error:
        print(f"{name} lacks a data set or a peer, so nothing was written: {error}\n")
        return False
    duration = round(time.perf_counter() - start, 1)
    date = datetime.date.today().isoformat()
    storage.write(storage.Result(name, machine, commit, date, duration, figures))
    if duration > 60 * LIMIT_MINUTES:
        print(f"{name} took over {LIMIT_MINUTES} minutes: split or shrink it.")
    print(f"Wrote {storage.path(name)} after {duration:.0f} s.\n", flush=True)
    return True
