"""Products, norms and other functions of whole vectors and matrices."""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from pyneuro.arrays import Array
from pyneuro.ir.program import Shape
from pyneuro.language.functions.definition import (
    Function,
    NoSql,
    Sql,
    Trait,
    aligned,
    broadcast,
    need,
    widened,
    with_size,
)

LAYER_NORM_EPSILON = 1e-5
_LEAST_NORM = 1e-12


def is_matrix_product(left: Shape, right: Shape) -> bool:
    return len(left) == 2 and len(right) in (1, 2)


def _times_shape(left: Shape, right: Shape) -> Shape:
    if not is_matrix_product(left, right):
        return broadcast(left, right)
    need(left[1] == right[0], f"needs {left[1]} rows on the right of a matrix with {left[1]} columns")
    return (left[0], *right[1:])


def _matmul(left: Tensor, right: Tensor) -> Tensor:
    if right.ndim == 3:
        return left @ right
    if len(left) == 1:
        return F.linear(right, left.squeeze(0))
    return (left @ right.unsqueeze(2)).squeeze(2)


def _times(left: Tensor, right: Tensor) -> Tensor:
    is_matrix = is_matrix_product(left.shape[1:], right.shape[1:])
    return _matmul(left, right) if is_matrix else aligned(torch.mul)(left, right)


def _sql_times(sql: Sql, left: Array, right: Array) -> Array:
    if not is_matrix_product(left.shape, right.shape):
        return sql("multiply", left, right)
    return sql.dot(left if right.ndim == 1 else left[:, None], right.T)


def _vector_shape(shape: Shape) -> Shape:
    need(shape != (), "needs a vector or more")
    return shape


def _less_an_axis(shape: Shape) -> Shape:
    return _vector_shape(shape)[:-1]


def _sql_total(sql: Sql, x: Array) -> Array:
    return sql("add", *np.moveaxis(x, -1, 0))


def _dot_shape(left: Shape, right: Shape) -> Shape:
    need(left == right != (), "needs two vectors of one length")
    return left[:-1]


def _outer_shape(left: Shape, right: Shape) -> Shape:
    need(len(left) == len(right) == 1, "needs two vectors")
    return left + right


def _sql_outer(sql: Sql, left: Array, right: Array) -> Array:
    return sql.dot(left[:, None, None], right[:, None])


def _scale_shape(factors: Shape, shape: Shape) -> Shape:
    need(len(factors) == 1 and shape[:1] == factors, "needs a factor for each row of its second argument")
    return shape


def _sql_scale_rows(sql: Sql, factors: Array, x: Array) -> Array:
    return sql.dot(factors[:, None], x.T[..., None]).T


def _limit_norm(tensor: Tensor, bound: float) -> Tensor:
    """Scaled down, if need be, until it stretches no vector by more than the bound."""
    matrices = tensor.reshape(len(tensor), tensor.shape[1] if tensor.ndim > 1 else 1, -1)
    norms = torch.linalg.matrix_norm(widened(matrices).nan_to_num(), 2).clamp(min=max(bound, 1e-30))
    return aligned(torch.mul)(tensor, bound / norms).to(tensor.dtype)


def layer_norm(tensor: Tensor) -> Tensor:
    """Not torch's own, whose third derivatives are wrong, as are its second ones over forward mode."""
    centred = widened(tensor) - widened(tensor).mean(-1, keepdim=True)
    return (centred * (centred.square().mean(-1, keepdim=True) + LAYER_NORM_EPSILON).rsqrt()).to(tensor.dtype)


def _norm(tensor: Tensor) -> Tensor:
    """Its derivatives at a zero vector, such as an empty sum, are all zero. torch's second one is NaN."""
    zero = torch.linalg.vector_norm(tensor.detach(), dim=-1, keepdim=True) == 0
    return torch.linalg.vector_norm(tensor + zero, dim=-1).masked_fill(zero.squeeze(-1), 0)


def _normalize(tensor: Tensor) -> Tensor:
    return tensor / _norm(tensor).unsqueeze(-1).clamp(min=_LEAST_NORM)


def _sql_normalize(sql: Sql, x: Array) -> Array:
    return sql("/", x, sql("max", sql("norm", x), _LEAST_NORM))


def _sql_layer_norm(sql: Sql, x: Array) -> Array:
    centred = sql("-", x, sql("*", 1 / len(x), sql("total", x)))
    variance = sql("*", 1 / len(x), sql("dot", centred, centred))
    return sql("/", centred, sql("sqrt", sql("+", variance, LAYER_NORM_EPSILON)))


def _less_greatest(sql: Sql, x: Array) -> Array:
    """The greatest is found in pairs, which keeps the expression shallow."""
    top = x
    while pairs := len(top) // 2:
        greater = sql.template("{greatest}({0}, {1})", top[: 2 * pairs : 2], top[1::2])
        top = np.concatenate([greater, top[2 * pairs :]])
    return sql("-", x, top)


def _sql_softmax(sql: Sql, x: Array) -> Array:
    powers = sql("exp", _less_greatest(sql, x))  # a NULL reaches every component through their total
    return sql("/", powers, sql("total", powers))


def _sql_log_softmax(sql: Sql, x: Array) -> Array:
    shifted = _less_greatest(sql, x)
    return sql("-", shifted, sql("log", sql("total", sql("exp", shifted))))


def _over_last_axis(
    name: str, run: Callable[..., Tensor], form: Callable[..., Array], traits: Trait
) -> Function:
    def for_each_vector(sql: Sql, x: Array) -> Array:
        return np.stack([form(sql, vector) for vector in x.reshape(-1, x.shape[-1])])

    return Function(name, 1, _vector_shape, run, for_each_vector, traits)


_product = partial(Function, traits=Trait.MULTILINEAR)
_LINEAR = Trait.HOMOGENEOUS | Trait.MULTILINEAR
_ONLY_CONSTANTS = NoSql("{name} is translated only for weights and constants", unless_constant=True)

FUNCTIONS = (
    _product("*", 2, _times_shape, _times, _sql_times),
    _product("matmul", 2, _times_shape, _matmul, _sql_times, stands_for="*"),
    _product("dot", 2, _dot_shape, lambda a, b: (a * b).sum(-1), lambda sql, a, b: sql.dot(a, b)),
    _product("outer", 2, _outer_shape, lambda a, b: a[:, :, None] * b[:, None], _sql_outer),
    _product("scale_rows", 2, _scale_shape, aligned(torch.mul), _sql_scale_rows),
    Function("total", 1, _less_an_axis, lambda x: x.sum(-1), _sql_total, _LINEAR),
    Function("norm", 1, _less_an_axis, _norm, lambda sql, x: sql("sqrt", sql.dot(x, x)), Trait.HOMOGENEOUS),
    Function("limit_norm", 2, with_size, _limit_norm, _ONLY_CONSTANTS, Trait.RESCALES, constants=1),
    _over_last_axis("normalize", _normalize, _sql_normalize, Trait.RESCALES),
    _over_last_axis("layer_norm", layer_norm, _sql_layer_norm, Trait.RESCALES),
    _over_last_axis("softmax", lambda x: x.softmax(-1), _sql_softmax, Trait.OF_LOGITS),
    _over_last_axis("log_softmax", lambda x: x.log_softmax(-1), _sql_log_softmax, Trait.NONE),
)
