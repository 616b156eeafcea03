"""Labelled queries that every rank knows, and whose proofs are each on one rank.

Knowing all the labels lets every rank draw the splits and batches that a lone process would.
"""

from collections.abc import Sequence
from typing import final

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data import Data
from pyneuro.errors import TrainingError
from pyneuro.grounding.ground import Way
from pyneuro.ir.forest import QUERY_ARRAYS, Queries
from pyneuro.model.graph import Graph
from pyneuro.model.marks import with_one_source
from pyneuro.model.model import Model
from pyneuro.model.query_set import Indices, QuerySet
from pyneuro.ranks import everywhere, rank, size
from pyneuro.runtime.usage import Usage

ELSEWHERE = -1


@final
class ShardedGraph(QuerySet):
    """`local` is the graph that this rank runs. All ranks must select alike, so with the same seeds."""

    def __init__(self, asked: Queries, local: Graph, local_rows: Array, marks: Array) -> None:
        super().__init__(local.program, asked, local.column_types)
        self._marks = marks
        self.local = local
        self._local_rows = local_rows  # each query's position in `local`, or ELSEWHERE

    @property
    def marks(self) -> Array:
        return self._marks

    def select(self, indices: Indices, sample: int | None = None, seed: int | None = None) -> "ShardedGraph":
        chosen = self._positions(indices)
        rows = self._local_rows[chosen]
        here = rows != ELSEWHERE
        local = self.local.select(rows[here], sample, seed)
        local_rows = np.where(here, np.cumsum(here) - 1, ELSEWHERE)
        return ShardedGraph(self._queries_at(chosen), local, local_rows, self._marks[chosen])


def ground(
    model: Model,
    data: Data | Graph | None = None,
    *,
    progress: bool = False,
    fix_members: bool = True,
    prover: Way = "auto",
) -> ShardedGraph:
    """Ground this rank's share of the labelled atoms. Every rank calls this, with all the data."""
    own: list[Graph] = []

    def ground_share() -> tuple[Queries, object]:
        whole: object
        if isinstance(data, Graph):
            data.require_rules(model.program)
            own.append(data.select(np.array_split(np.arange(len(data)), size())[rank()]).trimmed())
            whole = len(data)
        else:
            shown = progress and rank() == 0
            own.append(
                model.ground(data, progress=shown, fix_members=False, share=(rank(), size()), prover=prover)
            )
            whole = data and data.counts()
        return own[0].asked, (model.program.fingerprint, model.program.context, whole)

    shares, given = zip(*everywhere(ground_share), strict=True)
    if any(each != given[0] for each in given):
        raise TrainingError("the ranks were given different rules or data: give each one all the data")
    local = own[0]
    asked = _joined(shares)
    start = sum(len(share.atoms) for share in shares[: rank()])
    rows = np.full(len(asked.atoms), ELSEWHERE)
    rows[start : start + len(local)] = np.arange(len(local))
    if fix_members and asked.labels and not model.weights.fixed:
        model.fix_provisionally(Usage.join(everywhere(local.usage)))
    return ShardedGraph(asked, local, rows, with_one_source(np.concatenate(everywhere(lambda: local.marks))))


def _joined(shares: Sequence[Queries]) -> Queries:
    """End to end. The atoms are those of different forests, and say only whether a query has a proof."""
    keys = tuple(dict.fromkeys(key for share in shares for key in share.keys))
    numbers = [np.array([keys.index(key) for key in each.keys], np.int64)[each.predicates] for each in shares]
    labels = {key: [share.labels[key] for share in shares if key in share.labels] for key in keys}
    arrays = {name: np.concatenate([getattr(share, name) for share in shares]) for name in QUERY_ARRAYS}
    arrays["predicates"] = np.concatenate(numbers)
    return Queries(
        keys=keys, labels={key: np.concatenate(own) for key, own in labels.items() if own}, **arrays
    )
