"""A history's rows in order, and where each of some labels stands among them.

It is how `init` looks at the data. The model's rules find the same rows with Prolog.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from pyneuro.arrays import Array, distinct_rows, offsets_of, stable_order, starts_of_runs
from pyneuro.scaffold.histories import History, Link
from pyneuro.scaffold.paths import Clocks, Place, end_of, rows_along
from pyneuro.scaffold.survey import Table
from pyneuro.scaffold.target import Target

TIED = 0.2  # if this fraction of rows share their time with the one before, they come in bursts


@dataclass(frozen=True, slots=True, order=True)
class Span:
    """A part of the past: a window of some length, or the time since the last few rows."""

    kind: Literal["last", "window"]
    size: float  # infinity for all of it


class Timeline:
    def __init__(self, history: History, target: Target, clocks: Clocks, labels: Array, until: Array) -> None:
        """Label `i`, a row of the target's table, sees the rows at `until[i]` or earlier."""
        self.history, self.until = history, until
        table = history.table
        times = clocks[table].times
        is_used = (times <= until.max(initial=-np.inf)) & (target.labelled if history.of_labels else True)
        rows = np.flatnonzero(is_used)
        before = np.nextafter(clocks[target.table].times[labels], -np.inf)

        def codes(link: Link) -> list[Array]:
            ours = rows_along(link.ours.path, labels, before, clocks)
            theirs = rows_along(link.theirs.path, rows, times[rows], clocks)
            return _common_codes((target.table, link.ours, ours), (table, link.theirs, theirs))

        columns = [np.zeros(len(labels) + len(rows), np.int64)]
        columns += [column for link in history.links for column in codes(link)]
        described = rows_along(history.lookup, rows, times[rows], clocks)
        groups = np.where(np.min(columns, axis=0) < 0, -1, distinct_rows([c + 1 for c in columns])[1])
        asked, groups = groups[: len(labels)], groups[len(labels) :]
        kept = np.flatnonzero((groups >= 0) & (described >= 0) & np.isin(groups, asked))

        self._moments, ranks = clocks[table].moments
        keys = groups[kept] * len(self._moments) + ranks[rows[kept]]
        order = stable_order(keys)
        self._keys, self._bases = keys[order], asked * len(self._moments)
        self.rows = described[kept[order]]  # of the table that the history describes
        self.times = times[rows[kept[order]]]
        self._by_group = stable_order(asked + 1)
        self.firsts = self._places(self._keys, self._bases)
        self.stops = self._places(self._keys, self._bases + self._moments.searchsorted(until, "right"))
        self.is_new_moment = starts_of_runs(self._keys)
        has_plain_input = clocks[table].column and not any(link.theirs.path for link in history.links)
        is_tied = len(kept) > 0 and self.is_new_moment.mean() < 1 - TIED
        # Then "the last 4" are the last 4 different times, as visits are to the lines of a receipt.
        self.counts_moments = bool(has_plain_input and is_tied and not history.of_labels)

    @property
    def has_rows(self) -> Array:
        return self.stops > self.firsts

    @property
    def sharing(self) -> float:
        """How many other labels, on average, see the very rows that a label sees, at the same time."""
        seen = self.has_rows
        times = np.unique(self.until[seen], return_inverse=True)[1]
        sizes = np.bincount(distinct_rows([self.stops[seen], times])[1])
        return float((sizes * (sizes - 1)).sum() / sizes.sum())

    def _places(self, ordered: Array, wanted: Array) -> Array:
        """For each label. Searching is several times faster in order."""
        places = np.empty(len(wanted), np.int64)
        places[self._by_group] = ordered.searchsorted(wanted[self._by_group])
        return places

    @cached_property
    def _steps(self) -> tuple[Array, Array]:
        """Where each step back in time ends, and for each position how many steps are before it."""
        starts = np.flatnonzero(self.is_new_moment)
        if self.counts_moments:
            return starts, offsets_of(self.is_new_moment)
        return starts[self.is_new_moment.cumsum() - 1], np.arange(len(self.rows) + 1)

    def lengths(self) -> Array:
        """For each label, how many steps back it can go."""
        return np.asarray(self._steps[1][self.stops] - self._steps[1][self.firsts])

    def starts(self, span: Span) -> Array:
        """For each label, the position of its first row in the span. Its last is before `stops`."""
        if span.kind == "window":
            return self._places(self._keys, self._bases + self._moments.searchsorted(self.until - span.size))
        ends, before = self._steps
        return np.maximum(ends[(before[self.stops] - int(span.size)).clip(min=0)], self.firsts)


def _common_codes(*sides: tuple[Table, Place, Array]) -> list[Array]:
    """For each column of a link: a code for each of our rows and then each of theirs, or -1 for none."""
    found = []
    for position in range(len(sides[0][1].columns)):
        ours, theirs = (
            end_of(start, place.path).columns[place.columns[position]] for start, place, _ in sides
        )
        own = np.append(ours.codes, -1)[sides[0][2]]
        other = np.append(theirs.codes, -1)[sides[1][2]]
        found.append(np.concatenate([np.append(ours.codes_in(theirs), -1)[own], other]).astype(np.int64))
    return found
