"""Make a source's query compute in UTC, as in training, whatever the zone of the session that reads it.

A view of MySQL or DuckDB cannot carry a setting. So the query gets each time as a plain one, in UTC.
"""

from __future__ import annotations

import re

import sqlglot
from sqlglot import exp

from pyneuro.tables.queries import Query
from pyneuro.tables.query_types import function_name
from pyneuro.tables.sessions import Session
from pyneuro.tables.table import ROWID

_DUCKDB_TIME = "make_timestamp(epoch_us({}))"
_FROM_SECONDS = "TIMESTAMPADD(MICROSECOND, ({}) * 1000000, TIMESTAMP '1970-01-01 00:00:00')"
_IN_UTC = {"mysql": _FROM_SECONDS.format("UNIX_TIMESTAMP({})"), "duckdb": _DUCKDB_TIME}
_NOW = ("now", "current_timestamp", "localtimestamp", "sysdate", "get_current_timestamp")
_TODAY = ("current_date", "curdate", "today")
_OFFSET = re.compile(r".*\d:\d\d(:\d\d(\.\d+)?)? ?(Z|[-+]\d\d(:?\d\d)?)")


def in_utc(query: Query, session: Session) -> str:
    """The query as it is, if no zone has a say in it or it names its own."""
    dialect = session.dialect
    if dialect not in _IN_UTC:
        return query.sql
    tree = sqlglot.parse_one(query.sql, read=dialect)
    if _names_a_zone(tree, dialect):
        return query.sql
    before = tree.sql(dialect)
    for call in reversed(list(tree.find_all(exp.Func))):  # the innermost first
        if (text := _call_in_utc(call, dialect)) is not None:
            call.replace(exp.Var(this=text))
    for table in list(tree.find_all(exp.Table)):
        if table.name in query.tables and (rows := _table_in_utc(table, query, session)):
            alias = table.args.get("alias") or exp.TableAlias(this=table.this)
            table.replace(exp.Subquery(this=exp.Var(this=rows), alias=alias, joins=table.args.get("joins")))
    after = tree.sql(dialect)
    return query.sql if after == before else after


def _names_a_zone(tree: exp.Expr, dialect: str) -> bool:
    return (
        tree.find(exp.AtTimeZone) is not None
        or any(function_name(call, dialect) == "timezone" for call in tree.find_all(exp.Func))
        or any(_OFFSET.fullmatch(each.name) for each in tree.find_all(exp.Literal))
    )


def _table_in_utc(table: exp.Table, query: Query, session: Session) -> str | None:
    name = ".".join(part.sql(session.dialect) for part in table.parts)
    columns = dict(session.query_columns(name))
    zoned = query.columns_among(column for column, type_ in columns.items() if session.is_zoned(type_))
    if not zoned:
        return None
    cells = [
        f"{_IN_UTC[session.dialect].format(quoted)} AS {quoted}" if column in zoned else quoted
        for column in query.columns_among(columns)
        for quoted in [session.quoted(column)]
    ]
    numbered = re.search(rf"\b{ROWID}\b", query.sql, re.IGNORECASE) and session.has_rowid(table.name)
    return f"SELECT {', '.join(cells + [ROWID] * bool(numbered and ROWID not in columns))} FROM {name}"


def _call_in_utc(call: exp.Func, dialect: str) -> str | None:
    name, text = function_name(call, dialect), call.sql(dialect)
    arguments = text[len(name) + 1 : -1]
    now = "UTC_TIMESTAMP()" if dialect == "mysql" else _DUCKDB_TIME.format("now()")
    if name in _NOW + _TODAY:
        return now if name in _NOW else f"CAST({now} AS DATE)"
    if dialect == "duckdb":
        if isinstance(call, exp.Cast) and call.to.is_type("timestamptz") and call.this.is_string:
            return f"CAST({call.this.sql(dialect)} AS TIMESTAMP)"
        return _DUCKDB_TIME.format(text) if name == "to_timestamp" else None
    if name == "unix_timestamp" and arguments:
        return f"(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {arguments}) * 0.000001)"
    if name == "from_unixtime":
        seconds = next(call.iter_expressions()).sql(dialect)
        time, form = _FROM_SECONDS.format(seconds), arguments.removeprefix(seconds)
        return f"DATE_FORMAT({time}{form})" if form else time
    return None
