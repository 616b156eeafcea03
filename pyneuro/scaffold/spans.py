"""How far back a history looks: a few windows, from the shortest that holds rows, and the last few rows."""

import math
from collections.abc import Sequence

import numpy as np

from pyneuro.scaffold.clocks import DAY, HOUR
from pyneuro.scaffold.timeline import Span, Timeline

WINDOWS = (600, HOUR, 6 * HOUR, DAY, 7 * DAY, 28 * DAY, 91 * DAY, 365 * DAY, 3 * 365 * DAY, 10 * 365 * DAY)
LAST = (1, 4, 16)
MOST_WINDOWS = 4
FILLED = 0.15  # a window holds rows for at least this fraction of the labels that have any
GROWTH = 0.25  # and holds this much more than the one before it, in the mean logarithm of the count
PLENTY = 1000  # rows. More of them make a mean no better, and their number only tells the date


def spans_of(timeline: Timeline, horizon: float | None, *, dates: bool) -> list[Span]:
    """`horizon` is how far ahead a label looks, if that is known."""
    has_rows = timeline.has_rows
    if not has_rows.any():
        return []
    lengths = timeline.lengths()[has_rows]
    usual, most = np.median(lengths), np.quantile(lengths, 0.9)
    last = [Span("last", count) for count in LAST if count == 1 or (2 * count <= most and usual <= PLENTY)]
    every = (timeline.stops - timeline.firsts)[has_rows]
    windows: list[float] = []
    before = -math.inf
    for length in _lengths(timeline, horizon, dates):
        counts = (timeline.stops - timeline.starts(Span("window", length)))[has_rows]
        size = float(np.log1p(counts).mean())
        if np.log1p(every).mean() - size < GROWTH / 2:
            break
        if (counts > 0).mean() >= FILLED and size - before >= GROWTH:
            windows.append(length)
            before = size
        if np.median(counts) > PLENTY:
            break
    ever = [math.inf] if most > 1 and usual <= PLENTY else []
    return last + [Span("window", length) for length in [*_thinned(windows, horizon), *ever]]


def _lengths(timeline: Timeline, horizon: float | None, dates: bool) -> list[float]:
    """Round lengths, each a few times the one before."""
    if dates:
        lengths: list[float] = list(WINDOWS)
    else:
        whole = float(timeline.until.max() - timeline.times.min()) or 1.0
        top = math.ceil(math.log10(whole))
        lengths = [first * 10.0**power for power in range(top - 5, top) for first in (1, 3)]
    if not horizon:
        return lengths
    return sorted([horizon, *(each for each in lengths if not 2 / 3 < each / horizon < 3 / 2)])


def _thinned(windows: Sequence[float], horizon: float | None) -> list[float]:
    """Those nearest the horizon, or else evenly from the shortest to the longest."""
    if len(windows) <= MOST_WINDOWS:
        return list(windows)
    if horizon:
        return sorted(sorted(windows, key=lambda each: abs(math.log(each / (2 * horizon))))[:MOST_WINDOWS])
    return [windows[round(place)] for place in np.linspace(0, len(windows) - 1, MOST_WINDOWS)]
