"""Run an exported script on a database."""

import re
from contextlib import suppress

from pyneuro.data import Data
from pyneuro.data.databases.database import Database
from pyneuro.errors import DataError, ExportError
from pyneuro.sql.script import SEPARATOR

_TOO_DEEP = ": MySQL nests at most 63 steps of a model. Use fewer layers, or MariaDB, PostgreSQL or DuckDB"


def only_database(data: Data) -> Database | None:
    stores = data.tables
    return stores[0] if len(stores) == 1 and isinstance(stores[0], Database) else None


def run(script: str, database: object) -> None:
    """Run what `export` gave on a database file, URL or connection, and commit."""
    store = only_database(Data.load(database))
    if store is None:
        raise ExportError("a script runs on one database: give its file, URL or connection")
    dialect = store.session.dialect
    written_for = re.match(r"-- Written by pyneuro for (\w+)", script)
    if written_for is None or written_for[1] != dialect:
        raise ExportError(f"{store.label} needs a script that pyneuro exported for {dialect}")
    try:
        with store.worded(store.label), store.connect_to_write() as connection:
            connection.commit()  # so that a failure does not undo the caller's own work
            # DuckDB's cursor is another connection.
            cursor = connection if dialect == "duckdb" else connection.cursor()
            try:
                for statement in script.split(SEPARATOR):
                    cursor.execute(statement)
            except BaseException:
                with suppress(Exception):  # the first error is the one to report
                    cursor.execute("ROLLBACK")
                raise
    except DataError as error:
        remedy = _TOO_DEEP if "level of nesting" in str(error) else ""
        raise ExportError(f"{error}{remedy}") from None
