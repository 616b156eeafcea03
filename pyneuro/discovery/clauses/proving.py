"""Run a small recursive program on one example at a time, and keep the ground clauses that it used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pyneuro.arrays import Array
from pyneuro.discovery.clauses.knowledge import Examples
from pyneuro.discovery.clauses.literals import WORLD, Argument, Atom, Body, Comparison, Literal, Symbol
from pyneuro.discovery.clauses.predicates import Answers, Positions, Predicate, Unusable

Goal = tuple[int | None, ...]  # None for an argument that is asked for
Fact = tuple[int, ...]
Binding = dict[Argument, int]

STEPS_AN_EXAMPLE = 5000
_DEEPEST = 250  # each level takes two of Python's frames


class Target(Predicate):
    """Stands for the recursive call, which only a Prover can answer."""

    def answers(self, given: Positions, columns: Sequence[Array], count: int) -> Answers:
        raise Unusable


@dataclass(frozen=True, slots=True)
class Use:
    """A clause that proves a fact, perhaps from another."""

    clause: int
    binding: Binding
    below: Fact | None


class Prover:
    """A goal that is met again while it is open fails there. Errors and too many steps raise Unusable."""

    def __init__(self, bodies: Sequence[Body], target: Target, most_steps: int) -> None:
        self._bodies, self._target, self.steps_left = bodies, target, most_steps
        self._head = [*[WORLD] * target.in_worlds, *range(target.key.arity)]
        self._answers: dict[Goal, list[Fact] | None] = {}  # None while the goal is open
        self.uses: dict[Fact, list[Use]] = {}  # each fact comes after those that it was first proved from
        self.has_met_a_cycle = False

    def facts(self, goal: Goal, depth: int = 0) -> list[Fact]:
        if goal in self._answers:
            self.has_met_a_cycle |= self._answers[goal] is None
            return self._answers[goal] or []
        if depth > _DEEPEST:
            raise Unusable
        self._answers[goal], found = None, list[Fact]()
        given: Binding = {
            name: value for name, value in zip(self._head, goal, strict=True) if value is not None
        }
        for number, body in enumerate(self._bodies):
            states: list[tuple[Binding, Fact | None]] = [(given, None)]
            for literal in body:
                before, states = states, []
                for binding, below in before:
                    states += self._extended(literal, binding, below, depth)
                self.steps_left -= len(states) + 1
                if self.steps_left < 0:
                    raise Unusable
            for binding, below in states:
                if not all(name in binding for name in self._head):
                    raise Unusable
                found.append(tuple(map(binding.__getitem__, self._head)))
                self.uses.setdefault(found[-1], []).append(Use(number, binding, below))
        self._answers[goal] = found = list(dict.fromkeys(found))
        return found

    def _extended(
        self, literal: Literal, binding: Binding, below: Fact | None, depth: int
    ) -> Iterator[tuple[Binding, Fact | None]]:
        if isinstance(literal, Comparison):  # a skeleton's result is another argument
            given, result = literal.arguments
            if binding.get(result, binding[given]) == binding[given]:
                yield binding | {result: binding[given]}, below
            return
        assert isinstance(literal, Atom)
        names = literal.arguments
        pattern = tuple([each.id if isinstance(each, Symbol) else binding.get(each) for each in names])
        if literal.predicate is self._target:
            for fact in self.facts(pattern, depth + 1):
                yield binding | dict(zip(names, fact, strict=True)), fact
            return
        for values in literal.predicate.answers_of_one(pattern):
            free = [name for name, value in zip(names, pattern, strict=True) if value is None]
            yield binding | dict(zip(free, values, strict=True)), below


def facts_of(examples: Examples) -> list[Fact]:
    columns = examples.columns if examples.worlds is None else [examples.worlds, *examples.columns]
    return list(zip(*(each.tolist() for each in columns), strict=True))


def proved_by(bodies: Sequence[Body], target: Target, facts: Sequence[Fact]) -> Array:
    """A mask. Examples share their goals until a cycle is met, which may leave answers out."""
    prover, proved = None, []
    for fact in facts:
        if prover is None or prover.has_met_a_cycle:
            prover = Prover(bodies, target, 0)
        prover.steps_left = 100 * STEPS_AN_EXAMPLE
        proved.append(bool(prover.facts(fact)))
    return np.array(proved, bool)


def is_recursive(body: Body) -> bool:
    return any(isinstance(each, Atom) and isinstance(each.predicate, Target) for each in body)
