"""A knowledge graph as sparse matrices.

A *step* is a relation in one direction: 2r follows relation r, and 2r + 1 goes against it. So `step ^ 1`
is the opposite step.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from pyneuro.arrays import Array, owners_of
from pyneuro.errors import LimitError

NOTHING = -1
MOST_ROWS = 500_000_000  # steps times nodes


def in_both_directions(triples: Array) -> Array:
    """[facts, 3] of head, relation and tail, as [2 facts, 3] of source, step and end."""
    heads, relations, tails = triples.T
    ahead, back = np.stack([heads, 2 * relations, tails], 1), np.stack([tails, 2 * relations + 1, heads], 1)
    return np.concatenate([ahead, back])


def marks(rows: Array, columns: Array, shape: tuple[int, int]) -> sparse.csr_array:
    """A matrix with a 1 at each of these places."""
    places = rows.astype(np.int32), columns.astype(np.int32)
    matrix = sparse.csr_array((np.ones(len(rows), np.float32), places), shape=shape)
    matrix.data[:] = 1
    return matrix


@dataclass(frozen=True, slots=True, eq=False)
class Asked:
    """Queries with one step: where does it lead from each source?"""

    step: int
    sources: Array
    hidden: Array  # for each, the end of an edge that is taken to be missing, or NOTHING

    @staticmethod
    def of(step: int, sources: Array) -> "Asked":
        return Asked(step, sources, np.full(len(sources), NOTHING))

    def __len__(self) -> int:
        return len(self.sources)

    def take(self, rows: Array | slice) -> "Asked":
        return Asked(self.step, self.sources[rows], self.hidden[rows])


class Edges:
    """In each matrix, row `step * nodes + source` has the ends of that step from that source."""

    def __init__(self, triples: Array, nodes: int, relations: int) -> None:
        self.nodes, self.steps = nodes, 2 * relations
        if nodes * self.steps > MOST_ROWS:
            raise LimitError(
                f"the graph has {nodes:,} entities and {relations:,} relations, and path rules take at most"
                f" {MOST_ROWS // 2:,} of the one times the other: leave out rare relations"
            )
        sources, steps, ends = in_both_directions(triples).T
        self.ends = marks(steps * nodes + sources, ends, (self.steps * nodes, nodes))
        self.degrees = np.diff(self.ends.indptr)
        self.chances = self.ends.copy()  # of a walker who picks evenly among a row's edges
        self.chances.data /= self.degrees.repeat(self.degrees)
        rows = self.degrees.nonzero()[0]
        places = (rows % nodes).astype(np.int32), (rows // nodes).astype(np.int32)
        self.by_node = sparse.csr_array((self.degrees[rows], places), shape=(nodes, self.steps))
        self.totals = self.by_node.sum(1)

    def of_step(self, step: int) -> sparse.csr_array:
        return self.ends[step * self.nodes : (step + 1) * self.nodes]

    def degree(self, step: int, nodes: Array) -> Array:
        return self.degrees[step * self.nodes + nodes]

    def known(self, asked: Asked) -> tuple[Array, Array]:
        """The query and the end of each edge that answers one, but for the hidden edges."""
        found = self.ends[asked.step * self.nodes + asked.sources]
        queries = owners_of(found.indptr)
        is_shown = found.indices != asked.hidden[queries]
        return queries[is_shown], found.indices[is_shown]

    def has(self, step: int | Array, sources: Array, ends: Array) -> Array:
        return np.asarray(self.ends[step * self.nodes + sources, ends] > 0) if len(ends) else ends > 0

    @cached_property
    def properties(self) -> "Properties":
        rows = (self.degrees >= 3).nonzero()[0]
        holders = self.ends[rows]
        return Properties(rows, self.degrees[rows], holders.T.tocsr())


@dataclass(frozen=True, slots=True, eq=False)
class Properties:
    """Having an edge of some step to some constant, where at least three nodes do."""

    rows: Array  # [properties] the row of the opposite step from the constant, which lists the holders
    holders: Array  # [properties] how many they are
    of_nodes: sparse.csr_array  # [nodes, properties]
