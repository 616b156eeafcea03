"""The learning problem, in numbers: background facts, known rules and labelled atoms."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pyneuro.bridge import engine
from pyneuro.data import Data
from pyneuro.data.binding.bound import bind
from pyneuro.data.binding.facts import Facts
from pyneuro.data.relation import COMMON, Relation, column_of
from pyneuro.discovery.dilp.clauses import Body, Literal
from pyneuro.discovery.programs import Key, call_text, unused_name, variable_text
from pyneuro.errors import DataError, LimitError, ModelError, PyneuroError
from pyneuro.ir.program import Cell
from pyneuro.language.source import Source
from pyneuro.model.model import Model
from pyneuro.prolog_text import term

Row = tuple[int, ...]  # a world, then a constant for each argument
Numbers = dict[tuple[int, type, Cell], int]  # of the constants, by world, type and value: 1 is not 1.0

MAX_KNOWN_TUPLES = 2_000_000


@dataclass(slots=True)
class Problem:
    target: Key
    renamed: str  # what the learnt clauses call the target, whose own name is the model's output
    inputs: list[Key]
    background: list[Key]  # what candidates may use
    facts: list[list[Row]]  # for each of those, and then for each known clause's condition
    labels: dict[Row, bool]
    constants: list[list[int]]  # for each world
    names: set[str]  # all that are taken
    dependent: list[Key] = field(default_factory=list)  # known predicates that depend on the target
    # Here learnt predicate 0 is the target, and the dependent ones follow it.
    known: list[tuple[int, Body]] = field(default_factory=list)
    listing: list[str] = field(default_factory=list)  # the known rules, for the file


def table(name: str, rows: Sequence[Row], width: int) -> Data:
    """Facts whose arguments are all whole numbers."""
    columns = np.array(rows, np.int64).reshape(len(rows), width).T.copy()
    return Data([Relation(name, tuple(columns), np.full(len(rows), COMMON), None, name)])


def answers(source: Source, data: Data, goals: Sequence[str]) -> list[Row]:
    """The numbers in each answer."""
    graph = Model(source).ground(data, goals)
    proved = (query for query, holds in zip(graph.queries, graph.proved.tolist(), strict=True) if holds)
    return [tuple(map(int, query[query.index("(") + 1 : -1].split(","))) for query in proved]


def read_problem(data: Data, known: str | None, target: str | None, background: str | None) -> Problem:
    if data.tables:
        raise DataError(f"{data.tables[0].label}: dilp reads facts, not tables: give it a .pl file")
    keys = {Key(each.name, len(each.columns)): False for each in data.relations if len(each)}
    keys |= {Key(each.name, len(each.columns)): True for each in data.relations if each.values is not None}
    goal = _target([key for key, valued in keys.items() if valued], target)
    inputs = [key for key, valued in keys.items() if not valued]
    declarations = "".join(f":- input({key.indicator}).\n" for key in inputs)
    head = goal.pattern
    output = f":- output({goal.indicator}, binary).\n{head} <= 0.\n"
    bound = bind(Source("<data>", declarations + output).program, data)

    numbers: Numbers = {}
    worlds = max(1, len(data.examples))
    stored = {Key(each.name, len(each.columns)): each for each in bound.facts.values()}
    given = {key: list(_rows(stored[key], worlds, numbers)) for key in inputs}
    examples = stored[goal]
    assert examples.values is not None
    truths = examples.values[examples.rows]
    labels = {row: bool(truths[position]) for row, position in _rows(examples, worlds, numbers).items()}
    if len(set(labels.values())) < 2:
        kind, label = ("negative", 0) if all(labels.values()) else ("positive", 1)
        raise DataError(f"{goal} has no {kind} examples: add some, each as {label} :: {head}")
    constants: list[list[int]] = [[] for _ in range(worlds)]
    for (world, _, _), number in numbers.items():
        constants[world].append(number)

    names = {key.name for key in keys} | set(re.findall(r"\w+", known or ""))
    renamed = unused_name(f"learnt_{goal.name}", names)
    problem = Problem(goal, renamed, inputs, [], [], labels, constants, names | {renamed})
    if known:
        _add_known(problem, known, given, background, declarations, data + _naming(numbers, data, worlds))
    else:
        problem.background = _chosen(inputs, background)
        problem.facts = [given[key] for key in problem.background]
    if not problem.background:
        raise DataError(f"there are labels for {goal}, but no background facts to explain them with")
    return problem


def _target(valued: Sequence[Key], target: str | None) -> Key:
    if not valued:
        raise DataError("the data has no labels: write examples as 1 :: even(0). and 0 :: even(1).")
    matches = [key for key in valued if target in (None, key.name, str(key))]
    if len(matches) != 1:
        listed = ", ".join(map(str, valued))
        raise DataError(f"the option target must name one of the predicates that have labels: {listed}")
    return matches[0]


def _chosen(keys: Sequence[Key], background: str | None) -> list[Key]:
    if background is None:
        return list(keys)
    wanted = [name.strip() for name in background.split(",")]
    for name in wanted:
        if not any(name in (key.name, str(key)) for key in keys):
            raise DataError(f"the background has no {name}; it has {', '.join(map(str, keys))}")
    return [key for key in keys if key.name in wanted or str(key) in wanted]


def _rows(facts: Facts, worlds: int, numbers: Numbers) -> dict[Row, int]:
    """Each fact and its position. A common one is in every world, and no two worlds share a constant."""
    columns, offsets = [column.tolist() for column in facts.columns], facts.offsets.tolist()
    rows = {}
    for world in range(worlds):
        own = range(offsets[world + 1], offsets[world + 2]) if len(offsets) > 2 else ()
        for at in (*range(offsets[1]), *own):
            cells = ((world, type(column[at]), column[at]) for column in columns)
            rows[world, *(numbers.setdefault(cell, len(numbers)) for cell in cells)] = at
    return rows


def _naming(numbers: Numbers, data: Data, worlds: int) -> Data:
    """Facts that tie the numbers to the user's own worlds and constants."""
    homes = np.arange(worlds) if data.examples else np.array([COMMON])
    owners = homes[[world for world, _, _ in numbers]]
    cells = column_of([cell for _, _, cell in numbers])
    relations = [
        Relation("dilp constant", (np.arange(len(numbers)), cells), owners, None, "constants"),
        Relation("dilp world", (np.arange(worlds),), homes, None, "worlds"),
    ]
    return Data(relations, data.examples)


