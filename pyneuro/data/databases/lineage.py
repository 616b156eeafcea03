"""Which stored columns the cells and rows of a query or a view come from."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope, walk_in_scope

from pyneuro.data.databases.queries import lowered_select, source_of

BaseColumn = tuple[str, str]  # a table and one of its columns, in lower case
ColumnsOf = Callable[[str], Sequence[str]]  # of the table with this name; none if it is not known
Seen = set[tuple[int, int]]  # results that have been traced: a scope's id, and a position in it

_UNTRACED = (exp.Columns, exp.Pivot)  # they read columns that they do not name


class Lineage:
    """Of one SELECT, as far as the tables and views that it names. `results` names its columns."""

    def __init__(self, sql: str, dialect: str, results: Sequence[str], columns_of: ColumnsOf) -> None:
        self._sql = sql
        self._results = [name.lower() for name in results]
        self._scopes: dict[int, Scope] = {}  # by the id of a scope's own query, or of a column in it
        self._root: Scope | None = None
        self._named: set[BaseColumn] = set()
        self.tables: list[str] = []
        try:
            tree = _select_of(sql, dialect)
            self.tables = list(dict.fromkeys(table.name for table in tree.find_all(exp.Table) if table.name))
            self._schema = schema = {name: list(map(str.lower, columns_of(name))) for name in self.tables}
            self._named = _named_columns(tree, schema)
            scopes = traverse_scope(_qualified(tree, schema))
        except SqlglotError:
            return
        for scope in scopes:
            columns = (node for node in walk_in_scope(scope.expression) if isinstance(node, exp.Column))
            self._scopes |= dict.fromkeys(map(id, (scope.expression, *columns)), scope)
        if scopes and len(_selects(scopes[-1])) == len(results) and not tree.find(*_UNTRACED):
            self._root = scopes[-1]

    def cells(self, result: str, *, copies: bool = False) -> set[BaseColumn]:
        """What a result is computed from. With `copies`, only through expressions of a single column."""
        if result.lower() not in self._results:
            return set()
        if self._root is None:  # it could not be traced, so it may come from any column that is named
            return {origin for origin in self._named if not copies or origin[1] == result.lower()}
        return self._at(self._root, self._results.index(result.lower()), copies, set())

    def conditions(self) -> dict[str, set[BaseColumn]]:
        """What decides which rows there are: each condition's text, and its columns. Not tests for NULL."""
        if self._root is None:
            return {self._sql: self._named}
        found: dict[str, set[BaseColumn]] = {}
        for select in self._root.expression.find_all(exp.Select):
            for condition in _choosing(select):
                columns = (each for each in condition.find_all(exp.Column) if not _only_for_presence(each))
                origins = self._of(columns, copies=False, seen=set())
                found.setdefault(_unqualified(condition), set()).update(origins)
        return found

    def _at(self, scope: Scope, position: int, copies: bool, seen: Seen) -> set[BaseColumn]:
        if (id(scope), position) in seen:
            return set()
        seen.add((id(scope), position))
        if isinstance(both := scope.expression, exp.SetOperation):
            sides = (self._scopes[id(side.unnest())] for side in (both.left, both.right))
            return set().union(*(self._at(side, position, copies, seen) for side in sides))
        selects = _selects(scope)
        # VALUES, UNNEST and LATERAL may have no expression for each column.
        plain = isinstance(scope.expression, exp.Select) and position < len(selects)
        expression = selects[position] if plain else scope.expression
        if copies:
            return self._of(_copied(expression), copies=True, seen=seen)
        named_windows = scope.expression.args.get("windows") if expression.find(exp.Window) else None
        columns = (c for each in (expression, *(named_windows or ())) for c in each.find_all(exp.Column))
        return self._of(columns, copies=False, seen=seen)

    def _of(self, columns: Iterable[exp.Column], *, copies: bool, seen: Seen) -> set[BaseColumn]:
        origins: set[BaseColumn] = set()
        for column in columns:
            source = source_of(column, self._scopes.get(id(column)))
            if isinstance(source, exp.Table):
                stored = self._schema.get(source.name, ())
                renamed = dict(zip(source.alias_column_names, stored, strict=False))
                origins.add((source.name, renamed.get(column.name, column.name)))
            elif isinstance(source, Scope):
                names = [each.alias_or_name for each in _selects(source)]
                position = names.index(column.name) if column.name in names else len(names)
                origins |= self._at(source, position, copies, seen)
            else:
                origins |= {origin for origin in self._named if origin[1] == column.name}
        return origins


def _select_of(sql: str, dialect: str) -> Any:
    """With no schema in its names."""
    tree = lowered_select(sql, dialect).unnest().copy()
    for node in list(tree.find_all(exp.Table, exp.Column)):
        node.set("db", None)
        node.set("catalog", None)
    return tree


def _qualified(tree: Any, schema: dict[str, list[str]]) -> Any:
    known: Any = {name: dict.fromkeys(columns, "UNKNOWN") for name, columns in schema.items() if columns}
    return qualify(tree, schema=known, validate_qualify_columns=False, allow_partial_qualification=True)


def _named_columns(tree: Any, schema: dict[str, list[str]]) -> set[BaseColumn]:
    names = {name.name for name in tree.find_all(exp.Identifier)}
    every = any(not isinstance(star.parent, exp.Count) for star in tree.find_all(exp.Star, *_UNTRACED))
    return {(table, c) for table, columns in schema.items() for c in columns if every or c in names}


def _selects(scope: Scope) -> list[Any]:
    return list(getattr(scope.expression, "selects", ()))


def _copied(expression: Any) -> list[exp.Column]:
    """The one column that an expression converts, if there is just one. A count says little of its column."""
    if isinstance(inner := expression.unalias(), exp.Subquery):
        return [column for each in inner.selects for column in _copied(each)]
    columns = list(expression.find_all(exp.Column))
    single = len({(column.table, column.name) for column in columns}) == 1
    return columns if single and not expression.find(exp.Count) else []


def _choosing(select: exp.Select) -> Iterator[Any]:
    if where := select.args.get("where"):
        yield from where.this.flatten() if isinstance(where.this, exp.And) else [where.this]
    clauses = ["group", "having", "qualify", "distinct"] + ["order"] * bool(select.args.get("limit"))
    yield from filter(None, map(select.args.get, clauses))
    yield from filter(None, (join.args.get("on") for join in select.args.get("joins") or ()))
    if isinstance(select.parent, exp.Except | exp.Intersect):
        yield from select.selects


def _unqualified(condition: Any) -> str:
    bare = condition.transform(lambda node: exp.column(node.name) if isinstance(node, exp.Column) else node)
    return str(bare)


def _only_for_presence(column: exp.Column) -> bool:
    if isinstance(column.parent, exp.Is) and isinstance(column.parent.expression, exp.Null):
        return True
    select = column.parent_select
    if select is None or not isinstance(select.parent, exp.Exists):
        return False
    return any(each is column or each is column.parent for each in select.selects)
