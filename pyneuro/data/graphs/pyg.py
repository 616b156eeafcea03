"""Facts from PyTorch Geometric's graphs."""

from collections.abc import Collection, Iterable, Sequence
from copy import copy
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.graphs import facts
from pyneuro.data.graphs.facts import LABEL, Attribute, Edges, Nodes, World
from pyneuro.data.prolog import written
from pyneuro.data.relation import Reading, objects
from pyneuro.errors import DataError

SOURCE = "the PyG data"
MASKS = {"train_mask": "train", "val_mask": "valid", "valid_mask": "valid", "test_mask": "test"}


class _Store:
    """One of a graph's stores. A `Data` has one for everything; a `HeteroData`, one for each type."""

    def __init__(self, world: World, graph: Any, store: Any, skip: Collection[str]) -> None:
        self.world = world
        self.kind = kind = store._key
        name = "_".join(kind) if isinstance(kind, tuple) else kind
        self.prefix = f"{name}_" if name else ""
        self.arrays = {
            key: facts.as_array(value, f"{SOURCE}: {self.prefix}{key}")
            for key, value in store.items()
            if key != "num_nodes" and key not in skip and self.prefix + key not in skip
        }
        self.owners: dict[str, Nodes | Edges] = {}
        self.counts: dict[str, int] = {}
        self.levels: dict[str, str] = {}  # whose each attribute is
        if isinstance(kind, tuple):
            typed = dict(graph.node_items())
            self.sizes = [_node_count(typed.get(end), end) for end in kind[::2]]
        elif name or not hasattr(graph, "node_types"):
            self.sizes = [_node_count(store, name or "the graph")] * 2
            world.nodes.append(nodes := Nodes(name or "node", np.arange(self.sizes[0])))
            self.owners["node"], self.counts["node"] = nodes, self.sizes[0]
        else:
            return
        if "edge_index" in self.arrays:
            edges = self.owners["edge"] = self._edges("edge_index", name or "edge", name or "arc")
            self.counts["edge"] = len(edges.senders)
        # Such as edge_label_index, the pairs whose labels are edge_label.
        for key in [key for key in self.arrays if key.endswith("label_index")]:
            own = key.removesuffix("_index")
            pairs = self._edges(key, f"{self.prefix}{own}_edge", f"{self.prefix}{own}_arc")
            if own in self.arrays:
                pairs.attributes[self.prefix + own] = Attribute(self.arrays.pop(own))

    def _edges(self, key: str, name: str, numbered: str) -> Edges:
        index, what = self.arrays.pop(key), f"{SOURCE}: {self.prefix}{key}"
        if index.ndim != 2 or len(index) != 2:
            raise DataError(f"{what} has the shape {list(index.shape)}, not [2, edges]")
        senders, receivers = (facts.as_ends(index[k], self.sizes[k], what) for k in (0, 1))
        edges = Edges(name, numbered, senders, receivers)
        self.world.edges.append(edges)
        return edges

    def _attributes(self, level: str) -> dict[str, Attribute]:
        return self.world.attributes if level == "graph" else self.owners[level].attributes

    def place(self, key: str, level: str) -> None:
        array = facts.one_row(self.arrays[key]) if level == "graph" else self.arrays[key]
        self._attributes(level)[self.prefix + key] = Attribute(array)
        self.levels[key] = level

    def apply_masks(self, column: int | None) -> None:
        """Masks split the attributes that have as many rows, in case a model takes one for its labels."""
        masks = [key for key in MASKS if key in self.arrays]
        if not masks:
            return
        levels = {self.levels[key] for key in masks}
        level = levels.pop() if len(levels) == 1 else "node"
        parts = self._parts(masks, level, column)
        attributes = self._attributes(level)
        for key in (key for key, own in self.levels.items() if own == level):
            attributes[self.prefix + key] = attributes[self.prefix + key]._replace(splits=parts)
        if level == "node" and self.levels.get(LABEL) == "node":
            self._split_labels(attributes, parts)

    def _parts(self, masks: Sequence[str], level: str, column: int | None) -> Array:
        parts = objects([""] * self.counts.get(level, 1))
        for key in masks:
            mask = self._mask(key, level, column)
            if (twice := mask & (parts != "") & (parts != MASKS[key])).any():
                label = f"{self.prefix}y of {level} {twice.argmax()}"
                raise DataError(f"{SOURCE}: {label} is in two of the masks")
            parts[mask] = MASKS[key]
        return parts

    def _split_labels(self, attributes: dict[str, Attribute], parts: Array) -> None:
        """Only the nodes in a mask keep their labels, so that nothing can train on the others."""
        label, rows = self.prefix + LABEL, (parts != "").nonzero()[0]
        attributes[label] = Attribute(attributes[label].values[rows], rows, parts[rows])
        [functor] = written([label])
        self.world.splits.extend(f"split({functor}({node}), {parts[node]}).\n" for node in rows)

    def _mask(self, key: str, level: str, column: int | None) -> Any:
        mask, what = np.atleast_1d(self.arrays[key]), f"{SOURCE}: {self.prefix}{key}"
        if len(mask) != self.counts.get(level, 1) or mask.ndim > 2 or not np.isin(mask, (0, 1)).all():
            raise DataError(f"{what} needs a bool for each {'node' if level == 'graph' else level}")
        if mask.shape[1:] == (1,):
            column = 0
        if mask.ndim == 2 and column not in range(mask.shape[1]):
            raise DataError(f"{what} holds {mask.shape[1]} splits: choose one with split=K, counting from 0")
        return (mask if mask.ndim == 1 else mask[:, column]).astype(bool)


