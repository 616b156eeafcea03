"""A column of text, held by DuckDB so that each question about it is one query over all its cells."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from pyneuro.arrays import Array
from pyneuro.data.paths import FileOptions
from pyneuro.data.tables import duck
from pyneuro.data.tables.duck import Masked
from pyneuro.data.tables.kinds import Kind

BLANK = " \t\n\u00a0\ufeff"
# In a file these are NULL among numbers, dates and booleans. Among words, NA may be Namibia.
MISSING = rf"[{BLANK}]*(?i:|\\N|na|n/a|#n/a|nan|null|none|<na>|nat)[{BLANK}]*"
# The usual spellings, which a cast reads rightly.
_CASTABLE: dict[Kind, str] = {
    "integer": r"-?(0|[1-9]\d{0,17})",
    "float": r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d\d?)?",
    "date": r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{1,6})?(Z|\+00:00)?)?",
    "boolean": "(?i:true|false)",
}


class Cell(NamedTuple):
    row: int
    text: str

    def __str__(self) -> str:
        return repr(self.text) if len(self.text) <= 58 else f"{self.text[:55]!r}..."


class Unreadable(Exception):
    """A cell that cannot be what it should be. The table adds its place."""

    def __init__(self, cell: Cell, cause: str) -> None:
        super().__init__(f"{cell} {cause}")
        self.row = cell.row


@dataclass(frozen=True, slots=True)
class Style:
    """How a file spells its cells."""

    options: FileOptions
    usual_mark: str | None = "."  # the decimal mark that its first rows suggest, if any


def matches(pattern: str, text: str = "cell") -> str:
    return f"regexp_full_match({text}, {duck.literal(pattern)})"


@dataclass(eq=False)
class Texts:
    """In the SQL that its methods take, `cell` is the text of one row."""

    connection: Any
    table: str  # made by `duck.keep`
    column: str
    style: Style | None  # None outside a file, where no word stands for NULL
    spelling: str = "cell"  # what a cell is when it is taken as text
    is_quoted: bool = False  # the file marks its cells as text, so "12" is no number

    @staticmethod
    def of(texts: Array) -> "Texts":
        connection = duck.workspace()
        table = duck.keep(connection, f"SELECT {duck.UNPACKED_TEXTS} AS cell", duck.packed_texts(texts))
        return Texts(connection, table, "cell", None)

    @property
    def _rows(self) -> str:
        return f"(SELECT rowid AS number, {self.column} AS cell FROM {self.table})"

    def __len__(self) -> int:
        return self.total("count(*)")

    def total(self, aggregate: str) -> Any:
        return self.connection.execute(f"SELECT {aggregate} FROM {self._rows}").fetchone()[0]

    def each(self, expression: str) -> Masked:
        return duck.fetch_columns(self.connection, f"SELECT {expression} FROM {self._rows}")[0]

    def first(self, condition: str) -> Cell | None:
        query = f"SELECT number, cell FROM {self._rows} WHERE {condition} LIMIT 1"
        found = self.connection.execute(query).fetchone()
        return Cell(*found) if found else None

    def at(self, row: int) -> Cell:
        return Cell(row, self.total(f"any_value(cell) FILTER (number = {row})"))

    def all_match(self, pattern: str) -> bool:
        return not self.first(f"NOT {matches(pattern)}")

    def refuse(self, condition: str, cause: str) -> None:
        if cell := self.first(condition):
            raise Unreadable(cell, cause)

    def changed(self, expression: str) -> "Texts":
        table = duck.keep(self.connection, f"SELECT {expression} AS cell FROM {self._rows}")
        return Texts(self.connection, table, "cell", self.style)

    @property
    def is_present(self) -> str:
        return f"NOT {matches(MISSING)}" if self.style else "cell IS NOT NULL"

    @cached_property
    def present(self) -> "Texts":
        """Without blanks around the cells, and with NULL for the words that stand for it."""
        return self.changed(f"CASE WHEN {self.is_present} THEN trim(cell, {duck.literal(BLANK)}) END")

    @cached_property
    def sample(self) -> str | None:
        """The first cell that is present."""
        cell = self.first(self.is_present)
        return cell.text.strip(BLANK) if cell else None

    @cached_property
    def castable(self) -> Kind | None:
        """The kind of a column that has only the usual spellings, and so needs no closer look."""
        style = self.style
        mark = (style.options.decimal or style.usual_mark) if style else "."
        for kind, pattern in _CASTABLE.items():
            may_be = re.fullmatch(pattern, self.sample or "", re.ASCII) and (kind != "float" or mark == ".")
            if may_be and self.all_match(f"{pattern}|{MISSING}" if style else pattern):
                return kind
        return None

    def cast(self, sql_type: str) -> Masked:
        """For a column that is `castable`."""
        return self.each(f"TRY_CAST(cell AS {sql_type})")
