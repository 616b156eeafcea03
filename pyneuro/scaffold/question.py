"""A question about a database: whom it is asked of, which rows answer it, and how those reach them."""

import difflib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from pyneuro.arrays import Array, distinct_rows
from pyneuro.data.tables.dates import is_date, parse_dates
from pyneuro.errors import DataError
from pyneuro.scaffold.finding import Tables, find_column, find_table, spelt_like
from pyneuro.scaffold.keys import name_stem
from pyneuro.scaffold.names import is_id, words
from pyneuro.scaffold.paths import Path, end_of, paths_from
from pyneuro.scaffold.question_text import COMPARISONS, Condition, Phrase, Value
from pyneuro.scaffold.shared_columns import imagine_parent
from pyneuro.scaffold.survey import Column, Key, Table

LONGEST_ROUTE = 4  # keys
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True, slots=True)
class Cell:
    """A column of a row, or of the row that it leads to."""

    path: Path
    column: Column

    def codes(self, table: Table) -> Array:
        """[rows of the table] -1 for NULL, or where the path breaks off."""
        return np.append(self.column.codes, -1)[followed(table, self.path)]


@dataclass(frozen=True, slots=True)
class Test:
    cell: Cell
    comparison: str
    values: tuple[Value | bool, ...]  # of the column's type; none for NULL

    def passes(self, table: Table) -> Array:
        codes, compare = self.cell.codes(table), COMPARISONS[self.comparison]
        if not self.values:
            return np.asarray(compare(codes, -1))
        joined = all if self.comparison == "!=" else any
        cells = self.cell.column.values
        if self.cell.column.kind == "text" or isinstance(self.values[0], str):
            cells = self.cell.column.texts()
        return np.array([*(joined(compare(a, b) for b in self.values) for a in cells), False])[codes]


@dataclass(frozen=True, slots=True, eq=False)
class Events:
    """The rows of a table, each of which belongs to the entities that its routes lead to."""

    table: Table
    routes: tuple[Path, ...]

    def pairs(self, kept: Array) -> tuple[Array, Array]:
        """Some of its rows, and their entities. A row that reaches one entity twice is there once."""
        rows = np.tile(np.flatnonzero(kept), len(self.routes))
        owners = np.concatenate([followed(self.table, route)[kept] for route in self.routes])
        rows, owners = rows[owners >= 0], owners[owners >= 0]
        once = distinct_rows([rows, owners])[0] if self.routes[1:] and len(rows) else slice(None)
        return rows[once], owners[once]


@dataclass(frozen=True, slots=True, eq=False)
class Question:
    phrase: Phrase
    entity: Table
    events: Events
    cell: Cell | None  # what is summed, ranked and so on
    tests: tuple[Test, ...]

    @property
    def is_ranking(self) -> bool:
        return self.phrase.function is None

    def counted(self) -> Array:
        """[rows of the events' table] a mask."""
        table = self.events.table
        masks = [np.ones(table.rows, bool), *(test.passes(table) for test in self.tests)]
        return np.all(masks + ([self.cell.codes(table) >= 0] if self.cell else []), axis=0)


def followed(table: Table, path: Path) -> Array:
    """[rows of the table] the row that each leads to, or -1."""
    rows = np.arange(table.rows)
    for key in path:
        rows = np.append(key.pointers, -1)[rows]
    return rows


def find_subject(tables: Tables, phrase: Phrase) -> tuple[Table, Column | None]:
    table = find_table(tables, phrase.subject)
    if table is not None and table.is_stored and phrase.function == "count" and not phrase.is_distinct:
        return table, None
    if table is not None:
        raise DataError(
            f"{phrase.text} needs a column where it has the table {table.name}: write {table.name}.COLUMN, "
            f"with one of {', '.join(table.columns)}"
        )
    return find_column(tables, phrase.subject, "question's table, or else its column,")


def find_question(tables: dict[str, Table], phrase: Phrase, entity_name: str) -> Question:
    """Parents that it has to imagine are added to `tables`."""
    table, column = find_subject(tables, phrase)
    entity, last = _find_entity(tables, entity_name, table)
    routes = find_routes(table, entity, last)
    if not routes:
        others = [each.name for each in tables.values() if each.is_stored and find_routes(each, entity, last)]
        raise DataError(
            f"no key leads from {table.name} to {entity_name}. "
            + f"These tables lead there: {', '.join(others)}. " * bool(others)
            + "Give a missing key as --key table.column=table, or name the column, as in "
            f"--for {table.name}.COLUMN"
        )
    if column is not None and phrase.function is None:
        _check_rankable(table, column, routes)
        parent_of(tables, table, column)
    elif column is not None and phrase.function != "count":
        _check_numbers(column, str(phrase.function))
    tests = tuple(_test(table, each) for each in phrase.conditions)
    return Question(phrase, entity, Events(table, routes), Cell((), column) if column else None, tests)


def find_routes(table: Table, entity: Table, last: Key | None = None) -> tuple[Path, ...]:
    """The shortest paths to the entity. With `last`, they end in that key."""
    leading = (
        path
        for path in paths_from(table, LONGEST_ROUTE)
        if path and path[-1].parent is entity and last in (None, path[-1])
    )
    return next((tuple(paths) for _, paths in groupby(leading, len)), ())


def parent_of(tables: dict[str, Table], table: Table, column: Column) -> Key:
    """The key of this one column. If it has none, it gets a parent with a row for each value."""
    if not any(key.columns == (column.name,) for key in table.keys):
        imagine_parent([column], tables)
    return next(key for key in table.keys if key.columns == (column.name,))


