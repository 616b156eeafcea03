"""How each function hands its share to its arguments.

A value's *multiplier* has the value's shape, and the sum of their product is the value's share of the result.
It is a gradient, averaged on the way from zero to the value (integrated gradients, one function at a time).
So the arguments' shares add up to the function's, less the share of what it gives for zeros, and a saturated
tanh hides nothing.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from pyneuro.language.functions.aggregators import COMBINATIONS, aggregate
from pyneuro.language.functions.definition import Function, Trait
from pyneuro.language.functions.registry import run_function
from pyneuro.language.functions.vectors import LAYER_NORM_EPSILON

_POINTS = 32  # at which a gradient is taken, where no formula gives its mean


def shares_of(multiplier: Tensor, value: Tensor) -> Tensor:
    """[rows]"""
    return (multiplier * value).reshape(len(value), value[0].numel()).sum(1)


def handed_down(
    function: Function, arguments: Sequence[Tensor], moving: Sequence[int], result: Tensor, above: Tensor
) -> list[Tensor]:
    """The multipliers of the arguments at the positions `moving`. The others are held at their values."""

    def gradients(scale: float) -> list[Tensor]:
        given = list(arguments)
        for position in moving:
            given[position] = (arguments[position] * scale).requires_grad_()
        return _pulled(function.run, given, moving, above)

    name, traits, first = function.name, function.traits, arguments[moving[0]]
    if Trait.HOMOGENEOUS in traits or (name == "/" and moving == [0]):
        return gradients(1.0)  # which is the same all the way from zero
    if function.is_product:
        return gradients(0.5)
    if name == "/":  # the divisor alone varies, and takes the whole share
        return [-each for each in gradients(1.0)]
    if name == "layer_norm":
        spread = (first.var(-1, correction=0, keepdim=True) + LAYER_NORM_EPSILON).sqrt()
        return [(above - above.mean(-1, keepdim=True)) / spread]
    if name == "log" or Trait.RESCALES in traits:  # they have no limit at zero
        return [above * _ratio(result, first)]
    if Trait.BY_COMPONENT in traits:  # the mean gradient is the slope of the chord
        return [above * _ratio(result - function.run(torch.zeros_like(first)), first)]
    points, weights = np.polynomial.legendre.leggauss(_POINTS)
    totals = [torch.zeros_like(arguments[position]) for position in moving]
    for point, weight in zip(points.tolist(), weights.tolist(), strict=True):
        for total, gradient in zip(totals, gradients((point + 1) / 2), strict=True):
            total += weight / 2 * gradient
    return totals


def _pulled(
    run: Callable[..., Tensor], given: Sequence[Tensor], moving: Sequence[int], above: Tensor
) -> list[Tensor]:
    with torch.enable_grad():
        result = run(*given)
    if not result.requires_grad:
        return [torch.zeros_like(given[position]) for position in moving]
    wanted = [given[position] for position in moving]
    return list(torch.autograd.grad(result, wanted, above, materialize_grads=True))


def _ratio(change: Tensor, value: Tensor) -> Tensor:
    """Where the value is zero it has no share, whatever its multiplier."""
    return torch.where(value == 0, 0, change / value)


@dataclass(frozen=True, slots=True, eq=False)
class TensorGroups:
    """The language's `Groups`, on plain tensors. Row i is in the group owners[i]."""

    owners: Tensor
    count: int

    def __call__(self, function: str, *arguments: Tensor) -> Tensor:
        return run_function(function, *arguments)

    def reduce(self, kind: str, value: Tensor) -> Tensor:
        return COMBINATIONS[kind].run(value, self.owners, self.count)

    def window(self, kind: str, value: Tensor) -> Tensor:
        return self.reduce(kind, value)[self.owners]


def handed_to_rows(groups: TensorGroups, kind: str, values: Tensor, above: Tensor) -> Tensor:
    """The multipliers of what an aggregator took: its gradient, except that factors get equal shares."""
    if kind == "sum":
        return above[groups.owners]
    if kind == "product":
        sizes = groups.window("sum", torch.ones_like(values))
        return above[groups.owners] * _ratio(groups.window(kind, values), values) / sizes
    given = values.detach().requires_grad_()
    return _pulled(lambda rows: aggregate(groups, kind, rows), [given], [0], above)[0]
