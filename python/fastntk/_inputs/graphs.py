"""Graphs with any attributes at their nodes and edges, as the typed columns that the core takes."""

import itertools
import numbers
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._native import tables
from .._native.call import Arguments
from .._tabular.schema import category
from .._util import arrays, checks
from .._util.arrays import plain
from .._util.typing import Data, Floats, Rows
from ..networks import _graph_input
from .items import Items, starts

#: By each attribute's name, a cell for each node or edge: floats, or objects among which None is missing.
Attributes = dict[str, NDArray[Any]]
#: The name and the kind, "category" or "number", of each attribute that a model takes.
Kinds = Sequence[tuple[str, str]]


class Graph(NamedTuple):
    """A checked graph."""

    edges: _graph_input.Edges  # without loops
    at_nodes: Attributes
    at_edges: Attributes


class Wanted(NamedTuple):
    """The names of the attributes to read. None stands for all."""

    nodes: Collection[str] | None
    edges: Collection[str] | None


class Fitted(NamedTuple):
    """What a fit has found at the nodes, or at the edges."""

    kinds: Kinds
    optional: Collection[str]  # the attributes that some lacked


def names_setting(names: Data, parameter: str) -> list[str] | None:
    """Check an estimator's `node_attributes` or `edge_attributes`."""
    if names is None:
        return None
    listed = list(names) if isinstance(names, list | tuple | np.ndarray) else [names]
    if not all(isinstance(name, Hashable) for name in listed):
        raise ValueError(f"{parameter} must be None, a name or a list of names, not {names!r}.")
    return [str(name) for name in listed]


def read_each(given: Sequence[Data], wanted: Wanted) -> list[Graph]:
    """Check graphs of any form."""
    graphs = []
    for at, graph in enumerate(given):
        try:
            graphs.append(_read(graph, wanted))
        except ValueError as error:
            raise ValueError(f"In graph {at} of X, {error}.") from None
    return graphs


def _read(graph: Data, wanted: Wanted) -> Graph:
    edge_labels = None
    is_triple = isinstance(graph, list | tuple) and len(graph) == 3
    if is_triple and (_graph_input.is_networkx(graph[0]) or _graph_input.is_matrix(graph[0])):
        graph, edge_labels = graph[:2], graph[2]
    adjacency, features = _graph_input.parts(graph, None)
    edges = _graph_input.edges_of(adjacency)
    own = graph[0] if isinstance(graph, list | tuple) else graph
    at_nodes: Mapping[Any, Data] = {}
    at_edges: Mapping[Any, Data] = {}
    nodes: Sequence[Hashable] = range(edges.nodes)
    if _graph_input.is_networkx(own):
        nodes = list(own)
        at_nodes, at_edges = _networkx_attributes(own, edges)
    if features is not None:
        at_nodes = _named(features)
    if edge_labels is not None:
        at_edges = {"labels": _at_edges(edge_labels, edges, nodes)}
    return Graph(
        edges,
        _attributes(at_nodes, wanted.nodes, edges.nodes, "nodes"),
        _attributes(at_edges, wanted.edges, edges.data.size, "edges"),
    )


def _networkx_attributes(graph: Data, edges: _graph_input.Edges) -> tuple[Data, Data]:
    """Return those of the nodes and of the edges. Of parallel edges, the first gives its own."""
    nodes = list(graph)
    records = [graph[nodes[i]][nodes[j]] for i, j in zip(edges.row, edges.col, strict=True)]
    if graph.is_multigraph():
        records = [next(iter(parallel.values())) for parallel in records]
    at_edges = _by_name(records)
    at_edges.pop("weight", None)
    return _by_name([graph.nodes[node] for node in nodes]), at_edges


def _by_name(records: Sequence[Mapping[Any, Any]]) -> dict[Any, list[Any]]:
    names = dict.fromkeys(itertools.chain.from_iterable(records))
    return {name: [record.get(name) for record in records] for name in names}


def _named(features: Data) -> Mapping[Any, Data]:
    """Return the nodes' features by name."""
    if isinstance(features, Mapping):
        return features
    if hasattr(features, "columns"):
        return {name: features[name] for name in checks.column_names(features)}
    return {"features": arrays.dense(features) if sparse.issparse(features) else features}


