"""A file as a store of tables, and Parquet files."""

import glob
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from pyneuro.data.files.delimited import Csv
from pyneuro.data.files.json_lines import JsonLines
from pyneuro.data.files.sheets import Sheet, Workbook
from pyneuro.data.names import hint, spelling
from pyneuro.data.paths import FileOptions, table_format
from pyneuro.data.tables import duck
from pyneuro.data.tables.table import Chunk, Reader, Store, Table
from pyneuro.errors import DataError


class File(Store):
    def __init__(self, path: Path, options: FileOptions) -> None:
        self.label, self.path, self.options = str(path), path.absolute(), options

    @contextmanager
    def open(self) -> Iterator[Reader]:
        # Messages spell the path as the user did, while that still leads to the file.
        path = Path(self.label) if Path(self.label).absolute() == self.path else self.path
        name, format_ = table_format(path)
        if format_ != "xlsx":
            make = {"json": JsonLines, "parquet": _Parquet}.get(format_ or "", Csv)
            yield Reader({name: lambda: self._typed(make(name, path, self.label, self.options))})
            return
        with Workbook(path, self.label) as book:
            titles = book.titles(name)

            def sheet(name: str) -> Table:
                title = titles[name]
                table = Sheet(name, f"{self.label}, sheet {title}", book.rows(title), self.options)
                return self._typed(table, has_all=len(titles) == 1)

            yield Reader({name: partial(sheet, name) for name in titles})

    def _typed(self, table: Table, *, has_all: bool = True) -> Table:
        """With the types that the user gave. Of several sheets, each has only some of their columns."""
        kind: Any
        for column, kind in self.options.types:
            if found := spelling(column, table.declared, f"{table.label}: column"):
                table.declared[found] = kind
            elif has_all:
                raise DataError(f"{table.label} has no column {column}{hint(column, table.declared)}")
        return table


class _Parquet(Table):
    def __init__(self, name: str, path: Path, label: str, options: FileOptions) -> None:
        files = glob.escape(str(path.absolute())) + "/**/*.parquet" * path.is_dir()
        # Parts may differ in their columns and types, and the first must not decide for all.
        parts = f"hive_partitioning = {path.is_dir()}, union_by_name = true"
        self.scan, self.label = f"read_parquet({duck.literal(files)}, {parts})", label
        with duck.worded(self._explain):
            self.types = duck.describe(duck.workspace(), self.scan)
        super().__init__(name, label, {name: duck.kind(type_) for name, type_ in self.types.items()})

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        taken = ", ".join(duck.readable(column, self.types[column]) for column in columns)
        with duck.worded(self._explain):
            yield duck.fetch_columns(duck.workspace(), f"SELECT {taken} FROM {self.scan}")

    def _explain(self, cause: str) -> str:
        return f"{self.label}: cannot read it as Parquet: {cause}"
