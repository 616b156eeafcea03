"""Write the predictions as a table of a database, in one step that either happens or does not."""

import hashlib
import re
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC
from typing import Any

import numpy as np

from pyneuro.data.databases.connecting import DatabaseFile
from pyneuro.data.databases.database import Database
from pyneuro.data.databases.sessions import Session
from pyneuro.data.tables.duck import literal
from pyneuro.errors import DataError
from pyneuro.outputs import MARK
from pyneuro.predictions.columns import Column, Columns, ColumnType, pieces
from pyneuro.predictions.staging import DUCKDB_TYPES, insert_into_duckdb

_TYPES: dict[str, dict[ColumnType, str]] = {
    "duckdb": DUCKDB_TYPES,
    "postgres": DUCKDB_TYPES | {"float": "DOUBLE PRECISION", "text": "TEXT"},
    "mysql": DUCKDB_TYPES | {"text": "LONGTEXT", "timestamp": "DATETIME(6)", "zoned": "DATETIME(6)"},
    "sqlite": DUCKDB_TYPES | {"integer": "INTEGER", "decimal": "TEXT", "text": "TEXT", "zoned": "TIMESTAMP"},
}
# For a table or view of the given name, where a new one would be made: its comment.
_COMMENTS = {
    "duckdb": """
        SELECT table_comment FROM information_schema.tables
        WHERE lower(table_name) = lower(?) AND table_catalog IN (current_database(), 'temp')
            AND table_schema = current_schema()""",
    "postgres": """
        SELECT obj_description(oid, 'pg_class') FROM pg_class WHERE oid = to_regclass(quote_ident(%s))""",
    "mysql": """
        SELECT table_comment FROM information_schema.tables
        WHERE table_schema = database() AND table_name = %s""",
    "sqlite": "SELECT sql FROM sqlite_master WHERE lower(name) = lower(?)",
}
_MARK = f"{MARK} predict"
_LONGEST_NAME = 63  # bytes, in PostgreSQL, which would cut a longer one


class PredictionTable:
    def __init__(self, database: Database, name: str) -> None:
        self.database, self.name = database, name
        self.label = f"{database.label}, table {name}"
        self._dialect = database.session.dialect
        if not 0 < len(name.encode()) <= _LONGEST_NAME or re.search(r"[.%\0]", name):
            raise DataError(
                f"cannot write a table {name!r}: name it in up to {_LONGEST_NAME} letters, and no schema"
            )

    def require_room(self, *, force: bool, force_option: str) -> None:
        """It also shows that the database can be reached."""
        if isinstance(self.database, DatabaseFile) and not self.database.path.exists():
            return
        with self.database.open() as reader:
            comment = self._comment(reader.session)
        if comment is not None and _MARK not in comment and not force:
            raise DataError(
                f"cannot write the predictions to {self.label}: it would replace something other than"
                f" predictions that pyneuro wrote. Choose another name, or give {force_option}"
            )

    def _comment(self, session: Session) -> str | None:
        """None if there is no such table."""
        found = session.rows(_COMMENTS[self._dialect], self.name)
        return str(found[0][0] or "") if found else None

    def write(self, columns: Columns) -> None:
        """Our table with the same columns only gets new rows, so it keeps its grants, indexes and views."""
        with self._transaction() as session:
            listed = ", ".join(
                f"{session.quoted(n)} {_TYPES[self._dialect][c.type]}" for n, c in columns.items()
            )
            mark = f"{_MARK} {hashlib.sha256(listed.encode()).hexdigest()[:16]}"
            table, comment = session.quoted(self.name), self._comment(session)
            if mark in (comment or ""):
                session.rows(f"DELETE FROM {table}")
                self._insert(session, table, columns)
            elif self._dialect == "mysql":
                self._swap_in(
                    session,
                    f"({listed}) CHARACTER SET utf8mb4 COMMENT {literal(mark)}",
                    columns,
                    exists=comment is not None,
                )
            else:
                session.rows(f"DROP TABLE IF EXISTS {table}")
                session.rows(f"CREATE TABLE {table} ({listed} /* {mark} */)")  # SQLite keeps this text
                if self._dialect != "sqlite":
                    session.rows(f"COMMENT ON TABLE {table} IS {literal(mark)}")
                self._insert(session, table, columns)

    @contextmanager
    def _transaction(self) -> Iterator[Session]:
        with (
            self.database.worded(f"cannot write to {self.label}"),
            self.database.connect_to_write() as connection,
        ):
            connection.commit()  # so that a failure does not undo the caller's own work
            session = self.database.session(connection)
            if self._dialect != "postgres" or connection.autocommit:  # whose driver begins by itself
                session.rows("BEGIN")
            try:
                yield session
                session.rows("COMMIT")
            except BaseException:
                with suppress(Exception):  # the first error is the one to report
                    session.rows("ROLLBACK")
                raise

    def _swap_in(self, session: Session, definition: str, columns: Columns, *, exists: bool) -> None:
        """MySQL cannot undo the making or dropping of a table, but renames two at once."""
        table, (new, old) = session.quoted(self.name), (f"pyneuro_{uuid.uuid4().hex}" for _ in range(2))
        if exists and session.definition(self.name):
            raise DataError(f"cannot write to {self.label}: it is a view")
        session.rows(f"CREATE TABLE {new} {definition}")
        try:
            self._insert(session, new, columns)
            session.rows(f"RENAME TABLE {f'{table} TO {old}, ' * exists}{new} TO {table}")
        finally:
            session.rows(f"DROP TABLE IF EXISTS {new}, {old}")

    def _insert(self, session: Session, table: str, columns: Columns) -> None:
        target = f"{table} ({', '.join(map(session.quoted, columns))})"
        if self._dialect == "duckdb":
            insert_into_duckdb(session.connection, target, columns)
            return
        for piece in pieces(columns):
            rows = zip(*map(self._cells, piece), strict=True)
            with session.cursor() as cursor:
                if hasattr(cursor, "copy"):  # psycopg
                    with cursor.copy(f"COPY {target} FROM STDIN") as copy:
                        for row in rows:
                            copy.write_row(row)
                elif self._dialect == "sqlite":
                    cursor.executemany(f"INSERT INTO {target} VALUES ({', '.join('?' * len(piece))})", rows)
                else:
                    marks = ", ".join(["%s"] * len(piece))
                    cursor.executemany(
                        f"INSERT INTO {target.replace('%', '%%')} VALUES ({marks})", list(rows)
                    )

    def _cells(self, column: Column) -> list[Any]:
        if self._dialect == "mysql" and column.type == "float":  # it has no infinity
            column = Column(column.values, column.null | np.isinf(column.values), "float")
        cells = column.tolist()
        if self._dialect == "sqlite" and (column.is_time or column.type == "decimal"):
            return [None if cell is None else str(cell) for cell in cells]
        if self._dialect == "postgres" and column.type == "zoned":
            return [cell and cell.replace(tzinfo=UTC) for cell in cells]
        return cells