def _at_edges(labels: Data, edges: _graph_input.Edges, nodes: Sequence[Hashable]) -> Data:
    """Return each edge's label, from a matrix or from a dict by the two ends."""
    if isinstance(labels, Mapping):
        known = set(nodes)
        for key in labels:
            if not (isinstance(key, tuple) and len(key) == 2 and known.issuperset(key)):
                raise ValueError(
                    f"the edge labels have the key {key!r}, which is no pair of nodes; "
                    "those of an adjacency are its positions, from 0 on"
                )
        ends = ((nodes[i], nodes[j]) for i, j in zip(edges.row, edges.col, strict=True))
        return [labels.get((i, j), labels.get((j, i))) for i, j in ends]
    matrix = labels.toarray() if sparse.issparse(labels) else np.asarray(labels)
    if matrix.shape[:2] != (square := (edges.nodes, edges.nodes)):
        raise ValueError(
            f"the edge labels have shape {matrix.shape}, but the adjacency {square}; "
            "pass such a matrix, or a dict by the two ends"
        )
    return matrix[edges.row, edges.col]


def _attributes(
    given: Mapping[Any, Data], wanted: Collection[str] | None, count: int, noun: str
) -> Attributes:
    attributes: Attributes = {}
    for key, values in given.items():
        if wanted is not None and str(key) not in wanted:
            continue
        values = checks.present(values, f"the attribute {key!r}")
        if not isinstance(values, Sized) or isinstance(values, str) or len(values) != count:
            raise ValueError(f"the attribute {key!r} needs a value for each of the {count} {noun}")
        attributes.update(_columns(str(key), values))
    return attributes


def _columns(name: str, values: Data) -> Iterator[tuple[str, NDArray[Any]]]:
    """Yield an attribute, or each entry of its vectors, in which integers are magnitudes."""
    cells = values if isinstance(values, list | np.ndarray) else np.asarray(values, object)
    if isinstance(cells, np.ndarray) and cells.dtype.kind in "biuf" and cells.ndim == 2:
        yield from ((f"{name}[{k}]", entries) for k, entries in enumerate(cells.T.astype(float)))
        return
    widths = {len(cell) if np.ndim(cell) else None for cell in cells if cell is not None}
    if len(widths) > 1:
        raise ValueError(f"the attribute {name!r} holds vectors of unequal lengths")
    width = widths.pop() if widths else None
    if width is None:
        yield name, np.fromiter(map(_or_none, cells), object, len(cells))
    for k in range(width or 0):
        entries = [None if cell is None else _or_none(cell[k]) for cell in cells]
        are_numbers = all(isinstance(entry, numbers.Real | None) for entry in entries)
        yield f"{name}[{k}]", np.fromiter(entries, object).astype(float if are_numbers else object)


def _or_none(cell: Any) -> Any:
    """Return a cell as a plain value, or None if it is missing."""
    cell = cell.item() if getattr(cell, "ndim", None) == 0 else cell
    is_missing = type(cell).__name__ == "NAType" or (isinstance(cell, float) and cell != cell)
    return None if is_missing else cell


def _joined(each: Sequence[Attributes], counts: Sequence[int]) -> Attributes:
    """Return the attributes of all graphs together. Those that a graph lacks are missing there."""
    names = sorted({name for attributes in each for name in attributes})
    return {
        name: np.concatenate(
            [own.get(name, np.full(n, np.nan)) for own, n in zip(each, counts, strict=True)]
        )
        for name in names
    }


def _kinds_of(attributes: Attributes) -> Kinds:
    """Integers may name something or measure it, so they count as both."""
    kinds = []
    for name, cells in attributes.items():
        present = [] if cells.dtype == float else [c for c in cells if _or_none(c) is not None]
        are_numbers = all(type(c) is not bool and isinstance(c, numbers.Real) for c in present)
        are_integers = bool(present) and all(isinstance(c, numbers.Integral) for c in present)
        if are_integers or not are_numbers:
            kinds.append((name, "category"))
        if are_numbers:
            kinds.append((name, "number"))
    return kinds


