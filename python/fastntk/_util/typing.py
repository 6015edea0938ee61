"""Type aliases."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Bools: TypeAlias = NDArray[np.bool_]
#: Checked rows: a 2-D array of real numbers, or a SciPy sparse matrix.
Rows: TypeAlias = NDArray[Any] | sparse.csr_array
RandomState: TypeAlias = int | np.random.RandomState | np.random.Generator | None

#: What users pass for an array, unchecked: also a list, a frame, a sparse matrix or a Dask array.
Data: TypeAlias = Any
#: What users get back, where that depends on their arguments: one array or two, lazy or not.
Result: TypeAlias = Any
#: A pickled state, by attribute name.
State: TypeAlias = dict[str, Any]
