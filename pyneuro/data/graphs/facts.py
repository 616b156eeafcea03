"""The facts that stand for attributed graphs, whichever library they come from."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.columns import cells_of, read_columns, tensor_array
from pyneuro.data.prolog import read_facts
from pyneuro.data.relation import COMMON, Reading, Relation, join_columns, join_readings, join_splits
from pyneuro.errors import DataError

LABEL = "y"


class Attribute(NamedTuple):
    values: Any  # [rows, ...] an array, or a tensor that keeps its gradient
    rows: Array | slice = slice(None)  # the nodes or edges that have it
    splits: Array | None = None  # [rows] the part that masks give each, or ""


@dataclass(frozen=True, slots=True, eq=False)
class Nodes:
    name: str
    ids: Array
    attributes: dict[str, Attribute] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class Edges:
    name: str  # of the pairs
    numbered: str  # of the triples, which keep parallel edges apart
    senders: Array
    receivers: Array
    attributes: dict[str, Attribute] = field(default_factory=dict)


@dataclass(frozen=True, slots=True, eq=False)
class World:
    """One graph, with a set of nodes or edges for each of their types."""

    nodes: list[Nodes] = field(default_factory=list)
    edges: list[Edges] = field(default_factory=list)
    attributes: dict[str, Attribute] = field(default_factory=dict)  # each has one row
    splits: list[str] = field(default_factory=list)  # facts, as text


class _Piece(NamedTuple):
    """One graph's facts of one predicate."""

    name: str
    world: int
    columns: tuple[Array, ...]
    values: Any = None
    splits: Array | None = None


def graph_facts(
    worlds: Sequence[World], source: str, *, single: bool, examples: Any, tensors: Collection[str]
) -> Reading:
    """Each graph is an example, unless it is `single` and has no name in `examples`."""
    names = [] if single and examples is None else _example_names(examples, len(worlds), source)
    pieces: dict[tuple[str, int], list[_Piece]] = {}
    for number, world in enumerate(worlds):
        taken = set()
        for piece in _pieces(world, number if names else COMMON):
            if (key := (piece.name, len(piece.columns))) in taken:
                raise DataError(f"{source}: two of its parts would be {key[0]}/{key[1]}: rename or skip one")
            taken.add(key)
            pieces.setdefault(key, []).append(piece)
    valued = sorted({name for (name, _), own in pieces.items() if own[0].values is not None})
    if unknown := sorted(set(tensors) - set(valued)):
        raise DataError(f"{source}: tensors names {unknown[0]}, but its attributes are: {', '.join(valued)}")

    relations = []
    for (name, _), own in pieces.items():
        # Joining would copy a tensor that is being trained, and the copy would go stale.
        groups = [[piece] for piece in own] if any(_is_live(piece.values) for piece in own) else [own]
        relations += [_relation(name, group, source, name in tensors) for group in groups]
    splits = "".join(
        (f":- example({names[number]}).\n" if names else "") + "".join(world.splits)
        for number, world in enumerate(worlds)
        if world.splits
    )
    facts = Reading(relations, names)
    return join_readings([facts, read_facts(f"the masks of {source}", splits)]) if splits else facts


def _example_names(examples: Any, count: int, source: str) -> Sequence[str]:
    names = read_columns("example", (), None, range(count) if examples is None else examples).examples
    if len(names) != count or (examples is not None and len(examples) != count):
        raise DataError(f"{source}: examples needs {count} distinct names, one for each graph")
    return names


