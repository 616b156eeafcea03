"""A beam search for clauses."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.clauses.literals import Atom, Clause, Comparison, Literal
from pyneuro.discovery.clauses.refining import Refinements, Refiner


@dataclass(frozen=True, slots=True, eq=False)
class Found:
    clause: Clause
    covered: Array  # examples


class Judge(Protocol):
    weights: Array  # [examples, k]
    longest: float  # the size at which a clause is refined no further

    def judged(self, sums: Array, sizes: Array) -> tuple[list[Array], list[Array]]:
        """From the sums over each refinement's examples: its scores as a result, and as a clause to refine.

        Each score has its own best, and minus infinity is for none.
        """


def search(
    refiner: Refiner,
    judge: Judge,
    width: int,
    depth: int,
    kept: int,
    budget: Budget,
    start: Clause | None = None,
) -> list[Found]:
    """At each depth, the `kept` best by each score are results, and the `width` best by each go on."""
    beam, results, met = [start or refiner.empty], list[Found](), set[object]()
    for _ in range(depth):
        every = [refiner.refinements(clause, budget) for clause in beam if not budget.is_over]
        if not every:
            break
        sums = np.concatenate([each.sums(judge.weights) for each in every])
        sizes = np.concatenate([each.sizes for each in every])
        finals, promises = judge.judged(sums, sizes)
        for scores in finals:
            results += _best(every, scores, kept, set(), by_coverage=True)
        chosen = (
            _best(every, np.where(sizes < judge.longest, each, -np.inf), width, met, by_coverage=False)
            for each in promises
        )
        beam = [found.clause for own in chosen for found in own]
    return results


def _best(
    every: list[Refinements], scores: Array, count: int, met: set[object], *, by_coverage: bool
) -> Iterator[Found]:
    """Unless `by_coverage` alone, clauses are taken to be the same if their predicates are too."""
    offsets = np.cumsum([0, *(len(each.sizes) for each in every)])
    for place in np.argsort(-scores, kind="stable")[: 20 * count + len(met)].tolist():
        if not count or scores[place] == -np.inf:
            return
        own = int(offsets.searchsorted(place, "right")) - 1
        found = Found(every[own].child(place - offsets[own]), every[own].covered(place - offsets[own]))
        names = () if by_coverage else tuple(sorted(map(_name, found.clause.body)))
        if (key := (found.covered.tobytes(), names)) not in met:
            met.add(key)
            count -= 1
            yield found


def _name(literal: Literal) -> str:
    if isinstance(literal, Atom):
        return literal.predicate.key.name
    return literal.name if isinstance(literal, Comparison) else "not"
