"""Which columns are inputs, as numbers, categories or tokens, and why the others are not."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from pyneuro.arrays import Array, distinct
from pyneuro.data.tables.dates import is_date
from pyneuro.errors import DataError
from pyneuro.ir.program import WORDS
from pyneuro.scaffold.names import is_id, words
from pyneuro.scaffold.survey import Column, Table, seconds_in
from pyneuro.scaffold.tokens import Tokens, calendar_of, has_words, separator_of

MOST_CATEGORIES = 100
MOST_LISTED = 500  # in a table that only names codes
FEW_ROWS = 30  # so small a table cannot show a value that often, but the rows that point to it can
REPEATS = 3  # a category is worth an embedding if its values occur this often, on average
LONGEST_CATEGORY = 40  # characters, on average
FILLED = 0.02  # a column with fewer cells than this fraction is as good as empty
CODE_WORDS = ("type", "kind", "code", "category", "class", "status", "group", "zip")
MOST_ITEMS = 100  # lists of no more different items are always inputs, as categories are
SKEWED = 1.5  # the standard deviation, over that of a normal with the same 10th and 90th percentiles
FEW_VALUES = 4  # so few numbers have no logarithm or spread to speak of
MOST_CELLS = 100_000  # that a number's shape is judged by


@dataclass(slots=True, eq=False)
class Features:
    numbers: list[Column] = field(default_factory=list)
    categories: list[Column] = field(default_factory=list)
    unused: dict[str, list[str]] = field(default_factory=dict)  # column names by reason
    offered: list[Column] = field(default_factory=list)  # all that are neither keys nor barred, used or not
    # What an empty cell reads as. A number that is empty in training has none: its absence is learnt.
    defaults: dict[Column, str | float] = field(default_factory=dict)
    log_units: dict[Column, float] = field(
        default_factory=dict
    )  # a skewed number is also read as asinh(x / unit)
    tokens: list[Tokens] = field(default_factory=list)  # at first all that could be; `evidence.py` chooses
    refused: list[Column] = field(default_factory=list)  # no inputs, as their tokens were of no use

    def __bool__(self) -> bool:
        return bool(self.numbers or self.categories or any(not each.is_now for each in self.tokens))

    def keep_tokens(self, kept: Collection[Tokens], *, were_tried: bool) -> None:
        tried = dict.fromkeys(each.column for each in self.tokens if were_tried)
        self.tokens = [each for each in self.tokens if each in kept]
        used = {each.column.name for each in self.tokens if not each.is_now}
        unused = {why: [name for name in names if name not in used] for why, names in self.unused.items()}
        self.unused = {why: names for why, names in unused.items() if names}
        self.refused = [column for column in tried if any(column.name in names for names in unused.values())]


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
    grouping = {name for key in table.keys for name in key.columns}  # those left have imagined parents
    for column in columns:
        if column not in barred and column.name not in grouping:
            _read_dates(column)
        is_key = column.name in grouping and column.kind != "text"
        role = barred.get(column) or ("id" if is_key else _role(column, seen, lists_codes, lookups))
        if role == "number":
            _add_number(features, column, seen)
        elif role == "category":
            features.categories.append(column)
            features.defaults[column] = min(0, *column.values) - 1 if column.kind == "integer" else ""
        elif column.name not in grouping:
            features.unused.setdefault(role, []).append(column.name)
        if role in ("number", "category", "id", "many values", "free text"):
            found = _tokens(column, role, seen)
            features.tokens += (each for each in found if each.separator or column.name not in grouping)
    for column in (
        c for c in table.columns.values() if c.kind == "date" and c not in barred and c is not time
    ):
        features.tokens += calendar_of(column, column.numbers(_sample(seen)))
    if uses and len(table.identity) == 1 and table.columns[table.identity[0]].could_be_key:
        features.tokens.append(Tokens(table.columns[table.identity[0]], "id"))
    return features


def _sample(seen: Array) -> Array:
    rows = np.flatnonzero(seen)
    return rows[:: len(rows) // MOST_CELLS + 1]


def _read_dates(column: Column) -> None:
    """SQLite and frames often hold dates as text."""
    if column.kind == "text" and column.values and is_date(column.values[0]):
        with suppress(DataError):
            column.kind, column.values = "date", seconds_in(column)


def _add_number(features: Features, column: Column, seen: Array) -> None:
    features.numbers.append(column)
    numbers = column.numbers(_sample(seen))
    numbers = numbers[np.isfinite(numbers)]
    if column.kind != "date" and has_long_tail(numbers):
        features.log_units[column] = float(f"{np.quantile(np.abs(numbers[numbers != 0]), 0.1):.1g}")
    if (column.codes[seen] >= 0).all():
        is_skewed = column in features.log_units
        usual = (
            float(f"{np.median(numbers):.3g}") if is_skewed else centre_and_scale(column.numbers()[seen])[0]
        )
        features.defaults[column] = usual


def has_long_tail(numbers: Array) -> bool:
    if len(np.unique(numbers)) <= FEW_VALUES:
        return False
    low, high = np.quantile(numbers, [0.1, 0.9])
    with np.errstate(over="ignore"):
        return bool(numbers.std() > SKEWED * (high - low) / 2.56)


def _tokens(column: Column, role: str, seen: Array) -> Iterator[Tokens]:
    if column.kind == "text" and role != "id":
        texts = [column.values[code] for code in _met(column, seen).tolist()]
        if separator := separator_of(texts):
            items = Tokens(column, "list", separator)
            count = len(np.unique(items.of_rows(_sample(seen))[1]))
            items.is_certain = count <= MOST_ITEMS
            yield from [items] * (role != "category" or count < len(texts))
        elif role != "category" and has_words(texts):
            yield Tokens(column, "words", WORDS)
    if role == "many values" or (role == "number" and column.kind == "integer" and is_code(column.name)):
        yield Tokens(column, "category")
    elif role == "id" and column.could_be_key and len(column.values) < (column.codes >= 0).sum():
        yield Tokens(column, "id")


def _met(column: Column, seen: Array) -> Array:
    """The codes of those rows."""
    return distinct(column.codes[seen & (column.codes >= 0)], len(column.values))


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
    codes = distinct(cells, len(column.values))
    if len(cells) <= FILLED * seen.sum():
        return "nearly empty"
    if len(codes) == 1 and len(cells) == seen.sum():
        return "constant"
    met = max(len(cells), lookups) if len(codes) < len(cells) else len(cells)
    repeats = len(codes) <= MOST_CATEGORIES and len(codes) * REPEATS <= met
    if column.is_numeric:
        return "category" if column.kind == "integer" and repeats and is_code(column.name) else "number"
    if column.kind == "boolean" or (lists_codes and len(codes) <= MOST_LISTED):
        return "category"
    if not is_short([column.values[code] for code in codes.tolist()]):
        return "free text"
    return "category" if repeats else "many values" if 1.5 * len(codes) <= len(cells) else "free text"
