"""Digests of rows and of kernels that are the same in every process."""

import hashlib
import numbers
import pickle
import sys
import types
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
from scipy import sparse
from sklearn.gaussian_process.kernels import Kernel

from .._util import arrays
from .._util.typing import Data, Rows
from .base import OwnKernel

_NAMED = (type, types.FunctionType, types.BuiltinFunctionType, types.ModuleType, np.ufunc)


def of_each_row(X: Rows) -> Iterator[bytes]:
    """Yield a SHA-256 of each row's values as float64."""
    if sparse.issparse(X):
        yield from _of_each_sparse_row(X)
    elif X.dtype.kind in "fiub":
        for rows in arrays.blocks(X.shape[0], X[:1].size):
            values = np.add(X[rows], 0.0, dtype=np.float64, order="C")  # the sum turns -0 into 0
            yield from (hashlib.sha256(row.tobytes()).digest() for row in values)
    else:
        yield from map(of_value, X)


def _of_each_sparse_row(X: Rows) -> Iterator[bytes]:
    matrix = sparse.csr_array(X.astype(np.float64))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    columns = matrix.indices.astype(np.int64)
    for first, end in zip(matrix.indptr[:-1], matrix.indptr[1:], strict=True):
        content = columns[first:end].tobytes() + matrix.data[first:end].tobytes()
        yield hashlib.sha256(content).digest()


def of_rows(X: Rows) -> bytes:
    """Return a SHA-256 of all rows, in their order."""
    return _joined(f"rows {X.shape}", of_each_row(X))


def _joined(label: str, digests: Iterable[bytes] = ()) -> bytes:
    total = hashlib.sha256(label.encode(errors="backslashreplace") + b"\0")
    for digest in digests:
        total.update(digest)
    return total.digest()


def of_value(value: object, owners: tuple[int, ...] = ()) -> bytes:
    """Return a SHA-256 of a kernel or a parameter, which lies within the objects of these ids.

    Numbers count exactly, whatever their type. A function counts by its name alone.
    """

    def inner(part: object) -> bytes:
        return of_value(part, (*owners, id(value)))

    if id(value) in owners:
        return _joined("cycle")
    if isinstance(value, np.ndarray | np.generic):
        return inner(value.tolist()) if value.dtype != np.longdouble else inner(value.astype(float))
    if isinstance(value, numbers.Real):
        return _joined("number " + float(value).hex())
    if value is None or isinstance(value, str | bytes | complex):
        return _joined(repr(value))
    if isinstance(value, list | tuple):
        return _joined("sequence", map(inner, value))
    if isinstance(value, Mapping):
        return _joined("mapping", sorted(map(inner, value.items())))
    if isinstance(value, set | frozenset):
        return _joined("set", sorted(map(inner, value)))
    if isinstance(value, _NAMED):
        return _joined("name " + value.__name__)
    if isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ())):
        return _of_tensor(value)
    if isinstance(value, Kernel):
        return _joined("kernel " + type(value).__name__, [inner(_formula_parameters(value))])
    return _joined("object " + type(value).__name__, map(inner, _pickled_parts(value)))


def _of_tensor(tensor: Data) -> bytes:
    """Return a SHA-256 of a tensor of PyTorch, whose pickle holds its address in memory."""
    label = f"tensor {tuple(tensor.shape)} {tensor.requires_grad}"
    values = tensor.detach().cpu()
    if values.layout != sys.modules["torch"].strided:
        entries = values.to_sparse().coalesce()
        return _joined(label, map(_of_tensor, (entries.indices(), entries.values())))
    if values.is_floating_point():
        values = values.double()
    return _joined(label, [values.numpy(force=True).tobytes()])


def _formula_parameters(kernel: Kernel) -> dict[str, object]:
    """Return the parameters without the bounds for tuning, which change no entry."""
    is_ours = isinstance(kernel, OwnKernel)
    parameters = kernel._identity() if is_ours else kernel.get_params(deep=False)
    return {name: value for name, value in parameters.items() if not name.endswith("_bounds")}


def _pickled_parts(value: object) -> list[object]:
    """Return what a pickle of an object would be made of, or nothing if there can be none."""
    try:
        reduced = value.__reduce_ex__(2)
    except (TypeError, pickle.PicklingError):
        return []
    if isinstance(reduced, str):
        return [reduced]
    return [list(part) if isinstance(part, Iterator) else part for part in reduced]
