"""How each database spells names, constants, types and the few functions that differ."""

import math
from dataclasses import dataclass, replace

from sqlglot import exp

from pyneuro.errors import ExportError
from pyneuro.ir.terms import Constant
from pyneuro.sql.nodes import Node, formula, operation, printed, verbatim
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.terms import Cell, Dynamic

# Exact, and minding trailing spaces. MariaDB runs only the first comment, and MySQL only the second.
MYSQL_COLLATION = "COLLATE /*M! utf8mb4_nopad_bin */ /*!80017 utf8mb4_0900_bin */"
_INTEGER_DIVISION = {"mysql": "DIV", "duckdb": "//"}  # their `/` gives a fraction
_WIDE = {"postgres": "NUMERIC(65, 0)", "mysql": "DECIMAL(65, 0)", "duckdb": "HUGEINT"}
_TIMESTAMPS = {
    "postgres": "TO_TIMESTAMP({}) AT TIME ZONE 'UTC'",
    "mysql": "TIMESTAMPADD(MICROSECOND, ROUND({} * 1e6), TIMESTAMP '1970-01-01 00:00:00')",
    "sqlite": "DATETIME({}, 'unixepoch')",
    "duckdb": "make_timestamp(CAST({} * 1e6 AS BIGINT))",
}


@dataclass(frozen=True, slots=True)
class Dialect:
    name: str  # also sqlglot's
    text: str
    integer: str
    float: str
    columns: int  # in one SELECT
    tables: int  # in one join
    # Where a subquery is copied for each use, the most characters that one view may expand to.
    expansion: int | None = None
    wide: bool = False  # whether `integer` holds more than 64 bits

    def widened(self) -> "Dialect":
        """For a model that reads integers beyond 64 bits. SQLite has none."""
        return replace(self, integer=_WIDE[self.name], wide=True) if self.name in _WIDE else self

    def identifier(self, name: str) -> str:
        if not name or not name.isprintable():
            raise Refusal(f"the name {name!r} is empty or has a control character")
        return exp.to_identifier(name, quoted=True).sql(self.name)

    def string(self, value: str) -> str:
        """It reads the same whatever the server makes of backslashes, and stays on one line."""
        if "\0" in value:
            raise Refusal(f"the text {value!r} has a NUL character")
        plain = value.isprintable() and "\\" not in value and (value.isascii() or self.name != "mysql")
        if plain:
            return exp.Literal.string(value).sql(self.name)
        templates = {
            "postgres": "convert_from(decode('{}', 'hex'), 'UTF8')",
            "mysql": "CONVERT(X'{}' USING utf8mb4)",
            "sqlite": "CAST(X'{}' AS TEXT)",
            "duckdb": "decode(unhex('{}'))",
        }
        return templates[self.name].format(value.encode().hex())

    def type_name(self, type: str) -> str:
        """`type` is that of a Dynamic, or `mixed` for a column of both text and numbers."""
        return self.text if type in ("text", "mixed") else self.integer if type == "integer" else self.float

    def cast(self, sql: str, type: str) -> str:
        if self.name == "mysql" and type in ("text", "mixed"):
            return f"(CONVERT({sql} USING utf8mb4) {MYSQL_COLLATION})"
        return f"CAST({sql} AS {self.type_name(type)})"

    def typed(self, node: Node, type: str) -> Node:
        """The same cast, of a node."""
        if self.name == "mysql" and type in ("text", "mixed"):
            return verbatim(self.cast(printed(node), type))
        return exp.Cast(this=node, to=verbatim(self.type_name(type)))

    def value(self, cell: Cell) -> Node:
        return cell.sql if isinstance(cell, Dynamic) else verbatim(self.constant(cell))

    def constant(self, term: Constant) -> str:
        """A literal with its type."""
        return self.cast(self.literal(term), term.type)

    def literal(self, term: Constant) -> str:
        if term.type == "integer" and not (self.wide or -(1 << 63) <= term.value < 1 << 63):
            raise Refusal(f"{term.value} does not fit in 64 bits")
        if term.type == "other" or (term.type == "float" and not math.isfinite(term.value)):
            raise Refusal(f"{term.value} has no SQL type")
        if term.type == "text":
            return self.string(term.value)
        return str(term.value) if term.type == "integer" else real(term.value)

    def timestamp(self, seconds: Node) -> Node:
        """The time in UTC, without a zone."""
        return formula(_TIMESTAMPS[self.name], seconds)

    def divided(self, left: Node, right: Node) -> Node:
        """The quotient of two integers, toward zero."""
        if self.wide and self.name != "duckdb":  # they are decimals
            whole = operation(left, "-", operation(left, "%", right))
            return self.typed(operation(whole, "/", right), "integer")
        if self.name in _INTEGER_DIVISION:
            return verbatim(f"({printed(left)} {_INTEGER_DIVISION[self.name]} {printed(right)})")
        return operation(left, "/", right)


def real(value: float) -> str:
    """Without an exponent, most databases would take it for a decimal."""
    if not math.isfinite(value):
        return "NULL"
    text = repr(float(value))
    return text if "e" in text else f"{text}e0"


DIALECTS = {
    "postgres": Dialect("postgres", "TEXT", "BIGINT", "DOUBLE PRECISION", 1600, 1000),
    "mysql": Dialect("mysql", "CHAR", "SIGNED", "DOUBLE", 1000, 61, expansion=10_000_000),
    "sqlite": Dialect("sqlite", "TEXT", "INTEGER", "REAL", 2000, 64, expansion=50_000_000),
    "duckdb": Dialect("duckdb", "VARCHAR", "BIGINT", "DOUBLE", 10_000, 1000),
}


def find_dialect(name: str) -> Dialect:
    name = {"postgresql": "postgres", "mariadb": "mysql"}.get(name, name)
    if name not in DIALECTS:
        raise ExportError(f"unknown SQL dialect {name}: choose one of {', '.join(DIALECTS)}")
    return DIALECTS[name]
