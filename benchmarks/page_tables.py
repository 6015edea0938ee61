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
    bold_lowest: bool = False


def _accuracy_and_time(model: str) -> str:
    return f"{{{model} accuracy}} in {{{model} time}}"


_TIMES = {
    "fastntk": "{time}",
    "baseline": "{baseline time}",
    "ratio": "{speed-up} as fast|{time ratio} the time",
}
_MODELS = ("fastntk", "random forest", "gradient boosting", "SVM", "RBF process")
_OBJECTIVES = ("evidence", "loo", "kernel_flows", "semi_supervised")
_REGRESSIONS = ("Friedman 1", "Concrete", "diabetes", "protein", "Friedman 2", "Friedman 3")
_RAW_TABLES = {
    "tables": "{tables}",
    "fastntk": "{fastntk error ratio:.2f}",
    "LightGBM": "{LightGBM error ratio:.2f}",
    "forest": "{forest error ratio:.2f}",
    "ahead of CatBoost on": "{ahead on}",
    "time": "{time ratio:.2f}",
    "own estimate": "{estimated error ratio:.2f}",
    "90% intervals cover": "{90% coverage}",
}

FEW_SHOT_SUITES = ("cifar10", "fashion")

TABLES = {
    "kernel": Table(
        ("kernel", "kernel_deep", "networks"),
        "case",
        _TIMES,
        cases=(
            "`K(X)`, depth 3, against `RBF`",
            "`K(X)`, depth 3, against scikit-ntk",
            "`K(X)`, depth 100, against scikit-ntk",
            "`K(X)` with gradient, against scikit-ntk",
            "`K(X)`, n = 20, against scikit-ntk",
            "`K(X, Y)`, d = 784, against `X @ Y.T`",
            "relu network with biases, against neural-tangents",
            "erf network with biases, against neural-tangents",
        ),
    ),
    "fitting": Table(("fitting", "latency"), "case", _TIMES),
    "optimization": Table(
        ("optimization",),
        "median regret",
        {model: f"{{{model}}}" for model in ("smooth network", "Matérn 5/2", "random search")},
    ),
    "layers": Table(
        ("layers",),
        "an entry of",
        _TIMES | {"extra memory": "{memory}", "the baseline's": "{baseline memory}"},
    ),
    "gradients": Table(
        ("gradients",), "kernel", {"against Y": "{against Y}", "both sides": "{both sides}"}
    ),
    "distillation": Table(
        ("distillation",),
        "test accuracy",
        {"class means": "{class means}", "learned images": "{learned images} in {time}"},
    ),
    "accuracy": Table(
        ("regression", "classification"),
        "data and measure",
        {model: f"{{{model}}}" for model in _MODELS},
        bold_lowest=True,
    ),
    "raw tables": Table(
        ("tables_1000", "tables_5000_regression", "tables_5000_classification"),
        "training rows",
        _RAW_TABLES,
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
            "LightGBM, the same": "{GBM (tuned + ensemble):.3f}",
            "XGBoost, the same": "{XGB (tuned + ensemble):.3f}",
            "TabPFN-3": "{TA-TABPFN-3 (default):.3f}",
            "our rank": "{rank:.0f} of {methods:.0f}",
        },
        cases=("all 28", "22 classifications", "6 regressions"),
    ),
    "tabarena speed": Table(("tabarena_speed",), "case", _TIMES),
    "table intervals": Table(
        ("tables_intervals",),
        "rows to predict",
        {
            "90% intervals cover": "{90% coverage}",
            "own estimate": "{estimated error ratio:.2f}",
            "error over the last value's": "{error over the last value's:.2f}",
        },
    ),
    "table texts": Table(
        ("tables_texts",),
        "AUC, and the fit's time",
        {model: f"{{{model} AUC:.3f}} in {{{model} time}}" for model in ("fastntk", "CatBoost")},
    ),
    "table reasons": Table(("tables_reasons",), "case", _TIMES),
    "large fits": Table(
        ("scaling", "many_features", "tables_100000", "protein_iterative", "protein_neighbors"),
        "data",
        {
            "time": "{total time}|{fit time} to fit|{processor time} of processor time",
            "peak memory": "{peak memory}",
            "test score": "RMSE {RMSE}|accuracy {accuracy}",
            "95% intervals cover": "{95% coverage}",
        },
    ),
    "large baselines": Table(
        ("protein_iterative", "protein_neighbors", "operator"), "case", _TIMES
    ),
    "solvers": Table(
        ("solvers",),
        "solver",
        {
            "RMSE": "{RMSE:.3f}",
            "mean off by": "{difference of means:.2f}",
            "deviation, times exact": (
                "{deviation ratio, 5th percentile:.2f} to {deviation ratio, 95th percentile:.2f}"
            ),
            "95% intervals cover": "{95% coverage}",
            "probability off by": "{difference of probabilities:.3f}",
        },
    ),
    "images": Table(
        ("images", "images_memory"),
        "network",
        {
            "float64": "{time}",
            "float32": "{float32 time}",
            "neural-tangents": "{baseline time}",
            "speed-up in float64": "{speed-up}",
            "error in float32": (
                "{float32 error on CIFAR-10:.0e}, {float32 error on Fashion-MNIST:.0e}"
            ),
            "extra memory": "{extra memory at 32 × 32}, {extra memory at 128 × 128}",
        },
    ),
    "few shot": Table(
        FEW_SHOT_SUITES,
        "training set",
        {
            "draws, test images": "{draws}, {test images}",
            "`ImageClassifier`": _accuracy_and_time("fastntk"),
            "dense NTK": "{dense NTK accuracy}",
            "RBF SVM": "{RBF SVM accuracy}",
            "published": "{published}",
            "log loss": "{fastntk log loss:.2f}",
            "the peers'": "{peers' log loss:.2f}",
        },
    ),
    "many images": Table(
        ("images_growth", "images_switch", "images_60000"),
        "training set",
        {
            "`ImageClassifier`": _accuracy_and_time("fastntk"),
            "log loss": "{fastntk log loss:.3f}",
            "peak memory": "{peak memory}",
        },
    ),
    "image fit": Table(("images_fit", "images_growth"), "case", _TIMES),
    "features": Table(
        ("features",),
        "width",
        {"error": "{error}", "fit": "{fit time}", "each image": "{time per image}"},
    ),
    "zca": Table(("zca",), "training set", {"without": "{without}", "after `ZCA`": "{after ZCA}"}),
    "archives": Table(
        ("archives",),
        "means over",
        {
            "`SeriesClassifier`": _accuracy_and_time("fastntk"),
            "MiniROCKET": _accuracy_and_time("MiniROCKET"),
            "log loss": "{fastntk log loss:.3f}",
            "the peer's": "{MiniROCKET log loss:.3f}",
        },
        cases=("36 univariate sets", "5 multivariate sets"),
    ),
    "molecules": Table(
        ("molecules", "lipophilicity"),
        "set",
        {
            "splits": "{splits}",
            "RMSE": "{RMSE}",
            "own estimate": "{estimated RMSE}",
            "90% intervals cover": "{90% coverage}",
            "fit": "{fit time}",
            "forest": "{forest RMSE}",
            "published": "{published}",
        },
    ),
    "graph speed": Table(
        ("graphs", "series"),
        "matrix",
        {
            "fastntk": "{time}",
            "NumPy": "{baseline time}",
            "speed-up": "{speed-up}",
            "in float32": "{float32 speed-up}",
        },
    ),
    "graph accuracy": Table(
        ("graphs_small", "graphs_proteins", "molecule_classes"),
        "set",
        {
            "`GraphClassifier`": _accuracy_and_time("fastntk"),
            "peer": "{peer accuracy}",
            "published": "{published}",
            "log loss": "{fastntk log loss:.3f}",
            "the peer's": "{peer log loss:.3f}",
        },
    ),
    "series": Table(
        ("series",),
        "series",
        {
            model: _accuracy_and_time(model)
            for model in (
                "pool",
                "flatten",
                "recurrent",
                "dense NTK",
                "RBF SVM",
                "1-nearest neighbour",
            )
        },
    ),
    "learning": Table(
        ("learning_tables",),
        "table",
        {
            "`KernelFlow`": "{KernelFlow:.2f}",
            "`NeuralFeatureMap`": "{NeuralFeatureMap:.2f}",
            "`Tabular…`": "{Tabular:.2f}",
            "unlabelled rows": "{unlabelled rows:.2f}",
            "`ConformalKernel`": "{ConformalKernel:.2f}",
        },
    ),
    "objectives": Table(
        ("objectives",), "change in test RMSE", {f"`{name}`": f"{{{name}}}" for name in _OBJECTIVES}
    ),
    "selection speed": Table(("feature_scales", "matern_time"), "case", _TIMES),
    "criteria": Table(
        ("criteria",), "criterion", {name: f"{{{name}:.2f}}" for name in (*_REGRESSIONS, "mean")}
    ),
    "matching": Table(
        ("matching",),
        "case",
        {"`match_posterior`": "{time}", "refits": "{baseline time}", "speed-up": "{speed-up}"},
        cases=(
            "parametric, 50 rows, laplace",
            "franke, 500 rows, laplace",
            "franke, 500 rows, gaussian",
        ),
    ),
}
