"""A read-only session on each kind of database, over its driver's connection.

A connection may be the user's, in the middle of a transaction. A session never commits that or rolls it
back, which is why it asks the catalog itself: SQLAlchemy's inspector ends with a rollback.
"""

import re
import uuid
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, nullcontext, suppress
from functools import partial
from typing import Any, ClassVar

from pyneuro.data.databases.sql_types import is_any_number, mysql_type
from pyneuro.data.tables import duck
from pyneuro.data.tables.kinds import Kind, declared_kind
from pyneuro.data.tables.table import Chunk

_CHUNK = 50_000  # rows
_AFFINITIES = {"integer": r"\bINT\b", "text": "CHAR|CLOB|TEXT", "real": "REAL|FLOA|DOUB"}  # SQLite's


class Session:
    dialect: ClassVar[str]  # as sqlglot names it
    mark: ClassVar[str] = '"'
    # The catalog. COLUMNS gives names and types. KEYS gives, in order, each key's name, its column, and the
    # table and column that this refers to, which are NULL for the primary key. Both take the table's name.
    TABLES: ClassVar[str]
    COLUMNS: ClassVar[str]
    KEYS: ClassVar[str]
    VIEW: ClassVar[str]  # a view's SQL, given its name
    types_views: ClassVar[bool] = True  # whether the database works out the types of a view's columns

    def __init__(self, connection: Any) -> None:
        self.connection = connection

    @abstractmethod
    def start_reading(self, undo: ExitStack) -> None:
        """Make the session read-only and its time zone UTC, until `undo` is closed."""

    def cursor(self) -> AbstractContextManager[Any]:
        return closing(self.connection.cursor())

    def rows(self, sql: str, *parameters: str) -> list[Sequence[Any]]:
        with self.cursor() as cursor:
            cursor.execute(sql, *([parameters] if parameters else []))
            return list(cursor.fetchall()) if cursor.description else []

    def chunks(self, sql: str) -> Iterator[Chunk]:
        with self.cursor() as cursor:
            cursor.execute(sql)
            while rows := cursor.fetchmany(_CHUNK):
                yield list(zip(*rows, strict=True))

    def table_columns(self, table: str) -> list[Any]:
        return self.rows(self.COLUMNS, table)

    def query_columns(self, rows: str) -> list[tuple[str, str]]:
        """The names and types of what may stand after FROM. A type is empty if the database gives none."""
        with self.cursor() as cursor:
            cursor.execute(f"SELECT * FROM {rows} LIMIT 0")
            names, types = [column[0] for column in cursor.description], self._types(cursor)
            cursor.fetchall()
            return list(zip(names, types, strict=True))

    def _types(self, cursor: Any) -> list[str]:
        return [""] * len(cursor.description)

    def definition(self, view: str) -> str | None:
        """A view's SQL. None for a table, or if it is hidden."""
        found = self.rows(self.VIEW, view)
        return (found[0][0] or None) if found else None

    def is_zoned(self, sql_type: str) -> bool:
        """Whether a query sees its times in the session's zone."""
        return "with time zone" in sql_type.lower() and self.kind(sql_type) == "date"

    def quoted(self, name: str) -> str:
        return duck.quoted(name, self.mark)

    def kind(self, sql_type: str) -> Kind | None:
        return declared_kind(sql_type)

    def readable(self, column: str, sql_type: str) -> str:
        return self.quoted(column)

    def has_rowid(self, table: str) -> bool:
        return False


class Sqlite(Session):
    dialect = "sqlite"
    TABLES = """
        SELECT name FROM (SELECT * FROM sqlite_master UNION ALL SELECT * FROM sqlite_temp_master)
        WHERE type IN ('table', 'view') AND substr(name, 1, 7) <> 'sqlite_' ORDER BY name"""
    COLUMNS = "SELECT name, type FROM pragma_table_xinfo(?) WHERE hidden <> 1 ORDER BY cid"
    KEYS = """
        WITH t(name) AS (SELECT ?)
        SELECT id, own, parent, other FROM (
            SELECT -1 AS id, pk AS seq, c.name AS own, NULL AS parent, NULL AS other
            FROM t, pragma_table_info(t.name) c WHERE pk
            UNION ALL
            SELECT id, seq, "from", "table",
                coalesce("to", (SELECT p.name FROM pragma_table_info(k."table") p WHERE pk = k.seq + 1), '')
            FROM t, pragma_foreign_key_list(t.name) k)
        ORDER BY id DESC, seq"""
    VIEW = """
        SELECT sql FROM (SELECT * FROM sqlite_temp_master UNION ALL SELECT * FROM sqlite_master)
        WHERE type = 'view' AND name = ?"""
    types_views = False

    def start_reading(self, undo: ExitStack) -> None:
        before = self.rows("PRAGMA query_only")[0][0]
        self.rows("PRAGMA query_only = 1")
        undo.callback(self.rows, f"PRAGMA query_only = {before}")

    def cursor(self) -> AbstractContextManager[Any]:
        cursor = self.connection.cursor()
        cursor.row_factory = None
        return closing(cursor)

    def table_columns(self, table: str) -> list[Any]:
        return [(name, self._affinity(type_)) for name, type_ in super().table_columns(table)]

    def _affinity(self, sql_type: str) -> str:
        """A type may have any name, and the rules of affinity say what that means."""
        signs = (name for name, sign in _AFFINITIES.items() if re.search(sign, sql_type.upper()))
        return sql_type if self.kind(sql_type) else next(signs, sql_type)

    def has_rowid(self, table: str) -> bool:
        import sqlite3

        try:
            return self.rows(f"SELECT t.rowid FROM {self.quoted(table)} t LIMIT 1") != [(None,)]
        except sqlite3.OperationalError:  # a view, or WITHOUT ROWID
            return False


