"""A column as SQL that gives the numbers and atoms that pyneuro.tables reads from it."""

import re

from pyneuro.data.databases.sql_types import passes_64_bits
from pyneuro.data.tables.table import Table
from pyneuro.sql.dialects import Dialect
from pyneuro.sql.refusals import Refusal
from pyneuro.tables import ResolvedColumn

_TIME = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?{zone})?"
# The text that every database converts as the readers do.
_NUMBERS = {"integer": r"-?\d{1,18}", "float": r"-?\d+(\.\d+)?([eE][-+]?\d+)?"}
_ANY_NUMBER = "^ *[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-9]+)? *$"


class Converter:
    """Converts the columns of a table or query, whose `types` are the database's own, or else empty."""

    def __init__(self, dialect: Dialect, types: dict[str, str], *, at_home: bool) -> None:
        """`at_home` says that the script is for the kind of database that the table is in."""
        self.dialect, self.types, self.at_home = dialect, types, at_home

    def converted(self, sql: str, column: ResolvedColumn) -> str:
        dialect, stored, wanted = self.dialect, column.stored, column.type
        declared = self.types.get(column.name, "").lower()
        if stored == "boolean":
            return self._boolean(sql, wanted)
        if wanted == "text":
            return self._text(sql, column)
        if stored == "date" or (wanted, stored) == ("date", "text"):
            return dialect.cast(self._seconds(sql, stored, declared), wanted)
        if (stored, wanted, dialect.name) == ("integer", "integer", "postgres"):
            return sql  # a cast would hide its index
        if dialect.name == "sqlite":  # where any column may hold anything, and a cast makes 0 of it
            exact = dialect.cast(sql, "integer") if wanted == "integer" else f"CAST({sql} AS NUMERIC)"
            return f"CASE WHEN {exact} = {sql} THEN {dialect.cast(sql, wanted)} END"
        number = self._float(sql, stored, declared)
        if wanted != "integer":
            return number
        whole = dialect.cast(sql, "integer")
        return whole if stored == "integer" else f"CASE WHEN {number} = FLOOR({number}) THEN {whole} END"

    def _boolean(self, sql: str, wanted: str) -> str:
        dialect, text = self.dialect, f"LOWER({self.dialect.cast(sql, 'text')})"
        written = ("'true'", "'false'") if wanted == "text" else ("1", "0")
        true, false = (dialect.cast(each, "text" if wanted == "text" else "integer") for each in written)
        cases = (
            f"WHEN {text} IN ('1', 't', 'true') THEN {true} WHEN {text} IN ('0', 'f', 'false') THEN {false}"
        )
        if wanted != "text" and dialect.name in ("mysql", "sqlite"):  # whose booleans are any number
            cases += f" WHEN {sql} + 0 <> 0 THEN {sql}"
        return dialect.cast(f"CASE {cases} END", wanted)

    def _text(self, sql: str, column: ResolvedColumn) -> str:
        name = self.dialect.name
        is_text = column.stored == "text" or (column.stored == "date" and name == "sqlite" and self.at_home)
        if not is_text and column.stored != "integer":
            raise Refusal(
                f"databases differ in how they write the {column.stored} column {column.name} as text"
            )
        if "zerofill" in self.types.get(column.name, ""):
            sql = f"{sql} + 0"
        exact = {"postgres": ' COLLATE "default"', "sqlite": " COLLATE BINARY", "duckdb": ' COLLATE "C"'}
        return self.dialect.cast(sql, "text") + exact.get(name, "")

    def _float(self, sql: str, stored: str, declared: str) -> str:
        dialect = self.dialect
        if stored == "text" and dialect.name == "mysql":  # its cast makes 0 of what is no number
            return f"CASE WHEN {sql} REGEXP '{_ANY_NUMBER}' THEN {dialect.cast(sql, 'float')} END"
        if stored != "float":
            return dialect.cast(sql, "float")
        # Drivers give a single-precision number by its shortest decimal, and a cast would not.
        # DuckDB's cast of a long decimal is not always the nearest float.
        as_text = dialect.name in ("postgres", "mysql") or declared.startswith("decimal")
        sql = dialect.cast(f"CAST({sql} AS {dialect.text})" if as_text else sql, "float")
        return f"NULLIF({sql}, 'NaN')" if dialect.name in ("postgres", "duckdb") else sql

    def _seconds(self, sql: str, stored: str, declared: str) -> str:
        moment = f"CAST({sql} AS TIMESTAMP)" if stored == "text" else sql
        match self.dialect.name:
            case "postgres":
                return f"DATE_PART('epoch', {moment})"  # EXTRACT gives a decimal, which is slow
            case "duckdb":
                return f"epoch_us({moment}) / 1e6"
            case "mysql" if declared.startswith("timestamp"):  # the one type that follows the session's zone
                return f"UNIX_TIMESTAMP({sql})"
            case "mysql":
                return f"TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {sql}) / 1e6"
        # SQLite rounds to milliseconds, so the fraction is read apart.
        whole = f"SUBSTR({sql}, 1, 19) || LTRIM(SUBSTR({sql}, 21), '0123456789')"
        return (
            f"CASE WHEN TYPEOF({sql}) <> 'text' THEN {sql} WHEN SUBSTR({sql}, 20, 1) = '.'"
            f" THEN STRFTIME('%s', {whole}) + CAST(SUBSTR({sql}, 20) AS REAL) ELSE STRFTIME('%s', {sql}) END"
        )

    def check(self, column: ResolvedColumn, table: Table, home: str) -> None:
        """The readers understand more forms of text than a cast does. `home` is the table's dialect."""
        declared = self.types.get(column.name, "").lower()
        if home in ("mysql", "sqlite") and re.search(r"binary|blob|^bit", declared):
            raise Refusal(f"column {column.name} is binary: convert it in a sql(...) source")
        loose = home == "sqlite"  # where any column may hold text
        if column.type == "text" or column.stored == "boolean" or not (loose or column.stored == "text"):
            return
        is_date = "date" in (column.type, column.stored)
        zone = r"(Z|[-+]\d\d:\d\d)?" if self.dialect.name == "sqlite" else ""
        form = re.compile(_TIME.replace("{zone}", zone) if is_date else _NUMBERS[column.type], re.ASCII)
        cells = table.raw(column.name)
        for cell in set(cells.tolist()) if cells.dtype == object else ():
            if isinstance(cell, str) and not form.fullmatch(cell):
                example = "2024-01-31 12:00:00" if is_date else "12" if column.type == "integer" else "1.5"
                raise Refusal(
                    f"column {column.name} has the text {cell!r}, and SQL converts only forms like {example}:"
                    " convert it in a sql(...) source"
                )


def is_wide(column: ResolvedColumn, table: Table, declared: str, *, by_type: bool) -> bool:
    """Whether it gives integers beyond 64 bits: whether its type allows them, or else its cells have any."""
    if column.type != "integer" or column.name not in table.declared:
        return False
    if column.stored in ("text", "date", "boolean"):  # `check` refuses longer text
        return False
    if by_type and declared and not re.match(r"(?i)real|float|double", declared):
        return passes_64_bits(declared)
    values = table.cells(column.name).values
    return len(values) > 0 and (int(values.min()) < -(1 << 63) or int(values.max()) >= 1 << 63)
