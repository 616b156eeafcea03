"""Arithmetic on single numbers, and its layout in stages.

A result that is used twice gets a column, so the SQL is as long as the computation. NULL stands for what
torch would call NaN or infinite, and every operation passes it on.
"""

import re
from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from sqlglot import exp

from pyneuro.sql.branches import Branch
from pyneuro.sql.dialects import real
from pyneuro.sql.nodes import Node, column, grouped
from pyneuro.sql.stages import Stage, Stages, key_columns

_COLUMN = re.compile(r"t\d+\.[kv]\d+")
_CHAIN = 16  # terms between two parentheses: databases limit the depth of an expression

Kind = Literal["column", "plain", "window", "aggregate"]


@dataclass(frozen=True, slots=True, eq=False)
class Scalar:
    template: str  # {0}, {1}, ... are the arguments, and {keys} a window; a column's is plain SQL
    arguments: tuple["Scalar", ...] = ()
    kind: Kind = "column"
    repeats: bool = False  # whether the template has an argument twice


Number = Scalar | float


def apply(template: str, *arguments: Number, kind: Kind = "plain") -> Scalar:
    repeats = any(template.count(f"{{{n}}}") > 1 for n in range(len(arguments)))
    scalars = [argument for argument in arguments if isinstance(argument, Scalar)]
    numbers = iter(range(len(scalars)))
    holes = [f"{{{next(numbers)}}}" if isinstance(each, Scalar) else real(each) for each in arguments]
    return Scalar(template.format(*holes, keys="{keys}"), tuple(scalars), kind, repeats)


def weighted_sum(terms: Iterable[tuple[float, Number]]) -> Number:
    scalars: list[Scalar] = []
    texts, offset = [], 0.0
    for factor, term in terms:
        if isinstance(term, Scalar):
            texts.append(f"{{{len(scalars)}}}" if factor == 1 else f"{real(factor)} * {{{len(scalars)}}}")
            scalars.append(term)
        else:
            offset += factor * term
    if not scalars:
        return offset
    texts += [real(offset)] if offset != 0 else []
    if texts == ["{0}"]:
        return scalars[0]
    while len(texts) > _CHAIN:
        texts = [f"({' + '.join(texts[start : start + _CHAIN])})" for start in range(0, len(texts), _CHAIN)]
    return Scalar(f"({' + '.join(texts)})", tuple(scalars), "plain")


def compute(
    stages: Stages, branch: Branch, keys: Sequence[Node], outputs: Sequence[Number], *, group: bool
) -> Stage:
    """A stage of these keys and values. With `group` it has one row for each key, from aggregates."""
    results = [
        each if isinstance(each, Scalar) else Scalar(stages.dialect.cast(real(each), "float"))
        for each in outputs
    ]
    names = key_columns(len(keys))
    if not group:
        return _chain(stages, branch, keys, results, {})
    aggregates = [node for node in _ordered(results, {}, stop="aggregate") if node.kind == "aggregate"]
    inner = list(dict.fromkeys(argument for node in aggregates for argument in node.arguments))
    # To save on sorting a join's rows, SQLite may choose not to index it.
    direct = keys and (branch.dialect.name != "sqlite" or len(branch.joins) == 1)
    plain_keys = all(isinstance(key, exp.Column) for key in keys)
    if not (direct and plain_keys and all(_COLUMN.fullmatch(node.template) for node in inner)):
        branch, keys = stages.reading(_chain(stages, branch, keys, inner, {}).table), names
        columns = {node: f"t0.v{n}" for n, node in enumerate(inner)}
    else:
        columns = {node: node.template for node in inner}
    reduced = [node.template.format(*(columns[each] for each in node.arguments)) for node in aggregates]
    # Grouping by `one` makes no row out of none.
    query = grouped(branch.select(stages.columns(keys, reduced)), keys or [column("one", "t0")])
    groups = stages.add([query])
    if results == aggregates:
        return groups
    given = {node: f"t0.v{n}" for n, node in enumerate(aggregates)}
    return _chain(stages, stages.reading(groups.table), names, results, given)


def sources_of(results: Sequence[Scalar], kind: Kind) -> list[Scalar] | None:
    """The aggregates or columns that the results are made from. None if that takes a window."""
    nodes = _ordered(results, {}, stop=kind)
    return (
        None
        if any(node.kind == "window" for node in nodes)
        else [node for node in nodes if node.kind == kind]
    )


def rebuilt(results: Sequence[Number], replaced: dict[Scalar, Scalar]) -> list[Number]:
    """The same computation from other sources."""
    new = dict(replaced)
    for node in _ordered([each for each in results if isinstance(each, Scalar)], replaced):
        if node not in new:
            new[node] = replace(node, arguments=tuple(new[each] for each in node.arguments))
    return [new[each] if isinstance(each, Scalar) else each for each in results]


def _ordered(roots: Sequence[Scalar], given: Container[Scalar], stop: str = "") -> list[Scalar]:
    order: dict[Scalar, None] = {}

    def visit(node: Scalar) -> None:
        for argument in () if node in given or node.kind == stop else node.arguments:
            if argument not in order:
                visit(argument)
        order[node] = None

    for root in roots:
        if root not in order:
            visit(root)
    return list(order)


def _chain(
    stages: Stages, branch: Branch, keys: Sequence[Node], results: list[Scalar], given: dict[Scalar, str]
) -> Stage:
    nodes = _ordered(results, given)
    columns = given | {node: node.template for node in nodes if node.kind == "column"}
    steps, needed_until = _schedule([node for node in nodes if node not in columns], results, columns)
    last = max([1, *(steps.get(node, 0) for node in results)])
    # No window is in the first step, so each reads the keys of a stage.
    window = f"PARTITION BY {', '.join(f't0.k{n}' for n in range(len(keys)))}" if keys else ""
    for step in range(1, last + 1):

        def sql(node: Scalar, columns: dict[Scalar, str] = columns) -> str:
            return columns.get(node) or node.template.format(*map(sql, node.arguments), keys=window)

        kept = [node for node, until in needed_until.items() if steps.get(node, 0) <= step < until]
        kept = results if step == last else kept
        stage = stages.add([branch.select(stages.columns(keys, [sql(node) for node in kept]))])
        branch = stages.reading(stage.table)
        # Qualified, since some databases would take a bare name for a column of the same SELECT.
        columns = {node: f"t0.v{n}" for n, node in enumerate(kept)}
        keys = key_columns(len(keys))
    return stage


def _schedule(
    nodes: list[Scalar], results: list[Scalar], columns: dict[Scalar, str]
) -> tuple[dict[Scalar, int], dict[Scalar, int]]:
    """The step that computes each node; and for those that get a column, the last step that reads it."""
    uses = Counter(results)
    for node in nodes:
        for argument in node.arguments:
            uses[argument] += 2 if node.repeats or node.kind == "window" else 1
    stored = {node for node in nodes if uses[node] > 1 or node.kind == "window"}
    steps: dict[Scalar, int] = {}
    for node in nodes:
        earliest = 2 if node.kind == "window" else 1  # by then the keys are columns
        steps[node] = max([earliest, *(steps.get(each, 0) + (each in stored) for each in node.arguments)])
    stored.update(results)
    last = max([1, *(steps.get(node, 0) for node in results)])
    needed_until = dict.fromkeys(results, last)
    for node in reversed(nodes):
        for argument in node.arguments:
            if argument in stored or argument in columns:
                needed_until[argument] = max(needed_until.get(argument, 0), steps[node])
            else:
                steps[argument] = steps[node]
    return steps, needed_until
