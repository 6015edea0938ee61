"""Graphs and molecules, as users have them."""

import fastntk
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from fastntk import GraphClassifier, GraphRegressor
from numpy.testing import assert_allclose
from rdkit import Chem
from rdkit.Chem import Crippen
from scipy import sparse

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def annotated(count, seed):
    """Return trees with a label and a number at each node, and a label at each edge."""
    source = np.random.default_rng(seed)
    graphs = []
    for _ in range(count):
        graph = nx.Graph((node, int(source.integers(node))) for node in range(1, 9))
        graph = nx.convert_node_labels_to_integers(graph)
        for node in graph:
            graph.nodes[node].update(
                element=source.choice(["C", "c", "N"]), mass=source.normal(50, 9)
            )
        for edge in graph.edges:
            graph.edges[edge]["bond"] = source.choice(["single", "double"])
        graphs.append(graph)
    return graphs


GRAPHS = annotated(140, 0)
TARGETS = {
    "label": [sum(element == "c" for _, element in graph.nodes("element")) for graph in GRAPHS],
    "number": [sum(mass for _, mass in graph.nodes("mass")) for graph in GRAPHS],
    "edge label": [
        sum(bond == "double" for *_, bond in graph.edges.data("bond")) for graph in GRAPHS
    ],
}
y = np.array(TARGETS["label"]) + TARGETS["edge label"]


def predictions(graphs, **parameters):
    return GraphRegressor(**parameters).fit(graphs[:40], y[:40]).predict(graphs[40:50])


@pytest.mark.parametrize("target", TARGETS)
def test_each_attribute_counts(target):
    model = GraphRegressor().fit(GRAPHS[:100], TARGETS[target][:100])
    assert model.score(GRAPHS[100:], TARGETS[target][100:]) > 0.8


def test_attributes_can_be_chosen():
    model = GraphRegressor(node_attributes="mass", edge_attributes=[]).fit(GRAPHS[:100], y[:100])
    assert model.score(GRAPHS[100:], y[100:]) < 0.2
    with pytest.raises(ValueError, match="No node has the attribute 'charge'"):
        GraphRegressor(node_attributes=["mass", "charge"]).fit(GRAPHS, y)


def frame_of(graph):
    return pd.DataFrame([attributes for _, attributes in graph.nodes(data=True)])


def bond_matrix(graph):
    matrix = np.full((len(graph), len(graph)), "", object)
    for i, j, bond in graph.edges.data("bond"):
        matrix[i, j] = matrix[j, i] = bond
    return matrix


@pytest.mark.parametrize(
    "form",
    [
        lambda g: (nx.to_numpy_array(g), frame_of(g), bond_matrix(g)),
        lambda g: (nx.to_scipy_sparse_array(g), frame_of(g).to_numpy(), bond_matrix(g)),
        lambda g: (
            1e3 * nx.to_numpy_array(g),
            frame_of(g).to_dict("list"),
            nx.get_edge_attributes(g, "bond"),
        ),
        lambda g: nx.MultiGraph(g),
        lambda g: nx.relabel_nodes(g.to_directed(), str),
    ],
    ids=["frame", "objects", "dicts", "multigraph", "directed"],
)
def test_the_form_makes_no_difference(form):
    assert_allclose(predictions([form(g) for g in GRAPHS[:50]]), predictions(GRAPHS), atol=1e-4)


def test_plain_forms(rng):
    adjacencies = [nx.to_numpy_array(graph) for graph in GRAPHS[:60]]
    features = rng.normal(size=(60, 9, 3))
    codes = rng.integers(3, size=(60, 9))
    hubs = [adjacency.sum(axis=0).max() for adjacency in adjacencies]
    for graphs, targets in [
        (np.array(adjacencies), hubs),
        (list(zip(adjacencies, features, strict=True)), features[:, :, 1].sum(axis=1)),
        (
            list(zip(map(sparse.csr_array, adjacencies), codes, strict=True)),
            (codes == 1).sum(axis=1),
        ),
    ]:
        assert (
            GraphRegressor().fit(graphs[:45], targets[:45]).score(graphs[45:], targets[45:]) > 0.6
        )


def test_missing_and_new_attributes():
    model = GraphRegressor().fit(GRAPHS[:40], y[:40])
    partial, renamed, bare = (GRAPHS[50].copy() for _ in range(3))
    partial.nodes[0].clear()
    assert abs(np.diff(model.predict([partial, GRAPHS[50]]))) < 1.5
    nx.set_node_attributes(renamed, "Xe", "element")
    with pytest.warns(UserWarning, match="None of the nodes has a level of 'element'"):
        model.predict([renamed])
    for node in bare:
        del bare.nodes[node]["mass"]
    with pytest.raises(ValueError, match="lack the number 'mass'"):
        model.predict([bare])