def _find_entity(tables: dict[str, Table], name: str, subject: Table) -> tuple[Table, Key | None]:
    """Its table, and the key to it if a column was named."""
    if (table := find_table(tables, name)) is not None:
        return table, None
    # `households` may stand for a column `household_id`.
    named = (
        column.title
        for path in paths_from(subject, LONGEST_ROUTE - 1)
        for column in end_of(subject, path).columns.values()
        if name_stem(column.name) == name_stem(name) != "" and column.could_be_key
    )
    name = name if "." in name else next(named, name)
    table, column = find_column(tables, name, "entity of --for, if it is no table,")
    if table.identity == (column.name,) and not any(key.columns == table.identity for key in table.keys):
        return table, None
    if not column.could_be_key:
        raise DataError(f"--for needs a column that names things, and {column.title} holds {column.kind}")
    key = parent_of(tables, table, column)
    if ((key.pointers < 0) & (column.codes >= 0)).any():
        _replace_parent(tables, key)
        key = parent_of(tables, table, column)
    return key.parent, key


def _replace_parent(tables: dict[str, Table], key: Key) -> None:
    """The parent lists only some of the column's values, so it becomes one more table about them."""
    alike = [
        each
        for table in tables.values()
        for each in table.keys
        if (each.parent, each.references) == (key.parent, key.references)
    ]
    for each in alike:
        each.child.keys.remove(each)
    columns = [each.child.columns[each.columns[0]] for each in dict.fromkeys([key, *alike])]
    imagine_parent([*columns, key.parent.columns[key.references[0]]], tables)


def _check_numbers(column: Column, function: str) -> None:
    if column.kind not in ("integer", "float"):
        hint = f". Ask for count({column.table} where {column.name} = true)" * (column.kind == "boolean")
        raise DataError(f"{function} needs numbers, and {column.title} holds {column.kind}{hint}")
    if len(rows := np.flatnonzero(np.isinf(column.numbers()))):
        raise DataError(
            f"{function} needs finite numbers, and {column.title} is infinite in row {rows[0] + 1}"
        )


def _check_rankable(table: Table, column: Column, routes: tuple[Path, ...]) -> None:
    is_key = any(key.columns == (column.name,) for key in table.keys)
    if column.kind not in ("integer", "text") and not (
        column.could_be_key and (is_key or is_id(column.name))
    ):
        hint = f". Ask for sum({column.title}), or its mean, min or max" * (column.kind == "float")
        raise DataError(
            f"a column alone asks which of its values will come, and {column.title} holds {column.kind}{hint}"
        )
    if all(route[0].columns == (column.name,) for route in routes) and len(routes[0]) == 1:
        raise DataError(f"{column.title} names the entity itself, so there is nothing to rank")
    if table.is_unique((column.name,)):
        raise DataError(f"no value of {column.title} comes twice, so none can be foreseen")


def _cells(table: Table) -> Iterator[Cell]:
    """The nearest first."""
    for path in paths_from(table, 2):
        if end_of(table, path).is_stored:
            yield from (Cell(path, column) for column in end_of(table, path).columns.values())


def _test(table: Table, condition: Condition) -> Test:
    named: dict[str, list[Cell]] = {}
    for cell in _cells(table):
        for spelling in (cell.column.name, cell.column.title):
            named.setdefault(spelling, []).append(cell)
    if (name := spelt_like(condition.column, named)) is None:
        near = difflib.get_close_matches(condition.column, named, 1)
        raise DataError(
            f"the condition names {condition.column}, which is no column of {table.name} or of a table that "
            "it points to. " + (f"Did you mean {near[0]}?" if near else f"It has {', '.join(table.columns)}.")
        )
    cell, *others = named[name]
    if rivals := [each for each in others if len(each.path) == len(cell.path)]:
        ways = " and ".join(f"{each.column.title} by {each.path[0].columns[0]}" for each in (cell, *rivals))
        raise DataError(f"in the condition, {condition.column} could mean {ways}")
    values = tuple(_typed(end_of(table, cell.path), cell.column, each) for each in condition.values)
    if values and isinstance(values[0], str | bool) and condition.comparison not in ("=", "!="):
        raise DataError(f"{cell.column.title} holds {cell.column.kind}, so compare it by =, != or in")
    return Test(cell, condition.comparison, values)


def _typed(table: Table, column: Column, value: Value) -> Value | bool:
    """As the rules will read the column's cells. A key is read as the column that it points to."""
    pointed = (key.parent.columns[key.references[0]] for key in table.keys if key.columns == (column.name,))
    kind, text = next(pointed, column).kind, str(value)
    if kind == "text":
        if text not in (cells := column.texts()):
            near = [each for each in cells if words(each) == words(text)] or difflib.get_close_matches(
                text, cells
            )
            hint = f"Did you mean {near[0]!r}?" if near else f"It has {', '.join(map(repr, cells[:8]))}."
            raise DataError(f"no row has {text!r} in {column.title}. {hint}")
        return text
    if kind == "boolean" and text.lower() in _TRUTHS:
        return _TRUTHS[text.lower()]
    if kind == "date" and is_date(text):
        return parse_dates([text])[text]
    if kind in ("integer", "float") and not isinstance(value, str):
        return value
    example = {"boolean": "true or false", "date": "a date such as '2024-01-31'"}.get(kind, "a number")
    raise DataError(f"{column.title} is compared with {value!r}, and needs {example}")
