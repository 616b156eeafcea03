"""The tables in memory, each column as its distinct values and a code for each row."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count, repeat
from typing import Any, Literal

import numpy as np

from pyneuro.arrays import Array, distinct_rows, owners_of, stable_order, starts_of_runs, take_segments
from pyneuro.data import Data
from pyneuro.data.tables.dates import parse_dates
from pyneuro.data.tables.table import ROWID, Cells, Kind
from pyneuro.data.tables.text import Unreadable
from pyneuro.errors import DataError
from pyneuro.tables import TableSchema, read, schema

_WHOLE = re.compile(r"0|-?[1-9][0-9]{0,99}")


@dataclass(eq=False)
class Column:
    table: str
    name: str
    kind: Kind
    values: list[Any]  # distinct
    codes: Array  # [rows] positions in `values`, or -1 for NULL

    @staticmethod
    def of(table: str, name: str, cells: Cells) -> Column:
        codes = np.full(len(cells.null), -1, np.int32)
        values, codes[~cells.null] = _coded(cells.values[~cells.null])
        return Column(table, name, cells.kind, values, codes)

    @property
    def title(self) -> str:
        return f"{self.table}.{self.name}"

    @cached_property
    def required(self) -> bool:
        return bool((self.codes >= 0).all())

    @property
    def is_numeric(self) -> bool:
        return self.kind in ("integer", "float", "date")

    @cached_property
    def could_be_key(self) -> bool:
        """pandas holds integers with NULLs among them as floats."""
        whole = self.kind == "float" and all(cell.is_integer() for cell in self.values)
        return bool(self.values) and (whole or self.kind in ("integer", "text"))

    @cached_property
    def _floats(self) -> Array:
        return np.array([*self.values, np.nan], np.float64)

    def numbers(self, rows: Array | None = None) -> Array:
        """[rows] NaN for NULL."""
        return self._floats[self.codes if rows is None else self.codes[rows]]

    def texts(self) -> list[str]:
        return [str(int(cell) if type(cell) is float and cell.is_integer() else cell) for cell in self.values]

    @cached_property
    def _spellings(self) -> list[Any]:
        """The values, such that 7, 7.0 and '7' are equal."""
        if self.kind != "text":
            return self.values
        return [int(cell) if _WHOLE.fullmatch(cell) else cell for cell in self.values]

    @cached_property
    def _codes_of_spellings(self) -> dict[Any, int]:
        return dict(zip(self._spellings, count()))

    def codes_in(self, other: Column) -> Array:
        """For each value, its code in the other column, or -1."""
        if other is self:
            return np.arange(len(self.values))
        return np.fromiter(map(other._codes_of_spellings.get, self._spellings, repeat(-1)), np.int64)

    def fraction_in(self, other: Column) -> float:
        return float((self.codes_in(other) >= 0).sum() / max(len(self.values), 1))


def _coded(cells: Array) -> tuple[list[Any], Array]:
    """The distinct values, and each cell's position among them."""
    if cells.dtype == object or not len(cells):
        listed = cells.tolist()
        positions = dict(zip(dict.fromkeys(listed), count()))
        return list(positions), np.fromiter(map(positions.__getitem__, listed), np.int32)
    if cells.dtype == np.int64 and int(cells.max()) - int(least := cells.min()) < 16 * len(cells):
        is_met = np.zeros(cells.max() - least + 1, bool)
        is_met[cells - least] = True
        return (np.flatnonzero(is_met) + least).tolist(), is_met.cumsum(dtype=np.int32)[cells - least] - 1
    ordered = np.sort(cells)
    values = ordered[starts_of_runs(ordered)]
    return values.tolist(), values.searchsorted(cells)


@dataclass(slots=True, eq=False)
class Table:
    name: str
    columns: dict[str, Column]
    identity: tuple[str, ...] = ()  # the columns that tell its rows apart, if any do
    identity_inferred: bool = False
    keys: list[Key] = field(default_factory=list)
    is_stored: bool = True  # False for a table that only `init` imagines. All its columns are its identity

    @property
    def naming_columns(self) -> tuple[str, ...]:
        """Those that stand for a row in the rules."""
        return self.identity or (ROWID,)

    @property
    def rows(self) -> int:
        return len(next(iter(self.columns.values())).codes)

    def is_unique(self, names: Sequence[str]) -> bool:
        columns = [self.columns[name] for name in names]
        if not all(column.required for column in columns):
            return False
        if len(columns) == 1:
            return len(columns[0].values) == self.rows
        if math.prod(len(column.values) for column in columns) < self.rows:
            return False
        return len(distinct_rows([column.codes.astype(np.int64) for column in columns])[0]) == self.rows


