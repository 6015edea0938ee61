"""Graph networks, and their kernels between graphs and between nodes."""

import dataclasses
from collections.abc import Hashable

import numpy as np
from numpy.typing import DTypeLike

from .._kernels.base import OwnKernel, checked_pair
from .._native import tables
from .._native.abi import Out
from .._native.call import LONG, Arguments, call
from .._util import checks, memory
from .._util.typing import Data, Floats, Ints, Result, Rows, State
from . import _graph_input
from ._items import EncodedItem, ItemKernel, as_rows, described, is_ntk
from ._kernel import dtype_name

_AGGREGATIONS = ("sum", "mean", "symmetric")  # in the order of network.Aggregation
_MAX_DEPTH = 1000  # network.MaxGraphDepth
_BYTES_PER_PAIR = 40  # of nodes, while their kernel is computed


def _arguments(kernel: "GraphKernel | NodeKernel", at_every_depth: bool = False) -> Arguments:
    """Check the parameters, and describe them as ntkcore/binding/networks.go reads them."""
    blocks = checks.whole(kernel.blocks, "blocks", 0, _MAX_DEPTH)
    layers = checks.whole(kernel.layers, "layers", 1, _MAX_DEPTH // max(blocks, 1))
    if kernel.aggregate not in _AGGREGATIONS:
        raise ValueError(f"aggregate must be one of {_AGGREGATIONS}, not {kernel.aggregate!r}.")
    flags = checks.flag(kernel.jumping, "jumping"), checks.flag(kernel.normalize, "normalize")
    is_single = isinstance(kernel, GraphKernel) and dtype_name(kernel.dtype) == "float32"
    choices = (is_single, is_ntk(kernel.kind), at_every_depth)
    return (blocks, layers, _AGGREGATIONS.index(kernel.aggregate), *flags, *choices)


@dataclasses.dataclass(frozen=True)
class GraphNetwork:
    """An infinitely wide graph network. Make one with `Network.graph`.

    Parameters
    ----------
    blocks, layers, aggregate, jumping, normalize, node_attribute
        As for `Network.graph`.

    Examples
    --------
    >>> from fastntk import Network
    >>> Network.graph(blocks=3).blocks
    3
    """

    blocks: int
    layers: int
    aggregate: str
    jumping: bool
    normalize: bool
    node_attribute: Hashable | None

    def __post_init__(self) -> None:
        _arguments(self.ntk())

    def ntk(self, *, dtype: DTypeLike = "float64") -> "GraphKernel":
        """Return the neural tangent kernel, which governs training by gradient descent.

        Parameters
        ----------
        dtype : "float64" or "float32", default="float64"
            float32 is about twice as fast, and good to about four digits.

        Returns
        -------
        GraphKernel

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.graph(blocks=1, layers=1).ntk()([([[0]], [[1.0]])]).round(9)
        array([[2.]])
        """
        return GraphKernel("ntk", **vars(self), dtype=dtype_name(dtype))

    def nngp(self, *, dtype: DTypeLike = "float64") -> "GraphKernel":
        """Return the conjugate kernel: the covariance of the outputs at initialisation.

        Parameters
        ----------
        dtype : "float64" or "float32", default="float64"
            As for `ntk`.

        Returns
        -------
        GraphKernel

        Examples
        --------
        >>> from fastntk import Network
        >>> Network.graph(blocks=1, layers=1).nngp()([([[0]], [[1.0]])]).round(9)
        array([[1.]])
        """
        return GraphKernel("nngp", **vars(self), dtype=dtype_name(dtype))


class GraphKernel(ItemKernel):
    """A kernel between graphs. Make one with `Network.graph(...).ntk()` or `.nngp()`.

    It takes a list of graphs. Each is a NetworkX graph, an adjacency, or a pair of an
    adjacency and the nodes' features or labels. Floats are features, and text and integers are labels.

    Parameters
    ----------
    kind : "ntk" or "nngp"
    blocks, layers, aggregate, jumping, normalize, node_attribute
        As for `Network.graph`. A search can set them, as in `kernel__blocks`.
    dtype : "float64" or "float32", default="float64"

    Examples
    --------
    >>> from fastntk import Network
    >>> carbon_monoxide, oxygen = ([[0, 1], [1, 0]], ["C", "O"]), ([[0, 1], [1, 0]], ["O", "O"])
    >>> Network.graph(normalize=True).ntk()([carbon_monoxide], [oxygen]).round(2)
    array([[0.53]])
    """

    _NOUN = "graph"
    dtype = "float64"  # for kernels that were pickled without it

    def __init__(
        self,
        kind: str,
        blocks: int,
        layers: int,
        aggregate: str,
        jumping: bool,
        normalize: bool,
        node_attribute: Hashable | None,
        *,
        dtype: str = "float64",
    ) -> None:
        self.kind = kind
        self.blocks = blocks
        self.layers = layers
        self.aggregate = aggregate
        self.jumping = jumping
        self.normalize = normalize
        self.node_attribute = node_attribute
        self.dtype = dtype

    def _identity(self) -> dict[str, object]:
        parameters = super()._identity()
        if dtype_name(self.dtype) == "float64":  # as in the fingerprints of `gram` files
            del parameters["dtype"]
        return parameters

    def _input(self) -> str:
        attribute = "" if self.node_attribute is None else f" by {self.node_attribute!r}"
        return f"graphs{attribute}"

    def _encode(self, item: Data) -> EncodedItem:
        return _graph_input.encode(item, self.node_attribute)

    def _arguments(self) -> Arguments:
        return ("graph", *_arguments(self))

    def _inspect_new_rows(self, fitted: Rows, rows: Rows) -> None:
        _graph_input.warn_of_new_labels(fitted, rows)

    def at_every_depth(self, X: Data, Y: Data | None = None) -> Floats:
        """Return the kernel matrix for each number of blocks from 1 on, all from one pass.

        It takes up to 256 blocks.

        Parameters
        ----------
        X : list of n graphs
        Y : list of m graphs, optional
            By default X.

        Returns
        -------
        ndarray of shape (blocks, n, m)

        Examples
        --------
        >>> from fastntk import Network
        >>> kernel = Network.graph(blocks=3, layers=1, jumping=False).ntk()
        >>> kernel.at_every_depth([([[0]], [[1.0]])]).ravel().round(9)
        array([2., 3., 4.])
        """
        others = None if Y is None or Y is X else self._flatten(Y, "Y")
        rows, others = checked_pair(self._flatten(X, "X"), others)
        arguments = ("graph", *_arguments(self, at_every_depth=True))
        sweep = self._describe(rows.shape[1])._replace(arguments=arguments)
        return self._sweep(sweep._replace(derivatives=max(self.blocks - 1, 0)), rows, others)

    def between_nodes(self, graph: Data) -> "NodeKernel":
        """Return the same network's kernel between the nodes of one graph.

        Its first use computes the whole matrix, in 40 bytes for each pair of nodes, and
        keeps 8 of those. It is in float64. A graph for which that does not fit gets a MemoryError.

        Parameters
        ----------
        graph : NetworkX graph, adjacency, or pair of an adjacency and the nodes' features

        Returns
        -------
        NodeKernel
            Its rows are the nodes' positions in the graph, from 0 on.

        Examples
        --------
        >>> import numpy as np
        >>> from fastntk import NTKClassifier, Network
        >>> two_cliques = np.kron(np.eye(2), np.ones((3, 3)))
        >>> kernel = Network.graph().ntk().between_nodes((two_cliques, np.arange(6)))
        >>> NTKClassifier(kernel=kernel).fit([0, 5], ["a", "b"]).predict([1, 3]).tolist()
        ['a', 'b']
        """
        try:
            nodes = _Nodes(self._encode(graph).numbers)
        except ValueError as error:
            raise ValueError(f"In the graph, {error}.") from None
        nodes.require_room()
        options = (self.blocks, self.layers, self.aggregate, self.jumping, self.normalize)
        return NodeKernel(nodes, self.kind, *options)


class _Nodes:
    """An immutable graph, and its most recent kernel matrix. Clones of a kernel share both."""

    def __init__(self, encoding: Floats) -> None:
        self._spelling = encoding  # released pickles use this name
        self.count = int(encoding[0])
        self._last: tuple[Arguments, Floats] | None = None

    def require_room(self) -> None:
        what = f"The kernel between {self.count:,} nodes"
        memory.require(_BYTES_PER_PAIR * self.count**2, what, "Use a part of the graph.")

    def matrix(self, arguments: Arguments) -> Floats:
        last = self._last
        if last is not None and last[0] == arguments:
            return last[1]
        self._last = last = None
        self.require_room()
        result = memory.empty(self.count, self.count)
        row = tables.rows(as_rows([self._spelling]))
        call("between_nodes", *arguments, *row, Out(result), work=LONG)
        self._last = (arguments, result)
        return result

    def __deepcopy__(self, _: object) -> "_Nodes":
        return self

    def __getstate__(self) -> State:
        return {**vars(self), "_last": None}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, _Nodes):
            return False
        return np.array_equal(self._spelling, other._spelling)

    def __repr__(self) -> str:
        return f"<{self.count} nodes>"


