"""When each row came to be."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import DataError
from pyneuro.ir.reach import reachable
from pyneuro.scaffold.survey import Column, Key, Table

HOUR, DAY = 3600, 86400


@dataclass(frozen=True, eq=False)
class Clock:
    """A table's rows have the time in `column`, or else the latest of the rows that `sources` point to."""

    column: Column | None
    sources: tuple[Key, ...]
    times: Array  # [rows], NaN where unknown

    @cached_property
    def moments(self) -> tuple[Array, Array]:
        """The different times in order, and each row's place among them."""
        moments, places = np.unique(self.times, return_inverse=True)
        return moments[~np.isnan(moments)], places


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
