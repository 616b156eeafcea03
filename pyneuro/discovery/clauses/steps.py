"""The literals that may come next in a clause, with their bindings and their tests.

A literal that brings a new variable seldom tells examples apart by itself. So a step is up to two such
literals and then a test, as in `has_car(A, B), has_load(B, C), circle(C)`.
"""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.budget import Budget
from pyneuro.discovery.clauses.bindings import Bindings
from pyneuro.discovery.clauses.language import Language
from pyneuro.discovery.clauses.literals import WORLD, Atom, Clause, Comparison, Types, variables_of
from pyneuro.discovery.clauses.predicates import Unusable
from pyneuro.discovery.clauses.testing import Tester, Tests

# The answers of a literal for a row, on average. Fewer are allowed where they are other examples.
_MOST_ANSWERS, _MOST_EXAMPLES = 200, 20
_ROWS_OF_SECOND_LITERALS = 200_000  # for one clause
_FIXED_WORK = 2000  # rows that take as long as an operation's fixed cost


@dataclass(frozen=True, slots=True, eq=False)
class Step:
    """A clause with some more literals."""

    added: tuple[Atom, ...]
    types: Types  # of all the variables
    new: Types  # of those that the last literal brings
    fresh: int  # the first variable that is unused
    pending: frozenset[int]  # the head's results that no literal has yet
    bindings: Bindings
    parents: Array | None  # [rows] each one's row in the clause's own bindings
    facts: Array | None  # [rows] each one's answer of the last literal


class Stepper:
    def __init__(self, language: Language, tester: Tester, most_rows: int) -> None:
        self._language, self._tester, self._most_rows = language, tester, most_rows
        self._calls = cache(self._list_calls)
        self.work = 0  # in rows

    def _list_calls(
        self, types: tuple[tuple[int, str], ...], fresh: int, pending: frozenset[int]
    ) -> list[tuple[Atom, Types]]:
        return [
            found for each in self._language.signatures for found in each.atoms(dict(types), fresh, pending)
        ]

    def steps(self, clause: Clause, bindings: Bindings, budget: Budget) -> Iterator[tuple[Step, Tests]]:
        """With no new literal, with one, and with two; as far as there is time."""
        types, used = dict(clause.types), set(variables_of(clause.body))
        fresh = max([*types, *used, WORLD]) + 1
        start = Step((), types, types, fresh, self._language.outputs - used, bindings, None, None)
        yield start, self._tests(start)
        firsts = list(self._after(start))
        yield from ((first, self._tests(first)) for first in firsts if not budget.is_over)
        rows = 0
        for first in sorted(firsts, key=lambda each: len(each.bindings)):
            for second in self._after(first):
                if (rows := rows + len(second.bindings)) > _ROWS_OF_SECOND_LITERALS or budget.is_over:
                    return
                yield (
                    second,
                    self._tests(
                        second, None if first.new.keys() & set(second.added[1].arguments) else first.new
                    ),
                )

    def _after(self, step: Step) -> Iterator[Step]:
        for atom, new in self._calls(tuple(step.types.items()), step.fresh, step.pending):
            if not new or not self._may_follow(step, atom, new):
                continue
            with suppress(Unusable):
                answers = step.bindings.answers(atom)
                self.work += _FIXED_WORK + len(step.bindings)
                most = _MOST_EXAMPLES if set(new.values()) & set(self._language.head) else _MOST_ANSWERS
                if (
                    not 0
                    < answers.sizes.sum()
                    <= min(self._most_rows, most * int(np.count_nonzero(answers.sizes)))
                ):
                    continue
                joined, parents, facts = step.bindings.joined(atom, answers)
                if not _repeats_a_variable(joined, step.types, new):
                    parents = parents if step.parents is None else step.parents[parents]
                    added, pending = (*step.added, atom), step.pending - set(variables_of((atom,)))
                    yield Step(
                        added,
                        {**step.types, **new},
                        new,
                        step.fresh + len(new),
                        pending,
                        joined,
                        parents,
                        facts,
                    )

    def _may_follow(self, step: Step, atom: Atom, new: Types) -> bool:
        """A second literal takes a result of the first, or gives one to compare with that."""
        old = [each for each in variables_of((atom,)) if each not in new]
        if not old or self._language.single & set(new.values()) & set(step.types.values()):
            return False
        if not step.added or step.new.keys() & set(old):
            return True
        [first] = step.added
        is_alike = (
            atom.predicate is first.predicate and len(new) == 1 and [*new.values()] == [*step.new.values()]
        )
        return is_alike and old > [each for each in variables_of(step.added) if each not in step.new]

    def _tests(self, step: Step, compared: Types | None = None) -> Tests:
        """Those that read a new variable, and one of `compared` if it is given."""
        calls = self._calls(tuple(step.types.items()), step.fresh, step.pending)
        literals: list[Atom | Comparison] = [atom for atom, new in calls if not new]
        literals += self._tester.comparisons(step.types, len(self._language.head))
        for wanted in filter(None, (step.new, compared)) if step.added else ():
            literals = [each for each in literals if wanted.keys() & set(each.arguments)]
        pieces = [self._tester.of_literals(step.bindings, literals)]
        self.work += (len(step.bindings) + _FIXED_WORK) * (2 + len(pieces[0].bodies))
        if compared is None:
            pieces = self._tester.of_single_variables(step.bindings, step.new) + pieces
            if step.facts is not None:
                pieces += self._tester.of_pairs(step.added[-1], step.facts, step.new)
        return Tests.joined(pieces)


def _repeats_a_variable(joined: Bindings, types: Types, new: Types) -> bool:
    """Then the literal with that variable in its place says the same."""
    pairs = (
        (joined.columns[one], joined.columns[other])
        for one, own in new.items()
        for other, type_ in types.items()
        if own == type_
    )
    return any(ours[-1] == theirs[-1] and np.array_equal(ours, theirs) for ours, theirs in pairs)
