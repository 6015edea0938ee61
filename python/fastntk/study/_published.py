"""The published figures, and how close ours must come.

The tolerances are those within which an independent implementation reproduced
the figures, given the same data and starting points.
"""

import csv
from decimal import Decimal
from functools import cache
from importlib.resources import files
from typing import NamedTuple

from ._cases import SURFACES, Case, Key

MATCH, MISS = "match", "miss"
NEAR, FAR = "near (other noise)", "far (other noise)"
EXEMPT = "not comparable"

# Published fits that ended in other optima than the best of their ten starts.
_OTHER_OPTIMA = {
    Key("C.2", "friedman2", "euclidean", "yes", "2", "ntk", "r2@x"),
    Key("C.3", "friedman3", "euclidean", "yes", "3", "ntk", "r2@y"),
}
# The constant, bias and noise stored in the author's notebook.
_STORED_FITS = {Case("fire", "sphere", True, 2): [0.074979, 192.7234, 0.937068]}


@cache
def figures() -> dict[Key, str]:
    """Return the figures as printed; "~0" and "~1" stand for "approximately"."""
    lines = (files(__package__) / "published.csv").read_text(encoding="utf-8").splitlines()
    return {Key(*row[:-1]): row[-1] for row in csv.reader(lines[1:])}


def number(printed: str) -> float:
    return float(printed.lstrip("~"))


def parameters(case: Case) -> list[float] | None:
    """Return the published constant, bias and any noise level of a case, if known."""
    keys = [case.key("5.3", "ntk", name) for name in ("constant", "bias", "noise_level")]
    published = [number(figures()[key]) for key in keys if key in figures()]
    return published or _STORED_FITS.get(case)


def _tolerance(key: Key, printed: str) -> float:
    size = abs(number(printed))
    metric = key.metric.partition("@")[0]
    if key.table == "5.3":
        return size * (0.001 if key.noise == "yes" else 0.01)
    if key.dataset in SURFACES and key.noise == "yes":
        return 0.2 * size if metric == "match_rmse" else 0.04
    if key.dataset in SURFACES:
        return 0.005 if (key.space, key.kernel) == ("sphere", "gaussian") else 5e-4
    if key.dataset.startswith("friedman"):
        return 0.015 if metric == "r2" else 0.002
    if key.table == "6.3" and key.dataset == "fire":
        return 0.005 if metric == "rmse" else 0.03 * size
    if key.table == "6.3":
        return 0.015 if (key.space, key.kernel, metric) == ("euclidean", "ntk", "rmse") else 0.001
    if metric == "length_scale_var":
        return 0.05 * size
    if key.table == "5.2":
        return 2e-4
    if printed.startswith("~"):
        return 1e-4
    if "." not in printed:
        return 0.0
    last_digit = int(Decimal(printed).as_tuple().exponent)
    return 10.0**last_digit


class Verdict(NamedTuple):
    key: Key
    ours: float
    published: str
    rule: str
    verdict: str


def _compare(key: Key, ours: float, printed: str) -> tuple[str, bool]:
    """Return the rule for a figure, and whether our value meets it."""
    if (key.table, key.metric) == ("5.3", "bias"):  # the evidence is flat in it
        if key.noise == "yes":
            return "< 0.001", ours < 1e-3
        return "> 100", ours > 100
    tolerance = _tolerance(key, printed)
    return f"± {tolerance:.2g}", abs(ours - number(printed)) <= tolerance


def judge(key: Key, ours: float) -> Verdict:
    """Compare our value with a published one."""
    printed = figures()[key]
    rule, close = _compare(key, ours, printed)
    if key in _OTHER_OPTIMA and not close:
        return Verdict(key, ours, printed, "another optimum", EXEMPT)
    if (key.dataset, key.space, key.noise) == ("ackley", "sphere", "yes"):
        return Verdict(key, ours, printed, "the fit collapses", EXEMPT)
    if key.dataset in SURFACES and key.noise == "yes":
        return Verdict(key, ours, printed, rule, NEAR if close else FAR)
    return Verdict(key, ours, printed, rule, MATCH if close else MISS)
