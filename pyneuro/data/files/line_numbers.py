"""The line of a file on which a row starts."""

from array import array
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice

from pyneuro.errors import DataError

_READ_AHEAD = 8  # times the rows that were known


class LineNumbers:
    """An explanation places many rows, so the file is not read again for each."""

    def __init__(self) -> None:
        self._known = array("q")

    def of(self, row: int, read: Callable[[], Iterator[int]]) -> int | None:
        """`read` gives each row's line, from the start of the file."""
        known = self._known
        if row >= len(known):
            lines = read()
            known = array("q", islice(lines, row + 1))
            with suppress(DataError):  # a fault further on is not this row's
                known.extend(islice(lines, _READ_AHEAD * len(self._known)))
            self._known = known
        return known[row] if row < len(known) else None
