"""What each function and aggregator of the language adds to a plan."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pyneuro.arrays import Array
from pyneuro.compiler.builder import Builder
from pyneuro.compiler.sums import Sum, added
from pyneuro.errors import GroundingError
from pyneuro.ir.program import SCALARS, Shape
from pyneuro.language.functions import broadcast, is_matrix_product
from pyneuro.language.shapes import bad_index


@dataclass(frozen=True, slots=True, eq=False)
class Groups:
    """Instances in consecutive groups, none empty: a rule's groundings by head."""

    owners: Array  # [instances]
    sizes: Array  # [groups]
    scales: Array | None  # [groups] what makes a sample's sum an estimate of the whole one

    def total(self, value: Sum) -> Sum:
        total = value.moved(self.owners, len(self.sizes))
        return total if self.scales is None else total.scaled(self.scales)

    def mean(self, value: Sum) -> Sum:
        return value.moved(self.owners, len(self.sizes)).scaled(1 / self.sizes)


def spread(builder: Builder, value: Sum, shape: Shape) -> Sum:
    return value if value.shape == shape else builder.apply("spread", [value], (shape,))


def add_all(builder: Builder, values: Sequence[Sum]) -> Sum:
    shape = broadcast(*(value.shape for value in values))
    return added([spread(builder, value, shape) for value in values])


def call(
    builder: Builder, name: str, arguments: Sequence[Sum], constants: tuple[Any, ...], where: str
) -> Sum:
    if name == "identity":
        return arguments[0]
    if name == "+":
        return add_all(builder, arguments)
    if name == "*" and is_matrix_product(arguments[0].shape, arguments[1].shape):
        return builder.apply("matmul", arguments)
    if name == "*":
        left, right = arguments
        return (
            _scaled(builder, left, right, 1)
            or _scaled(builder, right, left, 1)
            or _times(builder, left, right)
        )
    if name == "/" and (quotient := _scaled(builder, arguments[0], arguments[1], -1)):
        return quotient
    if name == "at":
        _check_index(builder.known(arguments[1]), arguments[0].shape[0], name, where)
    if name == "onehot":
        _check_index(builder.known(arguments[0]), constants[0], name, where)
    return builder.apply(name, arguments, constants)


def _times(builder: Builder, left: Sum, right: Sum) -> Sum:
    return builder.apply("multiply", [left, right])


def _scaled(builder: Builder, value: Sum, scalar: Sum, power: int) -> Sum | None:
    """value * scalar ** power as factors of a sparse product, if the scalar is known and the value is not."""
    if scalar.shape not in SCALARS or broadcast(value.shape, scalar.shape) != value.shape:
        return None
    if builder.is_known(value) or (known := builder.known(scalar)) is None:
        return None
    with np.errstate(divide="ignore", over="ignore"):
        factors = known.reshape(-1).astype(np.float64) ** float(power)
    return value.scaled(factors) if np.isfinite(factors).all() else None


def _check_index(index: Array | None, size: int, name: str, where: str) -> None:
    if index is None:
        raise GroundingError(f"{where}: the index of {name} cannot depend on a weight or a tensor")
    wrong = ~((index >= 0) & (index < size) & (index == np.floor(index)))
    if wrong.any():
        raise GroundingError(bad_index(where, name, index[wrong][0], size))


def aggregate(builder: Builder, kind: str, value: Sum, groups: Groups) -> Sum:
    if kind == "sum":
        return groups.total(value)
    if kind == "mean":
        return groups.mean(value)
    if kind == "std":
        value = builder.settled(value)
        deviation = builder.apply("-", [value, builder.take(groups.mean(value), groups.owners)])
        return builder.apply("root", [groups.mean(_times(builder, deviation, deviation))])
    if kind == "logsumexp":
        top, powers = _powers(builder, value, groups)
        return added([builder.apply("log", [groups.total(powers)]), top])
    return builder.reduce(kind, value, groups.owners, len(groups.sizes))


def attend(builder: Builder, scores: Sum, groups: Groups) -> Sum:
    _, powers = _powers(builder, scores, groups)
    return builder.apply("/", [powers, builder.take(groups.total(powers), groups.owners)])


def _powers(builder: Builder, value: Sum, groups: Groups) -> tuple[Sum, Sum]:
    """Each group's maximum, and the exponentials of the values less it, which cannot overflow."""
    value = builder.settled(value)
    top = builder.reduce("max", builder.apply("detach", [value]), groups.owners, len(groups.sizes))
    return top, builder.apply("exp", [builder.apply("-", [value, builder.take(top, groups.owners)])])
