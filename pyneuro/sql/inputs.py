"""Each input's table, as a relation with the facts that pyneuro.tables reads from it."""

import re
from collections.abc import Sequence
from typing import Any

import sqlglot
from sqlglot.errors import ErrorLevel, SqlglotError

from pyneuro.data import Data
from pyneuro.language.program import ColumnTypes, Program
from pyneuro.sql.branches import Relation
from pyneuro.sql.stages import Stages
from pyneuro.sql.terms import Dynamic, Refusal, bundle, constant
from pyneuro.tables import ResolvedColumn, ResolvedSource
from pyneuro.tables.catalog import Catalog
from pyneuro.tables.mapping import Mapping
from pyneuro.tables.queries import parse_query
from pyneuro.tables.table import ROWID, Table

_TIME = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?{zone})?"
# The text that every database converts as the readers do.
_NUMBERS = {"integer": r"-?\d{1,18}", "float": r"-?\d+(\.\d+)?([eE][-+]?\d+)?"}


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
        self.mapping = Mapping(program, catalog, given, column_types)
        self.outside = {relation.key: relation.source for relation in data.relations if len(relation)}
        self._relations: dict[str, Relation] = {}

    def relation(self, key: str) -> Relation | None:
        """Its pattern is a bundle of the arguments and a bundle of the values. Rows may repeat."""
        if key in self.outside:
            raise Refusal(f"{key} has facts in {self.outside[key]}: put them in a table or in the model file")
        if key in self.mapping.sources and key not in self._relations:
            source = self.mapping.sources[key]
            try:
                self._relations[key] = self._relation(source, self.mapping.tables[key])
            except Refusal as refusal:
                raise refusal.at(source.where) from None
        return self._relations.get(key)

    def _relation(self, source: ResolvedSource, table: Table) -> Relation:
        if source.example is not None:
            raise Refusal("SQL has one world: make the example's column an argument")
        keys = [self._cell(column, source, table) for column in source.columns]
        values = [self.dialect.cast(self._cell(column, source, table), "float") for column in source.values]
        arguments = [Dynamic(column.type, f"k{n}") for n, column in enumerate(source.columns)]
        numbers = [Dynamic("float", f"v{n}") for n in range(len(values))]
        rows = f"SELECT {self.stages.columns(keys, values)} FROM {self._rows(source, table)} AS t"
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

    def _rows(self, source: ResolvedSource, table: Table) -> str:
        if source.kind == "table":
            return self.dialect.identifier(source.name)
        written_in = _session(table).dialect if _session(table) else "duckdb"
        sql = parse_query(source.name, written_in, table.label).sql
        if written_in != self.dialect.name:
            try:
                (sql,) = sqlglot.transpile(
                    sql, written_in, self.dialect.name, unsupported_level=ErrorLevel.RAISE
                )
            except SqlglotError as error:
                raise Refusal(f"its query has no translation from {written_in}: {error}") from None
        return f"({sql}\n)"

    def _cell(self, column: ResolvedColumn, source: ResolvedSource, table: Table) -> str:
        dialect, stored, wanted = self.dialect, column.stored, column.type
        sql = f"t.{dialect.identifier(column.name)}"
        if column.name not in table.declared:
            sql = self._rowid(source, table)
        elif _session(table):
            self._check_cells(column, table)
        if stored == "boolean":
            true, false = (
                dialect.value(constant(v)) for v in (("true", "false") if wanted == "text" else (1, 0))
            )
            text = f"LOWER({dialect.cast(sql, 'text')})"
            sql = (
                f"CASE WHEN {text} IN ('1', 't', 'true') THEN {true} WHEN {sql} IS NOT NULL THEN {false} END"
            )
            return dialect.cast(sql, wanted)
        if wanted == "text":
            if stored not in ("text", "integer"):
                raise Refusal(f"databases differ in how they write the {stored} column {column.name} as text")
            exact = {"postgres": ' COLLATE "default"', "sqlite": " COLLATE BINARY", "duckdb": ' COLLATE "C"'}
            return dialect.cast(sql, "text") + exact.get(dialect.name, "")
        if stored == "date" or (wanted, stored) == ("date", "text"):
            sql = self._seconds(sql, stored, getattr(table, "types", {}).get(column.name, ""))
        elif stored == "float":
            # Drivers give a single-precision number by its shortest decimal, and a cast would not.
            via = {"postgres": "TEXT", "mysql": "CHAR"}.get(dialect.name)
            sql = dialect.cast(f"CAST({sql} AS {via})" if via else sql, "float")
            sql = f"NULLIF({sql}, 'NaN')" if dialect.name in ("postgres", "duckdb") else sql
        elif (stored, wanted, dialect.name) == ("integer", "integer", "postgres"):
            return sql  # a cast would hide its index
        return dialect.cast(sql, wanted)

    def _rowid(self, source: ResolvedSource, table: Table) -> str:
        session = _session(table)
        if session and table.name and session.dialect == self.dialect.name and session.has_rowid(table.name):
            return f"t.{ROWID}"
        order = ", ".join(f"t.{self.dialect.identifier(name)}" for name in source.row_order)
        return f"ROW_NUMBER() OVER (ORDER BY {order})"

    def _seconds(self, sql: str, stored: str, declared: str) -> str:
        moment = f"CAST({sql} AS TIMESTAMP)" if stored == "text" else sql
        match self.dialect.name:
            case "postgres":
                return f"EXTRACT(EPOCH FROM {moment})"
            case "duckdb":
                return f"epoch_us({moment}) / 1e6"
            case "mysql" if declared.startswith("timestamp"):  # the one type that follows the session's zone
                return f"UNIX_TIMESTAMP({sql})"
            case "mysql":
                return f"TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {sql}) / 1e6"
        # SQLite rounds to milliseconds, so the fraction is read apart.
        whole = f"SUBSTR({sql}, 1, 19) || LTRIM(SUBSTR({sql}, 21), '0123456789')"
        return (
            f"CASE WHEN TYPEOF({sql}) <> 'text' THEN {sql} WHEN SUBSTR({sql}, 20, 1) = '.'"
            f" THEN STRFTIME('%s', {whole}) + CAST(SUBSTR({sql}, 20) AS REAL) ELSE STRFTIME('%s', {sql}) END"
        )

    def _check_cells(self, column: ResolvedColumn, table: Table) -> None:
        """The readers understand more forms of text than a cast does."""
        declared = getattr(table, "types", {}).get(column.name, "").lower()
        if re.search(r"binary|blob|^bit", declared) and _session(table).dialect in ("mysql", "sqlite"):
            raise Refusal(f"column {column.name} is binary: convert it in a sql(...) source")
        loose = _session(table).dialect == "sqlite"  # where any column may hold text
        if column.type == "text" or column.stored == "boolean" or not (loose or column.stored == "text"):
            return
        is_date = "date" in (column.type, column.stored)
        zone = r"(Z|[-+]\d\d:\d\d)?" if self.dialect.name == "sqlite" else ""
        form = re.compile(_TIME.replace("{zone}", zone) if is_date else _NUMBERS[column.type], re.ASCII)
        cells = table.raw(column.name)
        for cell in set(cells.tolist()) if cells.dtype == object else ():
            if isinstance(cell, str) and not form.fullmatch(cell):
                example = "2024-01-31 12:00:00" if is_date else "12" if column.type == "integer" else "1.5"
                raise Refusal(
                    f"column {column.name} has the text {cell!r}, and SQL converts only forms like {example}:"
                    " convert it in a sql(...) source"
                )


def _session(table: Table) -> Any:
    """None for a file or a frame."""
    return getattr(table, "session", None)
