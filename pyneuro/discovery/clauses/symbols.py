"""Constants as small numbers, so that arrays can be indexed by them."""

import math
from collections.abc import Sequence

import numpy as np

from pyneuro.arrays import Array, Growing
from pyneuro.data.relation import exact_cell
from pyneuro.ir.program import Cell
from pyneuro.prolog_text import constant


def cell_texts(cells: Sequence[Cell]) -> list[str]:
    """As arguments."""
    return [_term_text(cell[0]) if isinstance(cell, tuple) else constant(cell) for cell in cells]


def _term_text(text: str) -> str:
    """An operator of a high priority needs brackets."""
    is_plain = text[0] in '["' or (text.endswith(")") and text.partition("(")[0].isidentifier())
    return text if is_plain else f"({text})"


class Symbols:
    def __init__(self) -> None:
        self.cells: list[Cell] = []
        self._ids: dict[object, int] = {}
        self._numbers = Growing(np.float64)

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def numbers(self) -> Array:
        """NaN for what is no number."""
        return self._numbers.array

    def of_cells(self, cells: Sequence[Cell]) -> Array:
        keys = list(map(exact_cell, cells))
        new = {key: cell for key, cell in zip(keys, cells, strict=True) if key not in self._ids}
        self._ids.update(zip(new, range(len(self), len(self) + len(new)), strict=True))
        self.cells += new.values()
        self._numbers.extend(
            [c if isinstance(c, int | float) and abs(c) < 1e300 else math.nan for c in new.values()]
        )
        return np.fromiter(map(self._ids.__getitem__, keys), np.int64, len(keys))

    def of_column(self, column: Array) -> Array:
        if column.dtype == object:
            return self.of_cells(column.tolist())
        own, places = np.unique(column, return_inverse=True)
        return self.of_cells(own.tolist())[places]

    def text(self, symbol: int) -> str:
        return cell_texts([self.cells[symbol]])[0]
