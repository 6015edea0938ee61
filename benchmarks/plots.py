"""Draw the manual's plots of benchmarks from the data files."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.figure import Figure

from . import storage
from .page_tables import FEW_SHOT_SUITES

FOLDER = Path(__file__).parents[1] / "docs" / "images"

LARGE_TABLE_SUITES = ("tables_5000_regression", "tables_5000_classification")
FEW_SHOT_SIZES = dict.fromkeys(("CIFAR-10", "Fashion-MNIST"), (10, 80, 320, 1280))


def few_shot() -> Figure:
    cases = storage.read_cases(FEW_SHOT_SUITES)
    figure = Figure(figsize=(9, 3.4), layout="constrained")
    labels = {"fastntk": "ImageClassifier", "dense NTK": "dense NTK", "RBF SVM": "RBF SVM"}
    for axes, (title, sizes) in zip(figure.subplots(1, 2), FEW_SHOT_SIZES.items(), strict=True):
        runs = [cases[f"{title}, {size:,} images"] for size in sizes]
        for model, label in labels.items():
            axes.semilogx(
                sizes, [run[f"{model} accuracy"].value for run in runs], "o-", label=label
            )
        axes.set(title=title, xlabel="training images", ylabel="test accuracy, %")
        axes.set_xticks(sizes, [f"{size:,}" for size in sizes])
        axes.minorticks_off()
        axes.legend()
    return figure


def tables() -> Figure:
    small = storage.read_cases(["tables_1000"])
    large = storage.read_cases(LARGE_TABLE_SUITES)
    names = [case for case, figures in small.items() if "CatBoost error" in figures]
    names.sort(key=lambda name: small[name]["fastntk error ratio"].value, reverse=True)
    figure = Figure(figsize=(8, 8), layout="constrained")
    left, right = figure.subplots(1, 2, sharex=True, sharey=True)
    for axes, cases, rows in ((left, small, "1,000"), (right, large, "5,000")):
        axes.axvline(1, color="black", linewidth=1)
        positions = [position for position, name in enumerate(names) if name in cases]
        for model, style in (("fastntk", "C0o"), ("LightGBM", "C1x"), ("forest", "C2+")):
            ratios = [cases[names[i]][f"{model} error ratio"].value for i in positions]
            axes.plot(ratios, positions, style, label=model)
        axes.set(
            xscale="log", title=f"up to {rows} training rows", xlabel="error against CatBoost's"
        )
        axes.set_xticks([0.25, 0.5, 1, 2, 4], ["0.25", "0.5", "1", "2", "4"])
        axes.minorticks_off()
        axes.grid(alpha=0.3)
    left.set_yticks(range(len(names)), names, fontsize=8)
    right.legend()
    return figure


def tabarena() -> Figure:
    cases = storage.read_cases(["tabarena"])
    points = {
        method: (figures["mean time"].value, figures["mean error ratio"].value)
        for method, figures in cases.items()
        if "mean time" in figures
    }
    labels = {
        "fastntk": "fastntk",
        "CAT (default)": "CatBoost",
        "CAT (tuned + ensemble)": "CatBoost, tuned and ensembled",
        "GBM (default)": "LightGBM",
        "RF (default)": "random forest",
        "REALMLP_GPU (tuned + ensemble)": "RealMLP, tuned and ensembled",
        "TA-TABPFN-3 (default)": "TabPFN-3",
    }
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", ylim=(0.8, 1.25))
    axes.plot(*zip(*points.values(), strict=True), ".", color="0.75")
    for method, label in labels.items():
        axes.plot(*points[method], "C3o" if method == "fastntk" else "C0o")
        axes.annotate(
            label,
            points[method],
            xytext=(0, -13),
            textcoords="offset points",
            ha="center",
            fontsize=9,
        )
    axes.set(
        xlabel="fit and predict, s; the others' times are TabArena's own",
        ylabel="error against default CatBoost's",
    )
    axes.grid(alpha=0.3)
    return figure


def scaling() -> Figure:
    cases = storage.read_cases(["growth"])
    by_rows = {int(case.removesuffix(" rows").replace(",", "")): cases[case] for case in cases}
    figure = Figure(figsize=(8, 3), layout="constrained")
    left, right = figure.subplots(1, 2)
    for solver in ("cholesky", "iterative", "neighbors"):
        sizes = [rows for rows in sorted(by_rows) if f"{solver} time" in by_rows[rows]]
        times = [by_rows[rows][f"{solver} time"].value for rows in sizes]
        errors = [by_rows[rows][f"{solver} RMSE"].value for rows in sizes]
        left.loglog(sizes, times, "o-", label=solver)
        right.semilogx(sizes, errors, "o-")
    left.set(xlabel="training rows", ylabel="fit and 10,000 predictions, s")
    right.set(xlabel="training rows", ylabel="test RMSE (the noise is 1)")
    left.legend()
    return figure


#: Each plot's file, its function and the suites that it needs.
PLOTS: dict[str, tuple[Callable[[], Figure], tuple[str, ...]]] = {
    "few_shot.png": (few_shot, FEW_SHOT_SUITES),
    "tabarena.png": (tabarena, ("tabarena",)),
    "tables.png": (tables, ("tables_1000", *LARGE_TABLE_SUITES)),
    "scaling.png": (scaling, ("growth",)),
}


def update() -> None:
    for name, (draw, suites) in PLOTS.items():
        if missing := [suite for suite in suites if not storage.read_cases([suite])]:
            print(f"{name} stays as it is: there are no figures of {', '.join(missing)}.")
        else:
            draw().savefig(FOLDER / name, dpi=100)
