"""The tables and columns that options name."""

import difflib
from collections.abc import Iterable, Mapping

from pyneuro.errors import DataError
from pyneuro.scaffold.survey import Column, Table

Tables = Mapping[str, Table]


def find_column(tables: Tables, name: str, what: str) -> tuple[Table, Column]:
    """Either part of `table.column` may hold dots, so whole names are compared."""
    stored = [table for table in tables.values() if table.is_stored]
    known = {f"{t.name}.{c.name}": (t, c) for t in stored for c in t.columns.values()}
    if (found := spelt_like(name, known)) is not None:
        return known[found]
    near = [title for title in known if title.casefold().endswith(f".{name.casefold()}")]
    near = near or difflib.get_close_matches(name, [*known, *(table.name for table in stored)])
    names = ", ".join(table.name for table in stored)
    hint = f"Did you mean {' or '.join(near)}?" if near else f"The tables are {names}."
    raise DataError(f"the {what} is written table.column, and there is no {name}. {hint}")


def find_table(tables: Tables, name: str) -> Table | None:
    found = spelt_like(name, tables)
    return None if found is None else tables[found]


def find_named(tables: Tables, names: Iterable[str], what: str) -> set[Table | Column]:
    """Each name is a table's or a column's."""
    return {find_table(tables, name) or find_column(tables, name, what)[1] for name in names}


def spelt_like(name: str, names: Iterable[str]) -> str | None:
    """The name itself, or else the only one that differs from it by letter case."""
    alike = [each for each in names if each.casefold() == name.casefold()]
    return name if name in alike else alike[0] if len(alike) == 1 else None
