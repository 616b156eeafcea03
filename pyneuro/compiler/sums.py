"""Values that are not computed yet: for each of many instances, a weighted sum of rows of the plan.

Gathering, adding, scaling by constants, summing and averaging only rearrange indices here. However many of
them follow each other, they become one sparse product when a function needs the result.

The mean of rows 4 and 7 of node 2, as instance 0, is Term(2, index=[4, 7], owners=[0, 0], factors=[.5, .5]).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ir.program import Shape


@dataclass(frozen=True, slots=True, eq=False)
class Term:
    """Entry e adds factors[e] * (row index[e] of node) to the instance owners[e]."""

    node: int
    index: Array
    owners: Array | None = None  # None: entry e belongs to instance e
    factors: Array | None = None  # None: ones

    @property
    def is_gather(self) -> bool:
        return self.owners is None and self.factors is None

    def all_owners(self) -> Array:
        return np.arange(len(self.index)) if self.owners is None else self.owners

    def all_factors(self) -> Array:
        return np.ones(len(self.index)) if self.factors is None else self.factors


@dataclass(frozen=True, slots=True, eq=False)
class Sum:
    count: int
    shape: Shape
    terms: tuple[Term, ...]

    def scaled(self, factors: Array) -> "Sum":
        """Each instance times its own factor."""
        if (factors == 1).all():
            return self
        terms = []
        for term in self.terms:
            own = factors if term.owners is None else factors[term.owners]
            terms.append(
                Term(term.node, term.index, term.owners, own if term.factors is None else own * term.factors)
            )
        return Sum(self.count, self.shape, tuple(terms))

    def moved(self, targets: Array, count: int) -> "Sum":
        """Add instance i into instance targets[i] of `count` new ones. Targets never decrease."""
        if count == self.count and (count <= 1 or (targets[1:] != targets[:-1]).all()):
            return self
        return self.scattered(targets, count)

    def scattered(self, targets: Array, count: int) -> "Sum":
        """As `moved`, for targets in any order. An instance whose target is negative is dropped."""
        dropping = len(targets) > 0 and targets.min() < 0
        terms = []
        for term in self.terms:
            owners = targets if term.owners is None else targets[term.owners]
            kept = owners >= 0 if dropping else slice(None)
            factors = None if term.factors is None else term.factors[kept]
            terms.append(Term(term.node, term.index[kept], owners[kept], factors))
        return Sum(count, self.shape, tuple(term for term in terms if len(term.index)))


def added(sums: Sequence[Sum]) -> Sum:
    """The sum of values with one count and shape."""
    return Sum(sums[0].count, sums[0].shape, tuple(term for each in sums for term in each.terms))


def end_to_end(sums: Sequence[Sum]) -> Sum:
    """One value with the instances of each in turn."""
    ends = np.cumsum([each.count for each in sums]).tolist()
    return added(
        [each.moved(np.arange(end - each.count, end), ends[-1]) for each, end in zip(sums, ends, strict=True)]
    )


def joined(terms: Sequence[Term], starts: Sequence[int]) -> Term:
    """All the terms' entries, each index shifted by its term's start. The node is the first term's."""
    if len(terms) == 1 and starts[0] == 0:
        return terms[0]
    plain = all(term.factors is None for term in terms)
    return Term(
        terms[0].node,
        np.concatenate([term.index + start for term, start in zip(terms, starts, strict=True)]),
        np.concatenate([term.all_owners() for term in terms]),
        None if plain else np.concatenate([term.all_factors() for term in terms]),
    )
