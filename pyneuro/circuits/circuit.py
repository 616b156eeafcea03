"""A circuit, and its values where all its probabilities are known."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pyneuro.arrays import Array, owners_of

FALSE, TRUE = 0, 1


@dataclass(frozen=True, slots=True, eq=False)
class Circuit:
    """Each node but FALSE and TRUE looks at one choice, with an edge for each outcome that may lead to TRUE.

    A node's probability is the sum, over its edges, of the outcome's times the child's. Outcomes are numbered
    through all the choices, each of which ends with its outcome of none.
    """

    offsets: Array  # [nodes + 1] into the edges
    outcomes: Array  # [edges]
    children: Array  # [edges]
    levels: Array  # where each run of nodes with one choice starts, and the end. Children are in earlier runs
    starts: Array  # [choices + 1] each one's first outcome
    roots: Array  # [questions, 2] the goal with the evidence; and its opposite with it, or the evidence alone

    @property
    def size(self) -> int:
        return len(self.offsets) - 1

    def _edges_by_level(self) -> Iterator[tuple[slice, slice]]:
        for first, end in pairwise(self.levels.tolist()):
            yield slice(first, end), slice(self.offsets[first], self.offsets[end])

    def log_values(self, logs: Array, join: np.ufunc = np.logaddexp) -> Array:
        """[nodes] from the logarithm of each outcome's probability."""
        values = np.full(self.size, -np.inf)
        values[TRUE] = 0
        for nodes, edges in self._edges_by_level():
            terms = logs[self.outcomes[edges]] + values[self.children[edges]]
            values[nodes] = join.reduceat(terms, self.offsets[nodes] - edges.start)
        return values

    def log_values_given(self, logs: Array, root: int) -> Array:
        """[outcomes] the root's logarithm, if the choice is made to have that outcome."""
        values, owners = self.log_values(logs), owners_of(self.offsets)
        reaching = np.full(self.size, -np.inf)
        reaching[root] = 0
        for _, edges in reversed(list(self._edges_by_level())):
            np.logaddexp.at(
                reaching, self.children[edges], reaching[owners[edges]] + logs[self.outcomes[edges]]
            )
        given = np.full(len(logs), -np.inf)
        np.logaddexp.at(given, self.outcomes, reaching[owners] + values[self.children])
        # The paths that pass a choice by count for each of its outcomes.
        through = np.logaddexp.reduceat(given + logs, self.starts[:-1]).repeat(np.diff(self.starts))
        with np.errstate(divide="ignore", invalid="ignore"):
            past = values[root] + np.log(-np.expm1(np.minimum(through - values[root], 0)))
        return np.asarray(np.logaddexp(given, np.nan_to_num(past, nan=-np.inf, neginf=-np.inf)))

    def likeliest(self, logs: Array, root: int) -> Array:
        """[choices] the outcomes of the most probable world in which the root holds."""
        spans = [slice(*each) for each in pairwise(self.starts.tolist())]
        picked = np.array([span.start + logs[span].argmax() for span in spans], np.int64)
        choices = owners_of(self.starts)
        losses = logs - logs[picked][choices]  # so a choice that a path passes by costs nothing
        values, node = self.log_values(losses, np.maximum), root
        while node > TRUE:
            edges = np.arange(self.offsets[node], self.offsets[node + 1])
            best = edges[(losses[self.outcomes[edges]] + values[self.children[edges]]).argmax()]
            picked[choices[self.outcomes[best]]], node = self.outcomes[best], self.children[best]
        return picked