def _node_count(store: Any, name: str) -> int:
    count = None if store is None else store.num_nodes
    if count is None:
        raise DataError(f"{SOURCE}: the number of nodes of {name} is not known: set num_nodes")
    return int(count)


def _unbatched(batch: Any) -> list[Any]:
    slices = getattr(batch, "_slice_dict", None)
    if slices is None:
        raise DataError(f"{SOURCE}: this Batch was not made by Batch.from_data_list, so it cannot be split")
    for store in batch.stores:
        known = slices if store._key is None else slices.get(store._key, {})
        # to_data_list would leave these out.
        if late := [key for key in store if key not in known and key not in ("batch", "ptr", "num_nodes")]:
            raise DataError(f"{SOURCE}: {late[0]} was set after batching: set it on each graph, or delete it")
    if hasattr(batch, "node_types"):  # PyG cannot split off a type that has only num_nodes
        batch = copy(batch)
        batch._slice_dict = {kind: {} for kind in batch.node_types} | slices
    return batch.to_data_list()


def _graphs(given: Any) -> list[Any]:
    if hasattr(given, "to_data_list"):
        return _unbatched(given)
    if hasattr(given, "stores"):
        return [given]
    # A data set may offer only indexing.
    graphs = list(given) if isinstance(given, Iterable) or hasattr(given, "__getitem__") else [given]
    if not all(hasattr(graph, "stores") for graph in graphs):
        raise DataError(
            f"from_pyg takes Data, HeteroData, a Batch, a list or a data set, not {type(given).__name__}"
        )
    return [graph for each in graphs for graph in _graphs(each)]


def _place_attributes(stores: Sequence[_Store]) -> None:
    """All graphs decide together, since in one of them the counts of nodes and edges may be equal."""
    holders: dict[tuple[Any, str], list[_Store]] = {}
    for store in stores:
        for key in store.arrays:
            holders.setdefault((store.kind, key), []).append(store)
    for (_, key), own in holders.items():
        level = facts.level_of(key, [store.arrays[key] for store in own], [store.counts for store in own])
        wanted = {"x": "node", "edge_attr": "edge", "edge_weight": "edge"}.get(key, level)
        if level != wanted:
            raise DataError(f"{SOURCE}: {own[0].prefix}{key} needs a row for each {wanted}")
        for store in own:
            store.place(key, level)


def read_pyg(
    given: Any, examples: Any, skip: Collection[str], tensors: Collection[str], split: int | None
) -> Reading:
    graphs = _graphs(given)
    worlds = [World() for _ in graphs]
    stores = [_Store(worlds[k], graph, each, skip) for k, graph in enumerate(graphs) for each in graph.stores]
    _place_attributes(stores)
    for store in stores:
        store.apply_masks(split)
    single = hasattr(given, "stores") and not hasattr(given, "to_data_list")
    return facts.graph_facts(worlds, SOURCE, single=single, examples=examples, tensors=tensors)
