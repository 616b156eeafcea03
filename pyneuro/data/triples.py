"""A knowledge graph's folder as the tables train, valid and test, each of heads, relations and tails."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import takewhile
from pathlib import Path

from pyneuro.data.paths import triple_part
from pyneuro.data.tables.table import Chunk, Reader, Store, Table
from pyneuro.errors import DataError
from pyneuro.files import read_text

COLUMNS = ("head", "relation", "tail")
_AS_FACT = re.compile(r"([^(),]+)\(([^(),]+),([^(),]+)\)\.")  # in a .nl file, whose names have no quotes
_MOST_TITLES = 10  # lines
_HEADINGS = {
    **dict.fromkeys(("head", "subject", "h"), 0),
    **dict.fromkeys(("relation", "predicate", "r"), 1),
    **dict.fromkeys(("tail", "object", "t"), 2),
}


def read_triples(path: Path) -> list[list[str]]:
    """Names are text, so 007 is not 7."""
    lines = [
        (k, own) for k, line in enumerate(read_text(path, DataError).split("\n"), 1) if (own := line.strip())
    ]
    split: Callable[[str], list[str]]
    if path.suffix.lower() == ".nl":
        form, split = "relation(head,tail).", _fields_of_fact
    else:
        form, middle = "a head, a relation and a tail, with tabs between", len(lines) // 2
        split = _splitter(lines[middle][1] if lines else "")
        top = (line for _, line in lines[: min(middle, _MOST_TITLES)])
        titles = takewhile(lambda line: line.startswith(("# ", "#\t")) or len(split(line)) == 1, top)
        lines = lines[len(list(titles)) :]
    rows = [split(line) for _, line in lines]
    for (number, line), row in zip(lines, rows, strict=True):
        if len(row) != len(COLUMNS) or not all(row):
            raise DataError(f"{path}:{number}: a line must be {form}, and this is {line[:80]!r}")
    return _in_order(rows, path) if rows else []


def _splitter(sample: str) -> Callable[[str], list[str]]:
    """Between tabs, a quote is part of a name unless all the names are quoted."""
    if "\t" in sample and '"\t"' not in sample:
        return lambda line: [field.strip() for field in line.split("\t")]

    def fields(line: str, mark: str) -> list[str]:
        return [each.strip() for each in next(csv.reader([line], delimiter=mark, skipinitialspace=True))]

    marks = (mark for mark in "\t,; " if len(fields(sample, mark)) == len(COLUMNS))
    return partial(fields, mark=next(marks, "\t"))


def _in_order(rows: list[list[str]], path: Path) -> list[list[str]]:
    """A header may give the columns another order."""
    places = [_HEADINGS.get(each.lower(), -1) for each in rows[0]]
    if sorted(places) == [0, 1, 2]:
        order = list(map(places.index, range(len(COLUMNS))))
        return [[row[k] for k in order] for row in rows[1:]]
    first, second, third = ({row[k] for row in rows} for k in range(len(COLUMNS)))
    if 3 * len(first & second) > len(second) and not first & third:
        raise DataError(
            f"{path}: its second column seems to hold entities, not relations. Name the columns"
            " in a first line, as in: head, tail, relation"
        )
    return rows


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
