"""The tables and queries of a database."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import partial
from itertools import groupby
from typing import Any

from pyneuro.data.databases.sessions import Session
from pyneuro.data.databases.sql_types import is_any_number
from pyneuro.data.tables.duck import cause
from pyneuro.data.tables.kinds import Cells, Kind
from pyneuro.data.tables.table import ROWID, Chunk, ForeignKey, Reader, Store, Table
from pyneuro.errors import DataError

_DRIVERS = ("sqlite3", "duckdb", "_duckdb", "psycopg", "psycopg2", "pymysql", "MySQLdb", "sqlalchemy")
_WHOLE = "numeric(65,0)"  # a bare NUMERIC that is a key, or a sum of integers
_KEY_NAME = re.compile(r"(?i:(.*[_ ])?id)|.*[a-z]I[dD]")


class Database(Store):
    session: type[Session]

    @abstractmethod
    def connect(self) -> AbstractContextManager[Any]:
        """The driver's connection."""

    def connect_to_write(self) -> AbstractContextManager[Any]:
        return self.connect()

    def without_secrets(self, message: str) -> str:
        return message

    @contextmanager
    def worded(self, where: str) -> Iterator[None]:
        """Make the driver's errors the user's."""
        try:
            yield
        except UnicodeDecodeError:  # of a name, or of the driver's own message about one
            raise DataError(f"{where}: it is damaged, or has text that is not UTF-8") from None
        except Exception as error:
            if type(error).__module__.partition(".")[0] not in _DRIVERS:
                raise
            found = getattr(error, "orig", None) or error
            message = str(found.args[-1] if found.args else found) or "the connection is closed"
            raise DataError(f"{where}: {cause(self.without_secrets(message))}") from None

    @contextmanager
    def open(self) -> Iterator["DatabaseReader"]:
        with self.worded(self.label), self.connect() as connection, ExitStack() as undo:
            session = self.session(connection)
            session.start_reading(undo)
            yield DatabaseReader(self, session)


class DatabaseReader(Reader):
    def __init__(self, database: Database, session: Session) -> None:
        self.database, self.session = database, session
        self._known: dict[str, list[Any]] = {}  # each table's columns and their types
        super().__init__({name: partial(self._table, name) for (name,) in session.rows(session.TABLES)})

    def _table(self, name: str) -> Table:
        label = f"{self.database.label}, table {name}"
        with self.database.worded(label):
            table = DatabaseTable(self, name, label, self.session.quoted(name), self._columns(name))
            keys = self.session.rows(self.session.KEYS, name)
        for _, rows in groupby(keys, key=lambda row: row[0]):
            _, columns, parents, references = zip(*rows, strict=True)
            if parents[0] is None:
                table.primary_key = columns
            else:
                table.foreign_keys += (ForeignKey(columns, parents[0], references),)
        return table

    def query(self, sql: str, label: str) -> Table:
        rows = f"({sql}\n) AS q"
        with self.database.worded(label):
            return DatabaseTable(
                self, "", label, rows, self._completed(self.session.query_columns(rows), sql)
            )

    def _columns(self, table: str) -> list[Any]:
        if table not in self._known:
            # Noted first, since a view may mention its own name.
            self._known[table] = self.session.table_columns(table)
            self._known[table] = self._refined(table, self._known[table])
        return self._known[table]

    def _refined(self, table: str, columns: list[Any]) -> list[Any]:
        if not self.session.types_views and (definition := self.session.definition(table)):
            found = self._completed([(name, "") for name, _ in columns], definition)
            return [(name, type_ or given) for (name, type_), (_, given) in zip(found, columns, strict=True)]
        if not any(is_any_number(type_) for _, type_ in columns):
            return columns
        keys = {row[1] for row in self.session.rows(self.session.KEYS, table)}
        keys.update(name for name, _ in columns if _KEY_NAME.fullmatch(name))
        return [(name, _WHOLE if is_any_number(type_) and name in keys else type_) for name, type_ in columns]

    def _completed(self, columns: list[Any], sql: str) -> list[Any]:
        """With the types that the database leaves open, where they follow from the query and its tables."""
        if not any(not type_ or is_any_number(type_) for _, type_ in columns):
            return columns
        from pyneuro.data.databases.query_types import query_types  # sqlglot is slow to import

        names = {name.lower(): name for name in self.makers}
        types = query_types(
            sql, self.session.dialect, lambda name: dict(self._columns(names[name])) if name in names else {}
        )
        if len(types) != len(columns):
            return columns
        return [
            (name, _WHOLE if is_any_number(given) and self.session.kind(own) == "integer" else given or own)
            for (name, given), own in zip(columns, types, strict=True)
        ]


class DatabaseTable(Table):
    """A table, or with no name a query."""

    def __init__(self, reader: DatabaseReader, name: str, label: str, rows: str, columns: list[Any]) -> None:
        self.database, self.session, self.rows = reader.database, reader.session, rows
        self.types: dict[str, str] = dict(columns)
        if len(self.types) < len(columns):
            raise DataError(f"{label}: two of its columns have one name: rename one with AS")
        super().__init__(name, label, {c: self.session.kind(type_) for c, type_ in self.types.items()})
        self.has_own_rowid = bool(name)

    def kind(self, column: str) -> Kind:
        # SQLite stores 3.0 as 3 in a bare NUMERIC, but people also keep dates there, as text.
        is_open = column not in self._kinds and self.declared.get(column) is None
        if is_open and is_any_number(self.types.get(column, "")):
            cells = self.raw(column)
            if cells.dtype != object or str not in set(map(type, cells)):
                self.assume(column, "float")
        return super().kind(column)

    def cells(self, column: str, wanted: str = "any", *, distinct: bool = False) -> Cells:
        cells = super().cells(column, wanted, distinct=distinct)
        if distinct and cells.kind == "float" and is_any_number(self.types.get(column, "")):
            for row in (abs(cells.values) >= 2**53).nonzero()[0].tolist():
                cell = self.raw(column)[row : row + 1].item()
                if not isinstance(cell, str) and cell != cells.values[row].item():
                    raise DataError(
                        f"{self.where(row)}: column {column}: a float cannot hold all the digits of {cell}:"
                        f" write {column}:integer or {column}:text"
                    )
        return cells

    def count_null_rows(self, columns: Sequence[str]) -> int:
        nulls = " OR ".join(f"{self.session.quoted(column)} IS NULL" for column in columns)
        with self.database.worded(self.label):
            return int(self.session.rows(f"SELECT count(*) FROM {self.rows} WHERE {nulls}")[0][0])

    def _selected(self, column: str) -> str:
        if column in self.types:
            return self.session.readable(column, self.types[column])
        if self.session.has_rowid(self.name):
            return ROWID
        order = list(map(self.session.quoted, self.primary_key)) or map(self._selected, self.types)
        return f"row_number() OVER (ORDER BY {', '.join(order)})"

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        with self.database.worded(self.label):
            selected = ", ".join(map(self._selected, columns))
            yield from self.session.chunks(f"SELECT {selected} FROM {self.rows}")
