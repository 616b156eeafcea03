"""A ranking whose logit is `dot(Query, Item)`: each side is proved once, and one matrix product scores all.

link(R, X, Y) <= dot(asked(R, X), offered(Y)).
"""

from dataclasses import dataclass
from functools import cached_property
from itertools import permutations

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.grounding.ranking import RankingProver
from pyneuro.grounding.sets.frame import Goals
from pyneuro.ir.program import Call, Expression, Read
from pyneuro.ir.steps import Ask
from pyneuro.ir.terms import Variable
from pyneuro.language.source import Source
from pyneuro.model.graph import Graph
from pyneuro.model.model import Model

_DOTS = (Call("dot", (Read(0), Read(1))), Call("dot", (Read(1), Read(0))))


@dataclass(frozen=True, slots=True)
class Side:
    key: str  # a neural predicate
    positions: tuple[int, ...]  # of its arguments, among the query's or the item's


@dataclass(frozen=True, eq=False)
class Product:
    prover: RankingProver
    query: Side
    items: Array  # all of them, in the standard order
    item: Side

    @staticmethod
    def find(prover: RankingProver, queries: Goals) -> "Product | None":
        """None unless the output has just such a rule, and offers every query the same items."""
        if not (prover.offers_all and queries.worlds is None and len(queries)):
            return None
        value, asks = _only_rule(prover.source, prover.key)
        if value == Read(0) and [positions for _, positions in asks] == [tuple(range(prover.arity))]:
            value, asks = _only_rule(prover.source, asks[0][0])  # as for a template's predicate
        if value not in _DOTS or len(asks) != 2:
            return None
        item = prover.ranking.argument
        for (query, positions), (offered, own) in permutations(asks, 2):
            if own == (item,) and item not in positions:
                items = next(prover.candidates_in_pieces(queries.take(np.zeros(1, np.int64))))[1].items
                return Product(
                    prover, Side(query, tuple(k - (k > item) for k in positions)), items, Side(offered, (0,))
                )
        return None

    def _graph(self, side: Side, goals: Goals) -> Graph:
        atoms = Goals(len(goals), None, tuple(goals.arguments[k] for k in side.positions))
        grounded = self.prover.prove(atoms, np.full(len(atoms), side.key, object), side.key)
        return Graph.compile(self.prover.source.program, grounded)

    def of_queries(self, queries: Goals) -> Graph:
        return self._graph(self.query, queries)

    @cached_property
    def of_items(self) -> Graph:
        return self._graph(self.item, Goals(len(self.items), None, (self.items,)))


def _only_rule(source: Source, key: str) -> tuple[Expression | None, list[tuple[str, tuple[int, ...]]]]:
    """The value of a predicate that only reads neural atoms; and those, with their places in the head."""
    program, predicate = source.program, source.program.predicates[key]
    if len(predicate.rules) != 1 or predicate.activation != "identity":
        return None, []
    [body], values = (
        source.bodies.rules(key, (True,) * int(key.rpartition("/")[2])),
        program.rules[predicate.rules[0]].values,
    )
    variables = {each for each in body.head if isinstance(each, Variable)}
    asks = [step for step in body.steps if isinstance(step, Ask) and step.key in program.predicates]
    is_plain = len(values) == 1 and len(variables) == len(body.head) and len(asks) == len(body.steps)
    if not is_plain or not all(variables.issuperset(step.arguments) for step in asks):
        return None, []
    return values[0], [(step.key, tuple(map(body.head.index, step.arguments))) for step in asks]


def all_logits(queries: Tensor, items: Tensor) -> Array:
    """[queries * items]"""
    return np.asarray(
        torch.mm(queries, items.T).flatten().cpu().to(torch.promote_types(items.dtype, torch.float32))
    )


@dataclass(frozen=True, slots=True, eq=False)
class ProductBatch:
    """The items are the shared negatives, then the hits, and then the negatives of single queries."""

    queries: Graph
    items: Graph
    shared: int
    hit_owners: Array
    single_owners: Array
    not_negative: tuple[Array, Array]  # the query and the shared item of each hit among those

    @property
    def loss_count(self) -> int:
        return len(self.queries)

    def loss(self, model: Model) -> Tensor:
        """As `list_losses`, in the mean."""
        queries, items, index = model(self.queries), model(self.items), model.weights.place.index
        shared, own = items.split([self.shared, len(items) - self.shared])
        logits = queries @ shared.T
        logits[tuple(map(index, self.not_negative))] = torch.finfo(logits.dtype).min / 2
        owners = index(np.concatenate([self.hit_owners, self.single_owners]))
        hits, singles = (queries[owners] * own).sum(1).tensor_split([len(self.hit_owners)])
        of_hits, of_singles = owners.tensor_split([len(self.hit_owners)])
        rivals = logits.logsumexp(1)
        peaks = rivals.detach().scatter_reduce(0, of_singles, singles.detach(), "amax")
        sums = (rivals - peaks).exp().index_add(0, of_singles, (singles - peaks[of_singles]).exp())
        losses = F.softplus((peaks + sums.log())[of_hits] - hits)
        return (losses / of_hits.bincount()[of_hits]).sum() / len(queries)
