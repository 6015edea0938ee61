"""Write samples of a model file: `python tests/stored/write_files.py FOLDER`.

Each NAME.ntk has its rows and its predictions in predictions.json. served.json holds two
exchanges with examples/serve. Never rewrite the folder of a released version.
"""

import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from fastntk import (
    GraphClassifier,
    GraphRegressor,
    ImageRegressor,
    Network,
    NTKClassifier,
    NTKRegressor,
    SeriesClassifier,
    TabularClassifier,
    TabularRegressor,
)
from fastntk.networks import Activation, AvgPool, Conv, Flatten, Residual
from scipy import sparse

sys.path.insert(0, str(Path(__file__).parents[1] / "helpers"))
from offers import classes_of, offers

source = np.random.default_rng(0)
X, new = np.split(source.normal(size=(23, 4)), [20])
X[-1] = X[0]
y = np.sin(X[:, 0]) + X[:, 1] + 0.2 * source.normal(size=20)
weights = np.r_[0, source.uniform(0.5, 2, 19)]
graphs = [[[0, 1, k % 2], [1, 0, k % 3 // 2], [k % 2, k % 3 // 2, 0]] for k in range(20)]
layers = [
    Conv(2, activation=None),
    Residual([Activation("erf"), Conv(1, activation=None)]),
    AvgPool((1, 2)),
    Flatten(),
]


def processes():
    """Yield the name, the model and the rows to predict."""
    yield "default", NTKRegressor().fit(X, y, weights), new
    yield "sparse", NTKRegressor(solver="iterative").fit(sparse.csr_array(X), y), new
    yield (
        "known-noise",
        NTKRegressor(solver="neighbors").fit(X, np.c_[y, -y], noise_variance=0.1),
        new,
    )
    yield "classes", NTKClassifier(feature_scales="auto").fit(X, np.digitize(y, [-1, 1])), new
    skeleton = Network.residual(1, "gelu", 1.2, 0.1).ntk()
    yield "skeleton", NTKRegressor(kernel=skeleton, feature_scales=[1, 2, 1, 3]).fit(X, y), new
    yield (
        "images",
        NTKRegressor(kernel=Network.serial((2, 2, 1), layers, 1.3, 0.1).nngp()).fit(X, y),
        new,
    )
    yield "sequences", NTKRegressor(kernel=Network.recurrent().ntk()).fit(X, y), new
    yield (
        "graphs",
        NTKRegressor(kernel=Network.graph().ntk()).fit(np.array(graphs), y),
        np.array(graphs[:3]),
    )
    yield (
        "precomputed",
        NTKClassifier(kernel="precomputed").fit(skeleton(X), y > 0),
        skeleton(new, X),
    )
    yield "sum", NTKRegressor(kernel=skeleton + Network.dense(1).ntk()).fit(X, y), new
    yield (
        "blend-of-images",
        ImageRegressor().fit(X[:6].reshape(-1, 2, 2), y[:6]),
        new.reshape(-1, 2, 2),
    )
    yield "blend-of-series", SeriesClassifier().fit(X[:4], [0, 1, 0, 1]), new
    yield "blend-of-graphs", GraphClassifier().fit(graphs, y > 0), np.array(graphs[:3])
    many = np.triu(source.uniform(size=(300, 3, 3)), 1)
    many += many.transpose(0, 2, 1)
    yield "on-features", GraphRegressor(max_memory="4MB").fit(many, many.sum((1, 2))), many[:3]


def notes_and_targets():
    """Return text, times with a zone and amounts; and two targets, of which one follows the amounts."""
    source = np.random.default_rng(0)
    words = source.choice(["late", "fine", "box", "lamp", "desk"], (27, 5))
    level = 900 + 40 * source.normal(1, 1, 28).cumsum()
    columns = {
        "note": list(map(" ".join, words)),
        "at": pd.date_range("2024-03-20", periods=27, freq="31h", tz="Europe/Berlin").astype(str),
        "last": [f"${value:,.2f}" for value in level[:-1]],
    }
    return pd.DataFrame(columns), np.c_[level[1:], (words == "late").sum(axis=1)]


def predictions(model, rows):
    if hasattr(model, "predict_proba"):
        return model.predict_proba(rows).tolist()
    return np.array(model.predict(rows, return_std=True)).tolist()


def main(folder):
    folder.mkdir()
    stored = {}
    for name, model, rows in processes():
        model.save(folder / f"{name}.ntk")
        stored[name] = {"rows": rows.tolist(), "predictions": predictions(model, rows)}

    frame, prices = offers(30, 0)
    asked = offers(4, 1)[0].assign(town=["RYE", "", "grosse strasse", "Looe"])
    rows = json.loads(asked.to_json(orient="records", date_format="iso", double_precision=15))
    served = {}
    for name, model in [
        ("prices", TabularRegressor().fit(frame, prices)),
        ("bands", TabularClassifier().fit(frame, classes_of(prices))),
    ]:
        model.save(folder / f"{name}.ntk")
        stored[name] = {"rows": rows, "predictions": (found := predictions(model, asked))}
        names = getattr(model, "classes_", ["mean", "deviation"])
        each_row = found if hasattr(model, "classes_") else np.transpose(found)
        answers = [dict(zip(names, values, strict=True)) for values in each_row]
        served[name] = {"rows": rows, "answers": answers}
    notes, targets = notes_and_targets()
    model = TabularRegressor().fit(notes[:24], targets[:24], groups=np.arange(24) // 3)
    model.save(folder / "notes.ntk")
    rows = notes[22:].to_dict("records")
    stored["notes"] = {"rows": rows, "predictions": predictions(model, notes[22:])}
    (folder / "predictions.json").write_text(json.dumps(stored))
    (folder / "served.json").write_text(json.dumps(served))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
