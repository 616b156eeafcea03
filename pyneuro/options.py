"""Checks of the options that users give.

`require(at_least(1), epochs=0)` raises "epochs must be at least 1, not 0".
"""

import math
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, NamedTuple

from pyneuro.errors import PyneuroError, TrainingError


class Allowed(NamedTuple):
    words: str
    holds: Callable[[Any], object]

    def or_none(self) -> "Allowed":
        return Allowed(self.words, lambda value: value is None or self.holds(value))


POSITIVE = Allowed("a positive number", lambda value: 0 < value < math.inf)


def at_least(least: float) -> Allowed:
    return Allowed(f"at least {least}", lambda value: value >= least)


def whole(least: int) -> Allowed:
    return Allowed(f"a whole number of at least {least}", lambda value: type(value) is int and value >= least)


def between(low: float, high: float) -> Allowed:
    return Allowed(f"between {low} and {high}", lambda value: low <= value <= high)


def one_of(choices: Collection[str]) -> Allowed:
    return Allowed(" or ".join(choices), lambda value: value in choices)


def require(allowed: Allowed, error: type[PyneuroError] = TrainingError, /, **options: object) -> None:
    for name, value in options.items():
        with suppress(TypeError):  # such as text where a number is wanted
            if allowed.holds(value):
                continue
        raise error(f"{name} must be {allowed.words}, not {value!r}")
