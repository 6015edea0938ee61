"""What the regressor and the classifier share."""

import copy
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._gp import fitting, growth
from .._gp.prior import Prior
from .._gp.problem import Problem
from .._gp.process import Process
from .._gp.settings import Settings
from .._kernels import structure
from .._util import arrays, checks, dask_arrays
from .._util.copies import shallow_copy
from .._util.typing import Data, Floats, RandomState, Result, Rows, State
from .._util.warn import warn
from . import precomputed, settings, storage
from .raw import naming_raw_columns

Estimator = TypeVar("Estimator", bound="NTKEstimator")
ROWS = {"accept_sparse": "csr", "dtype": np.float64}

#: Checks rows and whatever else a call was given, for an estimator that it may change.
#: The last argument says whether this is the first data.
Reader = Callable[[Estimator, Data, Settings, bool], Problem]

_FEW_VALUES = 10_000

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
        A kernel to use instead, such as `Network.dense(...).ntk()`. Its amplitude
        and the noise are fitted; `depth`, `input_bias` and `bias` must keep their defaults.
        With "precomputed", X is the kernel's matrix: (n, n) in `fit`, and (m, n) in
        predictions. See docs/gram.md. With a kernel of graphs or sequences, X is a list of those.
    tune_kernel : bool, default=False
        Whether to tune the hyperparameters of `kernel` too, within their bounds and
        from their given values, on up to 2,000 rows.
    solver : "auto", "cholesky", "iterative" or "neighbors", default="auto"
        Exact; exact in the mean; or from each row's neighbours. See docs/scaling.md.
    max_memory : None, int or str, default=None
        A budget for the fit beyond the data, in bytes or like "2GB". The memory
        that is available always limits it too.
    n_neighbors : int, default=63
        The rows behind each approximate prediction or deviation; at most 127.
    tol : "auto" or float, default="auto"
        The relative residual at which the iterative solver stops. "auto" is 1e-3 or,
        beyond 10,000 rows, a tenth of the model's own error if that comes first.
    max_iter : int, default=300
        The most passes that the iterative solver makes.
    random_state : int, RandomState or None, default=0
        Chooses the rows on which large fits are tuned.
    verbose : bool, default=False
        Whether to show progress bars.
    warm_start : bool, default=False
        Whether `fit` starts its tuning from the last fit's optimum. It still forgets
        that fit's rows.{own_parameters}

    Attributes
    ----------
    depth_, input_bias_, bias_ : number or None
        The values in use; None if `kernel` is given.
    noise_ : float
        The noise variance of a row of weight 1, as a share of the target's variance.
    feature_scales_ : ndarray or None
        Learned ones have geometric mean 1, unless `kernel` is given.
    origin_ : ndarray or None
        The centre that is subtracted from rows far from the origin.
    solver_ : str
    n_iter_ : int
        The passes that the iterative solver made, or 1.
    kernel_ : Kernel
    log_marginal_likelihood_value_ : float
        The log evidence of the normalised targets; an estimate unless the solver is "cholesky".
    n_features_in_, feature_names_in_
        As everywhere in scikit-learn."""


def documented(cls: type[Estimator]) -> type[Estimator]:
    """Put the shared parameters into a class's docstring."""
    parameters = PARAMETERS.replace("{own_parameters}", cls._OWN_PARAMETERS)
    cls.__doc__ = (cls.__doc__ or "").replace("{parameters}", parameters)
    return cls


