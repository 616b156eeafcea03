"""What the definition of a function holds."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from enum import Flag, auto
from functools import reduce
from typing import Protocol

import torch
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.ir.program import SCALARS, Shape


class Trait(Flag):
    """Facts about a function that the compiler, the runtime and explanations rely on."""

    NONE = 0
    BY_COMPONENT = auto()  # each component of the result depends on the same one of each argument
    ARRANGES = auto()  # it only picks, repeats or reorders components
    HOMOGENEOUS = auto()  # f(c * x, c * y) = c * f(x, y) for c > 0
    MULTILINEAR = auto()  # it is linear in each argument, while the others are held
    RESCALES = auto()  # it divides by a measure of its argument's size
    OF_LOGITS = auto()  # its result may round to 0 or 1 while its argument is still precise
    RANDOM = auto()  # equal rows may give different results, so they never merge


class Sql(Protocol):
    """What SQL forms are written with. An array holds one value, and its elements are numbers or SQL."""

    dialect_name: str

    def __call__(self, function: str, *arguments: Array | float) -> Array:
        """Another function of the language."""

    def template(self, text: str, *arguments: Array | float) -> Array:
        """By component. {0}, {1} are the arguments; {float} and {greatest} are spelt by the dialect."""

    def weighted_sum(self, terms: Sequence[tuple[float, Array]]) -> Array:
        """By component."""

    def dot(self, left: Array, right: Array) -> Array:
        """Over the last axis. The others broadcast."""

    def choice(self, index: Array, options: Array) -> Array:
        """options[index], or NULL."""

    def flushed(self, value: Array) -> Array:
        """Safe to multiply, in a database that raises an error on underflow."""


@dataclass(frozen=True, slots=True)
class NoSql:
    reason: str  # a template, which may use {name} and {constants}
    unless_constant: bool = False  # whether an export may compute it for constant arguments


@dataclass(frozen=True, slots=True)
class Function:
    """`shape`, `run` and `sql` take one thing for each argument, and then the constants.

    `run` sees a leading axis of rows on every tensor, and a tensor with one row stands for all rows.
    `sql` is a template for `Sql.template`, or takes an `Sql` first. A function that ARRANGES needs none.
    """

    name: str
    arity: int | None  # as written, constants included; None for any
    shape: Callable[..., Shape]
    run: Callable[..., Tensor]
    sql: str | Callable[..., Array] | NoSql | None = None
    traits: Trait = Trait.NONE
    _: KW_ONLY
    constants: int = 0
    in_place: Callable[[Tensor], Tensor] | None = None  # only if the gradient needs just the result
    index_range: Callable[..., int] | None = None  # as `shape`, if the last argument is an index below this
    shape_is_constant: bool = False  # its last constant is the result's shape
    stands_for: str | None = None  # if only the compiler uses it: what the rule said

    @property
    def is_product(self) -> bool:
        return self.arity == 2 and Trait.MULTILINEAR in self.traits


class Mismatch(Exception):
    """What a function needs of its arguments, and did not get."""


def need(holds: bool, what: str) -> None:
    if not holds:
        raise Mismatch(what)


def broadcast(*shapes: Shape) -> Shape:
    wide = {shape for shape in shapes if shape not in SCALARS}
    need(len(wide) <= 1, "needs equal shapes, or a scalar")
    return wide.pop() if wide else max(shapes)


def with_size(shape: Shape, number: object) -> Shape:
    """The shape rule of a function whose constant is a slope or a bound."""
    need(isinstance(number, int | float) and 0 <= number < 1e38, "needs a number from 0 to 1e38")
    return shape


def padded(tensor: Tensor, axes: int) -> Tensor:
    """With axes of length one added at the end, up to this many."""
    return tensor if tensor.ndim >= axes else tensor.reshape(tensor.shape + (1,) * (axes - tensor.ndim))


def aligned(operation: Callable[[Tensor, Tensor], Tensor]) -> Callable[..., Tensor]:
    """For any number of tensors, matched by their first axes. torch would match the last."""
    return lambda *tensors: reduce(lambda a, b: operation(padded(a, b.ndim), padded(b, a.ndim)), tensors)


def same_rows(tensors: Sequence[Tensor]) -> list[Tensor]:
    rows = max(len(tensor) for tensor in tensors)
    return [tensor if len(tensor) == rows else tensor.expand(rows, *tensor.shape[1:]) for tensor in tensors]


def widened(tensor: Tensor) -> Tensor:
    """In single precision or more."""
    return tensor if tensor.dtype == torch.float64 else tensor.float()


def plain(tensor: Tensor) -> Tensor:
    """Its numbers, to decide an `if` by. Under vmap they are those of the whole batch."""
    while torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        tensor = torch._C._functorch.get_unwrapped(tensor)
    return tensor.detach()
