"""Images, series and graphs. Each maker returns items, and a quantity from 0 to 1 for each."""

import networkx as nx
import numpy as np
from fastntk import (
    GraphClassifier,
    GraphRegressor,
    ImageClassifier,
    ImageRegressor,
    SeriesClassifier,
    SeriesRegressor,
)


def discs(count, seed):
    """Noisy discs at random places, whose radius grows with the quantity."""
    source = np.random.default_rng(seed)
    quantity = source.random(count)
    rows, columns = np.mgrid[:10, :10]
    images = [
        np.clip(1.5 + 2 * share - np.hypot(rows - y, columns - x), 0, 1)
        for share, (y, x) in zip(quantity, source.uniform(3.5, 5.5, (count, 2)), strict=True)
    ]
    return np.array(images) + 0.05 * source.normal(size=(count, 10, 10)), quantity


def waves(count, seed):
    """Noisy waves of any phase, whose frequency grows with the quantity."""
    source = np.random.default_rng(seed)
    quantity = source.random(count)
    angles = (0.3 + 0.5 * quantity[:, None]) * np.arange(50) + source.uniform(0, 7, (count, 1))
    return np.sin(angles) + 0.2 * source.normal(size=angles.shape), quantity


def networks(count, seed):
    """Random graphs of 10 to 14 nodes, whose density grows with the quantity."""
    source = np.random.default_rng(seed)
    quantity = source.random(count)
    sizes = source.integers(10, 15, count).tolist()
    graphs = [
        nx.gnm_random_graph(size, round((0.15 + 0.4 * share) * size * (size - 1) / 2), source)
        for size, share in zip(sizes, quantity, strict=True)
    ]
    return graphs, quantity


#: The maker, the regressor and the classifier of each kind.
KINDS = {
    "images": (discs, ImageRegressor, ImageClassifier),
    "series": (waves, SeriesRegressor, SeriesClassifier),
    "graphs": (networks, GraphRegressor, GraphClassifier),
}
