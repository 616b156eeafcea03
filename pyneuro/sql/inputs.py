"""Each input's facts: its table, read as in training, and those that the model file gives it."""

from dataclasses import replace

import numpy as np
import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from pyneuro.data import Data
from pyneuro.data.binding.catalog import Catalog
from pyneuro.data.binding.input_tables import InputTables
from pyneuro.data.binding.values import as_values
from pyneuro.data.databases.database import DatabaseTable
from pyneuro.data.databases.queries import parse_query
from pyneuro.data.relation import Relation as Facts
from pyneuro.data.tables.table import ROWID, Table
from pyneuro.ir.program import MISSING, ColumnTypes, Program
from pyneuro.ir.terms import Term, constant
from pyneuro.sql.cells import Converter, is_wide
from pyneuro.sql.nodes import Node, is_filled, named, printed, select, subquery, verbatim
from pyneuro.sql.pieces import cut_rows
from pyneuro.sql.prolog import parsed
from pyneuro.sql.refusals import Refusal, located
from pyneuro.sql.relations import Relation, column_leaves
from pyneuro.sql.stages import Stages
from pyneuro.sql.terms import bundle
from pyneuro.sql.zones import in_utc
from pyneuro.tables import ResolvedColumn, ResolvedSource


class Inputs:
    def __init__(
        self,
        program: Program,
        data: Data,
        own: Data,
        catalog: Catalog,
        stages: Stages,
        column_types: ColumnTypes,
    ) -> None:
        """`own` has the facts of the model file."""
        self.program, self.own, self.stages, self.dialect = program, own, stages, stages.dialect
        self.mapping = InputTables(program, catalog, [*data.counts(), *own.counts()], column_types)
        self.trained = column_types
        self.outside = {relation.key: relation.source for relation in data.relations if len(relation)}
        self._relations: dict[tuple[str, bool, frozenset[int]], Relation] = {}
        self.sources: list[str] = []  # the rows of the inputs that were asked for, as they may follow FROM
        self._facts: dict[str, list[Term]] = {}
        tables = self.mapping.tables
        if self.dialect.name != "sqlite" and any(
            self._is_wide(column, tables[key])
            for key, source in self.mapping.sources.items()
            for column in source.columns
        ):
            self.dialect = stages.dialect = stages.dialect.widened()

    def relation(
        self, key: str, *, with_places: bool = False, unread: frozenset[int] = frozenset()
    ) -> Relation | None:
        """Its pattern is a bundle of the arguments and a bundle of the values. Rows may repeat.

        With places, an integer that follows the table's rowid stands for the values. A rowid at an `unread`
        position is 0: each row is still a fact of its own, and numbering them could take a sort.
        """
        if key in self.outside:
            raise Refusal(f"{key} has facts in {self.outside[key]}: put them in a table or in the model file")
        if key not in self.mapping.sources:
            return None
        source, table = self.mapping.sources[key], self.mapping.tables[key]
        unread = frozenset(
            n for n in unread if _is_rowid(source.columns[n], table) and self.mapping.takes_key(key)
        )
        if (key, with_places, unread) not in self._relations:
            with located(source.where):
                self._require_types(key)
                self._relations[key, with_places, unread] = self._relation(
                    key, unread, with_places=with_places
                )
        return self._relations[key, with_places, unread]

    def facts(self, key: str) -> list[Term]:
        """Those of the model file, each like the pattern of `relation`."""
        if key not in self._facts:
            own = [relation for relation in self.own.relations if relation.key == key]
            if own and self.own.examples:
                raise Refusal("the model file has worlds, and SQL has one")
            found = (self._fact(relation, row) for relation in own for row in range(len(relation)))
            self._facts[key] = list(dict.fromkeys(found))
        return self._facts[key]

    def _fact(self, relation: Facts, row: int) -> Term:
        cells = [column[row : row + 1].tolist()[0] for column in relation.columns]
        terms = [parsed(cell)[0] if isinstance(cell, tuple) else constant(cell) for cell in cells]
        numbers = [1.0]
        if relation.values is not None and relation.values[row] is not None:
            shape = self.program.inputs[relation.key].shape or ()
            place = relation.where(row), relation.atom(row)
            numbers = np.ravel(as_values(relation.values[row : row + 1], shape, lambda _: place)).tolist()
        return bundle([bundle(terms), bundle(map(constant, numbers))])

    def _require_types(self, key: str) -> None:
        """A view keeps the types that it was made with, so a column without cells is not taken for text."""
        table, written = self.mapping.tables[key], self.program.sources.get(key)
        trained = [kind for _, kind in self.trained.get(key, [])]
        for n, column in enumerate(self.mapping.sources[key].columns):
            told = (written and written.columns[n].type != "any") or set(trained[n : n + 1]) - {"any"}
            if told or column.type != "text" or table.declared.get(column.name, "integer"):
                continue
            if table.is_empty(column.name):
                raise Refusal(
                    f"nothing tells the type of column {column.name} of {table.label}, which is empty:"
                    f" write {column.name}:integer, :float, :text or :date in a source"
                )

    def _relation(self, key: str, unread: frozenset[int], *, with_places: bool) -> Relation:
        source, table = self.mapping.sources[key], self.mapping.tables[key]
        if source.example is not None:
            raise Refusal("SQL has one world: make the example's column an argument")
        origin, types = self._rows(source, table)
        converter = Converter(self.dialect, types, at_home=self._at_home(table))
        keys = [
            self.dialect.constant(constant(0))
            if n in unread
            else self._cell(column, source, table, converter)
            for n, column in enumerate(source.columns)
        ]
        values = [
            self.dialect.cast(self._cell(column, source, table, converter), "float")
            for column in source.values
        ]
        arguments = column_leaves(column.type for column in source.columns)
        numbers = column_leaves(["float"] * len(values), "v")
        pattern = bundle([bundle(arguments), bundle(numbers or [constant(1)])])
        if with_places:
            pattern = bundle([bundle(arguments), column_leaves(["integer"] * (len(values) + 1), "v")[-1]])
            values.append(self._place(source, table))
        cells: Node = select(
            self.stages.columns(list(map(verbatim, keys)), values), named(verbatim(origin), "t")
        )
        names = [*(f"k{n}" for n in range(len(keys))), *(f"v{n}" for n in range(len(values)))]
        for name, column in zip(names, source.columns, strict=False):
            if column.separator is not None:
                cells = verbatim(cut_rows(printed(cells), names, name, column.separator, self.dialect))
        filled = [is_filled(leaf.sql) for leaf in arguments + numbers]
        rows = select([exp.Star()], named(subquery(cells), "t"), where=filled)
        self.sources.append(f"({printed(rows)})")
        repeats = not self.mapping.takes_key(key)
        # PostgreSQL must see the table to use its indexes, which are no use once its rows are numbered.
        # The others index a stage, but no expression.
        is_numbered = any(_is_rowid(each, table) for n, each in enumerate(source.columns) if n not in unread)
        if self.dialect.name == "postgres" and not is_numbered:
            return Relation(verbatim(self.sources[-1]), pattern, repeats=repeats)
        return Relation(self.stages.add([rows.distinct(copy=False) if repeats else rows]).table, pattern)

    def _at_home(self, table: Table) -> bool:
        return _home(table) == self.dialect.name

    def _rows(self, source: ResolvedSource, table: Table) -> tuple[str, dict[str, str]]:
        """What stands after FROM, and the types of its columns."""
        if source.kind == "table":
            return self.dialect.identifier(source.name), _types(table)
        assert isinstance(table, DatabaseTable)
        session = table.session
        query = parse_query(source.name, session.dialect, table.label)
        if not self._at_home(table):
            try:
                (sql,) = sqlglot.transpile(
                    query.sql, session.dialect, self.dialect.name, unsupported_level=ErrorLevel.RAISE
                )
            except SqlglotError as error:
                raise Refusal(f"its query has no translation from {session.dialect}: {error}") from None
            return f"({sql}\n)", _types(table)
        with table.database.worded(f"{source.where}: {table.label}, with its times in UTC"):
            sql = in_utc(query, session)
            rows = f"({sql}\n)"
            return rows, _types(table) if sql == query.sql else dict(session.query_columns(f"{rows} AS q"))

    def _cell(
        self, column: ResolvedColumn, source: ResolvedSource, table: Table, converter: Converter
    ) -> str:
        if _is_rowid(column, table):
            return self.dialect.cast(self._rowid(source, table), column.type)
        if self.dialect.name == "sqlite" and self._is_wide(column, table):
            raise Refusal(
                f"column {column.name} has integers beyond 64 bits, which SQLite cannot hold:"
                f" store them as text, and take {column.name}:text"
            )
        if (column.stored, column.type) == ("float", "text") and table.is_empty(column.name):
            column = replace(column, stored="text")  # pandas makes floats of a column without a cell
        if home := _home(table):
            converter.check(column, table, home)
        cell = converter.converted(f"t.{self.dialect.identifier(column.name)}", column)
        if column.default is None:
            return cell
        # No rule reads a label, so any number can stand for a missing one.
        default = 0 if column.default == MISSING and column.type != "text" else column.default
        return f"COALESCE({cell}, {self.dialect.constant(constant(default))})"

    def _is_wide(self, column: ResolvedColumn, table: Table) -> bool:
        by_type = "sqlite" not in (self.dialect.name, _home(table))
        return is_wide(column, table, _types(table).get(column.name, ""), by_type=by_type)

    def _place(self, source: ResolvedSource, table: Table) -> str:
        """An integer key has the rowid's order, and unlike a rank it lets the database use indexes."""
        first, *others = source.row_order
        is_key = not others and bool(table.primary_key) and table.kind(first) == "integer"
        if is_key and not self._has_rowid(table):
            return f"t.{self.dialect.identifier(first)}"
        return self.dialect.cast(self._rowid(source, table), "integer")

    def _has_rowid(self, table: Table) -> bool:
        is_stored = isinstance(table, DatabaseTable) and table.name and table.session.has_rowid(table.name)
        return self._at_home(table) and bool(is_stored)

    def _rowid(self, source: ResolvedSource, table: Table) -> str:
        if self._has_rowid(table):
            return f"t.{ROWID}"
        order = ", ".join(f"t.{self.dialect.identifier(name)}" for name in source.row_order)
        return f"ROW_NUMBER() OVER (ORDER BY {order})"


def _is_rowid(column: ResolvedColumn, table: Table) -> bool:
    return column.name not in table.declared


def _home(table: Table) -> str | None:
    """The dialect of its database; None for a file or a frame."""
    return table.session.dialect if isinstance(table, DatabaseTable) else None


def _types(table: Table) -> dict[str, str]:
    return table.types if isinstance(table, DatabaseTable) else {}
