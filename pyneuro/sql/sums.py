"""The sum of a predicate's rules, from one row for each head.

With `h(X) <= w * a(X)` and `h(X) <= v * b(X)`, stacking the rules' values and grouping them stores and
aggregates two wide rows for each X. This joins the narrow `a(X)` and `b(X)` to X, and multiplies last.
"""

import math
from collections.abc import Sequence

import numpy as np

from pyneuro.ir.program import Shape
from pyneuro.sql.branches import Branch
from pyneuro.sql.nodes import Node
from pyneuro.sql.relations import Relation, column_leaves
from pyneuro.sql.rules import Valued
from pyneuro.sql.scalars import Number, Scalar, compute, rebuilt, sources_of
from pyneuro.sql.stages import Stages, key_columns
from pyneuro.sql.tensors import Tensors, array
from pyneuro.sql.terms import bundle

FEWEST_NUMBERS = 160  # for each head, in all its rules. Below that, grouping is as quick
_MOST_RULES = 100


def joined_sum(stages: Stages, values: Sequence[Valued], shape: Shape) -> Valued | None:
    """None where the values should be grouped."""
    dialect, keys = stages.dialect, key_columns(len(values[0].keys))
    # Each rule's stage is read twice, which doubles a query that the database expands.
    if (
        dialect.expansion
        or not keys
        or len(values) > _MOST_RULES
        or len(values) * math.prod(shape) < FEWEST_NUMBERS
    ):
        return None
    results = [np.broadcast_to(each.value, shape).ravel().tolist() for each in values]
    stored = [_to_store(own, group=each.group) for own, each in zip(results, values, strict=True)]
    if sum(len(each) + 1 for each in stored) + len(keys) >= dialect.columns:
        return None
    tables: list[Node] = [
        compute(stages, each.branch, each.keys, numbers, group=each.group).table
        for each, numbers in zip(values, stored, strict=True)
    ]
    heads = stages.add(
        [stages.reading(table).select(stages.columns(keys)) for table in tables], distinct=True
    )
    pattern = bundle(column_leaves(["integer"] * len(keys)))  # the types only have to match
    head = Relation(heads.table, pattern)
    branch, tensors, terms = Branch.over(dialect, head), Tensors(dialect), []
    for table, numbers, own in zip(tables, stored, results, strict=True):
        alias = branch.next_alias
        (branch,) = branch.join(head.row("t0"), Relation(table, pattern), optional=True)
        columns = {number: Scalar(f"{alias}.v{n}") for n, number in enumerate(numbers)}
        value, is_there = array(rebuilt(own, columns), shape), array([Scalar(f"{alias}.one")], ())
        terms.append(tensors.template("CASE WHEN {1} IS NULL THEN 0e0 ELSE {0} END", value, is_there))
    return Valued(branch, keys, tensors.add(terms), group=False)


def _to_store(results: Sequence[Number], *, group: bool) -> list[Scalar]:
    """The results, or the columns or aggregates that they are made from if those are fewer."""
    scalars = list(dict.fromkeys(each for each in results if isinstance(each, Scalar)))
    sources = sources_of(scalars, "aggregate" if group else "column")
    return sources if sources is not None and len(sources) < len(scalars) else scalars
