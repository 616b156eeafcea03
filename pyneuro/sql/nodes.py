"""Build and print sqlglot expressions.

Nodes are shared, never copied, and printed in sqlglot's neutral dialect: its others rewrite casts, divisions
and functions, and not alike in all versions. What a database spells in its own way is a `verbatim` leaf.
Our own names are plain strings rather than Identifier nodes, which would double the size of a tree.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce

from sqlglot import exp
from sqlglot.generator import Generator

Node = exp.Expression

_PRINTER = Generator()
_FROM = "from_" if "from_" in exp.Select.arg_types else "from"  # sqlglot 28 renamed it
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
    return _PRINTER.generate(node, copy=False)


@cache
def column(name: str, table: str | None = None) -> Node:
    return exp.Column(this=name, table=table)


def named(node: Node, name: str) -> Node:
    """A column or a table, with `AS name`."""
    return exp.Alias(this=node, alias=name)


def function(name: str, *arguments: Node) -> Node:
    return exp.Anonymous(this=name, expressions=list(arguments))


def formula(template: str, *arguments: Node) -> Node:
    """As in `formula("{} + 1", x)`. The arguments may read no stage, as those get their names last."""
    return verbatim(f"({template.format(*map(printed, arguments))})")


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


def any_of(conditions: Sequence[Node]) -> Node:
    return exp.Paren(this=reduce(lambda left, right: exp.Or(this=left, expression=right), conditions))


def union(queries: Sequence[Node], *, distinct: bool) -> Node:
    return reduce(lambda left, right: exp.Union(this=left, expression=right, distinct=distinct), queries)


def subquery(query: Node) -> Node:
    return exp.Subquery(this=query)


def select(
    columns: Sequence[Node], table: Node | None, joins: Sequence[Node] = (), where: Sequence[Node] = ()
) -> exp.Select:
    query = exp.Select(expressions=list(columns), joins=list(joins))
    query.set(_FROM, table and exp.From(this=table))
    query.set("where", exp.Where(this=all_of(where)) if where else None)
    return query


def only_table(query: Node) -> Node | None:
    """What a select without joins reads, through any subqueries."""
    if not isinstance(query, exp.Select) or query.args.get("joins") or not query.args.get(_FROM):
        return None
    table: Node = query.args[_FROM].this.this
    return only_table(table.this) if isinstance(table, exp.Subquery) else table


def grouped(query: exp.Select, keys: Sequence[Node]) -> exp.Select:
    query.set("group", exp.Group(expressions=list(keys)))
    return query


def select_all(source: Node, alias: str = "t") -> exp.Select:
    return select([exp.Star()], named(source, alias))
