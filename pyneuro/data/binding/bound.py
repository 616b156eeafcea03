"""Fit data to a model: read the tables that it needs, and refuse what looks like a mistake."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from pyneuro.data.binding.facts import Binder, Facts, bind_facts
from pyneuro.data.binding.slips import (
    check_empty_inputs,
    check_passed_over,
    check_unread_tables,
    missing_table,
)
from pyneuro.data.data import Data
from pyneuro.data.relation import COMMON, Reading, Relation
from pyneuro.ir.program import ColumnTypes, Program, TableSource

if TYPE_CHECKING:
    from pyneuro.data.binding.table_facts import TableFacts
    from pyneuro.data.tables.table import Store


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class BoundData:
    facts: dict[str, Facts]
    passed_over: dict[str, int]
    examples: Sequence[str]
    # From tables: each argument's column, the rows left out for a NULL, and the tables that no input takes.
    table_columns: dict[tuple[str, int], str] = field(default_factory=dict)
    null_rows: dict[str, int] = field(default_factory=dict)
    unread_tables: tuple[str, ...] = ()
    column_types: ColumnTypes = field(default_factory=dict)
    empty_tables: Sequence[Relation] = ()  # the inputs whose tables are there, and give no fact
    missing: dict[str, str] = field(default_factory=dict)  # for each input without its table, the refusal
    sources: Mapping[str, TableSource] = field(default_factory=dict)  # with the data's own names and types
    stores: Sequence["Store"] = ()
    # What later stages make of the facts, such as indexes. Bindings that share facts share this too.
    derived: dict[str, Any] = field(default_factory=dict)

    @property
    def fact_count(self) -> int:
        return sum(map(len, self.facts.values()))

    def world_name(self, world: int) -> str | None:
        return None if world == COMMON else self.examples[world]

    @property
    def repeated(self) -> dict[str, int]:
        return {key: facts.repeats for key, facts in self.facts.items() if facts.repeats}


def remarks(null_rows: Mapping[str, int]) -> list[str]:
    """What a user is told of the rows that gave no fact. A grounding keeps `null_rows` in its report."""
    counts = ", ".join(f"{count:,} for {key}" for key, count in null_rows.items())
    remark = f"Rows that give no fact, as a cell that the input takes is empty (NULL): {counts}."
    return [remark] if counts else []


def bind(program: Program, data: Data, column_types: ColumnTypes | None = None) -> BoundData:
    """`column_types` are those of the training, which the tables' columns must then have."""
    return bind_with(program, data, read_tables(program, data, column_types))


def read_tables(program: Program, data: Data, column_types: ColumnTypes | None) -> "TableFacts | None":
    if not data.tables:
        return None
    from pyneuro.data.binding.table_facts import table_facts

    return table_facts(program, data.tables, data.counts(), column_types)


def bind_with(
    program: Program, data: Data, read: "TableFacts | None", at_hand: Binder = lambda _: None
) -> BoundData:
    """`read` is what the data's tables gave, and `at_hand` is as for `bind_facts`."""
    from_elsewhere = data.counts()
    if read is not None:
        from_tables = Data(*read.facts)
        data = Data(data.relations, data.examples) + from_tables
        bound = BoundData(
            *bind_facts(program, Reading(data.relations, data.examples), at_hand),
            data.examples,
            table_columns=read.columns,
            null_rows=read.null_rows,
            unread_tables=read.unread,
            column_types=read.column_types,
            empty_tables=[part for part in from_tables.relations if not len(part)],
            missing=read.missing(from_elsewhere),
            sources=read.sources,
            stores=read.stores,
        )
        may_lack = {*from_elsewhere, *(key for key, declared in program.inputs.items() if declared.optional)}
        tableless = [key for key in program.inputs if key in may_lack - from_tables.counts().keys()]
        check_unread_tables(program, tableless, read.unread)
    else:
        missing = {
            key: f"{source.where}: {missing_table(key, 'its table is not in the data')}"
            for key, source in program.sources.items()
            if key not in from_elsewhere and not program.inputs[key].optional
        }
        facts, passed_over = bind_facts(program, Reading(data.relations, data.examples), at_hand)
        bound = BoundData(facts, passed_over, data.examples, missing=missing)
    counts = data.counts()
    check_passed_over(program, data.relations, counts)
    check_empty_inputs(program, {*counts, *program.sources}, data.relations, bound.unread_tables)
    return bound
