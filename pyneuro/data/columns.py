"""Facts from arrays, lists and data frames."""

import decimal
import reprlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import numpy as np

from pyneuro.arrays import Array, starts_of_runs
from pyneuro.data.prolog import written
from pyneuro.data.relation import COMMON, Reading, Relation, codes, column_of, objects
from pyneuro.errors import DataError
from pyneuro.ir.program import cell_text


@dataclass(frozen=True, slots=True, eq=False)
class TensorRelation(Relation):
    """Facts whose values are a torch tensor, which is read again at each run and so keeps its gradient."""

    tensor: Any = None


def seconds_of(moment: date) -> int | float:
    """Since 1970. A time without a zone is in UTC."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day)
    seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    return int(seconds) if seconds.is_integer() else seconds


def seconds_column(moments: Array) -> Array:
    """As `seconds_of`, for an array of datetime64 without NaT. Nanoseconds are dropped."""
    microseconds = moments.astype("datetime64[us]").view(np.int64)
    seconds, rest = np.divmod(microseconds, 1_000_000)
    if not rest.any():
        return seconds
    return np.where(rest == 0, seconds.astype(object), (microseconds / 1e6).astype(object))


def tensor_array(tensor: Any) -> Array:
    """Half precision is widened, as numpy has no bfloat16."""
    narrow = tensor.is_floating_point() and tensor.itemsize < 4
    return (tensor.float() if narrow else tensor).numpy(force=True)


def _array(given: Any) -> Array:
    if hasattr(given, "detach"):
        return tensor_array(given)
    if isinstance(given, list | tuple | range):  # numpy would turn [1, "a"] into text
        return objects(given)
    return np.asarray(given)


def _cell(item: Any) -> Any:
    """What Prolog sees of a Python value, or None if it is missing or has no meaning there."""
    if isinstance(item, np.datetime64):
        item = item.astype("datetime64[us]")
    if isinstance(item, np.generic):
        item = item.item()
    if isinstance(item, bool):
        return "true" if item else "false"
    if isinstance(item, decimal.Decimal) and item.is_finite():
        return int(item) if item == int(item) else float(item)
    if isinstance(item, date) and item == item:  # pandas' NaT is a date, equal to nothing
        return seconds_of(item)
    for kind in (str, int, float):
        if isinstance(item, kind):
            return None if kind is float and np.isnan(item) else kind(item)
    return None


def cells_of(given: Any, what: str) -> Array:
    """One argument of each fact. Text becomes an atom, a bool `true` or `false`, a date its seconds."""
    array = _array(given)
    if array.ndim != 1:
        raise DataError(f"{what} has the shape {list(array.shape)}, but a column has one entry for each fact")
    if np.can_cast(array.dtype, np.int64) and array.dtype != bool:
        return array.astype(np.int64)
    if array.dtype.kind == "f" and not np.isnan(array).any():
        return array.astype(np.float64)
    cells = list(array) if array.dtype.kind in "Mm" else array.tolist()
    if set(map(type, cells)) - {str, int}:
        items, cells = cells, [None if isinstance(cell, np.timedelta64) else _cell(cell) for cell in cells]
        if None in cells:
            row = cells.index(None)
            shown = reprlib.repr(array[row])
            raise DataError(f"{what}, row {row}: {shown} is missing, or is not text, a number or a date")
        _check_distinct(items, cells, what)
    try:
        "".join(cell for cell in cells if type(cell) is str).encode()
    except UnicodeEncodeError:
        raise DataError(f"{what} is not Unicode text: it has a lone surrogate") from None
    return column_of(cells)


def _check_distinct(items: Sequence[Any], cells: Sequence[Any], what: str) -> None:
    """A float has too few digits for some decimals, and for nanoseconds."""
    seen: dict[Any, Any] = {}
    for row, (item, cell) in enumerate(zip(items, cells, strict=True)):
        if isinstance(item, decimal.Decimal | datetime | np.datetime64):
            other = seen.setdefault((type(item), getattr(item, "tzinfo", None), cell), item)
            if other != item:
                raise DataError(
                    f"{what}, row {row}: {item} and {other} would be one float: give them as text"
                )


def read_columns(
    name: str, columns: Sequence[Any], values: Any, examples: Any, titles: Sequence[str] = ()
) -> Reading:
    """One relation. Without `titles`, a message names a column by its number."""
    titles = titles or [str(k + 1) for k in range(len(columns))]
    source = f"the columns of {name}"
    cells = [cells_of(each, f"column {title} of {name}") for each, title in zip(columns, titles, strict=True)]
    tensor = values if hasattr(values, "detach") and values.is_floating_point() else None
    if values is not None:
        values = _array(values).copy()
        if values.dtype == bool:
            values = values.astype(np.int64)
        elif values.dtype.kind in "USO":
            items = values.tolist()
            values = objects(items if set(map(type, items)) <= {str, int} else list(map(_plain, items)))
    ids = None if examples is None else cells_of(examples, f"the examples of {name}")
    lengths = {len(column) for column in (*cells, values, ids) if column is not None} or {1}
    if len(lengths) > 1:
        raise DataError(f"{source} differ in length: {', '.join(map(str, sorted(lengths)))}")
    worlds, names = (np.full(lengths.pop(), COMMON), []) if ids is None else worlds_of(ids)
    fields = name, tuple(cells), worlds, values, source
    relation = Relation(*fields) if tensor is None else TensorRelation(*fields, tensor=tensor)
    return Reading([relation], names)


def worlds_of(ids: Array) -> tuple[Array, list[str]]:
    """Each row's world, numbered by first appearance, and the worlds' names."""
    own = codes(ids)
    starts = starts_of_runs(own).nonzero()[0]  # a world's rows mostly come together
    _, firsts, kinds = np.unique(own[starts], return_index=True, return_inverse=True)
    order = firsts.argsort()
    cells = ids[starts[firsts[order]]].tolist()
    needs_prolog = any(type(cell) is not int for cell in cells)
    worlds = np.repeat(order.argsort()[kinds], np.diff(starts, append=len(own)))
    return worlds, written(cells) if needs_prolog else list(map(cell_text, cells))


def _plain(value: Any, axes: int = 10) -> Any:
    """A value or label as a data file would give it. A missing one is NaN, not a bare fact."""
    if isinstance(value, list | tuple) or getattr(value, "ndim", 0) > 0:
        # No shape has that many axes, and a list may hold itself.
        return [_plain(element, axes - 1) for element in value] if axes else "..."
    cell = int(value) if isinstance(value, bool | np.bool_) else _cell(value)
    return np.nan if cell is None else cell
