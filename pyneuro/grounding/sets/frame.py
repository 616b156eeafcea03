"""A set of bindings as columns: what a body's steps take and give."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from pyneuro.arrays import Array
from pyneuro.cores import gathered
from pyneuro.grounding.sets.index import distinct
from pyneuro.ir.terms import Term, Variable, variables_in

# A column's name is a variable's number, or one of these.
WORLD = -1  # absent if the data has no worlds
ORIGIN = -2  # the row of the caller's frame that this one extends
SPARE = 1 << 30  # from here on, for columns that a step needs for a moment


def slot_column(slot: int) -> int:
    return -3 - slot


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    count: int
    columns: dict[int, Array]

    def __len__(self) -> int:
        return self.count

    def free(self, term: Term) -> list[Variable]:
        """Those of its variables that have no column."""
        return [each for each in dict.fromkeys(variables_in(term)) if each.number not in self.columns]

    def take(self, rows: Array) -> "Frame":
        return Frame(len(rows), {n: gathered(c, rows) for n, c in self.columns.items()})

    def only(self, kept: Collection[int]) -> "Frame":
        return Frame(self.count, {name: column for name, column in self.columns.items() if name in kept})

    def where(self, mask: Array) -> "Frame":
        return self if mask.all() else self.take(mask.nonzero()[0])

    def adding(self, name: int, column: Array) -> "Frame":
        return Frame(self.count, {**self.columns, name: column})

    def numbered(self) -> "Frame":
        """As the start of an inner body, whose rows will say which of these they extend."""
        return self.adding(ORIGIN, np.arange(self.count))

    def distinct(self) -> tuple["Frame", Array]:
        """The distinct rows, by origin or world first; and each row's place among them."""
        names = sorted(self.columns)
        rows, kinds = distinct([self.columns[name] for name in names], self.count)
        return self.take(rows), kinds

    @classmethod
    def joined(cls, frames: Iterable["Frame"], names: Sequence[int]) -> Self:
        """End to end."""
        filled = [frame for frame in frames if frame.count]
        if len(filled) == 1:
            return cls(filled[0].count, {name: filled[0].columns[name] for name in names})
        empty = np.zeros(0, np.int64)
        columns = {name: np.concatenate([empty, *(each.columns[name] for each in filled)]) for name in names}
        return cls(sum(map(len, filled)), columns)


@dataclass(frozen=True, slots=True, eq=False)
class Goals:
    """Atoms of one predicate, or the arguments that are given of them."""

    count: int
    worlds: Array | None
    arguments: tuple[Array, ...]

    def __len__(self) -> int:
        return self.count

    @property
    def columns(self) -> list[Array]:
        return [*([] if self.worlds is None else [self.worlds]), *self.arguments]

    def take(self, rows: Array) -> "Goals":
        worlds = None if self.worlds is None else gathered(self.worlds, rows)
        return Goals(len(rows), worlds, tuple(gathered(column, rows) for column in self.arguments))

    def distinct(self) -> tuple["Goals", Array]:
        rows, kinds = distinct(self.columns, self.count)
        return self.take(rows), kinds

    @staticmethod
    def joined(pieces: Sequence["Goals"]) -> "Goals":
        """End to end. There is at least one."""
        if len(pieces) == 1:
            return pieces[0]
        columns = [np.concatenate(same) for same in zip(*(piece.columns for piece in pieces), strict=True)]
        worlds = None if pieces[0].worlds is None else columns.pop(0)
        return Goals(sum(map(len, pieces)), worlds, tuple(columns))

    def frame(self) -> Frame:
        """With a row for each, and no variable bound yet."""
        return Frame(self.count, {} if self.worlds is None else {WORLD: self.worlds}).numbered()
