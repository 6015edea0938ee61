"""The study's cases, and what running one gives."""

from itertools import product
from typing import NamedTuple, TypedDict

from .._util.typing import Floats

DEPTHS = (2, 3, 10)
SPACES = ("euclidean", "sphere")
SURFACES = ("ackley", "franke", "nonpoly")
FRIEDMAN = ("friedman1", "friedman2", "friedman3")
REAL = ("concrete", "fire")
EXPERIMENTS = ("pointwise", "parametric", *SURFACES, *FRIEDMAN, *REAL)
COLUMNS = ("table", "dataset", "space", "noise", "depth", "kernel", "metric", "value")


class Key(NamedTuple):
    """What identifies a figure in published.csv and results.csv."""

    table: str
    dataset: str
    space: str
    noise: str
    depth: str
    kernel: str
    metric: str


#: A row of results.csv: the fields of a Key, and a value.
Row = tuple[str, str, str, str, str, str, str, float]


class Case(NamedTuple):
    """The settings of one fit or one scan."""

    experiment: str
    space: str = "sphere"
    noisy: bool = False
    depth: int | None = None
    kernel: str = "ntk"
    treatment: str = ""  # "x" standardises the inputs, and "y" the targets

    @property
    def name(self) -> str:
        model = f"{self.kernel}{self.depth or ''}"
        parts = (
            self.experiment,
            self.space,
            "noisy" if self.noisy else "clean",
            model,
            self.treatment,
        )
        return "-".join(filter(None, parts))

    def key(self, table: str, kernel: str, metric: str, dataset: str = "") -> Key:
        """Return the key of one of this case's figures."""
        return Key(
            table=table,
            dataset=dataset or self.experiment,
            space=self.space,
            noise="yes" if self.noisy else "no",
            depth=str(self.depth or ""),
            kernel=kernel,
            metric=f"{metric}@{self.treatment}" if self.treatment else metric,
        )

    def figure(self, table: str, kernel: str, metric: str, value: float, dataset: str = "") -> Row:
        """Return a row of results.csv."""
        return (*self.key(table, kernel, metric, dataset), float(value))


class Scan(TypedDict):
    """A LaplaceMatch without its kernels."""

    bias: float
    length_scale: float
    variance: float
    biases: Floats
    length_scales: Floats
    variances: Floats


class Outcome(TypedDict, total=False):
    """A case's figures, and the data for its plots. It is stored as JSON, so arrays load as lists."""

    figures: list[Row]
    scan: Scan
    means: dict[str, Floats]  # on the test rows, by kernel
    #: By kernel: the RMSE by the study's search and by ours, and the targets' deviation.
    searches: dict[str, tuple[float, float, float]]
    optima: list[tuple[float, float]]  # each start's evidence and test R²
    averaged: dict[str, Floats]  # from partial_dependence
    evidence: float
    published_evidence: float
    stamp: list[object]  # identifies the code and the data


def our_figures(outcomes: dict[Case, Outcome]) -> dict[Key, float]:
    """Return the values of all these outcomes, by their keys."""
    return {Key(*row[:-1]): row[-1] for outcome in outcomes.values() for row in outcome["figures"]}


def all_cases() -> list[Case]:
    cases = [Case("pointwise", depth=depth) for depth in (1, 3, 5, 6, 7)]
    noises = (False, True)
    cases += [Case("parametric", "sphere", *rest) for rest in product(noises, DEPTHS)]
    cases += [Case(*parts) for parts in product(SURFACES, SPACES, noises, DEPTHS)]
    treatments = ("none", "x", "y", "xy")
    cases += [
        Case(*parts) for parts in product(FRIEDMAN, SPACES, noises, DEPTHS, ["ntk"], treatments)
    ]
    models = [*((depth, "ntk") for depth in DEPTHS), (None, "laplace"), (None, "gaussian")]
    for name, space, model in product(REAL, SPACES, models):
        cases.append(Case(name, space, True, *model))
    return cases
