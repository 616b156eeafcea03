"""The names and types under which an output's arguments are written: those of the user's own columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.names import folded
from pyneuro.data.relation import column_of
from pyneuro.data.tables.table import ROWID, Table
from pyneuro.data.tables.text import Texts
from pyneuro.grounding.atom_columns import AtomColumns, arity_of
from pyneuro.ir import program as ir
from pyneuro.language.arguments import TableColumn, columns_behind
from pyneuro.language.source import Source
from pyneuro.predictions.columns import Column, TimeType

Named = tuple[str, Column]


class Naming:
    def __init__(self, model: Source, bound: BoundData, key: str) -> None:
        self._program, self._bound = model.program, bound
        self._model, self._key = model, key
        self.arguments = _told_apart([self._origin_of(k) for k in range(arity_of(key))])
        self.names = [name for name, _ in self.arguments]

    def _origin_of(self, position: int) -> TableColumn:
        """The nearest column behind an argument. Where that has no type, the next one that has gives it."""
        behind = columns_behind(self._program, self._bound.sources, self._model.links, (self._key, position))
        if not behind:
            return TableColumn(None, ir.Column(f"arg{position + 1}", "any"))
        source, nearest = behind[0]
        typed = next((column for _, column in behind if column.type != "any"), nearest)
        return TableColumn(source, replace(typed, name=nearest.name))

    def of_atoms(self, atoms: AtomColumns) -> list[Named]:
        arguments = (self.of_argument(k, cells) for k, cells in enumerate(atoms.columns))
        return self.of_worlds(atoms.worlds) + [named for own in arguments for named in own]

    def of_argument(self, position: int, cells: Array) -> list[Named]:
        """A `rowid` comes with the rest of its row, as it is not a column that a user can join by."""
        name, origin = self.arguments[position]
        named = [(name, self.typed(origin, cells))]
        if origin.column.name == ROWID and origin.source and self._is_read(origin.source):
            named += self._rest_of_rows(origin.source.name, cells)
        return named

    def typed(self, origin: TableColumn, cells: Array) -> Column:
        source, column = origin
        kind = "boolean" if getattr(column, "stored", None) == "boolean" else column.type
        if kind == "date" and source and self._is_read(source):
            with Catalog(self._bound.stores) as catalog:
                table = catalog.table(source.name)
                return Column.of_cells(cells, _time_type(table, table.column(column.name)))
        return Column.of_cells(cells, kind)

    def _is_read(self, source: ir.TableSource) -> bool:
        return source.kind == "table" and any(
            each.name == source.name for each in self._bound.sources.values()
        )

    def _rest_of_rows(self, name: str, rowids: Array) -> list[Named]:
        with Catalog(self._bound.stores) as catalog:
            table = catalog.table(name)
            if table.column(ROWID) in table.declared or rowids.dtype != np.int64:
                return []
            names = table.primary_key or [
                c for c in table.declared if folded(c) not in self._label_columns(name)
            ]
            table.want([ROWID, *names])
            own = table.cells(ROWID).values
            order = own.argsort()
            rows = order[own.searchsorted(rowids, sorter=order).clip(max=len(own) - 1)]
            return [(each, _column_at(table, each, rows, own[rows] != rowids)) for each in names]

    def _label_columns(self, table: str) -> set[str]:
        """The columns that give the output's labels."""
        sources, rows = self._program.sources, self._program.outputs[self._key].rows
        label_input = sources.get(rows.label_input or "")
        if label_input is None or folded(label_input.name) != folded(table):
            return set()
        return {folded(c.name) for k, c in enumerate(label_input.columns) if k not in rows.label_positions}

    def of_worlds(self, worlds: Array) -> list[Named]:
        if not self._bound.examples:
            return []
        sources = (*self._bound.sources.values(), *self._program.sources.values())
        column = next((each.example for each in sources if each.example), ir.Column("example", "any"))
        engine.consult("display/arguments")
        texts = [f"world({name})" for name in self._bound.examples]
        goal = "maplist(pyneuro_arguments:written_arguments, Texts, Rows)"
        ids = column_of([row[0] for row in engine.in_thread(lambda: engine.call(goal, Texts=texts))["Rows"]])
        return [(column.name, Column.of_cells(ids, column.type).take(worlds))]


def _told_apart(origins: Sequence[TableColumn]) -> list[tuple[str, TableColumn]]:
    """Two columns `id` become `users_id` and `films_id`."""
    counts = Counter(column.name for _, column in origins)

    def name(source: ir.TableSource | None, column: ir.Column) -> str:
        is_shared = counts[column.name] > 1 and source is not None and source.kind == "table"
        return f"{source.name}_{column.name}" if source and is_shared else column.name

    return [(name(*origin), origin) for origin in origins]


def _column_at(table: Table, name: str, rows: Array, absent: Array) -> Column:
    cells = table.cells(name)
    kind = _time_type(table, name) if cells.kind == "date" else cells.kind
    return Column.of_cells(cells.values[rows], kind, cells.null[rows] | absent)


def _time_type(table: Table, column: str) -> TimeType:
    """So that the predictions join with their table, even where all its times are at midnight."""
    if "with time zone" in table.types.get(column, "").lower():
        return "zoned"
    held = table.held(column)
    sample = (held.sample or "") if isinstance(held, Texts) else "".join(map(str, np.ma.compressed(held)[:1]))
    if re.search(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[+-]\d\d(:?\d\d)?)$", sample):
        return "zoned"
    return "timestamp" if ":" in sample else "date"
