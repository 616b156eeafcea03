"""The facts that tables give a model."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import owners_of
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.binding.facts import Facts, bind_facts
from pyneuro.data.binding.freshness import IsUnchanged, is_volatile, watch_files, watch_frames
from pyneuro.data.binding.input_tables import InputTables, ResolvedColumn, ResolvedSource, every_column
from pyneuro.data.columns import worlds_of
from pyneuro.data.relation import COMMON, Reading, Relation, column_of, join_columns, join_readings, objects
from pyneuro.data.tables.frames import Frames
from pyneuro.data.tables.pieces import cut
from pyneuro.data.tables.table import Cells, Store, Table
from pyneuro.errors import DataError
from pyneuro.ir.program import ColumnTypes, Program


@dataclass(frozen=True, slots=True, eq=False)
class TableFacts:
    facts: Reading
    columns: dict[tuple[str, int], str]  # for messages: an argument's column, by key and position from 1
    null_rows: dict[str, int]
    unread: tuple[str, ...]
    column_types: ColumnTypes
    refusals: dict[str, str]  # for each input that could not be read
    sources: dict[str, ResolvedSource]
    # What the reading depends on:
    stores: Sequence[Store]
    trained: ColumnTypes
    given: dict[str, bool]  # for each input where that matters, whether it has facts from elsewhere
    checks: Sequence[IsUnchanged] | None  # None if a change could not be seen

    def missing(self, given: Collection[str]) -> dict[str, str]:
        """The refusals, less those for a missing table whose input has other facts."""
        return {key: text for key, text in self.refusals.items() if key in self.given or key not in given}

    def would_be_read(self, stores: Sequence[Store], given: Collection[str], trained: ColumnTypes) -> bool:
        """Whether `table_facts` would give the same now."""
        return (
            self.checks is not None
            and list(stores) == self.stores
            and all((key in given) == was_given for key, was_given in self.given.items())
            and all(trained.get(k) in (self.trained.get(k), found) for k, found in self.column_types.items())
            and all(is_unchanged() for is_unchanged in self.checks)
        )


def table_facts(
    program: Program, stores: Sequence[Store], given: Collection[str], trained: ColumnTypes | None
) -> TableFacts:
    parts, columns, null_rows = [], {}, {}
    checks = [watch_files(store) for store in stores if not isinstance(store, Frames)]
    with Catalog(stores) as catalog:
        inputs = InputTables(program, catalog, given, trained, partial=True)
        for key, source in inputs.sources.items():
            table = inputs.tables[key]
            part, dropped = _facts(inputs, key)
            parts.append(part)
            if not len(part.relations[0]):
                inputs.types.note_empty(key)
            if dropped and not source.sparse:
                null_rows[key] = dropped
            for position, column in enumerate(source.columns, 1):
                columns[key, position] = f"column {column.name} of {table.label}"
        unread = tuple(name for name in catalog.names() if name not in catalog.used)
        is_steady = None not in checks and not is_volatile(catalog, inputs.tables.values())
    for table in inputs.tables.values():
        table.forget()  # the facts keep it, to say where a row is
    checks += [watch_frames(each, catalog.used) for each in stores if is_steady and isinstance(each, Frames)]
    refusals = inputs.tableless | inputs.missing
    return TableFacts(
        join_readings(parts),
        columns,
        null_rows,
        unread,
        inputs.types.settled,
        {key: refusals[key] for key in program.inputs if refusals.get(key)},
        inputs.sources,
        list(stores),
        dict(trained or {}),
        {
            key: key in given
            for key in program.inputs.keys() - inputs.sources.keys() - inputs.tableless.keys()
        },
        [check for check in checks if check] if is_steady else None,
    )


def facts_of(inputs: InputTables, keys: Collection[str]) -> dict[str, Facts]:
    """Reads the tables of only these inputs."""
    parts = (_facts(inputs, key)[0] for key in inputs.sources if key in keys)
    return bind_facts(inputs.program, join_readings(parts))[0]


def count_null_rows(inputs: InputTables) -> dict[str, int]:
    """For each input that views may read, the rows that give no fact."""
    counts = {}
    for key, source in inputs.sources.items():
        table = inputs.tables[key]
        needed = [c.name for c in every_column(source) if c.default is None and c.name in table.declared]
        if needed and not inputs.program.inputs[key].only_for_labels:
            counts[key] = table.count_null_rows(needed)
    return {key: count for key, count in counts.items() if count}


def _facts(inputs: InputTables, key: str) -> tuple[Reading, int]:
    """Also how many rows have a NULL."""
    source, table = inputs.sources[key], inputs.tables[key]
    taken = every_column(source)
    table.want(column.name for column in taken)
    read = {column: _cells(table, column, source) for column in taken}
    cells = [_filled(read[column], column) for column in taken] or [table.cells("rowid")]
    defaulted = {c.name: each.null.nonzero()[0] for c, each in read.items() if c.default is not None}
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
    for position, column in enumerate(source.columns):
        if column.separator is not None:
            pieces, codes, offsets = cut(kept[position].tolist(), column.separator)
            owners = owners_of(offsets)
            rows, kept = rows[owners], [each[owners] for each in kept]
            kept[position] = objects(pieces)[codes]
    arity, shape = len(source.columns), inputs.program.inputs[key].shape
    values = None
    if source.values and shape is not None:
        numbers = [column.astype(np.float64) for column in kept[arity : arity + len(source.values)]]
        values = np.stack(numbers, 1).reshape(len(rows), *shape)
    worlds, examples = worlds_of(kept[-1]) if source.example else (np.full(len(rows), COMMON), [])
    name = key.rpartition("/")[0]
    relation = Relation(name, tuple(kept[:arity]), worlds, values, table.label, rows, table.where, "table")
    return Reading([replace(relation, defaulted=defaulted)], examples), int(null.sum())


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
