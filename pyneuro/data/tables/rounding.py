"""Refuse two numbers or times that differ only in digits that a float does not hold."""

import re

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.tables import dates
from pyneuro.data.tables.convert import Raw, convert
from pyneuro.data.tables.kinds import Cells
from pyneuro.data.tables.text import Cell, Texts, Unreadable


def check_distinct(raw: Raw, cells: Cells) -> None:
    if cells.kind not in ("float", "date") or _is_surely_distinct(raw, cells):
        return
    texts, values = convert(raw, "text", "text").values, cells.values.tolist()
    seen: dict[float, Cell] = {}
    for row in (~cells.null).nonzero()[0].tolist():
        cell = Cell(row, texts[row])
        other = seen.setdefault(values[row], cell)
        if other.text != cell.text and _digits(other.text) != _digits(cell.text):
            remedy = "give the column the type :text, or its file the option ?types=COLUMN:text"
            raise Unreadable(cell, f"and {other} would be one float: {remedy}")


def _is_surely_distinct(raw: Raw, cells: Cells) -> bool:
    """A quick test, which most columns pass."""
    if isinstance(raw, Texts):
        if raw.castable == "date" or not raw.first("strlen(cell) > 15"):
            return True
        count = raw.total(f"count(DISTINCT cell) FILTER ({raw.is_present})")
    elif raw.dtype.kind in "fb" or (raw.dtype.kind in "iu" and _fit_floats(np.ma.getdata(raw))):
        return True
    elif raw.dtype.kind == "M" and cells.values.dtype == np.int64 and _has_no_nanoseconds(raw):
        return True  # whole seconds
    else:
        present = np.ma.getdata(raw)[~cells.null]
        count = len(set(present) if present.dtype == object else np.unique(present))
    return count == len(np.unique(cells.values[~cells.null].astype(np.float64)))


def _fit_floats(integers: Array) -> bool:
    return bool(integers.min(initial=0) >= -(2**53) and integers.max(initial=0) <= 2**53)


def _has_no_nanoseconds(raw: Array) -> bool:
    moments = np.ma.getdata(raw)
    return moments.dtype != "datetime64[ns]" or not (moments.view(np.int64) % 1000).any()


def _digits(text: str) -> str:
    """Those that say which number this is, or which fraction of a second."""
    if dates.is_date(text):
        text = "".join(re.findall(r":\d\d[.,](\d+)", text))
    return re.sub(r"[eE].*|\D", "", text).strip("0")
