"""The language's functions and aggregators, on arrays whose elements are constants or SQL."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import torch

from pyneuro.arrays import Array
from pyneuro.ir.program import Shape
from pyneuro.language.functions import find_function, is_matrix_product
from pyneuro.sql.dialects import Dialect, real
from pyneuro.sql.scalars import Number, Scalar, apply, weighted_sum
from pyneuro.sql.terms import Refusal

_PLAIN = {
    "relu": "CASE WHEN {0} < 0 THEN 0e0 ELSE {0} END",
    "elu": "CASE WHEN {0} < -40 THEN -1e0 WHEN {0} < 0 THEN EXP({0}) - 1e0 ELSE {0} END",
    "sigmoid": "CASE WHEN {0} < -200 THEN 0e0 WHEN {0} > 40 THEN 1e0 ELSE 1e0 / (1e0 + EXP(- {0})) END",
    # Below -15, 1 + EXP(x) would lose most of its digits.
    "softplus": "CASE WHEN {0} > 20 THEN {0} WHEN {0} < -200 THEN 0e0 WHEN {0} < -15 THEN EXP({0})"
    " ELSE LN(1e0 + EXP({0})) END",
    "exp": "CASE WHEN {0} < -200 THEN 0e0 WHEN {0} < 709 THEN EXP({0}) END",
    "log": "CASE WHEN {0} > 0 THEN LN({0}) END",
    "sqrt": "CASE WHEN {0} >= 0 THEN SQRT({0}) END",
    "abs": "ABS({0})",
    "sin": "SIN({0})",
    "cos": "COS({0})",
    "tanh": "TANH({0})",
    "-": "(- {0})",
}
_MYSQL_TANH = "CASE WHEN ABS({0}) > 20 THEN SIGN({0}) ELSE 1e0 - 2e0 / (EXP(2e0 * {0}) + 1e0) END"
# GREATEST and LEAST would pass over a NULL.
_EXTREMES = {
    "max": "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END",
    "min": "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END",
}
# Abramowitz and Stegun's formula 7.1.26 for erfc, good to 1.5e-7: most of the databases have no erf.
_ERFC = (
    "{0} * (0.254829592e0 + {0} * (-0.284496736e0 + {0} * (1.421413741e0"
    " + {0} * (-1.453152027e0 + {0} * 1.061405429e0))))"
)
_LOG_SUM = "SUM(LN(ABS(NULLIF({0}, 0))))"
_REDUCTIONS = {
    "sum": "SUM({0})",
    "mean": "SUM({0}) / COUNT(*)",
    "max": "MAX({0})",
    "min": "MIN({0})",
    "product": f"CASE WHEN MIN(ABS({{0}})) = 0 OR {_LOG_SUM} < -200 THEN 0e0 WHEN {_LOG_SUM} < 709"
    f" THEN EXP({_LOG_SUM}) * (1 - 2 * (COUNT(CASE WHEN {{0}} < 0 THEN 1 END) % 2)) END",
    "only": "CASE WHEN MIN({0}) = MAX({0}) THEN MIN({0}) END",
}
# By arity, so that a new form of a function is refused rather than mistaken for the old one.
_FUNCTIONS = {
    1: {*_PLAIN, "leaky_relu", "gelu", "silu", "square", "identity", "norm", "total", "transpose", "flatten"}
    | {"softmax", "log_softmax", "normalize", "layer_norm"},
    2: {*_EXTREMES, "+", "-", "*", "/", "dot", "outer", "at", "onehot", "reshape", "dropout", "leaky_relu"}
    | {"scale_rows", "limit_norm"},
    3: {"slice"},
}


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


def each(function: Callable[..., Number], *arrays: Array) -> Array:
    """By component. As in the language, a [1] meets any shape."""
    spread = np.broadcast_arrays(*arrays)
    flat = [each.ravel().tolist() for each in spread]
    return array([function(*numbers) for numbers in zip(*flat, strict=True)], spread[0].shape)


def _is_constant(value: Value) -> bool:
    return not isinstance(value, Chosen) and not any(isinstance(number, Scalar) for number in value.flat)


def _last_axis(function: Callable[..., Number], *arrays: Array) -> Array:
    rows = [each.reshape(-1, each.shape[-1]).tolist() for each in arrays]
    return array([function(*row) for row in zip(*rows, strict=True)], arrays[0].shape[:-1])


class Tensors:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect

    def call(self, name: str, values: Sequence[Value], constants: tuple[Any, ...] = ()) -> Array:
        arity = len(values) + len(constants)
        if name == "network":
            raise Refusal(f"{constants[0]} is a network in Python")
        if name not in ("concat", "list") and name not in _FUNCTIONS.get(arity, ()):
            raise Refusal(f"{name} is a function in Python")
        if name in ("identity", "dropout"):
            return self.dense(values[0])
        if name == "*" and is_matrix_product(values[0].shape, values[1].shape):
            return self._matrix_product(values[0], self.dense(values[1]))
        arrays = [self.dense(value) for value in values]
        if name in ("at", "onehot"):
            return self._indexed(name, arrays, constants)
        function = find_function(name, arity)
        if all(map(_is_constant, arrays)):
            tensors = [torch.from_numpy(each.astype(np.float64))[None] for each in arrays]
            return function.run(*tensors, *constants)[0].numpy()
        shape = function.shape(*(each.shape for each in arrays), *constants)
        return np.asarray(self._call(name, arrays, constants), dtype=object).reshape(shape)

    def _call(self, name: str, arrays: list[Array], constants: tuple[Any, ...]) -> Array:
        x = arrays[0]
        if len(arrays) == 1 and name in _PLAIN:
            template = _MYSQL_TANH if (name, self.dialect.name) == ("tanh", "mysql") else _PLAIN[name]
            return each(lambda number: self._apply(template, number), x)
        match name:
            case "+" | "-":
                return each(lambda a, b: weighted_sum([(1, a), (1 if name == "+" else -1, b)]), *arrays)
            case "*":
                return each(lambda a, b: self._dot([a], [b]), *arrays)
            case "/":
                return each(lambda a, b: self._flushed(self._apply("({0} / NULLIF({1}, 0))", a, b)), *arrays)
            case "max" | "min":
                return each(lambda a, b: self._apply(_EXTREMES[name], a, b), *arrays)
            case "leaky_relu":
                slope = real(constants[0] if constants else 0.01)
                leaky = f"CASE WHEN {{0}} < 0 THEN {slope} * {{0}} ELSE {{0}} END"
                return each(lambda number: self._apply(leaky, number), x)
            case "square":
                return each(lambda number: self._dot([number], [number]), x)
            case "silu":
                return each(lambda a, b: self._dot([a], [b]), x, self.call("sigmoid", [x]))
            case "scale_rows":
                factors = x.reshape(-1, *[1] * (arrays[1].ndim - 1))
                return each(lambda a, b: self._dot([a], [b]), factors, arrays[1])
            case "limit_norm":
                raise Refusal("limit_norm is translated only for weights and constants")
            case "gelu":
                return each(self._gelu, x)
            case "total":
                return _last_axis(lambda row: weighted_sum((1, number) for number in row), x)
            case "dot":
                return _last_axis(self._dot, *arrays)
            case "norm":
                return self.call("sqrt", [self.call("dot", [x, x])])
            case "outer":
                return each(lambda a, b: self._dot([a], [b]), x[:, None], arrays[1][None])
            case "concat":
                return np.concatenate([np.atleast_1d(each).astype(object) for each in arrays], -1)
            case "list":
                return np.concatenate([each.astype(object).ravel() for each in arrays])
            case "transpose":
                return x.T
            case "slice":
                return x[..., constants[0] : constants[1]]
            case "reshape" | "flatten":
                return x
        return np.stack([self._rescaled(name, row) for row in x.reshape(-1, x.shape[-1])])

    def _rescaled(self, name: str, row: Array) -> Array:
        call = self.call
        if name == "normalize":
            return call("/", [row, call("max", [call("norm", [row]), np.array(1e-12)])])
        if name == "layer_norm":
            share = np.array(1 / len(row))
            centred = call("-", [row, call("*", [share, call("total", [row])])])
            variance = call("*", [share, call("dot", [centred, centred])])
            return call("/", [centred, call("sqrt", [call("+", [variance, np.array(1e-5)])])])
        top = row.tolist()
        while len(top) > 1:  # a NULL reaches every component through the sum
            template = self.dialect.extreme("max", "{0}", "{1}")
            top = [self._apply(template, *top[n : n + 2]) for n in range(0, len(top) - 1, 2)] + top[
                len(top) // 2 * 2 :
            ]
        shifted = call("-", [row, array(top, ())])
        powers = call("exp", [shifted])
        total = call("total", [powers])
        return call("/", [powers, total]) if name == "softmax" else call("-", [shifted, call("log", [total])])

    def _apply(self, template: str, *numbers: Number, kind: str = "plain") -> Scalar:
        """With constants alone, PostgreSQL would compute in decimals."""
        if not any(isinstance(number, Scalar) for number in numbers):
            return apply(template, *map(self._typed, numbers), kind=kind)
        return apply(template, *numbers, kind=kind)

    def _typed(self, number: Number) -> Scalar:
        if isinstance(number, Scalar):
            return number
        return Scalar(self.dialect.cast(real(number), "float"), kind="plain")

    def _flushed(self, number: Number) -> Number:
        """PostgreSQL raises an error where a product underflows. This rounds what is below 1e-106 to zero."""
        if self.dialect.name != "postgres" or not isinstance(number, Scalar):
            return number
        return apply("({0} + 1e-90 - 1e-90)", number)

    def _dot(self, left: Sequence[Number], right: Sequence[Number]) -> Number:
        terms: list[tuple[float, Number]] = []
        for a, b in zip(left, right, strict=True):
            if not isinstance(a, Scalar):
                terms.append((a, b))
            elif not isinstance(b, Scalar):
                terms.append((b, a))
            else:
                terms.append((1, apply("({0} * {1})", a, b)))
        return self._flushed(weighted_sum(terms))

    def _gelu(self, x: Number) -> Number:
        t = self._apply(f"(1e0 / (1e0 + {real(0.3275911 / math.sqrt(2))} * ABS({{0}})))", x)
        tail = "CASE WHEN ABS({1}) > 20 THEN 0e0 ELSE " + _ERFC + " * EXP(-0.5e0 * {1} * {1}) END"
        template = "(0.5e0 * ({0} + ABS({0}) * (1e0 - {1})))"
        return apply(template, x, apply(tail, t, self._typed(x)))

    def _choice(self, index: Number, options: Sequence[Number], otherwise: float) -> Scalar:
        cases = " ".join(f"WHEN {n} THEN {{{n + 1}}}" for n in range(len(options)))
        return apply(
            self.dialect.cast(f"CASE {{0}} {cases} ELSE {real(otherwise)} END", "float"), index, *options
        )

    def dense(self, value: Value) -> Array:
        if not isinstance(value, Chosen):
            return value
        return each(lambda *options: self._choice(value.index, options, 0), *value.members)

    def _matrix_product(self, left: Value, right: Array) -> Array:
        if isinstance(left, Chosen):
            products = [self._matrix_product(member, right) for member in left.members]
            return each(lambda *options: self._choice(left.index, options, 0), *products)
        columns = right.reshape(len(right), -1).T.tolist()
        numbers = [self._dot(row, column) for row in left.tolist() for column in columns]
        return array(numbers, (len(left), *right.shape[1:]))

    def _indexed(self, name: str, arrays: list[Array], constants: tuple[Any, ...]) -> Array:
        index = arrays[-1].item()
        size = len(arrays[0]) if name == "at" else constants[0]
        if not isinstance(index, Scalar):
            if index not in range(size):
                raise Refusal(f"the index {index:g} of {name} is not a whole number from 0 to {size - 1}")
            return np.asarray((arrays[0] if name == "at" else np.eye(size))[int(index)], dtype=object)
        if name == "at":
            options = [np.asarray(option, dtype=object) for option in arrays[0]]
            return each(lambda *options: self._choice(index, options, math.nan), *options)
        valid = apply(
            f"CASE WHEN {{0}} BETWEEN 0 AND {size - 1} AND {{0}} = FLOOR({{0}}) THEN {{0}} END", index
        )
        is_hot = self.dialect.cast("CASE WHEN {0} = {1} THEN 1 WHEN {0} <> {1} THEN 0 END", "float")
        return array([apply(is_hot, valid, float(n)) for n in range(size)], (size,))

    def add(self, values: Sequence[Array]) -> Array:
        if len(values) <= 2:
            return reduce(lambda a, b: self.call("+", [a, b]), values)
        return each(lambda *numbers: weighted_sum((1, number) for number in numbers), *values)

    def aggregate(self, kind: str, value: Array) -> Array:
        """Over the rows that share their keys."""
        if kind == "std":
            mean = self._window("SUM({0}) OVER ({keys}) / COUNT(*) OVER ({keys})", value)
            deviation = self.call("-", [value, mean])
            return self.call("sqrt", [self.aggregate("mean", self.call("square", [deviation]))])
        if kind == "logsumexp":
            total = self.aggregate("sum", self._powers(value))
            return self.call("+", [self.call("log", [total]), self.aggregate("max", value)])
        # SQL's aggregates would pass over a NULL.
        template = f"CASE WHEN COUNT({{0}}) = COUNT(*) THEN {_REDUCTIONS[kind]} END"
        return each(lambda number: self._apply(template, number, kind="aggregate"), value)

    def only(self, value: Array) -> Array:
        """The one value of an input's atom, or NULL if its rows differ."""
        return each(self._flushed, self.aggregate("only", value))

    def same_in_all(self, value: Value) -> Value:
        """A value that does not differ between the rows of a key, as seen after grouping."""

        def any_row(number: Number) -> Any:
            return apply("MIN({0})", number, kind="aggregate") if isinstance(number, Scalar) else number

        return (
            Chosen(any_row(value.index), value.members) if isinstance(value, Chosen) else each(any_row, value)
        )

    def attend(self, scores: Array) -> Array:
        powers = self._powers(scores)
        return self.call("/", [powers, self._window("SUM({0}) OVER ({keys})", powers)])

    def _powers(self, value: Array) -> Array:
        return self.call("exp", [self.call("-", [value, self._window("MAX({0}) OVER ({keys})", value)])])

    def _window(self, template: str, value: Array) -> Array:
        return each(lambda number: self._apply(template, number, kind="window"), value)
