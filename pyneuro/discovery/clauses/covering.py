"""A short crisp program. Each search looks for a clause for the positive examples that others leave open."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.clauses.beam import search
from pyneuro.discovery.clauses.lengths import CLEAN_LITERAL_BITS, LITERAL_BITS, Program
from pyneuro.discovery.clauses.literals import Atom, Body, Clause, Negation, renamed, variables_of
from pyneuro.discovery.clauses.pool import Coverage, Pool
from pyneuro.discovery.clauses.predicates import Unusable
from pyneuro.discovery.clauses.refining import Refiner
from pyneuro.discovery.clauses.variants import variants

_WIDTHS, _DEPTH, _PATIENCE, _KEPT = (2, 6, 18), 10, 2, 12
_EXACT_BITS = 5.0  # that a program without any error is let off
_FREE_WORK = 10_000_000  # rows, for shortening an exact program
_TINY = 1e-12


class _Gain:
    """The bits that a clause saves on some positive examples and all negative ones, less its size."""

    def __init__(self, positives: Array, negatives: Array, longest: float) -> None:
        self.weights, self.longest = np.stack([positives, negatives], 1).astype(np.float32), longest
        self._total, self._prior = positives.sum(), positives.sum() / (positives.sum() + negatives.sum())
        self._best, self._idle = 0.0, 0  # the gain of a clause without errors, and the depths since it rose

    def judged(self, sums: Array, sizes: Array) -> tuple[list[Array], list[Array]]:
        right, wrong = sums.astype(np.float64).T
        precision = right / (right + wrong + _TINY)
        saved = right * np.log2(precision / self._prior + _TINY)
        saved += wrong * np.log2((1 - precision) / (1 - self._prior) + _TINY)
        gains = np.where(right > 0, saved * (precision > self._prior) - sizes, -np.inf)
        pure = np.where(wrong == 0, gains, -np.inf)
        self._idle = self._idle + 1 if self._best > 0 and pure.max(initial=0) <= self._best else 0
        self._best = max(self._best, pure.max(initial=0))

        at_most = (
            right * -np.log2(self._prior) - sizes - 1
        )  # for a refinement that keeps every positive example
        may_pay = (wrong > 0) & (at_most > self._best) & (self._idle < _PATIENCE)
        doubt = 2 + self._total / 4
        estimates = (right + doubt * self._prior) / (right + wrong + doubt) - sizes / 500
        return [gains, pure], [np.where(may_pay, each, -np.inf) for each in (gains, estimates)]


class Covering:
    def __init__(self, refiner: Refiner, positives: Array, negatives: Array, longest: int) -> None:
        self._refiner, self._longest, self._pool = refiner, longest, Pool(positives, negatives)
        self._chosen: list[Coverage] = []
        self._pure: list[Coverage] = []  # the best program that covers no negative example
        self._varied: set[Body] = set()
        self._generalised: set[Body] = set()
        self.best = self._pool.program([])

    def adopt(self, clauses: Iterable[Clause]) -> None:
        for clause in clauses:
            with suppress(Unusable):
                self._pool.offer(clause, self._refiner.root.after(clause.body).covered)
        self._select()

    def run(self, budget: Budget, most_work: float, widest: int = _WIDTHS[-1]) -> Program:
        """With ever wider beams, until the work is done or an exact program has long been the shortest."""
        refiner, started = self._refiner, self._refiner.work
        for width, wanted in self._searches(widest):
            if refiner.work - started > most_work or budget.is_over:
                break
            before, judge = self.best.rank, _Gain(wanted, self._pool.negatives, self._longest + 1)
            for found in search(refiner, judge, width, _DEPTH, _KEPT, budget):
                self._pool.offer(found.clause, found.covered)
            self._select()
            self._generalise(budget)
            if self.best.is_exact and self.best.rank < before:
                most_work = 1.25 * (refiner.work - started) + _FREE_WORK
        return self.best

    def _generalise(self, budget: Budget) -> None:
        """Clauses that differ only in their constants may be cases of one, which relates their variables."""
        alike: dict[Body, list[Coverage]] = defaultdict(list)
        for key in self._chosen:
            alike[tuple(each for each in self._pool.clauses[key].body if isinstance(each, Atom))].append(key)
        for keys in alike.values():
            first, *others = (self._pool.clauses[key] for key in keys)
            shared = tuple(each for each in first.body if all(each in other.body for other in others))
            if others and first.types and shared not in self._generalised:
                self._generalised.add(shared)
                wanted = self._pool.positives * self._pool.covered(keys)
                judge, start = (
                    _Gain(wanted, self._pool.negatives, self._longest + 1),
                    Clause(shared, first.types),
                )
                with suppress(Unusable):
                    for found in search(self._refiner, judge, 1, 1, _KEPT, budget, start):
                        self._pool.offer(found.clause, found.covered)
                self._select()

    def _searches(self, widest: int) -> Iterator[tuple[int, Array]]:
        """A width, and the weights of some positive examples. They follow the best program as it changes."""
        for width in (each for each in _WIDTHS if each <= widest):
            tried: set[bytes] = set()
            while untried := [each for each in self._left_open() if each.tobytes() not in tried]:
                tried.add(untried[0].tobytes())
                yield width, untried[0]

    def _left_open(self) -> Iterator[Array]:
        """By the two programs, by the best without each of its clauses, and by none."""
        largest_first = sorted(self._chosen, key=lambda key: -self._pool.clauses[key].size)
        lacking = ([key for key in self._chosen if key != spared] for spared in largest_first)
        for keys in (self._pure, self._chosen, *lacking, []):
            if (left := self._pool.positives * ~self._pool.covered(keys)).any():
                yield left

    def try_exceptions(self, budget: Budget, most_work: float) -> None:
        """Learn what is false, and negate it: among all examples, and in the clause with the most errors."""
        pool, starts = self._pool, [(self._refiner.empty, np.ones(self._refiner.count, bool))]
        if self.best.wrong:
            faulty = max(self._chosen, key=pool.errors)
            starts.append((pool.clauses[faulty], pool.covered([faulty])))
        for start, mask in starts:
            if (pool.positives * mask).any():
                opposite = Covering(
                    self._refiner, pool.negatives * mask, pool.positives * mask, self._longest
                )
                body = start.body
                for exception in opposite.run(budget, most_work, widest=_WIDTHS[0]).bodies:
                    body += self._negated(exception, max([0, *variables_of(body)]))
                self.adopt([Clause(body)] if body else [])

    def _negated(self, body: Body, shift: int) -> Body:
        """With its own variables moved up by `shift`."""
        head = len(self._refiner.language.head)
        match renamed(body, {name: name + shift for name in variables_of(body) if name >= head}):
            case (Negation(inner),):
                return inner
            case other:
                return (Negation(other, self._refiner.tester.negation_size or 0),)

    def _select(self) -> None:
        """Where nothing suggests wrong labels, a rare case earns a clause."""
        pool, has_varied = self._pool, True
        while has_varied:
            keys = pool.shortest(list(pool.clauses), self._chosen, LITERAL_BITS)
            tolerant = pool.program(keys)
            literal_bits = CLEAN_LITERAL_BITS / (1 if tolerant.wrong or not keys else 2)
            self._pure = pool.shortest(
                [key for key in pool.clauses if not pool.errors(key)], self._pure, literal_bits
            )
            pure = pool.program(self._pure)
            is_shorter = pure.bits_at(literal_bits) - _EXACT_BITS * pure.is_exact <= tolerant.bits_at(
                literal_bits
            )
            is_clean = is_shorter and (pure.is_exact or not tolerant.wrong)
            self._chosen, self.best = (self._pure, pure) if is_clean else (keys, tolerant)
            has_varied = any([self._vary(key, own) for own in (self._pure, keys) for key in own])  # noqa: C419

    def _vary(self, key: Coverage, program: list[Coverage]) -> bool:
        """Whether the clause was new."""
        pool, body = self._pool, self._pool.clauses[key].body
        if body in self._varied:
            return False
        self._varied.add(body)
        head, types = len(self._refiner.language.head), pool.clauses[key].types
        gains = (pool.positives - pool.negatives) * ~pool.covered(each for each in program if each != key)
        for other, covered, is_tuned in variants(
            body, self._refiner.root, gains, 10 * self._refiner.most_rows
        ):
            bound = {*range(head), *variables_of(tuple(each for each in other if isinstance(each, Atom)))}
            clause = Clause(other, tuple(each for each in types if each[0] in bound))
            pool.offer(clause, covered, wins_ties=is_tuned)  # a tuned threshold is the rounder
        return True
