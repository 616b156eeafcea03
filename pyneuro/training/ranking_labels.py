"""All the relevant atoms of a ranking, and the hashes by which they and their data are known again."""

import hashlib
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from pyneuro.arrays import Array, mixed
from pyneuro.data.relation import objects
from pyneuro.grounding.constants import FLOATS, SYMBOLS
from pyneuro.grounding.ranking import Candidates, RankingProver
from pyneuro.ir.program import cell_text
from pyneuro.model.graph import Graph
from pyneuro.model.lists import Lists, prove_lists
from pyneuro.model.marks import query_marks, row_hashes, text_hashes
from pyneuro.training.ranking_offers import Offers


class Labels:
    def __init__(self, prover: RankingProver, seed: int, *, progress: bool) -> None:
        self.prover, self.seed, self.progress = prover, seed, progress
        self.relevant = prover.relevant()
        if prover.ranking.filtered:
            self.texts = objects(prover.atom_texts(prover.atoms(self.relevant.queries, self.relevant.items)))
        else:
            self.texts = prover.query_texts(self.relevant.queries)

    def offers(self, positions: Array) -> Iterator[Offers]:
        """For the queries at these positions, in order and in pieces."""
        for rows, candidates in self.prover.candidates_in_pieces(self.relevant.queries.take(positions)):
            yield self.offered(positions[rows], candidates)

    def offered(self, positions: Array, candidates: Candidates) -> Offers:
        offsets = self.relevant.offsets
        return Offers.of(positions, candidates, self.relevant.items, offsets[:-1], offsets[1:])

    def prove(self, lists: Lists) -> Graph:
        return prove_lists(self.prover, self.relevant.queries, self.texts, lists)

    def why_unproved(self, lists: Lists, proved: Array) -> str:
        """For the first atom that has no proof, and a relevant one if there is any."""
        rows = np.flatnonzero(~proved)
        row = rows[[lists.relevant[rows].argmax()]]
        atom = self.prover.atoms(
            self.relevant.queries.take(lists.queries[lists.owners[row]]), lists.items[row]
        )
        return f"{self.prover.atom_texts(atom)[0]} has no proof{self.prover.reason(atom)}"

    @cached_property
    def marks(self) -> Array:
        """[queries] A query's label is the set of its relevant items."""
        labels = np.add.reduceat(self._hashes(self.relevant.items), self.relevant.offsets[:-1])
        examples = self.prover.examples(self.relevant.queries)
        return query_marks(self.prover.source.program, examples, self.texts, labels)

    def digest(self) -> str:
        """Of all the facts, in any order. Any of them may be in the proof of a negative."""
        found = hashlib.sha256(ascii([self.marks["source"][0], self.relevant.parts.tolist()]).encode())
        for key, facts in sorted(self.prover.bound.facts.items()):
            total = np.zeros(1, np.uint64)
            for table in self.prover.indexed.tables(facts):
                rows = np.zeros(table.count, np.uint64)
                if facts.value_arrays and table.value_rows is not None:
                    rows = row_hashes(facts.values_at(table.value_rows), key)
                for column in [*table.columns, *([] if table.worlds is None else [table.worlds])]:
                    rows = mixed(rows + self._hashes(column))
                if table.hidden is not None and table.value_rows is not None:
                    rows = rows[~np.isin(table.value_rows, table.hidden)]
                total += rows.sum(keepdims=True)
            found.update(ascii(key).encode() + total.tobytes())
        return found.hexdigest()

    def _hashes(self, codes: Array) -> Array:
        """A number is its own code. The code of a symbol depends on the order in which they were met."""
        hashes, symbols = mixed(codes.view(np.uint64)), np.flatnonzero((codes >= SYMBOLS) & (codes < FLOATS))
        own, places = np.unique(codes[symbols], return_inverse=True)
        hashes[symbols] = text_hashes(map(cell_text, self.prover.indexed.constants.cells(own)))[places]
        return hashes
