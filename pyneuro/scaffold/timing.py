"""Up to when a prediction may read: rows once they are earlier, and labels once they are known."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import numpy as np

from pyneuro.arrays import Array
from pyneuro.errors import DataError
from pyneuro.prolog_text import constant
from pyneuro.scaffold.clocks import DAY, HOUR
from pyneuro.scaffold.paths import Clocks
from pyneuro.scaffold.target import Target

UNITS = {"w": 7 * DAY, "d": DAY, "h": HOUR, "min": 60, "s": 1}
_SPELLINGS = {"week": "w", "day": "d", "hour": "h", "hr": "h", "minute": "min", "second": "s", "sec": "s"}
STALE = 5  # records are stale if a tenth of the held-out predictions wait this many times as long as usual
SCATTER = 7919  # a prime, which gives predictions that are near in time very different lags


@dataclass(frozen=True, slots=True)
class Timing:
    dates: bool
    known_after: float | None = None  # None: earlier labels are not read
    horizon: float | None = None  # how far ahead a label looks, if that is known
    # If the records stop long before the held-out predictions: where they stop, and for how long. Then each
    # earlier prediction reads only records that are older than some lag up to that long.
    stale: tuple[int, int] | None = None

    def until(self, now: Array, *, of_labels: bool) -> Array:
        """The latest time that a row may have."""
        if of_labels and self.known_after:
            return now - self.known_after
        if self.stale and not of_labels:
            since_end = np.floor(now).astype(np.int64) - self.stale[0]
            now = now - np.minimum(since_end, SCATTER * since_end) % self.stale[1]
        return np.nextafter(now, -np.inf)


def find_timing(target: Target, clocks: Clocks, known_after: str | float | None) -> Timing:
    if not clocks:
        if known_after is not None:
            raise DataError("--known-after needs to know when each label was made: give its --time")
        return Timing(dates=False)
    dates = any(clock.column and clock.column.kind == "date" for clock in clocks.values())
    delay = None if known_after is None else duration(known_after, "--known-after", dates=dates)
    return Timing(dates, delay, delay or None, _find_stale(target, clocks))


def duration(given: str | float, option: str, *, dates: bool) -> float:
    """In seconds, or where times are numbers in their unit."""
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+)\s*([a-z]*)", str(given).strip().lower())
    number, unit = (float(match[1]), match[2]) if match else (None, "")
    if not dates and number is not None and (not unit or not number):
        return number
    if not dates:
        raise DataError(
            f"{option} is a number in the unit of the time columns, which hold numbers: not {given}"
        )
    singular = unit if unit == "s" else unit.removesuffix("s")
    seconds = UNITS.get(_SPELLINGS.get(singular, singular), 1 if number == 0 else None)
    if number is None or seconds is None:
        raise DataError(
            f"{option} is a number and one of the units {', '.join(UNITS)}, as in 8h or 14d: not {given}"
        )
    return number * seconds


def duration_text(length: float, *, dates: bool) -> str:
    """As `duration` reads it."""
    for name, seconds in UNITS.items() if dates else ():
        if name != "w" and length >= seconds and length % seconds == 0:
            return f"{int(length // seconds)}{name}"
    return f"{length:.12g}{'s' * dates}"


def moment_text(time: float, *, dates: bool) -> str:
    if not dates:
        return f"{time:.12g}"
    moment = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=time)
    return f"{moment:%Y-%m-%d %H:%M:%S}".removesuffix(" 00:00:00")


def time_constant(time: float) -> str:
    """A time or a length of time, for Prolog."""
    return constant(int(time) if time == int(time) else float(time))


def _find_stale(target: Target, clocks: Clocks) -> tuple[int, int] | None:
    """It goes by the times of the predictions, and reads no held-out label."""
    others = [each.moments[0] for table, each in clocks.items() if table is not target.table and each.column]
    moments = np.unique(np.concatenate([np.zeros(0), *others]))
    now = clocks[target.table].times
    training, held_out = now[target.training], now[target.labelled & ~target.training]
    if len(moments) < 2 or not len(held_out) or training.max() > moments[-1]:
        return None
    waits = training - moments[(moments.searchsorted(training) - 1).clip(min=0)]
    usual = max(np.quantile(waits, 0.95), np.median(np.diff(moments)))
    late = held_out - moments[-1]
    if (late > STALE * usual).mean() < 0.1 or late.max() > np.ptp(training):
        return None
    unit = DAY if late.max() > 100 * DAY else 1
    return int(moments[-1]) + 1, int(late.max() // unit + 1) * unit
