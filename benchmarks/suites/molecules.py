"""GraphRegressor and GraphClassifier on SMILES, beside a random forest.

The splits are 80/20, by train_test_split with the seeds from 0 on. The defaults were chosen on other splits.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from fastntk import GraphClassifier, GraphRegressor
from rdkit import Chem, rdBase
from rdkit.Chem import Descriptors, rdFingerprintGenerator
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.model_selection import train_test_split

from .. import datasets, harness
from ..datasets import Floats, Split
from ..figures import Figure
from ..fits import classify

#: The RMSE to reach, and a published one: of tuned chemprop, and for Photoswitch of GAUCHE.
ERRORS = {
    "ESOL": (0.56, 0.555),
    "FreeSolv": (0.95, 1.075),
    "Photoswitch": (20.5, 20.9),
    "Lipophilicity": (None, 0.555),
}
FOREST = {"n_estimators": 200, "max_features": 0.3, "n_jobs": -1, "random_state": 0}


def parsed(name: str) -> tuple[pd.DataFrame, Floats]:
    """Return the molecules that parse, and their descriptors and Morgan counts for the forest."""
    frame = datasets.molecules(name)
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=1024)
    with rdBase.BlockLogs():
        molecules = frame.smiles.map(Chem.MolFromSmiles).dropna()
        features = [
            [
                *Descriptors.CalcMolDescriptors(one, np.nan).values(),
                *morgan.GetCountFingerprintAsNumPy(one),
            ]
            for one in molecules
        ]
    return frame.loc[molecules.index], np.clip(np.nan_to_num(features), -1e30, 1e30)


def splits(name: str, count: int) -> Iterator[tuple[Split, ...]]:
    """Yield each split as SMILES, and as the forest's features."""
    frame, features = parsed(name)
    for seed in range(count):
        yield tuple(
            Split(*train_test_split(X, frame.target.to_numpy(), test_size=0.2, random_state=seed))
            for X in (frame.smiles.to_numpy(), features)
        )


def one_regression(data: Split, rows: Split) -> list[float]:
    seconds, model = harness.timed(lambda: GraphRegressor().fit(data.X, data.y))
    low, high = model.predict_interval(data.X_test, 0.9).T
    forest = RandomForestRegressor(**FOREST).fit(rows.X, rows.y)
    return [
        datasets.rmse(model.predict(data.X_test), data.y_test),
        model.estimated_error_,
        100 * np.mean((low <= data.y_test) & (data.y_test <= high)),
        seconds,
        datasets.rmse(forest.predict(rows.X_test), rows.y_test),
    ]


def regression(count: int, *names: str) -> Iterator[Figure]:
    for name in names:
        runs = [one_regression(*pair) for pair in splits(name, count)]
        error, estimate, coverage, seconds, forest = np.mean(runs, axis=0)
        target, published = ERRORS[name]
        yield Figure(name, "splits", count)
        yield Figure(name, "RMSE", error, high=target)
        yield Figure(name, "estimated RMSE", estimate)
        yield Figure(name, "90% coverage", coverage, "%", low=86, high=94)
        yield Figure(name, "fit time", seconds, "s")
        yield Figure(name, "forest RMSE", forest)
        yield Figure(name, "published", published, note="Not measured here.")


def classification() -> Iterator[Figure]:
    for name in ("BACE", "BBBP"):
        ((data, rows),) = splits(name, 1)
        ours = classify(GraphClassifier(), data)
        theirs = classify(RandomForestClassifier(**FOREST), rows)
        yield from ours.figures(name, "fastntk")
        yield from theirs.figures(name, "peer")
        yield Figure(name, "lead in log loss", theirs.log_loss - ours.log_loss, low=0)
