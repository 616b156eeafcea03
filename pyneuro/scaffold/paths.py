"""Paths of keys, from a row up to the rows that it points to."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.scaffold.clocks import Clock
from pyneuro.scaffold.survey import Key, Table

Path = tuple[Key, ...]
Clocks = Mapping[Table, Clock]


@dataclass(frozen=True, slots=True)
class Place:
    """Some columns of the row that a path leads to."""

    path: Path
    columns: tuple[str, ...]

    @staticmethod
    def before_end(path: Path) -> "Place":
        """The columns that name the row at the path's end. That row need not exist."""
        return Place(path[:-1], path[-1].columns)


def end_of(start: Table, path: Path) -> Table:
    return path[-1].parent if path else start


def paths_from(table: Table, longest: int) -> Iterator[Path]:
    """The shortest first, starting with the empty one."""
    level: list[Path] = [()]
    for _ in range(longest + 1):
        yield from level
        level = [(*path, key) for path in level for key in end_of(table, path).keys]


def may_be_later(key: Key, clocks: Clocks) -> bool:
    """Whether a row may point to a later one. It cannot if it takes its time from that row."""
    return key.parent in clocks and key not in clocks[key.child].sources


def rows_along(path: Path, rows: Array, latest: Array, clocks: Clocks) -> Array:
    """The row that each of `rows` leads to. It is -1 if there is none, or one is after `latest`."""
    for key in path:
        rows = np.append(key.pointers, -1)[rows]
        if may_be_later(key, clocks):
            rows = np.where(np.append(clocks[key.parent].times, np.nan)[rows] <= latest, rows, -1)
    return rows
