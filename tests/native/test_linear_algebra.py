"""SciPy's BLAS and LAPACK in the core: their integers, and the limits on their threads."""

import sys

import numpy as np
import pytest
from fastntk import NTKRegressor
from sklearn.gaussian_process.kernels import RBF
from threadpoolctl import ThreadpoolController, threadpool_info

# Replaces SciPy's routines as fastntk sees them, and checks a fit against NumPy.
WITH_OTHER_ROUTINES = """
import ctypes, types
import numpy as np
import fastntk
from fastntk._native import routines

new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
new_capsule = new(("PyCapsule_New", ctypes.pythonapi))
library = ctypes.CDLL({path!r})
signatures, capsules = {{}}, {{}}
for name, count in routines._ARGUMENTS.items():
    signatures[name] = b"void (" + b"char *, " * (count - 1) + b"{integer} *)"
    address = ctypes.cast(getattr(library, {symbol!r}.format(name)), ctypes.c_void_p)
    capsules[name] = new_capsule(address, signatures[name], None)
routines.cython_blas = routines.cython_lapack = types.SimpleNamespace(__pyx_capi__=capsules)

X = np.random.default_rng(0).normal(size=(330, 3))
y = np.sin(X[:300, 0])
y = (y - y.mean()) / y.std()
model = fastntk.NTKRegressor(noise=0.1).fit(X[:300], y)
signal = model.kernel_.k1
weights = np.linalg.solve(model.kernel_(X[:300]), signal(X[:300], X[300:]))
variances = signal.diag(X[300:]) - np.sum(weights * signal(X[:300], X[300:]), axis=0)
mean, std = model.predict(X[300:], return_std=True, include_noise=False)
np.testing.assert_allclose(mean, y @ weights, atol=1e-8)
np.testing.assert_allclose(std**2, variances, atol=1e-8)
assert np.corrcoef(model.loo_predict(), y)[0, 1] > 0.9
fastntk.show_config()
"""


def test_routines_of_64_bit_integers(run_python):
    paths = [each["filepath"] for each in threadpool_info()]
    wide = [path for path in paths if "libscipy_openblas64_" in path]
    if not wide:
        pytest.skip("It takes the OpenBLAS of NumPy's wheels.")
    script = WITH_OTHER_ROUTINES.format(path=wide[0], symbol="scipy_{}_64_", integer="int64_t")
    assert "64-bit integers" in run_python(script)


def test_routines_of_unknown_signatures_are_never_called(run_python):
    c_library = "msvcrt" if sys.platform == "win32" else None
    script = WITH_OTHER_ROUTINES.format(path=c_library, symbol="abort", integer="short")
    assert "linear algebra: gonum's" in run_python(script)


@pytest.mark.parametrize("user_api", ["blas", "openmp"])
@pytest.mark.parametrize("limit", [1, 2])
def test_the_callers_limits_hold_during_a_long_call(user_api, limit):
    """OpenMP's limit is local to a thread. So is BLAS's, where that is MKL."""
    libraries, seen = ThreadpoolController().select(user_api=user_api), []

    def limits():
        return [each["num_threads"] for each in libraries.info()]

    class Watching(RBF):
        def __call__(self, *arguments, **keywords):
            seen.append(limits())
            return super().__call__(*arguments, **keywords)

    before = limits()
    with libraries.limit(limits=limit):
        wanted = limits()
        NTKRegressor(kernel=Watching()).fit(np.eye(9), np.arange(9))
    assert seen
    assert all(each == wanted for each in seen)
    assert limits() == before
