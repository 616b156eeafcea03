"""What every use of DuckDB shares. It is imported only when a table needs it."""

import json
import os
import re
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.tables.kinds import Kind, declared_kind
from pyneuro.errors import DataError

Masked = np.ma.MaskedArray[Any, Any]  # a column, masked at NULL

# Reading a table never downloads anything, and never looks among the caller's Python variables.
SETTINGS: dict[str, Any] = {"autoinstall_known_extensions": False, "python_enable_replacements": False}


def quoted(name: str, mark: str = '"') -> str:
    return mark + name.replace(mark, mark * 2) + mark


def literal(text: str) -> str:
    return quoted(text, "'")


def cause(message: str) -> str:
    return message.strip().partition("\n")[0]


@contextmanager
def worded(explain: Callable[[str], str]) -> Iterator[None]:
    """Make DuckDB's errors the user's, in the words of `explain`."""
    try:
        yield
    except Exception as error:
        if "duckdb" not in type(error).__module__:  # so that it need not be imported
            raise
        raise DataError(explain(cause(str(error)))) from None


def scratch() -> Any:
    """An empty database in memory."""
    import duckdb

    connection = duckdb.connect(config=SETTINGS | {"temp_directory": ""})
    return connection.execute("SET enable_progress_bar = false")


@cache
def _database_of(process: int) -> Any:
    """Starting a database takes longer than reading a small file. A forked worker needs its own."""
    return scratch()


def workspace() -> Any:
    """A connection whose temporary tables are its own, and are freed with it."""
    return _database_of(os.getpid()).cursor().execute("SET enable_progress_bar = false")


def keep(connection: Any, query: str, *parameters: str) -> str:
    """Run a query into a temporary table, whose rowid counts the rows from 0. Returns the table's name."""
    name = f"t{uuid.uuid4().hex}"
    connection.execute(f"CREATE TEMPORARY TABLE {name} AS {query}", parameters)
    return name


# DuckDB takes a Python list one slow value at a time, and an array of text only through pandas.
UNPACKED_TEXTS = """unnest(from_json(?, '["VARCHAR"]'))"""


def packed_texts(texts: Array) -> str:
    """The parameter of UNPACKED_TEXTS."""
    return json.dumps(texts.tolist())


def describe(connection: Any, rows: str) -> dict[str, str]:
    """The columns and types of what may stand after FROM."""
    return {row[0]: row[1] for row in connection.execute(f"DESCRIBE SELECT * FROM {rows}").fetchall()}


def kind(sql_type: str) -> Kind:
    return declared_kind(sql_type) or "text"


def readable(column: str, sql_type: str) -> str:
    """The column as something that numpy holds exactly, with no other package."""
    if kind(sql_type) == "text" or re.search("DECIMAL|HUGEINT", sql_type):
        return f"CAST({quoted(column)} AS VARCHAR)"
    if sql_type == "DATE":  # numpy has no infinite one
        within = f"least(greatest({quoted(column)}, DATE '0001-01-01'), DATE '9999-12-31')"
        return f"CASE WHEN isinf({quoted(column)}) THEN {within} ELSE {quoted(column)} END"
    return f"make_timestamp(epoch_us({quoted(column)}))" if "TIME ZONE" in sql_type else quoted(column)


def fetch_columns(connection: Any, query: str) -> list[Masked]:
    """The whole result."""
    types = [str(column[1]).upper() for column in connection.execute(query).description]
    columns = zip(connection.fetchnumpy().values(), types, strict=True)
    return [np.ma.asarray(each, "datetime64[D]" if type_ == "DATE" else None) for each, type_ in columns]
