"""Databases by file, by URL and by open connection."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from pyneuro.data.databases.database import Database
from pyneuro.data.databases.sessions import SESSIONS
from pyneuro.data.tables import duck
from pyneuro.errors import DataError

_SERVERS = {  # the driver, and the extra that installs it
    "postgresql": ("psycopg", "postgres"),
    "mysql": ("pymysql", "mysql"),
    "mariadb": ("pymysql", "mysql"),
}
_CONNECTIONS = {
    "sqlite3": "sqlite",
    "duckdb": "duckdb",
    "_duckdb": "duckdb",
    "psycopg": "postgresql",
    "psycopg2": "postgresql",
    "pymysql": "mysql",
}
_FORMS = "postgresql://USER:PASSWORD@HOST/NAME, mysql://..., mariadb://..., sqlite:///FILE or duckdb:///FILE"


class DatabaseFile(Database):
    def __init__(self, path: Path, backend: str, *, may_be_new: bool = False) -> None:
        if not (path.is_file() or may_be_new):
            raise DataError(f"{path}: there is no such database file")
        self.label, self.path, self.session = str(path), path.absolute(), SESSIONS[backend]

    def connect(self) -> Any:
        if self.session.dialect == "sqlite":
            return closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", uri=True))
        import duckdb

        try:
            settings = duck.SETTINGS | {"enable_external_access": False}
            return duckdb.connect(self.path, read_only=True, config=settings)
        except duckdb.ConnectionException:
            raise DataError(f"{self.label}: this process has it open: give that connection instead") from None

    def connect_to_write(self) -> Any:
        if self.session.dialect == "sqlite":
            return closing(sqlite3.connect(self.path))
        import duckdb

        return duckdb.connect(self.path)


class Server(Database):
    def __init__(self, url: Any) -> None:
        self.url, self.session = url, SESSIONS[url.get_backend_name()]
        self.label = _label(url)

    def without_secrets(self, message: str) -> str:
        options = self.url.normalized_query
        secrets = [self.url.password, *(text for key in options if "pass" in key for text in options[key])]
        for secret in filter(None, secrets):
            message = message.replace(secret, "***").replace(quote(secret, safe=""), "***")
        return message

    @contextmanager
    def connect(self) -> Iterator[Any]:
        from sqlalchemy import NullPool, create_engine

        backend = self.url.get_backend_name()
        driver, extra = _SERVERS[backend]
        # MySQL's dialect speaks to MariaDB too, but not the other way round.
        usual = f"{backend.replace('mariadb', 'mysql')}+{driver}"
        url = self.url if "+" in self.url.drivername else self.url.set(drivername=usual)
        try:
            connection = create_engine(url, poolclass=NullPool).raw_connection()
        except ImportError as error:
            raise DataError(
                f"{self.label}: the driver {error.name or driver} is not installed:"
                f" pip install 'pyneuro-logic[{extra}]' brings {driver}, which is used if the URL names none"
            ) from None
        except (TypeError, ValueError) as error:  # an option that the driver does not know
            raise DataError(f"{self.label}: {self.without_secrets(str(error))}") from None
        with closing(connection):
            yield connection.dbapi_connection


class Borrowed(Database):
    """The user's connection, or SQLAlchemy engine. It stays open."""

    def __init__(self, given: Any, backend: str, label: str) -> None:
        if backend not in SESSIONS:
            raise DataError(f"{label}: pyneuro reads PostgreSQL, MySQL, MariaDB, SQLite and DuckDB")
        self.given, self.session, self.label = given, SESSIONS[backend], label

    @contextmanager
    def connect(self) -> Iterator[Any]:
        if hasattr(self.given, "raw_connection"):
            with closing(self.given.raw_connection()) as connection:
                yield connection.dbapi_connection
        else:
            yield self.given.connection.dbapi_connection if hasattr(self.given, "engine") else self.given

    def __reduce__(self) -> tuple[Any, ...]:
        raise DataError(f"{self.label} cannot go to another process: load the database by its URL or file")


def _label(url: Any) -> str:
    """Options may hold a password too."""
    return url.set(query={}).render_as_string(hide_password=True)


def from_url(text: str, *, may_be_new: bool = False) -> Database:
    """No message repeats the text, in which a password could be anywhere."""
    from sqlalchemy.engine import make_url
    from sqlalchemy.exc import ArgumentError

    try:
        url = make_url(text.strip())
    except (ArgumentError, ValueError):
        raise DataError(
            f"cannot read this database URL: write {_FORMS}, with %40 for a password's @"
        ) from None
    name, plus, driver = url.drivername.lower().partition("+")
    backend = "postgresql" if name == "postgres" else name
    if backend not in SESSIONS:
        raise DataError(f"pyneuro cannot read a {backend}:// URL: write {_FORMS}")
    if backend not in _SERVERS:
        if url.host or url.username or not url.database:
            raise DataError(
                f"write a database file as {backend}:///FILE, or {backend}:////FILE from the root"
            )
        return DatabaseFile(Path(url.database), backend, may_be_new=may_be_new)
    if text.count("@") > 1:
        raise DataError("this database URL has more than one @: write %40 for one in a name or password")
    return Server(url.set(drivername=backend + plus + driver))


def from_connection(given: Any) -> Database:
    for base in type(given).__mro__:
        package = base.__module__.partition(".")[0]
        if package == "sqlalchemy" and base.__name__ == "URL":
            return from_url(given.render_as_string(hide_password=False))
        if package == "sqlalchemy" and base.__name__ in ("Engine", "Connection"):
            return Borrowed(given, given.dialect.name, _label(given.engine.url))
        if package in _CONNECTIONS and base.__name__.lower().endswith("connection"):
            return Borrowed(given, _CONNECTIONS[package], f"the {package.lstrip('_')} connection")
    raise DataError(
        f"cannot load a {type(given).__name__}: give paths, database URLs or open connections."
        " Frames go to Data.from_tables"
    )
