"""Bind data to a model once. Later groundings reuse that, and data that differs a little starts from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData, bind_with, read_tables, remarks
from pyneuro.data.binding.edits import following
from pyneuro.data.binding.facts import Facts
from pyneuro.data.relation import Relation
from pyneuro.grounding.sets.indexed import Indexed
from pyneuro.ir.program import ColumnTypes
from pyneuro.language.equal_rows import check_equal_rows
from pyneuro.language.source import Source

if TYPE_CHECKING:
    from pyneuro.data.binding.table_facts import TableFacts


@dataclass(frozen=True, slots=True, eq=False)
class _Binding:
    """It refers to neither the model nor the Data, so that it goes as soon as one of them does."""

    relations: Sequence[Relation]  # the model's own, and then the data's
    examples: Sequence[str]  # the data's
    tables: "TableFacts | None"
    bound: BoundData


def bind_data(
    source: Source, data: Data | BoundData | None, column_types: ColumnTypes | None = None
) -> BoundData:
    """The model's own facts and the data, read and checked: ready for any number of groundings."""
    if isinstance(data, BoundData):
        return data
    own, data = (source.facts, data) if data else (Data(), source.facts)
    memory, relations = data.memory, [*own.relations, *data.relations]
    earlier: _Binding | None = memory.recall(source)
    tables = earlier.tables if earlier else None
    given = {part.key for part in relations}
    is_read = tables.would_be_read(data.tables, given, column_types or {}) if tables else not data.tables
    if earlier and is_read and earlier.relations == relations and earlier.examples is data.examples:
        return earlier.bound

    whole = own + data
    tables = tables if is_read else read_tables(source.program, whole, column_types)
    if earlier:
        bound = _bound_after(source, whole, tables, earlier.bound)
    else:
        bound = bind_with(source.program, whole, tables)
    _check(source, bound, earlier.bound if earlier and is_read else None)
    if tables is None or tables.checks is not None:
        memory.keep(source, _Binding(relations, data.examples, tables, bound))
    return bound


def _bound_after(source: Source, data: Data, tables: "TableFacts | None", earlier: BoundData) -> BoundData:
    """With the facts and indexes of an earlier binding, for each predicate where they nearly fit."""

    def namesakes(facts: Facts, columns: Sequence[Array], worlds: Array) -> Array:
        return Indexed.of(earlier).namesakes(facts, columns, worlds)

    def at_hand(given: tuple[Relation, ...]) -> Facts | None:
        before = earlier.facts.get(given[0].key)
        if facts := before and following(source.program, before, given, namesakes):
            reused.append(facts)
        return facts

    reused: list[Facts] = []
    bound = bind_with(source.program, data, tables, at_hand)
    return replace(bound, derived=earlier.derived) if reused else bound


def _check(source: Source, bound: BoundData, earlier: BoundData | None) -> None:
    """`earlier` has passed these checks, with the same tables."""

    def has_any(facts: Facts, position: int, cells: Array) -> bool:
        return Indexed.of(bound).has_any(facts, position, cells)

    if bound.table_columns:
        from pyneuro.language.joins import check_joins  # only tables need its imports

        same = [key for key, own in bound.facts.items() if earlier and earlier.facts.get(key) is own]
        check_joins(source.module, bound, same, has_any if earlier else None)
    repeats = check_equal_rows(source.module, source.program, bound.facts)
    # A stream reads the same shards in each epoch, so remarks are told apart by the data's columns and sizes.
    about = (*bound.table_columns.values(), *map(len, bound.facts.values()))
    for text in (*repeats, *remarks(bound.null_rows)):
        source.remark(text, about)
