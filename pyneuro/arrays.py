"""Index arithmetic on numpy arrays, in time that follows the size of the arguments."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

_FEW_KEYS = 12  # a pass for each of these costs less than sorting


def offsets_of(counts: Array) -> Array:
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    return offsets


def owners_of(offsets: Array) -> Array:
    """For each entry, the segment that it is in."""
    return np.arange(len(offsets) - 1).repeat(offsets[1:] - offsets[:-1])


def ranges(starts: Array, counts: Array) -> tuple[Array, Array]:
    """The ranges `start : start + count` end to end, and their offsets."""
    offsets = offsets_of(counts)
    shifts = starts - offsets[:-1]
    if len(shifts) and shifts[0] == shifts[-1] and (shifts == shifts[0]).all():  # each follows the one before
        return np.arange(shifts[0], shifts[0] + offsets[-1]), offsets
    entries = shifts.repeat(counts)
    entries += np.arange(offsets[-1])
    return entries, offsets


def take_rising(values: Array, positions: Array) -> Array:
    """`values[positions]`, for positions that strictly increase. Consecutive ones give a view."""
    if len(positions) and positions[-1] - positions[0] == len(positions) - 1:
        return values[positions[0] : positions[-1] + 1]
    return values[positions]


def take_segments(offsets: Array, segments: Array) -> tuple[Array, Array]:
    """The entries of some segments, and their new offsets."""
    starts = offsets[segments]
    return ranges(starts, offsets[segments + 1] - starts)


def distinct(index: Array, size: int) -> Array:
    """The values of `index`, which are below `size`, in order."""
    if len(index) <= 1 or (index[0] < index[1] and index[-2] < index[-1] and (index[1:] > index[:-1]).all()):
        return index.copy()
    if len(index) * 32 < size:
        ordered = np.sort(index)
        return ordered[starts_of_runs(ordered)]
    seen = np.zeros(size, bool)
    seen[index] = True
    return seen.nonzero()[0]


def renumber(index: Array, kept: Array, size: int) -> Array:
    """Where each value of `index` stands in `kept`, which is sorted and holds them all."""
    if len(kept) == size:
        return index
    if len(index) * 256 < size:
        return np.searchsorted(kept, index)
    position = np.empty(size, np.int64)
    position[kept] = np.arange(len(kept))
    return position[index]


def found_among(index: Array, kept: Array, size: int) -> tuple[Array, Array]:
    """The entries of `index` whose values `kept` has, and where it has them. Values are below `size`."""
    places = np.zeros(size, np.int32)
    places[kept] = np.arange(1, len(kept) + 1)
    found = places[index]
    entries = found.nonzero()[0]
    return entries, found[entries] - 1


def starts_of_runs(ordered: Array) -> Array:
    """A mask of the entries that differ from the one before."""
    starts = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts


def stable_order(keys: Array) -> Array:
    """As a stable argsort of non-negative keys. Sorting packed values is several times faster."""
    bits = max(len(keys) - 1, 1).bit_length()
    if len(keys) < 512 or int(keys.max()) >> (63 - bits):
        return np.argsort(keys, kind="stable")
    packed = keys << bits
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def distinct_rows(columns: Sequence[Array]) -> tuple[Array, Array]:
    """The first row of each kind, in lexicographic order, and each row's kind. Columns are non-negative."""
    key = columns[0]
    if len(key) <= 1:
        return np.arange(len(key)), np.arange(len(key))
    for column in columns[1:]:
        size = int(column.max()) + 1
        if (int(key.max()) + 1) * size >= 1 << 62:
            key = distinct_rows([key])[1]
        key = key * size + column
    order = stable_order(key)
    starts = starts_of_runs(key[order])
    kinds = np.empty(len(key), np.int64)
    kinds[order] = np.cumsum(starts) - 1
    return order[starts], kinds


def groups_of(keys: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct key, in order, with the positions that hold it."""
    if len(keys) == 0:
        return
    least, most = int(keys.min()), int(keys.max())
    if least == most:
        yield least, np.arange(len(keys))
        return
    if most - least < _FEW_KEYS:
        for key in range(least, most + 1):
            if len(positions := (keys == key).nonzero()[0]):
                yield key, positions
        return
    order = stable_order(keys.astype(np.int64) - least)
    for positions in np.split(order, starts_of_runs(keys[order]).nonzero()[0][1:]):
        yield int(keys[positions[0]]), positions


def is_identity(index: Array, size: int) -> bool:
    """Whether `index`, whose values are below `size`, counts up through them all."""
    return len(index) == size and (size <= 1 or (index[0] == 0 and bool((index[1:] > index[:-1]).all())))


def is_uniform(index: Array) -> bool:
    return len(index) <= 1 or (index[0] == index[-1] and bool((index == index[0]).all()))


def mixed(bits: Array) -> Array:
    """The finaliser of splitmix64: sums of its results rarely collide. Checkpoints hold such sums."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    bits ^= bits >> np.uint64(31)
    return bits


class Growing:
    """An array that is added to at its end, in time that follows what is added."""

    def __init__(self, dtype: type[np.generic]) -> None:
        self._room: Array = np.zeros(0, dtype)
        self.array = self._room

    def extend(self, values: Sequence[Any] | Array) -> None:
        start, stop = len(self.array), len(self.array) + len(values)
        if stop > len(self._room):
            self._room = np.empty(max(stop, 2 * start), self._room.dtype)
            self._room[:start] = self.array
        self._room[start:stop] = values
        self.array = self._room[:stop]
