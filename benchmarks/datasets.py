"""Real data sets, read from a folder: CSV files whose last column is the target, and arrays."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.datasets import load_diabetes, make_friedman1, make_friedman2, make_friedman3
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler

Floats = NDArray[np.float64]
Targets = NDArray[np.generic]  # numbers or labels
Problem = tuple[Floats, Targets]

IMAGES = {"cifar10": "CIFAR-10", "fashion_mnist": "Fashion-MNIST"}
SERIES = ("GunPoint", "ArrowHead", "ItalyPowerDemand")

_VARIABLE = "FASTNTK_DATA"


class Split(NamedTuple):
    X: Floats
    X_test: Floats
    y: Targets
    y_test: Targets


class RawSplit(NamedTuple):
    X: pd.DataFrame
    X_test: pd.DataFrame
    y: Targets
    y_test: Targets
    has_classes: bool


class GraphSet(NamedTuple):
    graphs: list[tuple[sparse.csr_array, NDArray[np.int64]]]  # each adjacency and its nodes' labels
    y: Targets
    fold: NDArray[np.int64]  # in which each graph is tested, or -1


def folder() -> Path:
    return Path(os.environ.get(_VARIABLE, "../shared/data"))


def use_folder(path: Path) -> None:
    os.environ[_VARIABLE] = str(path)  # measuring processes inherit it


def _path(name: str) -> Path:
    path = folder() / name
    if not path.exists():
        raise FileNotFoundError(f"{path} is missing; pass its folder with --data")
    return path


def table(name: str) -> pd.DataFrame:
    return pd.read_csv(_path(name))


def images(name: str) -> Problem:
    """Return images (n, height, width, channels) with values from 0 to 255, and their labels."""
    with np.load(_path(f"images/{name}.npz")) as arrays:
        X = arrays["X"].astype(float)
        return X.reshape(*X.shape[:3], -1), arrays["y"]


def image_pool(name: str) -> Split:
    """Return images to draw training sets from, and 1,000 to test. No default was chosen on them."""
    if name == "cifar10":
        return _published_split("images/cifar10_lossless.npz")
    X, y = images(name)
    return Split(X[1200:-1000], X[-1000:], y[1200:-1000], y[-1000:])


def archive_names() -> list[str]:
    """Return the sets of the UCR and UEA archives."""
    return sorted(path.stem for path in _path("ucr").glob("*.npz"))


def series(name: str, archive: str = "series") -> Split:
    """Return the published split."""
    return _published_split(f"{archive}/{name}.npz")


def molecules(name: str) -> pd.DataFrame:
    """Return the columns "smiles" and "target"."""
    return pd.read_csv(next(_path("molecules").glob(f"{name}.csv*")))


def _published_split(name: str) -> Split:
    with np.load(_path(name)) as arrays:
        return Split(*(arrays[part] for part in ("X_train", "X_test", "y_train", "y_test")))


def graphs(name: str) -> GraphSet:
    """Return a set with its published folds. Nodes without labels get their degrees."""
    with np.load(_path(f"graphs/{name}.npz")) as arrays:
        sizes, labels, edges = arrays["sizes"], arrays["node_labels"], arrays["edges"]
        one_way = sparse.csr_array((np.ones(len(edges)), edges.T), shape=(len(labels),) * 2)
        whole = one_way + one_way.T
        labels = (labels if np.ptp(labels) else whole.sum(axis=1)).astype(np.int64)
        parts = map(slice, np.cumsum(sizes) - sizes, np.cumsum(sizes))
        return GraphSet(
            [(whole[own, own], labels[own]) for own in parts], arrays["y"], arrays["fold"]
        )


def _split_off_target(frame: pd.DataFrame) -> Problem:
    return frame.iloc[:, :-1].to_numpy(float), frame.iloc[:, -1].to_numpy()


def concrete() -> Problem:
    """Concrete without its repeated rows."""
    frame = table("concrete.csv")
    return _split_off_target(frame.drop_duplicates(frame.columns[:-1]))


def fires() -> Problem:
    frame = table("forestfires.csv")
    return frame[["temp", "RH", "wind", "rain"]].to_numpy(float), np.log1p(frame["area"].to_numpy())


def protein() -> Problem:
    return _split_off_target(table("protein.csv.gz").sample(frac=1, random_state=0))


def letter() -> Problem:
    return _split_off_target(table("letter.csv.gz"))


def synthetic(n: int, features: int = 8) -> Split:
    """Friedman 1 with standardised features and a noise of 1, and 10,000 rows to test."""
    X, y = make_friedman1(n + 10_000, features, noise=1, random_state=0)
    X = (X - 0.5) * 12**0.5
    return Split(X[10_000:], X[:10_000], y[10_000:], y[:10_000])


def wide_split(seed: int) -> Split:
    """Friedman 1 with 15 idle features: 2,000 rows to train, and as many to test."""
    return split(make_friedman1(4000, 20, noise=1, random_state=seed), seed, 2000)


def small_regressions() -> dict[str, Problem]:
    return {
        "Friedman 1": make_friedman1(600, noise=1, random_state=0),
        "Concrete": concrete(),
        "diabetes": load_diabetes(return_X_y=True),
        "protein": first(protein(), 800),
        "Friedman 2": make_friedman2(400, noise=50, random_state=0),
        "Friedman 3": make_friedman3(400, noise=0.1, random_state=0),
    }


def raw_table(name: str, most_rows: int, seed: int) -> RawSplit:
    """Shuffle, train on 70% or `most_rows`, and test on up to 3,000. Numeric codes become text."""
    about = table("tables/index.csv").fillna("").set_index("name").loc[name]
    frame = pd.read_csv(_path(f"tables/{name}.csv.gz"), keep_default_na=False, na_values=[""])
    frame = frame.sample(frac=1, random_state=seed)
    X = frame.iloc[:, :-1].astype(dict.fromkeys(filter(None, about.categorical.split(";")), str))
    y, n = frame.iloc[:, -1].to_numpy(), min(int(0.7 * len(frame)), most_rows)
    return RawSplit(X[:n], X[n:][:3000], y[:n], y[n:][:3000], about.task == "classification")


def first(problem: Problem, rows: int) -> Problem:
    return problem[0][:rows], problem[1][:rows]


def split(problem: Problem, seed: int | None = 0, train: float | int = 0.75) -> Split:
    """Split, in order if there is no seed, and standardise by the training rows."""
    X, X_test, y, y_test = train_test_split(
        *problem, train_size=train, shuffle=seed is not None, random_state=seed
    )
    scaler = StandardScaler().fit(X)
    return Split(scaler.transform(X), scaler.transform(X_test), y, y_test)


def rmse(predicted: Floats, truth: Targets) -> float:
    return float(np.sqrt(np.mean(np.subtract(predicted, truth) ** 2)))


def coverage(prediction: tuple[Floats, Floats], truth: Targets) -> float:
    """Return the percentage of rows inside their 95% interval."""
    mean, deviation = prediction
    return 100 * float(np.mean(abs(np.subtract(truth, mean)) <= 1.96 * deviation))
