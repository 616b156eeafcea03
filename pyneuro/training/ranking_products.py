"""Batches of a ranking that is a product. They share their negatives, which then cost one matrix product."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from pyneuro.arrays import owners_of
from pyneuro.grounding.sets.index import MISSING, Numbering
from pyneuro.model.lists import runs_of
from pyneuro.model.products import Product, ProductBatch
from pyneuro.runtime.usage import Usage
from pyneuro.training.ranking_labels import Labels
from pyneuro.training.ranking_offers import Offers

SHARED_DRAWS = 32  # a batch has so many times the output's `negatives`


class SharedDraws:
    def __init__(self, labels: Labels, product: Product, offers: Offers) -> None:
        self._negatives, self.graph = labels.prover.ranking.negatives, product.of_items
        asked = labels.relevant.queries.take(offers.queries)
        self._queries = product.of_queries(asked)
        rows = np.flatnonzero(self._queries.proved)
        self._offers = replace(offers.take(rows), queries=rows)
        self.atom_count = len(self._offers.hits) + len(rows) * self._negatives
        numbering = Numbering()
        numbering.add([product.items], len(product.items))
        # An item that a query names, as a link does its head, scores high by its embedding alone.
        self._named = [numbering.find([column], len(asked)) for column in asked.arguments]

    def usage(self) -> Usage:
        return Usage.join([self._queries.usage(), self.graph.usage()])

    def batches(self, size: int, sample: int | None, random: np.random.Generator) -> Iterator[ProductBatch]:
        shuffled, count = self._offers.take(random.permutation(len(self._offers))), len(self.graph)
        for run in runs_of(shuffled.hit_counts + self._negatives, size):
            own = shuffled.take(run)
            owners = owners_of(own.hit_offsets)
            shared = np.sort(random.choice(count, min(count, SHARED_DRAWS * self._negatives), replace=False))
            places = shared.searchsorted(own.hits).clip(max=len(shared) - 1)
            is_shared = shared[places] == own.hits
            named = np.concatenate([own.hits[:0], *(each[own.queries] for each in self._named)])
            namers = np.arange(len(named)) % len(run)
            is_single = (named != MISSING) & ~np.isin(named, shared)
            is_single &= ~np.isin(namers * count + named, owners * count + own.hits)
            items, seed = np.concatenate([shared, own.hits, named[is_single]]), int(random.integers(1 << 62))
            yield ProductBatch(
                self._queries.select(own.queries, sample, seed),
                self.graph.select(items, sample, seed),
                len(shared),
                owners,
                namers[is_single],
                (owners[is_shared], places[is_shared]),
            )