class Duckdb(Session):
    dialect = "duckdb"
    TABLES = """
        SELECT DISTINCT table_name FROM information_schema.tables
        WHERE table_catalog = 'temp'
            OR (table_catalog = current_database() AND table_schema = current_schema())
        ORDER BY 1"""
    KEYS = """
        SELECT constraint_index, unnest(constraint_column_names), referenced_table,
            unnest(referenced_column_names)
        FROM duckdb_constraints()
        WHERE table_name = ? AND database_name IN (current_database(), 'temp')
            AND schema_name = current_schema() AND constraint_type IN ('PRIMARY KEY', 'FOREIGN KEY')"""
    VIEW = """
        SELECT sql FROM duckdb_views() WHERE view_name = ? AND NOT internal
        ORDER BY temporary DESC, (database_name, schema_name) = (current_database(), current_schema()) DESC"""

    def start_reading(self, undo: ExitStack) -> None:
        zone = self.rows("SELECT current_setting('TimeZone')")[0][0]
        self.rows("SET SESSION TimeZone = 'UTC'")
        undo.callback(self._restore_zone, zone)
        # Outside a transaction, each statement has a number of its own.
        if self.rows("SELECT txid_current()") != self.rows("SELECT txid_current()"):
            self.rows("BEGIN TRANSACTION READ ONLY")
            undo.callback(self.rows, "ROLLBACK")

    def _restore_zone(self, zone: str) -> None:
        import duckdb

        with suppress(duckdb.TransactionException):  # a failed query has aborted the user's transaction
            self.rows(f"SET SESSION TimeZone = {duck.literal(zone)}")

    def cursor(self) -> AbstractContextManager[Any]:
        return nullcontext(self.connection)  # its cursor() is another one, without the temporary tables

    def chunks(self, sql: str) -> Iterator[Chunk]:
        yield duck.fetch_columns(self.connection, sql)

    def table_columns(self, table: str) -> list[Any]:
        return self.query_columns(self.quoted(table))

    def query_columns(self, rows: str) -> list[tuple[str, str]]:
        return list(duck.describe(self.connection, rows).items())

    def kind(self, sql_type: str) -> Kind | None:
        return duck.kind(sql_type)

    def readable(self, column: str, sql_type: str) -> str:
        return duck.readable(column, sql_type)

    def has_rowid(self, table: str) -> bool:
        return not self.rows("SELECT 1 FROM duckdb_views() WHERE view_name = ? AND NOT internal", table)


