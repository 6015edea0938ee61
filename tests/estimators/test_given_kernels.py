"""Estimators with subclasses, multiples and anisotropic forms of a kernel."""

import pickle
import warnings

import numpy as np
import pytest
from fastntk import NeuralTangentKernel, NTKRegressor, kernel_operator, selection
from numpy.testing import assert_allclose
from paths import STORED
from sklearn.gaussian_process.kernels import RBF
from smooth_problem import NTK, A, B, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
each_solver = pytest.mark.parametrize("solver", ["cholesky", "iterative", "neighbors"])


class Cubed(NeuralTangentKernel):
    def __call__(self, X, Y=None, eval_gradient=False):
        return super().__call__(X, Y) ** 3


def test_a_model_of_format_1_with_such_a_subclass_warns():
    class AsSubclass(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            is_kernel = name == "NetworkKernel"
            return type(name, (found,), {"__call__": Cubed.__call__}) if is_kernel else found

    sample = STORED / "format-1-wide.pickle"
    with sample.open("rb") as file, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        AsSubclass(file).load()
    assert any("fit it again" in str(warning.message) for warning in caught)


@each_solver
@pytest.mark.parametrize("wrap", [lambda k: k, lambda k: 2 * k + 1], ids=["alone", "in a sum"])
def test_a_subclass_keeps_its_own_formula(solver, wrap):
    subclass, same = wrap(Cubed(2, 0.5, input_bias=1.0)), wrap(NTK**3)
    settings = {"solver": solver, "n_neighbors": 50, "tol": 1e-10, "noise": 0.1}
    got, want = (NTKRegressor(kernel=k, **settings).fit(A[:30], y[:30]) for k in (subclass, same))
    assert_allclose(got.predict(B[:9], True), want.predict(B[:9], True), rtol=1e-6)
    assert_allclose(kernel_operator(subclass, A) @ y, same(A) @ y)
    assert selection.rademacher_bound(subclass, A) == pytest.approx(
        selection.rademacher_bound(same, A)
    )


@pytest.mark.parametrize("solver", ["iterative", "neighbors"])
@pytest.mark.parametrize("same", [2 * NTK, NTK * 1e-3, NTK + NTK, NTK**1], ids=range(4))
def test_a_multiple_of_a_kernel_predicts_the_same(solver, same):
    want, got = (
        NTKRegressor(kernel=k, solver=solver, n_neighbors=9, tol=1e-9).fit(A[:99], y[:99])
        for k in (NTK, same)
    )
    assert_allclose(got.predict(B[:20], True), want.predict(B[:20], True), atol=1e-7)
    assert_allclose(got.kernel_(B[:5]), want.kernel_(B[:5]), rtol=1e-7)


def test_neighbours_follow_a_kernels_length_scales():
    units = np.array([1, 1, 1, 1e3])
    settings = {"solver": "neighbors", "n_neighbors": 9}
    got = NTKRegressor(kernel=RBF(units), **settings).fit(A * units, y).predict(B * units)
    assert_allclose(got, NTKRegressor(kernel=RBF(), **settings).fit(A, y).predict(B), atol=1e-7)
