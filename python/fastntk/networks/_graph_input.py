"""A user's graph, as the core reads it; see network.GraphRows."""

import hashlib
import numbers
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._util import arrays, checks
from .._util.typing import Data, Floats, Ints, Rows
from .._util.warn import warn
from ._items import WIDTH, EncodedItem, finite_numbers

_DEGREE_DIGITS = 9  # so that the order in which weights are summed makes no difference
_COUNTS = 4  # the numbers before an encoded graph's features
_FIRST_HASH = 2**52  # the labels from here on stand for text, or for larger integers


def encode(graph: Data, node_attribute: Hashable | None) -> EncodedItem:
    """Check a NetworkX graph, a pair of an adjacency and the nodes' features, or an adjacency."""
    adjacency, features = parts(graph, node_attribute)
    edges = edges_of(adjacency)
    if features is None and node_attribute is not None:
        raise ValueError(
            f"there is only an adjacency, which lacks the attribute {node_attribute!r}; "
            "pass a NetworkX graph, or a pair (adjacency, node_features)"
        )
    nodes = edges.nodes
    values: Data
    if features is None:
        values, width = np.bincount(edges.row, edges.data, nodes).round(_DEGREE_DIGITS), 0
    else:
        values, width = _features(features, nodes)
    listed = np.column_stack([edges.row, edges.col, edges.data])
    encoded = np.concatenate(
        [[nodes, width, len(listed), features is None], values.ravel(), listed.ravel()]
    )
    if len(encoded) > WIDTH:
        raise ValueError(f"the features and three times the edges are over {WIDTH:,} numbers")
    labels = "no node features" if features is None else "node labels"
    return EncodedItem(encoded, f"{width} features per node" if width else labels)


def parts(graph: Data, node_attribute: Hashable | None) -> tuple[Data, Data | None]:
    """Return the adjacency, and any features of the nodes."""
    if graph is None:
        raise ValueError("there is only None; drop it")
    if is_networkx(graph):
        return _from_networkx(graph, node_attribute)
    is_pair = isinstance(graph, list | tuple) and len(graph) == 2
    if is_pair and is_networkx(graph[0]):
        return _from_networkx(graph[0], None)[0], graph[1]
    if is_pair and is_matrix(graph[0]):  # an adjacency of two nodes may be a list of two rows
        return graph[0], graph[1]
    return graph, None


def is_networkx(graph: Data) -> bool:
    return hasattr(graph, "adj") and hasattr(graph, "nodes")


def is_matrix(data: Data) -> bool:
    if isinstance(data, list | tuple):
        return not data or isinstance(data[0], list | tuple | np.ndarray)
    return np.ndim(data) == 2


def _from_networkx(graph: Data, node_attribute: Hashable | None) -> tuple[Data, Data | None]:
    import networkx

    if not len(graph):
        raise ValueError("there are no nodes; drop it")
    try:
        adjacency = networkx.to_scipy_sparse_array(graph, dtype=np.float64, format="coo")
    except (TypeError, ValueError):
        raise ValueError("an edge's 'weight' is no number; convert or remove it") from None
    if node_attribute is None:
        return adjacency, None
    for node, attributes in graph.nodes(data=True):
        if attributes.get(node_attribute) is None:
            raise ValueError(
                f"node {node!r} lacks the attribute {node_attribute!r}; it has {list(attributes)}"
            )
    return adjacency, [value for _, value in graph.nodes(data=node_attribute)]


class Edges(NamedTuple):
    """The weights of a graph's edges, by the row and the column of each in the adjacency."""

    nodes: int
    row: Ints
    col: Ints
    data: Floats


def _entries(matrix: Data) -> tuple[Ints, Ints, Floats]:
    """Return the entries of a matrix, row by row and each once.

    SciPy's conversions take longer than a small graph's kernel.
    """
    if not sparse.issparse(matrix):
        row, col = np.nonzero(matrix)
        return row, col, matrix[row, col]
    if matrix.format != "csr" or not matrix.has_canonical_format:
        entries = sparse.coo_array(matrix)
        weights = finite_numbers(entries.data, "the adjacency")
        # A weight is the sum of its entries, of which some may be negative.
        matrix = sparse.csr_array((weights, (entries.row, entries.col)), matrix.shape)
    row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    stored = len(row)
    return row, matrix.indices[:stored], finite_numbers(matrix.data[:stored], "the adjacency")


