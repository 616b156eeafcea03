"""Tables that have dates but no time, so that a model would read their rows before they came to be."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.tables.dates import is_date
from pyneuro.errors import DataError
from pyneuro.ir.reach import reachable
from pyneuro.scaffold.ages import Age
from pyneuro.scaffold.clocks import DAY, Clock
from pyneuro.scaffold.histories import History
from pyneuro.scaffold.names import words
from pyneuro.scaffold.paths import may_be_later
from pyneuro.scaffold.survey import Column, Key, Table, seconds_in
from pyneuro.scaffold.walk import Walk

# The last word of a name. With one of the first, numbers are dates; with the others, they may be durations.
DATE_WORDS = ("date", "datetime", "timestamp")
TIME_WORDS = ("time", "t", "ts", "at", "on", "day", "week", "month", "quarter", "year", "season", "period")
YEAR = 365.2425 * DAY
LEAST_STAMP = 10**7  # 20240131, or milliseconds since 1970; hardly a duration
TEXTS_TRIED = 50
PERIOD = re.compile(r"(19|20)\d\d\D")  # 2024-03, 2024Q1


@dataclass(frozen=True, slots=True)
class Dated:
    table: Table
    column: Column
    harmless: bool  # its rows are only looked up, and never before this date
    looked_up: bool  # the target's rows point to it, so the date is an attribute that can be left out


def find_dated(
    walk: Walk,
    histories: Sequence[History],
    ages: Sequence[Age],
    timeless: Collection[Table | Column],
    barred: Collection[Column],
) -> list[Dated]:
    """The columns of dates in the tables that bear on the model and have no time column."""
    target, clocks = walk.target, walk.clocks
    if not clocks:
        return []
    now = clocks[target.table].times[target.labelled]
    hops = [(step.key, step.up) for step in walk.steps] + [hop for each in histories for hop in each.hops]
    hops += [(key, True) for age in ages for key in age.path]
    dates = any(clock.column and clock.column.kind == "date" for clock in clocks.values())
    down = {key for key, up in hops if not up}
    events = {key.child for key in down if (key.child_counts(np.arange(key.parent.rows)) > 1).any()}
    looked_up = reachable([target.table], lambda table: (key.parent for key in table.keys))
    found = []
    for table, first_uses in _first_uses(walk, hops).items():
        if _has_own_time(table, clocks) or table in timeless:
            continue
        for column in table.columns.values():
            # To leave out the date of an event settles nothing: the later events would still be read.
            if column in timeless or (column in barred and table in looked_up):
                continue
            if (times := _times(column, now, clocks, dates)) is not None:
                harmless = table not in events and not (times > first_uses).any()
                found.append(Dated(table, column, harmless, table in looked_up))
    return found


def _has_own_time(table: Table, clocks: Mapping[Table, Clock]) -> bool:
    return table in clocks and clocks[table].column is not None


def _first_uses(walk: Walk, hops: Sequence[tuple[Key, bool]]) -> dict[Table, Array]:
    """For each row, a time before which no prediction reads it, or a row that it could date."""
    target, clocks = walk.target, walk.clocks
    uses = {target.table: np.where(target.labelled, clocks[target.table].times, np.inf)}

    def spread(key: Key, up: bool, tested: bool) -> None:
        near, far = key.near(up), key.far(up)
        starts, rows = key.follow(np.arange(near.rows), up=up)
        times = uses[near][starts]
        if tested:
            times = np.maximum(times, np.nan_to_num(clocks[far].times[rows], nan=np.inf))
        np.minimum.at(uses.setdefault(far, np.full(far.rows, np.inf)), rows, times)

    for key, up in dict.fromkeys(hops):
        spread(key, up, may_be_later(key, clocks) if up else key.child in clocks)

    def dating_keys(table: Table) -> list[Key]:
        return [] if _has_own_time(table, clocks) else table.keys

    for table in reachable(uses, lambda table: (key.parent for key in dating_keys(table))):
        for key in dating_keys(table):
            spread(key, up=True, tested=False)
    return uses


def _times(column: Column, now: Array, clocks: Mapping[Table, Clock], dates: bool) -> Array | None:
    """[rows] dates in the unit of `now`, or infinity if they have another. None if these are no dates."""
    unknown, last = np.where(column.codes >= 0, np.inf, np.nan), "".join(words(column.name)[-1:])
    like_a_time = any(c.column and words(c.column.name) == words(column.name) for c in clocks.values())
    named = last in DATE_WORDS + TIME_WORDS or like_a_time
    if not column.values or column.kind == "boolean":
        return None
    if column.kind == "text":
        tried = column.values[:TEXTS_TRIED]
        if 2 * sum(is_date(text) or bool(named and PERIOD.match(text)) for text in tried) <= len(tried):
            return None
        try:
            return np.array([*seconds_in(column), np.nan])[column.codes] if dates else unknown
        except DataError:
            return unknown
    numbers = column.numbers()
    least, most = np.nanmin(numbers), np.nanmax(numbers)
    if column.kind == "date":
        return numbers if dates else unknown
    if dates and last in ("year", "season") and 1000 < least <= most < 3000:
        return (numbers - 1970) * YEAR
    if named and most >= now.min() and least <= 2 * np.abs(now).max():
        return numbers
    return unknown if last in DATE_WORDS or (named and least >= LEAST_STAMP) else None
