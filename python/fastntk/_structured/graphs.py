"""The estimators for graphs and molecules."""

from collections.abc import Mapping, Sequence

from .._inputs import graphs, molecules
from .._inputs.items import Items, listed
from .._util import checks
from .._util.typing import Data, RandomState, State
from .base import StructuredClassifier, StructuredEstimator, StructuredRegressor, documented


class _OfGraphs(StructuredEstimator):
    _INPUT_PARAMETERS = """node_attributes, edge_attributes : name or list of names, optional
        The attributes to use; by default all. Text and booleans are labels, floats and vectors
        are numbers, and integers are both. An edge's "weight" is always its weight."""
    node_attributes: Data
    edge_attributes: Data

    def _read_first(self, X: Data) -> tuple[Items, State]:
        given, wanted = _listed(X), self._wanted()
        is_chemical = molecules.are_molecules(given)
        descriptors = list(molecules.descriptor_functions()) if is_chemical else []
        items, of_nodes, of_edges = graphs.described(*self._read(given, descriptors), None, None)
        graphs.require(wanted.nodes, of_nodes, "node")
        graphs.require(wanted.edges, of_edges, "edge")
        optional = {"node_attributes": of_nodes.optional, "edge_attributes": of_edges.optional}
        return items, {"descriptors": descriptors, **optional}

    def _read_later(self, X: Data) -> Items:
        given, descriptors = _listed(X), self._reading.get("descriptors", [])
        if molecules.are_molecules(given) and not descriptors:
            raise ValueError("X holds text or molecules, but the model was fitted to graphs.")
        fitted = map(self._fitted, ("node_attributes", "edge_attributes"))
        return graphs.described(*self._read(given, descriptors), *fitted)[0]

    def _fitted(self, field: str) -> graphs.Fitted:
        attributes = self._model.description["encoder"]["graphs"][field]
        kinds = [(attribute["name"], attribute["kind"]) for attribute in attributes]
        return graphs.Fitted(kinds, self._reading.get(field, ()))

    def _wanted(self) -> graphs.Wanted:
        return graphs.Wanted(
            graphs.names_setting(self.node_attributes, "node_attributes"),
            graphs.names_setting(self.edge_attributes, "edge_attributes"),
        )

    def _read(
        self, given: Sequence[Data], descriptors: Sequence[str]
    ) -> tuple[list[graphs.Graph], graphs.Extras]:
        """Read molecules if there are `descriptors`, and else graphs."""
        wanted = self._wanted()
        if not descriptors:
            return graphs.read_each(given, wanted), graphs.Extras()
        if wanted.nodes is not None or wanted.edges is not None:
            raise ValueError(
                "Molecules bring their own attributes; leave node_attributes and edge_attributes out."
            )
        return molecules.read(given, descriptors, bool(self.verbose))


def _listed(X: Data) -> Sequence[Data]:
    if hasattr(X, "columns") and len(names := checks.column_names(X)) > 1:
        raise ValueError(
            f"X has the columns {names[:10]}; pass the one with the molecules or graphs."
        )
    return listed(X, "graphs or molecules")


@documented
class GraphClassifier(StructuredClassifier, _OfGraphs):
    """Classification of graphs or molecules, with calibrated probabilities and nothing to tune.

    X is a list of NetworkX graphs, of adjacencies, or of tuples (adjacency, node_features) or
    (adjacency, node_features, edge_labels). With the extra `chem`, it may hold SMILES or RDKit's
    molecules. It blends the NTKs of graph networks and, for molecules, of dense ones on their
    descriptors and fragments. The time grows with the square of the number of all nodes.

    {parameters}

    Examples
    --------
    >>> import networkx as nx
    >>> from fastntk import GraphClassifier
    >>> graphs = [make(n) for n in range(4, 14) for make in (nx.cycle_graph, nx.path_graph)]
    >>> GraphClassifier().fit(graphs, ["ring", "chain"] * 10).predict([nx.cycle_graph(20)]).tolist()
    ['ring']
    """

    def __init__(
        self,
        *,
        node_attributes: Data = None,
        edge_attributes: Data = None,
        class_weight: str | Mapping[object, float] | None = None,
        max_memory: str | float | None = None,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.node_attributes = node_attributes
        self.edge_attributes = edge_attributes
        self.class_weight = class_weight
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose


@documented
class GraphRegressor(StructuredRegressor, _OfGraphs):
    """Regression on graphs or molecules, with calibrated intervals and nothing to tune.

    X is a list of NetworkX graphs, of adjacencies, or of tuples (adjacency, node_features) or
    (adjacency, node_features, edge_labels). With the extra `chem`, it may hold SMILES or RDKit's
    molecules. It blends the NTKs of graph networks and, for molecules, of dense ones on their
    descriptors and fragments. The time grows with the square of the number of all nodes.

    {parameters}

    Examples
    --------
    >>> from fastntk import GraphRegressor
    >>> alkanes = ["C" * carbons for carbons in (4, 5, 6, 8, 9, 10)]
    >>> model = GraphRegressor().fit(alkanes, [-1, 36, 69, 126, 151, 174])  # boiling points
    >>> model.predict(["CCCCCCC"]).round(-1)
    array([100.])
    """

    def __init__(
        self,
        *,
        node_attributes: Data = None,
        edge_attributes: Data = None,
        max_memory: str | float | None = None,
        random_state: RandomState = 0,
        verbose: bool = False,
    ) -> None:
        self.node_attributes = node_attributes
        self.edge_attributes = edge_attributes
        self.max_memory = max_memory
        self.random_state = random_state
        self.verbose = verbose
