"""Aggregators, and the formulas that are written once for the compiler, explanations and SQL.

Each of those three has its own kind of value, and gives a formula its own `Groups` to compute with.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol, TypeVar, cast

from torch import Tensor

from pyneuro.language.functions.definition import padded

Value = TypeVar("Value")


class Groups(Protocol[Value]):
    """Rows in groups, none empty: for example a rule's groundings, by head."""

    def __call__(self, function: str, *arguments: Value) -> Value:
        """A function of the language, row by row."""

    def reduce(self, kind: str, value: Value) -> Value:
        """One row for each group, by one of the COMBINATIONS."""

    def window(self, kind: str, value: Value) -> Value:
        """The same, but each row gets its group's result."""


@dataclass(frozen=True, slots=True)
class Combination:
    """An aggregator that back ends compute directly. It can also combine a predicate's rules."""

    counts_as: Literal["sum", "mean", "none"]  # how it changes when a row is repeated
    scatter: str  # torch's name for it
    start: float  # its result for no rows
    sql: str  # {0} is the value, and {over} a window or nothing
    multiplies: bool = False

    def run(self, values: Tensor, owners: Tensor, count: int) -> Tensor:
        """Row i of `values` is in the group owners[i], of `count` groups."""
        start = values.new_full((count, *values.shape[1:]), self.start)
        index = padded(owners, values.ndim).expand_as(values)
        result = start.scatter_reduce(0, index, values, self.scatter, include_self=self.scatter != "mean")
        if self.multiplies:  # a zero factor decides it, even if the others overflow
            return result.masked_fill(COMBINATIONS["min"].run(values.abs(), owners, count) == 0, 0)
        return result


@dataclass(frozen=True, slots=True)
class Composite:
    counts_as: Literal["sum", "mean", "none"]
    formula: Callable[..., object]  # of the Groups and a value


def _std(groups: Groups[Value], value: Value) -> Value:
    deviation = groups("-", value, groups.window("mean", value))
    return groups("root", groups.reduce("mean", groups("multiply", deviation, deviation)))


def _powers(groups: Groups[Value], value: Value, detached: Value) -> Value:
    """exp(value - its group's maximum), which cannot overflow. The maximum cancels, so needs no gradient."""
    return groups("exp", groups("-", value, groups.window("max", detached)))


def _logsumexp(groups: Groups[Value], value: Value) -> Value:
    detached = groups("detach", value)
    total = groups.reduce("sum", _powers(groups, value, detached))
    return groups("+", groups("log", total), groups.reduce("max", detached))


def attend(groups: Groups[Value], scores: Value) -> Value:
    """The softmax of each group's scores."""
    powers = _powers(groups, scores, groups("detach", scores))
    return groups("/", powers, groups.window("sum", powers))


def standardize(call: Callable[..., Value], value: Value, mean: Value, scale: Value) -> Value:
    return call("multiply", call("-", value, mean), scale)


_LOG_SUM = "SUM(LN(ABS(NULLIF({0}, 0))))"
_SQL_PRODUCT = (
    f"CASE WHEN MIN(ABS({{0}})) = 0 OR {_LOG_SUM} < -200 THEN 0e0 WHEN {_LOG_SUM} < 709"
    f" THEN EXP({_LOG_SUM}) * (1 - 2 * (COUNT(CASE WHEN {{0}} < 0 THEN 1 END) % 2)) END"
)
COMBINATIONS = {
    "sum": Combination("sum", "sum", 0, "SUM({0}){over}"),
    "mean": Combination("mean", "mean", 0, "SUM({0}){over} / COUNT(*){over}"),
    "max": Combination("none", "amax", -math.inf, "MAX({0}){over}"),
    "min": Combination("none", "amin", math.inf, "MIN({0}){over}"),
    "product": Combination("sum", "prod", 1, _SQL_PRODUCT, multiplies=True),
}
AGGREGATORS: dict[str, Combination | Composite] = {
    **COMBINATIONS,
    "std": Composite("mean", _std),
    "logsumexp": Composite("sum", _logsumexp),
}


def aggregate(groups: Groups[Value], kind: str, value: Value) -> Value:
    aggregator = AGGREGATORS[kind]
    if isinstance(aggregator, Composite):
        return cast(Value, aggregator.formula(groups, value))
    return groups.reduce(kind, value)
