"""From the values that a driver gives to a column of one kind."""

import re
from collections.abc import Callable, Collection
from datetime import date, datetime
from decimal import Decimal
from typing import Any, Literal

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.columns import seconds_of
from pyneuro.data.relation import column_of, objects
from pyneuro.tables.dates import is_date, moment_of, parse_dates
from pyneuro.tables.text import (
    Style,
    Unreadable,
    are_whole,
    is_number,
    is_padded,
    plain_numbers,
    simple_kind,
    whole,
)

Kind = Literal["integer", "float", "text", "date", "boolean"]

# In a file these are NULL among numbers, dates and booleans. Among words, NA may be Namibia.
_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "<na>", "nat"}
_TRUTHS = {"true": True, "false": False}
_WRITTEN_TRUTHS = _TRUTHS | {"t": True, "f": False, "1": True, "0": False}
_COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d")
_TYPES: dict[Kind, str] = {
    "boolean": r"bool(ean)?|tinyint\(1\)",
    "integer": r"u?(tiny|small|medium|big|huge)?int(eger|\d+)?(\(\d+\))?"
    r"|(decimal|numeric)\(\d+(, ?0)?\)|year.*",
    "float": r"(real|float\d*|double( precision)?|decimal(?=\()|numeric(?=\())(\(.*\))?",
    "date": r"date|(datetime|timestamp)(?!.*\]).*",
    "text": r"(n?(var)?char(acter)?( varying)?|(tiny|medium|long)?text|string)(\(\d+\))?",
}


def declared_kind(sql_type: str) -> Kind | None:
    """None for a type that leaves it to the values, such as a bare NUMERIC."""
    name = re.sub(r" (unsigned|zerofill)", "", sql_type.strip().lower())
    return next((kind for kind, pattern in _TYPES.items() if re.fullmatch(pattern, name)), None)


def _is_null(cell: Any) -> bool:
    return cell is None or cell != cell


def kind_of(raw: Array, style: Style | None) -> Kind:
    if raw.dtype != object:
        return "integer" if raw.dtype.kind == "i" else "float"
    if style is not None:
        texts = [text for text in dict.fromkeys(raw.tolist()) if text and text.lower() not in _MISSING]
        return simple_kind(texts, style) or _written_kind(texts, style)
    cells = [cell for cell in raw.tolist() if not _is_null(cell)]
    types = set(map(type, cells))
    if types == {bool}:
        return "boolean"
    if types and all(issubclass(each, date) for each in types):
        return "date"
    if not types or not types <= {int, float, Decimal}:
        return "text"
    decimals = (cell for cell in cells if type(cell) is Decimal)
    is_whole = float not in types and all(d.is_finite() and d == d.to_integral_value() for d in decimals)
    return "integer" if is_whole else "float"


def _written_kind(texts: Collection[str], style: Style) -> Kind:
    if not texts:
        return "text"
    if all(text.lower() in _TRUTHS for text in texts):
        return "boolean"
    if all(map(is_number, texts)):
        if any(map(is_padded, texts)):
            return "text"
        if are_whole(texts, style):
            return "integer"
        # As floats, two long ids could become one.
        return "text" if any(len(text) > 15 and text.isdigit() for text in texts) else "float"
    return "date" if all(map(is_date, texts)) else "text"


def convert(raw: Array, stored: Kind, kind: Kind, style: Style | None) -> tuple[Array, Array]:
    """The values, and where they are NULL."""
    if (raw.dtype.kind, kind) in (("i", "integer"), ("i", "float"), ("f", "float")):
        null = raw != raw
        return np.where(null, 0, raw).astype(np.float64 if kind == "float" else np.int64), null
    cells = raw.tolist()
    texts = _from_texts(dict.fromkeys(cell for cell in cells if type(cell) is str), stored, kind, style)
    other = _converter(stored, kind)
    cells = [texts[c] if type(c) is str else None if _is_null(c) else other(c) for c in cells]
    null = np.fromiter((cell is None for cell in cells), bool, len(cells))
    if null.any():
        cells = [("" if kind == "text" else 0) if cell is None else cell for cell in cells]
    if kind == "text":
        return objects(cells), null
    if kind in ("float", "boolean"):
        return np.array(cells, np.float64 if kind == "float" else bool), null
    return column_of(cells), null