def _level(cell: Any) -> str:
    """Return a label's name. 6, 6.0 and "6" are the same."""
    if _or_none(cell) is None:
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _column(name: str, kind: str, cells: NDArray[Any]) -> Arguments:
    if kind == "category":
        places: dict[str, int] = {}
        codes = np.array([places.setdefault(_level(c), len(places)) for c in cells], np.int64)
        return category(list(places), codes)
    try:
        return ("number", plain(cells.astype(np.float64)))
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"The attribute {name!r} held numbers in the fit, and must do so now ({error})."
        ) from None


def _check_widths(each: Sequence[Attributes], fitted: Fitted | None) -> None:
    """Raise if the vectors of an attribute differ in length between the graphs, or from the fitted ones."""

    def widths(names: Iterable[str]) -> Counter[str]:
        return Counter(name.rpartition("[")[0] for name in set(names) if name.endswith("]"))

    expected = dict(widths(name for name, _ in fitted.kinds)) if fitted else {}
    for at, attributes in enumerate(each):
        for name, width in widths(attributes).items():
            if expected.setdefault(name, width) != width:
                raise ValueError(
                    f"In graph {at} of X, the attribute {name!r} has {width} entries, but "
                    f"{expected[name]} in others or in the fit; give all the same."
                )


def _table(
    each: Sequence[Attributes], counts: Sequence[int], fitted: Fitted | None
) -> tuple[Arguments, Fitted]:
    """Describe them as `table` in ntkcore/binding/tables.go reads them. The core names any that lack."""
    _check_widths(each, fitted)
    attributes, count = _joined(each, counts), sum(counts)
    if fitted is None:
        fitted = Fitted(
            _kinds_of(attributes), [name for name, cells in attributes.items() if _has_gaps(cells)]
        )
    for name, _ in fitted.kinds:
        if name in fitted.optional or not count:
            attributes.setdefault(name, np.full(count, np.nan))
    kinds = [(name, kind) for name, kind in fitted.kinds if name in attributes]
    columns = (_column(name, kind, attributes[name]) for name, kind in kinds)
    names = tables.names(name for name, _ in kinds)
    return (names, *itertools.chain.from_iterable(columns)), fitted


def _has_gaps(cells: NDArray[Any]) -> bool:
    if cells.dtype == float:
        return bool(np.isnan(cells).any())
    return any(_or_none(cell) is None for cell in cells)


def require(wanted: Collection[str] | None, found: Fitted, noun: str) -> None:
    """Raise unless a fit has found all the attributes that the user named."""
    names = {name for name, _ in found.kinds} | ({"weight"} if noun == "edge" else set())
    for name in wanted or ():
        if name not in names and f"{name}[0]" not in names:
            raise ValueError(f"No {noun} has the attribute {name!r}; check {noun}_attributes.")


class Extras(NamedTuple):
    """What is known of each whole graph."""

    descriptors: Floats = np.empty((0, 0))
    fragments: tuple[tuple[str, Rows], ...] = ()  # each kind's name and counts


def described(
    graphs: Sequence[Graph], extras: Extras, of_nodes: Fitted | None, of_edges: Fitted | None
) -> tuple[Items, Fitted, Fitted]:
    """Return the graphs with the attributes of a fit, or else with all; and which those are."""
    nodes, edges = [g.edges.nodes for g in graphs], [g.edges.data.size for g in graphs]
    at_nodes, of_nodes = _table([g.at_nodes for g in graphs], nodes, of_nodes)
    at_edges, of_edges = _table([g.at_edges for g in graphs], edges, of_edges)
    arguments = (
        starts(nodes),
        starts(edges),
        np.concatenate([g.edges.row for g in graphs], dtype=np.int64),
        np.concatenate([g.edges.col for g in graphs], dtype=np.int64),
        np.concatenate([g.edges.data for g in graphs], dtype=np.float64),
        *at_nodes,
        *at_edges,
        *tables.matrix(extras.descriptors),
        tables.names(name for name, _ in extras.fragments),
        *itertools.chain.from_iterable(tables.rows(counts) for _, counts in extras.fragments),
    )
    return Items(("graphs", *arguments), len(graphs)), of_nodes, of_edges
