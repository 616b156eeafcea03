"""From examples to a crisp program if a short one fits, and else to weighted clauses."""

from collections.abc import Callable, Sequence

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.clauses.applying import Applier
from pyneuro.discovery.clauses.bindings import Bindings
from pyneuro.discovery.clauses.boosting import Booster, Weighted, gain_beside
from pyneuro.discovery.clauses.covering import Covering
from pyneuro.discovery.clauses.knowledge import Knowledge
from pyneuro.discovery.clauses.language import Language
from pyneuro.discovery.clauses.lengths import LITERAL_BITS, Program, error_bits
from pyneuro.discovery.clauses.literals import Clause
from pyneuro.discovery.clauses.recursion import RecursionSearch
from pyneuro.discovery.clauses.refining import Refiner
from pyneuro.discovery.clauses.skeletons import Skeletons
from pyneuro.discovery.parts import FEWEST_LABELS

_WINDOW, _WINDOW_GROWTH, _MOST_WINDOWS = 2000, 500, 6  # examples of each class
_WORK = 300_000_000  # for a crisp program in the language of a bias, in rows
_STEP, _ASKED_STEP = 3, 4  # the most literals of a recursive skeleton; and if a bias asks for recursion
_SHORT = 6  # no recursion or exception would be shorter
_FOLDS = 5
_MOST_ERRORS = 0.5  # of a crisp program, for each example of the rarer class
# A crisp program is tried on its own examples, so each literal may hide errors. More so if it has some.
_HIDDEN_ERRORS, _HIDDEN_BY_FAULTY = 0.7, 1.5
# The errors of a short program are noise if weighted clauses cannot foresee them.
_LONGEST_NOISY, _NOISE_NATS = 20, 2.0


