"""The logits of all the candidates of a ranking's queries, a chunk at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.grounding.ranking import Candidates, RankingProver
from pyneuro.grounding.sets.frame import Goals
from pyneuro.model.lists import ATOMS_A_CHUNK, Lists, logits_of, prove_lists, runs_of
from pyneuro.model.model import Model
from pyneuro.model.products import Product, all_logits
from pyneuro.runtime.modes import evaluating

_PRODUCTS_A_CHUNK = 4_000_000


@dataclass(frozen=True, slots=True, eq=False)
class Scored:
    run: Array  # positions among the queries that were given
    lists: Lists
    proved: Array  # [atoms]
    logits: Array  # [atoms] NaN without a proof


class Scorer:
    def __init__(self, model: Model, prover: RankingProver, queries: Goals, texts: Array) -> None:
        self._model, self._prover, self._queries, self._texts = model, prover, queries, texts
        self._product = Product.find(prover, queries)
        self.missing: dict[str, None] = {}  # the members that the candidates use, and that read as zeros

    def chunks(self, positions: Array, candidates: Candidates) -> Iterator[Scored]:
        """For the queries at these positions."""
        if self._product is not None and len(self._product.items):
            yield from self._by_product(self._product, positions, candidates)
            return
        for run in runs_of(candidates.sizes, ATOMS_A_CHUNK):
            lists = Lists.whole(positions[run], candidates.take(run))
            if not len(lists.items):
                yield Scored(run, lists, np.zeros(0, bool), np.zeros(0))
                continue
            graph = prove_lists(self._prover, self._queries, self._texts, lists)
            self.missing |= dict.fromkeys(self._model.missing_members(graph))
            yield Scored(run, lists, graph.proved, logits_of(self._model, graph))

    def _by_product(self, product: Product, positions: Array, candidates: Candidates) -> Iterator[Scored]:
        graphs = product.of_queries(self._queries.take(positions)), product.of_items
        with evaluating(self._model):
            queries, items = map(self._model, graphs)
        self.missing |= dict.fromkeys(name for graph in graphs for name in self._model.missing_members(graph))
        for run in runs_of(candidates.sizes, _PRODUCTS_A_CHUNK):
            count = len(run) * len(items)
            offsets = np.arange(len(run) + 1) * len(items)
            lists = Lists(positions[run], offsets, np.tile(product.items, len(run)), np.zeros(count, bool))
            proved = np.outer(graphs[0].proved[run], graphs[1].proved).ravel()
            yield Scored(run, lists, proved, all_logits(queries[run], items))
