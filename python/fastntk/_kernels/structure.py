"""Look inside scikit-learn's sums and products of kernels."""

import functools
import operator
from collections.abc import Iterator

from sklearn.base import clone
from sklearn.gaussian_process.kernels import (
    ConstantKernel,
    Exponentiation,
    Kernel,
    KernelOperator,
    Product,
    Sum,
    WhiteKernel,
)

from .._util.typing import Data, Rows
from .base import NativeKernel, OwnKernel, checked_pair
from .wrapped import WrappedKernel

#: Beyond this many multiply-adds, an entry takes far longer to compute than to look up.
COSTLY_WORK = 1e5


def checked(value: object) -> Kernel:
    """Return a parameter that must be a scikit-learn kernel."""
    if not isinstance(value, Kernel):
        raise TypeError(
            f"kernel must be a scikit-learn kernel, such as RBF() or net.ntk(), not {value!r}."
        )
    return value


def parts(kernel: Kernel) -> list[Kernel]:
    """Return the kernel and all that it is built from."""
    inner = kernel.get_params().values()
    return [kernel, *(value for value in inner if isinstance(value, Kernel))]


def _own_parts(kernel: Kernel) -> list[OwnKernel]:
    return [part for part in parts(kernel) if isinstance(part, OwnKernel)]


def natives(kernel: Kernel) -> list[NativeKernel]:
    """Return our kernels among all the parts, users' subclasses included."""
    return [part for part in parts(kernel) if isinstance(part, NativeKernel)]


def entry_work(kernel: Kernel, features: int) -> float:
    """Return the multiply-adds for one entry, as far as our kernels take them."""
    return sum(part._describe(features).entry_work for part in natives(kernel))


def entry_cost(kernel: Kernel, features: int) -> float:
    """Return the positive cost of an entry by which a fit decides whether to keep the matrix."""
    is_wanted = any(part._wants_its_matrix_kept() for part in _own_parts(kernel))
    return max(entry_work(kernel, features), 2 * COSTLY_WORK if is_wanted else 1)


def in_float32(kernel: Kernel) -> bool:
    """Return whether any part computes in float32."""
    return any(getattr(part, "dtype", None) == "float32" for part in natives(kernel))


def in_float64(kernel: Kernel) -> Kernel:
    """Return the kernel with no part in float32."""
    if not in_float32(kernel):
        return kernel
    precise = clone(kernel)
    for part in filter(in_float32, natives(precise)):
        part.set_params(dtype="float64")
    return precise


def takes_items(kernel: Kernel) -> bool:
    """Return whether the kernel's rows only stand for graphs, sequences or nodes, and have no distances."""
    return any(not part.requires_vector_input for part in _own_parts(kernel))


def _inputs(kernel: Kernel) -> set[str]:
    if isinstance(kernel, KernelOperator):
        return _inputs(kernel.k1) | _inputs(kernel.k2)
    if isinstance(kernel, Exponentiation):
        return _inputs(kernel.kernel)
    if isinstance(kernel, WrappedKernel):
        return {"rows"} | _inputs(kernel.kernel)
    if isinstance(kernel, ConstantKernel | WhiteKernel):
        return set()
    return {kernel._input() if isinstance(kernel, OwnKernel) else "rows"}


def _side_by_side(kernel: Kernel, inputs: set[str], X: Data, name: str) -> Rows:
    """Return rows that hold each view which the kernel's parts take of the items."""
    viewers = {part._input(): part for part in _own_parts(kernel)}
    can_share = viewers.keys() == inputs and len(set(map(type, viewers.values()))) == 1
    views = [part._beside_others(X, name) for part in viewers.values() if can_share]
    if not views or any(view is None for view in views):
        raise ValueError(
            f"The parts of this kernel take different inputs: {' and '.join(sorted(inputs))}. "
            "Compute each part's matrix, combine those, and fit with kernel='precomputed'."
        )
    return functools.reduce(operator.add, views)


def flattened(kernel: Kernel | None, X: Data, name: str = "X") -> Data:
    """Return unchecked input as rows, if one of our kernels inside this one takes images or items."""
    if isinstance(kernel, KernelOperator | WrappedKernel) and len(inputs := _inputs(kernel)) > 1:
        return _side_by_side(kernel, inputs, X, name)
    if isinstance(kernel, KernelOperator):
        return flattened(kernel.k2, flattened(kernel.k1, X, name), name)
    if isinstance(kernel, Exponentiation | WrappedKernel):
        return flattened(kernel.kernel, X, name)
    return kernel._flatten(X, name) if isinstance(kernel, OwnKernel) else X