class Learner:
    """The searches see a window of the examples. It grows by those that an exact program gets wrong."""

    def __init__(
        self,
        knowledge: Knowledge,
        language: Language,
        form: str,
        longest: int,
        seed: int,
        tick: Callable[[], object],
    ) -> None:
        self._language, self._form, self._longest, self._tick = language, form, longest, tick
        self._examples, self._random = knowledge.examples, np.random.default_rng(seed)
        self.applier = Applier(knowledge)
        self._earlier: Sequence[Clause] = ()
        classes = (
            self._random.permutation((self._examples.labels == side).nonzero()[0]) for side in (True, False)
        )
        self._look_at(np.concatenate([rows[:_WINDOW] for rows in classes]))

    def _look_at(self, rows: Array) -> None:
        self._rows = np.unique(rows)
        self._window = self._examples.take(self._rows)
        root = Bindings.of(self._window, self.applier.symbols)
        extras = (None, 1.0) if self._language.is_given else (0.0,)
        self._refiners = [Refiner(self._language, root, extra) for extra in extras]
        self._booster: Booster | None = None

    def _weights(self, is_training: Array) -> tuple[Array, Array]:
        """[window] of the positive and the negative examples. Each class has its share of them all."""
        labels, is_seen = self._window.labels, is_training[self._rows]
        positives, negatives = (
            (labels == side)
            * is_seen
            * (self._examples.labels[is_training] == side).mean()
            * is_seen.sum()
            / max(1, (labels[is_seen] == side).sum())
            for side in (True, False)
        )
        return positives.round(9), negatives.round(9)

    def learn(self, is_training: Array, budget: Budget) -> Program | Weighted:
        """A second call, with more examples, takes less work: most clauses have been met."""
        program = None
        if self._form != "weighted":
            program = self._crisp(is_training, budget if self._form == "crisp" else budget.part(0.75))
            is_enough = self._form == "crisp" or self._is_convincing(program, is_training)
            is_enough |= program.is_exact and is_training.sum() < FEWEST_LABELS  # too few to weigh clauses
            if is_enough or (program.clauses and budget.is_over):
                return program
        weights, labels = np.add(*self._weights(is_training)), self._window.labels
        rows, folds = self._random.permutation(weights.nonzero()[0]), np.full(len(weights), -1)
        folds[rows[np.argsort(labels[rows], kind="stable")]] = np.arange(len(rows)) % _FOLDS
        self._booster = self._booster or Booster(self._refiners[-1], labels, self._longest, budget)
        weighted = self._booster.fit(weights, folds, budget, self._tick)
        return self._better(program, weighted, weights) if program and program.clauses else weighted

    def _better(self, program: Program, weighted: Weighted, weights: Array) -> Program | Weighted:
        labels, errors = self._window.labels, program.missed + program.wrong
        bearable = _MOST_ERRORS * min(weights @ labels, weights @ ~labels)
        if errors > 2 * weighted.errors + _SHORT or min(errors, weighted.errors) > bearable:
            self._form = "weighted"  # more examples would not close that gap
        if not weighted.features:
            return program
        covered = self.applier.proved(program.bodies, self._window)
        is_foreseen = gain_beside(covered, weighted.logits, labels, weights) >= _NOISE_NATS
        is_noise = program.size <= _LONGEST_NOISY and not is_foreseen
        hidden = 0 if is_noise else program.size * (_HIDDEN_BY_FAULTY if program.wrong else _HIDDEN_ERRORS)
        if errors <= bearable and errors + hidden <= weighted.errors + 1:
            return program
        if is_foreseen and 2 * errors > weighted.errors:
            self._form = "weighted"  # no program is in sight
        return weighted

    def _is_convincing(self, program: Program, is_training: Array) -> bool:
        """Exact, and not by listing the examples."""
        return program.is_exact and program.clean_bits <= self._label_bits(is_training) + 10

    def _label_bits(self, is_training: Array) -> float:
        """Without any program."""
        positives, negatives = self._weights(is_training)
        return float(error_bits(positives.sum(), negatives.sum(), 0, 0))

    def _crisp(self, is_training: Array, budget: Budget) -> Program:
        for _ in range(_MOST_WINDOWS):
            program = self._in_window(is_training, budget)
            if not program.is_exact or len(self._rows) == len(self._examples) or budget.is_over:
                break
            is_wrong = self.applier.proved(program.bodies, self._examples) != self._examples.labels
            if not len(wrong := (is_wrong & is_training).nonzero()[0]):
                break
            self._look_at(np.concatenate([self._rows, self._random.permutation(wrong)[:_WINDOW_GROWTH]]))
        return program

    def _in_window(self, is_training: Array, budget: Budget) -> Program:
        """In the bias's own language first. Recursion comes before anything that the bias does not list."""
        found: list[Program] = []
        for refiner in self._refiners:
            is_strict, may_recur = (
                refiner.tester.negation_size is None,
                self._language.has_recursion and not found,
            )
            work = _WORK if is_strict else _WORK / 3
            covering = Covering(refiner, *self._weights(is_training), self._longest)
            covering.adopt(self._earlier)
            # Where a bias asks for recursion, one search shows whether it is needed.
            covering.run(budget.part(0.6), 0 if is_strict and may_recur else work)
            if not is_strict and not _is_short(covering.best):
                covering.try_exceptions(budget.part(0.5), work / 10)
            self._earlier = covering.best.clauses
            self._tick()
            found.append(covering.best)
            if may_recur and not _is_short(covering.best):
                found += self._recursive(is_training, covering.best, budget.part(0.9 if is_strict else 0.6))
            best = min(
                found,
                key=lambda each: (not self._is_convincing(each, is_training), each.bits_at(LITERAL_BITS)),
            )
            if self._is_convincing(best, is_training) or budget.is_over:
                break
        return best

    def _recursive(self, is_training: Array, rival: Program, budget: Budget) -> list[Program]:
        """Unless a bias gives the head's results, there is none, or it is the last argument."""
        language, target = self._language, self.applier.target
        guesses = [frozenset[int](), frozenset([target.key.arity - 1])][: target.key.arity]
        ways = [
            Skeletons(language, target, each)
            for each in ([language.outputs] if language.outputs else guesses)
        ]
        refiner = Refiner(language, self._refiners[0].root, None)
        search = RecursionSearch(refiner, target, self._window.take(is_training[self._rows]), self._random)
        largest, step, work = np.inf, _ASKED_STEP if language.is_given else _STEP, np.inf
        is_good = self._is_convincing(rival, is_training) or 3 * rival.clean_bits < self._label_bits(
            is_training
        )
        if is_good and not language.is_given:  # only a simple recursion could be better
            largest, step, work = max(rival.size + _STEP, _SHORT + 1), _STEP - 1, _WORK / 10
        largest = rival.size if rival.is_exact else largest
        found = search.run(ways, largest, step, work, budget) if ways else None
        return [found] if found else []


def _is_short(program: Program) -> bool:
    return program.is_exact and program.size <= _SHORT
