"""What is to be predicted from which tables, as the options say: a column, or the answer to a question."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pyneuro.data import Data
from pyneuro.errors import DataError
from pyneuro.scaffold.clocks import Clock, find_clocks
from pyneuro.scaffold.finding import Tables, find_column, find_named
from pyneuro.scaffold.given_keys import add_given_key
from pyneuro.scaffold.keys import complete_identity, infer_foreign_keys, infer_paired_keys, infer_primary_keys
from pyneuro.scaffold.question import find_question, find_subject
from pyneuro.scaffold.question_labels import Asking, ask
from pyneuro.scaffold.question_text import parse_question
from pyneuro.scaffold.question_times import Dating, TimeFinder, dated_otherwise, find_horizon
from pyneuro.scaffold.shared_columns import group_rows, link_shared_columns
from pyneuro.scaffold.survey import Column, Key, Table, seconds_in, survey
from pyneuro.scaffold.target import Target, find_targets
from pyneuro.scaffold.timing import Timing, find_timing
from pyneuro.tables import schema


@dataclass(frozen=True, slots=True)
class Hints:
    """What the user says of the tables."""

    time: Sequence[str]
    keys: Mapping[str, str]
    ignore: Sequence[str]
    known: Sequence[str]
    timeless: Sequence[str]


@dataclass(frozen=True, slots=True, eq=False)
class Problem:
    tables: dict[str, Table]
    barred: dict[Column, str]  # the columns that are no inputs, and why
    clocks: dict[Table, Clock]
    target: Target
    timing: Timing
    known: set[Table | Column]
    timeless: set[Table | Column]
    asking: Asking | None = None
    dating: Dating = field(default_factory=Dating)


def problem_of_column(
    data: Data,
    hints: Hints,
    targets: Sequence[str],
    splits: str | None,
    task: str | None,
    positive: object,
    known_after: str | float | None,
) -> Problem:
    tables, ignored = survey(data, hints.ignore)
    owners = {column: owner for owner, column in (find_column(tables, each, "target") for each in targets)}
    columns, table = list(owners), next(iter(owners.values()))
    if any(owner is not table for owner in owners.values()):
        raise DataError(f"several targets must be columns of one table, unlike {', '.join(targets)}")
    if len(columns) > 1 and known_after is not None:
        raise DataError("--known-after takes one target: earlier labels of several are not read")
    barred = _ignored(tables, ignored) | dict.fromkeys(columns, "the target")
    parts = None
    if splits is not None:
        owner, parts = find_column(tables, splits, "splits column")
        if owner is not table or parts in owners:
            raise DataError(f"the splits must be another column of the target's table, {table.name}")
        barred[parts] = "the splits"
    times = _times(tables, hints.time, barred)
    _find_keys(tables, hints.keys, barred, times, table)
    for column in columns:
        if column.name in table.identity:
            raise DataError(f"the target {column.title} is in its table's primary key")
    clocks = find_clocks(tables, times)
    if clocks and table not in clocks:
        raise DataError(
            f"the rows of {table.name} have no time, and point to no row that has one. Name the column "
            "that says when each prediction is made, or make a table of predictions that has one"
        )
    wanted = find_targets(table, columns, task, positive, parts, clocks[table].times if clocks else None)
    timing = find_timing(wanted, clocks, known_after)
    return Problem(tables, barred, clocks, wanted, timing, *_known_and_timeless(tables, hints))


def problem_of_question(data: Data, hints: Hints, entity: str, text: str, within: str) -> Problem:
    phrase, schemas = parse_question(text), schema(data)
    named = [
        entity,
        *hints.time,
        *hints.ignore,
        *hints.known,
        *hints.timeless,
        *hints.keys,
        *hints.keys.values(),
    ]
    named += [condition.column for condition in phrase.conditions]
    dating = Dating(left_out={} if hints.time else dated_otherwise(schemas, phrase.subject, named))
    tables, ignored = survey(data, [*hints.ignore, *dating.left_out], schemas)
    find_subject(tables, phrase)  # a slip is named before the keys are sought
    barred = _ignored(tables, ignored)
    times = _times(tables, hints.time, barred)
    _find_keys(tables, hints.keys, barred, times)
    question = find_question(tables, phrase, entity)
    known, timeless = _known_and_timeless(tables, hints)
    finder = TimeFinder(tables, question, times, barred, timeless)
    clocks = finder.clocks(dating, known)
    horizon = find_horizon(within, question.events.table, clocks)
    asking = ask(tables, question, clocks, horizon, dates=finder.dates)
    timing = Timing(finder.dates, horizon=horizon)
    return Problem(tables, barred, clocks, asking.target, timing, known, timeless, asking, dating)


def _ignored(tables: Tables, names: Sequence[str]) -> dict[Column, str]:
    return {find_column(tables, name, "column to ignore")[1]: "ignored" for name in names}


def _known_and_timeless(tables: Tables, hints: Hints) -> tuple[set[Table | Column], set[Table | Column]]:
    return find_named(tables, hints.known, "known column"), find_named(
        tables, hints.timeless, "timeless column"
    )


def _times(tables: Tables, names: Sequence[str], barred: Mapping[Column, str]) -> dict[Table, Column]:
    times: dict[Table, Column] = {}
    for table, column in (find_column(tables, name, "time") for name in names):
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
            group_rows(tables, root, times.get(root), excluded)
        complete_identity(root, times[root].name if root in times else None, barred)


def _find_several(tables: Tables, name: str, what: str) -> tuple[Table, list[Column]]:
    """`table.a,b` is two columns, unless a column has that name."""
    is_one = any(column.title == name for table in tables.values() for column in table.columns.values())
    first, *others = [name] if is_one else map(str.strip, name.split(","))
    table, column = find_column(tables, first, what)
    titles = (f"{table.name}.{each.removeprefix(f'{table.name}.')}" for each in others)
    return table, [column, *(find_column(tables, title, what)[1] for title in titles)]


def _reads(key: Key, barred: Mapping[Column, str]) -> bool:
    ends = [key.child.columns[name] for name in key.columns] + [key.parent.columns[n] for n in key.references]
    return any(column in barred for column in ends)
