"""A column of the predictions, with the type under which it is written."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.relation import objects
from pyneuro.ir.program import cell_text

TimeType = Literal["date", "timestamp", "zoned"]  # a zoned one is in UTC
ColumnType = Literal["integer", "decimal", "float", "text", "boolean"] | TimeType  # decimal: beyond 64 bits

DECIMAL_DIGITS = 38
_ROWS_A_PIECE = 200_000


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    values: Array  # [rows] times are datetime64[us]; text and decimals are objects
    null: Array  # [rows]
    type: ColumnType

    @staticmethod
    def of_cells(cells: Array, kind: str = "any", null: Array | None = None) -> "Column":
        """From what the rules see. `kind` says whether numbers stand for times, or atoms for booleans."""
        null = np.zeros(len(cells), bool) if null is None else null
        types = set(map(type, cells if cells.dtype == object else cells[:1].tolist()))
        if kind in ("date", "timestamp", "zoned") and types <= {int, float}:
            return _times(cells, null, kind)
        if types == {bool} or (kind == "boolean" and set(cells.tolist()) <= {"true", "false"}):
            return Column(cells if types == {bool} else cells == "true", null, "boolean")
        if cells.dtype != object:
            return Column(cells, null, "float" if cells.dtype.kind == "f" else "integer")
        if types == {int} and (largest := max(map(abs, cells))) < 10**DECIMAL_DIGITS:
            fits = largest < 1 << 63
            return Column(cells.astype(np.int64), null, "integer") if fits else Column(cells, null, "decimal")
        return Column(cells if types == {str} else objects(list(map(cell_text, cells))), null, "text")

    @staticmethod
    def of_scores(scores: Array) -> "Column":
        return Column(scores, np.isnan(scores), "float")

    def padded(self, count: int) -> "Column":
        """With NULLs at its end, to make `count` rows."""
        more = np.zeros(count - len(self), self.values.dtype)
        return Column(np.append(self.values, more), np.append(self.null, np.ones(len(more), bool)), self.type)

    def __len__(self) -> int:
        return len(self.null)

    def take(self, rows: Array | slice) -> "Column":
        return Column(self.values[rows], self.null[rows], self.type)

    @property
    def is_time(self) -> bool:
        return self.values.dtype.kind == "M"

    def tolist(self) -> list[Any]:
        """Python's values, with None for NULL. No time has a zone."""
        values = self.values.astype("datetime64[D]") if self.type == "date" else self.values
        return list(np.where(self.null, np.array(None), values.astype(object)))


Columns = Mapping[str, Column]


def _times(seconds: Array, null: Array, kind: Any) -> Column:
    is_whole = seconds.dtype == np.int64
    microseconds = (
        seconds * 10**6 if is_whole else np.round(seconds.astype(np.float64) * 1e6).astype(np.int64)
    )
    moments = microseconds.view("datetime64[us]")
    return Column(moments, null, "timestamp" if kind == "date" and not are_days(moments) else kind)


def are_days(moments: Array) -> bool:
    return bool((moments == moments.astype("datetime64[D]")).all())


def row_count(columns: Columns) -> int:
    return len(next(iter(columns.values())))


def pieces(columns: Columns) -> Iterator[list[Column]]:
    """Some rows at a time."""
    for start in range(0, row_count(columns), _ROWS_A_PIECE):
        yield [column.take(slice(start, start + _ROWS_A_PIECE)) for column in columns.values()]


def with_distinct_names(named: Iterable[tuple[str, Column]]) -> dict[str, Column]:
    """A name that is taken gets an underscore. To most databases, letter case makes no difference."""
    columns: dict[str, Column] = {}
    taken: set[str] = set()
    for name, column in named:
        while name.casefold() in taken:
            name += "_"
        taken.add(name.casefold())
        columns[name] = column
    return columns
