"""A first model from a database's schema: what `pyneuro init` writes."""

import difflib
import logging
from collections.abc import Iterable, Mapping

from pyneuro.data import Data
from pyneuro.errors import DataError
from pyneuro.options import at_least, require
from pyneuro.scaffold import remarks
from pyneuro.scaffold.clocks import find_clocks
from pyneuro.scaffold.design import Design
from pyneuro.scaffold.features import find_features
from pyneuro.scaffold.given_keys import add_given_key
from pyneuro.scaffold.histories import find_histories
from pyneuro.scaffold.keys import complete_identity, infer_foreign_keys, infer_paired_keys, infer_primary_keys
from pyneuro.scaffold.leaks import LeakFinder
from pyneuro.scaffold.shared_columns import group_rows, link_shared_columns
from pyneuro.scaffold.summaries import find_summaries
from pyneuro.scaffold.survey import Column, Key, Table, seconds_in, survey
from pyneuro.scaffold.target import find_target
from pyneuro.scaffold.timing import find_timing
from pyneuro.scaffold.undated import find_dated
from pyneuro.scaffold.walk import Walk, seen_rows
from pyneuro.scaffold.writer import Writer

__all__ = ["first_model"]

Tables = Mapping[str, Table]

_log = logging.getLogger(__name__)


def first_model(
    data: Data,
    target: str,
    *,
    time: str | Iterable[str] = (),
    splits: str | None = None,
    task: str | None = None,
    positive: object = None,
    keys: Mapping[str, str] | None = None,
    ignore: str | Iterable[str] = (),
    known: str | Iterable[str] = (),
    timeless: str | Iterable[str] = (),
    known_after: str | float | None = None,
    layers: int = 3,
    width: int = 16,
) -> str:
    """The text of a model that predicts the column `target` of the data's tables.

    Columns are named `table.column`. `time` names the columns that date rows, `splits` the one that says
    train, valid or test, `keys` the table that a column points to, and `ignore` columns or whole tables.
    `positive` is the class 1 of a binary target. With `known_after`, such as "8h", the model reads earlier
    labels once they are that old. A key of two columns is written `table.a,b`.

    Raises `DataError` at a column that gives the target away, unless it or its table is in `known`, and at
    dates in a table without a time, unless they are in `timeless`. What it leaves out is logged.
    """
    require(at_least(0), DataError, layers=layers)
    require(at_least(1), DataError, width=width)
    tables, ignored = survey(data, _several(ignore))
    table, column = _find(tables, target, "target")
    barred = {_find(tables, name, "column to ignore")[1]: "ignored" for name in ignored}
    barred[column] = "the target"
    parts = None
    if splits is not None:
        owner, parts = _find(tables, splits, "splits column")
        if owner is not table or parts is column:
            raise DataError(f"the splits must be another column of the target's table, {table.name}")
        barred[parts] = "the splits"
    times = _times(tables, _several(time), barred)
    _find_keys(tables, keys or {}, barred, times, table)
    if column.name in table.identity:
        raise DataError(f"the target {column.title} is in its table's primary key")
    clocks = find_clocks(tables, times)
    if clocks and table not in clocks:
        raise DataError(
            f"the rows of {table.name} have no time, and point to no row that has one. Name the column "
            "that says when each prediction is made, or make a table of predictions that has one"
        )
    wanted = find_target(table, column, task, positive, parts, clocks[table].times if clocks else None)
    seen = seen_rows(tables, wanted, clocks, layers)
    features = {
        each: find_features(each, seen[each], barred, times.get(each), _uses(each, tables))
        for each in tables.values()
    }
    walk = Walk(wanted, clocks, features, layers)
    timing = find_timing(wanted, clocks, known_after)
    histories = find_histories(table, clocks, features, layers, with_labels=known_after is not None)
    dated = find_dated(walk, histories, _named(tables, timeless, "timeless column"), barred)
    doubtful = [each for each in dated if not each.harmless]
    passed = _named(tables, known, "known column")
    passed |= {each.table for each in doubtful if not each.looked_up}  # their time may yet clear them
    summaries = [] if doubtful else find_summaries(histories, wanted, clocks, features, timing)
    read = histories if doubtful else [each.history for each in summaries]
    leaks = LeakFinder(walk, passed).leaks(walk.root, read)
    if doubtful or leaks:
        raise DataError(remarks.reasons_to_stop(wanted, doubtful, leaks))
    if not walk.root.steps and not features[table] and not summaries:
        raise DataError(
            f"there is nothing to predict {column.title} from: {table.name} has no other usable column, "
            "and no key leads to a row that may be used. Give a missing key as --key table.column=table"
        )
    design = Design(walk, timing, histories, summaries)
    said = remarks.about_classes(wanted) + remarks.about_columns(design) + remarks.about_tables(design)
    for remark in said + remarks.about_dates(dated) + remarks.about_labels(design):
        _log.warning("%s", remark)
    return Writer(design, width).text()


