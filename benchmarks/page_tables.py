"""Which figures each table of docs/benchmarks.md shows."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Table:
    """A row for each case of the suites that fills at least one cell, or for each of `cases`.

    A column maps its title to a template, in which {measure} stands for that figure with its unit,
    and {measure:.2f} for its bare value. Of templates separated by "|", the first whose figures
    all exist is used.
    """

    suites: tuple[str, ...]
    heading: str
    columns: dict[str, str]
    cases: tuple[str, ...] = ()


def _accuracy_and_time(model: str) -> str:
    return f"{{{model} accuracy}} in {{{model} time}}"


_TIMES = {"fastntk": "{time}", "ratio": "{speed-up} as fast|{time ratio} the time"}

FEW_SHOT_SUITES = ("cifar10", "fashion")

TABLES = {
    "raw tables": Table(
        ("tables_1000", "tables_5000_regression", "tables_5000_classification"),
        "training rows",
        {
            "tables": "{tables}",
            "fastntk": "{fastntk error ratio:.2f}",
            "LightGBM": "{LightGBM error ratio:.2f}",
            "forest": "{forest error ratio:.2f}",
            "our time": "{time ratio:.2f}",
            "90% intervals cover": "{90% coverage}",
        },
        cases=(
            "up to 1,000 rows",
            "up to 5,000 rows, regression",
            "up to 5,000 rows, classification",
        ),
    ),
    "tabarena": Table(
        ("tabarena",),
        "tables",
        {
            "fastntk": "{fastntk error ratio:.3f}",
            "CatBoost, tuned and ensembled": "{CAT (tuned + ensemble):.3f}",
            "TabPFN-3": "{TA-TABPFN-3 (default):.3f}",
            "our rank": "{rank:.0f} of {methods:.0f}",
        },
        cases=("all 28", "22 classifications", "6 regressions"),
    ),
    "tabarena speed": Table(
        ("tabarena_speed",),
        "case",
        _TIMES,
        cases=(
            "fit and predict, 4 tables of 2,900 to 5,000 rows, against CatBoost",
            "fit and predict, 5 tables of 10,000 rows, against CatBoost",
            "one row of 73 columns, regression, against CatBoost",
            "1,000 rows of 73 columns, regression, against CatBoost",
            "1,000 rows of 73 columns, two classes, against CatBoost",
        ),
    ),
    "table intervals": Table(
        ("tables_intervals",),
        "rows to predict",
        {"90% intervals cover": "{90% coverage}"},
        cases=("future, mean", "new groups, mean", "new levels, mean"),
    ),
    "few shot": Table(
        FEW_SHOT_SUITES,
        "training set",
        {
            "fastntk": _accuracy_and_time("fastntk"),
            "RBF SVM": "{RBF SVM accuracy}",
            "published": "{published}",
        },
        cases=(
            "CIFAR-10, 80 images",
            "CIFAR-10, 1,280 images",
            "Fashion-MNIST, 80 images",
            "Fashion-MNIST, 1,280 images",
        ),
    ),
    "image fit": Table(("images_fit", "images_growth"), "case", _TIMES),
    "archives": Table(
        ("archives",),
        "means over",
        {model: _accuracy_and_time(model) for model in ("fastntk", "MiniROCKET")},
        cases=("36 univariate sets", "5 multivariate sets"),
    ),
    "graph accuracy": Table(
        ("graphs_small", "graphs_proteins", "molecule_classes"),
        "set",
        {
            "fastntk": _accuracy_and_time("fastntk"),
            "peer": _accuracy_and_time("peer"),
            "published": "{published}",
        },
    ),
    "molecules": Table(
        ("molecules", "lipophilicity"),
        "RMSE",
        {
            "fastntk": "{RMSE} in {fit time}",
            "peer": "{forest RMSE}",
            "published": "{published}",
            "90% intervals cover": "{90% coverage}",
        },
    ),
    "kernel": Table(
        ("kernel", "networks"),
        "case",
        _TIMES,
        cases=(
            "`K(X)`, depth 3, against `RBF`",
            "`K(X)`, depth 3, against scikit-ntk",
            "`K(X, Y)`, d = 784, against `X @ Y.T`",
            "relu network with biases, against neural-tangents",
            "erf network with biases, against neural-tangents",
        ),
    ),
    "networks": Table(
        ("images", "layers"),
        "network",
        _TIMES | {"memory": "{memory} against {baseline memory}"},
    ),
    "gradients": Table(
        ("gradients",),
        "kernel",
        {"against Y": "{against Y}", "both sides": "{both sides}"},
        cases=(
            "`NeuralTangentKernel`, 8 features",
            "dense, tanh",
            "recurrent, 50 steps",
            "Myrtle-5",
            "transformer block",
        ),
    ),
    "fitting": Table(
        ("fitting", "latency", "protein_neighbors"),
        "case",
        _TIMES,
        cases=(
            "tuning at depth 3, against one start",
            "one row's mean and deviation, against an RBF process",
            "protein, neighbors, against a random forest",
            "protein, neighbors, against GPBoost",
        ),
    ),
    "large fits": Table(
        ("scaling", "many_features"),
        "data",
        {
            "time": "{total time}",
            "memory": "{peak memory}",
            "RMSE": "{RMSE}",
            "95% intervals cover": "{95% coverage}",
        },
        cases=tuple(
            f"Friedman 1, {size}"
            for size in ("8,000 × 8", "100,000 × 8", "1,000,000 × 8", "40,000 × 50")
        ),
    ),
    "solvers": Table(
        ("solvers",),
        "solver",
        {
            "RMSE": "{RMSE:.3f}",
            "deviation, times exact": (
                "{deviation ratio, 5th percentile:.2f} to {deviation ratio, 95th percentile:.2f}"
            ),
        },
    ),
    "optimization": Table(
        ("optimization",),
        "median regret",
        {model: f"{{{model}}}" for model in ("smooth network", "Matérn 5/2", "random search")},
    ),
}
