"""A DuckDB in memory, for queries over files, frames or several databases."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.databases.database import Database
from pyneuro.data.databases.sessions import Duckdb
from pyneuro.data.tables import duck
from pyneuro.data.tables.convert import nulls
from pyneuro.data.tables.table import ROWID, Table
from pyneuro.data.tables.text import Texts
from pyneuro.errors import DataError

_MOST_PLACES = 9  # with more, a product of decimals would soon pass the 38 digits that DuckDB holds


class Staged(Database):
    """Copies of the columns that a query names, so that it sees the cells that an input would."""

    session = Duckdb

    def __init__(self, label: str, tables: dict[str, Table], names: frozenset[str] | None) -> None:
        self.label, self.tables, self.names = label, tables, names

    @contextmanager
    def connect(self) -> Iterator[Any]:
        with duck.scratch() as connection, duck.worded(lambda cause: f"{self.label}: {cause}"):
            connection.execute("SET enable_external_access = false; SET TimeZone = 'UTC'")
            for name, table in self.tables.items():
                _copy(connection, name, table, self._columns(table))
            yield connection

    def _columns(self, table: Table) -> list[str]:
        columns = [name for name in table.declared if self.names is None or name.lower() in self.names]
        numbered = ROWID in (self.names or ()) and ROWID not in map(str.lower, table.declared)
        return columns + [ROWID] * (numbered or not columns)


def _copy(connection: Any, name: str, table: Table, columns: Sequence[str]) -> None:
    if len(set(map(str.lower, columns))) < len(columns):
        raise DataError(f"{table.label}: SQL cannot tell apart columns whose names differ only in case")
    table.want(columns)
    copies, selected = [], []
    for position, column in enumerate(columns):
        values, null, sql_type = _typed(table, column)
        if values.dtype == object:
            texts = duck.packed_texts(np.ma.array(values, mask=null))
            copy = duck.keep(connection, f"SELECT CAST({duck.UNPACKED_TEXTS} AS {sql_type}) AS cell", texts)
        else:
            connection.register("arrays", {"cell": values, "is_null": null})
            copy = duck.keep(connection, "SELECT CASE WHEN NOT is_null THEN cell END AS cell FROM arrays")
            connection.unregister("arrays")
        copies.append(f"{copy} AS t{position}")
        # A bare NULL goes with any type, as an empty column should.
        is_untyped = not table.declared.get(column) and sql_type == "VARCHAR" and null.all()
        selected.append(f"{'NULL' if is_untyped else f't{position}.cell'} AS {duck.quoted(column)}")
    query = f"SELECT {', '.join(selected)} FROM {' POSITIONAL JOIN '.join(copies)}"
    connection.execute(f"CREATE TEMPORARY VIEW {duck.quoted(name)} AS {query}")


def _typed(table: Table, column: str) -> tuple[Array, Array, str]:
    """The values, where they are NULL, and for values that are text, the type that holds them exactly."""
    kind, held = table.kind(column), table.held(column)
    if isinstance(held, np.ndarray) and kind == "date" and held.dtype == "datetime64[ns]":
        return np.ma.getdata(held), np.ma.getmaskarray(held), ""
    if kind == "float" and (decimal := _decimal_type(table, column)):
        cells = table.cells(column, "text")
        return cells.values, cells.null, decimal
    cells = table.cells(column, distinct=True)
    if kind == "date":
        microseconds = np.rint(cells.values.astype(np.float64) * 1e6).astype(np.int64)
        return microseconds.view("datetime64[us]"), cells.null, ""
    return cells.values, cells.null, "HUGEINT" if kind == "integer" else "VARCHAR"


def _decimal_type(table: Table, column: str) -> str | None:
    """For a column of decimals, whose sums and comparisons must stay exact. Drivers give Decimal or text."""
    held = table.held(column)
    if not isinstance(held, np.ndarray) or held.dtype != object:
        return None
    cells = held[~nulls(held)].tolist()
    if not cells or not set(map(type, cells)) <= {Decimal, str}:
        return None
    texts = Texts.of(table.cells(column, "text").values)
    if not texts.all_match(rf"(-?\d{{1,20}}(\.\d{{0,{_MOST_PLACES}}}0*)?)?"):
        return None
    places = texts.total("max(strlen(rtrim(split_part(cell, '.', 2), '0')))")
    return f"DECIMAL(38, {max(places, 1)})"
