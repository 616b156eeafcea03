"""What the text of a `sql(...)` source says: that it only reads, and what it reads."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import Scope
from sqlglot.tokens import TokenType

from pyneuro.errors import DataError

_WRITING = (exp.DML, exp.DDL, exp.Into, exp.Command, exp.Lock)
_ADVANCING = {"nextval", "setval"}  # no rollback undoes these


@dataclass(frozen=True, slots=True)
class Query:
    sql: str  # without a last semicolon, so that it can stand in parentheses
    tables: tuple[str, ...]
    names: frozenset[str] | None  # in lower case, all that may be columns; None if it may read any

    def columns_among(self, columns: Iterable[str]) -> list[str]:
        return [column for column in columns if self.names is None or column.lower() in self.names]


def parse_query(text: str, dialect: str, label: str) -> Query:
    try:
        tokens = sqlglot.tokenize(text, read=dialect)
        while tokens and tokens[-1].token_type == TokenType.SEMICOLON:
            tokens.pop()
        sql = text[: tokens[-1].end + 1] if tokens else ""
        single = sql and all(token.token_type != TokenType.SEMICOLON for token in tokens)
        tree = sqlglot.parse_one(sql, read=dialect) if single else None
    except SqlglotError as error:
        near = [f" near {found['highlight']}" for found in getattr(error, "errors", []) if found["highlight"]]
        raise DataError(f"{label}: cannot read it as {dialect} SQL{near[0] if near else ''}") from None
    if (
        not isinstance(tree, exp.Query)
        or tree.find(*_WRITING)
        or any(call.name.lower() in _ADVANCING for call in tree.find_all(exp.Anonymous))
    ):
        raise DataError(f"{label}: it must be one SELECT that writes nothing")
    own = {cte.alias.lower() for cte in tree.find_all(exp.CTE)}
    named = [table for table in tree.find_all(exp.Table) if table.name]
    # WITH t AS (SELECT ... FROM t) reads the table t.
    tables = [t.name for t in named if t.name.lower() not in own or _in_own_definition(t)]
    return Query(sql, tuple(dict.fromkeys(tables)), _names(tree))


def _in_own_definition(table: exp.Table) -> bool:
    cte = table.find_ancestor(exp.CTE)
    recursive = cte is not None and cte.parent is not None and cte.parent.args.get("recursive")
    return cte is not None and cte.alias.lower() == table.name.lower() and not recursive


def _names(tree: exp.Query) -> frozenset[str] | None:
    starred = any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star))
    natural = any(join.method == "NATURAL" for join in tree.find_all(exp.Join))
    renamed = any(table.alias_column_names for table in tree.find_all(exp.Table))
    every = starred or natural or renamed or tree.find(exp.Columns, exp.Pivot)
    return None if every else frozenset(name.name.lower() for name in tree.find_all(exp.Identifier))


def lowered_select(sql: str, dialect: str) -> Any:
    """The tree of a query or a view with all names in lower case, as they are matched in any case."""
    tree: Any = sqlglot.parse_one(sql, read=dialect)
    if isinstance(tree, exp.Create) and tree.expression is not None:
        tree = tree.expression
    for name in tree.find_all(exp.Identifier):
        name.set("this", name.name.lower())
    return tree


def source_of(column: exp.Column, scope: Scope | None) -> exp.Table | Scope | None:
    """The table or subquery that a qualified column belongs to."""
    while scope is not None and column.table not in scope.sources:
        scope = scope.parent
    return scope.sources[column.table] if scope else None
