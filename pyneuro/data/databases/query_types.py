"""The types of a query's columns, worked out from those of its tables.

SQLite says nothing of them, and PostgreSQL calls both a sum of integers and their mean NUMERIC. sqlglot's own
annotation follows standard SQL, in which CAST(x AS DATE) is a date: in SQLite it is the year.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.expressions import DataType
from sqlglot.optimizer.qualify import qualify
from sqlglot.optimizer.scope import Scope, traverse_scope

from pyneuro.data.databases.queries import lowered_select, source_of
from pyneuro.data.databases.sql_types import is_any_number
from pyneuro.data.tables.kinds import declared_kind

_UNKNOWN, _NULL = "", "null"
_OWN_SCHEMAS = ("", "main", "public")
_RESULTS = {
    "integer": "count length octet_length instr unicode sign random row_number rank dense_rank ntile"
    " json_array_length json_valid",
    "real": "avg total round julianday percent_rank cume_dist sqrt exp ln log log2 log10 pow power pi sin cos"
    " tan asin acos atan atan2 sinh cosh tanh radians degrees",
    "text": "lower upper trim ltrim rtrim substr substring replace printf format hex quote char typeof concat"
    " concat_ws group_concat string_agg strftime time json json_array json_object json_type",
}
_RESULT_OF = {name: result for result, names in _RESULTS.items() for name in names.split()}
_CASTS = {"integer": DataType.INTEGER_TYPES, "real": DataType.REAL_TYPES, "text": DataType.TEXT_TYPES}
_ANY_ARGUMENT = ("coalesce", "ifnull", "min", "max", "least", "greatest")
_FIRST_ARGUMENT = ("nullif", "first_value", "last_value", "nth_value", "lag", "lead")
_ARITHMETIC = ("sum", "abs", "floor", "ceil", "ceiling", "trunc")
_WRAPPERS = (exp.Alias, exp.Paren, exp.Window, exp.Filter, exp.Collate)
_TESTS = (exp.Predicate, exp.Connector, exp.Not, exp.Boolean, exp.Escape)
_BITS = (exp.BitwiseAnd, exp.BitwiseOr, exp.BitwiseNot, exp.BitwiseLeftShift, exp.BitwiseRightShift)

ColumnsOf = Callable[[str], Mapping[str, str]]  # a table's columns and their types, by its name


def function_name(call: exp.Func, dialect: str) -> str:
    """As the database spells it, in lower case. sqlglot's own names vary between its versions."""
    return call.sql(dialect).partition("(")[0].lower()


def query_types(sql: str, dialect: str, columns_of: ColumnsOf) -> list[str]:
    """A SQL type for each column, which is empty where only the cells can tell.

    The list is empty if sqlglot cannot follow the query.
    """
    try:
        tree = lowered_select(sql, dialect)
        tables: dict[str, dict[str, str]] = {}
        for table in tree.find_all(exp.Table):
            if table.db in _OWN_SCHEMAS and (columns := columns_of(table.name)):
                tables[table.name] = {column.lower(): type_ for column, type_ in columns.items()}
                table.set("db", None)
        names = {name: dict.fromkeys(own, "unknown") for name, own in tables.items()}
        tree = qualify(tree, dialect=dialect, schema={**names}, validate_qualify_columns=False)
        found = _Types(dialect, tables, traverse_scope(tree)).of_query(tree)
    except (SqlglotError, RecursionError):
        return []
    return [_UNKNOWN if type_ == _NULL else type_ for type_ in found]


