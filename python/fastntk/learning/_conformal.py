"""Magnify a kernel near the boundary between classes (Amari and Wu, 1999)."""

import warnings

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import RBF, Kernel
from sklearn.model_selection import StratifiedKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import SVC
from sklearn.utils import check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from .._kernels import structure
from .._kernels.gradients import checked_weights, input_gradient
from .._kernels.interface import adapt
from .._kernels.wrapped import WrappedKernel
from .._util import arrays, checks
from .._util.progress import Stages
from .._util.typing import Data, Floats, Ints, RandomState, Result
from ._common import sorted_labels

_MOST_ROWS = 2000
_FOLDS = 5
#: The widths to try, as multiples of the distance between neighbouring support vectors.
_WIDTHS = (64, 16, 8, 4, 2, 1)
#: The first width to try, as a multiple of the rows' extent. It leaves the kernel nearly
#: unchanged, and wins any tie.
_WIDEST = 100


class ConformalKernel(WrappedKernel):
    """c(x) c(z) k(x, z), where c(x) = Σ heightᵢ·exp(-‖x - centreᵢ‖² / (2 width²)).

    `from_data` finds the factor c. The hyperparameters are those of k. Far from all
    centres the kernel falls to 0, and a model predicts its constant there.

    Parameters
    ----------
    kernel : scikit-learn kernel
    centres : array of shape (s, d)
    heights : array of shape (s,)
    width : float

    Examples
    --------
    >>> from fastntk.learning import ConformalKernel
    >>> from sklearn.gaussian_process.kernels import RBF
    >>> ConformalKernel(RBF(), centres=[[0.0]], heights=[3.0], width=1.0)([[0.0]])
    array([[9.]])
    """

    def __init__(self, kernel: Kernel, centres: Data, heights: Data, width: float) -> None:
        self.kernel = kernel
        self.centres = centres
        self.heights = heights
        self.width = width

    @classmethod
    def from_data(
        cls,
        kernel: Kernel,
        X: Data,
        y: Data,
        *,
        width: float | None = None,
        C: float = 1.0,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> "ConformalKernel":
        """Magnify a kernel around the support vectors of a first fit, on up to 2,000 rows.

        The heights are the sizes of that SVM's coefficients, scaled so that c has mean 1 on the rows.

        Parameters
        ----------
        kernel : scikit-learn kernel
        X : array of shape (n, d)
        y : labels of shape (n,)
        width : float, optional
            By default the one with which a second SVM errs least in cross-validation, among
            1 to 64 times the distance between neighbouring support vectors, and one so
            large that nothing is magnified.
        C : float, default=1.0
            That of the SVMs, for the kernel scaled to a mean diagonal of 1.
        random_state : int, RandomState or None, default=0
        verbose : bool, default=False
            Whether to show a progress bar.

        Returns
        -------
        ConformalKernel

        Examples
        --------
        >>> from fastntk import NeuralTangentKernel
        >>> from fastntk.learning import ConformalKernel
        >>> from sklearn.datasets import make_moons
        >>> from sklearn.svm import SVC
        >>> X, y = make_moons(200, noise=0.1, random_state=0)
        >>> kernel = ConformalKernel.from_data(NeuralTangentKernel(input_bias=1), X, y)
        >>> SVC(kernel=kernel).fit(X, y).score(X, y) > 0.95
        True
        """
        kernel = clone(structure.noise_free(kernel))
        X, y = _rows(kernel, X, "X"), column_or_1d(checks.present(y, "y"), warn=True)
        check_consistent_length(X, y)
        codes = sorted_labels(y)[1]
        check_classification_targets(y)
        seed = checks.seed(random_state)
        rows = _sample(codes, seed)
        X, codes = X[rows], codes[rows]
        if not codes.any():
            raise ValueError("y has only one class, so there is no boundary to magnify.")
        gram = kernel(X)
        gram /= gram.diagonal().mean() or 1
        machine = SVC(kernel="precomputed", C=checks.real(C, "C", positive=True))
        support, heights = _support(machine, gram, codes)
        if width is None:
            extent = np.linalg.norm(np.ptp(X, axis=0)) or 1
            widths = np.append(_WIDEST * extent, _spacing(X[support]) * np.array(_WIDTHS))
            width = widths[_errors(machine, gram, X, codes, widths, seed, verbose).argmin()]
        width = checks.real(width, "width", positive=True)
        heights /= _factor(X, X[support], heights, width).mean()
        return cls(kernel, X[support], heights, width)

    def _factor_at(self, X: Floats) -> Floats:
        centres = checks.array(self.centres, "centres")
        heights = checks.per_feature(self.heights, "heights", len(centres))
        if X.shape[1] != centres.shape[1]:
            raise ValueError(
                f"X has {X.shape[1]} features, but the centres have {centres.shape[1]}."
            )
        return _factor(X, centres, heights, checks.real(self.width, "width", positive=True))

    def __call__(self, X: Data, Y: Data | None = None, eval_gradient: bool = False) -> Result:
        """Return the kernel matrix.

        Parameters
        ----------
        X : array of shape (n, d)
        Y : array of shape (m, d), optional
            By default X.
        eval_gradient : bool, default=False
            Only without Y.

        Returns
        -------
        K : ndarray of shape (n, m)
        gradient : ndarray of shape (n, n, len(theta))
            Only with `eval_gradient`: the derivatives in the logarithms of the free hyperparameters.

        Examples
        --------
        >>> from fastntk import NeuralTangentKernel
        >>> from fastntk.learning import ConformalKernel
        >>> X, y = [[-2], [-1], [-0.5], [0.5], [1], [2]], [0, 0, 0, 1, 1, 1]
        >>> kernel = ConformalKernel.from_data(NeuralTangentKernel(input_bias=1), X, y)
        >>> kernel(X, X[:2]).shape
        (6, 2)
        """
        rows = _rows(self.kernel, X, "X")
        others = None if Y is None else _rows(self.kernel, Y, "Y")
        left = self._factor_at(rows)
        factors = np.outer(left, left if others is None else self._factor_at(others))
        if not eval_gradient:
            return np.multiply(factors, self.kernel(rows, others), out=factors)
        gram, derivatives = self.kernel(rows, others, eval_gradient=True)
        return factors * gram, factors[..., None] * derivatives

    def _input_gradient(self, X: Data, Y: Data | None, W: Data | None) -> Floats:
        rows = _rows(self.kernel, X, "X")
        others = None if Y is None else _rows(self.kernel, Y, "Y")
        left = self._factor_at(rows)
        right = left if others is None else self._factor_at(others)
        weights = checked_weights(W, len(left), len(right))
        gradient = input_gradient(self.kernel, rows, others, weights * np.outer(left, right))
        weighted = weights * self.kernel(rows, others)
        by_factor = (weighted + weighted.T if others is None else weighted) @ right
        centres = checks.array(self.centres, "centres")
        moments = np.asarray(self.heights)[:, None] * centres
        pulls = adapt(RBF(self.width)).product(rows, centres).times(moments)
        gradient += by_factor[:, None] * (pulls - left[:, None] * rows) / self.width**2
        return gradient.reshape(np.shape(X))

    def diag(self, X: Data) -> Floats:
        """Return the diagonal of K(X), in time linear in n.

        Parameters
        ----------
        X : array of shape (n, d)

        Returns
        -------
        ndarray of shape (n,)

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NeuralTangentKernel
        >>> from fastntk.learning import ConformalKernel
        >>> X, y = [[-2], [-1], [-0.5], [0.5], [1], [2]], [0, 0, 0, 1, 1, 1]
        >>> kernel = ConformalKernel.from_data(NeuralTangentKernel(input_bias=1), X, y)
        >>> np.allclose(kernel.diag(X), kernel(X).diagonal())
        True
        """
        rows = _rows(self.kernel, X, "X")
        return self._factor_at(rows) ** 2 * self.kernel.diag(rows)

    def is_stationary(self) -> bool:
        """Return False: the kernel depends on more than the difference of its arguments.

        Returns
        -------
        bool

        Examples
        --------
        >>> from fastntk import NeuralTangentKernel
        >>> from fastntk.learning import ConformalKernel
        >>> X, y = [[-2], [-1], [-0.5], [0.5], [1], [2]], [0, 0, 0, 1, 1, 1]
        >>> kernel = ConformalKernel.from_data(NeuralTangentKernel(input_bias=1), X, y)
        >>> kernel.is_stationary()
        False
        """
        return False

    def __repr__(self) -> str:
        return (
            f"ConformalKernel({self.kernel!r}, {len(self.centres)} centres, width={self.width:.3g})"
        )


def _rows(kernel: Kernel, X: Data, name: str) -> Floats:
    flat = structure.flattened(kernel, checks.present(X, name), name)
    return arrays.dense(checks.array(flat, name, accept_sparse="csr", ensure_min_samples=0))


def _sample(codes: Ints, seed: int) -> Ints:
    """Return the positions of a random sample that includes a few rows of every class."""
    order = np.random.default_rng(seed).permutation(len(codes))
    comes_first = np.zeros(len(codes), bool)
    for code in range(codes.max() + 1):
        comes_first[np.flatnonzero(codes[order] == code)[:_FOLDS]] = True
    return order[np.argsort(~comes_first, kind="stable")[:_MOST_ROWS]]


def _factor(X: Floats, centres: Floats, heights: Floats, width: float) -> Floats:
    return adapt(RBF(width)).product(X, centres).times(heights[:, None])[:, 0]


def _support(machine: SVC, gram: Floats, codes: Ints) -> tuple[Ints, Floats]:
    """Return the support vectors' positions, and the sizes of their coefficients."""
    machine.fit(gram, codes)
    return machine.support_, np.abs(machine.dual_coef_).sum(axis=0)


def _spacing(vectors: Floats) -> float:
    """Return the median distance from one of the vectors to the nearest other."""
    distinct = np.unique(vectors, axis=0)
    if len(distinct) < 2:
        return 1.0
    return float(np.median(NearestNeighbors(n_neighbors=1).fit(distinct).kneighbors()[0]))


def _errors(
    machine: SVC, gram: Floats, X: Floats, codes: Ints, widths: Floats, seed: int, verbose: bool
) -> Ints:
    """Count each width's cross-validation errors. Support vectors are found anew in each fold."""
    errors, folds = np.zeros(len(widths), np.int64), min(_FOLDS, np.sort(np.bincount(codes))[-2])
    if folds < 2:
        raise ValueError("Choosing the width takes two classes of two rows or more; or give width.")
    with Stages(verbose) as stages, warnings.catch_warnings():
        # A rare class may be missing from some folds.
        warnings.filterwarnings("ignore", "The least populated class")
        splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(X, codes)
        for fold, (seen, others) in enumerate(splits):
            support, heights = _support(machine, gram[np.ix_(seen, seen)], codes[seen])
            for k, width in enumerate(widths):
                factor = _factor(X, X[seen[support]], heights, width)
                factor /= factor[seen].mean()
                magnified = gram[:, seen] * np.outer(factor, factor[seen])
                predicted = machine.fit(magnified[seen], codes[seen]).predict(magnified[others])
                errors[k] += np.sum(predicted != codes[others])
            stages.report("Choosing the width", "folds", fold + 1, folds)
    return errors
