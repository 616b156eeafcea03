"""A row for each word or item of a column of text, cut as `data/tables/pieces.py` cuts it."""

import re
from collections.abc import Sequence
from functools import reduce

from pyneuro.data.tables.pieces import FOLDING, TRIMMED
from pyneuro.ir.program import WORDS
from pyneuro.sql.dialects import Dialect


def cut_rows(rows: str, columns: Sequence[str], text: str, separator: str, dialect: Dialect) -> str:
    """From a query with these `columns`, one in which the column `text` holds one piece, or NULL."""
    cell, piece = f"t.{text}", "p.value"
    if separator == WORDS:
        cell, separator = _folded(cell, dialect), " "
    else:
        piece = _trimmed(piece, dialect)
    piece = f"NULLIF({dialect.cast(piece, 'text')}, '')"
    selected = ", ".join(f"{piece} AS {name}" if name == text else f"t.{name}" for name in columns)
    return f"SELECT {selected} FROM ({rows}) AS t, {_table_of_pieces(cell, separator, dialect)}"


def _table_of_pieces(cell: str, separator: str, dialect: Dialect) -> str:
    mark = dialect.string(separator)
    if dialect.name in ("postgres", "duckdb"):
        return f"unnest(string_to_array({cell}, {mark})) AS p(value)"
    # As a JSON array. A separator is never part of one of JSON's escapes.
    items = f"""REPLACE(JSON_QUOTE({cell}), {mark}, '","')"""
    if dialect.name == "sqlite":
        return f"json_each('[' || {items} || ']') AS p"
    column = "value TEXT CHARACTER SET utf8mb4 PATH '$'"
    return f"JSON_TABLE(CONCAT('[', {items}, ']'), '$[*]' COLUMNS ({column})) AS p"


def _folded(cell: str, dialect: Dialect) -> str:
    before, after = dialect.string("".join(FOLDING)), dialect.string("".join(FOLDING.values()))
    if dialect.name in ("postgres", "duckdb"):
        return f"translate({cell}, {before}, {after})"
    if dialect.name == "mysql":
        pairs = (", ".join(map(dialect.string, pair)) for pair in FOLDING.items())
        return reduce(lambda text, pair: f"REPLACE({text}, {pair})", pairs, cell)
    # SQLite's parser cannot nest so many calls.
    replaced = f"replace(s, substr({before}, n + 1, 1), substr({after}, n + 1, 1))"
    steps = f"SELECT 0, {cell} UNION ALL SELECT n + 1, {replaced} FROM folded WHERE n < {len(FOLDING)}"
    return f"(WITH RECURSIVE folded(n, s) AS ({steps}) SELECT s FROM folded WHERE n = {len(FOLDING)})"


def _trimmed(piece: str, dialect: Dialect) -> str:
    if dialect.name != "mysql":
        return f"{'btrim' if dialect.name == 'postgres' else 'trim'}({piece}, {dialect.string(TRIMMED)})"
    some = f"[{re.escape(TRIMMED)}]+"
    pattern = dialect.cast(dialect.string(rf"\A{some}|{some}\z"), "text")
    return f"REGEXP_REPLACE({dialect.cast(piece, 'text')}, {pattern}, '')"
