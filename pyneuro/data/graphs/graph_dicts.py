"""Facts from dicts of nodes, edges, senders, receivers and globals, as graph_nets and jraph have them."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from pyneuro.arrays import offsets_of
from pyneuro.data.graphs import facts
from pyneuro.data.graphs.facts import Attribute, Edges, Nodes, World
from pyneuro.data.relation import Reading
from pyneuro.errors import DataError

SOURCE = "the graph dicts"
NAMES = {"nodes": "x", "edges": "edge_attr", "globals": "u"}  # PyG's, so that one model reads both
ENDS, COUNTS = ("senders", "receivers"), ("n_node", "n_edge")

Arrays = dict[str, Any]


def _arrays(graph: Any, skip: Collection[str]) -> Arrays:
    fields = graph._asdict() if hasattr(graph, "_asdict") else graph
    if not isinstance(fields, Mapping):
        raise DataError(f"from_graph_dicts takes a dict or a list of them, not {type(graph).__name__}")
    arrays = {
        key: facts.as_array(value, f"{SOURCE}: {key}")
        for key, value in fields.items()
        if value is not None and key not in skip and NAMES.get(key) not in skip
    }
    if "n_node" not in arrays:
        if "nodes" not in arrays or not arrays["nodes"].ndim:
            raise DataError(f"{SOURCE}: give nodes a row for each node, or else give their number as n_node")
        arrays["n_node"] = np.array(len(arrays["nodes"]))
    ends = [arrays.setdefault(key, np.zeros(0, np.int64)) for key in ENDS]
    if ends[0].shape != ends[1].shape:
        raise DataError(f"{SOURCE}: senders and receivers differ in length")
    for key in ENDS:
        arrays[key] = facts.as_ends(arrays[key], arrays["n_node"].sum(), f"{SOURCE}: {key}")
    arrays.setdefault("n_edge", np.array(len(ends[0])))
    if arrays["n_node"].size != arrays["n_edge"].size or arrays["n_edge"].sum() != len(ends[0]):
        raise DataError(f"{SOURCE}: n_edge must count each graph's edges, {len(ends[0])} in all")
    for key, count in (("nodes", arrays["n_node"].sum()), ("edges", len(ends[0]))):
        if key in arrays and (shape := arrays[key].shape)[:1] != (count,):
            raise DataError(f"{SOURCE}: {key} has the shape {list(shape)}, but needs {count} rows")
    return arrays


def _worlds(arrays: Arrays, levels: Mapping[str, str]) -> list[World]:
    """One graph; or, if `n_node` is a list, a batch whose nodes are numbered throughout."""
    batched = arrays["n_node"].ndim > 0
    nodes, edges = (offsets_of(arrays[key].reshape(-1)) for key in COUNTS)
    worlds = []
    for k in range(len(nodes) - 1):
        count, own = nodes[k + 1] - nodes[k], slice(*edges[k : k + 2])
        senders, receivers = (
            facts.as_ends(arrays[key][own] - nodes[k], count, f"{SOURCE}: in graph {k}, {key}")
            for key in ENDS
        )
        world = World([Nodes("node", np.arange(count))], [Edges("edge", "arc", senders, receivers)])
        for key, array in arrays.items():
            name = NAMES.get(key, key)
            if name != key and name in arrays:
                raise DataError(f"{SOURCE}: {key} becomes {name}, which is a key too: rename one")
            if levels.get(key) == "node":
                world.nodes[0].attributes[name] = Attribute(array[nodes[k] : nodes[k + 1]])
            elif levels.get(key) == "edge":
                world.edges[0].attributes[name] = Attribute(array[own])
            elif key in levels:
                if batched and array.shape[:1] != (len(nodes) - 1,):
                    raise DataError(f"{SOURCE}: {key} needs a row for each of the {len(nodes) - 1} graphs")
                world.attributes[name] = Attribute(array[k : k + 1] if batched else facts.one_row(array))
        worlds.append(world)
    return worlds


def read_graph_dicts(given: Any, examples: Any, skip: Collection[str], tensors: Collection[str]) -> Reading:
    alone = isinstance(given, Mapping) or hasattr(given, "_asdict") or not isinstance(given, Iterable)
    graphs = [_arrays(graph, skip) for graph in ([given] if alone else given)]
    levels = {"nodes": "node", "edges": "edge", "globals": "graph"}
    for key in {key for graph in graphs for key in graph} - {*levels, *ENDS, *COUNTS}:
        holders = [graph for graph in graphs if key in graph]
        counts = [{"node": graph["n_node"].sum(), "edge": len(graph["senders"])} for graph in holders]
        levels[key] = facts.level_of(key, [graph[key] for graph in holders], counts)
    worlds = [world for graph in graphs for world in _worlds(graph, levels)]
    single = alone and graphs[0]["n_node"].ndim == 0
    return facts.graph_facts(worlds, SOURCE, single=single, examples=examples, tensors=tensors)
