"""A knowledge graph's folder as the tables train, valid and test, each of heads, relations and tails."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from pyneuro.data.paths import triple_part
from pyneuro.data.tables.table import Chunk, Reader, Store, Table
from pyneuro.errors import DataError
from pyneuro.files import read_text

COLUMNS = ("head", "relation", "tail")
_AS_FACT = re.compile(r"([^(),]+)\(([^(),]+),([^(),]+)\)\.")  # in a .nl file, whose names have no quotes
_HEADERS = (COLUMNS, ("subject", "predicate", "object"), ("subject", "relation", "object"), ("h", "r", "t"))


def read_triples(path: Path) -> list[list[str]]:
    """Names are text, so 007 is not 7. Tabs divide them, or else spaces, or else commas."""
    lines = [(k, line) for k, line in enumerate(read_text(path, DataError).split("\n"), 1) if line.strip()]
    if path.suffix.lower() == ".nl":
        form, rows = "relation(head,tail).", [_fields_of_fact(line) for _, line in lines]
    else:
        first = lines[0][1] if lines else ""
        mark = "\t" if "\t" in first else None if len(first.split()) == len(COLUMNS) else ","
        form = "a head, a relation and a tail, with tabs between"
        rows = [[field.strip() for field in line.strip().split(mark)] for _, line in lines]
    for (number, line), row in zip(lines, rows, strict=True):
        if len(row) != len(COLUMNS) or not all(row):
            raise DataError(f"{path}:{number}: a line must be {form}, and this is {line.strip()[:80]!r}")
    return rows[bool(rows) and tuple(map(str.lower, rows[0])) in _HEADERS :]


def _fields_of_fact(line: str) -> list[str]:
    found = _AS_FACT.fullmatch(line.strip())
    return [each.strip() for each in found.group(2, 1, 3)] if found else []


class TripleFile(Store):
    def __init__(self, path: Path) -> None:
        self.label, self.path = str(path), path.absolute()

    @contextmanager
    def open(self) -> Iterator[Reader]:
        name = str(triple_part(self.path))
        yield Reader({name: partial(_Triples, name, self.label, self.path)})


class _Triples(Table):
    def __init__(self, name: str, label: str, path: Path) -> None:
        super().__init__(name, label, dict.fromkeys(COLUMNS, "text"))
        self._path = Path(label) if Path(label).absolute() == path else path

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        rows = read_triples(self._path)
        yield [[row[position] for row in rows] for position in map(COLUMNS.index, columns)]