@pytest.mark.parametrize(
    ("graph", "cause"),
    [
        (nx.Graph(), "graph 1 of X, there are no nodes"),
        ((np.ones((2, 2)), ["a"]), "graph 1 of X, .* each of the 2 nodes"),
        ((np.ones((2, 2)), None, np.ones((3, 3))), "edge labels have shape"),
        (-np.ones((2, 2)), "negative weight"),
        ((np.ones((2, 2)), [0.5, np.inf]), "infinity"),
    ],
)
def test_bad_graphs(graph, cause):
    with pytest.raises(ValueError, match=cause):
        GraphClassifier().fit([nx.path_graph(3), graph], [0, 1])


SMILES = [
    f"{chain}{end}"
    for chain in ("C", "CC", "CCCC", "CC(C)C", "CCCCCC", "c1ccccc1", "C1CCCCC1", "OCC", "ClCCC")
    for end in ("O", "N", "Cl", "C(=O)O", "C#N", "S", "Br")
]
LOG_P = np.array([Crippen.MolLogP(Chem.MolFromSmiles(smiles)) for smiles in SMILES])


@pytest.fixture(scope="module")
def molecular():
    return GraphRegressor().fit(pd.Series(SMILES[::2]), LOG_P[::2])


def test_molecules_are_learned(molecular):
    assert molecular.score(SMILES[1::2], LOG_P[1::2]) > 0.95
    assert {"descriptors", "Morgan counts", "atom pairs"} < set(molecular.blend_)


def test_all_spellings_of_a_molecule_agree(molecular, tmp_path):
    molecular.save(tmp_path / "model.ntk")
    spellings = ["OCc1ccccc1", " C1=CC=CC=C1CO ", Chem.AddHs(Chem.MolFromSmiles("c1ccccc1CO"))]
    for model in (molecular, fastntk.load(tmp_path / "model.ntk")):
        assert_allclose(model.predict(spellings), molecular.predict(spellings[:1])[0], atol=1e-10)
    assert molecular.predict(pd.DataFrame({"smiles": spellings[:2]})).shape == (2,)


def test_salts_single_atoms_and_new_elements(molecular):
    odd = ["CC(=O)[O-].[Na+]", "C", "[Xe]", "[H][H]", "C[Sn](C)(C)C", "[Fe+2]", "*CC"]
    mean, deviation = molecular.predict(odd, return_std=True)
    assert np.all(abs(mean) < 10)
    assert np.all(deviation > np.median(molecular.predict(SMILES[1::2], return_std=True)[1]))
    assert GraphClassifier().fit(["C", "N", "O", "[Na+]"], list("aabb")).predict(["[Na+]"]) == "b"


def test_bad_molecules_are_named(molecular, capfd):
    with pytest.raises(
        ValueError, match=r"3 of the 4 .*position 1: 'C1CC'; position 2: ''; position 3: nan"
    ):
        molecular.predict(["CC", "C1CC", "", np.nan])
    assert not capfd.readouterr().err
    with pytest.raises(ValueError, match="no valid SMILES"):
        molecular.predict(GRAPHS[:1])
    with pytest.raises(ValueError, match="fitted to graphs"):
        GraphRegressor().fit(GRAPHS[:5], y[:5]).predict(["CC"])


def test_without_rdkit_the_error_names_the_extra(run_python):
    code = """
import sys, fastntk
sys.modules["rdkit"] = None
try:
    fastntk.GraphRegressor().fit(["C", "CC"], [1, 2])
except ImportError as error:
    print(error)
"""
    assert "pip install rdkit" in run_python(code)


def test_a_prediction_may_lack_what_some_fitted_graphs_lacked():
    graphs = [graph.copy() for graph in GRAPHS[:20]]
    graphs[0].nodes[0].update(note="checked", charge=0.5)
    model = GraphRegressor(edge_attributes=["bond", "weight"]).fit(graphs, y[:20])
    assert_allclose(model.predict(graphs[1:2]), model.predict(graphs[:2])[1])


def test_edge_labels_and_features_that_do_not_fit():
    named = nx.relabel_nodes(GRAPHS[0], str)
    bonds = nx.get_edge_attributes(named, "bond")
    with pytest.raises(ValueError, match="no pair of nodes"):
        GraphRegressor().fit([(nx.to_numpy_array(named), None, bonds)], [1])
    triples = [[graph, None, nx.get_edge_attributes(graph, "bond")] for graph in GRAPHS[:50]]
    assert_allclose(predictions(triples), predictions(GRAPHS), atol=1e-4)
    narrow, wide = ((np.ones((2, 2)), np.ones((2, width))) for width in (2, 3))
    with pytest.raises(ValueError, match="graph 1 of X, the attribute 'features' has 3 entries"):
        GraphRegressor().fit([narrow, wide], [0, 1])
    with pytest.raises(ValueError, match="has 3 entries, but 2"):
        GraphRegressor().fit([narrow], [0]).predict([wide])


def test_a_space_or_a_second_column_is_no_molecule(molecular):
    assert molecular.predict(["O"]).shape == (1,)  # and its new degree needs no warning
    with pytest.raises(ValueError, match="position 0: 'CC O'"):
        molecular.predict(["CC O"])
    with pytest.raises(ValueError, match="pass the one"):
        molecular.predict(pd.DataFrame({"smiles": ["CC"], "name": ["ethane"]}))
