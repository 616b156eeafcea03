"""What a function or an aggregator of the language adds to a plan. Linear ones add nothing yet: see `Sum`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from pyneuro.arrays import Array
from pyneuro.compiler.builder import Builder
from pyneuro.compiler.sums import Sum, Term, added
from pyneuro.errors import GroundingError
from pyneuro.ir.plan import Apply
from pyneuro.ir.program import SCALARS, CallConstant, Shape
from pyneuro.language.functions.definition import broadcast
from pyneuro.language.functions.registry import find_function
from pyneuro.language.functions.vectors import is_matrix_product
from pyneuro.language.shapes import index_problem

_MANY_NUMBERS = 2**20


@dataclass(frozen=True, slots=True, eq=False)
class ByHead:
    """A rule's groundings in consecutive groups: the compiler's `Groups` for the language's aggregators."""

    builder: Builder
    where: str
    owners: Array  # [groundings]
    sizes: Array  # [heads]
    scales: Array | None  # [heads] what makes a sample's sum an estimate of the whole one
    _reduced: dict[tuple[str, Sum], Sum] = field(default_factory=dict)

    def __call__(self, function: str, *arguments: Sum) -> Sum:
        return call(self.builder, function, arguments, (), self.where)

    def reduce(self, kind: str, value: Sum) -> Sum:
        if kind in ("sum", "mean"):
            total = value.moved(self.owners, len(self.sizes))
            factors = 1 / self.sizes if kind == "mean" else self.scales
            return total if factors is None else total.scaled(factors)
        if (kind, value) not in self._reduced:
            self._reduced[kind, value] = self.builder.reduce(kind, value, self.owners, len(self.sizes))
        return self._reduced[kind, value]

    def window(self, kind: str, value: Sum) -> Sum:
        return self.builder.take(self.reduce(kind, value), self.owners)


def spread(builder: Builder, value: Sum, shape: Shape) -> Sum:
    return value if value.shape == shape else builder.apply("spread", [value], (shape,))


def add_all(builder: Builder, values: Sequence[Sum]) -> Sum:
    shape = broadcast(*(value.shape for value in values))
    return added([spread(builder, value, shape) for value in values])


def call(
    builder: Builder, name: str, arguments: Sequence[Sum], constants: tuple[CallConstant, ...], where: str
) -> Sum:
    match name, arguments:
        case "identity", [value]:
            return value
        case "+", _:
            return add_all(builder, arguments)
        case "*", [left, right] if is_matrix_product(left.shape, right.shape):
            return builder.apply("matmul", arguments)
        case "*", [left, right]:
            scaled = _scaled(builder, left, right, 1) or _scaled(builder, right, left, 1)
            return scaled or builder.apply("multiply", arguments)
        case "/", [left, right] if quotient := _scaled(builder, left, right, -1):
            return quotient
        case "log outcomes", [value] if exact := _from_logits(builder, value):
            return exact
    if index_range := find_function(name, len(arguments) + len(constants)).index_range:
        if (index := builder.known(arguments[-1])) is None:
            raise GroundingError(f"{where}: the index of {name} cannot depend on a weight or a tensor")
        if problem := index_problem(
            name, index, index_range(*(each.shape for each in arguments), *constants)
        ):
            raise GroundingError(f"{where}: {problem}")
    return builder.apply(name, arguments, constants)


def _from_logits(builder: Builder, chances: Sum) -> Sum | None:
    """The logarithms of a sigmoid or a softmax come from its argument, as its result may round to 0 or 1."""
    term = builder.computed(chances)
    match builder.nodes[term.node].operation:
        case Apply(name, (logits,)) if name == ("sigmoid" if chances.shape in SCALARS else "softmax"):
            rows = Term(logits.node, logits.rows(builder.nodes)[term.index])
            return builder.apply(f"log outcomes of {name}", [Sum(chances.count, chances.shape, (rows,))])
    return None


def _scaled(builder: Builder, value: Sum, scalar: Sum, power: int) -> Sum | None:
    """value * scalar ** power as factors of a sparse product, if the scalar is known.

    A known value is multiplied out instead, unless that would make a large copy of its vectors.
    """
    if scalar.shape not in SCALARS or broadcast(value.shape, scalar.shape) != value.shape:
        return None
    is_large = value.shape not in SCALARS and value.count * math.prod(value.shape) >= _MANY_NUMBERS
    if (builder.is_known(value) and not is_large) or (known := builder.known(scalar)) is None:
        return None
    with np.errstate(divide="ignore", over="ignore"):
        factors = known.reshape(-1).astype(np.float64) ** float(power)
    return value.scaled(factors) if np.isfinite(factors).all() else None
