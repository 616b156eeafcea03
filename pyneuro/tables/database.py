"""The tables and queries of a database."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from itertools import groupby
from typing import Any

from pyneuro.errors import DataError
from pyneuro.tables.duck import cause
from pyneuro.tables.sessions import Session
from pyneuro.tables.table import ROWID, Chunk, ForeignKey, Reader, Store, Table

_DRIVERS = ("sqlite3", "duckdb", "_duckdb", "psycopg", "psycopg2", "pymysql", "MySQLdb", "sqlalchemy")


class Database(Store):
    session: type[Session]

    @abstractmethod
    def connect(self) -> AbstractContextManager[Any]:
        """The driver's connection."""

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
        with self.worded(self.label), self.connect() as connection:
            session = self.session(connection)
            with session.read_only():
                yield DatabaseReader(self, session)


class DatabaseReader(Reader):
    def __init__(self, database: Database, session: Session) -> None:
        self.database, self.session = database, session

    def names(self) -> Sequence[str]:
        with self.database.worded(self.database.label):
            return [row[0] for row in self.session.rows(self.session.TABLES)]

    def table(self, name: str) -> Table:
        label = f"{self.database.label}, table {name}"
        with self.database.worded(label):
            table = _Rows(self, name, label, self.session.quoted(name), self.session.table_columns(name))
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
            return _Rows(self, "", label, rows, self.session.query_columns(rows))


class _Rows(Table):
    """A table, or with no name a query."""

    def __init__(self, reader: DatabaseReader, name: str, label: str, rows: str, columns: list[Any]) -> None:
        self.database, self.session, self.rows = reader.database, reader.session, rows
        self.types: dict[str, str] = dict(columns)
        if len(self.types) < len(columns):
            raise DataError(f"{label}: two of its columns have one name: rename one with AS")
        super().__init__(name, label, {c: self.session.kind(type_) for c, type_ in self.types.items()})

    def has_own_rowid(self) -> bool:
        return bool(self.name)

    def _selected(self, column: str) -> str:
        if column in self.types:
            return self.session.readable(column, self.types[column])
        if self.session.has_rowid(self.name):
            return ROWID
        order = (
            map(self.session.quoted, self.primary_key)
            if self.primary_key
            else map(self._selected, self.types)
        )
        return f"row_number() OVER (ORDER BY {', '.join(order)})"

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        with self.database.worded(self.label):
            yield from self.session.chunks(
                f"SELECT {', '.join(map(self._selected, columns))} FROM {self.rows}"
            )
