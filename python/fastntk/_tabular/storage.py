"""The pickle format of the estimators for tables: plain arrays, numbers and parameters.

A change to what is stored needs a new FORMAT_VERSION, a migration from the last
one, and a sample in tests/stored.
"""

import dataclasses

from .._gp.observations import Observations, TargetScale
from .._gp.prior import Prior
from .._gp.solvers.neighbors import Neighbors
from .._util.typing import State
from .encoding import Encoding, Feature, Source
from .experts import Expert, Member
from .kernel import TableKernel
from .spread import Basis, Spread
from .stacking import Average, Logarithm, Softmax

FORMAT_VERSION = 2  # the first in which these estimators exist

#: A record is stored as a dict of its fields, and of one of these names under _KIND.
_RECORDS: dict[str, type] = {
    "average": Average,
    "basis": Basis,
    "encoding": Encoding,
    "expert": Expert,
    "feature": Feature,
    "kernel": TableKernel,
    "logarithm": Logarithm,
    "member": Member,
    "neighbors": Neighbors,
    "observations": Observations,
    "prior": Prior,
    "softmax": Softmax,
    "source": Source,
    "spread": Spread,
    "targets": TargetScale,
}
_NAMES = {record: name for name, record in _RECORDS.items()}
_KIND = "record"


def dump(attributes: State) -> State:
    """Return the state to pickle, given an estimator's attributes. The private ones hold the records."""
    state = {name: _plain(value) if name[0] == "_" else value for name, value in attributes.items()}
    return {**state, "format_version": FORMAT_VERSION}


def load(state: State) -> State:
    """Return an estimator's attributes, given its pickled state."""
    state = dict(state)
    if (version := state.pop("format_version", None)) != FORMAT_VERSION:
        raise ValueError(
            f"This estimator was stored in format {version}, but this fastntk reads formats up to "
            f"{FORMAT_VERSION}; upgrade fastntk to open it."
        )
    return {name: _rebuilt(value) if name[0] == "_" else value for name, value in state.items()}


def _fields(record: object) -> State:
    if isinstance(record, TableKernel):
        return record.get_params()
    if dataclasses.is_dataclass(record):
        return {field.name: getattr(record, field.name) for field in dataclasses.fields(record)}
    return record._asdict()  # type: ignore[attr-defined]


def _plain(value: object) -> object:
    if type(value) is list:
        return [_plain(item) for item in value]
    if type(value) not in _NAMES:
        return value
    fields = {name: _plain(field) for name, field in _fields(value).items()}
    return {_KIND: _NAMES[type(value)], **fields}


def _rebuilt(value: object) -> object:
    if type(value) is list:
        return [_rebuilt(item) for item in value]
    if not (type(value) is dict and _KIND in value):
        return value
    fields = {name: _rebuilt(field) for name, field in value.items() if name != _KIND}
    return _RECORDS[value[_KIND]](**fields)
