"""Which table and columns give each input: those that `source` names, or the table of the input's name."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pyneuro.data.binding.catalog import Catalog, MissingTable
from pyneuro.data.binding.label_guard import check_labels_unread
from pyneuro.data.binding.slips import missing_table, require_tables
from pyneuro.data.binding.trained_types import Types
from pyneuro.data.databases.database import Database
from pyneuro.data.names import folded
from pyneuro.data.tables.table import Kind, Table
from pyneuro.errors import DataError
from pyneuro.ir.program import MISSING, Column, ColumnTypes, Program, TableSource


@dataclass(frozen=True, slots=True)
class ResolvedColumn(Column):
    """Its type is never `any`. A boolean argument has the type `text`, and is `true` or `false`."""

    stored: Kind


@dataclass(frozen=True, slots=True)
class ResolvedSource(TableSource):
    """With the data's own spellings. A scalar input without a value column is worth 1."""

    columns: tuple[ResolvedColumn, ...]
    values: tuple[ResolvedColumn, ...]
    example: ResolvedColumn | None
    declared: bool  # by `source`
    # Unless it has one of its own, or a column of that name, a table's rowid is its rank by these columns.
    row_order: tuple[str, ...]


class InputTables:
    def __init__(
        self,
        program: Program,
        catalog: Catalog,
        given: Collection[str],
        trained: ColumnTypes | None = None,
        *,
        partial: bool = False,
    ) -> None:
        """The inputs in `given` have facts from elsewhere, and can do without a table.

        `missing` has the refusal for each other input that lacks its table. Where a source names
        the table, it is raised at once, unless the data is `partial` or only labels need that input.
        """
        self.program, self.catalog = program, catalog
        self.types = Types(trained)
        self.tables: dict[str, Table] = {}
        self.missing: dict[str, str] = {}
        self.tableless: dict[str, str] = {}  # also those in `given`: the refusal, or "" if none is due
        written: dict[str, TableSource] = {}
        for key, declared in program.inputs.items() if catalog.stores else ():
            where = (program.sources.get(key) or declared).where
            try:
                if source := self._source(key, has_facts=key in given):
                    table = self._table(key, source)
                    table.want([table.column(column.name) for column in every_column(source)])
                    written[key], self.tables[key] = source, table
            except MissingTable as error:
                needed = declared.read_by_rules or declared.only_for_labels or key in program.sources
                refusal = f"{where}: {missing_table(key, str(error))}"
                self.tableless[key] = refusal if needed and not declared.optional else ""
                if self.tableless[key] and key not in given:
                    self.missing[key] = refusal
            except DataError as error:
                if not self._may_wait(key):
                    raise DataError(f"{where}: {error}") from None
                self.missing[key] = f"{where}: {error}"
        if not partial:
            named = {key: refusal for key, refusal in self.missing.items() if key in program.sources}
            require_tables(program, named, labelled=False)
        # Only now, so that a table whose cells must tell their kinds is read once for all its inputs.
        self.sources = {key: self._resolved(key, source) for key, source in written.items()}
        check_labels_unread(program, catalog, self.sources, self.tables)

    def takes_key(self, key: str) -> bool:
        """Whether the arguments hold the rowid or the primary key, and so tell all rows apart."""
        if any(column.separator for column in self.sources[key].columns):
            return False  # a cell may repeat a piece
        names, table = {column.name for column in self.sources[key].columns}, self.tables[key]
        return bool(names - table.declared.keys()) or bool(
            table.primary_key and names >= set(table.primary_key)
        )

    def _may_wait(self, key: str) -> bool:
        """Data to be scored may lack the labels' column. But a failed query may have ended a transaction."""
        source = self.program.sources.get(key)
        on_server = any(isinstance(store, Database) for store in self.catalog.stores)
        return self.program.inputs[key].only_for_labels and not (
            on_server and source and source.kind == "query"
        )

    def _source(self, key: str, *, has_facts: bool) -> TableSource | None:
        if key in self.program.sources or self.program.inputs[key].computed:
            return self.program.sources.get(key)
        return self._by_name(key, optional=has_facts and self._has_other_use(key))

    def _has_other_use(self, key: str) -> bool:
        """Whether the table of an input's name may be there for something else."""
        program, name = self.program, key.rpartition("/")[0]
        names = [other.rpartition("/")[0] for other in program.inputs if other != key] + list(program.unused)
        in_source = any(folded(name) in folded(source.name) for source in program.sources.values())
        return in_source or folded(name) in map(folded, names)

    def _table(self, key: str, source: TableSource) -> Table:
        if source.kind == "query":
            return self.catalog.query(source.name, f"the query of {key}", self.types.settle_staged)
        return self.catalog.table(source.name)

    def _by_name(self, key: str, *, optional: bool) -> TableSource | None:
        name, _, written = key.rpartition("/")
        table, arity, declared = self.catalog.table(name), int(written), self.program.inputs[key]
        count = arity + (0 if declared.shape is None else math.prod(declared.shape))
        columns = tuple(Column(column, "any") for column in self.types.in_trained_order(key, table))
        if len(columns) == count or (len(columns) == arity and declared.shape == ()):
            return TableSource("table", table.name, columns[:arity], columns[arity:], None, declared.where)
        if optional:
            return None
        raise DataError(
            f"{key} takes {count} column{'s' * (count != 1)}, but {table.label} has {len(columns)}"
            f" ({', '.join(table.declared)}): choose with :- source({key}, Table, Columns)."
        )

    def _resolved(self, key: str, source: TableSource) -> ResolvedSource:
        table = self.tables[key]
        arity, value_count = len(source.columns), len(source.values)
        taken = [replace(column, name=table.column(column.name)) for column in every_column(source)]
        for k in range(arity):  # a NULL among several labels must not cost the row its others
            if (key, k + 1) in self.program.entry_columns and taken[k].default is None:
                taken[k] = replace(taken[k], default=MISSING)
        kinds = self.types.of_input(key, table, taken, range(arity, arity + value_count))
        columns = [
            ResolvedColumn(column.name, "text", kind, default=column.default, separator=column.separator)
            if kind == "boolean"
            else ResolvedColumn(
                column.name, kind, table.kind(column.name), default=column.default, separator=column.separator
            )
            for column, kind in zip(taken, kinds, strict=True)
        ]
        return ResolvedSource(
            source.kind,
            table.name or source.name,
            tuple(columns[:arity]),
            tuple(columns[arity : arity + value_count]),
            columns[-1] if source.example else None,
            source.where,
            key in self.program.sources,
            table.primary_key or tuple(table.declared),
            distinct=source.distinct,
            earlier_outcomes=source.earlier_outcomes,
            sparse=source.sparse,
        )


def every_column(source: TableSource) -> Sequence[Any]:
    return [*source.columns, *source.values, *([source.example] if source.example else [])]