class NTKEstimator(BaseEstimator):
    """A Gaussian process on real targets, which subclasses derive from y."""

    _OWN_PARAMETERS = ""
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
        tol: str | float = "auto",
        max_iter: int = 300,
        random_state: RandomState = 0,
        verbose: bool = False,
        tune_kernel: bool = False,
        warm_start: bool = False,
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
        self.tune_kernel = tune_kernel
        self.warm_start = warm_start

    def _fit_by(self: Estimator, read: Reader[Estimator], X: Data) -> Estimator:
        """Fit a copy, so that a failure changes nothing."""
        draft = shallow_copy(self)
        checked = settings.read(self, on_cluster=dask_arrays.is_dask(X))
        X = checks.present(X, "X")
        if settings.is_precomputed(self):
            known, rows = precomputed.read(X)
            checked = checked.keeping(known)._replace(inspect_rows=False)
        else:
            rows = structure.flattened(checked.kernel, X)
            if checks.has_images(rows):
                raise ValueError(
                    f"X has {np.ndim(rows)} axes, but this kernel takes rows. Flatten each image, "
                    "or pass a convolutional kernel, such as kernel=Network.myrtle(shape).ntk()."
                )
            checked = checked.for_input(X)
        draft._tune(read(draft, rows, checked, True), checked)
        if settings.is_precomputed(self):
            validate_data(draft, X, skip_check_array=True)  # the features are the matrix's columns
        elif draft._takes_items:
            del draft.n_features_in_
            if self.noise == "auto" and any(p.sees_only_noise() for p in draft._processes):
                warn(
                    "With this kernel the evidence sees only noise in y, so the model is nearly "
                    "constant. Search the network's settings, or fix the noise, as in noise=0.1."
                )
        self.__dict__ = draft.__dict__
        return self

    def _partial_fit_by(self: Estimator, read: Reader[Estimator], X: Data) -> Estimator:
        """As `_fit_by`, but add to any earlier rows."""
        if not hasattr(self, "_processes"):
            return self._fit_by(read, X)
        self._require_kernel("partial_fit", "the new rows' own kernel")
        draft = shallow_copy(self)
        checked = settings.read(self, on_cluster=dask_arrays.is_dask(X))
        rows = structure.flattened(self._prior.kernel, checks.present(X, "X"))
        whole = growth.joined(self._processes, read(draft, rows, checked, False))
        if growth.needs_tuning(self._processes, whole):
            draft._tune(whole, checked.for_input(X))
        else:
            draft._adopt(growth.extend(self._processes, whole, checked))
        self.__dict__ = draft.__dict__
        return self

    def _tune(self, problem: Problem, settings: Settings) -> None:
        """Fit afresh, and set the public attributes."""
        earlier = getattr(self, "_processes", ()) if self.warm_start else ()
        self._per_target = settings.per_target
        self._adopt(fitting.fit(problem, settings, earlier))
        priors = [process.solver.prior for process in self._processes]
        is_ours = settings.kernel is None
        for name in ("depth", "input_bias", "bias"):
            tuned = [getattr(prior.kernel, name) if is_ours else None for prior in priors]
            setattr(self, name + "_", self._attribute(tuned))
        has_scales = settings.learn_scales or settings.given_scales is not None
        scales = [prior.kernel.feature_scales if has_scales else None for prior in priors]
        self.feature_scales_ = self._attribute(scales)
        self.origin_ = copy.copy(priors[0].kernel.origin) if is_ours else None
        self.noise_ = self._attribute([prior.noise for prior in priors])

    def _adopt(self, processes: list[Process]) -> None:
        """Take these processes, and set the attributes that depend on their rows."""
        self._processes = processes
        solvers = [process.solver for process in processes]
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
        """The first process's prior. Any given kernel takes the same input in all."""
        return self._processes[0].solver.prior

    @property
    def _is_precomputed(self) -> bool:
        """Whether the fit had a matrix in the place of rows."""
        return self._prior.known is not None and self._prior.known.is_precomputed

    @property
    def _takes_items(self) -> bool:
        """Whether the fit had graphs, sequences or nodes in the place of rows."""
        return structure.takes_items(self._prior.kernel)

    def _require_kernel(self, what: str, needs: str) -> None:
        """Raise if the fit had only a matrix, which is not enough for something."""
        check_is_fitted(self)
        if self._is_precomputed:
            raise precomputed.refusal(what, needs)

    def _is_few_plain_rows(self, X: Data) -> bool:
        """Return whether X would pass scikit-learn's checks unchanged. They cost more than a row."""
        return (
            type(X) is np.ndarray
            and X.dtype == np.float64
            and X.shape[1:] == (getattr(self, "n_features_in_", None),)
            and 0 < X.size <= _FEW_VALUES
            and not hasattr(self, "feature_names_in_")
            and bool(np.isfinite(X).all())
        )

    def _test_rows(self, X: Data) -> Rows:
        if self._is_few_plain_rows(X):
            return X
        check_is_fitted(self)
        X = structure.flattened(self._prior.kernel, checks.present(X, "X"))
        if self._is_precomputed:
            precomputed.check_test_matrix(X, self.n_features_in_)
        with naming_raw_columns(X):
            return validate_data(self, X, reset=False, **ROWS)

    def _means(self, process: Process, X: Rows) -> Floats:
        """Return a process's means, given the result of `_test_rows`."""
        return precomputed.means(process, X) if self._is_precomputed else process.means(X)

    def _lazily(self, method: str, X: Data, **keywords: bool) -> Result:
        """Apply a method that predicts to each chunk of a Dask array."""
        check_is_fitted(self)
        X = structure.flattened(self._prior.kernel, X)
        known_row = arrays.dense(self._processes[0].solver.data.X[:1])  # costs no new entries
        return dask_arrays.by_rows(self, method, X, known_row, **keywords)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = settings.is_precomputed(self)
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def __getstate__(self) -> State:
        return storage.dump(self.__dict__)

    def __setstate__(self, state: State) -> None:
        self.__dict__.update(storage.load(state))
