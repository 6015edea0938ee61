"""Held-out errors of the estimators and of scikit-learn's, all with their defaults."""

import warnings
from collections.abc import Sequence

import numpy as np
from fastntk import NTKClassifier, NTKRegressor
from sklearn import datasets as toy
from sklearn import ensemble, svm
from sklearn.base import BaseEstimator
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.model_selection import KFold, StratifiedKFold, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from . import datasets, harness
from .datasets import Problem, first

NAMES = ("fastntk", "random forest", "gradient boosting", "SVM", "RBF process")
TOY_CLASSES = ("digits", "wine", "breast_cancer", "iris")
CLASS_SCORES = ("accuracy", "neg_log_loss")


def regressors() -> list[BaseEstimator]:
    return [
        NTKRegressor(),
        ensemble.RandomForestRegressor(random_state=0),
        ensemble.HistGradientBoostingRegressor(),
        TransformedTargetRegressor(svm.SVR(), transformer=StandardScaler()),
        GaussianProcessRegressor(ConstantKernel() * RBF() + WhiteKernel(), normalize_y=True),
    ]


def classifiers() -> list[BaseEstimator]:
    return [
        NTKClassifier(),
        ensemble.RandomForestClassifier(random_state=0),
        ensemble.HistGradientBoostingClassifier(),
        CalibratedClassifierCV(svm.SVC(), ensemble=False),
        GaussianProcessClassifier(ConstantKernel() * RBF(3.0)),
    ]


def scores(model: BaseEstimator, problem: Problem, names: tuple[str, ...]) -> list[float]:
    splitter = StratifiedKFold if names == CLASS_SCORES else KFold
    folds = splitter(5, shuffle=True, random_state=0)
    pipeline = make_pipeline(StandardScaler(), model)
    found = cross_validate(
        pipeline, *problem, cv=folds, scoring=names, n_jobs=-1, error_score="raise"
    )
    return [abs(float(found["test_" + name].mean())) for name in names]


def toy_set(name: str) -> Problem:
    return getattr(toy, "load_" + name)(return_X_y=True)


def line(name: str, problem: Problem, measure: str, values: Sequence[float]) -> None:
    cells = [f"{v:.3g}" for v in values]
    best = cells[int(np.argmin(values))]
    shape = "{:,} × {}".format(*problem[0].shape)
    harness.row(name, shape, measure, *(f"**{c}**" if c == best else c for c in cells))


def run() -> None:
    warnings.simplefilter("ignore")
    ours, forest = (
        np.mean([scores(model, toy_set(name), CLASS_SCORES) for name in TOY_CLASSES], axis=0)
        for model in classifiers()[:2]
    )
    harness.targets()
    harness.target(
        "four sets, accuracy against the forest's", 100 * ours[0], "%", low=100 * forest[0]
    )
    harness.target("four sets, log loss against the forest's", ours[1], high=forest[1])
    print()
    harness.header("data", "size", "measure", *NAMES)
    for name, problem in {
        "Concrete": datasets.concrete(),
        "diabetes": toy_set("diabetes"),
        "Forest Fires": datasets.fires(),
        "protein": first(datasets.protein(), 1000),
        "Friedman 1": toy.make_friedman1(500, noise=1, random_state=0),
        "Friedman 2": toy.make_friedman2(500, noise=50, random_state=0),
        "Friedman 3": toy.make_friedman3(500, noise=0.1, random_state=0),
    }.items():
        errors = [scores(m, problem, ("neg_root_mean_squared_error",))[0] for m in regressors()]
        line(name, problem, "RMSE", errors)
    for name, problem in {
        **{name.replace("_", " "): first(toy_set(name), 600) for name in TOY_CLASSES},
        "letter": first(datasets.letter(), 600),
        "moons": toy.make_moons(400, noise=0.3, random_state=0),
    }.items():
        accuracy, loss = np.transpose([scores(m, problem, CLASS_SCORES) for m in classifiers()])
        line(name, problem, "errors, %", 100 * (1 - accuracy))
        line(name, problem, "log loss", loss)
