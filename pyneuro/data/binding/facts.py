"""Keep the declared predicates, check their values, and give each its distinct facts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from pyneuro.arrays import Array, groups_of, offsets_of, owners_of
from pyneuro.data.binding.layers import Layer, find_repeats
from pyneuro.data.binding.masks import within_masks
from pyneuro.data.binding.values import (
    Locate,
    are_known,
    as_labels,
    as_values,
    check_one_value,
    settle_negatives,
)
from pyneuro.data.relation import Reading, Relation, join_columns, objects
from pyneuro.errors import DataError
from pyneuro.ir.program import Program


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Facts:
    """One predicate's distinct facts. Its rows are those of its parts, end to end.

    It has one layer, unless it is an edit of a `base`: then it has the base's layer between small ones.
    """

    given: tuple[Relation, ...]
    parts: tuple[Relation, ...]  # those, without the labels that masks leave out; the base's come first
    layers: tuple[Layer, ...]
    value_arrays: tuple[Array, ...]  # end to end, the value of every row
    repeats: int  # how many facts or rows said again what another had said
    negatives: frozenset[int]  # which of 0 and -1 stand for "no" in its labels
    hidden: Array = field(
        default_factory=lambda: np.zeros(0, np.int64)
    )  # rows whose facts are gone, in order
    base: "Facts | None" = None

    def __len__(self) -> int:
        return sum(len(layer.rows) for layer in self.layers) - len(self.hidden)

    @property
    def name(self) -> str:
        return self.parts[0].name

    @property
    def arity(self) -> int:
        return len(self.parts[0].columns)

    @property
    def row_count(self) -> int:
        return sum(map(len, self.parts))

    @property
    def has_worlds(self) -> bool:
        return any(layer.offsets[1] < len(layer.rows) for layer in self.layers)

    def most_in(self, world: int) -> int:
        """How many facts one world has of its own, or how many are COMMON. Hidden ones count."""
        return sum(len(layer.rows[layer.span(world)]) for layer in self.layers)

    def in_world(self, world: int) -> Iterator[tuple[list[Array], Array]]:
        """The columns and rows of those facts, layer by layer."""
        for layer in self.layers:
            span = layer.span(world)
            columns, rows = [column[span] for column in layer.columns], layer.rows[span]
            if len(self.hidden):
                shown = ~np.isin(rows, self.hidden)
                columns, rows = [column[shown] for column in columns], rows[shown]
            yield columns, rows

    # For an edit, each of the next four is a copy that costs as much as all the facts.

    @property
    def columns(self) -> tuple[Array, ...]:
        return self._as_one_layer().columns

    @property
    def offsets(self) -> Array:
        return self._as_one_layer().offsets

    @property
    def rows(self) -> Array:
        return self._as_one_layer().rows

    @property
    def values(self) -> Array | None:
        """Of every row, repeats included."""
        return _end_to_end(self.value_arrays) if self.value_arrays else None

    def _as_one_layer(self) -> Layer:
        if self.base is None:
            return self.layers[0]
        rows = np.concatenate([layer.rows for layer in self.layers])
        worlds = np.concatenate([owners_of(layer.offsets) - 1 for layer in self.layers])
        shown = ~np.isin(rows, self.hidden)
        columns = zip(*(layer.columns for layer in self.layers), strict=True)
        return Layer.of([join_columns(same)[shown] for same in columns], worlds[shown], rows[shown])

    def values_at(self, rows: Array) -> Array:
        arrays = self.value_arrays
        if len(arrays) == 1:
            return arrays[0][rows]
        values = np.empty((len(rows), *arrays[0].shape[1:]), np.result_type(*arrays))
        starts = offsets_of(np.array([len(array) for array in arrays]))
        for k, own in groups_of(starts.searchsorted(rows, "right") - 1):
            values[own] = arrays[k][rows[own] - starts[k]]
        return values

    def parts_at(self, rows: Array) -> list[Relation]:
        """These rows, which are in order, as they were given."""
        starts = offsets_of(np.array([len(part) for part in self.parts]))
        owners = starts.searchsorted(rows, "right") - 1
        return [self.parts[k].take(rows[own] - starts[k]) for k, own in groups_of(owners)]

    def locate(self, row: int) -> tuple[str, str]:
        return _locate(self.parts, row)


Binder = Callable[[tuple[Relation, ...]], Facts | None]  # the facts of one predicate's relations


def bind_facts(
    program: Program, data: Reading, at_hand: Binder = lambda _: None
) -> tuple[dict[str, Facts], dict[str, int]]:
    """The declared predicates' facts, and how many each other predicate has.

    A predicate is bound anew unless `at_hand` gives its facts.
    """
    declared: dict[str, list[Relation]] = {}
    passed_over: Counter[str] = Counter()
    for relation in filter(len, data.relations):
        key = relation.key
        if key in program.inputs or key in program.outputs:
            declared.setdefault(key, []).append(relation)
        elif key in program.predicates:
            raise DataError(
                f"{relation.where(0)}: {key} is a neural predicate and no output, so it takes no facts"
            )
        else:
            passed_over[key] += len(relation)
    facts = {
        key: at_hand(tuple(given)) or bind_predicate(program, given, len(data.examples))
        for key, given in declared.items()
    }
    return {key: own for key, own in facts.items() if own}, dict(passed_over)


def bind_predicate(
    program: Program, given: Sequence[Relation], world_count: int = 0, taken: Array | None = None
) -> Facts | None:
    """None if masks leave nothing. With `taken`, only those rows give facts, and in that order."""
    if not (parts := unmasked(program, given)):
        return None
    columns, worlds = joined_cells(parts)
    values, locate = values_of(program, parts), partial(_locate, parts)
    own_values, own_locate = values, locate
    if taken is not None:
        columns, worlds = [column[taken] for column in columns], worlds[taken]
        own_values, own_locate = (
            None if values is None else values[taken],
            partial(_locate, parts, rows=taken),
        )
    negatives = negatives_in(program, parts[0].key, own_values)
    if values is not None and own_values is not None and -1 in negatives:
        own_values = settle_negatives(own_values, program.outputs[parts[0].key], own_locate)
        values = np.maximum(values, 0)
    columns, own_worlds, rows = distinct_facts(columns, worlds, own_values, own_locate)
    layer = Layer.of(columns, own_worlds, rows if taken is None else taken[rows], world_count)
    arrays = () if values is None else (values,)
    return Facts(tuple(given), parts, (layer,), arrays, len(worlds) - len(rows), negatives)


def unmasked(program: Program, given: Sequence[Relation]) -> tuple[Relation, ...]:
    return tuple(filter(len, (_labelled(program, r) if r.key in program.outputs else r for r in given)))


def _labelled(program: Program, labels: Relation) -> Relation:
    """Without the atoms that are in no mask, and those whose several labels are all missing."""
    labels = within_masks(program, labels)
    if program.outputs[labels.key].names and len(labels):
        known = are_known(_labels(program, labels))
        return labels if known.all() else labels.take(known)
    return labels


def _labels(program: Program, part: Relation) -> Array:
    given = objects([None] * len(part)) if part.values is None else part.values
    if program.outputs[part.key].ranking and given.dtype == object:  # a plain fact is relevant
        given = objects([1 if value is None else value for value in given.tolist()])
    return as_labels(given, program.outputs[part.key], partial(_locate, [part]))


def joined_cells(parts: Sequence[Relation]) -> tuple[list[Array], Array]:
    """The columns and the worlds of at least one part, end to end."""
    columns = [join_columns(same) for same in zip(*(part.columns for part in parts), strict=True)]
    return columns, _end_to_end([part.worlds for part in parts])


def values_of(program: Program, parts: Sequence[Relation]) -> Array | None:
    arrays = [array for part in parts if (array := _values(program, part)) is not None]
    return _end_to_end(arrays) if arrays else None


def negatives_in(program: Program, key: str, labels: Array | None) -> frozenset[int]:
    output = program.outputs.get(key)
    if labels is None or output is None or output.task in ("classes", "regression"):
        return frozenset()
    return frozenset(label for label in (0, -1) if (labels == label).any())


def distinct_facts(
    columns: Sequence[Array], worlds: Array, values: Array | None, locate: Locate
) -> tuple[list[Array], Array, Array]:
    """Their columns, worlds and rows. The rows of one fact must have one value."""
    repeats = find_repeats(columns, worlds)
    if values is not None and len(repeats.rows):
        check_one_value(values, repeats.rows, repeats.firsts, locate)
    return repeats.without(columns, worlds)


def _end_to_end(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _locate(parts: Sequence[Relation], row: int, rows: Array | None = None) -> tuple[str, str]:
    """With `rows`, `row` is a position among them."""
    row = row if rows is None else int(rows[row])
    for part in parts:
        if row < len(part):
            return part.where(row), part.atom(row)
        row -= len(part)
    raise IndexError(row)


def _values(program: Program, part: Relation) -> Array | None:
    locate, values = partial(_locate, [part]), part.values
    shape = None if part.key in program.outputs else program.inputs[part.key].shape
    if part.key in program.outputs:
        return _labels(program, part)
    if shape is None:
        if values is None:
            return None
        where, atom = locate(next(row for row, value in enumerate(values) if value is not None))
        raise DataError(
            f"{where}: {atom} has a value, but {part.key} has no shape: declare input({part.key}, Shape)"
        )
    bare = 1.0 if shape == () else None
    if values is None:
        values = np.ones(len(part)) if bare else objects([None] * len(part))
    elif values.dtype == object:
        values = objects([bare if value is None else value for value in values])
    return as_values(values, shape, locate)
