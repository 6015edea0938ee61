import tracemalloc

import numpy as np
import pytest
import scipy
from fastntk import NeuralTangentKernel, kernel_operator
from fastntk._util import arrays
from numpy.testing import assert_allclose
from packaging.version import Version
from scipy import sparse
from scipy.sparse.linalg import cg
from sklearn.gaussian_process.kernels import RBF, DotProduct, WhiteKernel

X, Y = np.split(np.random.default_rng(0).integers(-4, 5, size=(470, 3)).astype(np.int8), [300])
NTK = NeuralTangentKernel(2, 0.5)
KERNELS = [
    NTK,
    2 * NTK + WhiteKernel(0.3),
    (NTK + NeuralTangentKernel(5) + WhiteKernel() + 1) * 3,
    RBF(2) + NTK,
    (NTK + WhiteKernel(0.5)) * DotProduct(),
]


@pytest.mark.parametrize("kernel", KERNELS, ids=range(5))
@pytest.mark.parametrize("other", [None, X, Y], ids=["alone", "itself", "cross"])
@pytest.mark.parametrize("targets", [(), (2,), (11,)])
def test_products_match_the_matrix(monkeypatch, rng, kernel, other, targets):
    monkeypatch.setattr(arrays, "_BLOCK_ENTRIES", 1)
    operator = kernel_operator(kernel, X, other)
    gram = kernel(X.astype(float), None if other is None else other.astype(float))
    v, u = (rng.normal(size=(size, *targets)) for size in gram.shape[::-1])
    assert_allclose(operator @ v, gram @ v, rtol=1e-10, atol=1e-9)
    assert_allclose(operator.T @ u, gram.T @ u, rtol=1e-10, atol=1e-9)


def test_sparse_rows_complex_vectors_and_scipys_solvers(rng):
    kernel, v = KERNELS[1], rng.normal(size=300)
    operator = kernel_operator(kernel, sparse.csr_array(X))
    assert_allclose(operator @ (1j * v), 1j * kernel(X) @ v)
    assert_allclose(cg(operator, v, rtol=1e-10)[0], np.linalg.solve(kernel(X), v), atol=1e-6)


def test_the_matrix_is_never_stored(rng):
    rows = rng.normal(size=(9000, 2))  # more than one tile in each of the schedule's parts
    tracemalloc.start()
    product = kernel_operator(KERNELS[1], rows) @ rows[:, 0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2e6
    assert_allclose(product[::97], 2 * NTK(rows[::97], rows) @ rows[:, 0] + 0.3 * rows[::97, 0])


def test_bad_input():
    with pytest.raises(TypeError, match="kernel must be"):
        kernel_operator("rbf", X)
    with pytest.raises(ValueError, match="NaN"):
        kernel_operator(NTK, X) @ np.full(300, np.nan)
    with pytest.raises(ValueError, match="NaN"):
        kernel_operator(RBF(), X * np.nan) @ np.ones(300)
    with pytest.raises(ValueError, match="features"):
        kernel_operator(RBF(), X, Y[:, :2])
    with pytest.raises(ValueError, match="masked"):
        kernel_operator(NTK, X) @ np.ma.masked_equal(np.arange(300), 7)


@pytest.mark.parametrize("kernel", [KERNELS[1], KERNELS[3]], ids=["fused", "blocks"])
def test_batches_of_vectors(rng, kernel):
    operator, gram = kernel_operator(kernel, X, Y), kernel(X.astype(float), Y.astype(float))
    V = rng.normal(size=(2, 3, len(Y), 4))
    assert_allclose(operator._matmat(V), gram @ V, atol=1e-9)
    if Version(scipy.__version__) >= Version("1.18"):  # which passes batches on
        assert_allclose(operator.matmat(V), gram @ V, atol=1e-9)
        assert_allclose(operator.matvec(V[..., 0]), V[..., 0] @ gram.T, atol=1e-9)
        assert_allclose(operator.rmatvec(gram.T[:5]), gram.T[:5] @ gram, atol=1e-9)


@pytest.mark.parametrize("kernel", [NTK, RBF()], ids=["fused", "blocks"])
def test_an_operator_keeps_its_own_rows(kernel):
    left, right = X.astype(float), Y.astype(float)
    operator, gram = kernel_operator(kernel, left, right), kernel(left, right)
    left[:] = right[:] = 1
    assert_allclose(operator @ np.ones(len(Y)), gram.sum(axis=1))
    assert_allclose(operator.T @ np.ones(len(X)), gram.sum(axis=0))
