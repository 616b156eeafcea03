"""The facts at the prompt: those that were read, and the edits that lie over them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from pyneuro.data import Data
from pyneuro.data.binding.bound import bind
from pyneuro.data.prolog import collect
from pyneuro.data.relation import COMMON, Relation, exact_cell, objects
from pyneuro.ir.program import Cell, Program

TYPED = "add_fact"  # stands for the file of a fact that was typed; its line counts the facts


class Atom(NamedTuple):
    name: str
    cells: tuple[object, ...]  # from `exact_cell`
    world: str  # empty if it is common to all


class _Typed(NamedTuple):
    number: int
    cells: Sequence[Cell]
    value: Any


def atom(name: str, cells: Sequence[Cell], world: str) -> Atom:
    return Atom(name, tuple(map(exact_cell, cells)), world)


@dataclass(frozen=True, eq=False)
class EditedFacts:
    """An edit makes a new one, so that an edit which is refused changes nothing."""

    read: Data = field(default_factory=Data)  # it has no tables
    removed: frozenset[Atom] = frozenset()
    typed: Mapping[Atom, _Typed] = field(default_factory=dict)

    @cached_property
    def data(self) -> Data:
        groups: dict[tuple[str, int], list[Any]] = {}
        for (name, _, world), (number, cells, value) in self.typed.items():
            groups.setdefault((name, len(cells)), []).append([number, world, value, *cells])
        typed = collect(TYPED, [([], [(*key, rows) for key, rows in groups.items()])])
        return _without(self.read, self.edited) + Data(*typed)

    @property
    def edited(self) -> frozenset[Atom]:
        return self.removed.union(self.typed)

    def removing(self, atoms: Collection[Atom]) -> Self:
        gone = frozenset(atoms)
        # Undoing an addition leaves no trace, which would hide the same fact in a file that is loaded later.
        covered = gone & {each for part in _named(self.read, gone) for each in _atoms(part, self.read)}
        typed = {each: fact for each, fact in self.typed.items() if each not in gone}
        return replace(self, removed=self.removed | covered, typed=typed)

    def adding(self, program: Program, name: str, cells: Sequence[Cell], value: Any, world: str) -> Self:
        """It takes the place of the same atom with another value."""
        added = atom(name, cells, world)
        number = max((fact.number for fact in self.typed.values()), default=0) + 1
        typed = {**self.typed, added: _Typed(number, cells, value)}
        edited = replace(self, typed=typed)
        bind(program, Data(_named(edited.data, [added]), edited.data.examples))
        return edited

    def matching(self, name: str, pattern: Sequence[Cell | None]) -> Iterator[list[Any]]:
        """[cells, value, world] for each fact that has the cells of the pattern, where it has one."""
        worlds = [*self.data.examples, ""]
        for part in self.data.relations:
            if part.key == f"{name}/{len(pattern)}":
                rows = np.arange(len(part))
                for column, cell in zip(part.columns, pattern, strict=True):
                    rows = rows if cell is None else rows[column[rows] == objects([cell])]
                values = [None] * len(rows) if part.values is None else part.values[rows].tolist()
                columns = [column[rows].tolist() for column in part.columns]
                for value, world, *cells in zip(values, part.worlds[rows].tolist(), *columns, strict=True):
                    yield [cells, value, worlds[world]]

    def world(self, name: str) -> Data:
        """What holds in one world, as data without worlds. For a name that none has, the common facts."""
        number = self.data.examples.index(name) if name in self.data.examples else COMMON
        parts = [part.take((part.worlds == COMMON) | (part.worlds == number)) for part in self.data.relations]
        return Data([replace(part, worlds=np.full(len(part), COMMON)) for part in parts])


def _named(data: Data, atoms: Collection[Atom]) -> list[Relation]:
    keys = {(each.name, len(each.cells)) for each in atoms}
    return [part for part in data.relations if (part.name, len(part.columns)) in keys]


def _atoms(part: Relation, data: Data) -> Iterator[tuple[str, tuple[object, ...], str]]:
    worlds = [*data.examples, ""]
    columns = [c.tolist() if c.dtype == np.int64 else map(exact_cell, c.tolist()) for c in part.columns]
    for world, *cells in zip(part.worlds.tolist(), *columns, strict=True):
        yield part.name, tuple(cells), worlds[world]


def _without(data: Data, atoms: frozenset[Atom]) -> Data:
    kept = {
        part: part.take(np.fromiter((each not in atoms for each in _atoms(part, data)), bool, len(part)))
        for part in _named(data, atoms)
    }
    return Data([kept.get(part, part) for part in data.relations], data.examples)
