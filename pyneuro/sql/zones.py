"""Make a source's query compute in UTC, as in training, whatever the zone of the session that reads it.

A view of MySQL or DuckDB cannot carry a setting. So the query gets each time as a plain one, in UTC.
"""

from __future__ import annotations

import re

import sqlglot
from sqlglot import exp
from sqlglot.optimizer.scope import traverse_scope

from pyneuro.data.databases.queries import Query
from pyneuro.data.databases.query_types import function_name
from pyneuro.data.databases.sessions import Session
from pyneuro.data.tables.table import ROWID

_DUCKDB_TIME = "make_timestamp(epoch_us({}))"
_MYSQL_TIME = "TIMESTAMPADD(MICROSECOND, ({}) * 1000000, TIMESTAMP '1970-01-01 00:00:00')"  # from seconds
_NOW = ("now", "current_timestamp", "localtimestamp", "sysdate", "get_current_timestamp")
_TODAY = ("current_date", "curdate", "today")
_WITH_OFFSET = r".*\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[-+]\d\d(:?\d\d)?)"


def in_utc(query: Query, session: Session) -> str:
    """The query is unchanged if it depends on no time zone, or names its own."""
    dialect = session.dialect
    if dialect not in ("mysql", "duckdb"):
        return query.sql
    tree = sqlglot.parse_one(query.sql, read=dialect)
    if _names_a_zone(tree, dialect):
        return query.sql
    before, zoned = tree.sql(dialect), set[str]()
    sources = [source for scope in traverse_scope(tree) for source in scope.sources.values()]
    for table in (each for each in sources if isinstance(each, exp.Table) and each.name):
        zoned.update(map(str.lower, _convert_table(table, query, session)))
    for call in reversed(list(tree.find_all(exp.Func))):  # the innermost first
        text = _mysql_call(call) if dialect == "mysql" else _duckdb_call(call, zoned)
        if text is not None:
            call.replace(exp.Var(this=text))
    after = tree.sql(dialect)
    return query.sql if after == before else after


def _names_a_zone(tree: exp.Expr, dialect: str) -> bool:
    return (
        tree.find(exp.AtTimeZone) is not None
        or any(function_name(call, dialect) == "timezone" for call in tree.find_all(exp.Func))
        or any(re.fullmatch(_WITH_OFFSET, each.name) for each in tree.find_all(exp.Literal))
    )


def _convert_table(table: exp.Table, query: Query, session: Session) -> list[str]:
    """Put a subquery in its place if the query names columns of it that have a zone. Returns those."""
    name = ".".join(part.sql(session.dialect) for part in table.parts)
    types = dict(session.query_columns(name))
    cells = {column: session.quoted(column) for column in query.columns_among(types)}
    zoned = [column for column in cells if session.is_zoned(types[column])]
    if not zoned:
        return []
    for column in zoned:
        cells[column] = f"{_plain_time(cells[column], types[column], session.dialect)} AS {cells[column]}"
    if re.search(rf"\b{ROWID}\b", query.sql, re.IGNORECASE) and session.has_rowid(table.name):
        cells.setdefault(ROWID, ROWID)
    rows = exp.Var(this=f"SELECT {', '.join(cells.values())} FROM {name}")
    alias = table.args.get("alias") or exp.TableAlias(this=table.this)
    table.replace(exp.Subquery(this=rows, alias=alias, joins=table.args.get("joins")))
    return zoned


def _plain_time(column: str, sql_type: str, dialect: str) -> str:
    if dialect == "duckdb":
        return _DUCKDB_TIME.format(column)
    time = _MYSQL_TIME.format(f"UNIX_TIMESTAMP({column})")
    return f"CAST({time} AS {sql_type.replace('timestamp', 'DATETIME')})"  # with as many decimals


def _clock(name: str, now: str) -> str | None:
    return now if name in _NOW else f"CAST({now} AS DATE)" if name in _TODAY else None


def _duckdb_call(call: exp.Func, zoned: set[str]) -> str | None:
    name, text = function_name(call, "duckdb"), call.sql("duckdb")
    if not isinstance(call, exp.Cast):
        is_time = name == "to_timestamp"
        return _DUCKDB_TIME.format(text) if is_time else _clock(name, _DUCKDB_TIME.format("now()"))
    cell = call.this.sql("duckdb")
    if call.to.is_type("timestamptz"):
        has_offset = f"regexp_full_match(CAST({cell} AS VARCHAR), '{_WITH_OFFSET}')"
        return f"CASE WHEN {has_offset} THEN {_DUCKDB_TIME.format(text)} ELSE {name}({cell} AS TIMESTAMP) END"
    is_zoned = isinstance(call.this, exp.Column) and call.this.name.lower() in zoned
    return f"({text} || '+00')" if is_zoned and call.to.this in exp.DataType.TEXT_TYPES else None


def _mysql_call(call: exp.Func) -> str | None:
    name = function_name(call, "mysql")
    arguments = call.sql("mysql")[len(name) + 1 : -1]
    if name == "unix_timestamp" and arguments:
        return f"(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {arguments}) * 0.000001)"
    if name == "from_unixtime":
        seconds = next(call.iter_expressions()).sql("mysql")
        time, form = _MYSQL_TIME.format(seconds), arguments.removeprefix(seconds)
        return f"DATE_FORMAT({time}{form})" if form else time
    return _clock(name, "UTC_TIMESTAMP()")
