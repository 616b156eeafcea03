"""What grounding gives."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from pyneuro.data.binding.bound import BoundData
from pyneuro.data.binding.facts import Facts
from pyneuro.data.columns import TensorRelation
from pyneuro.data.origins import Origin
from pyneuro.errors import DataError
from pyneuro.ir.forest import Forest, Queries
from pyneuro.ir.program import ColumnTypes, Program
from pyneuro.language.shapes import check_memory

# How a rule was proved: for sets of goals; the same, with some goals left to Prolog; or a goal at a time.
SETS, SETS_AND_CALLS, GOALS = "sets", "sets+calls", "goals"


@dataclass(frozen=True, slots=True)
class Report:
    facts: dict[str, int]
    passed_over: dict[str, int]
    # For each of Program.rules:
    groundings: tuple[int, ...]
    seconds: tuple[float, ...]  # spent proving, by sampling every 10 ms
    repeated: dict[str, int] = field(default_factory=dict)  # facts and rows that equal an earlier one
    null_rows: dict[str, int] = field(default_factory=dict)  # rows that gave no fact
    unread_tables: tuple[str, ...] = ()
    column_types: ColumnTypes = field(default_factory=dict)
    origins: tuple[Origin, ...] = ()
    from_connection: bool = False  # it has tables of a database that is not among those files
    ways: tuple[str, ...] = field(default=(), compare=False)  # for each rule; a saved grounding has none
    why_by_goals: str = field(default="", compare=False)


@dataclass(frozen=True, slots=True, eq=False)
class Grounded:
    forest: Forest
    queries: Queries
    report: Report


def grounded(
    program: Program,
    bound: BoundData,
    forest: Forest,
    queries: Queries,
    seconds: Sequence[float],
    ways: Sequence[str],
) -> Grounded:
    for number, count in Counter(member.declaration for member in forest.members).items():
        if number >= 0:
            check_memory((count, *program.weights[number].shape), program.weights[number].where)
    report = Report(
        facts={key: len(facts) for key, facts in bound.facts.items()},
        passed_over=bound.passed_over,
        groundings=tuple(len(groundings.heads) for groundings in forest.rules),
        seconds=tuple(seconds),
        repeated=bound.repeated,
        null_rows=bound.null_rows,
        unread_tables=bound.unread_tables,
        column_types=bound.column_types,
        ways=tuple(ways),
    )
    return Grounded(forest, queries, report)


def tensors_of(program: Program, key: str, facts: Facts | None) -> tuple[Any, ...]:
    """An input's values part by part, if one of the parts came as a tensor."""
    if facts is None or not any(isinstance(part, TensorRelation) for part in facts.parts):
        return ()
    if program.inputs[key].computed:
        raise DataError(f"{program.inputs[key].where}: {key} is computed, so its values cannot be a tensor")
    values = facts.values
    assert values is not None
    arrays = np.split(values, np.cumsum([len(part) for part in facts.parts])[:-1])
    return tuple(getattr(part, "tensor", array) for part, array in zip(facts.parts, arrays, strict=True))