def _several(names: str | Iterable[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _find(tables: Tables, name: str, what: str) -> tuple[Table, Column]:
    """Either part of `table.column` may hold dots, so whole names are compared."""
    known = {f"{t.name}.{c.name}": (t, c) for t in tables.values() for c in t.columns.values()}
    alike = [title for title in known if title.casefold() == name.casefold()]
    if name in known or len(alike) == 1:
        return known[name if name in known else alike[0]]
    near = [title for title in known if title.casefold().endswith(f".{name.casefold()}")]
    near = near or difflib.get_close_matches(name, known)
    hint = f"Did you mean {' or '.join(near)}?" if near else f"The tables are {', '.join(tables)}."
    raise DataError(f"the {what} is written table.column, and there is no {name}. {hint}")


def _named(tables: Tables, names: str | Iterable[str], what: str) -> set[Table | Column]:
    """Each name is a table's or a column's."""
    whole = {name.casefold(): table for name, table in tables.items()}
    return {whole.get(name.casefold()) or _find(tables, name, what)[1] for name in _several(names)}


def _times(tables: Tables, names: list[str], barred: Mapping[Column, str]) -> dict[Table, Column]:
    times: dict[Table, Column] = {}
    for table, column in (_find(tables, name, "time") for name in names):
        if column in barred:
            raise DataError(f"{column.title} cannot be a time: it is {barred[column]}")
        if column.kind == "text":
            column.kind, column.values = "date", seconds_in(column)
        if times.setdefault(table, column) is not column:
            raise DataError(f"a table has one time, not both {times[table].title} and {column.title}")
    return times


def _find_keys(
    tables: dict[str, Table],
    given: Mapping[str, str],
    barred: Mapping[Column, str],
    times: Mapping[Table, Column],
    root: Table | None = None,
) -> None:
    """`root` is the target's table. The parents that `init` imagines are added to `tables`."""
    excluded = {*barred, *times.values()}
    infer_primary_keys(tables, excluded)
    for name, pointed in given.items():
        whole = next((each for each in tables.values() if each.name.casefold() == pointed.casefold()), None)
        parent, references = (whole, []) if whole else _find_several(tables, pointed, "end of a key")
        add_given_key(*_find_several(tables, name, "key"), parent, references, barred)
    infer_foreign_keys(tables, excluded)
    for table in tables.values():
        table.keys = [key for key in table.keys if not _reads(key, barred)]
    link_shared_columns(tables, excluded)
    infer_paired_keys(tables, barred, times, root)
    if root is not None:
        if times:
            group_rows(tables, root, excluded)
        complete_identity(root, times[root].name if root in times else None, barred)


def _find_several(tables: Tables, name: str, what: str) -> tuple[Table, list[Column]]:
    """`table.a,b` is two columns, unless a column has that name."""
    is_one = any(column.title == name for table in tables.values() for column in table.columns.values())
    first, *others = [name] if is_one else map(str.strip, name.split(","))
    table, column = _find(tables, first, what)
    titles = (f"{table.name}.{each.removeprefix(f'{table.name}.')}" for each in others)
    return table, [column, *(_find(tables, title, what)[1] for title in titles)]


def _reads(key: Key, barred: Mapping[Column, str]) -> bool:
    ends = [key.child.columns[name] for name in key.columns] + [key.parent.columns[n] for n in key.references]
    return any(column in barred for column in ends)


def _uses(table: Table, tables: Tables) -> int:
    return sum(child.rows for child in tables.values() for key in child.keys if key.parent is table)
