"""The data frames of pandas and polars as tables."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.relation import objects
from pyneuro.data.tables.kinds import Kind
from pyneuro.data.tables.table import Chunk, Reader, Store, Table, positions
from pyneuro.errors import DataError


class Frames(Store):
    def __init__(self, frames: Mapping[str, Any]) -> None:
        for name, frame in frames.items():
            if not isinstance(name, str) or type(frame).__name__ == "Series" or not hasattr(frame, "dtypes"):
                raise DataError(f"the table {name} needs a name and a data frame, not {type(frame).__name__}")
        self.frames = dict(frames)
        self.label = f"the frames {', '.join(frames)}"

    @contextmanager
    def open(self) -> Iterator[Reader]:
        yield Reader({name: partial(_Frame, name, frame) for name, frame in self.frames.items()})


class _Frame(Table):
    def __init__(self, name: str, frame: Any) -> None:
        self.is_pandas = hasattr(frame, "iloc")
        if self.is_pandas:
            levels = [each for each in frame.index.names if each is not None and each not in frame.columns]
            frame = frame.reset_index(levels) if levels else frame
        self.frame = frame
        self.positions = positions(list(map(str, frame.columns)), f"the frame {name}")
        if not self.positions:
            raise DataError(f"the frame {name} has no columns")
        kinds = dict(zip(self.positions, map(_declared_kind, frame.dtypes), strict=True))
        super().__init__(name, f"the frame {name}", kinds)
        zoned = (title for title, dtype in zip(kinds, frame.dtypes, strict=True) if _has_zone(dtype))
        self.types = dict.fromkeys(zoned, "timestamp with time zone")

    def where(self, row: int) -> str:
        return f"{self.label}, row {row}"  # as the frame counts

    def chunks(self, columns: Sequence[str]) -> Iterator[Chunk]:
        taken = [self.positions[column] for column in columns]
        frame = self.frame
        yield [_pandas(frame.iloc[:, k]) if self.is_pandas else _polars(frame.to_series(k)) for k in taken]


def _declared_kind(dtype: Any) -> Kind | None:
    """For the types that an array of objects does not show."""
    if str(dtype).lower() in ("str", "string"):
        return "text"
    scale = getattr(getattr(dtype, "pyarrow_dtype", dtype), "scale", None)  # of a decimal
    return None if scale is None else "float" if scale > 0 else "integer"


def _has_zone(dtype: Any) -> bool:
    return bool(getattr(dtype, "tz", None) or getattr(dtype, "time_zone", None))


def _masked(present: Array, null: Array) -> Array:
    cells = np.zeros(len(null), present.dtype)
    cells[~null] = present
    return np.ma.array(cells, mask=null)


def _pandas(series: Any) -> Array:
    """Missing cells are dropped first: among them, integers would become floats."""
    null, series = series.isna().to_numpy(), series.dropna()
    if hasattr(series, "cat"):
        series = series.astype(series.cat.categories.dtype)
    if getattr(series.dtype, "tz", None):
        series = series.dt.tz_convert(None)
    cells = series.to_numpy(None if series.dtype.kind in "iufbM" else object)
    if cells.dtype == object and any(issubclass(each, np.generic) for each in set(map(type, cells))):
        cells = objects([cell.item() if isinstance(cell, np.generic) else cell for cell in cells])
    return _masked(cells, null)


def _polars(series: Any) -> Array:
    null, series = series.is_null().to_numpy(), series.drop_nulls()
    is_native = re.match(r"U?Int(8|16|32|64)$|Float|Boolean|Date|String", str(series.dtype))
    return _masked(series.to_numpy() if is_native else objects(series.to_list()), null)
