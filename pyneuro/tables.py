"""Tables as data: CSV and Parquet files, frames and databases. Nothing is read until someone asks."""

from collections.abc import Sequence

from pyneuro.data import Data
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.binding.input_tables import InputTables, ResolvedColumn, ResolvedSource
from pyneuro.data.tables.table import Cells, ColumnSchema, ForeignKey, Kind, TableSchema
from pyneuro.ir.program import Column, ColumnTypes, Program

__all__ = [
    "Cells",
    "ColumnSchema",
    "ForeignKey",
    "Kind",
    "ResolvedColumn",
    "ResolvedSource",
    "TableSchema",
    "read",
    "resolve",
    "schema",
]


def schema(data: Data) -> dict[str, TableSchema]:
    """Every table and view, but for those of an exported model. Columns without a declared type are read."""
    with Catalog(data.tables) as catalog:
        names = [name for name in catalog.names() if not name.startswith("pyneuro_")]
        return {name: catalog.table(name).schema() for name in names}


def read(data: Data, table: str, columns: Sequence[str | Column]) -> dict[str, Cells]:
    """Some columns of a table, under the names given, with all its rows in one order."""
    asked = [Column(column, "any") if isinstance(column, str) else column for column in columns]
    with Catalog(data.tables) as catalog:
        found = catalog.table(table)
        names = [found.column(column.name) for column in asked]
        found.want(names)
        return {c.name: found.cells(name, c.type) for c, name in zip(asked, names, strict=True)}


def resolve(
    program: Program, data: Data, column_types: ColumnTypes | None = None
) -> dict[str, ResolvedSource]:
    """Where each input that a table gives has its facts, by `source` or by its name."""
    with Catalog(data.tables) as catalog:
        return InputTables(program, catalog, data.counts(), column_types).sources