def _pieces(world: World, number: int) -> list[_Piece]:
    pieces: list[_Piece] = []

    def add(name: str, attributes: Mapping[str, Attribute], columns: tuple[Array, ...]) -> None:
        for own, (values, rows, splits) in attributes.items():
            keys = tuple(column[rows] for column in columns)
            pieces.append(_Piece(own, number, keys, values, splits))
            is_symbolic = isinstance(values, np.ndarray) and values.ndim == 1 and values.dtype.kind in "biuU"
            # A type or a word is of more use as an argument. A label must stay out of the rules' reach.
            if name and own not in (LABEL, f"{name}_{LABEL}") and is_symbolic:
                pieces.append(_Piece(own, number, (*keys, cells_of(values, own)), None, splits))

    for nodes in world.nodes:
        pieces.append(_Piece(nodes.name, number, (nodes.ids,)))
        add(nodes.name, nodes.attributes, (nodes.ids,))
    for edges in world.edges:
        numbers, ends = np.arange(len(edges.senders)), (edges.senders, edges.receivers)
        pieces += [_Piece(edges.name, number, ends), _Piece(edges.numbered, number, (numbers, *ends))]
        add(edges.name, edges.attributes, ends)
        add("", edges.attributes, (numbers,))
    add("", world.attributes, ())
    return pieces


def _is_live(values: Any) -> bool:
    return getattr(values, "requires_grad", False)


def _relation(name: str, pieces: Sequence[_Piece], source: str, as_tensor: bool) -> Relation:
    counts = [len(piece.columns[0]) if piece.columns else 1 for piece in pieces]
    filled = [piece for piece, count in zip(pieces, counts, strict=True) if count] or pieces[:1]
    columns = [join_columns(same) for same in zip(*(piece.columns for piece in filled), strict=True)]
    values = filled[0].values
    if values is not None and not _is_live(values):
        forms = {(piece.values.shape[1:], piece.values.dtype.kind == "U") for piece in filled}
        if len(forms) > 1:
            shown = " and ".join(sorted("text" if text else str(list(shape)) for shape, text in forms))
            raise DataError(f"{source}: the values of {name} differ in shape, {shown}: mend or skip it")
        values = np.concatenate([piece.values for piece in filled]) if len(filled) > 1 else values
        if as_tensor:
            import torch

            if values.dtype.kind == "U":
                raise DataError(f"{source}: {name} is text, so it cannot be a tensor")
            values = torch.tensor(values if values.dtype.kind == "f" else values.astype(np.float64))
    [relation] = read_columns(name, columns, values, None).relations
    worlds = np.repeat([piece.world for piece in pieces], counts)
    splits = None
    if any(piece.splits is not None for piece in pieces):
        splits = join_splits([(piece.splits, count) for piece, count in zip(pieces, counts, strict=True)])
    return replace(relation, worlds=worlds, source=source, origin="graph", splits=splits)


def as_array(given: Any, what: str) -> Any:
    """Numbers or text as an array. A tensor that requires a gradient stays as it is."""
    if hasattr(given, "detach"):
        import torch

        if given.layout != torch.strided:
            raise DataError(f"{what} is a sparse tensor: make it dense, or an edge_index, or skip it")
        return given if given.requires_grad else tensor_array(given)
    try:
        array = np.asarray(given)
        array = np.array(array.tolist()) if array.dtype == object else array
    except (ValueError, TypeError, RuntimeError):  # ragged, or a list of tensors that require a gradient
        array = np.array(None)
    if array.dtype.kind not in "biufU":
        raise DataError(f"{what} is not text, or constant numbers of one shape: mend or skip it")
    return array


def as_ends(given: Any, count: int, what: str) -> Array:
    """One end of each edge, as a number among `count` nodes."""
    ends = as_array(given, what)
    if not isinstance(ends, np.ndarray) or ends.ndim != 1 or (len(ends) and ends.dtype.kind not in "iu"):
        raise DataError(f"{what} needs a whole number for each edge")
    if (outside := (ends < 0) | (ends >= count)).any():
        raise DataError(f"{what} names the node {ends[outside][0]}, but there are {count} nodes")
    return ends.astype(np.int64)


def level_of(name: str, arrays: Sequence[Any], counts: Sequence[Mapping[str, int]]) -> str:
    """Whether an attribute has a row for each node or each edge in every graph, or else is the graph's."""
    for level in ("edge", "node") if "edge" in name else ("node", "edge"):
        if all(array.shape[:1] == (own.get(level),) for array, own in zip(arrays, counts, strict=True)):
            return level
    return "graph"


def one_row(array: Any) -> Any:
    """A graph's own attribute, which may or may not come with an axis for the batch."""
    return array if array.shape[:1] == (1,) else array[None]
