"""A ranking's batches for training. Each holds whole lists, whose negatives are drawn anew in every epoch."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from pyneuro.model.graph import Graph
from pyneuro.model.lists import runs_of
from pyneuro.model.products import ProductBatch
from pyneuro.training.batches import BATCHES_AN_EPOCH, FULL_BATCH_LIMIT
from pyneuro.training.ranking_products import SharedDraws
from pyneuro.training.ranking_queries import RankedQueries
from pyneuro.training.settings import Settings

_LARGEST_BATCH = 32_768  # atoms


class RankingBatches:
    """Each epoch's batches, without end. They follow from the seed and the epoch's number."""

    def __init__(self, queries: RankedQueries, settings: Settings, size: int | None) -> None:
        self._queries, self._draws, self._settings = queries, queries.draws, settings
        self.graph = self._draws.graph  # one that shows what the batches compute
        self.label_count = self._draws.atom_count  # in an epoch, with the negatives
        usual = math.ceil(self.label_count / BATCHES_AN_EPOCH)
        self.size = settings.batch_size or size or min(_LARGEST_BATCH, max(FULL_BATCH_LIMIT, usual))

    def __len__(self) -> int:
        return math.ceil(self.label_count / self.size)

    def __iter__(self) -> Iterator[Iterator[Graph | ProductBatch]]:
        return map(self._epoch, itertools.count())

    def _epoch(self, number: int) -> Iterator[Graph | ProductBatch]:
        random = np.random.default_rng([self._settings.seed, number])
        if isinstance(self._draws, SharedDraws):
            yield from self._draws.batches(self.size, self._settings.sample, random)
            return
        for graph, lists in self._draws.epoch(random):
            for run in runs_of(lists.sizes, self.size):
                batch = graph.select(
                    lists.take(run).items, self._settings.sample, int(random.integers(1 << 62))
                )
                batch.noted_in = self._queries.noted_in  # trained labels are recorded by query, not by atom
                yield batch
