"""Stored facts as columns of codes, with an index for each set of arguments that a step gives."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyneuro.arrays import Array, offsets_of, owners_of, ranges, stable_order
from pyneuro.grounding.constants import Constants
from pyneuro.grounding.sets.frame import Goals
from pyneuro.grounding.sets.index import Index

_ROWS_AT_ONCE = 1 << 22  # a larger join is built, and run through the steps after it, in pieces


@dataclass(frozen=True, slots=True, eq=False)
class Matches:
    """For each goal, the facts that it matches: `sizes` of them, from `starts` on in an order."""

    starts: Array
    sizes: Array
    order: "Index | ValueOrder | None"  # None: the facts' own

    @property
    def total(self) -> int:
        return int(self.sizes.sum())

    def pieces(self) -> Iterator[tuple[Array | None, Array]]:
        """The goal and the fact of each match. None stands for each goal once."""
        sizes = self.sizes
        if sizes.max(initial=0) <= 1:
            goals = None if sizes.all() else sizes.nonzero()[0]
            yield goals, self._rows(self.starts if goals is None else self.starts[goals])
            return
        offsets, first = offsets_of(sizes), 0
        while first < len(sizes):
            stop = max(int(offsets.searchsorted(offsets[first] + _ROWS_AT_ONCE, "right")) - 1, first + 1)
            goals = np.repeat(np.arange(first, stop), sizes[first:stop])
            yield goals, self._rows(ranges(self.starts[first:stop], sizes[first:stop])[0])
            first = stop

    def _rows(self, places: Array) -> Array:
        return places if self.order is None else self.order.rows(places)


class ValueOrder:
    """The facts of each group of an index, sorted by the number in one column."""

    def __init__(self, index: Index, numbers: Array) -> None:
        self.index = index
        self._values, ranks = np.unique(index.rows_in_order(numbers), return_inverse=True)
        keys = owners_of(index.offsets) * len(self._values) + ranks
        self._order = stable_order(keys)
        self._keys = keys[self._order]

    def rows(self, places: Array) -> Array:
        return self.index.rows(self._order[places])

    def between(self, groups: Array, low: Array | None, high: Array | None) -> Matches:
        """The facts of each group whose number is at least `low` and at most `high`."""
        first = groups * len(self._values)
        starts, stops = self.index.offsets[groups], self.index.offsets[1:][groups]
        if low is not None:
            starts = self._keys.searchsorted(first + self._values.searchsorted(low, "left"))
        if high is not None:
            stops = self._keys.searchsorted(first + self._values.searchsorted(high, "right"))
        return Matches(starts, (stops - starts).clip(min=0), self)


@dataclass(frozen=True, slots=True, eq=False)
class Table:
    """Distinct facts of one predicate: either those that hold in every world, or those of single worlds."""

    count: int
    worlds: Array | None
    columns: Sequence[Array]
    value_rows: Array | None = None
    hidden: Array | None = None  # value rows, in order, whose facts were removed. The indexes still have them
    derived: dict[object, Any] = field(default_factory=dict)  # the joins and rankings that are built on it
    _indexes: dict[tuple[int, ...], Index] = field(default_factory=dict)
    _orders: dict[tuple[tuple[int, ...], int], ValueOrder | None] = field(default_factory=dict)

    def index(self, positions: tuple[int, ...]) -> Index:
        if positions not in self._indexes:
            keyed = Goals(self.count, self.worlds, tuple(self.columns[k] for k in positions))
            self._indexes[positions] = Index(keyed.columns, self.count)
        return self._indexes[positions]

    def value_order(
        self, positions: tuple[int, ...], ordered: int, constants: Constants
    ) -> ValueOrder | None:
        """None unless the column holds only numbers."""
        if (positions, ordered) not in self._orders:
            numbers = constants.numbers(self.columns[ordered])
            order = None if np.isnan(numbers).any() else ValueOrder(self.index(positions), numbers)
            self._orders[positions, ordered] = order
        return self._orders[positions, ordered]

    def key_columns(self, goals: Goals) -> Sequence[Array]:
        return goals.arguments if self.worlds is None else goals.columns

    def matches(self, positions: tuple[int, ...], goals: Goals) -> Matches:
        index = self.index(positions)
        return Matches(*index.spans(self.key_columns(goals), len(goals)), index)

    def rows_of_one(self, positions: tuple[int, ...], goal: Goals) -> Array:
        """The facts that one goal matches, in a fraction of the time that `matches` takes for it."""
        index = self.index(positions)
        [group] = index.groups(self.key_columns(goal), 1).tolist()
        [(_, rows)] = self.shown([(None, index.rows(np.arange(*index.offsets[group : group + 2].tolist())))])
        return rows

    def shown(self, pieces: Iterable[tuple[Array | None, Array]]) -> Iterator[tuple[Array | None, Array]]:
        """The pieces of some matches, without the hidden facts."""
        for goals, rows in pieces:
            if self.hidden is None or self.value_rows is None:
                yield goals, rows
                continue
            own = self.value_rows[rows]
            places = self.hidden.searchsorted(own).clip(max=len(self.hidden) - 1)
            kept = (self.hidden[places] != own).nonzero()[0]
            yield kept if goals is None else goals[kept], rows[kept]
