"""Columns that name the same things in several tables, although no table lists all those things.

They point to a parent that `init` imagines: one row for each value, and no other column.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import combinations

import numpy as np

from pyneuro.ir.reach import reachable
from pyneuro.scaffold.features import MOST_CATEGORIES, is_short
from pyneuro.scaffold.keys import PARTLY_FOUND, THINGS, declares_keys, may_name, name_stem
from pyneuro.scaffold.names import Names, is_id, stem
from pyneuro.scaffold.survey import Column, Key, Table

REPEATS = 1.5  # rows for each value, on average, of a column that groups its table's rows
SPARSEST = 2  # series have a row for at least one in this many of their possible values and times
FEWEST_TIMES = 8
MOST_TRIED = 8  # of the first columns, as names of series


def link_shared_columns(tables: dict[str, Table], barred: Collection[Column]) -> None:
    """Ids come first. Other columns, such as `city`, link only tables that nothing else does."""
    groups: dict[str, list[Column]] = {}
    for table in (table for table in tables.values() if not declares_keys(table)):
        for column in _loose(table, barred):
            is_primary = table.identity == (column.name,)
            if name := name_stem(column.name) or (name_stem(table.name) if is_primary else ""):
                groups.setdefault(name, []).append(column)
    for group in sorted(groups.values(), key=_strength, reverse=True):
        members = _overlapping(group)
        owners = {tables[column.table] for column in members}
        if len(owners) > 1 and (_strength(members)[0] or not _are_linked(owners, tables)):
            _link(members, tables)


def group_rows(
    tables: dict[str, Table], table: Table, time: Column | None, barred: Collection[Column]
) -> None:
    """Give a parent to each column that names many things again and again, as `user_id` does in a log."""
    for column in list(_loose(table, barred)):
        is_large = column.kind == "text" and len(column.values) > MOST_CATEGORIES and is_short(column.values)
        names_things = is_id(column.name) or name_stem(column.name) in THINGS or is_large
        if names_things and 1 < len(column.values) <= (column.codes >= 0).sum() / REPEATS:
            imagine_parent([column], tables)
    if time is not None:
        _group_series(tables, table, time, barred)


def _group_series(tables: dict[str, Table], table: Table, time: Column, barred: Collection[Column]) -> None:
    """Give a parent to the columns that tell apart the rows of one time, as `store` and `dept` may."""
    columns = [each for each in table.columns.values() if each not in barred and each.could_be_key]
    columns = [each for each in columns if each.required and len(each.values) > 1]
    if len(time.values) < FEWEST_TIMES or table.is_unique((time.name,)):
        return
    for some in (some for count in (1, 2, 3) for some in combinations(columns[:MOST_TRIED], count)):
        # Amounts that told the rows apart would have many more values than that needs.
        is_dense = math.prod(len(each.values) for each in (time, *some)) <= SPARSEST * table.rows
        if is_dense and table.is_unique([each.name for each in (time, *some)]):
            pointing = {key.columns for key in table.keys}
            for column in (each for each in some if (each.name,) not in pointing):
                imagine_parent([column], tables)
            return


def _loose(table: Table, barred: Collection[Column]) -> Iterator[Column]:
    """The columns that could point to a row, and point to none."""
    pointing = {key.columns for key in table.keys}
    for column in table.columns.values():
        is_free = column not in barred and (column.name,) not in pointing and column.could_be_key
        if is_free and (is_id(column.name) or may_name(column) or table.identity == (column.name,)):
            yield column


def _strength(group: Sequence[Column]) -> tuple[bool, int]:
    return any(is_id(column.name) for column in group), min(len(column.values) for column in group)


def _overlapping(group: Sequence[Column]) -> list[Column]:
    """The column with the most values, and those that have mostly the same."""
    largest = max(group, key=lambda column: len(column.values))
    others = (column for column in group if column is not largest and len(column.values) > 1)
    return [largest, *(column for column in others if column.fraction_in(largest) >= PARTLY_FOUND)]


def _are_linked(some: Collection[Table], tables: Mapping[str, Table]) -> bool:
    keys = [key for table in tables.values() for key in table.keys]

    def neighbours(table: Table) -> Iterator[Table]:
        return (key.far(up) for key in keys for up in (True, False) if key.near(up) is table)

    return set(some) <= set(reachable([next(iter(some))], neighbours))


def _link(members: Sequence[Column], tables: dict[str, Table]) -> None:
    """A table that lists most of the values is the parent, although some rows then point to nothing."""
    primaries = [column for column in members if tables[column.table].is_unique((column.name,))]
    pointed = {key.parent.name for table in tables.values() for key in table.keys}
    primary = max(primaries, key=lambda c: (len(c.values), c.table in pointed), default=None)
    if primary is not None and all(column.fraction_in(primary) >= PARTLY_FOUND for column in members):
        _point([column for column in members if column is not primary], primary, tables)
    elif all(is_id(column.name) or may_name(column) for column in members):
        imagine_parent(members, tables)


def imagine_parent(members: Sequence[Column], tables: dict[str, Table]) -> None:
    named = next((column for column in members if stem(column.name)), members[0])
    name = Names(map(str.lower, tables)).predicate(stem(named.name) or f"{named.table} group")
    is_text = any(column.kind == "text" for column in members)
    cells = (cell if column.kind == "text" else int(cell) for column in members for cell in column.values)
    values = list(dict.fromkeys(map(str, cells) if is_text else cells))
    primary = Column(name, named.name, "text" if is_text else "integer", values, np.arange(len(values)))
    tables[name] = Table(name, {primary.name: primary}, (primary.name,), is_stored=False)
    _point(members, primary, tables)


def _point(columns: Sequence[Column], primary: Column, tables: Mapping[str, Table]) -> None:
    for column in columns:
        child = tables[column.table]
        child.keys.append(Key(child, (column.name,), tables[primary.table], (primary.name,), "inferred"))
