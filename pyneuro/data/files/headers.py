"""Whether the line that was taken for a file's header may be its first row."""

import re

from pyneuro.data.tables import duck
from pyneuro.data.tables.dates import is_date
from pyneuro.data.tables.numbers import is_number
from pyneuro.data.tables.table import Table
from pyneuro.data.tables.text import MISSING, Texts
from pyneuro.errors import DataError

_YEAR = re.compile(r"(19|20)\d\d")
# A column `user` may stand beside a role "user", and a graph of words may have a node "head".
_USUAL_NAMES = re.compile(
    "id|name|key|value|type|kind|class|label|category|group|role|user|item|word|text|title|tag|from|to"
    "|source|target|head|relation|tail|subject|predicate|object|parent|child|node",
    re.IGNORECASE,
)


def check_header(table: Table, *, by_position: bool) -> None:
    """Unless columns are taken by position, their names may count, as in 2023, 2024."""
    table.want(table.declared)
    if cause := _doubt(table, by_position):
        raise DataError(
            f"{table.label}: its first line ({', '.join(table.declared)}) looks like a row, as {cause}."
            " Put ?header=no after the file's name if it is one, or ?header=yes if it names the columns"
        )


def _doubt(table: Table, by_position: bool) -> str | None:
    names = list(table.declared)
    values = [name for name in names if is_number(name) or is_date(name) or name.lower() in ("true", "false")]
    if values and (by_position or not _are_counting(values, table)):
        return f"{values[0]} is no name"
    if typed := [name for name in names if table.kind(name) != "text"]:  # a word above numbers is a name
        return f"{typed[0]} is no name" if all(re.fullmatch(MISSING, name) for name in typed) else None
    columns = {name: _texts(table, name) for name in names}
    named = f"list(DISTINCT cell) FILTER (cell IN ({', '.join(map(duck.literal, names))}))"
    again = {name for texts in columns.values() for name in texts.total(named) or ()}
    for name, texts in columns.items():
        if name in again and (len(again) == len(names) or not _USUAL_NAMES.fullmatch(name)):
            return f"{name} is a cell below it too"
        shape = re.sub(r"\d+", r"\\d+", re.escape(name))
        if re.search(r"\d", name) and texts.sample and texts.all_match(shape):
            return f"{name} is spelt like the cells below it"
    return None


def _are_counting(names: list[str], table: Table) -> bool:
    """Whether these are days, years or 0, 1, 2, above cells of another sort."""
    kinds = set(map(table.kind, names))
    if all(map(is_date, names)):
        return "date" not in kinds
    if all(map(_YEAR.fullmatch, names)):
        return not any(_YEAR.fullmatch(_texts(table, name).sample or "") for name in names)
    counts = [list(map(str, range(start, start + len(names)))) for start in (0, 1)]
    return names in counts and len(names) > 1 and (len(names) > 4 or "float" in kinds)


def _texts(table: Table, column: str) -> Texts:
    texts = table.held(column)
    assert isinstance(texts, Texts)
    return texts
