"""The facts of one predicate, as columns."""

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, SupportsIndex

import numpy as np

from pyneuro.arrays import Array, distinct_rows
from pyneuro.ir.program import cell_text

COMMON = -1  # the world of a fact that holds in all


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Relation:
    name: str
    columns: tuple[Array, ...]  # each [facts]: int64, float64, or objects that are cells
    worlds: Array  # [facts] an index into the examples, or COMMON
    values: Any  # None; an array [facts, ...]; or objects, as a file wrote them, with None for a bare fact
    source: str  # a file, or words that say where the facts came from
    lines: Array | None = None  # [facts] in a file; without it a fact is named by its row
    place: Callable[[int], str] | None = None  # a table says where a row is; `lines` then holds its rows
    origin: Literal["text", "table", "columns", "frame", "graph"] = "columns"
    # [facts] the part that a graph's masks give each: train, valid or test; "" in none; None without masks
    splits: Array | None = None
    # For each of a table's columns that is read with a default, its rows in which the cell is NULL.
    defaulted: Mapping[str, Array] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.worlds)

    @property
    def key(self) -> str:
        return f"{self.name}/{len(self.columns)}"

    @property
    def has_rows(self) -> bool:
        """Two equal rows may be two events. A fact that is written twice is said twice."""
        return self.origin != "text"

    def where(self, row: int) -> str:
        if self.place is not None and self.lines is not None:
            return self.place(int(self.lines[row]))
        return f"{self.source}, row {row}" if self.lines is None else f"{self.source}:{self.lines[row]}"

    def atom(self, row: int) -> str:
        arguments = ",".join(cell_text(column[row]) for column in self.columns)
        return f"{self.name}({arguments})" if self.columns else self.name

    def take(self, rows: Array) -> "Relation":
        """Some of the facts, by their positions or by a mask."""
        return replace(
            self,
            columns=tuple(column[rows] for column in self.columns),
            worlds=self.worlds[rows],
            values=None if self.values is None else self.values[rows],
            lines=None if self.lines is None else self.lines[rows],
            splits=None if self.splits is None else self.splits[rows],
        )


class Reading(NamedTuple):
    """What a reader gives."""

    relations: Sequence[Relation]
    examples: Sequence[str]  # the worlds' names, as `writeq` prints them


class Examples(list[str]):
    """The names of worlds, each found in constant time. It is not changed once it is made."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        super().__init__(names)
        self.numbers = dict(zip(self, itertools.count()))

    @staticmethod
    def of(names: Sequence[str]) -> "Examples":
        return names if isinstance(names, Examples) else Examples(names)

    def __contains__(self, name: object) -> bool:
        return name in self.numbers

    def index(self, name: str, *_: SupportsIndex) -> int:
        return self.numbers[name]

    def including(self, names: Sequence[str]) -> "Examples":
        """Itself, unless some of the names are new."""
        new = [name for name in dict.fromkeys(names) if name not in self.numbers]
        return Examples([*self, *new]) if new else self


def join_readings(parts: Iterable[Reading]) -> Reading:
    """Examples with the same name become one world."""
    parts = list(parts)
    named = [part.examples for part in parts if part.examples]
    first = named[0] if named else ()
    examples = Examples.of(first).including([name for own in named if own is not first for name in own])
    relations: list[Relation] = []
    for part in parts:
        moved = [] if part.examples is first else [examples.numbers[name] for name in part.examples]
        if moved == list(range(len(moved))):
            relations += part.relations
        else:
            worlds = np.array([*moved, COMMON])
            relations += [replace(each, worlds=worlds[each.worlds]) for each in part.relations]
    return Reading(relations, examples)


def objects(items: Sequence[Any]) -> Array:
    """One object for each item, even where the items are lists or tuples."""
    return np.fromiter(items, dtype=object, count=len(items))


def column_of(cells: Sequence[Any]) -> Array:
    kinds = set(map(type, cells))
    if kinds == {float}:
        return np.array(cells, dtype=np.float64)
    if kinds == {int} and min(cells) >= -(1 << 63) and max(cells) < 1 << 63:
        return np.array(cells, dtype=np.int64)
    return objects(cells)


def join_columns(columns: Sequence[Array]) -> Array:
    """End to end. An integer stays an integer beside a float: in Prolog, 1 is not 1.0."""
    if len(columns) == 1:
        return columns[0]
    mixed = len({column.dtype for column in columns}) > 1
    return np.concatenate([column.astype(object) if mixed else column for column in columns])


def join_splits(pieces: Sequence[tuple[Array | None, int]]) -> Array:
    """End to end. Each piece is its splits, if it has any, and its length."""
    return np.concatenate([objects([None] * count) if own is None else own for own, count in pieces])


def exact_cell(cell: object) -> object:
    """To Python 1 is 1.0, and to Prolog it is not."""
    return (None, cell.hex()) if type(cell) is float else cell


def codes(column: Array) -> Array:
    """Small non-negative integers that are equal exactly where the cells are."""
    if column.dtype != object:
        bits = column.view(np.int64)
        are_small = len(bits) and bits.min() >= 0 and bits.max() < 1 << 31
        return bits if are_small else np.unique(bits, return_inverse=True)[1]
    keys = column.tolist()
    if float in set(map(type, keys)):
        keys = list(map(exact_cell, keys))
    numbers = dict(zip(dict.fromkeys(keys), itertools.count()))
    return np.fromiter(map(numbers.__getitem__, keys), dtype=np.int64, count=len(keys))


def atom_codes(columns: Sequence[Array], count: int) -> Array:
    """As `codes`, for whole rows."""
    return distinct_rows([codes(column) for column in columns] or [np.zeros(count, np.int64)])[1]
