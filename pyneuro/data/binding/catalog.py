"""All the tables of some data, by name, for the time of one reading."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cached_property

from pyneuro.data.databases.database import Database, DatabaseReader
from pyneuro.data.databases.staging import Staged
from pyneuro.data.names import hint, spelling
from pyneuro.data.tables.table import Reader, Store, Table
from pyneuro.errors import DataError

BeforeCopying = Callable[[Table, Sequence[str]], None]  # a table, and the columns that a query needs


class MissingTable(DataError):
    pass


class Catalog(ExitStack):
    def __init__(self, stores: Sequence[Store]) -> None:
        super().__init__()
        self.stores = stores
        self.used: set[str] = set()
        self._tables: dict[str, Table] = {}
        self._queries: dict[str, Table] = {}
        self._definitions: dict[Table, tuple[str, str]] = {}

    @cached_property
    def _readers(self) -> dict[Store, Reader]:
        return {store: self.enter_context(store.open()) for store in self.stores}

    @cached_property
    def _homes(self) -> dict[str, list[Store]]:
        homes: dict[str, list[Store]] = {}
        for store, reader in self._readers.items():
            for name in reader.makers:
                homes.setdefault(name, []).append(store)
        return homes

    def names(self) -> list[str]:
        return list(self._homes)

    def find(self, name: str) -> str | None:
        """The real spelling of a table's name."""
        return spelling(name, self._homes, "the table")

    def table(self, name: str) -> Table:
        found = self.find(name)
        if found is None:
            raise MissingTable(f"the data has no table {name}{hint(name, self._homes)}")
        if found not in self._tables:
            first, *others = self._homes[found]
            if others:
                raise DataError(
                    f"{first.label} and {others[0].label} both give a table {found}: load only one"
                )
            self._tables[found] = self._readers[first].makers[found]()
            self.used.add(found)
        return self._tables[found]

    def query(self, text: str, label: str, before_copying: BeforeCopying = lambda *_: None) -> Table:
        if text not in self._queries:
            self._queries[text] = self._query(text, label, before_copying)
        return self._queries[text]

    def _query(self, text: str, label: str, before_copying: BeforeCopying) -> Table:
        """It runs in the database that has its tables; otherwise in DuckDB, on copies."""
        from pyneuro.data.databases.queries import parse_query

        for store, reader in self._readers.items():
            if not isinstance(store, Database) or not isinstance(reader, DatabaseReader):
                continue
            try:
                query = parse_query(text, store.session.dialect, label)
            except DataError:
                if len(self.stores) == 1:
                    raise
                continue
            homes = [self._homes[found] for found in map(self.find, query.tables) if found]
            if all(home == [store] for home in homes):
                break
        else:
            query = parse_query(text, "duckdb", label)
            tables = {name.lower(): self.table(name) for name in query.tables}
            for table in tables.values():
                before_copying(table, query.columns_among(table.declared))
            reader = self.enter_context(Staged(label, tables, query.names).open())
        assert isinstance(reader, DatabaseReader)
        table = reader.query(query.sql, label)
        self.used.update(filter(None, map(self.find, query.tables)))
        self._definitions[table] = query.sql, reader.session.dialect
        return table

    def definition(self, table: Table) -> tuple[str, str] | None:
        """The SQL of a query or a view, and its dialect. None for a table, or a view whose SQL is hidden."""
        if table in self._definitions:
            return self._definitions[table]
        return self.view_definition(table.name)

    def view_definition(self, name: str) -> tuple[str, str] | None:
        reader = self._readers[self._homes[name][0]]
        if not isinstance(reader, DatabaseReader):
            return None
        with reader.database.worded(f"{reader.database.label}, table {name}"):
            sql = reader.session.definition(name)
        return (sql, reader.session.dialect) if sql else None
