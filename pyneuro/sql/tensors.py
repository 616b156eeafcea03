"""Values as arrays whose elements are constants or SQL. The language defines each function's SQL form."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from pyneuro.arrays import Array, offsets_of
from pyneuro.ir.program import CallConstant, Shape
from pyneuro.language.functions import aggregators
from pyneuro.language.functions.definition import Function, NoSql
from pyneuro.language.functions.registry import find_function
from pyneuro.language.functions.vectors import is_matrix_product
from pyneuro.language.shapes import index_problem
from pyneuro.sql.dialects import Dialect, real
from pyneuro.sql.refusals import Refusal
from pyneuro.sql.scalars import Kind, Number, Scalar, apply, weighted_sum


@dataclass(frozen=True, slots=True, eq=False)
class Chosen:
    """The member of a family of matrices that a column picks; zeros where the column is NULL."""

    index: Scalar
    members: Array  # [members, rows, columns, ...]

    @property
    def shape(self) -> Shape:
        return self.members.shape[1:]


Value = Array | Chosen


def array(numbers: Sequence[Number], shape: Shape) -> Array:
    return np.array(numbers, dtype=object).reshape(shape)


def each(function: Callable[..., Number], *arrays: Array | float) -> Array:
    """By component. As in the language, a [1] meets any shape."""
    spread = np.broadcast_arrays(*arrays)
    flat = [each.ravel().tolist() for each in spread]
    return array([function(*numbers) for numbers in zip(*flat, strict=True)], spread[0].shape)


def _is_constant(value: Array) -> bool:
    return not any(isinstance(number, Scalar) for number in value.flat)


def _by_torch(function: Function, arrays: Sequence[Array], constants: tuple[CallConstant, ...]) -> Array:
    tensors = [torch.from_numpy(each.astype(np.float64))[None] for each in arrays]
    return function.run(*tensors, *constants)[0].numpy()


def _arranged(function: Function, arrays: Sequence[Array], constants: tuple[CallConstant, ...]) -> Array:
    """Number the elements, and let the torch form move the numbers."""
    starts = offsets_of(np.array([each.size for each in arrays]))
    numbers = [np.arange(starts[k], starts[k + 1]).reshape(each.shape) for k, each in enumerate(arrays)]
    elements = np.concatenate([each.astype(object).ravel() for each in arrays])
    return elements[_by_torch(function, numbers, constants).astype(np.int64).ravel()]


class Tensors:
    """The `Sql` and the `Groups` of pyneuro/language/functions. A group's rows have the same keys."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect, self.dialect_name = dialect, dialect.name

    def call(self, name: str, values: Sequence[Value], constants: tuple[CallConstant, ...] = ()) -> Array:
        function = find_function(name, len(values) + len(constants))
        first, shapes = values[0], [value.shape for value in values]
        if name == "*" and isinstance(first, Chosen) and is_matrix_product(*shapes):
            # Choosing among the products needs fewer cases than choosing each number of the matrix.
            right = self.dense(values[1])
            return self._choice(first.index, [self("*", member, right) for member in first.members], 0)
        arrays = [self.dense(value) for value in values]
        if function.index_range and _is_constant(arrays[-1]):
            size = function.index_range(*shapes, *constants)
            if problem := index_problem(name, arrays[-1].astype(np.float64), size):
                raise Refusal(problem)
        are_constant = all(map(_is_constant, arrays))
        if isinstance(function.sql, NoSql) and not (function.sql.unless_constant and are_constant):
            raise Refusal(function.sql.reason.format(name=name, constants=constants))
        if are_constant:
            return _by_torch(function, arrays, constants)
        if callable(function.sql):
            result = function.sql(self, *arrays, *constants)
        elif isinstance(function.sql, str):
            result = self.template(function.sql, *arrays, *map(np.array, constants))
        else:
            result = _arranged(function, arrays, constants)
        return result.reshape(function.shape(*shapes, *constants))

    def __call__(self, function: str, *arguments: Array | float) -> Array:
        return self.call(function, [np.asarray(argument) for argument in arguments])

    def template(self, text: str, *arguments: Array | float, kind: Kind = "plain") -> Array:
        greatest = "MAX" if self.dialect_name == "sqlite" else "GREATEST"
        text = text.replace("{float}", self.dialect.float).replace("{greatest}", greatest)

        def filled(*numbers: Number) -> Scalar:
            constants = [number for number in numbers if not isinstance(number, Scalar)]
            if len(constants) == len(numbers):  # without a cast, PostgreSQL would compute in decimals
                numbers = tuple(Scalar(self.dialect.cast(real(c), "float"), kind="plain") for c in constants)
            return apply(text, *numbers, kind=kind)

        return each(filled, *arguments)

    def weighted_sum(self, terms: Sequence[tuple[float, Array]]) -> Array:
        factors, arrays = zip(*terms, strict=True)
        return each(lambda *numbers: weighted_sum(zip(factors, numbers, strict=True)), *arrays)

    def dot(self, left: Array, right: Array) -> Array:
        def term(a: Number, b: Number) -> tuple[float, Number]:
            if not isinstance(a, Scalar):
                return a, b
            return (1, apply("({0} * {1})", a, b)) if isinstance(b, Scalar) else (b, a)

        left, right = np.broadcast_arrays(left, right)
        lefts, rights = (side.reshape(-1, left.shape[-1]).tolist() for side in (left, right))
        sums = [weighted_sum(map(term, a, b)) for a, b in zip(lefts, rights, strict=True)]
        return self.flushed(array(sums, left.shape[:-1]))

    def flushed(self, value: Array) -> Array:
        """PostgreSQL raises an error where a product underflows. This rounds what is below 1e-106 to zero."""
        if self.dialect_name != "postgres":
            return value
        return each(lambda x: apply("({0} + 1e-90 - 1e-90)", x) if isinstance(x, Scalar) else x, value)

    def choice(self, index: Array, options: Array) -> Array:
        if _is_constant(index):
            return options[int(index.item()), ...]
        return self._choice(index.item(), list(options), math.nan)

    def _choice(self, index: Scalar, options: Sequence[Array], otherwise: float) -> Array:
        cases = " ".join(f"WHEN {n} THEN {{{n + 1}}}" for n in range(len(options)))
        text = self.dialect.cast(f"CASE {{0}} {cases} ELSE {real(otherwise)} END", "float")
        return each(lambda *numbers: apply(text, index, *numbers), *options)

    def dense(self, value: Value) -> Array:
        return self._choice(value.index, list(value.members), 0) if isinstance(value, Chosen) else value

    def add(self, values: Sequence[Array]) -> Array:
        return self.call("add", values)

    def aggregate(self, kind: str, value: Array) -> Array:
        return aggregators.aggregate(self, kind, value)

    def attend(self, scores: Array) -> Array:
        return aggregators.attend(self, scores)

    def reduce(self, kind: str, value: Array) -> Array:
        return self._unless_null(aggregators.COMBINATIONS[kind].sql.replace("{over}", ""), value)

    def window(self, kind: str, value: Array) -> Array:
        text = aggregators.COMBINATIONS[kind].sql.replace("{over}", " OVER ({keys})")
        return self.template(text, value, kind="window")

    def only(self, value: Array) -> Array:
        """The one value of an input's atom, or NULL if its rows differ."""
        return self.flushed(self._unless_null("CASE WHEN MIN({0}) = MAX({0}) THEN MIN({0}) END", value))

    def _unless_null(self, text: str, value: Array) -> Array:
        """SQL's aggregates would pass over a NULL."""
        return self.template(f"CASE WHEN COUNT({{0}}) = COUNT(*) THEN {text} END", value, kind="aggregate")

    def same_in_all(self, value: Value) -> Value:
        """A value that does not differ between the rows of a key, as seen after grouping."""
        if isinstance(value, Chosen):
            return Chosen(apply("MIN({0})", value.index, kind="aggregate"), value.members)
        return each(lambda x: apply("MIN({0})", x, kind="aggregate") if isinstance(x, Scalar) else x, value)
