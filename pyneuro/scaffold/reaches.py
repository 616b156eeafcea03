"""The rows that each of a sample of labels reaches along a path of keys."""

from dataclasses import dataclass, replace

import numpy as np

from pyneuro.arrays import Array
from pyneuro.scaffold.paths import Clocks
from pyneuro.scaffold.walk import Step

MOST_PAIRS = 500_000  # along one path; fewer labels are judged where each has many rows


@dataclass(frozen=True, slots=True, eq=False)
class Reach:
    """The rows that a path leads to, from each of the sample's first `labels` labels."""

    labels: int
    owners: Array  # [pairs] a position in the sample, ascending
    rows: Array  # [pairs]
    single: bool  # the path only goes up keys, so a label has one row at most
    common: bool = False  # it goes down and then up, to rows that other labels reach too, such as products

    @staticmethod
    def of_labels(rows: Array) -> "Reach":
        return Reach(len(rows), np.arange(len(rows)), rows, single=True)

    def first_labels(self, sizes: Array, most: int) -> "Reach":
        """As many as have that total size."""
        labels = max(int(sizes.cumsum().searchsorted(most, "right")), 1)
        return replace(self.where(self.owners < labels), labels=labels)

    def where(self, kept: Array) -> "Reach":
        return replace(self, owners=self.owners[kept], rows=self.rows[kept])

    def counts(self) -> Array:
        return np.bincount(self.owners, minlength=self.labels)

    def reduced(self, values: Array, how: np.ufunc) -> Array:
        """[labels] from a value for each pair. NaN for a label without rows."""
        result = np.full(self.labels, np.nan)
        starts = np.flatnonzero(np.diff(self.owners, prepend=-1))
        result[self.owners[starts]] = how.reduceat(values, starts)
        return result


def follow(step: Step, reach: Reach, clocks: Clocks, now: Array) -> Reach:
    """`now` has the labels' times, if the task has a time."""
    if not step.up:
        sizes = np.bincount(reach.owners, step.key.child_counts(reach.rows), reach.labels)
        reach = replace(reach.first_labels(sizes, MOST_PAIRS), single=False)
    starts, rows = step.key.follow(reach.rows, up=step.up)
    common = reach.common or (step.up and not reach.single)
    further = replace(reach, owners=reach.owners[starts], rows=rows, common=common)
    if not step.is_tested:
        return further
    return further.where(clocks[step.sender.table].times[rows] < now[further.owners])
