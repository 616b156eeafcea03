"""From the cells that a table holds to a column of one kind.

Numbers, booleans and dates that already are what is wanted stay arrays. All else is spelt out and read
as text, so a conversion follows the same rules wherever the table is kept.
"""

import re
from datetime import date, datetime, timedelta
from decimal import Decimal
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.columns import seconds_column, seconds_of
from pyneuro.data.relation import column_of, objects
from pyneuro.data.tables import dates, numbers
from pyneuro.data.tables.duck import Masked
from pyneuro.data.tables.kinds import Cells, Kind
from pyneuro.data.tables.text import Cell, Texts, Unreadable, matches
from pyneuro.ir.program import cell_text

Raw = Array | Texts  # an array has NULL as NaN, and as None or a mask

_OF_DTYPE: dict[str, Kind] = {"i": "integer", "u": "integer", "f": "float", "b": "boolean", "M": "date"}
_TRUE, _FALSE = r"(?i:true|t|1|1\.0)", r"(?i:false|f|0|0\.0)"


def nulls(raw: Array) -> Array:
    if isinstance(raw, np.ma.MaskedArray):  # whose objects may be arrays, which do not compare
        return np.ma.getmaskarray(raw) | (raw.dtype.kind == "f" and np.isnan(raw.data))
    return (raw != raw) | (raw.dtype == object and np.equal(raw, np.array(None)))


def kind_of(raw: Raw) -> Kind:
    if isinstance(raw, Texts):
        return _written_kind(raw)
    if raw.dtype != object:
        return _OF_DTYPE[raw.dtype.kind]
    cells = raw[~nulls(raw)].tolist()
    types = set(map(type, cells))
    if types == {bool}:
        return "boolean"
    if types and all(issubclass(each, date) for each in types):
        return "date"
    if not types or not types <= {int, float, Decimal}:
        return "text"
    decimals = (cell for cell in cells if type(cell) is Decimal)
    if float not in types and all(d.is_finite() and d == d.to_integral_value() for d in decimals):
        return "integer"
    return "text" if any(type(cell) is int and abs(cell) > 2**53 for cell in cells) else "float"


def _written_kind(texts: Texts) -> Kind:
    sample = texts.sample or ""
    if dates.is_date(sample):
        return "date" if texts.castable or texts.present.all_match(dates.DATE) else "text"
    if texts.is_quoted:
        return "text"
    if sample.lower() in ("true", "false"):
        return texts.castable or texts.present.castable or "text"
    if not numbers.is_number(sample):
        return "text"
    if texts.castable:
        return texts.castable
    return numbers.number_kind(texts.present) if texts.present.all_match(numbers.NUMBER) else "text"


def convert(raw: Raw, stored: Kind, kind: Kind) -> Cells:
    if isinstance(raw, Texts):
        masked = _from_texts(raw, stored, kind)
        null = np.ma.getmaskarray(masked) | (np.isnan(masked.data) if kind == "float" else False)
        masked.data[null] = _empty(kind, masked)
        return Cells(masked.data, null, kind)
    if (stored, kind) == ("text", "text") and _is_all_text(raw):
        return Cells(np.array(raw), np.zeros(len(raw), bool), kind)
    null = nulls(raw)
    if raw.dtype != object and not null.any():
        return Cells(_from_array(np.array(raw), stored, kind), null, kind)
    rows = (~null).nonzero()[0]
    present = np.ma.getdata(raw)[rows]
    try:
        read = _from_array(column_of(present.tolist()) if present.dtype == object else present, stored, kind)
    except Unreadable as error:
        error.row = int(rows[error.row])
        raise
    values = np.full(len(null), _empty(kind, read))
    values[rows] = read
    return Cells(values, null, kind)


def _is_all_text(raw: Array) -> bool:
    return raw.dtype == object and not np.ma.is_masked(raw) and set(map(type, np.ma.getdata(raw))) == {str}