@dataclass(frozen=True, eq=False)
class Key:
    """A row of `child` points to the row of `parent` whose `references` equal its `columns`."""

    child: Table
    columns: tuple[str, ...]
    parent: Table
    references: tuple[str, ...]
    origin: Literal["declared", "inferred", "given"]

    @property
    def required(self) -> bool:
        return all(self.child.columns[name].required for name in self.columns)

    def near(self, up: bool) -> Table:
        """Where a step along the key starts. `up` is from the child to the parent."""
        return self.child if up else self.parent

    def far(self, up: bool) -> Table:
        return self.parent if up else self.child

    @cached_property
    def pointers(self) -> Array:
        """[child rows] a row of the parent, or -1."""
        columns = []  # the parent's rows and then the child's, in the parent's codes, with 0 for none
        for ours, theirs in zip(self.columns, self.references, strict=True):
            pointer, referred = self.child.columns[ours], self.parent.columns[theirs]
            pointed = np.append(pointer.codes_in(referred), -1)[pointer.codes]
            columns.append(np.concatenate([referred.codes, pointed]) + 1)
        kinds = distinct_rows(columns)[1] if columns[1:] else columns[0]
        named = np.flatnonzero(np.all([column[: self.parent.rows] for column in columns], axis=0))
        rows = np.full(kinds.max(initial=0) + 1, -1)
        rows[kinds[named]] = named
        return rows[kinds[self.parent.rows :]]

    @cached_property
    def _children(self) -> tuple[Array, Array]:
        """The child rows in the order of their parents, and [parent rows + 1] where each parent's begin."""
        order = stable_order(self.pointers + 1)
        return order, self.pointers[order].searchsorted(np.arange(self.parent.rows + 1))

    def child_counts(self, rows: Array) -> Array:
        """How many rows point to each of these rows of the parent."""
        return np.diff(self._children[1])[rows]

    def follow(self, rows: Array, *, up: bool) -> tuple[Array, Array]:
        """Each link from `rows`, which are the child's if `up`: its position in `rows`, and its far row."""
        if up:
            starts = np.flatnonzero(self.pointers[rows] >= 0)
            return starts, self.pointers[rows[starts]]
        order, offsets = self._children
        positions, spans = take_segments(offsets, rows)
        return owners_of(spans), order[positions]


def survey(
    data: Data, ignored: Collection[str], schemas: Mapping[str, TableSchema] | None = None
) -> tuple[dict[str, Table], list[str]]:
    """The tables with their declared keys, and those of the `ignored` names that are not tables."""
    schemas = schemas or schema(data)
    if not schemas:
        raise DataError("there is no table in the data: give CSV or Parquet files, or a database")
    found = {}
    for name, declared in schemas.items():
        if name.casefold() not in map(str.casefold, ignored):
            cells = read(data, name, [column.name for column in declared.columns])
            found[name] = Table(name, {title: Column.of(name, title, each) for title, each in cells.items()})
    for name, table in found.items():
        if (primary := schemas[name].primary_key) and table.is_unique(primary):
            table.identity = primary
        for key in schemas[name].foreign_keys:
            parent = found.get(key.table)
            if parent and set(key.references) <= set(parent.columns):
                table.keys.append(Key(table, key.columns, parent, key.references, "declared"))
    return found, [name for name in ignored if name.casefold() not in map(str.casefold, schemas)]


def seconds_in(column: Column) -> list[int | float]:
    """The values of a column of text as dates, which is how SQLite and frames often hold them."""
    try:
        seconds = parse_dates(column.values)
    except Unreadable as error:
        raise DataError(f"the time column {column.title} holds text: {error}") from None
    return [seconds[text] for text in column.values]
