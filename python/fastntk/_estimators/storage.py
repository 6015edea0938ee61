"""How an estimator is stored: in a pickle, and in a model file. Both hold its model's description.

A change to what a pickle holds needs a new FORMAT_VERSION, a migration from the last
one, and a sample in tests/stored.
"""

from collections.abc import Callable, Mapping
from typing import ClassVar, TypeVar

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._native.model import Description, Model, Path
from .._util import tagged_json
from .._util.typing import State

FORMAT_VERSION = 3

#: Brings an estimator's pickled state from one format to the next, in place.
Migration = Callable[[State, BaseEstimator], None]
Stored = TypeVar("Stored", bound="StoredEstimator")


class PickledEstimator(BaseEstimator):
    """An estimator whose fit is a model of the core."""

    _MODEL: ClassVar[type[Model]]
    _MIGRATIONS: ClassVar[Mapping[int, Migration]]  # by the format that each reads
    _model: Model

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __getstate__(self) -> State:
        state = {**vars(self), "format_version": FORMAT_VERSION}
        if "_model" in state:
            state["model"] = state.pop("_model").state()
        return state

    def __setstate__(self, state: State) -> None:
        state = dict(state)
        version = state.pop("format_version", None)
        if version not in (*self._MIGRATIONS, FORMAT_VERSION):
            raise ValueError(
                f"This estimator was stored in format {version}, but this fastntk reads formats up to "
                f"{FORMAT_VERSION}; upgrade fastntk to open it."
            )
        for older in range(version, FORMAT_VERSION):
            self._MIGRATIONS[older](state, self)
        if "model" in state:
            state["_model"] = self._MODEL(**state.pop("model"))
        self.__dict__.update(state)


class StoredEstimator(PickledEstimator):
    """One that also has a model file."""

    def _file_fields(self) -> State:
        """Return what `_adopt_file` needs beyond the description, with "parameters" among that."""
        raise NotImplementedError

    def _adopt_file(self, description: Description, fields: State) -> None:
        """Become fitted. There are no `fields` if Go has fitted the model."""
        raise NotImplementedError

    def save(self, path: Path) -> None:
        """Write the fitted model to a file that `fastntk.load` and Go open, without running any code.

        The file holds the training rows. The path gets either the whole file, or keeps what it
        had. A model on a product of kernels, or on one from outside fastntk, needs a pickle.

        Parameters
        ----------
        path : str or path

        Examples
        --------
        >>> import fastntk, pathlib, tempfile
        >>> model = fastntk.NTKClassifier().fit([[0], [1], [8], [9]], list("aabb"))
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     model.save(pathlib.Path(folder, "model.ntk"))
        ...     fastntk.load(pathlib.Path(folder, "model.ntk")).predict([[7]]).tolist()
        ['b']
        """
        check_is_fitted(self)
        fields = {name: tagged_json.encoded(value) for name, value in self._file_fields().items()}
        self._model.save(path, fields)

    @classmethod
    def _from_file(cls: type[Stored], description: Description, python: State | None) -> Stored:
        fields = {name: tagged_json.decoded(value) for name, value in (python or {}).items()}
        stored = fields.get("parameters", {})  # a user's subclass may have had more
        estimator = cls(**{name: stored[name] for name in cls._get_param_names() if name in stored})
        estimator._adopt_file(description, fields)
        return estimator
