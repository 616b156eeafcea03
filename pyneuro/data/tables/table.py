"""What all tables have in common, wherever they are kept."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from types import MappingProxyType
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.names import hint, spelling
from pyneuro.data.relation import column_of, join_columns
from pyneuro.data.tables import duck
from pyneuro.data.tables.convert import Raw, convert, kind_of, nulls
from pyneuro.data.tables.kinds import Cells, Kind
from pyneuro.data.tables.rounding import check_distinct
from pyneuro.data.tables.text import Style, Texts, Unreadable
from pyneuro.errors import DataError

ROWID = "rowid"

Chunk = Sequence[Sequence[Any] | Raw]  # some rows, column by column: Python's values, or whole columns


@dataclass(frozen=True, slots=True)
class ColumnSchema:
    name: str
    kind: Kind


@dataclass(frozen=True, slots=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...]  # that table's columns


@dataclass(frozen=True, slots=True)
class TableSchema:
    name: str
    columns: tuple[ColumnSchema, ...]
    primary_key: tuple[str, ...]
    foreign_keys: tuple[ForeignKey, ...]  # only those that are declared


class Table(ABC):
    """One reading of a table or query. The columns that are wanted are fetched together, and once."""

    style: Style | None = None  # how a file spells numbers; None where text is only text
    types: Mapping[str, str] = MappingProxyType({})  # the columns' SQL types, where it has such
    has_own_rowid = False  # whether `chunks` takes ROWID; if not, rows are numbered as they come

    def __init__(self, name: str, label: str, declared: dict[str, Kind | None]) -> None:
        self.name = name
        self.label = label  # for messages
        self.declared = declared  # the columns in order; None where only the cells can tell the kind
        self.primary_key: tuple[str, ...] = ()
        self.foreign_keys: tuple[ForeignKey, ...] = ()
        self._wanted: dict[str, None] = {}
        self._raw: dict[str, Raw] = {}
        self._kinds: dict[str, Kind] = {}

    @abstractmethod
    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        """The cells of at least one column, with None for NULL."""

    def where(self, row: int) -> str:
        return f"{self.label}, row {row + 1}"

    def column(self, name: str) -> str:
        """The real spelling of a column's name."""
        found = spelling(name, self.declared, f"{self.label}: column")
        if found is None and name.lower() != ROWID:
            raise DataError(f"{self.label} has no column {name}{hint(name, self.declared)}")
        return ROWID if found is None else found

    def want(self, columns: Iterable[str]) -> None:
        self._wanted |= dict.fromkeys(columns)

    def raw(self, column: str) -> Array:
        """The cells before any conversion."""
        held = self.held(column)
        return held.each(held.spelling) if isinstance(held, Texts) else held

    def held(self, column: str) -> Raw:
        """As `raw`, but a file's text is left in DuckDB."""
        if column not in self._raw:
            self.want([column])
            self._fetch()
        return self._raw[column]

    def _fetch(self) -> None:
        # All of them again, since a database need not give its rows in the same order twice.
        counted = ROWID not in self.declared and not self.has_own_rowid
        columns = [c for c in self._wanted if not (counted and c == ROWID)] or [next(iter(self.declared))]
        pieces: list[list[Any]] = [[] for _ in columns]
        for chunk in self.chunks(columns):
            for piece, cells in zip(pieces, chunk, strict=True):
                piece.append(_packed(cells))
        self._raw = {c: join_columns(p or [column_of([])]) for c, p in zip(columns, pieces, strict=True)}
        if counted:
            self._raw[ROWID] = np.arange(len(self._raw[columns[0]])) + 1

    def kind(self, column: str) -> Kind:
        if column not in self._kinds:
            self._kinds[column] = self.declared.get(column, "integer") or kind_of(self.held(column))
        return self._kinds[column]

    def assume(self, column: str, kind: Kind) -> None:
        """From now on the column is of this kind, whatever its cells suggest."""
        self._kinds[column] = kind

    def is_empty(self, column: str) -> bool:
        """Whether no cell says what kind the column is."""
        held = self.held(column)
        return held.sample is None if isinstance(held, Texts) else bool(nulls(held).all())

    def cells(self, column: str, wanted: str = "any", *, distinct: bool = False) -> Cells:
        """With `distinct`, as for an argument, cells that differ are never rounded to one float."""
        raw = self.held(column)
        as_spelt = wanted == "text" and not self.declared.get(column)
        stored = "text" if as_spelt else self.kind(column)
        kind: Any = stored if wanted == "any" else wanted
        try:
            with duck.worded(lambda cause: f"{self.label}: column {column}: {cause}"):
                cells = convert(raw, stored, kind)
                if distinct:
                    check_distinct(raw, cells)
        except Unreadable as error:
            raise DataError(f"{self.where(error.row)}: column {column}: {error}") from None
        return cells

    def count_null_rows(self, columns: Sequence[str]) -> int:
        """How many rows have a NULL in one of these columns."""
        return int(np.logical_or.reduce([self.cells(name).null for name in columns]).sum())

    def check_header(self, *, by_position: bool) -> None:
        """Refuse column names that may be a row of data. Only a file can be in that doubt."""
        return

    def forget(self) -> None:
        self._raw.clear()

    def schema(self) -> TableSchema:
        self.want(name for name, kind in self.declared.items() if kind is None)
        columns = tuple(ColumnSchema(name, self.kind(name)) for name in self.declared)
        self.check_header(by_position=False)
        self.forget()  # or a whole folder would be in memory at once
        return TableSchema(self.name, columns, self.primary_key, self.foreign_keys)


def positions(names: Sequence[str], where: str, remedy: str = "") -> dict[str, int]:
    found: dict[str, int] = {}
    for position, name in enumerate(names):
        if found.setdefault(name, position) != position:
            raise DataError(f"{where}: two columns are named {name}{remedy}")
    return found


def _packed(cells: Sequence[Any] | Raw) -> Raw:
    """Numbers as an array, and equal texts as one object."""
    if not isinstance(cells, Sequence):
        return cells
    if any(type(cell) is str for cell in cells[:20]):
        seen: dict[str, str] = {}
        cells = [seen.setdefault(cell, cell) if type(cell) is str else cell for cell in cells]
    return column_of(cells)


class Reader:
    """A store while it is open. Its tables are made when they are asked for."""

    def __init__(self, makers: Mapping[str, Callable[[], Table]]) -> None:
        self.makers = makers


class Store(ABC):
    """Something that holds tables: a file, some frames or a database. `Data.tables` lists them."""

    label: str  # for messages, so never with a password

    @abstractmethod
    def open(self) -> AbstractContextManager[Reader]: ...

    def __repr__(self) -> str:
        return f"<tables of {self.label}>"
