"""`match_posterior` beside the study's search, done by refitting scikit-learn's regressor."""

import warnings
from functools import partial

from fastntk._kernels.structure import substitute
from fastntk.matching import match_posterior
from fastntk.study import _methods, _synthetic
from fastntk.study._cases import Case
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern
from threadpoolctl import threadpool_limits

from . import datasets, harness


def search_by_refits(model: GaussianProcessRegressor, data: _synthetic.Split, kernel: str) -> float:
    target = model.predict(data.X_test)

    def error(scale: float) -> float:
        other = Matern(scale, nu=0.5) if kernel == "laplace" else RBF(scale)
        refitted = _methods.refit(model, substitute(model.kernel_, other), data)
        return datasets.rmse(refitted.predict(data.X_test), target)

    return _methods.search(error)


def run() -> None:
    warnings.simplefilter("ignore")
    harness.targets()
    for make, case in (
        (_synthetic.parametric, Case("parametric", "sphere", False, 3)),
        (_synthetic.friedman, Case("friedman1", "sphere", True, 3, treatment="xy")),
        (_synthetic.surface, Case("franke", "sphere", False, 3)),
        (_synthetic.surface, Case("ackley", "euclidean", True, 3)),
    ):
        data = make(case)
        with threadpool_limits(1):  # the faster setting for both, at these sizes
            model, _ = _methods.fit_synthetic(case, data)
            for kernel, nu in _methods.SMOOTHNESS.items():
                ours = partial(match_posterior, model, data.X_test, nu=nu, bounds=_methods.BOUNDS)
                refits = partial(search_by_refits, model, data, kernel)
                label = f"{case.experiment}, {len(data.y)} rows, {kernel}"
                harness.speedup(label, harness.seconds(ours, 1), harness.seconds(refits, 1), 3)
