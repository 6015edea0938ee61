"""What the regressor and the classifier share."""

import copy
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from sklearn.base import clone
from sklearn.gaussian_process.kernels import Kernel
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._gp import fitting, kernels
from .._gp.model import ProcessModel
from .._gp.settings import Problem, Settings
from .._kernels import structure
from .._kernels.ntk import NeuralTangentKernel
from .._kernels.scaled import unscaled
from .._native.model import Description
from .._util import arrays, checks, dask_arrays
from .._util.copies import shallow_copy
from .._util.typing import Data, Floats, RandomState, Result, Rows, State
from . import migrations, precomputed, settings
from .raw import naming_raw_columns
from .storage import StoredEstimator

Estimator = TypeVar("Estimator", bound="NTKEstimator")

#: Checks rows and whatever else a call was given, for an estimator that it may change.
#: The last argument says whether this is the first data.
Reader = Callable[[Estimator, Data, bool], Problem]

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
        variance. 0 gives the minimum-norm interpolant. With "auto", targets of unlike noise
        get their own noises and kernels, and with "per_target" all do. The tuned attributes
        are then arrays, and `kernel_` a list, with one entry per target.
    feature_scales : None, "auto" or array of shape (features,), default=None
        Factors for the features. "auto" learns them by the evidence, on up to 2,000 rows.
    kernel : scikit-learn kernel or "precomputed", optional
        A kernel to use instead, such as `Network.dense(...).ntk()`. Its amplitude
        and the noise are fitted, and so is the weight of each term of a sum; `depth`,
        `input_bias` and `bias` must keep their defaults.
        With "precomputed", X is the kernel's matrix: (n, n) in `fit`, and (m, n) in
        predictions; `gram` computes one. With a kernel of graphs or sequences, X is a list of those.
    tune_kernel : bool, default=False
        Whether to tune the hyperparameters of `kernel` too, within their bounds and
        from their given values, on up to 2,000 rows.
    solver : "auto", "cholesky", "iterative" or "neighbors", default="auto"
        Exact; exact in the mean; or from each row's neighbours. "auto" takes the first up to 10,000
        rows, and the second up to 50,000, or 200,000 with over 20 features, as the memory allows.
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
    shared_noise_ : float
        The part of `noise_` that a row's copies share, and that no weight divides.
    feature_scales_ : ndarray or None
        The given or learned ones, or those that standardise features of which some drown others.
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


def _is_plain_vector(y: Data, length: int) -> bool:
    is_vector = type(y) is np.ndarray and y.shape == (length,)
    return is_vector and y.dtype.kind in "fi" and bool(np.isfinite(y).all())


