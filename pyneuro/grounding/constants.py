"""One dictionary for all constants, so that any column is an array of int64 codes."""

import math
from collections.abc import Sequence

import numpy as np

from pyneuro.arrays import Array, Growing
from pyneuro.data.relation import objects
from pyneuro.ir.program import Cell

SYMBOLS = 1 << 61  # an integer of a smaller size is its own code; every other constant has one from here on

# A float of an ordinary size is its own code too, so computed ones need no look-up: FLOATS plus its sign,
# nine bits of its exponent, and its fraction. That holds zero, and sizes between 2**-255 and 2**257.
FLOATS = 1 << 62
_SIGN = 1 << 61
_SMALLEST = 768 << 52  # the bits of 2.0**-255

INTEGER, FLOAT, ATOM, OTHER = range(4)  # OTHER: a compound term, a string, or an integer that is too large


class Constants:
    def __init__(self) -> None:
        self._cells: list[Cell] = []
        self._codes: dict[Cell, int] = {}
        self._float_codes: dict[int, int] = {}  # by their bits, as 1.0 is not 1, nor 0.0 -0.0
        self._kinds = Growing(np.int8)
        self._numbers = Growing(np.float64)

    def code(self, cell: Cell) -> int:
        return int(self.of_cells([cell])[0])

    def of_column(self, column: Array) -> Array:
        """A column as a Relation has it."""
        if column.dtype == np.float64:
            return self._of_floats(column)
        if column.dtype == np.int64 and are_small(column):
            return column
        return self.of_cells(column.tolist())

    def of_cells(self, cells: Sequence[Cell]) -> Array:
        types = set(map(type, cells))
        if float in types:
            is_float = np.fromiter((type(cell) is float for cell in cells), bool, len(cells))
            every, codes = objects(cells), np.empty(len(cells), np.int64)
            codes[is_float] = self._of_floats(every[is_float].astype(np.float64))
            codes[~is_float] = self.of_cells(every[~is_float].tolist())
            return codes
        if types == {int} and min(cells) > -SYMBOLS and max(cells) < SYMBOLS:  # type: ignore[operator]
            return np.array(cells, np.int64)
        own = dict.fromkeys(cells, 0)
        new: list[Cell] = []
        for cell in own:
            if type(cell) is int and -SYMBOLS < cell < SYMBOLS:
                own[cell] = cell
            elif (code := self._codes.get(cell)) is not None:
                own[cell] = code
            else:
                own[cell] = self._codes[cell] = SYMBOLS + len(self._cells) + len(new)
                new.append(cell)
        self._add(new, [ATOM if type(cell) is str else OTHER for cell in new], [math.nan] * len(new))
        return np.fromiter(map(own.__getitem__, cells), np.int64, len(cells))

    def _of_floats(self, numbers: Array) -> Array:
        bits = np.ascontiguousarray(numbers).view(np.int64)
        sizes = bits & np.iinfo(np.int64).max
        shifted = np.maximum(sizes - _SMALLEST, 0)
        codes = shifted | ((bits >> 2) & _SIGN) | FLOATS
        if len(others := ((shifted >= _SIGN) | ((shifted == 0) & (sizes > 0))).nonzero()[0]):
            codes[others] = self._of_extreme_floats(numbers[others])
        return np.asarray(codes)

    def _of_extreme_floats(self, numbers: Array) -> Array:
        bits, places = np.unique(np.ascontiguousarray(numbers).view(np.int64), return_inverse=True)
        codes = np.fromiter((self._float_codes.get(each, -1) for each in bits.tolist()), np.int64, len(bits))
        is_new = codes < 0
        codes[is_new] = SYMBOLS + len(self._cells) + np.arange(is_new.sum())
        self._float_codes.update(zip(bits[is_new].tolist(), codes[is_new].tolist(), strict=True))
        new = bits[is_new].view(np.float64)
        self._add(new.tolist(), np.full(len(new), FLOAT), new)
        return codes[places]

    def _add(
        self, cells: Sequence[Cell], kinds: Sequence[int] | Array, numbers: Sequence[float] | Array
    ) -> None:
        self._cells += cells
        self._kinds.extend(kinds)
        self._numbers.extend(numbers)

    def cells(self, codes: Array) -> list[Cell]:
        if are_small(codes):
            return list(codes.tolist())
        known = self._cells
        return [
            code if code < SYMBOLS else known[code - SYMBOLS] if code < FLOATS else number
            for code, number in zip(codes.tolist(), _floats(codes).tolist(), strict=True)
        ]

    def kinds(self, codes: Array) -> Array:
        return self._look_up(codes, np.where(codes < FLOATS, INTEGER, FLOAT), self._kinds.array)

    def numbers(self, codes: Array) -> Array:
        """As floats; NaN for anything but a float or a small integer."""
        if len(codes) and codes.min() >= FLOATS:
            return _floats(codes)
        if are_small(codes):
            return codes.astype(np.float64)
        return self._look_up(codes, np.where(codes < FLOATS, codes, _floats(codes)), self._numbers.array)

    @staticmethod
    def _look_up(codes: Array, of_numbers: Array, of_symbols: Array) -> Array:
        symbols = ((codes >= SYMBOLS) & (codes < FLOATS)).nonzero()[0]
        of_numbers[symbols] = of_symbols[codes[symbols] - SYMBOLS]
        return of_numbers


def _floats(codes: Array) -> Array:
    """Of the codes from FLOATS on. Others give any finite number."""
    shifted = codes & (_SIGN - 1)
    return np.asarray((shifted + _SMALLEST * (shifted > 0)) | (codes & _SIGN) << 2).view(np.float64)


def are_small(codes: Array) -> bool:
    """Whether these are all integers that are their own codes."""
    return len(codes) == 0 or (codes.max() < SYMBOLS and codes.min() > -SYMBOLS)
