"""Programs of a base clause and a recursive one, and unions of such pairs.

First come skeletons, which only pass values along and so prove too much. Then each gets the tests that cut
off its proofs of negative examples.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain, compress, islice
from operator import attrgetter

import numpy as np

from pyneuro.discovery.budget import Budget
from pyneuro.discovery.clauses.guards import Pair, guarded
from pyneuro.discovery.clauses.knowledge import Examples
from pyneuro.discovery.clauses.lengths import Program
from pyneuro.discovery.clauses.literals import Body, Clause
from pyneuro.discovery.clauses.predicates import Unusable
from pyneuro.discovery.clauses.proving import (
    STEPS_AN_EXAMPLE,
    Fact,
    Prover,
    Target,
    facts_of,
    is_recursive,
    proved_by,
)
from pyneuro.discovery.clauses.refining import Refiner
from pyneuro.discovery.clauses.skeletons import Skeletons

_LARGEST_BASE = 2  # of a skeleton, in literals
_MORE_TESTS = 2  # rounds after the largest skeletons
_SMALL = 2  # a skeleton of so few literals may be a piece of a union, so it may miss positive examples
_SAMPLED, _ADDED, _LARGEST_SAMPLE = 40, 10, 200  # of each class at first; at a time; in all
_MOST_WAITING = 40
_SMALLEST_UNION = 8  # a base clause and two recursive ones

_clean_bits = attrgetter("clean_bits")


class RecursionSearch:
    def __init__(
        self, refiner: Refiner, target: Target, examples: Examples, random: np.random.Generator
    ) -> None:
        self._refiner, self._target, cells = refiner, target, refiner.root.symbols.cells
        self._labels = dict(zip(facts_of(examples), examples.labels.tolist(), strict=True))
        facts = list(self._labels)
        classes = (random.permutation((examples.labels == side).nonzero()[0]) for side in (True, False))
        drawn = [facts[row] for rows in classes for row in rows[:_SAMPLED]]
        # The smallest first, since they are the quickest to rule a skeleton out.
        drawn.sort(key=lambda fact: sum(len(str(cells[each])) for each in fact[target.in_worlds :]))
        self._sample = {fact: self._labels[fact] for fact in drawn}
        self._positives = [fact for fact in drawn if self._labels[fact]]
        self._pieces: list[Program] = []  # they cover no negative example of the sample
        self._ends = cache(self._descent_ends)
        self.best: Program | None = None

    def run(
        self, ways: Sequence[Skeletons], largest: float, longest_step: int, most_work: float, budget: Budget
    ) -> Program | None:
        """Skeletons from small to large, up to the first size that gives an exact program below `largest`."""
        unfinished: list[Pair] = []  # they get another test once the next size has had its first
        most_work += self._refiner.work
        for total in range(1, _LARGEST_BASE + longest_step + _MORE_TESTS + 1):
            fresh = self._skeletons(ways, total, longest_step) if total + 2 < largest else ()
            waiting, unfinished = unfinished[:_MOST_WAITING], []
            for pair in chain(fresh, waiting):
                if self._refiner.work > most_work or budget.is_over:
                    return self.best
                if self.best is not None and self.best.is_exact:
                    largest = min(largest, self.best.size)
                if pair[0].size + pair[1].size + 1 < largest and (
                    total <= _SMALL or self._proves_positives(pair)
                ):
                    unfinished += self._guard(pair, budget)
            if largest > _SMALLEST_UNION:
                self._join_pieces(largest, budget)
            if self.best is not None and self.best.is_exact:
                return self._with_one_result(self.best, budget)
        return self.best

    def _skeletons(self, ways: Sequence[Skeletons], total: int, longest_step: int) -> Iterator[Pair]:
        for way in ways:
            for size in range(max(1, total - _LARGEST_BASE), min(total, longest_step) + 1):
                bases = way.bases(total - size)
                for step in way.steps(size) if bases else ():
                    call = next(k for k in range(size) if is_recursive(step.body[: k + 1]))
                    if self._ends(step.body[: call + 1]):
                        yield from ((base, step) for base in bases)

    def _descent_ends(self, descent: Body) -> bool:
        prover = Prover([descent], self._target, STEPS_AN_EXAMPLE)
        with suppress(Unusable):
            for fact in self._positives[:3]:
                prover.facts(fact)
            return True
        return False

    def _proves_positives(self, pair: Pair) -> bool:
        """All but about a tenth."""
        prover, misses = Prover([each.body for each in pair], self._target, 4 * STEPS_AN_EXAMPLE), 0
        with suppress(Unusable):
            for count, fact in enumerate(self._positives):
                misses += not prover.facts(fact)
                if misses > 1 + count // 10:
                    return False
            return misses < len(self._positives)
        return False

    def _guard(self, pair: Pair, budget: Budget) -> list[Pair]:
        """The best of the pair with tests, if it still proves negative examples."""
        programs = []
        with suppress(Unusable):
            programs = list(self._judged(guarded(pair, self._refiner, self._target, self._sample, budget)))
        self._pieces += [each for each in programs if not each.wrong]
        for program in (each for each in programs if each.is_exact):
            self._try_on_all(program.clauses)
        best = min(programs, key=_clean_bits, default=None)
        is_unfinished = best is not None and best.wrong and tuple(best.clauses) != pair
        return [(best.clauses[0], best.clauses[1])] if best and is_unfinished else []

    def _judged(self, programs: Iterable[Sequence[Clause]]) -> Iterator[Program]:
        for clauses in programs:
            with suppress(Unusable):
                yield self._program(clauses, self._sample)[0]

    def _program(self, clauses: Sequence[Clause], labels: dict[Fact, bool]) -> tuple[Program, list[Fact]]:
        """Also the examples that it gets wrong."""
        covered = proved_by([each.body for each in clauses], self._target, list(labels))
        positives = np.array(list(labels.values()), np.float64)
        errors = list(compress(labels, covered != positives))
        return Program.of(clauses, covered, positives, 1 - positives), errors

    def _try_on_all(self, clauses: Sequence[Clause]) -> bool:
        """Whether the sample grew, by examples that the program gets wrong."""
        before = len(self._sample)
        with suppress(Unusable):
            whole, errors = self._program(clauses, self._labels)
            self.best = min(self.best or whole, whole, key=attrgetter("rank"))
            added = [fact for fact in errors if fact not in self._sample][:_ADDED]
            self._sample |= {fact: self._labels[fact] for fact in added if before < _LARGEST_SAMPLE}
        return len(self._sample) > before

    def _join_pieces(self, largest: float, budget: Budget) -> None:
        """As the two pairs that follow mothers and fathers give ancestors."""
        while not budget.is_over and not (self.best and self.best.is_exact):
            again = self._judged(each.clauses for each in sorted(self._pieces, key=_clean_bits))
            self._pieces = list(islice((each for each in again if not each.wrong), _MOST_WAITING))
            if not self._pieces or not self._try_on_all(self._joined(largest, budget).clauses):
                return

    def _joined(self, largest: float, budget: Budget) -> Program:
        joined = min(self._pieces, key=_clean_bits)
        while not budget.is_over and joined.size < largest:
            pieces = self._pieces if joined.missed else ()
            unions = dict.fromkeys(tuple(dict.fromkeys([*joined.clauses, *each.clauses])) for each in pieces)
            others = (each for each in self._judged([*unions, *_smaller(joined.clauses)]) if not each.wrong)
            if (best := min([joined, *others], key=_clean_bits)) is joined:
                break
            joined = best
        return joined

    def _with_one_result(self, exact: Program, budget: Budget) -> Program:
        """Where the examples look like a function's, a test may cut off the program's other results."""
        results = {fact[:-1]: fact for fact, label in self._labels.items() if label}
        if len(exact.clauses) != 2 or len(results) < sum(self._labels.values()):
            return exact
        prover = Prover(exact.bodies, self._target, STEPS_AN_EXAMPLE * len(self._positives))
        with suppress(Unusable):
            found = (each for fact in self._positives for each in prover.facts((*fact[:-1], None)))
            others = {fact: False for fact in found if fact not in self._labels}
            pair, labels = (exact.clauses[0], exact.clauses[1]), self._sample | others
            for clauses in guarded(pair, self._refiner, self._target, labels, budget) if others else ():
                if (program := self._program(clauses, self._labels | others)[0]).is_exact:
                    return program
        return exact


def _smaller(clauses: Sequence[Clause]) -> Iterator[list[Clause]]:
    """Without a clause, or without the last literal of one."""
    for clause in clauses if len(clauses) > 2 else ():
        others = [each for each in clauses if each is not clause]
        yield others
        if len(clause.body) > 1:
            yield [*others, Clause(clause.body[:-1])]
