"""kernel="precomputed": check the matrices that take the place of rows."""

import numpy as np
from scipy import sparse

from .._util import checks
from .._util.typing import Data, Floats

NAME = "precomputed"


def refusal(what: str, needs: str) -> ValueError:
    """Return the error for something that a matrix is not enough for."""
    return ValueError(
        f"With kernel='precomputed' there can be no {what}, for lack of {needs}. "
        "Fit with the kernel itself: a costly one's entries are then computed only once, too."
    )


def check_matrix(K: Data) -> None:
    """Raise unless K is a dense matrix of finite numbers."""
    if sparse.issparse(K):
        raise TypeError("A precomputed kernel matrix must be dense; pass X.toarray().")
    if np.ndim(K) != 2:
        raise ValueError(
            f"With kernel='precomputed', X must be a kernel matrix, but has shape {np.shape(K)}; "
            "make one with fastntk.gram."
        )
    values = checks.rows(K)
    if values.size and not np.isfinite([values.min(), values.max()]).all():
        raise ValueError(
            "The precomputed kernel matrix contains NaN or infinity. If it is an unfinished "
            "file of fastntk.gram, repeat that call to finish it."
        )


def check_test_matrix(K: Data, training_rows: int) -> None:
    """Raise unless K can be the kernel between new rows and the training rows."""
    check_matrix(K)
    if np.shape(K)[1] != training_rows:
        raise ValueError(
            f"With kernel='precomputed', X needs a column for each of the {training_rows} training "
            f"rows, but has shape {np.shape(K)}; pass kernel(X_new, X_train)."
        )


def check_diagonal(diagonal: Data, rows: int) -> Floats:
    """Return the new rows' kernel with themselves."""
    values = checks.floats(diagonal, "diagonal")
    if values.shape != (rows,):
        raise ValueError(
            f"diagonal has shape {values.shape}, but needs an entry for each of the {rows} new "
            "rows; pass kernel.diag(X_new)."
        )
    return values