class _Types:
    def __init__(self, dialect: str, tables: dict[str, dict[str, str]], scopes: Iterable[Scope]) -> None:
        self.dialect, self.tables = dialect, tables
        self.scopes = {id(scope.expression): scope for scope in scopes}
        self.known: dict[int, list[str]] = {}

    def of_query(self, query: exp.Expr) -> list[str]:
        query = query.unnest()
        if id(query) not in self.known:
            self.known[id(query)] = []  # what a recursive query sees of itself
            self.known[id(query)] = self._of_query(query)
        return self.known[id(query)]

    def _of_query(self, query: exp.Expr) -> list[str]:
        if isinstance(query, exp.SetOperation):
            left = self.known[id(query)] = self.of_query(query.left)
            right = self.of_query(query.right) if isinstance(query, exp.Union) else left
            return list(map(_common, zip(left, right, strict=True))) if len(left) == len(right) else []
        scope = self.scopes.get(id(query))
        if scope is None or not isinstance(query, exp.Select) or query.is_star:
            return []
        return [self._of(each, scope) for each in query.expressions]

    def _of(self, node: exp.Expr | None, scope: Scope) -> str:
        if node is None or isinstance(node, exp.Null):
            return _NULL
        if isinstance(node, _WRAPPERS):
            return self._of(node.this, scope)
        if isinstance(node, exp.Distinct):
            return self._of(node.expressions[0], scope)
        if isinstance(node, exp.Column):
            return self._of_column(node, scope)
        if isinstance(node, exp.Subquery):
            return next(iter(self.of_query(node)), _UNKNOWN)
        if isinstance(node, exp.Literal):
            return "text" if node.is_string else "integer" if node.is_int else "real"
        if isinstance(node, _TESTS + _BITS):
            return "integer"
        if isinstance(node, exp.DPipe):
            return "text"
        if isinstance(node, exp.Cast):
            return next((result for result, types in _CASTS.items() if node.to.this in types), _UNKNOWN)
        if isinstance(node, exp.Case | exp.If):
            results = [each.args["true"] for each in node.args.get("ifs") or [node]]
            results += [node.args.get("default"), node.args.get("false")]
            return _common(self._of(each, scope) for each in results)
        if isinstance(node, exp.Div) and self.dialect != "sqlite":
            return "real"
        if isinstance(node, exp.Add | exp.Sub | exp.Mul | exp.Div | exp.Mod | exp.Unary):
            return _computed(self._of(each, scope) for each in node.iter_expressions())
        if isinstance(node, exp.Extract):
            part = node.name.lower()
            return "real" if part in ("epoch", "julian") or "second" in part else "integer"
        return self._of_call(node, scope) if isinstance(node, exp.Func) else _UNKNOWN

    def _of_call(self, call: exp.Func, scope: Scope) -> str:
        name = function_name(call, self.dialect)
        if name in _RESULT_OF:
            return _RESULT_OF[name]
        arguments = [self._of(each, scope) for each in call.iter_expressions()] or [_UNKNOWN]
        if name in ("date", "datetime"):  # they give text, as SQLite's dates are
            return name if declared_kind(arguments[0]) == "date" else "text"
        if name == "unixepoch":
            return "real" if "subsec" in call.sql().lower() else "integer"
        if name in _ANY_ARGUMENT:
            return _common(arguments)
        if name in _FIRST_ARGUMENT:
            return _common([arguments[0], self._of(call.args.get("default"), scope)])
        return _computed(arguments[:1]) if name in _ARITHMETIC and len(arguments) == 1 else _UNKNOWN

    def _of_column(self, column: exp.Column, scope: Scope) -> str:
        source = source_of(column, scope)
        if isinstance(source, Scope) and isinstance(source.expression, exp.Query):
            types = self.of_query(source.expression)
            return dict(zip(source.expression.named_selects, types, strict=False)).get(column.name, _UNKNOWN)
        columns: dict[str, str] = {}
        if isinstance(source, exp.Table) and source.db in _OWN_SCHEMAS:
            columns = self.tables.get(source.name, {})
        return columns.get(column.name, "integer" if column.name == "rowid" else _UNKNOWN)


def _common(types: Iterable[str]) -> str:
    """The type of a cell that may come from any of these."""
    given = [type_ for type_ in types if type_ != _NULL]
    kinds = set(map(declared_kind, given))
    if len(set(given)) <= 1 or (len(kinds) == 1 and None not in kinds):
        return next(iter(given), _NULL)
    return _computed(given)


def _computed(operands: Iterable[str]) -> str:
    """The type of their sum or product."""
    kinds = {"float" if is_any_number(each) else declared_kind(each) for each in operands if each != _NULL}
    if kinds <= {"integer", "boolean"}:
        return "integer"
    return "real" if kinds <= {"integer", "boolean", "float"} else _UNKNOWN
