"""Hold one platform to another: `python exchange.py write FOLDER` on one, and `check FOLDER` on the other.

The check fits every estimator anew, opens each one's model file and pickle, and resumes a file of `gram`.
"""

import pickle
import shutil
import sys
import tempfile
from pathlib import Path

import fastntk
import numpy as np
from fastntk import (
    GraphRegressor,
    Network,
    NTKClassifier,
    NTKFeatures,
    NTKRegressor,
    TabularClassifier,
    TabularRegressor,
)
from fastntk.learning import KernelFlow, NeuralFeatureMap
from fastntk.preprocessing import ZCA
from numpy.testing import assert_allclose
from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline

TESTS = Path(__file__).resolve().parents[1]
sys.path += [str(TESTS / "helpers"), str(TESTS / "stored")]

import write_gram  # noqa: E402
from item_problems import KINDS, discs  # noqa: E402

#: In predictions of about 1. Some kernels compute in float32, whose last digits differ between back ends.
STORED_TOLERANCE = 1e-6
#: A search amplifies those digits.
FITTED_TOLERANCE = 0.05


def problems():
    """Yield each case's name and estimator, with X and a quantity from 0 to 1."""
    rows = np.random.default_rng(0).random((60, 3))
    quantity = rows[:, 0] * rows[:, 1]
    for solver in ("cholesky", "iterative", "neighbors"):
        yield solver, NTKRegressor(solver=solver), rows, quantity
    yield "classes", NTKClassifier(), rows, quantity
    table = [
        [f"€{100 * a:.2f}", b, "Łódź" if c < 0.5 else "東京", f"{1 + k % 28} März 2024"]
        for k, (a, b, c) in enumerate(rows)
    ]
    yield "table", TabularRegressor(), table, quantity
    yield "table's classes", TabularClassifier(), table, quantity
    for kind, (make, Regressor, Classifier) in KINDS.items():
        items, shares = make(12, 0)
        if kind != "graphs":  # their last bits differ between platforms, and choose the samples
            items = items.round(6)
        if kind == "images":  # each pixel is slow under emulation
            items = items[:, 2:7, 2:7]
        yield kind, Regressor(), items, shares
        yield f"classes of {kind}", Classifier(), items, shares
    lengths = np.arange(1, 13)
    yield "molecules", GraphRegressor(), ["C" * n + "O" for n in lengths], lengths / 12
    images, radii = discs(8, 0)
    kernel = Network.wide_residual((10, 10, 1), 1, 1.2, 0.1).ntk()
    yield "residual network", NTKRegressor(kernel=kernel), images, radii
    for step in (
        NTKFeatures(width=16),
        KernelFlow(max_steps=5),
        NeuralFeatureMap(max_steps=5),
        ZCA(),
    ):
        yield type(step).__name__, make_pipeline(step, NTKRegressor()), rows, quantity


def fitted(estimator, X, quantity):
    """Fit all items but the last four."""
    y = quantity > np.median(quantity) if is_classifier(estimator) else quantity
    return estimator.fit(X[:-4], y[:-4])


def predictions(model, X):
    return model.predict_proba(X[-4:]) if is_classifier(model) else model.predict(X[-4:])


def write(folder):
    folder.mkdir(parents=True)
    for name, estimator, X, quantity in problems():
        model = fitted(estimator, X, quantity)
        np.save(folder / f"{name}.npy", predictions(model, X))
        (folder / f"{name}.pickle").write_bytes(pickle.dumps(model))
        if hasattr(model, "save"):
            model.save(folder / f"{name}.ntk")
    write_gram.write(folder / "unfinished.npy")


def check_models(folder, scratch):
    for name, estimator, X, quantity in problems():
        wanted = np.load(folder / f"{name}.npy")
        own = fitted(estimator, X, quantity)
        stored = [pickle.loads((folder / f"{name}.pickle").read_bytes())]
        if hasattr(own, "save"):
            stored.append(fastntk.load(folder / f"{name}.ntk"))
            own.save(scratch / "model.ntk")  # replaces the last
            own = fastntk.load(scratch / "model.ntk")
        stored_error = max(np.abs(predictions(model, X) - wanted).max() for model in stored)
        fitted_error = np.abs(predictions(own, X) - wanted).max()
        print(
            f"{name}: stored models differ by {stored_error:.0e}, a new fit by {fitted_error:.0e}",
            flush=True,
        )
        assert stored_error < STORED_TOLERANCE
        assert fitted_error < FITTED_TOLERANCE


def check_gram(folder, scratch):
    path = Path(shutil.copy(folder / "unfinished.npy", scratch))
    assert np.isnan(np.load(path)).any()
    resumed = fastntk.gram(write_gram.KERNEL, write_gram.ROWS, out=path)
    assert Path(resumed.filename).name == path.name
    assert_allclose(resumed, write_gram.KERNEL(write_gram.ROWS), rtol=1e-10)
    print("gram: resumed")


def check(folder):
    fastntk.show_config()
    with tempfile.TemporaryDirectory(suffix=" Größe 東") as scratch:
        check_models(folder, Path(scratch))
        check_gram(folder, Path(scratch))


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
