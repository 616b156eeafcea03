"""Activations and arithmetic. In SQL, NULL stands for what torch would call NaN or infinite."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.ir.program import Shape
from pyneuro.language.functions.definition import Function, Sql, Trait, aligned, broadcast, need, with_size

_SIGMOID = "CASE WHEN {0} < -200 THEN 0e0 WHEN {0} > 40 THEN 1e0 ELSE 1e0 / (1e0 + EXP(- {0})) END"
_LEAKY = "CASE WHEN {0} < 0 THEN {1} * {0} ELSE {0} END"
_ELU = "CASE WHEN {0} < -40 THEN -1e0 WHEN {0} < 0 THEN EXP({0}) - 1e0 ELSE {0} END"
_SOFTPLUS = (  # below -15, 1 + EXP(x) would lose most of its digits
    "CASE WHEN {0} > 20 THEN {0} WHEN {0} < -200 THEN 0e0 WHEN {0} < -15 THEN EXP({0})"
    " ELSE LN(1e0 + EXP({0})) END"
)
_EXP = "CASE WHEN {0} < -200 THEN 0e0 WHEN {0} < 709 THEN EXP({0}) END"
_SQRT = "CASE WHEN {0} >= 0 THEN SQRT({0}) END"
_RELU = "CASE WHEN {0} < 0 THEN 0e0 ELSE {0} END"
# GREATEST and LEAST would pass over a NULL.
_MAX = "CASE WHEN {0} >= {1} THEN {0} WHEN {0} < {1} THEN {1} END"
_MIN = "CASE WHEN {0} <= {1} THEN {0} WHEN {0} > {1} THEN {1} END"


def _sql_tanh(sql: Sql, x: Array) -> Array:
    by_exp = "CASE WHEN ABS({0}) > 20 THEN SIGN({0}) ELSE 1e0 - 2e0 / (EXP(2e0 * {0}) + 1e0) END"
    return sql.template(by_exp if sql.dialect_name == "mysql" else "TANH({0})", x)


def _sql_gelu(sql: Sql, x: Array) -> Array:
    """By Abramowitz and Stegun's formula 7.1.26, good to 1.5e-7: most of the databases have no erf."""
    t = sql.template(f"(1e0 / (1e0 + {0.3275911 / math.sqrt(2)}e0 * ABS({{0}})))", x)
    erfc = (
        "CASE WHEN ABS({1}) > 20 THEN 0e0 ELSE {0} * (0.254829592e0 + {0} * (-0.284496736e0 + {0} *"
        " (1.421413741e0 + {0} * (-1.453152027e0 + {0} * 1.061405429e0)))) * EXP(-0.5e0 * {1} * {1}) END"
    )
    return sql.template("(0.5e0 * ({0} + ABS({0}) * (1e0 - {1})))", x, sql.template(erfc, t, x))


def _sql_add(sql: Sql, *terms: Array) -> Array:
    return sql.weighted_sum([(1, term) for term in terms])


def _sql_multiply(sql: Sql, a: Array, b: Array) -> Array:
    return sql.dot(a[..., None], b[..., None])


def _sql_divide(sql: Sql, a: Array, b: Array) -> Array:
    return sql.flushed(sql.template("({0} / NULLIF({1}, 0))", a, b))


def _root(tensor: Tensor) -> Tensor:
    """A square root whose gradient at zero is zero, so that `std` of equal values is not NaN."""
    zero = tensor == 0
    return tensor.masked_fill(zero, 1).sqrt().masked_fill(zero, 0)


def _dropout_shape(shape: Shape, rate: object) -> Shape:
    need(isinstance(rate, int | float) and 0 <= rate <= 1, "needs a rate from 0 to 1")
    return shape


def _dropout(tensor: Tensor, rate: float, *, training: bool = False) -> Tensor:
    return F.dropout(tensor, rate, training)


def _function(
    name: str, arity: int | None, run: Callable[..., Tensor], *rest: Any, **options: Any
) -> Function:
    return Function(name, arity, broadcast, run if arity == 1 else aligned(run), *rest, **options)


_DEFINED = (
    _function("tanh", 1, torch.tanh, _sql_tanh, Trait.OF_LOGITS, in_place=torch.tanh_),
    _function("sigmoid", 1, torch.sigmoid, _SIGMOID, Trait.OF_LOGITS, in_place=torch.sigmoid_),
    _function("relu", 1, torch.relu, _RELU, Trait.HOMOGENEOUS, in_place=torch.relu_),
    _function("leaky_relu", 1, F.leaky_relu, _LEAKY.replace("{1}", "0.01e0"), Trait.HOMOGENEOUS),
    _function("elu", 1, F.elu, _ELU),
    _function("gelu", 1, F.gelu, _sql_gelu),
    _function("softplus", 1, F.softplus, _SOFTPLUS),
    _function("exp", 1, torch.exp, _EXP, Trait.OF_LOGITS),
    _function("log", 1, torch.log, "CASE WHEN {0} > 0 THEN LN({0}) END"),
    _function("sqrt", 1, torch.sqrt, _SQRT),
    _function("abs", 1, torch.abs, "ABS({0})", Trait.HOMOGENEOUS),
    _function("sin", 1, torch.sin, "SIN({0})"),
    _function("cos", 1, torch.cos, "COS({0})"),
    _function("square", 1, torch.square, lambda sql, x: sql("multiply", x, x)),
    _function("silu", 1, F.silu, lambda sql, x: sql("multiply", x, sql("sigmoid", x))),
    _function("identity", 1, lambda x: x, lambda _, x: x, Trait.HOMOGENEOUS),
    _function("-", 1, torch.neg, "(- {0})", Trait.HOMOGENEOUS),
    _function("+", 2, torch.add, _sql_add, Trait.HOMOGENEOUS),
    _function("-", 2, torch.sub, lambda sql, a, b: sql.weighted_sum([(1, a), (-1, b)]), Trait.HOMOGENEOUS),
    _function("/", 2, torch.div, _sql_divide),
    _function("max", 2, torch.maximum, _MAX, Trait.HOMOGENEOUS),
    _function("min", 2, torch.minimum, _MIN, Trait.HOMOGENEOUS),
    Function("leaky_relu", 2, with_size, F.leaky_relu, _LEAKY, Trait.HOMOGENEOUS, constants=1),
    Function(
        "dropout",
        2,
        _dropout_shape,
        _dropout,
        lambda _, x, __: x,
        Trait.HOMOGENEOUS | Trait.RANDOM,
        constants=1,
    ),
    _function("add", None, torch.add, _sql_add, Trait.HOMOGENEOUS, stands_for="+"),
    _function("multiply", 2, torch.mul, _sql_multiply, Trait.MULTILINEAR, stands_for="*"),
    _function("detach", 1, torch.detach, lambda _, x: x, stands_for="detach"),
    _function("root", 1, _root, _SQRT, stands_for="std"),
)
FUNCTIONS = tuple(replace(function, traits=function.traits | Trait.BY_COMPONENT) for function in _DEFINED)
