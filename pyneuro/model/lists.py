"""A ranking's lists: for each of some queries, some of its candidates. They are proved a chunk at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from pyneuro.arrays import Array, offsets_of, owners_of, ranges, take_segments
from pyneuro.compiler.schedule import GroundCycle
from pyneuro.grounding.ranking import Candidates, RankingProver
from pyneuro.grounding.sets.frame import Goals
from pyneuro.model.graph import Graph
from pyneuro.model.grounding import ground_and_compile
from pyneuro.model.model import Model
from pyneuro.runtime.modes import evaluating

ATOMS_A_CHUNK = 200_000


@dataclass(frozen=True, slots=True, eq=False)
class Lists:
    queries: Array  # [lists] positions among some queries
    offsets: Array  # [lists + 1]
    items: Array  # [atoms]
    relevant: Array  # [atoms] booleans

    @staticmethod
    def whole(queries: Array, candidates: Candidates) -> "Lists":
        """All the candidates, none of them marked as relevant."""
        entries, offsets = ranges(candidates.starts, candidates.sizes)
        return Lists(queries, offsets, candidates.items[entries], np.zeros(len(entries), bool))

    @staticmethod
    def joined(pieces: Sequence["Lists"]) -> "Lists":
        queries, sizes, items, relevant = (
            np.concatenate(same)
            for same in zip(*((p.queries, p.sizes, p.items, p.relevant) for p in pieces), strict=True)
        )
        return Lists(queries, offsets_of(sizes), items, relevant)

    @property
    def sizes(self) -> Array:
        return np.diff(self.offsets)

    @property
    def owners(self) -> Array:
        """[atoms] each one's list."""
        return owners_of(self.offsets)

    def count(self, mask: Array) -> Array:
        """[lists] how many of its atoms are in the mask."""
        return np.diff(offsets_of(mask)[self.offsets])

    def take(self, rows: Array) -> "Lists":
        entries, offsets = take_segments(self.offsets, rows)
        return Lists(self.queries[rows], offsets, self.items[entries], self.relevant[entries])

    def where(self, mask: Array) -> "Lists":
        """The same lists, with only these atoms."""
        return Lists(self.queries, offsets_of(self.count(mask)), self.items[mask], self.relevant[mask])


def runs_of(sizes: Array, most: int) -> Iterator[Array]:
    """The positions in order, cut into runs of nearly equal sums, which are at most about `most`."""
    offsets = offsets_of(sizes)
    count = max(1, -(-int(offsets[-1]) // most))
    cuts = offsets.searchsorted(offsets[-1] * np.arange(1, count) // count)
    return (np.arange(*span) for span in pairwise(np.unique([0, *cuts, len(sizes)]).tolist()))


def prove_lists(prover: RankingProver, queries: Goals, texts: Array, lists: Lists) -> Graph:
    """A graph with a row for each atom, which has the text of its query and a label [list, is relevant]."""
    owners = lists.owners
    own = lists.queries[owners]
    atoms = prover.atoms(queries.take(own), lists.items)
    grounded = prover.prove(atoms, texts[own])
    asked = replace(grounded.queries, labels={prover.key: np.stack([owners, lists.relevant], axis=1)})
    try:
        return Graph.compile(prover.source.program, replace(grounded, queries=asked))
    except GroundCycle:
        ground_and_compile(prover.source, prover.bound, prover.atom_texts(atoms))  # it names the cycle
        raise


def logits_of(model: Model, graph: Graph) -> Array:
    """NaN for an atom without a proof."""
    with evaluating(model):
        return np.asarray(model(graph).cpu().double())
