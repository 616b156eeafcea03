"""Numbers that neither overflow nor underflow, and that torch can still differentiate."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor

_LARGEST_EXPONENT = 1023.0
_ROUNDING = 1e-12
_INFINITE_EXPONENT = 2.0**40
_ZERO_EXPONENT = 960.0  # a zero is scaled by at most this power of two, which keeps its gradient finite


@dataclass(frozen=True, slots=True, eq=False)
class Scaled:
    """mantissa * 2 ** exponent, both in double precision. The exponent has no gradient."""

    mantissa: Tensor
    exponent: Tensor

    @staticmethod
    def of(values: Tensor, exponent: Tensor | float = 0.0) -> "Scaled":
        """With a mantissa near 1, or 0. An infinity becomes a very large number."""
        infinite = values.isinf()
        values = torch.where(infinite, values.sign(), values)
        shift = values.detach().abs().log2().round().nan_to_num(0, 0, 0).clamp(min=-_LARGEST_EXPONENT)
        return Scaled(values * (-shift).exp2(), exponent + shift.masked_fill(infinite, _INFINITE_EXPONENT))

    @staticmethod
    def exp(logarithms: Tensor) -> "Scaled":
        exponent = (logarithms.detach() / math.log(2)).round().nan_to_num(0, 0, 0)
        return Scaled((logarithms - exponent * math.log(2)).exp(), exponent)

    @property
    def size(self) -> Tensor:
        """The exponent, or minus infinity for a zero."""
        return self.exponent.masked_fill(self.mantissa == 0, -math.inf)

    def over(self, exponent: Tensor | float) -> Tensor:
        """The number divided by 2 ** exponent, as a plain tensor."""
        shift = self.exponent - exponent
        shift = torch.where(self.mantissa == 0, shift.clamp(max=_ZERO_EXPONENT), shift)
        return self.mantissa * shift.exp2()

    def log(self) -> Tensor:
        return self.mantissa.log() + self.exponent * math.log(2)

    def __neg__(self) -> "Scaled":
        return Scaled(-self.mantissa, self.exponent)

    def __mul__(self, other: "Scaled") -> "Scaled":
        return Scaled.of(self.mantissa * other.mantissa, self.exponent + other.exponent)

    def __add__(self, other: "Scaled") -> "Scaled":
        top = torch.maximum(self.size, other.size).nan_to_num(neginf=0)
        return Scaled.of(self.over(top) + other.over(top), top)


@dataclass(frozen=True, slots=True, eq=False)
class Anchored:
    """The nearest whole number, which has no gradient, plus the rest. It can hold 1 - 1e-500."""

    whole: Tensor
    rest: Scaled

    @staticmethod
    def of(values: Tensor) -> "Anchored":
        whole = _nearest_whole(values)
        return Anchored(whole, Scaled.of(values - whole))

    @staticmethod
    def sum_of(constant: Tensor, rest: Scaled) -> "Anchored":
        whole = _nearest_whole(constant + rest.over(0))
        gap = constant - whole
        gap = gap.masked_fill(gap.abs() < _ROUNDING * whole.abs(), 0)  # ten tenths are exactly 1
        return Anchored(whole, rest + Scaled.of(gap))

    def scaled(self) -> Scaled:
        return self.rest + Scaled.of(self.whole)

    def rank(self) -> Tensor:
        """Plain numbers in the same order, which tell 1 - 1e-500 from 1 - 1e-600."""
        rest = self.rest.over(0).detach()
        mantissa = self.rest.mantissa.detach()
        squashed = mantissa.sign() / (1 - self.rest.exponent - mantissa.abs().log2())
        return self.whole + torch.where(rest.abs() < 0.5, squashed, rest)

    def __neg__(self) -> "Anchored":
        return Anchored(-self.whole, -self.rest)

    def __add__(self, other: "Anchored") -> "Anchored":
        return Anchored.sum_of(self.whole + other.whole, self.rest + other.rest)

    def __sub__(self, other: "Anchored") -> "Anchored":
        return self + -other

    def __mul__(self, other: "Anchored") -> "Anchored":
        rest = self.rest * other.scaled() + other.rest * Scaled.of(self.whole)
        return Anchored.sum_of(self.whole * other.whole, rest)


Numbers = TypeVar("Numbers", Tensor, Scaled, Anchored)


def arranged(arrange: Callable[..., Tensor], *numbers: Numbers) -> Numbers:
    """Apply a function that only picks, repeats or reorders components."""
    if isinstance(numbers[0], Anchored):
        return Anchored(arrange(*(n.whole for n in numbers)), arranged(arrange, *(n.rest for n in numbers)))
    if isinstance(numbers[0], Scaled):
        return Scaled(arrange(*(n.mantissa for n in numbers)), arrange(*(n.exponent for n in numbers)))
    return arrange(*numbers)


def _nearest_whole(values: Tensor) -> Tensor:
    """Zero for large numbers, so that products of whole parts stay exact."""
    values = values.detach()
    return torch.where(values.abs() < 2**20, values.round(), 0)
