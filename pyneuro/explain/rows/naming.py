"""Rows and cells in a table's own words."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from pyneuro.data.binding.bound import BoundData
from pyneuro.data.tables.dates import date_text
from pyneuro.data.tables.table import ROWID
from pyneuro.explain.stored import Stored, of_table, stored_inputs
from pyneuro.ir.program import Column, Program, cell_text

_LONGEST_KEY = 3  # columns
_LONGEST_TEXT = 60
_SIGNS = {"\\==": "is not", "\\=": "is not", "=\\=": "is not", "=<": "<="}


def plain(column: Column, cell: Any) -> Any:
    """As JSON can hold it, with a date as its text."""
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if column.type == "date" and isinstance(cell, int | float):
        return date_text(cell) or cell
    return cell[0] if isinstance(cell, tuple) else cell


def number_text(number: float, digits: int = 6) -> str:
    return f"{number:.0f}" if 10**digits <= abs(number) < 1e15 else f"{number:.{digits}g}"


def shown(value: Any) -> str:
    """On one line, and short."""
    text = number_text(value) if isinstance(value, float) else cell_text(value)
    text = text if text.isprintable() else repr(text)
    return text if len(text) <= _LONGEST_TEXT else f"{text[: _LONGEST_TEXT - 3]}..."


def equation(column: Column, cell: Any) -> str:
    """As in `age = 43`."""
    value = plain(column, cell)
    if value == "":
        return f"{column.name} is empty"
    if column.separator is not None:
        return f"{column.name} has {shown(value)}"
    return f"{column.name} = {shown(value)}"


def comparison(column: Column, name: str, cell: Any) -> str:
    """As in `age > 60`. `name` is Prolog's."""
    if name in ("==", "=:="):
        return equation(column, cell)
    return f"{column.name} {_SIGNS.get(name, name)} {shown(plain(column, cell))}"


def equations(cells: Iterable[tuple[Column, Any]]) -> str:
    return ", ".join(equation(column, cell) for column, cell in cells)


class RowNames:
    def __init__(self, program: Program, bound: BoundData) -> None:
        self.inputs = stored_inputs(program, bound)
        self._key_of = cache(self._find_key)

    def key(self, stored: Stored, row: int) -> list[tuple[Column, Any]]:
        """The cells that name a row of the input's facts. Empty if the model reads no key of its table."""
        keyed, size = self._key_of(stored.table)
        at = int(keyed.rows.searchsorted(stored.rows[row])) if size else 0
        if not size or at == len(keyed.rows) or keyed.rows[at] != stored.rows[row]:
            return []
        return [(keyed.columns[k], keyed.cells[k][at]) for k in range(size)]

    def is_named_by_first(self, stored: Stored) -> bool:
        """Whether the input's first argument is its table's key."""
        keyed, size = self._key_of(stored.table)
        return size == 1 and keyed.columns[0] == stored.columns[0]

    def name(self, stored: Stored, row: int) -> str:
        """`id = 17`; or else its row or line. A fact that did not come from the table has its whole place."""
        if key := self.key(stored, row):
            return f"row {equations(key)}"
        place = stored.facts.locate(row)[0]
        if ", row " in place:
            return place.rpartition(", ")[2]
        file, _, line = place.rpartition(":")
        return f"line {line}" if stored.table.lower() in file.lower() else place

    def title(self, stored: Stored, row: int) -> str:
        return f"{stored.table} {self.name(stored, row)}" if stored.is_table else stored.facts.locate(row)[1]

    def _find_key(self, table: str) -> tuple[Stored, int]:
        """The input with the fewest first arguments that tell its rows apart, and their number."""
        inputs = of_table(self.inputs.values(), table)
        if any(each.columns[:1] and each.columns[0].name == ROWID for each in inputs):
            return inputs[0], 0
        for size in range(1, _LONGEST_KEY + 1):
            for each in inputs:
                are_names = all(own.type != "float" and own.separator is None for own in each.columns[:size])
                is_large = 2 * len(each.firsts) >= len(inputs[0].firsts)
                if size <= each.arity and is_large and are_names and each.is_key(range(size)):
                    return each, size
        return inputs[0], 0
