"""What a model takes from its training data before it trains: its families' members, and input statistics."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pyneuro.arrays import Array
from pyneuro.ir.program import Member


@dataclass(frozen=True, slots=True, eq=False)
class Moments:
    count: int
    mean: Array
    squares: Array  # the sum of squared distances from the mean

    @staticmethod
    def of(values: Array) -> "Moments":
        # Measured from the first row, large numbers that are close together add up without rounding.
        first = values[0].astype(np.float64)
        gaps = values - first
        middle = gaps.mean(0)
        return Moments(len(values), first + middle, ((gaps - middle) ** 2).sum(0))

    def __add__(self, other: "Moments") -> "Moments":
        count, gap = self.count + other.count, other.mean - self.mean
        squares = self.squares + other.squares + gap**2 * self.count * other.count / count
        return Moments(count, self.mean + gap * other.count / count, squares)

    @property
    def scale(self) -> Array:
        """One over the standard deviation; one for a column that varies by no more than rounding."""
        deviation = np.sqrt(self.squares / self.count)
        rounding = np.minimum(1e-14 * np.abs(self.mean), 1e-3)  # ids near 1e15 that differ by 1 do vary
        return 1 / np.where(deviation > rounding, deviation, 1)


@dataclass(frozen=True, slots=True, eq=False)
class Usage:
    members: frozenset[Member]
    moments: dict[tuple[Member, ...], Moments]  # by an input's `statistics`

    @staticmethod
    def join(parts: Iterable["Usage"]) -> "Usage":
        members: set[Member] = set()
        moments: dict[tuple[Member, ...], Moments] = {}
        for part in parts:
            members |= part.members
            for key, own in part.moments.items():
                moments[key] = moments[key] + own if key in moments else own
        return Usage(frozenset(members), moments)


class HasUsage(Protocol):
    def usage(self) -> Usage: ...