class NTKEstimator(StoredEstimator):
    """scikit-learn's conventions over a gp.Model."""

    _OWN_PARAMETERS = ""
    _MODEL = ProcessModel
    _MIGRATIONS = migrations.MIGRATIONS
    _model: ProcessModel
    _per_target: bool  # whether the tuned attributes have an entry for each target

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
        checked = settings.read(self, X)
        rows = structure.flattened(checked.kernel, checks.present(X, "X"))
        if settings.is_precomputed(self):
            precomputed.check_matrix(rows)
        elif checks.has_images(rows):
            raise ValueError(
                f"X has {np.ndim(rows)} axes, but this kernel takes rows. Flatten each image, "
                "or pass a convolutional kernel, such as kernel=Network.myrtle(shape).ntk()."
            )
        earlier = getattr(self, "_model", None) if self.warm_start else None
        draft._adopt_tuned(fitting.fit(read(draft, rows, True), checked, earlier), checked)
        self.__dict__ = draft.__dict__
        return self

    def _partial_fit_by(self: Estimator, read: Reader[Estimator], X: Data) -> Estimator:
        """As `_fit_by`, but add to any earlier rows."""
        if not hasattr(self, "_model"):
            return self._fit_by(read, X)
        self._require_kernel("partial_fit", "the new rows' own kernel")
        draft = shallow_copy(self)
        checked = settings.read(self, X)
        rows = structure.flattened(self._kernel, checks.present(X, "X"))
        grown = fitting.extend(self._model, read(draft, rows, False), checked)
        if grown.tuned_rows == self._model.tuned_rows:
            draft._adopt(grown)
        else:
            draft._adopt_tuned(grown, checked)
        self.__dict__ = draft.__dict__
        return self

    def _validated(self, X: Data, y: Data, is_first: bool, **options: bool) -> tuple[Rows, Data]:
        """Return training data after scikit-learn's checks. The core copies a matrix of any type itself."""
        if not is_first and self._is_few_plain_rows(X) and _is_plain_vector(y, len(X)):
            return X, y
        dtype = "numeric" if settings.is_precomputed(self) else np.float64
        with naming_raw_columns(X):
            return validate_data(
                self, X, y, reset=is_first, accept_sparse="csr", dtype=dtype, **options
            )

    def _adopt(self, model: ProcessModel) -> None:
        """Take a model, and set the attributes that depend on its rows."""
        self._model = model
        evidences = (float(process["log_evidence"]) for process in model.processes)
        self.log_marginal_likelihood_value_ = sum(evidences)
        self.solver_ = model.solver
        self.n_iter_ = max(process["passes"] for process in model.processes)

    def _adopt_tuned(self, model: ProcessModel, checked: Settings) -> None:
        """As `_adopt`, and set the attributes that depend on the tuning."""
        self._per_target = checked.per_target or len(model.processes) > 1
        has_scales = checked.learn_scales or checked.given_scales is not None
        if checked.kernel is None:  # the fit may have standardised the features
            has_scales = model.kernels[0].feature_scales is not None
        self._adopt(model)
        self._show_tuning(is_kernel_given=checked.kernel is not None, has_scales=has_scales)

    def _show_tuning(self, is_kernel_given: bool, has_scales: bool) -> None:
        tuned = self._model.kernels
        for name in ("depth", "input_bias", "bias"):
            values = [None if is_kernel_given else getattr(kernel, name) for kernel in tuned]
            setattr(self, name + "_", self._attribute(values))
        scales = [kernel.feature_scales if has_scales else None for kernel in tuned]
        self.feature_scales_ = self._attribute(scales)
        self.origin_ = None if is_kernel_given else copy.copy(tuned[0].origin)
        priors = self._model.priors
        self.noise_ = self._attribute([float(prior.unit_noise) for prior in priors])
        self.shared_noise_ = self._attribute([float(prior.shared_noise) for prior in priors])
        if self._takes_items:
            self.__dict__.pop("n_features_in_", None)

    def _attribute(self, per_process: Sequence[float | Floats | None]) -> Result:
        """Return a copy of what each process has tuned, in the form that users see."""
        if self._per_target and per_process[0] is not None:
            return np.array(per_process)[self._model.process_of_target]
        return copy.copy(per_process[0])

    @property
    def kernel_(self) -> Kernel:
        """The tuned covariance of the normalised targets: constant * kernel + white noise."""
        check_is_fitted(self)
        tuned = [prior.as_kernel() for prior in self._model.priors]
        if not self._per_target:
            return clone(tuned[0])
        return [clone(tuned[k]) for k in self._model.process_of_target]

    @property
    def _kernel(self) -> Kernel:
        """The first process's kernel. Any given kernel takes the same input in all."""
        return self._model.kernels[0]

    @property
    def _takes_items(self) -> bool:
        """Whether the fit had graphs, sequences or nodes in the place of rows."""
        return structure.takes_items(self._kernel)

    def _require_kernel(self, what: str, needs: str) -> None:
        """Raise if the fit had only a matrix, which is not enough for something."""
        check_is_fitted(self)
        if self._model.is_precomputed:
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
        X = structure.flattened(self._kernel, checks.present(X, "X"))
        structure.inspect_new_rows(self._kernel, self._model.rows, X)
        if self._model.is_precomputed:
            precomputed.check_test_matrix(X, self.n_features_in_)
        with naming_raw_columns(X):
            return validate_data(self, X, reset=False, accept_sparse="csr", dtype=np.float64)

    def _lazily(self, method: str, X: Data, **keywords: bool) -> Result:
        """Apply a method that predicts to each chunk of a Dask array."""
        check_is_fitted(self)
        X = structure.flattened(self._kernel, X)
        known_row = arrays.dense(self._model.rows[:1])  # costs no new entries
        return dask_arrays.by_rows(self, method, X, known_row, **keywords)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = settings.is_precomputed(self)
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _file_fields(self) -> State:
        is_kernel_given = self.depth_ is None
        return {
            "parameters": {**self.get_params(deep=False), "kernel": None},
            "is_kernel_given": is_kernel_given,
            "has_scales": self.feature_scales_ is not None,
            "has_feature_names": hasattr(self, "feature_names_in_"),
            "per_target": self._per_target,
            "input": kernels.Input.of(self._kernel),
        }

    def _adopt_file(self, description: Description, fields: State) -> None:
        given = kernels.Input(*fields.get("input", ()))
        tuned = [kernels.described(each["kernel"], given) for each in description["processes"]]
        model, first = ProcessModel(description, tuned), tuned[0]
        is_ntk = type(first) is NeuralTangentKernel and first.normalize
        is_kernel_given = fields.get("is_kernel_given", not is_ntk)
        has_scales = fields.get("has_scales", is_ntk and first.feature_scales is not None)
        if model.is_precomputed:
            self.kernel = precomputed.NAME
        elif is_kernel_given:
            self.kernel = clone(unscaled(first) if has_scales else first)
        self.n_features_in_ = model.features
        if fields.get("has_feature_names", "feature_names" in description):
            self.feature_names_in_ = np.array(description["feature_names"], dtype=object)
        self._per_target = bool(fields.get("per_target")) or len(tuned) > 1
        self._adopt(model)
        self._show_tuning(is_kernel_given, has_scales)
