"""Held-out errors of the estimators and of scikit-learn's, all with their defaults."""

import warnings
from collections.abc import Iterator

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

from .. import datasets
from ..datasets import Problem, first
from ..figures import Figure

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


def case_name(name: str, problem: Problem, measure: str) -> str:
    rows, features = problem[0].shape
    return f"{name}, {rows:,} × {features}: {measure}"


def regression() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    problems = {
        "Concrete": datasets.concrete(),
        "diabetes": toy_set("diabetes"),
        "Forest Fires": datasets.fires(),
        "protein": first(datasets.protein(), 1000),
        "Friedman 1": toy.make_friedman1(500, noise=1, random_state=0),
        "Friedman 2": toy.make_friedman2(500, noise=50, random_state=0),
        "Friedman 3": toy.make_friedman3(500, noise=0.1, random_state=0),
    }
    for name, problem in problems.items():
        for title, model in zip(NAMES, regressors(), strict=True):
            (rmse,) = scores(model, problem, ("neg_root_mean_squared_error",))
            yield Figure(case_name(name, problem, "RMSE"), title, rmse)


def mean_toy_scores(model: BaseEstimator) -> list[float]:
    return np.mean([scores(model, toy_set(name), CLASS_SCORES) for name in TOY_CLASSES], 0).tolist()


def beside_the_forest() -> Iterator[Figure]:
    """Yield means over the four whole toy sets. The forest's are the targets."""
    ours, forest, *_ = classifiers()
    accuracy, loss = mean_toy_scores(ours)
    forest_accuracy, forest_loss = mean_toy_scores(forest)
    case = "digits, wine, breast cancer and iris"
    yield Figure(case, "accuracy", 100 * accuracy, "%", low=100 * forest_accuracy)
    yield Figure(case, "log loss", loss, high=forest_loss)


def classification() -> Iterator[Figure]:
    warnings.simplefilter("ignore")
    problems = {
        **{name.replace("_", " "): first(toy_set(name), 600) for name in TOY_CLASSES},
        "letter": first(datasets.letter(), 600),
        "moons": toy.make_moons(400, noise=0.3, random_state=0),
    }
    yield from beside_the_forest()
    for name, problem in problems.items():
        for title, model in zip(NAMES, classifiers(), strict=True):
            accuracy, loss = scores(model, problem, CLASS_SCORES)
            yield Figure(case_name(name, problem, "errors, %"), title, 100 * (1 - accuracy))
            yield Figure(case_name(name, problem, "log loss"), title, loss)
