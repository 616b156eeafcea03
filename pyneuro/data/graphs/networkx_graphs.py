"""Facts from networkx graphs."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pyneuro.data.columns import cells_of
from pyneuro.data.graphs.facts import Attribute, Edges, Nodes, World, as_array, graph_facts
from pyneuro.data.relation import Reading
from pyneuro.errors import DataError

SOURCE = "the networkx data"


def _attributes(
    items: Sequence[Mapping[Any, Any]], prefix: str, skip: Collection[str]
) -> dict[str, Attribute]:
    found: dict[str, dict[int, Any]] = {}
    for row, item in enumerate(items):
        for key, value in item.items():
            if value is not None and key not in skip and f"{prefix}{key}" not in skip:
                found.setdefault(f"{prefix}{key}", {})[row] = value
    for name, values in found.items():
        # numpy would make text of the numbers.
        if len({isinstance(value, str) for value in values.values()}) > 1:
            raise DataError(f"{SOURCE}: {name} mixes text and numbers: mend or skip it")
    return {
        name: Attribute(as_array(list(values.values()), f"{SOURCE}: {name}"), np.array(list(values)))
        for name, values in found.items()
    }


def _world(graph: Any, skip: Collection[str]) -> World:
    if not hasattr(graph, "is_directed") or not hasattr(graph, "adj"):
        raise DataError(f"from_networkx takes a networkx graph or a list of them, not {type(graph).__name__}")
    for node in graph:
        if not isinstance(node, str | int | float | np.number):
            raise DataError(
                f"{SOURCE}: the node {node!r} is not text or a number:"
                " use networkx.convert_node_labels_to_integers"
            )
    ids = cells_of(list(graph), f"{SOURCE}: the nodes")
    position = {node: k for k, node in enumerate(graph)}
    edges = list(graph.edges(data=True))
    if not graph.is_directed():
        edges += [(receiver, sender, own) for sender, receiver, own in edges if sender != receiver]
    senders, receivers = (ids[[position[edge[end]] for edge in edges]] for end in (0, 1))
    return World(
        [Nodes("node", ids, _attributes(list(graph.nodes.values()), "", skip))],
        [Edges("edge", "arc", senders, receivers, _attributes([own for _, _, own in edges], "edge_", skip))],
        _attributes([graph.graph], "", skip),
    )


def read_networkx(given: Any, examples: Any, skip: Collection[str], tensors: Collection[str]) -> Reading:
    single = hasattr(given, "is_directed") or not isinstance(given, Iterable)
    worlds = [_world(graph, skip) for graph in ([given] if single else given)]
    return graph_facts(worlds, SOURCE, single=single, examples=examples, tensors=tensors)
