"""The graphs that every side of a comparison gets."""

from dataclasses import replace

import numpy as np

from pyneuro import datasets
from pyneuro.datasets import Graphs
from pyneuro.datasets.graphs import distinct_edges

NOISY = "-noisy"
RANDOM = "random"  # 50,000 nodes with 20 edges and 64 continuous features each


def named(name: str, limit: int | None = None) -> Graphs:
    """A public set, or its first `limit` graphs. After NOISY no two nodes are alike, so nothing merges."""
    if name == RANDOM:
        return random_graph(20 * (limit or 50_000), degree=20, features=64)
    graphs = datasets.arrays(name.removesuffix(NOISY))
    if limit is not None and graphs.graph is not None:
        nodes = graphs.graph.searchsorted(limit)
        edges = graphs.edges[:, graphs.edges[0] < nodes]
        graphs = Graphs(graphs.x[:nodes], edges, graphs.y[:limit], graphs.graph[:nodes])
    if name.endswith(NOISY):
        noise = np.random.default_rng(0).standard_normal(graphs.x.shape, np.float32)
        graphs = replace(graphs, x=graphs.x + 0.1 * noise)
    return graphs


def random_graph(edges: int, degree: int = 10, features: int = 16, classes: int = 4) -> Graphs:
    """One directed graph with about that many edges, continuous features and a label on every node."""
    random = np.random.default_rng(0)
    nodes = edges // degree
    sources = random.integers(nodes, size=edges)
    targets = (sources + random.integers(1, nodes, size=edges)) % nodes  # never a loop
    x = random.standard_normal((nodes, features), np.float32)
    shuffled = random.permutation(distinct_edges(sources, targets, nodes), axis=1)
    return Graphs(x, np.ascontiguousarray(shuffled), random.integers(classes, size=nodes))


def class_count(graphs: Graphs) -> int:
    return max(2, int(graphs.y.max()) + 1)
