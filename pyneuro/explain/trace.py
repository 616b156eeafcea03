"""One query's proof with everything that a forest leaves out: names, conditions and facts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.relation import COMMON
from pyneuro.grounding.collect import collect
from pyneuro.grounding.ground import near_goal
from pyneuro.grounding.prover import Prover
from pyneuro.language.source import Source
from pyneuro.model.graph import Graph


@dataclass(frozen=True, slots=True)
class Goal:
    """An item of a rule's body that must hold. Variables are numbers, and exclude the head's."""

    slot: int  # the one that it fills, or -1 for a condition
    reads_data: bool
    variables: frozenset[int]


@dataclass(frozen=True, slots=True, eq=False)
class RuleTrace:
    goals: tuple[Goal, ...]  # in the order that they run
    slot_variables: tuple[frozenset[int], ...]
    # For each of the rule's groundings in the forest, and in it for each goal:
    texts: Sequence[Sequence[str]]  # empty where the goal is not worth showing
    facts: Sequence[Sequence[Sequence[int]]]  # the facts that it rests on, in Trace.facts


@dataclass(frozen=True, slots=True)
class Fact:
    text: str
    where: str


@dataclass(frozen=True, slots=True, eq=False)
class Trace:
    graph: Graph
    names: dict[int, str]  # by atom
    rules: tuple[RuleTrace, ...]
    facts: tuple[Fact, ...]


class _Grounding(NamedTuple):
    rule: int
    head: int
    name: str
    texts: list[str]
    facts: list[list[int]]


def trace(source: Source, bound: BoundData, atom: str, world: int | None) -> Trace:
    engine.consult("explain/trace")
    bound = near_goal(source, bound, atom, world)
    layouts: list[Any] = []

    def start() -> None:
        layouts.extend(engine.call("pyneuro_trace:start_trace(M, Layouts)", M=source.module)["Layouts"])

    def take() -> list[Any]:
        return engine.call("pyneuro_trace:take_trace(M, Trace)", M=source.module)["Trace"]

    proofs = Prover(source, bound, [atom], world=world, opened=start, after_world=take).run(progress=False)
    ((found, facts),) = proofs[0].notes
    groundings = sorted(map(_Grounding._make, found), key=lambda each: each.head)  # as in the forest
    by_rule: list[list[_Grounding]] = [[] for _ in layouts]
    for grounding in groundings:
        by_rule[grounding.rule].append(grounding)
    rules = tuple(
        RuleTrace(
            tuple(Goal(slot, reads_data, frozenset(variables)) for slot, reads_data, variables in goals),
            tuple(map(frozenset, slots)),
            [each.texts for each in own],
            [each.facts for each in own],
        )
        for (goals, slots), own in zip(layouts, by_rule, strict=True)
    )
    return Trace(
        Graph.compile(source.program, collect(source.program, bound, proofs, labelled=False)),
        {each.head: each.name for each in groundings},
        rules,
        _located(facts, bound, COMMON if world is None else world),
    )


def _located(facts: Sequence[Any], bound: BoundData, world: int) -> tuple[Fact, ...]:
    rows = {}
    for key in {key for _, key, _, _ in facts} & bound.facts.keys():
        stored = bound.facts[key]
        at = np.r_[: stored.offsets[1], stored.offsets[world + 1] : stored.offsets[world + 2]]
        for row, *cells in zip(*(each[at].tolist() for each in (stored.rows, *stored.columns)), strict=True):
            rows[key, repr(cells)] = row  # by its text, since 1 is not 1.0

    def place(key: str, cells: list[Any], of_clause: str) -> str:
        row = rows.get((key, repr(cells)))
        return of_clause if row is None else bound.facts[key].locate(row)[0]

    return tuple(Fact(text, place(*rest)) for text, *rest in facts)
