"""What can be worked out from the rows in a span, and its numbers for a sample of labels."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from pyneuro.arrays import Array
from pyneuro.prolog_text import constant
from pyneuro.scaffold.features import FEW_VALUES, Features, centre_and_scale, has_long_tail
from pyneuro.scaffold.survey import Column
from pyneuro.scaffold.target import Target
from pyneuro.scaffold.timeline import Timeline

MOST_SHARES = 10  # of one category: its commonest values
RARE = 0.02  # a value, or an empty cell, in a smaller fraction of the rows has no share

Kind = Literal["rows", "times", "age", "mean", "spread", "total", "share", "filled"]


@dataclass(frozen=True, slots=True)
class Scale:
    """A number in a unit in which its usual values are near 0."""

    centre: float
    unit: float
    is_logarithmic: bool = False

    @staticmethod
    def of(numbers: Array, *, is_logarithmic: bool) -> "Scale":
        if not is_logarithmic:
            return Scale(*centre_and_scale(numbers))
        unit = float(f"{np.median(np.abs(numbers[numbers != 0])) / 2:.2g}")
        return Scale(round(float(np.arcsinh(numbers / unit).mean()), 2) or 0.0, unit, True)

    @property
    def usual(self) -> float:
        return float(f"{np.sinh(self.centre) * self.unit:.3g}") if self.is_logarithmic else self.centre

    def apply(self, numbers: Array) -> Array:
        if self.is_logarithmic:
            return np.arcsinh(numbers / self.unit) - self.centre
        return (numbers - self.centre) / self.unit

    def text(self, variable: str) -> str:
        shift = f" {'-+'[self.centre < 0]} {constant(abs(self.centre))}"
        if self.is_logarithmic:
            return f"asinh({variable} / {constant(self.unit)}){shift}"
        return f"({variable}{shift}) / {constant(self.unit)}"


@dataclass(frozen=True, slots=True)
class Measure:
    kind: Kind
    column: Column | None = None
    scale: Scale = field(default=Scale(0.0, 1.0))
    default: float = 0.0  # what an empty cell of a number reads as
    code: int = -1  # of the value whose share it is

    @property
    def words(self) -> str:
        """For the name of its variable."""
        if self.column is None:
            return self.kind
        if self.kind == "share":
            return f"{self.column.name} {self.column.values[self.code]}"
        is_of_logs = self.scale.is_logarithmic and self.kind != "total"
        return f"{self.column.name} {'log ' * is_of_logs}{self.kind}"

    def values(self, timeline: Timeline, starts: Array) -> Array:
        """[spans, labels], for the rows from `starts` on. A mean counts one more row, of the usual value."""
        counts = timeline.stops - starts

        def sums(of_rows: Array) -> Array:
            running = np.concatenate([[0.0], of_rows.cumsum(dtype=np.float64)])
            return running[timeline.stops] - running[starts]

        if self.kind in ("rows", "times"):
            return np.log1p(counts if self.kind == "rows" else sums(timeline.is_new_moment))
        if self.column is None:
            origin = timeline.times.min()
            ages = counts * (timeline.until - origin) - sums(timeline.times - origin)
            return np.log1p(ages.clip(min=0) / np.maximum(counts, 1) / self.scale.unit)
        if self.kind in ("share", "filled"):
            codes = self.column.codes[timeline.rows]
            marks = codes == self.code if self.kind == "share" else codes >= 0
            return (sums(marks) + self.scale.centre) / (counts + 1)
        numbers = np.nan_to_num(self.column.numbers(timeline.rows), nan=self.default)
        if self.kind == "total":
            return np.arcsinh(sums(numbers) / self.scale.unit)
        scaled = self.scale.apply(numbers)
        mean = sums(scaled) / (counts + 1)
        return (
            mean if self.kind == "mean" else np.log1p((sums(scaled**2) / (counts + 1) - mean**2).clip(min=0))
        )


def measures_of(timeline: Timeline, features: Features, target: Target) -> list[Measure]:
    """All that could be worked out. The first is the number of rows."""
    history = timeline.history
    found = [Measure("rows")]
    if history.of_labels:
        own = _of_number if target.task == "regression" else _of_category
        return [*found, *own(target.column, timeline.rows), _age(timeline)]
    if not history.lookup:
        found += [_age(timeline), *[Measure("times")] * timeline.counts_moments]
    for column in features.numbers:
        if column.kind != "date":  # the mean of earlier dates only tells the date
            found += _of_number(column, timeline.rows)
    for column in features.categories:
        found += _of_category(column, timeline.rows)
    return found


def _age(timeline: Timeline) -> Measure:
    ages = (timeline.until - timeline.times[timeline.stops - 1])[timeline.has_rows]
    gaps = np.diff(timeline.times)
    short = max(np.quantile(ages, 0.25), np.quantile(gaps[gaps > 0], 0.1) if (gaps > 0).any() else 1)
    return Measure("age", scale=Scale(0.0, float(f"{short:.1g}")))


def _of_number(column: Column, rows: Array) -> Iterator[Measure]:
    every = column.numbers(rows[:: len(rows) // 100_000 + 1])
    numbers = every[np.isfinite(every)]
    if len(numbers) and RARE <= (filled := len(numbers) / len(every)) <= 1 - RARE:
        yield Measure("filled", column, Scale(round(filled, 2), 1.0))
    if (count := len(np.unique(numbers))) < 2:
        return
    low, high = np.quantile(numbers, [0.1, 0.9])
    is_skewed = has_long_tail(numbers)
    is_amount = count > FEW_VALUES and numbers.min() >= 0 and high > 3 * low
    main = Scale.of(numbers, is_logarithmic=bool(is_skewed))
    yield Measure("mean", column, main, main.usual)
    if count > FEW_VALUES:
        yield Measure("spread", column, main, main.usual)
    if is_amount or is_skewed:
        logarithmic = Scale.of(numbers, is_logarithmic=True)
        yield Measure("total", column, logarithmic, main.usual)
        yield from [Measure("mean", column, logarithmic, main.usual)] * (not is_skewed)


def _of_category(column: Column, rows: Array) -> Iterator[Measure]:
    codes = column.codes[rows]
    shares = np.bincount(codes[codes >= 0], minlength=len(column.values)) / len(codes)
    commonest = [code for code in np.argsort(-shares, kind="stable")[:MOST_SHARES].tolist() if shares[code]]
    if len(commonest) == 2 and shares.sum() > 1 - RARE:  # one tells the other
        commonest = commonest[1:]
    for code in commonest:
        if shares[code] >= RARE or len(commonest) == 1:
            yield Measure("share", column, Scale(float(f"{shares[code]:.2g}"), 1.0), code=code)
