"""The predictions as a table of DuckDB, which writes CSV and Parquet."""

from typing import Any

import numpy as np

from pyneuro.data.relation import objects
from pyneuro.data.tables import duck
from pyneuro.predictions.columns import DECIMAL_DIGITS, Column, Columns, ColumnType, pieces

DUCKDB_TYPES: dict[ColumnType, str] = {
    "integer": "BIGINT",
    "decimal": f"DECIMAL({DECIMAL_DIGITS},0)",
    "float": "DOUBLE",
    "text": "VARCHAR",
    "boolean": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "zoned": "TIMESTAMP WITH TIME ZONE",
}
_ARRAYS = "pyneuro_arrays"


def insert_into_duckdb(connection: Any, table: str, columns: Columns) -> None:
    """`table` is SQL: a name, perhaps with its columns."""
    for piece in pieces(columns):
        arrays = {f"null{k}": column.null for k, column in enumerate(piece)}
        scans, texts = [_ARRAYS], []
        for k, column in enumerate(piece):
            if column.values.dtype == object:
                scans.append(f"(SELECT {duck.UNPACKED_TEXTS} AS value{k})")
                texts.append(duck.packed_texts(objects(list(map(str, column.values)))))
            else:
                arrays[f"value{k}"] = column.values.view(np.int64) if column.is_time else column.values
        cells = (f"CASE WHEN NOT null{k} THEN {_cell(f'value{k}', each)} END" for k, each in enumerate(piece))
        connection.register(_ARRAYS, {name: np.ascontiguousarray(each) for name, each in arrays.items()})
        try:
            rows = " POSITIONAL JOIN ".join(scans)
            connection.execute(f"INSERT INTO {table} SELECT {', '.join(cells)} FROM {rows}", texts)
        finally:
            connection.unregister(_ARRAYS)


def _cell(name: str, column: Column) -> str:
    if column.type == "zoned":
        return f"make_timestamptz({name})"
    return f"make_timestamp({name})" if column.is_time else name
