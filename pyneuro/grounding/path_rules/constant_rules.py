"""Rules with constants. A graph has millions, so they are counted from its facts as queries need them.

    ahead:  lives(X, paris) :- works(X, louvre).    for the query lives(ann, Y), where ann works there
    back:   the same rule, for the query inverse(lives)(paris, Y), where Y works there

A rule's *cases* are the entities that its body holds for, and it is *right* about those with its head.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pyneuro.arrays import Array, found_among, owners_of
from pyneuro.grounding.path_rules.edges import NOTHING, Asked, Edges

DOUBT = 5  # cases in which a rule is taken to be wrong, before any is counted
_LEAST_RIGHT = 2


@dataclass(frozen=True, slots=True, eq=False)
class Uses:
    """An entry for each rule that applies to each of some cells."""

    cells: Array  # positions among them
    properties: Array  # the rule's body
    right: Array
    cases: Array

    @property
    def confidences(self) -> Array:
        return np.asarray(self.right / (self.cases + DOUBT).astype(np.float32))

    def where(self, mask: Array) -> "Uses":
        return Uses(self.cells[mask], self.properties[mask], self.right[mask], self.cases[mask])


def supports(edges: Edges, step: int) -> sparse.csr_array:
    """[properties, nodes] how many holders of each property have this step to each node."""
    ends = edges.of_step(step)
    sources = np.diff(ends.indptr).nonzero()[0]
    counts = edges.properties.of_nodes[sources].T.tocsr() @ ends[sources]
    counts.data[counts.data < _LEAST_RIGHT] = 0
    counts.eliminate_zeros()
    return counts


def ahead(edges: Edges, counts: sparse.csr_array, asked: Asked, cells: Array) -> Uses:
    """The rules whose constant is a cell's node. `counts` are the step's `supports`."""
    held = edges.properties.of_nodes[asked.sources]
    queries, properties = owners_of(held.indptr), held.indices
    is_shown = edges.properties.rows[properties] != _row_to(edges, asked.step, asked.hidden[queries])
    queries, properties = queries[is_shown], properties[is_shown]
    offered = counts[properties]
    rows = owners_of(offered.indptr)
    reached = (queries * edges.nodes)[rows] + offered.indices
    kept, places = found_among(reached, cells, len(asked) * edges.nodes)
    rows = rows[kept]
    right = offered.data[kept] - (offered.indices[kept] == asked.hidden[queries[rows]])
    return _uses(edges, places, properties[rows], right)


def back(edges: Edges, asked: Asked, cells: Array) -> Uses:
    """The rules whose constant is the query's source. The cells are in the order of their queries."""
    queries, ends = edges.known(asked)
    known = sparse.csr_array((np.ones(len(ends), np.float32), (queries, ends)), (len(asked), edges.nodes))
    counts, held = known @ edges.properties.of_nodes, edges.properties.of_nodes[cells % edges.nodes]
    bounds = held.indptr[(cells // edges.nodes).searchsorted(np.arange(len(asked) + 1))]
    right, room = np.zeros(held.nnz, np.float32), np.zeros(counts.shape[1], np.float32)
    for query in (np.bincount(queries) >= _LEAST_RIGHT).nonzero()[0]:
        own, entries = slice(*counts.indptr[query : query + 2]), slice(*bounds[query : query + 2])
        room[counts.indices[own]] = counts.data[own]
        right[entries] = room[held.indices[entries]]
        room[counts.indices[own]] = 0
    kept = (right >= _LEAST_RIGHT).nonzero()[0]
    uses = _uses(edges, held.indptr.searchsorted(kept, "right") - 1, held.indices[kept], right[kept])
    sources = asked.sources[cells // edges.nodes][uses.cells]
    return uses.where(edges.properties.rows[uses.properties] != _row_to(edges, asked.step ^ 1, sources))


def _row_to(edges: Edges, step: int, constants: Array) -> Array:
    """As in `Properties.rows`."""
    return np.where(constants == NOTHING, NOTHING, (step ^ 1) * edges.nodes + constants)


def _uses(edges: Edges, cells: Array, properties: Array, right: Array) -> Uses:
    return Uses(cells, properties, right, edges.properties.holders[properties]).where(right >= _LEAST_RIGHT)
