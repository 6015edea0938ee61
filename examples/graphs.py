"""
Graphs and sequences
====================

Classify whole graphs, the nodes of one graph, and sequences of unequal length.
"""

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np
from fastntk import GraphClassifier, Network, NTKClassifier
from fastntk.selection import select_queries
from sklearn.model_selection import cross_val_score

# Which process made a graph? Both kinds have 30 nodes and 56 edges.
graphs = [nx.barabasi_albert_graph(30, 2, seed) for seed in range(40)]
graphs += [nx.gnm_random_graph(30, 56, seed) for seed in range(40)]
print(f"Graphs: {cross_val_score(GraphClassifier(), graphs, np.arange(80) // 40).mean():.0%} right")

# Does a noisy wave swing slowly or quickly?
rng = np.random.default_rng(0)
is_quick = np.arange(80) % 2
waves = [np.sin((0.4 + 0.2 * quick) * np.arange(rng.integers(20, 60))) for quick in is_quick]
waves = [wave + 0.3 * rng.normal(size=len(wave)) for wave in waves]
model = NTKClassifier(kernel=Network.recurrent("relu", 1.3, readout="mean").ntk())
print(f"Sequences: {cross_val_score(model, waves, is_quick).mean():.0%} right")

# Three communities, from six labels. Each node's only feature is its own name.
graph = nx.planted_partition_graph(3, 50, 0.2, 0.01, seed=0)
nodes, communities = np.arange(150), np.arange(150) // 50
net = Network.graph(blocks=3, layers=1, aggregate="symmetric", normalize=True)
kernel = net.ntk().between_nodes((nx.to_scipy_sparse_array(graph), nodes))
labelled = nodes[::25]
model = NTKClassifier(kernel=kernel).fit(labelled, communities[labelled])
queries = select_queries(model, nodes, 3)
print(f"Nodes: {model.score(nodes, communities):.0%} right; label {queries} next")

places = np.array(list(nx.spring_layout(graph, seed=0).values()))
figure, ax = plt.subplots(figsize=(6, 4), layout="constrained")
colours = [f"C{community}" for community in model.predict(nodes)]
nx.draw(graph, places, ax, node_color=colours, node_size=25, edge_color="0.85")
ax.plot(*places[labelled].T, "k*", markersize=12, label="labelled")
ax.plot(*places[queries].T, "ko", markersize=12, fillstyle="none", label="to label next")
ax.set_title("Predicted communities")
ax.legend()
figure.savefig("graphs.png", dpi=100)
