"""The times at which a question is asked of the past: an even grid, in three parts."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import DataError
from pyneuro.scaffold.clocks import DAY, HOUR
from pyneuro.scaffold.timing import duration_text, moment_text

HELD_OUT = 0.15  # of the cut-offs, for validation and again for the test
WARM_UP = 0.1  # of the time that the rows span. The first cut-off has that much history, or one horizon
FEWEST_TRAINING = 6  # cut-offs. With fewer, their windows may overlap
PLENTY_TRAINING = 12  # cut-offs. Beyond these, the grid is thinned before the entities are sampled
PROBES = 16  # times at which the labels are counted, to choose the step
STRAY = 0.001  # this fraction of the rows may lie far from the others, as a date of 9999 does


@dataclass(frozen=True, slots=True, eq=False)
class Grid:
    parts: dict[str, Array]  # train, valid and test. No window of one part reaches the next part
    step: float
    start: float  # of the records

    @property
    def times(self) -> Array:
        return np.concatenate(list(self.parts.values()))

    @property
    def is_whole(self) -> bool:
        return not (self.step % 1 or (self.times % 1).any())


def find_grid(
    times: Array, labels_at: Callable[[float], int], horizon: float, most_labels: int, *, dates: bool
) -> Grid:
    """`times` are those of the rows, and every window lies among them."""
    start, end = _extent(times)
    unit = whole_unit(np.array([horizon]), dates=dates)
    last = math.floor((end - horizon) / unit) * unit if unit else end - horizon
    spare = last - 2 * horizon - start
    first = start + min(max(horizon, WARM_UP * (end - start)), spare / 2)

    def grid(step: float) -> Grid | None:
        return _grid(start, first, last, step, horizon) if spare > 0 else None

    found, usual = None, np.mean([labels_at(each) for each in np.linspace(first, last, PROBES)])
    most_cutoffs = most_labels / max(float(usual), 1)
    for step in (max(horizon / k // unit, 1) * unit if unit else horizon / k for k in (1, 2, 4)):
        found = grid(step) or found
        if found and len(found.parts["train"]) >= FEWEST_TRAINING and 3 * len(found.times) >= most_cutoffs:
            break
    if found is None:
        raise DataError(
            f"the rows run from {moment_text(start, dates=dates)} to {moment_text(end, dates=dates)}, which "
            "is too short for some history and then a window each for training, validation and the test. "
            f"Ask with a --within under a quarter of that time, not {duration_text(horizon, dates=dates)}"
        )
    for multiple in _multiples():
        if len(found.times) <= most_cutoffs:
            break
        wider = grid(multiple * horizon)
        if wider is None or len(wider.parts["train"]) < PLENTY_TRAINING:
            break
        found = wider
    return found


def whole_unit(times: Array, *, dates: bool) -> int:
    """The largest round unit that they are all multiples of, or 0."""
    return next((unit for unit in ((DAY, HOUR, 60, 1) if dates else (1,)) if not (times % unit).any()), 0)


def _extent(times: Array) -> tuple[float, float]:
    low, high = np.quantile(times, STRAY, method="higher"), np.quantile(times, 1 - STRAY, method="lower")
    margin = abs(high - low) / 4
    usual = times[(times >= min(low, high) - margin) & (times <= max(low, high) + margin)]
    return float(usual.min()), float(usual.max())


def _grid(start: float, first: float, last: float, step: float, horizon: float) -> Grid | None:
    size, skipped = int((last - first) // step) + 1, math.ceil(horizon / step) - 1
    held = max(1, round(HELD_OUT * (size - 2 * skipped)))
    sizes = {"train": size - 2 * (skipped + held), "valid": held, "test": held}
    if sizes["train"] < 1:
        return None
    parts, begin = {}, last - (size - 1) * step
    for name, length in sizes.items():
        parts[name] = begin + np.arange(length, dtype=np.float64) * step
        begin += (length + skipped) * step
    return Grid(parts, step, start)


def _multiples() -> Iterator[int]:
    """Of the horizon. The larger ones do not keep to one weekday or one hour."""
    yield from (2, 3)
    multiple = 3
    while True:
        multiple = next(each for each in count(multiple * 3 // 2) if math.gcd(each, 7 * 24) == 1)
        yield multiple
