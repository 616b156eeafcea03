"""Read the text format of the TU Dortmund graph collection."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from pyneuro.datasets.graphs import Fold, Graphs, distinct_edges


def read_tu(paths: Sequence[Path]) -> Graphs:
    """From the files of edges, graph indicators, graph labels and node labels."""
    edges, graph, labels, kinds = (np.loadtxt(path, np.int64, delimiter=",") for path in paths)
    kinds -= kinds.min()
    return Graphs(
        x=np.eye(kinds.max() + 1, dtype=np.float32)[kinds],
        edges=distinct_edges(edges[:, 0] - 1, edges[:, 1] - 1, len(graph)),
        y=np.unique(labels, return_inverse=True)[1],
        graph=graph - 1,
    )


def read_folds(path: Path) -> list[Fold]:
    parts = ((fold["model_selection"][0], fold["test"]) for fold in json.loads(path.read_bytes()))
    return [Fold(*map(np.sort, (inner["train"], inner["validation"], test))) for inner, test in parts]
