"""Ranking that does not follow rounding, which differs between processors and numbers of threads."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np

from pyneuro.arrays import Array

T = TypeVar("T")

ROUNDING = 2e-6  # relative: the last four bits of a single-precision number


def tied(first: float, second: float, scale: float = 0.0) -> bool:
    """Whether they differ by no more than rounding. Whole numbers, such as counts, are taken as exact.

    Numbers that came from larger ones, by subtraction, have the rounding of that `scale`.
    """
    if first == second or (first % 1 == 0 and second % 1 == 0):
        return first == second
    return abs(first - second) <= ROUNDING * max(min(abs(first), abs(second)), scale)


def ranked(
    items: Iterable[T], size: Callable[[T], float], name: Callable[[T], Any], scale: float = 0.0
) -> list[T]:
    """The largest first. Those that are tied with the largest of their run are in the order of `name`."""
    runs: list[list[T]] = []
    for item in sorted(items, key=size, reverse=True):
        if runs and tied(size(runs[-1][0]), size(item), scale):
            runs[-1].append(item)
        else:
            runs.append([item])
    return [item for run in runs for item in sorted(run, key=name)]


def first_largest(scores: Array) -> Array:
    """As `argmax` over the last axis, but the first of those that are tied."""
    largest = scores.max(axis=-1, keepdims=True)
    return np.argmax(scores >= largest - ROUNDING * np.abs(largest), axis=-1)


class Levels:
    """For sizes that come one at a time: each becomes an earlier size with which it is tied, if any."""

    def __init__(self, scale: float) -> None:
        self.scale = scale
        self.sizes: list[float] = []

    def of(self, size: float) -> float:
        place = bisect_left(self.sizes, size)
        for neighbour in self.sizes[max(place - 1, 0) : place + 1]:
            if tied(neighbour, size, self.scale):
                return neighbour
        self.sizes.insert(place, size)
        return size
