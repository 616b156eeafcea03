"""What `pyneuro.predict` returns."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.data.relation import column_of
from pyneuro.display.extras import require
from pyneuro.ir.program import Output
from pyneuro.predictions.columns import Column, Columns, row_count
from pyneuro.predictions.destination import Destination, Inputs
from pyneuro.ties import first_largest

if TYPE_CHECKING:
    from pandas import DataFrame, Series


@dataclass(frozen=True, slots=True, eq=False, repr=False)
class Predictions:
    columns: Columns
    unproved: int  # how many rows have no proof
    missing_members: list[str]
    inputs: Inputs

    def __len__(self) -> int:
        return row_count(self.columns)

    def __repr__(self) -> str:
        return f"Predictions({len(self):,} rows: {', '.join(self.columns)})"

    def __getitem__(self, name: str) -> Array:
        """A column, masked where it is empty."""
        return np.ma.array(self.columns[name].values, mask=self.columns[name].null)

    def to_frame(self) -> DataFrame:
        pandas = require("pandas", "a data frame")
        return pandas.DataFrame({name: _series(pandas, column) for name, column in self.columns.items()})

    def write(
        self, out: Any, table: str | None = None, *, force: bool = False, verbatim: bool = False
    ) -> None:
        """To a CSV or Parquet file, or to a table of a database: its file, its URL or an open connection.

        `force` replaces what pyneuro did not write. With `verbatim`, CSV keeps text that is like a formula.
        """
        Destination(out, table, self.inputs, force=force).write(self.columns, verbatim=verbatim)


def _series(pandas: Any, column: Column) -> Series:
    series = pandas.Series(column.values)
    if column.type == "zoned":
        series = series.dt.tz_localize("UTC")
    if not column.null.any():
        return series
    with_gaps = {"integer": "Int64", "boolean": "boolean"}.get(column.type, series.dtype)
    return series.astype(with_gaps).mask(column.null)


def score_columns(output: Output, scores: Array) -> list[tuple[str, Column]]:
    """`score`; or one for each class, label or number, and after those of classes the likeliest."""
    flat = scores.reshape(len(scores), -1)
    titles = output.score_titles
    named = [(title, Column.of_scores(own)) for title, own in zip(titles, flat.T, strict=True)]
    if output.classes:
        classes = Column.of_cells(column_of(output.classes))
        named.append(
            ("predicted", Column(classes.values[first_largest(flat)], np.isnan(flat[:, 0]), classes.type))
        )
    return named
