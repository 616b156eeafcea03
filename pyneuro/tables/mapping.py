"""Which table and columns give each input: those that `source` names, or the table of the input's name."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pyneuro.errors import DataError
from pyneuro.language.program import Column, ColumnTypes, Program, TableSource
from pyneuro.tables.catalog import Catalog
from pyneuro.tables.table import Kind, Table
from pyneuro.tables.trained_types import Types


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


class Mapping:
    def __init__(
        self, program: Program, catalog: Catalog, given: Collection[str], trained: ColumnTypes | None = None
    ) -> None:
        """The inputs in `given` have facts from elsewhere, and can do without a table."""
        self.program, self.catalog = program, catalog
        self.types = Types(trained)
        self.tables: dict[str, Table] = {}
        written: dict[str, TableSource] = {}
        for key, declared in program.inputs.items() if catalog.stores else ():
            source = program.sources.get(key)
            try:
                if source is None and not declared.computed:
                    source = self._by_name(key, optional=key in given)
                if source is None or (
                    key in given and source.kind == "table" and not catalog.find(source.name)
                ):
                    continue
                table = self._table(key, source)
                table.want(table.column(column.name) for column in every_column(source))
            except DataError as error:
                raise DataError(f"{(source or declared).where}: {error}") from None
            written[key], self.tables[key] = source, table
        # Only now, so that a table whose cells must tell their kinds is read once for all its inputs.
        self.sources = {key: self._resolved(key, source) for key, source in written.items()}
        self._check_labels_unread()

    def _table(self, key: str, source: TableSource) -> Table:
        if source.kind == "query":
            return self.catalog.query(source.name, f"the query of {key}", self.types.settle_staged)
        return self.catalog.table(source.name)

    def _by_name(self, key: str, *, optional: bool) -> TableSource | None:
        name, _, written = key.rpartition("/")
        if self.catalog.find(name) is None:
            return None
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
        taken = [Column(table.column(column.name), column.type) for column in every_column(source)]
        kinds = self.types.of_input(key, table, taken, range(arity, arity + value_count))
        columns = [
            ResolvedColumn(column.name, "text", kind)
            if kind == "boolean"
            else ResolvedColumn(column.name, kind, table.kind(column.name))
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
        )

    def _check_labels_unread(self) -> None:
        """The loader has checked each input by itself. Two inputs may take one column, too."""
        program = self.program
        labels = {
            self.catalog.origin(self.tables[key], self.sources[key].columns[position - 1].name)
            for key, position in program.label_columns
            if key in self.sources
        }
        reads = [
            (where, key, self.sources[key].columns[position - 1])
            for (key, position), where in program.read_columns.items()
            if key in self.sources
        ]
        reads += [
            (rule.where, slot.key, column)
            for rule in program.rules
            if not rule.head.startswith("value of ")  # the loader's, by which a query asks for an input
            for slot in rule.slots
            if slot.kind in ("atom", "optional") and slot.key in self.sources
            for column in self.sources[slot.key].values
        ]
        for where, key, column in reads:
            if self.catalog.origin(self.tables[key], column.name) in labels:
                raise DataError(
                    f"{where}: through {key}, this rule reads column {column.name} of"
                    f" {self.tables[key].label}, from which labels are copied"
                )


def every_column(source: TableSource) -> Sequence[Any]:
    return [*source.columns, *source.values, *([source.example] if source.example else [])]
