"""The items that a ranking chooses from: an entity's earlier items, and those that are popular."""

import numpy as np

from pyneuro.arrays import Array, distinct_rows, starts_of_runs

MOST_QUERIES = 4_000
OWN = 50  # of an entity's earlier items: the most frequent, and of those the latest
POPULAR = 20  # the items with the most rows in the last horizon


class Candidates:
    """At one time, from the rows that count, which are in the order of time."""

    def __init__(self, times: Array, owners: Array, items: Array, now: float, horizon: float) -> None:
        self._owners, self._items = owners, items.astype(np.int64)
        self._since, self._now, self._end = times.searchsorted([now - horizon, now, now + horizon])

    def of(self, entities: Array) -> tuple[Array, Array, Array]:
        """Pairs of one of these entities and a candidate, and 1 for each that comes within the horizon."""
        size = int(self._items.max()) + 1
        popular = self._popular()
        common = (entities[:, None] * size + popular).ravel()
        owners, items = self._own(entities)
        pairs = np.union1d(common, owners * size + items)
        later = slice(self._now, self._end)
        comes = np.isin(pairs, self._owners[later] * size + self._items[later])
        return pairs // size, pairs % size, comes.astype(np.float64)

    def _popular(self) -> Array:
        counts = np.bincount(self._items[self._since : self._now])
        return np.argsort(-counts, kind="stable")[: min(POPULAR, np.count_nonzero(counts))]

    def _own(self, entities: Array) -> tuple[Array, Array]:
        rows = np.flatnonzero(np.isin(self._owners[: self._now], entities))[::-1]
        if not len(rows):
            return rows, rows
        latest, kinds = distinct_rows([self._owners[rows], self._items[rows]])
        rows = rows[latest]
        rows = rows[np.lexsort((-rows, -np.bincount(kinds), self._owners[rows]))]
        starts = np.flatnonzero(is_start := starts_of_runs(self._owners[rows]))
        rows = rows[np.arange(len(rows)) - starts[is_start.cumsum() - 1] < OWN]
        return self._owners[rows], self._items[rows]
