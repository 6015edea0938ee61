"""What the regressor and the classifier share."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._gp import fitting
from .._gp.fitting import Problem, Settings
from .._gp.prior import Prior
from .._gp.process import Process
from .._kernels import structure
from .._util import arrays, checks, lazy
from .._util.typing import Data, Floats, RandomState, Result, Rows, State
from . import precomputed, settings, storage

Estimator = TypeVar("Estimator", bound="NTKEstimator")
ROWS = {"accept_sparse": "csr", "dtype": np.float64}

PARAMETERS = """Parameters
    ----------
    depth : "auto", int or list of int, default="auto"
        The number of hidden layers, or candidates for it.
    input_bias : "auto", float or list of float, default="auto"
        The constant appended to each row, in the features' units, or candidates.
    bias : "auto" or float, default="auto"
        The kernel's bias β, from 0 to infinity.
    noise : "auto", "per_target" or float, default="auto"
        The noise variance of a row of weight 1, as a share of the target's
        variance. 0 gives the minimum-norm interpolant. With "per_target", a regressor
        tunes a noise and a kernel for each target. The tuned attributes are then
        arrays, and `kernel_` a list, with one entry per target.
    feature_scales : None, "auto" or array of shape (features,), default=None
        Factors for the features. "auto" learns them by the evidence, on up to 2,000 rows.
    kernel : scikit-learn kernel or "precomputed", optional
        A kernel to use instead, such as `Network.dense(...).ntk()`. Only its amplitude
        and the noise are fitted, and `depth`, `input_bias`, `bias` and `feature_scales`
        must keep their defaults. With "precomputed", X is the kernel's matrix: (n, n) in
        `fit`, and (m, n) in predictions. See docs/gram.md.
    solver : "auto", "cholesky", "iterative" or "neighbors", default="auto"
        Exact; exact in the mean; or from each row's neighbours. See docs/scaling.md.
    max_memory : None, int or str, default=None
        A budget for the fit beyond the data, in bytes or like "2GB". The memory
        that is available always limits it too.
    n_neighbors : int, default=63
        The rows behind each approximate prediction or deviation; at most 127.
    tol : float, default=1e-3
        The relative residual at which the iterative solver stops.
    max_iter : int, default=300
        The most passes that the iterative solver makes.
    random_state : int, RandomState or None, default=0
        Chooses the rows on which large fits are tuned.
    verbose : bool, default=False
        Whether to show progress bars.

    Attributes
    ----------
    depth_, input_bias_, bias_, noise_ : the values in use; the first three are None
        if `kernel` is given.
    feature_scales_ : the scales in use, or None. Learned ones have geometric mean 1.
    origin_ : the centre that is subtracted from rows far from the origin, or None.
    solver_ : the solver in use.
    n_iter_ : the passes that the iterative solver made, or 1.
    kernel_ : the tuned covariance of the normalised targets, as a scikit-learn kernel.
    log_marginal_likelihood_value_ : the log evidence of the normalised targets;
        an estimate unless the solver is "cholesky".
    n_features_in_, feature_names_in_ : as everywhere in scikit-learn."""


def documented(cls: type[Estimator]) -> type[Estimator]:
    """Put the shared parameters into a class's docstring."""
    cls.__doc__ = (cls.__doc__ or "").replace("{parameters}", PARAMETERS)
    return cls


