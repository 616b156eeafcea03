"""The labels of a ranking, with a row for each query, so that every split keeps a query's atoms together."""

from functools import cached_property
from typing import final

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ir.forest import Queries
from pyneuro.model.graph import Graph
from pyneuro.model.query_set import Indices, QuerySet
from pyneuro.runtime.usage import Usage
from pyneuro.training.ranking_draws import Draws, draws_for, sample_of
from pyneuro.training.ranking_labels import Labels


@final
class RankedQueries(QuerySet):
    """Nothing is proved until `draws` or `sample` is wanted."""

    def __init__(self, labels: Labels, asked: Queries, positions: Array) -> None:
        super().__init__(labels.prover.source.program, asked, labels.prover.bound.column_types)
        self.all, self.positions = labels, positions  # in `all`

    @staticmethod
    def of(labels: Labels) -> "RankedQueries":
        prover, count = labels.prover, len(labels.texts)
        zeros, reasons = np.zeros(count, np.int64), np.full(count, "", object)
        examples, parts = prover.examples(labels.relevant.queries), labels.relevant.parts
        ones = {prover.key: np.ones(count)}
        asked = Queries(labels.texts, examples, (prover.key,), zeros, zeros, parts, reasons, ones)
        return RankedQueries(labels, asked, np.arange(count))

    def select(self, indices: Indices, sample: int | None = None, seed: int | None = None) -> "RankedQueries":
        chosen = self._positions(indices)
        return RankedQueries(self.all, self._queries_at(chosen), self.positions[chosen])

    @property
    def marks(self) -> Array:
        return self.all.marks[self.positions]

    @cached_property
    def draws(self) -> Draws:
        """Where training takes its lists from."""
        return draws_for(self.all, self.positions)

    @cached_property
    def sample(self) -> list[Graph]:
        """A fixed draw of bounded size, whose loss stops the training. Empty if no query has a contest."""
        return sample_of(self.all, self.positions)

    def usage(self) -> Usage:
        return self.draws.usage()
