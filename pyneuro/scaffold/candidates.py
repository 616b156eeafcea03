"""The items that a ranking chooses from: an entity's earlier items, and those that are popular."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array, distinct_rows, starts_of_runs

MOST_QUERIES = 4_000
GAIN = 1.05  # a later shortlist is taken only if it holds this many times as many of the items that came


@dataclass(frozen=True, slots=True)
class Shortlist:
    own: int  # of an entity's earlier items: the most frequent, and of those the latest
    popular: int  # of the items with the most rows
    periods: int  # in so many horizons before the cut-off


SHORTLISTS = [Shortlist(*sizes, periods) for sizes in ((50, 20), (20, 50), (0, 70)) for periods in (1, 8)]


class Candidates:
    """At one time and for some entities, from the rows that count, which are in the order of time.

    A pair of an entity and an item is one number.
    """

    def __init__(
        self, times: Array, owners: Array, items: Array, now: float, horizon: float, entities: Array
    ) -> None:
        self._times, self._items, self._now, self._horizon = times, items, now, horizon
        self._entities, self._size = entities, int(items.max()) + 1
        self._stop, end = times.searchsorted([now, now + horizon])
        rows = np.flatnonzero(np.isin(owners[:end], entities))
        pairs = owners[rows] * self._size + items[rows]
        self._coming = np.unique(pairs[rows >= self._stop])
        self._own, self._places = self._ranked(pairs[rows < self._stop][::-1])

    def _ranked(self, pairs: Array) -> tuple[Array, Array]:
        """The different ones of pairs that come latest first, and each one's place among its entity's."""
        if not len(pairs):
            return pairs, pairs
        latest, kinds = distinct_rows([pairs])
        own = pairs[latest]
        own = own[np.lexsort((latest, -np.bincount(kinds), own // self._size))]
        is_first = starts_of_runs(own // self._size)
        return own, np.arange(len(own)) - np.flatnonzero(is_first)[is_first.cumsum() - 1]

    def labelled(self, shortlist: Shortlist) -> tuple[Array, Array, Array]:
        """Each candidate's entity and item, and 1 if it comes within the horizon."""
        since = self._times.searchsorted(self._now - shortlist.periods * self._horizon)
        counts = np.bincount(self._items[since : self._stop])
        popular = np.argsort(-counts, kind="stable")[: min(shortlist.popular, np.count_nonzero(counts))]
        common = self._entities[:, None] * self._size + popular
        pairs = np.union1d(common, self._own[self._places < shortlist.own])
        return pairs // self._size, pairs % self._size, np.isin(pairs, self._coming).astype(np.float64)


def best_shortlist(training: Iterable[Candidates]) -> Shortlist:
    found = np.sum([[each.labelled(size)[2].sum() for size in SHORTLISTS] for each in training], axis=0)
    return SHORTLISTS[int(np.argmax(found * GAIN >= found.max()))]
