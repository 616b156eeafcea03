"""CSV files and their kin, parsed by DuckDB. Python's reader steps in to tidy rows, and to find a line."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from pyneuro.data.files import layout, streams
from pyneuro.data.files.headers import check_header
from pyneuro.data.files.layout import BadQuote, Record
from pyneuro.data.files.line_numbers import LineNumbers
from pyneuro.data.paths import FileOptions
from pyneuro.data.tables import duck
from pyneuro.data.tables.kinds import declared_kind
from pyneuro.data.tables.table import Chunk, ForeignKey, Table, positions
from pyneuro.data.tables.text import BLANK, Style, Texts, matches
from pyneuro.errors import DataError

# trim() is slow, and few cells need it.
_HAS_BLANKS = " OR ".join(f"{end}(cell, '{blank}')" for blank in BLANK for end in ("prefix", "suffix"))
_SPELLING = rf"""
    CASE WHEN {_HAS_BLANKS} THEN nullif(nullif(nullif(trim(cell, '{BLANK}'), ''), '\N'), 'NULL')
         WHEN cell NOT IN ('', '\N', 'NULL') THEN cell END"""
_LOOSE_QUOTE = re.compile('"(?<=[ "] ")')  # looking behind makes the search fast
_TOTAL = re.compile(r"\s*(grand )?totals?:?\s*", re.IGNORECASE)
_NO_QUOTE = "If quotes are plain text in this file, put ?quote=no after its name"


class Grid(Table):
    """Rows of text below a header, which is found among the first rows."""

    delimiter = ","

    def __init__(self, name: str, label: str, head: Sequence[Record], options: FileOptions) -> None:
        if not head:
            raise DataError(f"{label}: this file is empty: a table needs a line of column names")
        self._line_numbers = LineNumbers()
        self.options, self.style = options, Style(options, layout.usual_mark(head, self.delimiter))
        self.layout = found = layout.find_layout(head, has_header=options.header is not False)
        names = [name or f"column{k + 1}" for k, name in enumerate(found.names)]
        remedy = ". If the file has no header, put ?header=no after its name"
        self.positions = positions(names, f"{label}:{found.skipped}", remedy)
        kinds = map(declared_kind, found.types or [""] * len(names))
        super().__init__(name, label, dict(zip(names, kinds, strict=False)))
        keys = list(zip(names, found.keys, strict=False))
        self.primary_key = tuple(name for name, (primary, _, _) in keys if primary)
        self.foreign_keys = tuple(ForeignKey((name,), t, (c,)) for name, (_, t, c) in keys if t and c)

    @abstractmethod
    def records(self) -> Iterator[Record]:
        """Those below the header."""

    def where(self, row: int) -> str:
        """DuckDB keeps no line numbers, so a message reads the rows again."""
        line = self._line_numbers.of(row, lambda: (record.first for record in self.records()))
        return f"{self.label}:{line}" if line else super().where(row)

    def check_header(self, *, by_position: bool) -> None:
        if self.options.header is None and not self.layout.types:
            check_header(self, by_position=by_position)

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        connection = duck.workspace()
        with duck.worded(lambda cause: f"{self.label}: {cause}"):
            table = self._load(connection, columns)
        self._check_rows(connection, table)
        yield [Texts(connection, table, f"c{self.positions[c]}", self.style, _SPELLING) for c in columns]

    def _load(self, connection: Any, columns: Sequence[str]) -> str:
        with streams.working_copy(map(self._tidy, self.records()), self.label) as copy:
            return duck.keep(connection, self._select(columns, '"', parallel=False), copy)

    def _tidy(self, record: Record) -> str:
        width, cells = len(self.positions), record.cells
        if len(cells) < width or "".join(cells[width:]).strip(BLANK):
            count = f"{'fewer' if len(cells) < width else 'more'} cells than the {width} of the header"
            raise DataError(f"{self.label}:{record.first}: this row has {count}")
        return self.delimiter.join(map(duck.quoted, cells[:width])) + "\n"

    def _select(self, columns: Sequence[str], quote: str, *, parallel: bool) -> str:
        """The first cell and the columns of each row that is not blank, and what `_check_rows` needs."""
        cells = [f"c{k}" for k in range(len(self.positions))]
        taken = dict.fromkeys(["c0", *(cells[self.positions[column]] for column in columns)])
        named = {f"c{k}": duck.literal(name) for k, name in enumerate(self.layout.names) if name}
        may_repeat = "contains({}, {})".format(*min(named.items())) if len(named) > 1 else "false"
        repeats = " AND ".join(f"trim({cell}, '{BLANK}') = {name}" for cell, name in named.items())
        return f"""
            SELECT {", ".join(taken)}, CASE WHEN {may_repeat} THEN {repeats or "false"} END AS is_header,
                CASE WHEN {" OR ".join(f"contains({cell}, chr(10))" for cell in cells)}
                     THEN [{", ".join(cells)}] END AS several_lines
            FROM read_csv(
                ?, columns = {dict.fromkeys(cells, "VARCHAR")}, delim = '{self.delimiter}', quote = '{quote}',
                escape = '{quote}', header = false, auto_detect = false, new_line = '\\n',
                parallel = {parallel})
            WHERE CASE WHEN ascii(c0) BETWEEN 33 AND 127 THEN true  -- as it nearly always is
                       ELSE NOT {matches(f"[{BLANK}]*", f"concat({', '.join(cells)})")} END"""

    def _check_rows(self, connection: Any, table: str) -> None:
        if found := connection.execute(f"SELECT rowid FROM {table} WHERE is_header LIMIT 1").fetchone():
            raise DataError(f"{self.where(found[0])}: this row repeats the header")
        row, first = connection.execute(f"SELECT max(rowid), arg_max_null(c0, rowid) FROM {table}").fetchone()
        if len(self.positions) > 1 and _TOTAL.fullmatch(first or ""):
            raise DataError(f"{self.where(row)}: this looks like a total: remove it, or move a real row up")


class Csv(Grid):
    def __init__(self, name: str, path: Path, label: str, options: FileOptions) -> None:
        self.path, self.quote = path, options.quote is not False
        lines = list(islice(streams.lines(path), layout.LOOKED_AT))
        self.delimiter = options.delimiter or layout.find_delimiter(lines, quote=self.quote)
        head = list(layout.records(lines, self.delimiter, quote=self.quote, strict=False))
        super().__init__(name, label, head, options)
        # In prose a space follows a comma. That parts no cells, unless the first line has it too.
        is_spaced = f"{self.delimiter} " in lines[head[0].first - 1]
        self.parting = re.compile(re.escape(self.delimiter) + ("" if is_spaced else "(?! )"))
        for line, _, cells in head:
            if line <= self.layout.skipped and (cause := self._swallowed(cells)):
                raise DataError(f"{label}:{line}: {cause}")

    def records(self) -> Iterator[Record]:
        lines = streams.lines(self.path, self.layout.skipped)
        try:
            yield from layout.records(lines, self.delimiter, quote=self.quote, above=self.layout.skipped)
        except BadQuote as line:
            cause = f"a quote is not closed, or text follows it. {_NO_QUOTE}"
            raise DataError(f"{self.label}:{line}: {cause}") from None

    def _load(self, connection: Any, columns: Sequence[str]) -> str:
        """Rows are tidied, or their fault is worded, only if DuckDB does not take them as they are."""
        import duckdb

        # Its parallel reader gives up, as not implemented, on some quoted cells of several lines.
        refusals = duckdb.InvalidInputException, duckdb.NotImplementedException, _Untidy
        with suppress(*refusals), streams.working_copy(self._body(), self.label) as copy:
            return duck.keep(connection, self._select(columns, '"' * self.quote, parallel=True), copy)
        return super()._load(connection, columns)

    def _body(self) -> Iterator[str]:
        for block in streams.blocks(self.path, self.layout.skipped):
            # DuckDB misreads a run of spaces as a delimiter, before a quote, or between quotes.
            if self.delimiter == " " or ('"' in block and _LOOSE_QUOTE.search(block)):
                raise _Untidy
            yield block

    def _check_rows(self, connection: Any, table: str) -> None:
        connection.execute(f"SELECT rowid, several_lines FROM {table} WHERE several_lines IS NOT NULL")
        for row, cells in iter(connection.fetchone, None):
            if cause := self._swallowed(cells):
                raise DataError(f"{self.where(row)}: {cause}")
        super()._check_rows(connection, table)

    def _swallowed(self, cells: Sequence[str | None]) -> str | None:
        """The complaint about a row of several lines, each of which could be a row."""
        text = self.delimiter.join(cell or "" for cell in cells)
        widths = [len(self.parting.split(line)) for line in text.split("\n") if line.strip(BLANK)]
        if self.options.quote or len(widths) < 2 or min(widths) < len(self.positions):
            return None
        return f"a quote runs over lines that look like rows. {_NO_QUOTE}, or ?quote=yes if they are one cell"


class _Untidy(Exception):
    """DuckDB would misread this file without an error."""
