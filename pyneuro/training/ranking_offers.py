"""Queries with their candidates, and draws of negatives whose cost does not grow with the candidates."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array, offsets_of, owners_of, ranges, stable_order, take_segments
from pyneuro.grounding.ranking import Candidates
from pyneuro.grounding.sample import choose
from pyneuro.grounding.sets.index import Index
from pyneuro.model.lists import Lists


@dataclass(frozen=True, slots=True, eq=False)
class Offers:
    """The relevant candidates of a query are its hits. The others are its negatives."""

    queries: Array  # [queries] positions among all the labelled ones
    candidates: Candidates
    hit_offsets: Array  # [queries + 1]
    hits: Array  # places among a query's own candidates, in order

    @staticmethod
    def of(queries: Array, candidates: Candidates, items: Array, begins: Array, ends: Array) -> "Offers":
        """The relevant items of query q are items[begins[q] : ends[q]]."""
        filled = candidates.sizes > 0
        starts, firsts = np.unique(candidates.starts[filled], return_index=True)
        sizes = candidates.sizes[filled][firsts]
        listed = ranges(starts, sizes)[0]
        entries, offsets = ranges(begins[queries], ends[queries] - begins[queries])
        owners = owners_of(offsets)
        index = Index([starts.repeat(sizes), candidates.items[listed]], len(listed))
        places, matches = index.spans([candidates.starts[owners], items[entries]], len(entries))
        found = np.flatnonzero((matches > 0) & filled[owners])
        hits = listed[index.rows(places[found])] - candidates.starts[owners[found]]
        return Offers(
            queries, candidates, offsets_of(np.bincount(owners[found], minlength=len(queries))), hits
        )

    @staticmethod
    def of_lists(lists: Lists) -> "Offers":
        hits = np.flatnonzero(lists.relevant) - lists.offsets[lists.owners[lists.relevant]]
        candidates = Candidates(lists.offsets[:-1], lists.sizes, lists.items)
        return Offers(lists.queries, candidates, offsets_of(lists.count(lists.relevant)), hits)

    @staticmethod
    def joined(pieces: Sequence["Offers"]) -> "Offers":
        own = [piece.candidates for piece in pieces]
        shifts = offsets_of(np.array([len(each.items) for each in own]))
        candidates = Candidates(
            np.concatenate([each.starts + shift for each, shift in zip(own, shifts, strict=False)]),
            np.concatenate([each.sizes for each in own]),
            np.concatenate([each.items for each in own]),
        )
        queries, counts, hits = (
            np.concatenate(same)
            for same in zip(*((p.queries, p.hit_counts, p.hits) for p in pieces), strict=True)
        )
        return Offers(queries, candidates, offsets_of(counts), hits)

    def __len__(self) -> int:
        return len(self.queries)

    @property
    def hit_counts(self) -> Array:
        return np.diff(self.hit_offsets)

    def take(self, rows: Array) -> "Offers":
        entries, offsets = take_segments(self.hit_offsets, rows)
        return Offers(self.queries[rows], self.candidates.take(rows), offsets, self.hits[entries])

    def contested(self) -> "Offers":
        """The queries that have both a hit and a negative. The others teach nothing."""
        return self.take(np.flatnonzero((self.hit_counts > 0) & (self.hit_counts < self.candidates.sizes)))

    def marked(self, lists: Lists) -> Lists:
        """The lists of all the candidates, with the hits as their relevant atoms."""
        relevant = lists.relevant.copy()
        relevant[lists.offsets[owners_of(self.hit_offsets)] + self.hits] = True
        return replace(lists, relevant=relevant)

    def drawn_sizes(self, hits: int, negatives: int) -> Array:
        counts = self.hit_counts
        return np.asarray(np.minimum(counts, hits) + np.minimum(self.candidates.sizes - counts, negatives))

    def drawn(self, hits: int, negatives: int, random: np.random.Generator) -> Lists:
        """At most so many of each query's hits and negatives, drawn evenly and without replacement."""
        counts, of_hits = self.hit_counts, owners_of(self.hit_offsets)
        kept = choose(self.hit_offsets[:-1], counts, hits, random)

        # Number all the negatives end to end. One's place is its own number plus the hits before it.
        firsts = offsets_of(self.candidates.sizes - counts)
        numbers = np.sort(choose(firsts[:-1], np.diff(firsts), negatives, random))
        of_negatives = firsts.searchsorted(numbers, "right") - 1
        before_hits = firsts[of_hits] + self.hits - (np.arange(len(of_hits)) - self.hit_offsets[of_hits])
        skipped = before_hits.searchsorted(numbers, "right") - self.hit_offsets[of_negatives]

        owners = np.concatenate([of_hits[kept], of_negatives])
        places = np.concatenate([self.hits[kept], numbers - firsts[of_negatives] + skipped])
        order = stable_order(owners)
        items = self.candidates.items[(self.candidates.starts[owners] + places)[order]]
        return Lists(self.queries, offsets_of(self.drawn_sizes(hits, negatives)), items, order < len(kept))
