"""Refuse a rule that reads the column from which labels are copied, by any input, query or view."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.tables.table import Table
from pyneuro.errors import DataError
from pyneuro.ir.program import Program, TableSource

if TYPE_CHECKING:
    from pyneuro.data.databases.lineage import BaseColumn, Lineage


def check_labels_unread(
    program: Program, catalog: Catalog, sources: Mapping[str, TableSource], tables: Mapping[str, Table]
) -> None:
    """The loader has checked each input by itself. Two inputs may take one column, too."""
    tracer = _Tracer(catalog)
    labels: set[BaseColumn] = set()
    # A condition that every labelled row meets, such as `status IN ('paid', 'lost')`, tells nothing of one.
    harmless: set[tuple[str, BaseColumn]] = set()
    for key, position in program.label_columns:
        if key in sources:
            labels |= tracer.cells(tables[key], sources[key].columns[position - 1].name, copies=True)
            harmless |= tracer.conditions(tables[key])
    for where, key, column in _reads(program, sources) if labels else ():
        table = tables[key]
        if sources[key].earlier_outcomes:
            continue
        if column is None:
            read = {origin for _, origin in tracer.conditions(table) - harmless}
        else:
            read = tracer.cells(table, column)
        if leaks := labels & read:
            owner, stored = min(leaks)
            if column is None:
                cause = f"a rule reads {key}, whose rows are chosen by {owner}.{stored}"
            else:
                cause = f"through {key}, this rule reads column {column} of {table.label}"
                cause += f", and so {owner}.{stored}" * ((owner, stored) != _own_origin(table, column))
            raise DataError(
                f"{where}: {cause}, from which labels are copied. If the rules see only outcomes that were"
                f" known before each label's own, give the source of {key} the option earlier_outcomes"
            )


def _reads(program: Program, sources: Mapping[str, TableSource]) -> Iterator[tuple[str, str, str | None]]:
    """A place in the model, the input that it reads, and the column; None for which rows there are."""
    for (key, position), where in program.read_columns.items():
        if key in sources:
            yield where, key, sources[key].columns[position - 1].name
    for rule in program.rules:
        if rule.head.startswith("value of "):  # the loader's, by which a query asks for an input
            continue
        for slot in rule.slots:
            if slot.kind in ("atom", "optional") and slot.key in sources:
                yield from ((rule.where, slot.key, column.name) for column in sources[slot.key].values)
    for key, source in sources.items():
        if program.inputs[key].read_by_rules:
            yield source.where, key, None


def _own_origin(table: Table, column: str) -> "BaseColumn":
    return table.name.lower() or table.label, column.lower()


class _Tracer:
    """Follows queries and views down to the tables."""

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._lineages: dict[Table, Lineage | None] = {}
        self._open: set[Table] = set()  # a view may name a table of its own name in another schema

    def cells(self, table: Table, column: str, *, copies: bool = False) -> "set[BaseColumn]":
        origins = {_own_origin(table, column)}
        if table not in self._open and (lineage := self._lineage(table)):
            self._open.add(table)
            origins |= self._followed(lineage.cells(column, copies=copies), copies=copies)
            self._open.remove(table)
        return origins

    def conditions(self, table: Table) -> "set[tuple[str, BaseColumn]]":
        """Each that chooses the table's rows, with each column that it reads."""
        if table in self._open or not (lineage := self._lineage(table)):
            return set()
        self._open.add(table)
        found = {
            (text, origin)
            for text, origins in lineage.conditions().items()
            for origin in self._followed(origins, copies=False)
        }
        found.update(*map(self.conditions, filter(None, map(self._table, lineage.tables))))
        self._open.remove(table)
        return found

    def _followed(self, origins: "set[BaseColumn]", *, copies: bool) -> "set[BaseColumn]":
        followed: set[BaseColumn] = set()
        for name, column in origins:
            table = self._table(name)
            followed |= self.cells(table, column, copies=copies) if table else {(name, column)}
        return followed

    def _table(self, name: str) -> Table | None:
        return self._catalog.table(name) if self._catalog.find(name) else None

    def _columns(self, name: str) -> list[str]:
        table = self._table(name)
        return list(table.declared) if table else []

    def _lineage(self, table: Table) -> "Lineage | None":
        if table not in self._lineages:
            self._lineages[table] = None
            if definition := self._catalog.definition(table):
                from pyneuro.data.databases.lineage import Lineage

                self._lineages[table] = Lineage(*definition, list(table.declared), self._columns)
        return self._lineages[table]
