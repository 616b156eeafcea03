"""All the ways to make a clause more specific: each step with each test, and the negation of those.

Which examples they cover does not depend on the labels, so it is kept for all later searches.
"""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array, mixed, starts_of_runs
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.clauses.bindings import Bindings
from pyneuro.discovery.clauses.bits import packed, unpacked
from pyneuro.discovery.clauses.language import Language
from pyneuro.discovery.clauses.literals import Body, Clause, Negation, Types
from pyneuro.discovery.clauses.steps import Step, Stepper
from pyneuro.discovery.clauses.testing import Tester, Tests

_MOST_ROWS, _ROWS_AN_EXAMPLE = 20_000, 40
_KEPT_BYTES = 1 << 29


@dataclass(frozen=True, slots=True, eq=False)
class _Group:
    """Refinements that differ only in their test."""

    added: Body
    types: Types
    tests: Sequence[Body]
    negation_size: float | None  # if they are negated


@dataclass(frozen=True, slots=True, eq=False)
class Refinements:
    clause: Clause
    examples: Array  # that the clause covers
    bits: Array  # [refinements, words] which of those each covers
    sizes: Array
    groups: Sequence[_Group]
    places: Array  # [refinements, 2] a group, and a test in it

    def sums(self, weights: Array) -> Array:
        """[refinements, k] over the covered examples, of [examples, k]."""
        return np.asarray(unpacked(self.bits, len(self.examples)).astype(np.float32) @ weights[self.examples])

    def covered(self, row: int) -> Array:
        return np.asarray(self.examples[unpacked(self.bits[[row]], len(self.examples))[0]])

    def child(self, row: int) -> Clause:
        group = self.groups[self.places[row, 0]]
        added = (*group.added, *group.tests[self.places[row, 1]])
        if group.negation_size is not None:
            return Clause((*self.clause.body, Negation(added, group.negation_size)), self.clause.types)
        return Clause((*self.clause.body, *added), tuple(group.types.items()))


class Refiner:
    def __init__(self, language: Language, root: Bindings, extra: float | None) -> None:
        """`root` has a row for each example. `extra` is as for a Tester."""
        self.language, self.root, self.count = language, root, len(root)
        self.most_rows = max(_MOST_ROWS, _ROWS_AN_EXAMPLE * self.count)
        self.tester = Tester(language, root.symbols, extra)
        self.stepper = Stepper(language, self.tester, self.most_rows)
        self.empty = Clause((), tuple(enumerate(language.head)))
        self._kept: OrderedDict[Body, Refinements] = OrderedDict()
        self._kept_bytes = 0

    @property
    def work(self) -> int:
        """So far, in rows. Unlike a clock, it stops a search at the same place on every machine."""
        return self.stepper.work

    def refinements(self, clause: Clause, budget: Budget) -> Refinements:
        """Those that there is time to find."""
        if clause.body in self._kept:
            self._kept.move_to_end(clause.body)
            return self._kept[clause.body]
        found = self.refinements_of(clause, self.root.after(clause.body), budget)
        if budget.left:
            self._kept[clause.body] = found
            self._kept_bytes += found.bits.nbytes
        while self._kept_bytes > _KEPT_BYTES:
            self._kept_bytes -= self._kept.popitem(last=False)[1].bits.nbytes
        return found

    def refinements_of(self, clause: Clause, bindings: Bindings, budget: Budget) -> Refinements:
        """Of those with the same coverage, the two smallest stay. They may still differ in what they bind."""
        groups: list[_Group] = []
        found = [(packed(np.zeros((0, len(bindings.starts)), bool)), np.zeros(0), np.zeros((0, 2), np.int64))]
        for step, tests in self.stepper.steps(clause, bindings, budget):
            for negation_size, useful, coverage in self._coverages(bindings, step, tests):
                sizes = clause.size + len(step.added) + tests.sizes[useful] + (negation_size or 0)
                found.append(
                    (packed(coverage), sizes, np.stack([np.full(len(useful), len(groups)), useful], 1))
                )
                groups.append(_Group(step.added, step.types, tests.bodies, negation_size))
        bits, sizes, places = map(np.concatenate, zip(*found, strict=True))
        hashes = mixed(bits + mixed(np.arange(bits.shape[1], dtype=np.uint64))).sum(1)
        order = np.lexsort((sizes, hashes))
        is_first = starts_of_runs(hashes[order])
        kept = np.sort(order[is_first | np.roll(is_first, 1)])
        return Refinements(clause, bindings.covered, bits[kept], sizes[kept], groups, places[kept])

    def _coverages(
        self, bindings: Bindings, step: Step, tests: Tests
    ) -> Iterator[tuple[float | None, Array, Array]]:
        """Plain and negated: the tests that make a difference, and [those, examples] whom they cover."""
        words, count = tests.words, len(tests.bodies)
        some, every = unpacked(
            np.stack([np.bitwise_or.reduce(words, 1), np.bitwise_and.reduce(words, 1)]), count
        )
        is_empty = (tests.sizes == 0) & bool(step.added)
        useful = (some & np.isfinite(tests.sizes) & (~every | is_empty)).nonzero()[0]
        if not len(useful):
            return
        if step.parents is not None:
            firsts = starts_of_runs(step.parents).nonzero()[0]
            words = np.zeros((len(words), len(bindings)), np.uint64)
            words[:, step.parents[firsts]] = _any_of_runs(tests.words, firsts)
        may_negate = bool(step.added) and self.tester.negation_size is not None
        for negation_size in [None, self.tester.negation_size][: 1 + may_negate]:
            passing = words if negation_size is None else ~words
            coverage = unpacked(_any_of_runs(passing, bindings.starts).T, count).T[useful]
            # New variables multiply the rows, so they must rule an example out.
            kept = coverage.any(1) & ~(coverage.all(1) & bool(step.added))
            yield negation_size, useful[kept], coverage[kept]


def _any_of_runs(words: Array, starts: Array) -> Array:
    return words if len(starts) == words.shape[1] else np.bitwise_or.reduceat(words, starts, 1)