def _add_known(
    problem: Problem, text: str, given: dict[Key, list[Row]], background: str | None, header: str, data: Data
) -> None:
    engine.consult("language/loader")
    engine.consult("discovery/dilp_known")
    if Source("<known rules>", f"{text}\n{header}").program.predicates:
        raise ModelError("<known rules>: dilp starts from ordinary Prolog clauses, not from rules with <=")
    try:
        read = engine.call(
            "pyneuro_dilp_known:read_known(Text, Target, Renamed, Background, Dependent, Clauses, Listing)",
            Text=text,
            Target=list(problem.target),
            Renamed=problem.renamed,
        )
    except PyneuroError as error:
        raise ModelError(f"<known rules>: {error}") from None
    defined = [Key(*key) for key in read["Background"]]
    problem.background = _chosen(list(dict.fromkeys([*given, *defined])), background)
    problem.dependent = [Key(*key) for key in read["Dependent"][1:]]
    problem.listing = [each.strip() for each in read["Listing"]]
    conditions = [(key.arity, call_text(key.quoted, range(key.arity))) for key in problem.background]
    for head, literals, count, condition in read["Clauses"]:
        reads = (Literal(True, position, tuple(variables)) for position, *variables in literals)
        problem.known.append((head, (Literal(False, len(conditions), tuple(range(count))), *reads)))
        conditions.append((count, condition))
    plain = {at: given[key] for at, key in enumerate(problem.background) if key not in defined}
    problem.facts = [plain.get(at, []) for at in range(len(conditions))]
    rules, goals = [":- input('dilp constant'/2).", ":- input('dilp world'/1)."], []
    for at, (count, condition) in enumerate(conditions):
        if at in plain:
            continue
        # Every argument is bound first, as a user's rule may be a mere test.
        if (tuples := sum(len(own) ** count for own in problem.constants)) > MAX_KNOWN_TUPLES:
            raise LimitError(
                f"the known rule with {condition} would be tried on {tuples:,} tuples of constants,"
                f" and the limit is {MAX_KNOWN_TUPLES:,}: give what it proves as facts"
            )
        goals.append(term("'dilp holds'", at, "World", *(f"Id{v}" for v in range(count))))
        constants = "".join(f"'dilp constant'(Id{v}, {variable_text(v)}), " for v in range(count))
        rules.append(f"{goals[-1]} <= 'dilp world'(World), {constants}once({condition}).")
    source = Source("<known rules>", "\n".join([text, header, *rules]))
    for at, *row in answers(source, data, goals) if goals else ():
        problem.facts[at].append(tuple(row))