def edges_of(adjacency: Data) -> Edges:
    """Return the entries off the diagonal, row by row."""
    matrix = adjacency if sparse.issparse(adjacency) else finite_numbers(adjacency, "the adjacency")
    if 0 in matrix.shape:
        raise ValueError("there are no nodes; drop it")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"the adjacency has shape {matrix.shape}, but must be square; "
            "a graph is a pair (adjacency, node_features), or a NetworkX graph"
        )
    row, col, weights = _entries(matrix)
    kept = (row != col) & (weights != 0)
    if (weights[kept] < 0).any():
        raise ValueError("the adjacency has a negative weight; weights must be at least 0")
    return Edges(matrix.shape[0], row[kept], col[kept], weights[kept])


def _features(features: Data, nodes: int) -> tuple[Floats, int]:
    """Return (features, width), or (a code for each node's label, 0) for labelled nodes."""
    given = arrays.dense(features) if sparse.issparse(features) else features
    are_labels = _are_labels(checks.present(given, "the node features"))
    values = _label_numbers(given) if are_labels else finite_numbers(given, "the node features")
    if values.ndim not in (1, 2) or len(values) != nodes or not values.size:
        raise ValueError(
            f"the node features have shape {values.shape}, but need a row or a label "
            f"for each of {nodes} nodes"
        )
    return values, 0 if are_labels else values.size // nodes


def _are_labels(features: Data) -> bool:
    if not isinstance(features, list | tuple) and np.ndim(features) != 1:
        return False
    if isinstance(features, np.ndarray) and features.dtype.kind in "biu":
        return True
    others = [v for v in features if not isinstance(v, str | numbers.Integral | np.bool_)]
    if others and any(isinstance(value, str) for value in features):
        raise ValueError(f"a node's label is {others[0]!r} among text; give every node a label")
    return not others


def _label_numbers(labels: Data) -> Floats:
    if isinstance(labels, np.ndarray) and labels.dtype.kind in "biu":
        values = labels.astype(np.float64)
        if (abs(values) < _FIRST_HASH).all():
            return values
    return np.array([_label_number(label) for label in labels])


def _label_number(label: Data) -> float:
    """Map a label to a number that is exact in float64 and the same in every process."""
    if not isinstance(label, str) and abs(int(label)) < _FIRST_HASH:
        return float(label)
    digest = hashlib.sha256(str(label).encode(errors="backslashreplace")).digest()
    return float(_FIRST_HASH + (int.from_bytes(digest[:8], "big") >> 12))


class _Labels(NamedTuple):
    """The labels in some encoded graphs, and the position of each one's graph."""

    values: Floats
    graphs: Ints
    are_degrees: bool


def _kind_of(labels: Floats) -> str:
    return "text" if (labels >= _FIRST_HASH).any() else "integers"


def _labels_in(rows: Rows) -> _Labels | None:
    """Return None unless there are graphs, and their nodes have labels."""
    rows = sparse.csr_array(rows)
    nodes, widths, _, by_degree = rows[:, :_COUNTS].toarray().T
    if not len(nodes) or widths.any():
        return None
    entries = rows.tocoo()
    is_label = (entries.col >= _COUNTS) & (entries.col < _COUNTS + nodes[entries.row])
    graphs = entries.row[is_label]
    # A sparse row leaves the label 0 out.
    with_zero = np.flatnonzero(np.bincount(graphs, minlength=len(nodes)) < nodes)
    values = np.concatenate([entries.data[is_label], np.zeros(len(with_zero))])
    return _Labels(values, np.concatenate([graphs, with_zero]), bool(by_degree.any()))


def warn_of_new_labels(fitted: Rows, rows: Rows) -> None:
    """Warn of encoded graphs that share no label with the fitted ones."""
    known = _labels_in(fitted)
    given = _labels_in(rows)
    if known is None or given is None or known.are_degrees != given.are_degrees:
        return  # the core refuses graphs of unlike forms
    familiar = given.graphs[np.isin(given.values, known.values)]
    unfamiliar = np.setdiff1d(given.graphs, familiar)
    if not len(unfamiliar):
        return
    known_kind = _kind_of(known.values)
    new_kind = _kind_of(given.values[given.graphs == unfamiliar[0]])
    if given.are_degrees:
        remedy = "Without labels, a node's label is its degree; give the nodes labels or features."
    elif new_kind != known_kind:
        remedy = f"The fitted labels are {known_kind}, but these are {new_kind}; convert them."
    else:
        remedy = "If they are not really new, spell them as in the fit; letter case counts."
    warn(
        f"In {len(unfamiliar)} of {rows.shape[0]} graphs of X, first in graph {unfamiliar[0]}, no "
        "node has a label that the model was fitted with, so only the edges inform the "
        f"prediction. {remedy}"
    )
