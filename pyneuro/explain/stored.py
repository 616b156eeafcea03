"""The facts of each input as rows of the table that gave them, under the table's own names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from pyneuro.arrays import Array, starts_of_runs, take_rising
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.facts import Facts, joined_cells
from pyneuro.data.binding.layers import find_repeats
from pyneuro.ir.program import Column, Program, TableSource

VALUE = "value"  # the one column of a value that no table names the parts of


@dataclass(frozen=True, eq=False)
class Stored:
    """One input. Without a table, it is a table of its own, whose columns are `argument 1` and so on.

    Every array has an entry for each of the rows of `facts`, so repeats are among them.
    """

    key: str
    table: str
    columns: tuple[Column, ...]  # the arguments, and then the value's
    facts: Facts

    @property
    def arity(self) -> int:
        return self.facts.arity

    @property
    def is_table(self) -> bool:
        return self.facts.parts[0].origin == "table"

    @cached_property
    def cells(self) -> list[Array]:
        """For each column."""
        arguments, values = self._arguments(), self.facts.values
        count = len(self.columns) - self.arity
        if values is None or not count:
            return arguments
        return [*arguments, *([values] if count == 1 else values.reshape(len(values), count).T)]

    def _arguments(self) -> list[Array]:
        return joined_cells(self.facts.parts)[0]

    @cached_property
    def worlds(self) -> Array:
        return np.concatenate([part.worlds for part in self.facts.parts])

    @cached_property
    def rows(self) -> Array:
        """Their numbers in the table, which never fall. Facts that were added to it follow its last."""
        first = self.facts.parts[0]
        own = first.lines if self.is_table and first.lines is not None else np.zeros(0, np.int64)
        return np.concatenate([own, own.max(initial=-1) + 1 + np.arange(self.facts.row_count - len(own))])

    @cached_property
    def firsts(self) -> Array:
        """The first fact of each of the table's rows. A column that is cut into words gives several."""
        return starts_of_runs(self.rows).nonzero()[0]

    def is_key(self, positions: Sequence[int]) -> bool:
        """Whether no two of the table's rows in one world have the same cells in these columns."""
        *columns, worlds = (
            take_rising(each, self.firsts) for each in (*(self.cells[k] for k in positions), self.worlds)
        )
        return not len(find_repeats(columns, worlds).rows)

    def is_empty(self, column: Column, row: int) -> bool:
        """Whether the table has NULL where this row of the facts has the column's default."""
        return self.rows[row] in self.facts.parts[0].defaulted.get(column.name, ())

    def position(self, column: Column) -> int | None:
        """Of a column that is read in the same way."""
        return self.columns.index(column) if column in self.columns else None


AnyStored = TypeVar("AnyStored", bound=Stored)


def reads_tables(program: Program, bound: BoundData) -> bool:
    return any(program.inputs[key].read_by_rules for key in bound.sources)


def stored_inputs(program: Program, bound: BoundData) -> dict[str, Stored]:
    return {key: _stored(program, bound, key) for key in program.inputs if key in bound.facts}


def of_table(inputs: Iterable[AnyStored], table: str) -> list[AnyStored]:
    """The inputs that one table gives, the one with the most rows first."""
    return sorted((each for each in inputs if each.table == table), key=lambda each: -len(each.firsts))


def _stored(program: Program, bound: BoundData, key: str) -> Stored:
    facts, source = bound.facts[key], bound.sources.get(key)
    if source is None or facts.parts[0].origin != "table":
        names = [f"argument {k + 1}" for k in range(facts.arity)]
        names += [VALUE] * (program.inputs[key].shape is not None)
        return Stored(key, key, tuple(Column(name, "any") for name in names), facts)
    return Stored(key, table_name(key, source), (*source.columns, *source.values), facts)


def table_name(key: str, source: TableSource) -> str:
    """A query has its input's name."""
    return source.name if source.kind == "table" else key.rpartition("/")[0]