def inspect_new_rows(kernel: Kernel, fitted: Rows, rows: Data) -> None:
    """Let our kernels inside this one warn of flattened rows that a fitted model would misread."""
    for part in _own_parts(kernel):
        part._inspect_new_rows(part._own_view(fitted), part._own_view(rows))


def checked_rows(kernel: Kernel, X: Data, Y: Data | None) -> tuple[Rows, Rows | None]:
    """Flatten and check both arguments of any kernel. Y stays None, or X itself, if it is."""
    others = None if Y is None or Y is X else flattened(kernel, Y, "Y")
    left, right = checked_pair(flattened(kernel, X, "X"), others)
    # As in scikit-learn, white noise counts only if Y is None.
    return left, left if right is None and Y is not None else right


def has_white_noise(kernel: Kernel) -> bool:
    """Return whether any part is a WhiteKernel."""
    return any(isinstance(part, WhiteKernel) for part in parts(kernel))


def noise_free(value: object) -> Kernel:
    """Return a parameter that must be a kernel, and leave the noise to its user."""
    kernel = checked(value)
    if has_white_noise(kernel):
        raise ValueError(
            "kernel must not hold a WhiteKernel; leave it out, as noise is no part of it here."
        )
    return kernel


def _overrides(kernel: Kernel, method: str) -> bool:
    """Return whether this is a user's subclass of one of ours, with its own version of a method."""
    if not isinstance(kernel, NativeKernel):
        return False
    owner = next(cls for cls in type(kernel).__mro__ if method in vars(cls))
    return owner.__module__.partition(".")[0] != "fastntk"


def is_native(kernel: Kernel) -> bool:
    """Return whether the core's formula is the kernel's."""
    own_formula = _overrides(kernel, "__call__") or _overrides(kernel, "diag")
    return isinstance(kernel, NativeKernel) and not own_formula


def inherits_wrong_diagonal(kernel: Kernel) -> bool:
    """Return whether a user's subclass has a formula of its own, but still our `diag`."""
    return _overrides(kernel, "__call__") and not _overrides(kernel, "diag")


def terms(kernel: Kernel, scale: float = 1.0) -> Iterator[tuple[float, Kernel]]:
    """Write the kernel as a sum of scaled kernels, as far as it is one."""
    if type(kernel) is Sum:
        yield from terms(kernel.k1, scale)
        yield from terms(kernel.k2, scale)
    elif type(kernel) is Product and type(kernel.k1) is ConstantKernel:
        yield from terms(kernel.k2, scale * kernel.k1.constant_value)
    elif type(kernel) is Product and type(kernel.k2) is ConstantKernel:
        yield from terms(kernel.k1, scale * kernel.k2.constant_value)
    else:
        yield scale, kernel


def is_weighted_sum(kernel: Kernel) -> bool:
    """Return whether the kernel has several terms, and none with a negative factor."""
    scales = [scale for scale, _ in terms(kernel)]
    return len(scales) > 1 and min(scales) >= 0


def _is_free(constant: ConstantKernel) -> bool:
    usual = ConstantKernel().bounds[0]
    bounds = constant.bounds
    return len(bounds) > 0 and bounds[0, 0] <= usual[0] and bounds[0, 1] >= usual[1]


def has_free_weights(kernel: Kernel) -> bool:
    """Return whether the kernel is a weighted sum in which the user has fixed or narrowed no constant."""
    constants = (part for part in parts(kernel) if type(part) is ConstantKernel)
    return is_weighted_sum(kernel) and all(map(_is_free, constants))


def ntks(kernel: Kernel) -> list[Kernel]:
    """Return fastntk's kernels among the kernel's sums and products."""
    if isinstance(kernel, KernelOperator):
        return ntks(kernel.k1) + ntks(kernel.k2)
    return [kernel] if isinstance(kernel, NativeKernel) else []


def substitute(kernel: Kernel, other: Kernel) -> Kernel:
    """Return the sum or product with `other` in the place of fastntk's kernels."""
    if isinstance(kernel, KernelOperator):
        return type(kernel)(substitute(kernel.k1, other), substitute(kernel.k2, other))
    return other if isinstance(kernel, NativeKernel) else clone(kernel)
