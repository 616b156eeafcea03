"""Which columns are inputs, as numbers or as categories, and why the others are not."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from pyneuro.arrays import Array
from pyneuro.scaffold.names import is_id, words
from pyneuro.scaffold.survey import Column, Table

MOST_CATEGORIES = 100
MOST_LISTED = 500  # in a table that only names codes
FEW_ROWS = 30  # so small a table cannot show a value that often, but the rows that point to it can
REPEATS = 3  # a category is worth an embedding if its values occur this often, on average
LONGEST_CATEGORY = 40  # characters, on average
FILLED = 0.02  # a column with fewer cells than this fraction is as good as empty
CODE_WORDS = ("type", "kind", "code", "category", "class", "status", "group")


@dataclass(slots=True, eq=False)
class Features:
    numbers: list[Column] = field(default_factory=list)
    categories: list[Column] = field(default_factory=list)
    unused: dict[str, list[str]] = field(default_factory=dict)  # column names by reason
    offered: list[Column] = field(default_factory=list)  # all that are neither keys nor barred, used or not
    # What an empty cell reads as. A number that is empty in training has none: its absence is learnt.
    defaults: dict[Column, str | float] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.numbers or self.categories)


def is_code(name: str) -> bool:
    return "".join(words(name)).endswith(CODE_WORDS)


def is_short(texts: Sequence[str]) -> bool:
    return sum(map(len, texts)) <= LONGEST_CATEGORY * len(texts)


def find_features(
    table: Table, seen: Array, barred: Mapping[Column, str], time: Column | None, uses: int
) -> Features:
    """Judged on the rows `seen` in training. `uses` rows of other tables point to this one."""
    pointing = {name for key in table.keys if key.parent.is_stored for name in key.columns}
    structure = {*table.identity, *pointing}
    columns = [c for c in table.columns.values() if c.name not in structure and c is not time]
    features = Features(offered=[column for column in columns if column not in barred])
    lists_codes = len(columns) == 1 and not table.keys and REPEATS * table.rows <= uses
    lookups = uses if table.rows <= FEW_ROWS else 0
    for column in columns:
        role = barred.get(column) or _role(column, seen, lists_codes, lookups)
        if role == "number":
            features.numbers.append(column)
            if (column.codes[seen] >= 0).all():
                features.defaults[column] = centre_and_scale(column.numbers()[seen])[0]
        elif role == "category":
            features.categories.append(column)
            features.defaults[column] = min(0, *column.values) - 1 if column.kind == "integer" else ""
        else:
            features.unused.setdefault(role, []).append(column.name)
    return features


def centre_and_scale(numbers: Array) -> tuple[float, float]:
    """The mean and the standard deviation, to two digits of the latter."""
    with np.errstate(all="ignore"):
        centre, scale = float(numbers.mean()), float(f"{numbers.std() or 1:.2g}")
    if not np.isfinite(scale):  # training names the cell
        return 0.0, 1.0
    return round(centre, 1 - int(np.floor(np.log10(scale)))) or 0.0, scale


def _role(column: Column, seen: Array, lists_codes: bool, lookups: int) -> str:
    if is_id(column.name):
        return "id"
    cells = column.codes[seen & (column.codes >= 0)]
    distinct = np.unique(cells)
    if len(cells) <= FILLED * seen.sum():
        return "nearly empty"
    if len(distinct) == 1 and len(cells) == seen.sum():
        return "constant"
    met = max(len(cells), lookups) if len(distinct) < len(cells) else len(cells)
    repeats = len(distinct) <= MOST_CATEGORIES and len(distinct) * REPEATS <= met
    if column.is_numeric:
        return "category" if column.kind == "integer" and repeats and is_code(column.name) else "number"
    if column.kind == "boolean" or (lists_codes and len(distinct) <= MOST_LISTED):
        return "category"
    short = repeats and is_short([column.values[code] for code in distinct])
    return "category" if short else "free text"
