"""The nodes of a skeleton, and the checked list of steps that they become."""

import dataclasses
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .._util import checks
from .._util.typing import Floats
from ._activations import Activation, ActivationLike, as_activation


@dataclasses.dataclass(frozen=True)
class Input:
    """A group of the data's columns, in a skeleton.

    Parameters
    ----------
    columns : list of int, optional
        By position; by default all.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Input
    >>> Network({"x": Input([1])}).nngp()([[9.0, 2.0]]).round(9)
    array([[4.]])
    """

    columns: Iterable[int] | None = None


@dataclasses.dataclass(frozen=True)
class Layer:
    """A dense layer on the concatenation of its parents, and then any activation.

    Parameters
    ----------
    parents : list of names
        Of other nodes.
    activation : str, callable or Activation, optional
    weight_std, bias_std : float, optional
        By default the network's. A layer's own stay fixed in any tuning.

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Input, Layer
    >>> Network({"x": Input(), "h": Layer(["x"], "relu")}).nngp()([[2.0]]).round(9)
    array([[2.]])
    """

    parents: Iterable[Hashable]
    activation: ActivationLike | None = None
    weight_std: float | None = None
    bias_std: float | None = None

    def _own_scales(self) -> tuple[float | None, float | None]:
        weight, bias = self.weight_std, self.bias_std
        return (
            None if weight is None else checks.real(weight, "weight_std", positive=True),
            None if bias is None else checks.real(bias, "bias_std"),
        )


@dataclasses.dataclass(frozen=True)
class Sum:
    """The sum of its parents, without weights, and then any activation.

    The parents must be independent Gaussians: layers without an activation, or
    sums of such, with none counted twice. One parent gives a bare activation.

    Parameters
    ----------
    parents : list of names
        Of other nodes.
    activation : str, callable or Activation, optional

    Examples
    --------
    >>> from fastntk import Network
    >>> from fastntk.networks import Input, Layer, Sum
    >>> nodes = {"x": Input(), "a": Layer(["x"]), "b": Layer(["x"]), "sum": Sum(["a", "b"])}
    >>> Network(nodes).nngp()([[1.0]]).round(9)
    array([[2.]])
    """

    parents: Iterable[Hashable]
    activation: ActivationLike | None = None


Node = Input | Layer | Sum


class Step(NamedTuple):
    """An "input", "dense" or "sum" of earlier steps, and then any activation."""

    kind: str
    name: Hashable
    parents: tuple[int, ...] = ()
    activation: Activation | None = None
    columns: tuple[int, ...] | None = None
    weight_std: float | None = None  # None for the network's
    bias_std: float | None = None


def _parents(name: Hashable, node: object, nodes: Mapping[Hashable, Node]) -> list[Hashable]:
    if not isinstance(node, Node):
        raise TypeError(f"Node {name!r} must be an Input, a Layer or a Sum, not {node!r}.")
    if isinstance(node, Input):
        return []
    parents: list[Hashable] = (
        [node.parents] if isinstance(node.parents, str | int) else list(node.parents)
    )
    if not parents:
        raise ValueError(f"Node {name!r} has no parents; give it at least one.")
    for parent in parents:
        if parent not in nodes:
            raise ValueError(
                f"Node {name!r} has the unknown parent {parent!r}; define it or drop it."
            )
    return parents


def _depth_first(
    parents: Mapping[Hashable, list[Hashable]], roots: Iterable[Hashable]
) -> list[Hashable]:
    """Sort topologically, depth first, so that few intermediate values are needed at once."""
    done: dict[Hashable, None] = {}
    for root in roots:
        path = {root: iter(parents[root])}
        while path:
            name = next(reversed(path))
            for parent in path[name]:
                if parent in path:
                    names = list(path)
                    cycle = [*names[names.index(parent) :], parent]
                    raise ValueError(f"The nodes form a cycle: {' ← '.join(map(repr, cycle))}.")
                if parent not in done:
                    path[parent] = iter(parents[parent])
                    break
            else:
                del path[name]
                done[name] = None
    return list(done)


def _columns(name: Hashable, node: Input) -> tuple[int, ...] | None:
    if node.columns is None:
        return None
    given = node.columns if isinstance(node.columns, Iterable) else [node.columns]
    columns = tuple(checks.whole(column, f"A column of input {name!r}") for column in given)
    if not columns:
        raise ValueError(f"Input {name!r} has no columns; give it at least one.")
    return columns


def lower(nodes: Mapping[Hashable, Node]) -> tuple[Step, ...]:
    """Check a skeleton, and return its steps, the last being the read-out."""
    if not isinstance(nodes, Mapping):
        raise TypeError(
            f"nodes must be a dictionary from names to nodes, not a {type(nodes).__name__}."
        )
    parents = {name: _parents(name, node, nodes) for name, node in nodes.items()}
    used = {parent for own in parents.values() for parent in own}
    ends = [name for name in nodes if name not in used]
    order = _depth_first(parents, [*ends, *nodes])
    if len(ends) != 1:
        raise ValueError(
            f"A network needs one last node, but has {ends or 'none'}; join them in a Layer."
        )

    steps: list[Step] = []
    position = {name: index for index, name in enumerate(order)}
    for name in order:
        node = nodes[name]
        if isinstance(node, Input):
            steps.append(Step("input", name, columns=_columns(name, node)))
            continue
        kind = "sum" if isinstance(node, Sum) else "dense"
        indices = tuple(position[parent] for parent in parents[name])
        activation = None if node.activation is None else as_activation(node.activation)
        scales = node._own_scales() if isinstance(node, Layer) else (None, None)
        steps.append(Step(kind, name, indices, activation, None, *scales))
    return (*steps, Step("dense", "read-out", (len(steps) - 1,)))


def widths_of(steps: Sequence[Step], width: object) -> tuple[int, ...]:
    """Return that of each hidden dense layer and 0 for other steps, given one for all or for each name."""
    widths = []
    for step in steps[:-1]:
        own = width.get(step.name) if isinstance(width, Mapping) else width
        is_dense = step.kind == "dense"
        widths.append(checks.whole(own, f"The width of layer {step.name!r}", 1) if is_dense else 0)
    return (*widths, 0)


def standard_width(steps: Sequence[Step], widths: Sequence[int], position: int) -> int:
    """Return that of a step, or 0 for an input."""
    while steps[position].kind == "sum":
        position = steps[position].parents[0]
    return widths[position]


def hidden_depth(steps: Iterable[Step]) -> int:
    """Return the number of dense layers on the deepest path, not counting the read-out."""
    depths: list[int] = []
    for step in steps:
        deepest = max((depths[parent] for parent in step.parents), default=0)
        depths.append(deepest + (step.kind == "dense"))
    return depths[-1] - 1


def select(step: Step, X: Floats) -> Floats:
    """Return an input's columns of X."""
    if step.columns is None:
        return X
    if max(step.columns) >= X.shape[1]:
        raise ValueError(
            f"Input {step.name!r} reads column {max(step.columns)}, but X has only {X.shape[1]} features."
        )
    return X[:, np.array(step.columns)]
