"""The facts at the prompt: those that were read, and the edits that lie over them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.edits import edited
from pyneuro.data.binding.facts import bind_facts
from pyneuro.data.prolog import collect
from pyneuro.data.relation import COMMON, Reading, Relation, column_of, exact_cell
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.ir.program import Cell, Program

TYPED = "add_fact"  # stands for the file of a fact that was typed; its line counts the facts
_NONE = np.zeros(0, np.int64)


class Atom(NamedTuple):
    key: str
    cells: tuple[object, ...]  # from `exact_cell`
    world: str  # empty if it is common to all


class _Typed(NamedTuple):
    number: int
    name: str
    cells: Sequence[Cell]
    value: Any


def _atom(name: str, cells: Sequence[Cell], world: str) -> Atom:
    return Atom(f"{name}/{len(cells)}", tuple(map(exact_cell, cells)), world)


@dataclass(frozen=True, eq=False)
class EditedFacts:
    """An edit makes a new one, so that an edit which is refused changes nothing."""

    program: Program
    read: BoundData = field(default_factory=lambda: BoundData({}, {}, ()))  # none of its facts is an edit
    removed: Mapping[Atom, Sequence[Cell]] = field(default_factory=dict)
    typed: Mapping[Atom, _Typed] = field(default_factory=dict)

    @property
    def edit_count(self) -> int:
        return len(self.removed.keys() | self.typed.keys())

    @cached_property
    def _added(self) -> Data:
        """The typed facts, in the worlds that were read and then their own."""
        groups: dict[tuple[str, int], list[Any]] = {}
        for (_, _, world), (number, name, cells, value) in self.typed.items():
            groups.setdefault((name, len(cells)), []).append([number, world, value, *cells])
        typed = collect(TYPED, [([], [(*key, rows) for key, rows in groups.items()])])
        return Data((), self.read.examples) + Data(*typed)

    @cached_property
    def _gone(self) -> dict[str, Array]:
        """For each predicate, the rows that were read and are removed or replaced."""
        atoms: dict[str, list[tuple[Sequence[Cell], str]]] = {}
        for each, cells in {**self.removed, **{a: fact.cells for a, fact in self.typed.items()}}.items():
            atoms.setdefault(each.key, []).append((cells, each.world))
        return {key: self._rows_of(key, own) for key, own in atoms.items()}

    def _rows_of(self, key: str, atoms: Sequence[Sequence[Any]]) -> Array:
        """The rows that were read for these cells and worlds."""
        examples = self.read.examples
        known = [(cells, world) for cells, world in atoms if not world or world in examples]
        if not known or key not in self.read.facts:
            return _NONE
        columns = map(column_of, zip(*(cells for cells, _ in known), strict=True))
        worlds = np.array([examples.index(world) if world else COMMON for _, world in known])
        return Indexed.of(self.read).given_rows(self.read.facts[key], dict(enumerate(columns)), worlds)

    @property
    def examples(self) -> Sequence[str]:
        return self._added.examples

    @cached_property
    def bound(self) -> BoundData:
        """It shares the facts and indexes of what was read."""
        read, added = self.read, self._added.relations
        new = Reading([part for part in added if part.key not in read.facts], ())
        facts = read.facts | bind_facts(self.program, new)[0]
        for key in self._gone.keys() & read.facts.keys():
            own = [part for part in added if part.key == key]
            namesakes = Indexed.of(read).namesakes
            facts[key] = edited(self.program, read.facts[key], namesakes, back=own, removed=self._gone[key])
        missing = {key: refusal for key, refusal in read.missing.items() if key not in facts}
        facts = {key: own for key, own in facts.items() if own}
        return BoundData(
            facts,
            {},
            self.examples,
            missing=missing,
            sources=read.sources,
            stores=read.stores,
            derived=read.derived,
        )

    def data(self) -> Data:
        """A copy of all the facts, for work that reads them all."""
        parts: list[Relation] = []
        for key, facts in self.read.facts.items():
            gone = self._gone.get(key, _NONE)
            parts += _without(facts.parts, gone) if len(gone) else facts.parts
        return Data([*parts, *self.read.empty_tables, *self._added.relations], self.examples)

    def removing(self, name: str, facts: Collection[Sequence[Any]]) -> Self:
        """Each fact is its cells and its world."""
        gone = {_atom(name, cells, world): cells for cells, world in facts}
        # Undoing an addition leaves no trace, which would hide the same fact in a file that is loaded later.
        covered = {
            each: cells
            for each, cells in gone.items()
            if each not in self.typed or len(self._rows_of(each.key, [(cells, each.world)]))
        }
        typed = {each: fact for each, fact in self.typed.items() if each not in gone}
        return replace(self, removed={**self.removed, **covered}, typed=typed)

    def adding(self, name: str, cells: Sequence[Cell], value: Any, world: str) -> Self:
        """It takes the place of the same atom with another value."""
        number = max((fact.number for fact in self.typed.values()), default=0) + 1
        typed = {**self.typed, _atom(name, cells, world): _Typed(number, name, cells, value)}
        facts = replace(self, typed=typed)
        _ = facts.bound  # which refuses a fact that does not fit
        return facts

    def matching(self, name: str, pattern: Sequence[Cell | None]) -> Iterator[list[Any]]:
        """[cells, value, world] for each fact that has the cells of the pattern, where it has one."""
        key, parts = f"{name}/{len(pattern)}", []
        given = {position: column_of([cell]) for position, cell in enumerate(pattern) if cell is not None}
        if facts := self.read.facts.get(key):
            rows = Indexed.of(self.read).given_rows(facts, given)
            parts = facts.parts_at(np.setdiff1d(rows, self._gone.get(key, _NONE), assume_unique=True))
        for part in parts:
            values = [None] * len(part) if part.values is None else part.values.tolist()
            columns = [column.tolist() for column in part.columns]
            for value, world, *cells in zip(values, part.worlds.tolist(), *columns, strict=True):
                yield [cells, value, "" if world == COMMON else self.read.examples[world]]
        for each, fact in self.typed.items():
            if each.key == key and all(each.cells[k] == exact_cell(pattern[k]) for k in given):
                yield [list(fact.cells), fact.value, each.world]


def _without(parts: Sequence[Relation], rows: Array) -> Iterator[Relation]:
    is_kept = np.ones(sum(map(len, parts)), bool)
    is_kept[rows] = False
    masks = np.split(is_kept, np.cumsum([len(part) for part in parts])[:-1])
    return (part.take(mask) for part, mask in zip(parts, masks, strict=True))
