"""JSON Lines: an object on each line, with a column for every key that any of them has."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pyneuro.data.files import streams
from pyneuro.data.files.line_numbers import LineNumbers
from pyneuro.data.paths import FileOptions
from pyneuro.data.tables import duck
from pyneuro.data.tables.table import Chunk, Table, positions
from pyneuro.data.tables.text import Style, Texts
from pyneuro.errors import DataError

_ONE_A_LINE = "write one whole object on each line, with no brackets around them and no commas between"


class JsonLines(Table):
    def __init__(self, name: str, path: Path, label: str, options: FileOptions) -> None:
        self.path, self.label, self.style = path, label, Style(options)
        self._line_numbers = LineNumbers()
        connection = duck.workspace()
        table = self._load(connection, "json_type(json) AS type, json_keys(json) AS keys")
        forms = connection.execute(f"SELECT min(rowid), type, keys FROM {table} GROUP BY ALL ORDER BY 1")
        names: dict[str, None] = {}
        for row, type_, keys in forms.fetchall():
            if type_ != "OBJECT":
                raise DataError(f"{self.where(row)}: this is no object: {_ONE_A_LINE}")
            if len(set(keys)) < len(keys):
                positions(keys, self.where(row))
            names |= dict.fromkeys(keys)
        if not names:
            raise DataError(f"{label}: this file is empty: a table needs at least one column")
        super().__init__(name, label, dict(names))

    def _lines(self) -> Iterator[tuple[int, str]]:
        return ((number, line) for number, line in enumerate(streams.lines(self.path), 1) if line.strip())

    def where(self, row: int) -> str:
        line = self._line_numbers.of(row, lambda: (number for number, _ in self._lines()))
        return f"{self.label}:{line}" if line else super().where(row)

    def _load(self, connection: Any, selected: str) -> str:
        with streams.working_copy(streams.blocks(self.path), self.label) as copy, duck.worded(self._explain):
            return duck.keep(connection, f"SELECT {selected} FROM read_ndjson_objects(?)", copy)

    def _explain(self, cause: str) -> str:
        for number, line in self._lines():
            try:
                json.loads(line, parse_int=str)
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "it is nested too deeply")
                return f"{self.label}:{number}: this is not JSON ({cause}): {_ONE_A_LINE}"
        return f"{self.label}: cannot read it as JSON Lines: {cause.rpartition(': ')[2]}"

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        pointers = ", ".join(duck.literal("/" + c.replace("~", "~0").replace("/", "~1")) for c in columns)
        texts, types = f"json_extract_string(json, [{pointers}])", f"json_type(json, [{pointers}])"
        selected = (
            f"{texts}[{k + 1}] AS c{k}, {types}[{k + 1}] NOT IN ('VARCHAR', 'NULL') AS bare{k}"
            for k in range(len(columns))
        )
        connection = duck.workspace()
        table = self._load(connection, ", ".join(selected))
        has_bare = connection.execute(f"SELECT bool_or(COLUMNS('bare')) FROM {table}").fetchone()
        yield [Texts(connection, table, f"c{k}", self.style, is_quoted=not b) for k, b in enumerate(has_bare)]
