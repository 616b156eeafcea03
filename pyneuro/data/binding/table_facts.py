"""The facts that tables give a model."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.data.binding.bound import Facts, bind_facts
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.binding.mapping import Mapping, ResolvedColumn, ResolvedSource, every_column
from pyneuro.data.databases.database import count_null_rows_in_database
from pyneuro.data.relation import COMMON, Relation, codes, column_of, join_columns, objects
from pyneuro.data.tables.table import Cells, Table
from pyneuro.errors import DataError
from pyneuro.ir.program import ColumnTypes, Program
from pyneuro.language.equal_rows import check_equal_rows, counted_uses


@dataclass(frozen=True, slots=True, eq=False)
class TableFacts:
    data: Data
    columns: dict[tuple[str, int], str]  # for messages: an argument's column, by key and position from 1
    null_rows: dict[str, int]
    unread: tuple[str, ...]
    column_types: ColumnTypes
    missing: dict[str, str]


def table_facts(
    program: Program, data: Data, given: Collection[str], trained: ColumnTypes | None
) -> TableFacts:
    parts, columns, null_rows = [], {}, {}
    with Catalog(data.tables) as catalog:
        mapping = Mapping(program, catalog, given, trained, partial=True)
        for key, source in mapping.sources.items():
            table = mapping.tables[key]
            part, dropped = _facts(program, key, source, table)
            parts.append(part)
            if not len(part.relations[0]):
                mapping.types.note_empty(key)
            if dropped and not source.sparse:
                null_rows[key] = dropped
            for position, column in enumerate(source.columns, 1):
                columns[key, position] = f"column {column.name} of {table.label}"
        unread = tuple(name for name in catalog.names() if name not in catalog.used)
    for table in mapping.tables.values():
        table.forget()  # the facts keep it, to say where a row is
    return TableFacts(Data.join(*parts), columns, null_rows, unread, mapping.types.settled, mapping.missing)


def check_exported_rows(module: str, mapping: Mapping) -> None:
    """As for a grounding, but it reads only the tables whose rows are counted and may be equal."""
    program, sources = mapping.program, mapping.sources
    keyless = [key for key, source in sources.items() if not _takes_key(source, mapping.tables[key])]
    uses = counted_uses(module, program, keyless)

    def facts_of(keys: Collection[str]) -> dict[str, Facts]:
        parts = [_facts(program, key, sources[key], mapping.tables[key])[0] for key in sources if key in keys]
        return bind_facts(program, Data.join(*parts)).facts

    facts = facts_of({use.key for use in uses})
    joined = {key for use in uses if use.key in facts and facts[use.key].repeats for key, _ in use.others}
    check_equal_rows(module, program, facts | facts_of(joined - facts.keys()))


def count_null_rows(mapping: Mapping) -> dict[str, int]:
    """For each input that views may read, the rows that give no fact. A database counts them itself."""
    counts = {}
    for key, source in mapping.sources.items():
        table = mapping.tables[key]
        needed = [c.name for c in every_column(source) if c.default is None and c.name in table.declared]
        if needed and not mapping.program.inputs[key].only_for_labels:
            count = count_null_rows_in_database(table, needed)
            if count is None:
                count = int(np.logical_or.reduce([table.cells(name).null for name in needed]).sum())
            counts[key] = count
    return {key: count for key, count in counts.items() if count}


def _takes_key(source: ResolvedSource, table: Table) -> bool:
    names = {column.name for column in source.columns}
    return bool(names - table.declared.keys()) or bool(table.primary_key and names >= set(table.primary_key))


def _facts(program: Program, key: str, source: ResolvedSource, table: Table) -> tuple[Data, int]:
    """Also how many rows have a NULL."""
    taken = every_column(source)
    table.want(column.name for column in taken)
    cells = [_filled(_cells(table, column, source), column) for column in taken] or [table.cells("rowid")]
    null = np.logical_or.reduce([each.null for each in cells]) if taken else cells[0].null
    if not source.declared:
        table.check_header(by_position=True)
        for column, each in zip(taken, cells, strict=False):
            if each.null.any():
                raise DataError(
                    f"{table.where(int(each.null.argmax()))}: column {column.name} is NULL, so this row would"
                    f" give no {key} fact. Say which columns are needed: :- source({key}, Table, Columns)."
                )
    rows = (~null).nonzero()[0]
    kept = [each.values[rows] for each in cells]
    arity, shape = len(source.columns), program.inputs[key].shape
    values = None
    if source.values and shape is not None:
        numbers = [column.astype(np.float64) for column in kept[arity : arity + len(source.values)]]
        values = np.stack(numbers, 1).reshape(len(rows), *shape)
    worlds, examples = _worlds(kept[-1]) if source.example else (np.full(len(rows), COMMON), [])
    name = key.rpartition("/")[0]
    relation = Relation(name, tuple(kept[:arity]), worlds, values, table.label, rows, table.where, "table")
    return Data([relation], examples), int(null.sum())


def _cells(table: Table, column: ResolvedColumn, source: ResolvedSource) -> Cells:
    if (column.stored, column.type) != ("boolean", "text"):
        return table.cells(column.name, column.type, distinct=column in (*source.columns, source.example))
    truths = table.cells(column.name, "boolean")  # which the cells may spell as 1 and 0
    return Cells(objects(["false", "true"])[truths.values.astype(np.int64)], truths.null, "text")


def _filled(cells: Cells, column: ResolvedColumn) -> Cells:
    if column.default is None or not cells.null.any():
        return cells
    values = join_columns([cells.values, column_of([column.default])])
    rows = np.where(cells.null, len(cells.null), np.arange(len(cells.null)))
    return Cells(values[rows], np.zeros_like(cells.null), cells.kind)


def _worlds(ids: Array) -> tuple[Array, list[str]]:
    """Each row's world, numbered by first appearance, and their names."""
    from pyneuro.data.prolog import written

    _, firsts, kinds = np.unique(codes(ids), return_index=True, return_inverse=True)
    order = firsts.argsort()
    return order.argsort()[kinds], written(ids[firsts[order]].tolist())
