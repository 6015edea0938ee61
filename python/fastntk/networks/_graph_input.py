"""A user's graph, as the core reads it; see network.GraphRows."""

import hashlib
import numbers
from collections.abc import Hashable

import numpy as np
from scipy import sparse

from .._util import arrays, checks
from .._util.typing import Data, Floats
from ._items import WIDTH, EncodedItem, finite_numbers

_DEGREE_DIGITS = 9  # so that the order in which weights are summed makes no difference


def encode(graph: Data, node_attribute: Hashable | None) -> EncodedItem:
    """Check a NetworkX graph, a pair of an adjacency and the nodes' features, or an adjacency."""
    adjacency, features = _parts(graph, node_attribute)
    edges = _edges(adjacency)
    if features is None and node_attribute is not None:
        raise ValueError(
            f"there is only an adjacency, which lacks the attribute {node_attribute!r}; "
            "pass a NetworkX graph, or a pair (adjacency, node_features)"
        )
    nodes = edges.shape[0]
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


def _parts(graph: Data, node_attribute: Hashable | None) -> tuple[Data, Data | None]:
    if graph is None:
        raise ValueError("there is only None; drop it")
    if _is_networkx(graph):
        return _from_networkx(graph, node_attribute)
    is_pair = isinstance(graph, list | tuple) and len(graph) == 2
    if is_pair and _is_networkx(graph[0]):
        return _from_networkx(graph[0], None)[0], graph[1]
    if is_pair and _is_matrix(graph[0]):  # an adjacency of two nodes may be a list of two rows
        return graph[0], graph[1]
    return graph, None


def _is_networkx(graph: Data) -> bool:
    return hasattr(graph, "adj") and hasattr(graph, "nodes")


def _is_matrix(data: Data) -> bool:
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


def _edges(adjacency: Data) -> sparse.coo_array:
    """Return the entries off the diagonal, row by row."""
    matrix = adjacency if sparse.issparse(adjacency) else finite_numbers(adjacency, "the adjacency")
    if 0 in matrix.shape:
        raise ValueError("there are no nodes; drop it")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"the adjacency has shape {matrix.shape}, but must be square; "
            "a graph is a pair (adjacency, node_features), or a NetworkX graph"
        )
    entries = sparse.coo_array(matrix)
    weights = finite_numbers(entries.data, "the adjacency")
    if (weights < 0).any():
        raise ValueError("the adjacency has a negative weight; weights must be at least 0")
    kept = (entries.row != entries.col) & (weights > 0)
    edges = sparse.coo_array((weights[kept], (entries.row[kept], entries.col[kept])), matrix.shape)
    edges.sum_duplicates()
    return edges


def _features(features: Data, nodes: int) -> tuple[Floats, int]:
    """Return (features, width), or (a code for each node's label, 0) for labelled nodes."""
    given = arrays.dense(features) if sparse.issparse(features) else features
    are_labels = _are_labels(checks.present(given, "the node features"))
    values = (
        np.array([_label_number(label) for label in given])
        if are_labels
        else finite_numbers(given, "the node features")
    )
    if values.ndim not in (1, 2) or len(values) != nodes or not values.size:
        raise ValueError(
            f"the node features have shape {values.shape}, but need a row or a label "
            f"for each of {nodes} nodes"
        )
    return values, 0 if are_labels else values.size // nodes


def _are_labels(features: Data) -> bool:
    if not isinstance(features, list | tuple) and np.ndim(features) != 1:
        return False
    others = [v for v in features if not isinstance(v, str | numbers.Integral | np.bool_)]
    if others and any(isinstance(value, str) for value in features):
        raise ValueError(f"a node's label is {others[0]!r} among text; give every node a label")
    return not others


def _label_number(label: Data) -> float:
    """Map a label to a number that is exact in float64 and the same in every process."""
    if not isinstance(label, str) and abs(int(label)) < 2**52:
        return float(label)
    digest = hashlib.sha256(str(label).encode(errors="backslashreplace")).digest()
    return float(2**52 + (int.from_bytes(digest[:8], "big") >> 12))
