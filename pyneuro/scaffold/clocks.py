"""When each row came to be, and how far back it is worth looking."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import DataError
from pyneuro.ir.reach import reachable
from pyneuro.scaffold.survey import Column, Key, Table

DAY = 86400
RECENT = 16  # a window holds about this many rows, which bounds the groundings of a prediction
WINDOW_DAYS = (1, 7, 30, 90, 180, 365, 730, 1825, 3650)


@dataclass(frozen=True, slots=True, eq=False)
class Clock:
    """A table's rows have the time in `column`, or else the latest of the rows that `sources` point to."""

    column: Column | None
    sources: tuple[Key, ...]
    times: Array  # [rows], NaN where unknown


def find_clocks(tables: Mapping[str, Table], own: Mapping[Table, Column]) -> dict[Table, Clock]:
    for column in own.values():
        if column.kind not in ("date", "integer", "float"):
            raise DataError(f"the time column {column.title} holds {column.kind}, not dates or numbers")
    if len({column.kind == "date" for column in own.values()}) > 1:
        listed = ", ".join(f"{column.title} ({column.kind})" for column in own.values())
        raise DataError(f"dates and numbers cannot be compared, and the time columns have both: {listed}")
    clocks = {table: Clock(column, (), column.numbers()) for table, column in own.items()}
    all_keys = [key for table in tables.values() for key in table.keys]
    timed = reachable(clocks, lambda table: (key.child for key in all_keys if key.parent is table))
    waiting = [table for table in tables.values() if table in timed and table not in clocks]
    while waiting:
        known = [table for table in waiting if any(key.parent in clocks for key in table.keys)]
        # Parents come first. In a cycle of keys, any table that can have a time will do.
        ready = (t for t in known if all(key.parent not in waiting or key.parent is t for key in t.keys))
        table = next(ready, known[0])
        keys = [key for key in table.keys if key.parent in clocks]
        sources = [key for key in keys if key.required] or keys[:1]
        times = np.max([parent_times(key, clocks) for key in sources], axis=0)
        clocks[table] = Clock(None, tuple(sources), times)
        waiting.remove(table)
    return clocks


def parent_times(key: Key, clocks: Mapping[Table, Clock]) -> Array:
    """[child rows] the time of the row that each points to."""
    return np.append(clocks[key.parent].times, np.nan)[key.pointers]


def time_columns(table: Table, clocks: Mapping[Table, Clock]) -> list[tuple[Table, Column]]:
    """Where the times of a table's rows are written."""
    clock = clocks[table]
    if clock.column is not None:
        return [(table, clock.column)]
    return list(dict.fromkeys(each for key in clock.sources for each in time_columns(key.parent, clocks)))


def window(key: Key, times: Array, seen: Array, dates: bool) -> float:
    """A round span of time in which the typical parent has `RECENT` rows, going by the rows `seen`."""
    rows = np.flatnonzero(seen & (key.pointers >= 0) & ~np.isnan(times))
    rows = rows[np.lexsort((times[rows], key.pointers[rows]))]
    parents, times = key.pointers[rows], times[rows]
    spans = (times[RECENT:] - times[:-RECENT])[parents[RECENT:] == parents[:-RECENT]]
    if len(spans) > len(rows) / 10:
        # Rows often come in bursts, so a window must also reach from one burst to the next.
        gaps = np.diff(times)[np.diff(parents) == 0]
        span = max(float(np.median(spans)), 2 * float(np.median(gaps[gaps > 0])) if gaps.any() else 0)
    else:
        span = 2 * float(np.ptp(times)) if len(rows) else 0
    if dates and (span == 0 or DAY / 2 <= span <= WINDOW_DAYS[-1] * DAY):
        return DAY * min(WINDOW_DAYS, key=lambda days: abs(np.log(days * DAY / (span or 365 * DAY))))
    unit = DAY if dates and span > DAY else 1
    return unit * float(f"{span / unit or 1:.2g}")
