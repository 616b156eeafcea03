"""Labelled graphs as plain arrays, and the same as facts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data


class Fold(NamedTuple):
    """Numbers of graphs, which are also their queries' positions for `Graph.select`."""

    train: Array
    valid: Array
    test: Array


@dataclass(frozen=True, slots=True, eq=False)
class Graphs:
    """Many graphs with a label each, or one graph with a label on each node."""

    x: Array  # [nodes, features] float32
    edges: Array  # [2, edges] from and to, as rows of x; sorted and distinct
    y: Array  # [graphs] or [nodes]: classes, counted from 0
    graph: Array | None = None  # [nodes] each node's graph, ascending; None where nodes have the labels
    split: Mapping[str, Array] = field(default_factory=dict)  # the nodes of train, valid and test

    def facts(self) -> Data:
        return self._one_world() if self.graph is None else self._many_worlds(self.graph)

    def _many_worlds(self, graph: Array) -> Data:
        local = np.arange(len(graph)) - graph.searchsorted(graph)
        return Data.join(
            Data.from_columns("y", values=self.y, examples=np.arange(len(self.y))),
            Data.from_columns("x", local, values=self.x, examples=graph),
            Data.from_columns("edge", *local[self.edges], examples=graph[self.edges[0]]),
        )

    def _one_world(self) -> Data:
        nodes = np.arange(len(self.x))
        # A node outside the split gets no label, so that nothing can train on it.
        labelled = np.unique(np.concatenate(list(self.split.values()))) if self.split else nodes
        split = "".join(f"split(y({n}), {part}).\n" for part, own in self.split.items() for n in own.tolist())
        return Data.join(
            Data.from_columns("y", labelled, values=self.y[labelled]),
            Data.from_columns("x", nodes, values=self.x),
            Data.from_columns("edge", *self.edges),
            Data.from_text(split, "the split"),
        )


def distinct_edges(sources: Array, targets: Array, nodes: int) -> Array:
    """Facts are a set, so the arrays must be one too for both to describe the same graph."""
    return np.stack(np.divmod(np.unique(sources * nodes + targets), nodes))