def _empty(kind: Kind, like: Array) -> Array:
    return np.array("" if kind == "text" else 0, like.dtype)


def _from_array(cells: Array, stored: Kind, kind: Kind) -> Array:
    """None of them is NULL."""
    dtype, types = cells.dtype.kind, set(map(type, cells)) if cells.dtype == object else set()
    if (stored, kind) == ("date", "text") and (dtype in "if" or types & {int, float}):
        cells = objects([_moment(row, cell) for row, cell in enumerate(cells.tolist())])
    if kind == "text" and (stored != "boolean" or dtype == "b"):
        return cells if types == {str} else spelt(cells)
    if kind == "float" and dtype in "iufb":
        return cells.astype(np.float64)
    if kind == "integer" and (dtype in "iub" or types == {int}):
        return cells.astype(np.int64) if np.can_cast(cells.dtype, np.int64) else column_of(cells.tolist())
    if kind == "integer" and dtype == "f" and ((cells == np.floor(cells)) & (abs(cells) < 2**63)).all():
        return cells.astype(np.int64)
    if kind == "boolean" and dtype == "b":
        return cells
    if kind == "date" and dtype == "M":
        return seconds_column(cells)
    if kind == "date" and types and all(issubclass(each, date) for each in types):
        return column_of(list(map(seconds_of, cells)))
    if types & {bytes, memoryview}:  # whose hexadecimal spelling could pass for a number
        cells = objects(list(map(str, cells)))
    return _from_texts(Texts.of(spelt(cells)), stored, kind).data


def _moment(row: int, cell: Any) -> Any:
    """SQLite may keep a date as its seconds."""
    try:
        return datetime(1970, 1, 1) + timedelta(seconds=cell) if type(cell) in (int, float) else cell
    except OverflowError:
        raise Unreadable(Cell(row, str(cell)), "is out of range for a date") from None


def spelt(cells: Array) -> Array:
    if cells.dtype == "datetime64[ns]":  # which Python's datetime cannot hold
        texts = np.datetime_as_string(cells).tolist()
        return objects([re.sub(r"(\.0{9}|000)$", "", text.replace("T", " ")) for text in texts])
    return objects(list(map(_text, cells.tolist())))


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return "true" if cell else "false"
    if isinstance(cell, bytes | memoryview):
        return cell.hex()
    if isinstance(cell, datetime):
        return cell.isoformat(" ")
    if isinstance(cell, Decimal) and abs(cell.adjusted()) < 100:  # 0.00000001, where str gives 1E-8
        return f"{cell:f}"
    return cell_text(cell) if isinstance(cell, int) else str(cell)


def _from_texts(texts: Texts, stored: Kind, kind: Kind) -> Masked:
    if "boolean" in (stored, kind):
        truths = _booleans(texts)
        if kind == "text":
            return np.ma.array(spelt(truths.data), mask=truths.mask)
        return np.ma.asarray(truths, {"boolean": bool, "float": np.float64}.get(kind, np.int64))
    if kind == "text":
        return texts.each(texts.spelling)
    if "date" not in (stored, kind):
        return numbers.floats(texts) if kind == "float" else numbers.integers(texts)
    seconds = dates.seconds(texts, has_counts=stored != "text")
    if kind == "integer" and seconds.dtype != np.int64:
        row = next(row for row, cell in enumerate(seconds.tolist()) if type(cell) is float)
        raise Unreadable(texts.at(row), "is not a whole number of seconds: give the column the type :date")
    return np.ma.asarray(seconds, np.float64) if kind == "float" else seconds


def _booleans(texts: Texts) -> Masked:
    if texts.castable == "boolean":
        return texts.cast("BOOLEAN")
    cause = "is not true or false: for a number, give the column the type :integer"
    texts.present.refuse(f"NOT {matches(f'{_TRUE}|{_FALSE}')}", cause)
    return texts.present.each(matches(_TRUE))
