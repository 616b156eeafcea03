"""Count each fact once, and sort facts by world."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array, distinct_rows, stable_order, starts_of_runs
from pyneuro.data.relation import COMMON, atom_codes, codes

_FEWEST_TO_HASH = 1000  # rows
_ROWS_IN_CACHE = 1 << 15
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True, slots=True, weakref_slot=True, eq=False)
class Layer:
    """Distinct facts of one predicate: the common ones, then each world's."""

    columns: tuple[Array, ...]
    offsets: Array  # world w has offsets[w + 1] : offsets[w + 2], and worlds past the end have nothing
    rows: Array  # [facts] the row that gave each

    @staticmethod
    def of(columns: Sequence[Array], worlds: Array, rows: Array, world_count: int = 0) -> "Layer":
        if (worlds[1:] < worlds[:-1]).any():
            order = stable_order(worlds + 1)
            columns, worlds, rows = [column[order] for column in columns], worlds[order], rows[order]
        last = max(world_count - 1, worlds[-1] if len(worlds) else COMMON)
        return Layer(tuple(columns), worlds.searchsorted(np.arange(COMMON, last + 2)), rows)

    def span(self, world: int) -> slice:
        bounds = self.offsets[world + 1 : world + 3].tolist()
        return slice(*bounds) if len(bounds) == 2 else slice(0, 0)


@dataclass(frozen=True, slots=True, eq=False)
class Repeats:
    rows: Array  # those that give a fact again, in order
    firsts: Array  # for each, the first row that gave it
    made_common: Array  # first rows that are in one world, while a later row has the fact in all

    def without(self, columns: Sequence[Array], worlds: Array) -> tuple[list[Array], Array, Array]:
        """The columns, worlds and rows of the distinct facts."""
        if not len(self.rows):
            return list(columns), worlds, np.arange(len(worlds))
        if len(self.made_common):
            worlds = worlds.copy()
            worlds[self.made_common] = COMMON
        is_first = np.ones(len(worlds), bool)
        is_first[self.rows] = False
        return [column[is_first] for column in columns], worlds[is_first], is_first.nonzero()[0]


def find_repeats(columns: Sequence[Array], worlds: Array) -> Repeats:
    """A fact that is common to all worlds is the same fact inside one."""
    if len(worlds) < _FEWEST_TO_HASH:
        rows = np.arange(len(worlds))
    elif any(column.dtype == np.int64 and _rises(column) for column in columns):
        rows = np.zeros(0, np.int64)  # and no text need be looked at
    else:
        columns = [codes(column) if column.dtype == object else column.view(np.int64) for column in columns]
        rows = _alike(columns if worlds.min() == COMMON else [worlds, *columns], len(worlds))
        columns, worlds = [column[rows] for column in columns], worlds[rows]
    if len(rows) < 2:
        return Repeats(rows[:0], rows[:0], rows[:0])
    atoms = atom_codes(columns, len(rows))
    is_common = np.zeros(len(rows), bool)
    is_common[atoms[worlds == COMMON]] = True
    first, kinds = distinct_rows([np.where(is_common[atoms], COMMON, worlds) + 1, atoms])
    again = (first[kinds] != np.arange(len(rows))).nonzero()[0]
    made_common = first[is_common[atoms[first]] & (worlds[first] != COMMON)]
    return Repeats(rows[again], rows[first[kinds[again]]], rows[made_common])


def _rises(column: Array) -> bool:
    """A column that does not rise mostly shows that at its start."""
    return all((own[1:] > own[:-1]).all() for own in (column[:_FEWEST_TO_HASH], column))


def _alike(columns: Sequence[Array], count: int) -> Array:
    """Every row that equals another, and a few more. Short hashes sort several times faster than rows."""
    if any(map(_rises, columns)):
        return np.zeros(0, np.int64)
    hashes = np.empty(count, np.uint32)
    for start in range(0, count, _ROWS_IN_CACHE):
        piece = slice(start, start + _ROWS_IN_CACHE)
        wide = np.zeros(len(hashes[piece]), np.uint64)
        for column in columns:
            wide ^= column[piece].view(np.uint64)
            wide *= _GOLDEN
            wide ^= wide >> np.uint64(32)
        hashes[piece] = wide * _GOLDEN >> np.uint64(32)
    ordered = np.sort(hashes)
    shared = ordered[~starts_of_runs(ordered)]
    bits = min(len(shared).bit_length() + 7, count.bit_length() + 2, 32)
    is_shared = np.zeros(1 << bits, bool)
    is_shared[shared >> np.uint32(32 - bits)] = True
    return is_shared[hashes >> np.uint32(32 - bits)].nonzero()[0]