def _from_texts(texts: Collection[str], stored: Kind, kind: Kind, style: Style | None) -> dict[str, Any]:
    if kind == "text" and stored != "boolean":
        return {text: text for text in texts}
    missing = dict.fromkeys(text for text in texts if style and text.lower() in _MISSING)
    texts = [text for text in texts if text not in missing]
    if kind in ("integer", "float") and stored != "date" and simple_kind(texts, style) in ("integer", kind):
        return missing | dict(zip(texts, map(int if kind == "integer" else float, texts), strict=True))
    values: dict[str, Any]
    if stored == "boolean":
        values = {text: _WRITTEN_TRUTHS.get(text.lower(), text) for text in texts}
    elif stored == "date" or (kind == "date" and stored == "text"):
        values = parse_dates(texts)
        return missing | (_each(values, whole) if kind == "integer" else values)
    elif kind == "float":
        return missing | {text: float(plain) for text, plain in plain_numbers(texts, style).items()}
    else:
        values = {text: Decimal(plain) for text, plain in plain_numbers(texts, style).items()}
        for text in texts if style and kind == "date" else ():
            if 1000 <= values[text] < 80_000:
                raise Unreadable(text, "could be a year or a spreadsheet's day: write dates as 2024-01-31")
    finish = _converter(stored, kind)
    return missing | _each(values, lambda _, value: finish(value))


def _each(values: dict[str, Any], finish: Callable[[str, Any], Any]) -> dict[str, Any]:
    finished = {}
    for text, value in values.items():
        try:
            finished[text] = finish(text, value)
        except Unreadable as error:
            raise Unreadable(text, error.cause) from None
    return finished


def _converter(stored: Kind, kind: Kind) -> Callable[[Any], Any]:
    change = _change(stored, kind)

    def in_range(cell: Any) -> Any:
        try:
            return change(cell)
        except OverflowError:
            raise Unreadable(
                cell, f"is out of range for a {'date' if 'date' in (stored, kind) else kind}"
            ) from None

    return in_range


def _change(stored: Kind, kind: Kind) -> Callable[[Any], Any]:
    if kind == "text" and stored == "boolean":
        return lambda cell: _text(_boolean(cell))
    if kind == "text" and stored == "date":
        return lambda cell: _text(cell if isinstance(cell, date) else moment_of(_date(cell)))
    return {"integer": _integer, "float": _float, "text": _text, "date": _date, "boolean": _boolean}[kind]


def _number(cell: Any) -> int | float | Decimal:
    if isinstance(cell, date):
        return seconds_of(cell)
    if not isinstance(cell, int | float | Decimal):
        raise Unreadable(cell, "is not a number")
    return cell


def _integer(cell: Any) -> int:
    number = _number(cell)
    return int(number) if isinstance(number, int) else whole(cell, number)


def _float(cell: Any) -> float:
    return float(_number(cell))


def _date(cell: Any) -> int | float:
    number = _number(cell)
    if not isinstance(cell, date) and _COMPACT_DATE.fullmatch(str(cell)):
        raise Unreadable(cell, "could be a day or a count of seconds: write dates as 2024-01-31")
    return int(number) if float(number).is_integer() else float(number)


def _boolean(cell: Any) -> bool:
    if cell not in (0, 1):
        raise Unreadable(cell, "is not true or false: for a number, give the column the type :integer")
    return bool(cell)


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, bytes | memoryview):
        return cell.hex()
    return cell.isoformat(" ") if isinstance(cell, datetime) else str(cell)
