"""The goals of library(pyneuro/path_rules), for a whole frame."""

from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from pyneuro.arrays import offsets_of, stable_order
from pyneuro.bridge import engine
from pyneuro.data.binding.bound import BoundData
from pyneuro.grounding.sets.facts import Matches
from pyneuro.grounding.sets.frame import Frame, Goals
from pyneuro.grounding.sets.lookups import Found
from pyneuro.grounding.sets.running import Runner
from pyneuro.grounding.sets.values import list_elements
from pyneuro.ir.terms import Compound, Constant, Term
from pyneuro.language.source import Source

if TYPE_CHECKING:
    from pyneuro.grounding.path_rules.rulebook import Rulebook

_books: "WeakKeyDictionary[BoundData, dict[tuple[str, ...], Rulebook]]" = WeakKeyDictionary()


def rulebook(source: Source, data: BoundData, runner: Runner, triple: Term, rule: Term) -> "Rulebook | None":
    """It lasts as long as the data. None where Prolog must collect it, as for worlds or computed rules."""
    from pyneuro.grounding.path_rules.rulebook import Rulebook

    if data.examples or not isinstance(triple, Constant) or not isinstance(rule, Constant):
        return None
    if f"{rule.value}/6" not in (each.key for each in source.program.fact_predicates):
        return None
    kept, key, constants = (
        _books.setdefault(data, {}),
        (source.module, triple.value, rule.value),
        runner.unifier.constants,
    )
    if key not in kept or kept[key].constants is not constants:
        mode = (False,) * 3
        found = runner.answers(source.bodies.goal(f"{triple.value}/3", mode), mode, Goals(1, None, ()))
        triples = Frame.joined([frame for frame, _ in found], range(3))
        rules = engine.call("pyneuro_path_rules:rule_rows(M:Rule, Rows)", M=source.module, Rule=rule.value)
        kept[key] = Rulebook(constants, [triples.columns[k] for k in range(3)], rules["Rows"])
    return kept[key]


def path_answers(
    source: Source, data: BoundData, runner: Runner, goal: Term, frame: Frame, check: Callable[[], object]
) -> tuple[Matches, Found] | None:
    """For each row, the answers of likely_end/6 or end_evidence/6. None if it takes Prolog to give them."""
    assert isinstance(goal, Compound)
    triple, rule, *given, result = goal.arguments
    if (book := rulebook(source, data, runner, triple, rule)) is None:
        return None
    first, second, third = (runner.unifier.codes(each, frame) for each in given)
    found: Found
    if goal.name == "likely_end":
        if not (isinstance(count := given[0], Constant) and count.type == "integer" and count.value > 0):
            return None
        rows, ends = book.likely_ends(second, third, count.value, check)
        found = [(result, ends[stable_order(rows)])]
    else:
        rows, evidence = book.evidence(first, second, third, check)
        if len(patterns := list_elements(result)) != evidence.shape[1]:
            return None
        columns = map(book.constants.of_column, evidence.T.astype(np.float64, order="C"))
        found = list(zip(patterns, columns, strict=True))
    sizes = np.bincount(rows, minlength=len(frame))
    return Matches(offsets_of(sizes)[:-1], sizes, None), found