class NTKEstimator(BaseEstimator, ABC):
    """A Gaussian process on real targets, which subclasses derive from y."""

    _processes: list[Process]  # one for all targets, or one for each

    def __init__(
        self,
        *,
        depth: str | int | Sequence[int] = "auto",
        input_bias: str | float | Sequence[float] = "auto",
        bias: str | float = "auto",
        noise: str | float = "auto",
        feature_scales: Data | None = None,
        kernel: Kernel | str | None = None,
        solver: str = "auto",
        max_memory: str | float | None = None,
        n_neighbors: int = 63,
        tol: float = 1e-3,
        max_iter: int = 300,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.depth = depth
        self.input_bias = input_bias
        self.bias = bias
        self.noise = noise
        self.feature_scales = feature_scales
        self.kernel = kernel
        self.solver = solver
        self.max_memory = max_memory
        self.n_neighbors = n_neighbors
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    def fit(self: Estimator, X: Data, y: Data, sample_weight: Data | None = None) -> Estimator:
        """Tune the kernel and condition on X (n, d) and y.

        A row's noise variance is divided by its `sample_weight`; a new observation is taken
        to have the median weight. If the fit fails, the estimator stays as it was.
        If X is a Dask array, the iterative solver's products, or a costly kernel's
        matrix, are computed on the cluster.
        """
        draft = lazy.snapshot(self)
        checked = settings.read(self, on_cluster=lazy.is_dask(X))
        X, y = checks.present(X, "X"), checks.present(y, "y")
        if settings.is_precomputed(self):
            known, rows = precomputed.read(X)
            draft._fit(rows, y, sample_weight, checked.keeping(known)._replace(inspect_rows=False))
            validate_data(draft, X, skip_check_array=True)  # the features are the matrix's columns
        else:
            rows = structure.flattened(checked.kernel, X)
            draft._fit(
                rows, y, sample_weight, checked._replace(inspect_rows=not checks.has_images(X))
            )
        self.__dict__ = draft.__dict__
        return self

    @abstractmethod
    def _fit(self, X: Data, y: Data, sample_weight: Data | None, settings: Settings) -> None:
        """Check the data, turn y into real targets, and call `_fit_processes`."""

    def _fit_processes(self, problem: Problem, settings: Settings) -> None:
        """Fit, and set the public attributes."""
        self._processes = fitting.fit(problem, settings)
        self._per_target = settings.per_target
        solvers = [process.solver for process in self._processes]
        kernels = [solver.prior.kernel for solver in solvers]
        for name in ("depth", "input_bias", "bias", "feature_scales"):
            tuned = [
                getattr(kernel, name) if settings.kernel is None else None for kernel in kernels
            ]
            setattr(self, name + "_", self._attribute(tuned))
        self.origin_ = copy.copy(kernels[0].origin) if settings.kernel is None else None
        self.noise_ = self._attribute([solver.prior.noise for solver in solvers])
        self.log_marginal_likelihood_value_ = sum(solver.log_evidence for solver in solvers)
        self.solver_ = solvers[0].name
        self.n_iter_ = max(solver.passes for solver in solvers)

    def _attribute(self, per_process: Sequence[float | Floats | None]) -> Result:
        """Return a copy of what each process has tuned, in the form that users see."""
        if self._per_target and per_process[0] is not None:
            return np.array(per_process)
        return copy.copy(per_process[0])

    @property
    def kernel_(self) -> Kernel:
        """The tuned covariance of the normalised targets: constant * kernel + white noise."""
        check_is_fitted(self)
        kernels = [clone(process.solver.prior.as_kernel()) for process in self._processes]
        return kernels if self._per_target else kernels[0]

    @property
    def _prior(self) -> Prior:
        """The first process's prior. Any given kernel is the same in all."""
        return self._processes[0].solver.prior

    @property
    def _is_precomputed(self) -> bool:
        """Whether the fit had a matrix in the place of rows."""
        return self._prior.known is not None and self._prior.known.is_precomputed

    def _require_kernel(self, what: str, needs: str) -> None:
        """Raise if the fit had only a matrix, which is not enough for something."""
        check_is_fitted(self)
        if self._is_precomputed:
            raise precomputed.refusal(what, needs)

    def _test_rows(self, X: Data) -> Rows:
        check_is_fitted(self)
        X = structure.flattened(self._prior.kernel, checks.present(X, "X"))
        if self._is_precomputed:
            precomputed.check_test_matrix(X, self.n_features_in_)
        return validate_data(self, X, reset=False, **ROWS)

    def _means(self, process: Process, X: Rows) -> Floats:
        """Return a process's means, given the result of `_test_rows`."""
        return precomputed.means(process, X) if self._is_precomputed else process.means(X)

    def _lazily(self, method: str, X: Data, **keywords: bool) -> Result:
        """Apply a method that predicts to each chunk of a Dask array."""
        check_is_fitted(self)
        X = structure.flattened(self._prior.kernel, X)
        known_row = arrays.dense(self._processes[0].solver.data.X[:1])  # costs no new entries
        return lazy.by_rows(self, method, X, known_row, **keywords)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = settings.is_precomputed(self)
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def __getstate__(self) -> State:
        return storage.dump(self.__dict__)

    def __setstate__(self, state: State) -> None:
        self.__dict__.update(storage.load(state))
