"""Read each column as training did, whatever today's cells and their order suggest."""

from collections.abc import Sequence
from typing import Any, get_args

from pyneuro.data.names import folded
from pyneuro.data.tables.table import Kind, Table
from pyneuro.errors import DataError
from pyneuro.ir.program import Column, ColumnTypes

# As (found, trained). Each would convert, but to other terms than training saw.
_UNLIKE = {("date", "integer"), ("date", "float"), ("integer", "date"), ("float", "date")}


class Types:
    """Settles the types of one reading, and notes them in `settled`."""

    def __init__(self, trained: ColumnTypes | None) -> None:
        self._trained = trained or {}
        self.settled: ColumnTypes = {}

    def in_trained_order(self, key: str, table: Table) -> list[str]:
        """The columns of a table that an input takes by position. They may have been moved or renamed."""
        names = list(table.declared)
        trained = [name for name, _ in self._trained.get(key, [])]
        now, before = list(map(folded, names)), list(map(folded, trained))
        moved = [name for name, old in zip(now, before, strict=False) if name != old and name in before]
        if len(now) != len(before) or not moved:
            return names
        if set(now) == set(before) and len(set(now)) == len(now):
            return [names[now.index(name)] for name in before]
        raise DataError(
            f"{table.label} has the columns {', '.join(names)}, but {key} was trained with"
            f" {', '.join(trained)}: use that order, or list them in :- source({key}, Table, Columns)."
        )

    def of_input(self, key: str, table: Table, columns: Sequence[Column], values: range) -> list[Kind]:
        """The type of each column. Those at the positions in `values` are the input's value."""
        trained = self._trained_kinds(key, len(columns))
        kinds = [_kind(table, column, trained[k], is_value=k in values) for k, column in enumerate(columns)]
        self.settled[key] = [[column.name, kind] for column, kind in zip(columns, kinds, strict=True)]
        return kinds

    def note_empty(self, entry: str) -> None:
        """Columns without a cell say nothing of their types."""
        self.settled[entry] = self._trained.get(entry) or [[name, "any"] for name, _ in self.settled[entry]]

    def settle_staged(self, table: Table, columns: Sequence[str]) -> None:
        """Before a query over files copies these columns, so that it compares them as it did in training."""
        table.want(columns)
        for column in columns:
            entry = folded(f"{table.name}.{column}")
            [trained] = self._trained_kinds(entry, 1)
            found = table.kind(column)
            # A query may well take fractions. Its own columns are settled afterwards.
            if trained not in (None, found) and (trained, found) != ("integer", "float"):
                _require(table, column, trained)
                table.assume(column, trained)
            self.settled[entry] = [[column, table.kind(column)]]
            if table.is_empty(column):
                self.note_empty(entry)

    def _trained_kinds(self, entry: str, count: int) -> list[Any]:
        """None for each column of which training knew nothing."""
        kinds = [kind if kind in get_args(Kind) else None for _, kind in self._trained.get(entry, [])]
        return kinds if len(kinds) == count else [None] * count


def _kind(table: Table, column: Column, trained: Kind | None, *, is_value: bool) -> Kind:
    name, declared = column.name, column.type
    if declared == "text" and not is_value:
        if trained == "text":
            _keep_spelling(table, name)
        return "boolean" if table.kind(name) == "boolean" else "text"
    kind = (trained or table.kind(name)) if declared == "any" else declared
    if is_value and kind != "date" and declared != "integer":
        kind = "float"
    if trained and declared == "any":
        _require(table, name, kind)
    return kind


def _keep_spelling(table: Table, column: str) -> None:
    """In a column of text, `True` stays `True`, even on a day when all its cells look like booleans."""
    if table.kind(column) == "boolean" and table.declared[column] is None:
        table.assume(column, "text")


def _require(table: Table, column: str, trained: Kind) -> None:
    if trained == "text":
        _keep_spelling(table, column)
    found = table.kind(column)
    if found == trained:
        return
    was = f"the weights were trained with column {column} as {trained}"
    try:
        cells = table.cells(column, trained)
    except DataError as error:
        raise DataError(
            f"{error}, and {was}: correct the cell, or give the column a type in its source and train again"
        ) from None
    # Only a file of text still knows whether the float 1.0 was written 1, 1.0 or 1.00.
    spelling_lost = (found, trained) == ("float", "text") and table.style is None
    if (spelling_lost or (found, trained) in _UNLIKE) and not cells.null.all():
        raise DataError(
            f"{table.label}: {was}, but here it is {found}: convert it, or if it means the same,"
            f" write {column}:{trained} in its source"
        )