class NodeKernel(OwnKernel):
    """A kernel between the nodes of one graph. Make one with `GraphKernel.between_nodes`.

    It takes the nodes' positions, as a list or a column.

    Parameters
    ----------
    graph : the checked graph
    kind, blocks, layers, aggregate, jumping, normalize
        As for GraphKernel.

    Examples
    --------
    >>> from fastntk import Network
    >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    >>> Network.graph(normalize=True).ntk().between_nodes(path)([0], [0, 2]).round(6)
    array([[1., 1.]])
    """

    def __init__(
        self,
        graph: _Nodes,
        kind: str,
        blocks: int,
        layers: int,
        aggregate: str,
        jumping: bool,
        normalize: bool,
    ) -> None:
        self.graph = graph
        self.kind = kind
        self.blocks = blocks
        self.layers = layers
        self.aggregate = aggregate
        self.jumping = jumping
        self.normalize = normalize

    @property
    def requires_vector_input(self) -> bool:
        """False, since it takes positions."""
        return False

    def _positions(self, X: Data, name: str) -> Ints:
        given = np.asarray(checks.present(X, name))
        if given.dtype.kind not in "fiu" or given.ndim == 0 or given.shape[1:] not in ((), (1,)):
            raise ValueError(
                f"{name} must be a list of the nodes' positions, but has shape {given.shape} and "
                f"type {given.dtype}. Turn names into positions, and a mask with np.flatnonzero."
            )
        values = given.ravel()
        is_node = (values >= 0) & (values < self.graph.count) & (values == np.floor(values))
        if not is_node.all():
            raise ValueError(
                f"{name} has {values[~is_node][0]}, but the nodes' positions are the whole numbers "
                f"from 0 to {self.graph.count - 1}."
            )
        return values.astype(np.int64)

    def _flatten(self, X: Data, name: str) -> Data:
        return self._positions(X, name)[:, None]

    def __call__(self, X: Data, Y: Data | None = None, eval_gradient: bool = False) -> Result:
        """Return the kernel matrix.

        Parameters
        ----------
        X : array of n positions of nodes
        Y : array of m positions of nodes, optional
            By default X.
        eval_gradient : bool, default=False
            Only without Y.

        Returns
        -------
        K : ndarray of shape (n, m)
        gradient : ndarray of shape (n, n, 0)
            Only with `eval_gradient`. It is empty, as there are no hyperparameters.

        Examples
        --------
        >>> from fastntk import Network
        >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
        >>> kernel = Network.graph(normalize=True).ntk().between_nodes(path)
        >>> kernel([0, 1]).round(2)
        array([[1.  , 0.97],
               [0.97, 1.  ]])
        """
        rows = self._positions(X, "X")
        columns = rows if Y is None else self._positions(Y, "Y")
        what = f"A {len(rows):,} by {len(columns):,} kernel matrix"
        memory.require(8 * len(rows) * len(columns), what, "Compute it in blocks of rows.")
        gram = self.graph.matrix(_arguments(self))[np.ix_(rows, columns)]
        return (gram, np.empty((*gram.shape, 0))) if eval_gradient else gram

    def diag(self, X: Data) -> Floats:
        """Return the diagonal of K(X), in time linear in n.

        Parameters
        ----------
        X : array of n positions of nodes

        Returns
        -------
        ndarray of shape (n,)

        Examples
        --------
        >>> from fastntk import Network
        >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
        >>> kernel = Network.graph(normalize=True).ntk().between_nodes(path)
        >>> kernel.diag([0, 1]).round(2)
        array([1., 1.])
        """
        return self.graph.matrix(_arguments(self)).diagonal()[self._positions(X, "X")]

    def is_stationary(self) -> bool:
        """Return False: the kernel depends on more than the difference of its arguments.

        Returns
        -------
        bool

        Examples
        --------
        >>> from fastntk import Network
        >>> path = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
        >>> kernel = Network.graph(normalize=True).ntk().between_nodes(path)
        >>> kernel.is_stationary()
        False
        """
        return False

    def __repr__(self) -> str:
        return described(type(self).__name__, self.get_params())
