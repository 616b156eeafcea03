"""Each input's table, as a relation with the facts that pyneuro.tables reads from it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sqlglot
from sqlglot.errors import ErrorLevel, SqlglotError

from pyneuro.data import Data
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.binding.input_tables import InputTables
from pyneuro.data.databases.queries import parse_query
from pyneuro.data.tables.table import ROWID, Table
from pyneuro.ir.program import ColumnTypes, Program
from pyneuro.sql.branches import Relation
from pyneuro.sql.cells import Converter, is_wide
from pyneuro.sql.stages import Stages
from pyneuro.sql.terms import Dynamic, Refusal, bundle, constant
from pyneuro.sql.zones import in_utc
from pyneuro.tables import ResolvedColumn, ResolvedSource


class Inputs:
    def __init__(
        self,
        program: Program,
        data: Data,
        catalog: Catalog,
        given: Sequence[str],
        stages: Stages,
        column_types: ColumnTypes,
    ) -> None:
        self.stages, self.dialect = stages, stages.dialect
        self.mapping = InputTables(program, catalog, given, column_types)
        self.trained = column_types
        self.outside = {relation.key: relation.source for relation in data.relations if len(relation)}
        self._relations: dict[str, Relation] = {}
        tables = self.mapping.tables
        if self.dialect.name != "sqlite" and any(
            self._is_wide(column, tables[key])
            for key, source in self.mapping.sources.items()
            for column in source.columns
        ):
            self.dialect = stages.dialect = stages.dialect.widened()

    def relation(self, key: str) -> Relation | None:
        """Its pattern is a bundle of the arguments and a bundle of the values. Rows may repeat."""
        if key in self.outside:
            raise Refusal(f"{key} has facts in {self.outside[key]}: put them in a table or in the model file")
        if key in self.mapping.sources and key not in self._relations:
            source = self.mapping.sources[key]
            try:
                self._require_types(key)
                self._relations[key] = self._relation(source, self.mapping.tables[key])
            except Refusal as refusal:
                raise refusal.at(source.where) from None
        return self._relations.get(key)

    def _require_types(self, key: str) -> None:
        """A view keeps the types that it was made with, so a column without cells is not taken for text."""
        table, written = self.mapping.tables[key], self.mapping.program.sources.get(key)
        trained = [kind for _, kind in self.trained.get(key, [])]
        for n, column in enumerate(self.mapping.sources[key].columns):
            told = (written and written.columns[n].type != "any") or set(trained[n : n + 1]) - {"any"}
            if told or column.type != "text" or table.declared.get(column.name, "integer"):
                continue
            if table.is_empty(column.name):
                raise Refusal(
                    f"nothing tells the type of column {column.name} of {table.label}, which is empty:"
                    f" write {column.name}:integer, :float, :text or :date in a source"
                )

    def sources(self) -> list[str]:
        """The rows of the inputs that were asked for, each as it may stand after FROM."""
        return [str(relation.source) for relation in self._relations.values()]

    def _relation(self, source: ResolvedSource, table: Table) -> Relation:
        if source.example is not None:
            raise Refusal("SQL has one world: make the example's column an argument")
        origin, types = self._rows(source, table)
        converter = Converter(self.dialect, types, at_home=self._at_home(table))
        keys = [self._cell(column, source, table, converter) for column in source.columns]
        values = [
            self.dialect.cast(self._cell(column, source, table, converter), "float")
            for column in source.values
        ]
        arguments = [Dynamic(column.type, f"k{n}") for n, column in enumerate(source.columns)]
        numbers = [Dynamic("float", f"v{n}") for n in range(len(values))]
        rows = f"SELECT {self.stages.columns(keys, values)} FROM {origin} AS t"
        filled = " AND ".join(f"{leaf.sql} IS NOT NULL" for leaf in arguments + numbers) or "TRUE"
        rows = f"* FROM ({rows}) AS t WHERE {filled}"
        pattern = bundle([bundle(arguments), bundle(numbers or [constant(1)])])
        # PostgreSQL must see the table to use its indexes. The others index a stage, but no expression.
        return Relation(
            f"(SELECT {rows})"
            if self.dialect.name == "postgres"
            else self.stages.add([f"SELECT DISTINCT {rows}"]),
            pattern,
        )

    def _at_home(self, table: Table) -> bool:
        return _session(table) is not None and _session(table).dialect == self.dialect.name

    def _rows(self, source: ResolvedSource, table: Table) -> tuple[str, dict[str, str]]:
        """What stands after FROM, and the types of its columns."""
        session = _session(table)
        if source.kind == "table":
            return self.dialect.identifier(source.name), _types(table)
        query = parse_query(source.name, session.dialect, table.label)
        if not self._at_home(table):
            try:
                (sql,) = sqlglot.transpile(
                    query.sql, session.dialect, self.dialect.name, unsupported_level=ErrorLevel.RAISE
                )
            except SqlglotError as error:
                raise Refusal(f"its query has no translation from {session.dialect}: {error}") from None
            return f"({sql}\n)", _types(table)
        with _database(table).worded(f"{source.where}: {table.label}, with its times in UTC"):
            sql = in_utc(query, session)
            rows = f"({sql}\n)"
            return rows, _types(table) if sql == query.sql else dict(session.query_columns(f"{rows} AS q"))

    def _cell(
        self, column: ResolvedColumn, source: ResolvedSource, table: Table, converter: Converter
    ) -> str:
        if column.name not in table.declared:
            return self.dialect.cast(self._rowid(source, table), column.type)
        if self.dialect.name == "sqlite" and self._is_wide(column, table):
            raise Refusal(
                f"column {column.name} has integers beyond 64 bits, which SQLite cannot hold:"
                f" store them as text, and take {column.name}:text"
            )
        if (column.stored, column.type) == ("float", "text") and table.is_empty(column.name):
            column = replace(column, stored="text")  # pandas makes floats of a column without a cell
        if _session(table):
            converter.check(column, table, _session(table).dialect)
        cell = converter.converted(f"t.{self.dialect.identifier(column.name)}", column)
        if column.default is None:
            return cell
        return f"COALESCE({cell}, {self.dialect.value(constant(column.default))})"

    def _is_wide(self, column: ResolvedColumn, table: Table) -> bool:
        by_type = self.dialect.name != "sqlite" and getattr(_session(table), "dialect", "") != "sqlite"
        return is_wide(column, table, _types(table).get(column.name, ""), by_type=by_type)

    def _rowid(self, source: ResolvedSource, table: Table) -> str:
        session = _session(table)
        if table.name and self._at_home(table) and session.has_rowid(table.name):
            return f"t.{ROWID}"
        order = ", ".join(f"t.{self.dialect.identifier(name)}" for name in source.row_order)
        return f"ROW_NUMBER() OVER (ORDER BY {order})"


def _session(table: Table) -> Any:
    """None for a file or a frame."""
    return getattr(table, "session", None)


def _database(table: Table) -> Any:
    return getattr(table, "database", None)


def _types(table: Table) -> dict[str, str]:
    return getattr(table, "types", {})
