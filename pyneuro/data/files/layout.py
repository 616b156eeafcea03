"""Find a file's delimiter and header from its first rows.

DuckDB's sniffer is not asked, as it passes over leading rows that do not fit its guess.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from pyneuro.data.files.streams import LONGEST_LINE
from pyneuro.data.tables.kinds import declared_kind
from pyneuro.data.tables.numbers import shown_mark
from pyneuro.data.tables.text import BLANK

LOOKED_AT = 1000  # lines
_DELIMITERS = "\t;|,"  # a comma last: it may be a decimal mark
_ROUND = re.compile(r"[1-9]\d{0,2}\.\d\d0")
_KEYS = re.compile(r"(primary key)? *(?:foreign key *\[(.+)\.(.+)\])?", re.IGNORECASE)


class Record(NamedTuple):
    first: int  # line
    last: int
    cells: list[str]


class BadQuote(Exception):
    """Its argument is the line on which the row starts."""


@dataclass(frozen=True, slots=True)
class Layout:
    names: list[str]
    skipped: int  # lines before the first row
    types: list[str] = field(default_factory=list)  # from a second header line
    # From a third: "primary key", and the table and column referred to.
    keys: list[tuple[str | None, ...]] = field(default_factory=list)


def records(
    lines: Iterable[str], delimiter: str, *, quote: bool, strict: bool = True, above: int = 0
) -> Iterator[Record]:
    """Those that are not empty. `above` is the number of lines before these."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_LINE))
    if quote and delimiter != " ":  # as DuckDB does, allow spaces after a closing quote
        spaces = re.compile(rf'(?<!")" +(?=[{delimiter}]|$)')
        lines = (spaces.sub('"', line) if '" ' in line else line for line in lines)
    mark = '"' if quote else None
    reader = csv.reader(lines, delimiter=delimiter, quotechar=mark, skipinitialspace=True, strict=strict)
    line = above
    try:
        for cells in reader:
            if "".join(cells).strip(BLANK):
                yield Record(line + 1, above + reader.line_num, cells)
            line = above + reader.line_num
    except csv.Error:
        if strict:
            raise BadQuote(line + 1) from None


def _usual_width(head: Iterable[Record]) -> tuple[int, int]:
    """How many records have the commonest width, and that width."""
    counts = Counter(len(record.cells) for record in head)
    return max(((count, width) for width, count in counts.items()), default=(0, 1))


def find_delimiter(lines: Sequence[str], *, quote: bool) -> str:
    text = "".join(lines)
    found = [each for each in _DELIMITERS if each in text]
    heads = {each: list(records(lines, each, quote=quote, strict=False)) for each in found}
    usual = {each: _usual_width(head) for each, head in heads.items()}
    counts = {each: count for each, (count, width) in usual.items() if width > 1}
    # Otherwise it has one column, or rows so uneven that only the first line can say.
    counts = counts or {each: len(h[0].cells) for each, h in heads.items() if h and len(h[0].cells) > 1}
    return max(counts, key=counts.__getitem__, default="\t")


def find_layout(head: Sequence[Record], *, has_header: bool) -> Layout:
    head = [Record(first, last, [cell.strip(BLANK) for cell in cells]) for first, last, cells in head]
    width = _usual_width(head)[1]
    if not has_header:
        first = next((record for record in head if not _is_comment(record.cells, width)), head[0])
        return Layout([""] * len(first.cells), first.first - 1)
    width = min(width, max(sum(map(bool, record.cells)) for record in head))
    header, *rows = head[next((k for k, each in enumerate(head) if not _is_title(each.cells, width)), 0) :]
    names = header.cells[: max(k for k, name in enumerate(header.cells) if name) + 1]
    # The relational learning repository's files give types on a second line, and keys on a third.
    types = rows[0].cells if rows else []
    if len(types) >= len(names) and all(declared_kind(types[k]) for k, name in enumerate(names) if name):
        keys = [_KEYS.fullmatch(cell) for cell in rows[1].cells] if len(rows) > 1 else []
        if keys and all(keys):
            return Layout(names, rows[1].last, types, [key.groups() for key in keys if key])
        if len(rows) == 1 or rows[1].first > rows[0].last + 1:  # no keys leave the third line empty
            return Layout(names, rows[0].last, types)
    return Layout(names, header.last)


def _is_comment(cells: list[str], width: int) -> bool:
    is_short = sum(map(bool, cells)) < width
    return cells[0].startswith(("#", "sep=") if is_short else "# ")


def _is_title(cells: list[str], width: int) -> bool:
    filled = sum(map(bool, cells))
    if len(cells) == 2 and not cells[0]:  # pandas gives its index no name
        return False
    return filled * 2 <= width or (filled < width and _is_comment(cells, width))


def usual_mark(head: Sequence[Record], delimiter: str) -> str | None:
    """The decimal mark that the first rows suggest, or None if 1.200 could be 1200."""
    if delimiter == ",":
        return "."
    marked = {cell.strip(BLANK) for record in head for cell in record.cells if "," in cell or "." in cell}
    if marks := set(map(shown_mark, marked)) - {None}:
        return "," if "," in marks else "."
    # A program that writes 1.2 as 1.200 writes 950 as 950.000.
    columns = zip_longest(*(record.cells for record in head), fillvalue="")
    is_grouped = any(any(map(_ROUND.fullmatch, cells)) and any(map(str.isdigit, cells)) for cells in columns)
    return None if delimiter == ";" or is_grouped else "."
