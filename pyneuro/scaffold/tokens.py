"""Columns as symbols with a vector each: words, items of lists, large categories, ids and parts of dates."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np

from pyneuro.arrays import Array, owners_of, take_segments
from pyneuro.data.tables.pieces import cut, pieces_of
from pyneuro.ir.program import WORDS
from pyneuro.scaffold.clocks import DAY, HOUR
from pyneuro.scaffold.survey import Column

# The length of each in seconds, and how many make a cycle. Months are all alike, so up to three days off.
CYCLES: dict["Kind", tuple[int, int]] = {"hour": (HOUR, 24), "weekday": (DAY, 7), "month": (2_629_746, 12)}
SEPARATORS = "|;,"
TEXTS_TRIED = 2_000
LISTS = 0.05  # of the texts have a separator, at least
ITEM_REPEATS = 2  # an item is in so many different lists, on average
LONGEST_ITEM = 25  # characters, on average
FEWEST_WORDS = 1.3  # in a text, on average

Kind = Literal["words", "list", "category", "id", "hour", "weekday", "month"]


@dataclass(eq=False)
class Tokens:
    """A column as symbols that each get a vector. A cell has one, or as words and lists have, several."""

    column: Column
    kind: Kind
    separator: str | None = None  # as a source takes it
    is_now: bool = False  # the column holds the times of the predictions
    is_certain: bool = False  # it is an input whatever the labels say
    vocabulary: list[Any] | None = field(default=None, init=False)  # None: all that training meets

    @cached_property
    def _of_values(self) -> tuple[list[Any], Array, Array]:
        """As `cut` gives them."""
        values = self.column.values
        if self.separator is not None:
            return cut(values, self.separator)
        if self.kind not in CYCLES:
            return values, np.arange(len(values)), np.arange(len(values) + 1)
        length, count = CYCLES[self.kind]
        codes = (np.nan_to_num(np.array(values, np.float64), posinf=0, neginf=0) // length) % count
        return list(range(count)), codes.astype(np.int64), np.arange(len(values) + 1)

    @property
    def symbols(self) -> list[Any]:
        return self._of_values[0]

    def of_rows(self, rows: Array) -> tuple[Array, Array]:
        """For each token of these rows: its row's position in `rows`, and its own in `symbols`."""
        _, codes, offsets = self._of_values
        cells = self.column.codes[rows]
        filled = np.flatnonzero(cells >= 0)
        if self.separator is None:
            return filled, codes[cells[filled]]
        places, spans = take_segments(offsets, cells[filled])
        return filled[owners_of(spans)], codes[places]

    @property
    def per_row(self) -> float:
        """About how many tokens a row has."""
        return max(len(self._of_values[1]) / max(len(self.column.values), 1), 1)


def separator_of(texts: Sequence[str]) -> str | None:
    """If these different texts are lists of short items that come again and again."""
    texts = texts[:: len(texts) // TEXTS_TRIED + 1]
    for separator in SEPARATORS:
        if sum(separator in text for text in texts) >= max(LISTS * len(texts), 2):
            items = [item for text in texts for item in pieces_of(text, separator)]
            is_short = sum(map(len, items)) <= LONGEST_ITEM * len(items)
            if items and is_short and len(items) >= ITEM_REPEATS * len(set(items)):
                return separator
    return None


def has_words(texts: Sequence[str]) -> bool:
    texts = texts[:: len(texts) // TEXTS_TRIED + 1]
    return sum(len(pieces_of(text, WORDS)) for text in texts) >= FEWEST_WORDS * len(texts) > 0


def calendar_of(column: Column, seconds: Array, *, is_now: bool = False) -> Iterator[Tokens]:
    """The parts that vary among these times, whose cycle goes round at least twice."""
    seconds = seconds[np.isfinite(seconds)]
    for kind, (length, count) in CYCLES.items() if len(seconds) else ():
        if np.ptp(seconds) >= 1.9 * length * count and np.ptp(seconds // length % count) > 0:
            yield Tokens(column, kind, is_now=is_now)