class Postgres(Session):
    dialect = "postgres"
    # What a query's result would otherwise owe to the session. Exported functions have the same.
    SETTINGS = (
        "TimeZone = 'UTC'",
        "DateStyle = 'ISO'",
        "IntervalStyle = 'postgres'",
        "extra_float_digits = 1",
    )
    TABLES = """
        SELECT relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
        WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND pg_table_is_visible(c.oid)
            AND nspname NOT IN ('pg_catalog', 'information_schema')
            AND has_any_column_privilege(c.oid, 'SELECT')
        ORDER BY 1"""
    COLUMNS = """
        SELECT attname, CASE typtype WHEN 'd' THEN format_type(typbasetype, typtypmod)
                                     ELSE format_type(atttypid, atttypmod) END
        FROM pg_attribute JOIN pg_type t ON t.oid = atttypid
        WHERE attrelid = quote_ident(%s)::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum"""
    KEYS = """
        SELECT conname, own.attname, parent.relname, other.attname
        FROM pg_constraint CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS k(own, other, place)
        JOIN pg_attribute own ON (own.attrelid, own.attnum) = (conrelid, k.own)
        LEFT JOIN pg_attribute other ON (other.attrelid, other.attnum) = (confrelid, k.other)
        LEFT JOIN pg_class parent ON parent.oid = confrelid
        WHERE conrelid = quote_ident(%s)::regclass AND contype IN ('p', 'f') AND conparentid = 0
        ORDER BY conname, place"""
    VIEW = "SELECT pg_get_viewdef(to_regclass(quote_ident(%s)))"

    def start_reading(self, undo: ExitStack) -> None:
        if self.connection.info.transaction_status:
            start, end = "SAVEPOINT pyneuro", "ROLLBACK TO pyneuro; RELEASE pyneuro"
        else:  # all tables as of one moment
            start = "BEGIN; " * self.connection.autocommit + "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            end = "ROLLBACK" * self.connection.autocommit
        settings = "".join(f"; SET LOCAL {setting}" for setting in self.SETTINGS)
        self.rows(f"{start}; SET TRANSACTION READ ONLY{settings}")
        undo.callback(partial(self.rows, end) if end else self.connection.rollback)

    def cursor(self) -> AbstractContextManager[Any]:
        if not hasattr(self.connection, "row_factory"):  # psycopg2
            return super().cursor()
        from psycopg.rows import tuple_row

        return closing(self.connection.cursor(row_factory=tuple_row))

    def chunks(self, sql: str) -> Iterator[Chunk]:
        name = f"pyneuro_{uuid.uuid4().hex}"  # psycopg prepares a FETCH that it has seen, columns and all
        self.rows(f"DECLARE {name} NO SCROLL CURSOR FOR {sql}")
        while rows := self.rows(f"FETCH {_CHUNK} FROM {name}"):
            yield list(zip(*rows, strict=True))
        self.rows(f"CLOSE {name}")

    def _types(self, cursor: Any) -> list[str]:
        codes = ", ".join(str(column.type_code) for column in cursor.description)
        listed = f"unnest(ARRAY[{codes}]::oid[]) WITH ORDINALITY AS t(code, place)"
        names = self.rows(f"SELECT format_type(code, NULL) FROM {listed} ORDER BY place")
        # For a NUMERIC without a size, psycopg gives None, and psycopg2 65535.
        return [
            f"numeric({column.precision},{column.scale})"
            if name == "numeric" and 0 < (column.precision or 0) <= 1000
            else name
            for column, (name,) in zip(cursor.description, names, strict=True)
        ]

    def kind(self, sql_type: str) -> Kind | None:
        return "float" if is_any_number(sql_type) else declared_kind(sql_type) or "text"

    def readable(self, column: str, sql_type: str) -> str:
        # The cast also drops the padding of CHAR(n), as PostgreSQL's own comparisons do.
        return self.quoted(column) + "::text" * (self.kind(sql_type) == "text")


class Mysql(Session):
    dialect = "mysql"
    mark = "`"
    TABLES = "SELECT table_name FROM information_schema.tables WHERE table_schema = database() ORDER BY 1"
    COLUMNS = """
        SELECT column_name, column_type FROM information_schema.columns
        WHERE table_schema = database() AND table_name = %s ORDER BY ordinal_position"""
    KEYS = """
        SELECT constraint_name, column_name, referenced_table_name, referenced_column_name
        FROM information_schema.key_column_usage
        WHERE table_schema = database() AND table_name = %s
            AND (constraint_name = 'PRIMARY' OR referenced_table_name IS NOT NULL)
        ORDER BY constraint_name, ordinal_position"""
    VIEW = """
        SELECT view_definition FROM information_schema.views
        WHERE table_schema = database() AND table_name = %s"""

    def start_reading(self, undo: ExitStack) -> None:
        zone = self.rows("SELECT @@session.time_zone")[0][0]
        self.rows("SET time_zone = '+00:00'")
        undo.callback(self.rows, "SET time_zone = %s", zone)
        # START would commit an open transaction, and one cannot be made read-only once it has begun.
        busy = getattr(self.connection, "server_status", 1) & 1
        self.rows("SAVEPOINT pyneuro" if busy else "START TRANSACTION READ ONLY")
        undo.callback(self.rows, "ROLLBACK TO pyneuro" if busy else "ROLLBACK")

    def cursor(self) -> AbstractContextManager[Any]:
        if not type(self.connection).__module__.startswith("pymysql"):
            return super().cursor()
        from pymysql.cursors import SSCursor

        return closing(self.connection.cursor(SSCursor))

    def _types(self, cursor: Any) -> list[str]:
        if not type(self.connection).__module__.startswith("pymysql"):
            return super()._types(cursor)
        # The description leaves out whether a number is unsigned, and whether a string is binary.
        fields = cursor._result.fields
        return [mysql_type(f.type_code, f.length, f.scale, f.flags, f.charsetnr) for f in fields]

    def is_zoned(self, sql_type: str) -> bool:
        return sql_type.startswith("timestamp")

    def kind(self, sql_type: str) -> Kind | None:
        if sql_type.startswith("bit"):
            return "integer"
        return (declared_kind(sql_type) or "text") if sql_type else None

    def readable(self, column: str, sql_type: str) -> str:
        name = self.quoted(column)
        if sql_type.startswith("bit"):
            return f"{name} + 0"
        return f"CAST({name} AS CHAR)" if re.match(r"time\b", sql_type) else name


SESSIONS: dict[str, type[Session]] = {
    "sqlite": Sqlite,
    "duckdb": Duckdb,
    "postgresql": Postgres,
    "mysql": Mysql,
    "mariadb": Mysql,
}
