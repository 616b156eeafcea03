"""Why a goal has no proof."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pyneuro.bridge import engine
from pyneuro.data import Data
from pyneuro.data.binding.bound import BoundData
from pyneuro.data.relation import COMMON
from pyneuro.errors import GroundingError
from pyneuro.explain.answers import bound_question, listed, proved_answers
from pyneuro.explain.results import FailedRule, Failure
from pyneuro.explain.rows.missing import Lacks
from pyneuro.explain.stored import reads_tables
from pyneuro.grounding.ground import world_of
from pyneuro.grounding.prover import Prover
from pyneuro.grounding.sets.ground import with_prover
from pyneuro.grounding.sets.prover import SetProver
from pyneuro.grounding.sets.unsuitable import Unsuitable
from pyneuro.ir.program import ColumnTypes, Program
from pyneuro.language.goal_dates import GoalDates
from pyneuro.language.source import Source

LEVELS = 5  # of neural goals that fail because of others


def why_not(
    source: Source,
    data: Data | BoundData | None,
    goal: str,
    example: str | int | None,
    column_types: ColumnTypes,
) -> Failure:
    bound = bound_question(source, data, goal, column_types)
    if answers := proved_answers(source, bound, goal, example):
        raise GroundingError(f"{goal} has a proof, so ask why: {listed(answers)}")
    return failure(source, bound, goal, example)


def failure(source: Source, bound: BoundData, goal: str, example: str | int | None) -> Failure:
    """Of several worlds, in the first of those where a rule gets furthest."""

    def look() -> list[Any]:
        return engine.call("pyneuro_prover:goal_failures(Levels, Failures)", Levels=LEVELS)["Failures"]

    goals = GoalDates(source, bound).in_seconds([goal])
    prover = Prover(source, bound, goals, world=world_of(bound, example), after_world=look)
    attempts = [
        (found, world, query.text)
        for proofs in prover.run(progress=False)
        for found, world, query in zip(proofs.notes, proofs.worlds, proofs.queries, strict=True)
    ]
    found, world, text = max(attempts, key=lambda attempt: _reach(attempt[0]))
    if reads_tables(source.program, bound):

        def with_rows(prover: SetProver) -> Failure:
            lacks = Lacks(source, prover, None if world == COMMON else world)
            rules, dated = _rules(source.program, found, text, lacks), GoalDates(source, bound).with_dates
            own = "" if rules else lacks.of_input(text)
            return Failure(dated([text])[0], bound.world_name(world), _with_dates(rules, dated), own)

        with suppress(Unsuitable):
            return with_prover(source, bound, with_rows)
    return Failure(text, bound.world_name(world), _rules(source.program, found, text, None))


def _reach(failures: Sequence[Any]) -> tuple[int, ...]:
    return max(((reached, *_reach(below)) for _, reached, _, below in failures), default=())


def _rules(
    program: Program, failures: Sequence[Any], atom: str, lacks: Lacks | None
) -> tuple[FailedRule, ...]:
    return tuple(
        FailedRule(
            program.rules[number].where,
            program.rules[number].text,
            goal,
            _rules(program, below, goal, lacks),
            lacks.of_rule(atom, number) if lacks and goal and not below else "",
        )
        for number, _, goal, below in failures
    )


def _with_dates(
    rules: Sequence[FailedRule], dated: Callable[[Sequence[str]], list[str]]
) -> tuple[FailedRule, ...]:
    return tuple(
        replace(rule, goal=rule.goal and dated([rule.goal])[0], rules=_with_dates(rule.rules, dated))
        for rule in rules
    )
