"""One query's proof with everything that a forest leaves out: names, conditions and facts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.relation import COMMON, column_of
from pyneuro.grounding.collect import collect
from pyneuro.grounding.prover import Prover
from pyneuro.grounding.sets.indexed import Indexed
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
    """A fact is its text, key and cells, and the place of its clause in case no row gives it."""
    places = [of_clause for _, _, _, of_clause in facts]
    numbers: dict[str, list[int]] = {}
    for number, (_, key, _, _) in enumerate(facts):
        numbers.setdefault(key, []).append(number)
    for key in numbers.keys() & bound.facts.keys():
        stored, own = bound.facts[key], numbers[key]
        columns = list(map(column_of, zip(*(facts[k][2] for k in own), strict=True)))
        for position, row in Indexed.of(bound).stored_rows(stored, columns, len(own), world).items():
            places[own[position]] = stored.locate(row)[0]
    return tuple(Fact(text, place) for (text, *_), place in zip(facts, places, strict=True))
