"""What a weighted clause says of an example: that it holds, how often, or the mean of a number in it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.clauses.bindings import Bindings
from pyneuro.discovery.clauses.bits import unpacked
from pyneuro.discovery.clauses.literals import Body, Clause
from pyneuro.discovery.clauses.predicates import Unusable
from pyneuro.discovery.clauses.refining import Refiner
from pyneuro.discovery.clauses.steps import Step
from pyneuro.discovery.clauses.testing import Tests


@dataclass(frozen=True, slots=True)
class Feature:
    clause: Clause
    kind: Literal["holds", "count", "mean"] = "holds"
    variable: int = 0  # of a mean, which is standardised
    centre: float = 0.0
    scale: float = 1.0

    @property
    def body(self) -> Body:
        return self.clause.body

    def values(self, bindings: Bindings, count: int) -> Array:
        """[examples] from the body's bindings; 0 where it does not hold."""
        counts = np.bincount(bindings.owners, minlength=count)
        if self.kind != "mean":
            return np.log1p(counts) if self.kind == "count" else np.minimum(counts, 1.0)
        numbers = (bindings.symbols.numbers[bindings.columns[self.variable]] - self.centre) / self.scale
        return np.asarray(np.bincount(bindings.owners, np.nan_to_num(numbers), count) / counts.clip(1))


Valued = tuple[Feature, Array]


def _measures(
    refiner: Refiner, clause: Clause, bindings: Bindings, variables: Iterable[int]
) -> Iterator[Valued]:
    """Its count, if that says more than that it holds; and the means of the numbers among `variables`."""
    if len(bindings) > len(bindings.starts):
        counted = Feature(clause, "count")
        yield counted, counted.values(bindings, refiner.count)
    for variable in variables:
        if refiner.tester.of_type(dict(clause.types)[variable]).is_number:
            means = Feature(clause, "mean", variable).values(bindings, refiner.count)[bindings.covered]
            if 0 < (spread := float(means.std())) < np.inf:
                digits = 1 - int(np.floor(np.log10(spread)))
                centre, scale = round(float(means.mean()), digits), round(2 * spread, digits)
                feature = Feature(clause, "mean", variable, centre, scale)
                yield feature, feature.values(bindings, refiner.count)


def own_measures(refiner: Refiner, clause: Clause) -> list[Valued]:
    with suppress(Unusable):
        own = [variable for variable, _ in clause.types if variable >= len(refiner.language.head)]
        return list(_measures(refiner, clause, refiner.root.after(clause.body), own))
    return []


def first_measures(refiner: Refiner, budget: Budget) -> Iterator[Valued]:
    """Those of the shortest clauses. A clause that holds for every example has no other way in."""
    for step, tests in refiner.stepper.steps(refiner.empty, refiner.root, budget):
        yield from _measures(refiner, Clause(step.added, tuple(step.types.items())), step.bindings, step.new)
        if len(step.added) == 1 and len(step.bindings) > len(step.bindings.starts):
            yield from _counts_of_tests(step, tests, refiner.count)


def _counts_of_tests(step: Step, tests: Tests, examples: int) -> Iterator[Valued]:
    usable = (np.isfinite(tests.sizes) & (tests.sizes > 0)).nonzero()[0]
    passed = unpacked(tests.words.T, len(tests.bodies))[:, usable]
    counts = np.zeros((examples, len(usable)), np.float32)
    counts[step.bindings.covered] = np.add.reduceat(passed, step.bindings.starts, dtype=np.float32)
    for k in (counts.max(0) > 1).nonzero()[0]:
        clause = Clause((*step.added, *tests.bodies[usable[k]]), tuple(step.types.items()))
        yield Feature(clause, "count"), np.log1p(counts[:, k])
