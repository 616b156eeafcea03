"""Finding rows of codes among others. Rows are packed into one integer each, and looked up by that."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pyneuro.arrays import Array, offsets_of, stable_order, starts_of_runs
from pyneuro.cores import gathered, in_pieces

MISSING = -1
_LARGEST_KEY = 1 << 62
_MOST_RUNS = 12

Columns = Sequence[Array]


def _is_dense(size: int, rows: int) -> bool:
    """Whether a table with an entry for every possible key costs less than sorting."""
    return size <= 6 * rows + 4096


@dataclass(frozen=True, slots=True, eq=False)
class _Digit:
    """One column's place in a key: its distance from the least value, or else its rank in `values`."""

    least: int
    span: int
    values: Array | None = None
    keys_before: Array | None = None  # if the key so far is replaced by its rank in these, to make room


class Packing:
    """Gives each row a key below `size`, in the order of the rows' codes."""

    def __init__(self, columns: Columns, count: int) -> None:
        self._digits: list[_Digit] = []
        self.size, self.keys = 1, np.zeros(count, np.int64)
        for column in columns if count else ():
            least, values, keys_before = int(column.min()), None, None
            span = int(column.max()) - least + 1
            if span * self.size >= _LARGEST_KEY:
                values, column = np.unique(column, return_inverse=True)
                least, span = 0, len(values)
            if span * self.size >= _LARGEST_KEY:
                keys_before, self.keys = np.unique(self.keys, return_inverse=True)
                self.size = len(keys_before)
            if span > 1:
                self.keys = _extended(self.keys if self.size > 1 else None, span, column, least)
                self.size *= span
            self._digits.append(_Digit(least, span, values, keys_before))

    def keys_of(self, columns: Columns, count: int) -> Array:
        """The keys of other rows; `size` for one that cannot be among those that were packed."""
        keys, outside, is_zero = np.zeros(count, np.int64), np.zeros(count, bool), True
        for digit, column in zip(self._digits, columns, strict=False):
            if digit.keys_before is not None:
                keys = _ranks(digit.keys_before, keys)
                outside |= keys == MISSING
            place = column - digit.least if digit.values is None else _ranks(digit.values, column)
            outside |= place.view(np.uint64) >= digit.span  # a negative one is large there
            if digit.span > 1:
                keys, is_zero = place if is_zero else keys * digit.span + place, False
        keys[outside] = self.size
        return keys


def _extended(keys: Array | None, span: int, column: Array, least: int) -> Array:
    """The keys with one more digit. It reuses their array."""
    if keys is None:
        return column - least
    keys *= span
    keys += column
    keys -= least
    return keys


def _ranks(ordered: Array, wanted: Array) -> Array:
    places = ordered.searchsorted(wanted).clip(max=len(ordered) - 1)
    return np.where(ordered[places] == wanted, places, MISSING)


def distinct(columns: Columns, count: int) -> tuple[Array, Array]:
    """A row of each kind, in the order of their codes; and each row's kind."""
    packing = Packing(columns, count)
    keys = packing.keys
    if count < 2 or (keys[1:] > keys[:-1]).all():
        return np.arange(count), np.arange(count)
    if _is_dense(packing.size, count):
        table = np.full(packing.size, MISSING)
        table[keys] = np.arange(count)
        present = (table != MISSING).nonzero()[0]
        rows = table[present]
        table[present] = np.arange(len(present))
        return rows, gathered(table, keys)
    order = stable_order(keys)
    starts, kinds = starts_of_runs(keys[order]), np.empty(count, np.int64)
    kinds[order] = np.cumsum(starts) - 1
    return order[starts], kinds


class Index:
    """Some rows, grouped by their codes. The rows of group g are order[offsets[g] : offsets[g + 1]]."""

    def __init__(self, columns: Columns, count: int) -> None:
        self._packing = Packing(columns, count)
        keys, size = self._packing.keys, self._packing.size
        self._packing.keys = keys[:0]
        is_sorted = bool((keys[1:] >= keys[:-1]).all())
        self._order = None if is_sorted else stable_order(keys)
        self._keys: Array | None = None
        if _is_dense(size, count):
            counts = np.bincount(keys, minlength=size + 1)
        else:
            ordered = self.rows_in_order(keys)
            starts = starts_of_runs(ordered).nonzero()[0]
            self._keys, counts = ordered[starts], np.diff(starts, append=[count, count])
        self.offsets = offsets_of(counts)  # the last group is empty, and is that of rows that are not here
        self.is_unique = bool(counts.max() <= 1)

    def rows_in_order(self, column: Array) -> Array:
        return column if self._order is None else gathered(column, self._order)

    def rows(self, places: Array) -> Array:
        """The rows at these places in the order."""
        return places if self._order is None else gathered(self._order, places)

    def groups(self, columns: Columns, count: int) -> Array:
        keys = self._packing.keys_of(columns, count)
        if self._keys is None:
            return keys
        return _ranks(self._keys, keys) % (len(self._keys) + 1)

    def spans(self, columns: Columns, count: int) -> tuple[Array, Array]:
        """Where each wanted row's group starts in the order, and its size."""
        starts, sizes = np.empty(count, np.int64), np.empty(count, np.int64)

        def look_up(piece: slice) -> None:
            groups = self.groups([column[piece] for column in columns], piece.stop - piece.start)
            starts[piece] = self.offsets[groups]
            sizes[piece] = self.offsets[1:][groups] - starts[piece]

        in_pieces(look_up, count)
        return starts, sizes


@dataclass(eq=False)
class _Run:
    first: int  # the number of its first row
    count: int
    columns: Columns

    @cached_property
    def bounds(self) -> list[tuple[int, int]]:
        return [(int(column.min()), int(column.max())) for column in self.columns]

    @cached_property
    def index(self) -> Index:
        return Index(self.columns, self.count)

    def overlaps(self, other: "_Run") -> bool:
        pairs = zip(self.bounds, other.bounds, strict=True)
        return all(ours[0] <= theirs[1] and theirs[0] <= ours[1] for ours, theirs in pairs)


class Numbering:
    """Numbers distinct rows in the order that they come. Each batch is a run with an index of its own."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self.count = 0

    def find(self, columns: Columns, count: int) -> Array:
        """Each row's number, or MISSING."""
        numbers, wanted = np.full(count, MISSING), _Run(0, count, columns)
        for run in self._runs if count else ():
            if run.overlaps(wanted):
                starts, sizes = run.index.spans(columns, count)
                found = sizes.nonzero()[0]
                numbers[found] = run.first + run.index.rows(starts[found])
        return numbers

    def add(self, columns: Columns, count: int) -> Array:
        """The numbers of these rows, which are distinct and new."""
        if count:
            self._runs.append(_Run(self.count, count, columns))
            self.count += count
        if len(self._runs) > _MOST_RUNS:
            self._merge_small_runs()
        return np.arange(self.count - count, self.count)

    def _merge_small_runs(self) -> None:
        """Sizes then fall by half from run to run, so a row is merged a logarithmic number of times."""
        merged = [self._runs.pop(), self._runs.pop()]
        while self._runs and self._runs[-1].count <= 2 * sum(run.count for run in merged):
            merged.append(self._runs.pop())
        merged.reverse()
        columns = [np.concatenate(same) for same in zip(*(run.columns for run in merged), strict=True)]
        self._runs.append(_Run(merged[0].first, sum(run.count for run in merged), columns))
