"""Build and print sqlglot expressions.

Nodes are shared, never copied, and printed in sqlglot's neutral dialect: its others rewrite casts, divisions
and functions, and not alike in all versions. What a database spells in its own way is a `verbatim` leaf.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce

from sqlglot import exp

Node = exp.Expression

_ARITHMETIC = {"+": exp.Add, "-": exp.Sub, "*": exp.Mul, "/": exp.Div, "%": exp.Mod}
_COMPARISONS: dict[str, Callable[..., Node]] = {
    "=": exp.EQ,
    "<>": exp.NEQ,
    "<": exp.LT,
    ">": exp.GT,
    "<=": exp.LTE,
    ">=": exp.GTE,
}


def verbatim(sql: str) -> Node:
    """SQL that is printed as it is. It is a Literal because sqlglot compares other leaves ignoring case."""
    return exp.Literal(this=sql, is_string=False)


def printed(node: Node) -> str:
    return node.sql(copy=False)


@cache
def column(name: str, table: str | None = None) -> Node:
    return exp.column(name, table)


def named(node: Node, name: str) -> Node:
    """A column or a table, with `AS name`."""
    return exp.Alias(this=node, alias=verbatim(name))


def function(name: str, *arguments: Node) -> Node:
    return exp.Anonymous(this=name, expressions=list(arguments))


def operation(left: Node, operator: str, right: Node) -> Node:
    return exp.Paren(this=_ARITHMETIC[operator](this=left, expression=right))


def comparison(left: Node, operator: str, right: Node) -> Node:
    return _COMPARISONS[operator](this=left, expression=right)


def is_filled(node: Node) -> Node:
    return exp.Is(this=node, expression=verbatim("NOT NULL"))


def case(condition: Node, then: Node, otherwise: Node | None = None) -> Node:
    return exp.Case(ifs=[exp.If(this=condition, true=then)], default=otherwise)


def all_of(conditions: Sequence[Node]) -> Node:
    return reduce(lambda left, right: exp.And(this=left, expression=right), conditions or [exp.true()])


def union(queries: Sequence[Node], *, distinct: bool) -> Node:
    return reduce(lambda left, right: exp.Union(this=left, expression=right, distinct=distinct), queries)


def subquery(query: Node) -> Node:
    return exp.Subquery(this=query)


def select(
    columns: Sequence[Node],
    table: Node | None = None,
    joins: Sequence[exp.Join] = (),
    where: Sequence[Node] = (),
    *,
    distinct: bool = False,
    group_by: Sequence[Node] = (),
) -> exp.Select:
    query = exp.Select(
        distinct=exp.Distinct() if distinct else None,
        expressions=list(columns),
        joins=list(joins),
        where=exp.Where(this=all_of(where)) if where else None,
        group=exp.Group(expressions=list(group_by)) if group_by else None,
    )
    return query if table is None else query.from_(exp.From(this=table), copy=False)


def select_all(source: Node, alias: str = "t") -> exp.Select:
    return select([exp.Star()], named(source, alias))
